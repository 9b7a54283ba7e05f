"""A model's Markdown, as one line of prose."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yourturn.providers.markdown import MAX_LENGTH, excerpt, prose
from yourturn.text import summarize, visible


@pytest.mark.parametrize(
    ("markdown", "words"),
    [
        ("# Plan\r\n\r\n1. *Round* once\r\n2. Test\r\n\r\nGo?", "Plan: Round once; Test. Go?"),
        ("See [it](file:///a_b.py) and ![a chart](c.png).", "See it and a chart."),
        (
            "Edit `a*b*c`, __init__.py and snake_case_name",
            "Edit a*b*c, __init__.py and snake_case_name",
        ),
        ("A <div> &amp; a List<T>, 2 * 3", "A <div> & a List<T>, 2 * 3"),
        ("Run:\n```sh\nmake\n```\n> Then\n> look\n\n---\n~~Stop~~", "Run: … Then look. Stop"),
        ("Sizes\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\nKeep a?", "Sizes. … Keep a?"),
        ("```\nls -l\n```", "ls -l"),
        ("**Red** \x1b[31m \u202e", "Red ␛[31m \ufffd"),
    ],
)
def test_marks_go_and_words_stay(markdown, words):
    assert prose(excerpt(markdown)) == words


@pytest.mark.parametrize("before", [0, 1000])
@pytest.mark.parametrize("after", [0, 1000])
@pytest.mark.parametrize("fence", ["```", "~~~~"])
def test_code_across_a_cut_neither_shows_nor_hides_the_question(before, after, fence):
    code = "x = y\n" * 1000
    text = f"{'Look. ' * (1 + before)}\n{fence}py\n{code}{fence}\n{'So. ' * after}Merge it?"
    words = prose(excerpt(text))
    assert (words[:5], words[-9:], "x = y" in words) == ("Look.", "Merge it?", False)


@pytest.mark.parametrize(
    ("ending", "kept"),
    [
        ("Shall I push, e.g. to main?", "… Shall I push, e.g. to main?"),
        ("Push it? Let me know.", "… Push it? …"),
        ("要推送吗\uff1f", "… 要推送吗\uff1f"),
        ("See http://a/?b=1 for more.", "The total is right.…"),
    ],
)
def test_every_cut_keeps_the_closing_question(ending, kept):
    line = summarize(summarize("The total is right. " * 50 + ending, 400), 60)
    assert line.startswith("The total is right")
    assert line.endswith(kept)


@given(st.text(" \n\r`~*_[]()<>!#-|?.a&\\\0\ud800"), st.integers(1, 3000), st.integers(8, 80))
def test_anything_becomes_one_short_safe_line(piece, times, limit):
    short = excerpt(piece * times)
    assert len(short) <= 1700
    assert excerpt(short) == short
    words = prose(short)
    assert len(words) <= MAX_LENGTH
    assert visible(words) == words
    assert len(summarize(words, limit)) <= limit


def test_the_parser_is_loaded_only_for_markdown():
    code = (
        "import sys; from yourturn.providers.markdown import prose\n"
        "for text in ('Fixed it.', '*Fixed*'): prose(text); print('markdown_it' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False", b"True"]


@pytest.mark.parametrize("padding", range(0, 60, 7))
@pytest.mark.parametrize("gap", ["\n", " "])
def test_no_cut_falls_inside_a_link(gap, padding):
    links = (f"- See [file{n}.py](/home/dev/code/shop/src/file{n}.py)" for n in range(40))
    kept = excerpt("x" * padding + gap + gap.join(links) + "?" * padding)
    assert kept.count("[") == kept.count("](") == kept.count(")") < 40
    assert not {"[", "/"} & set(prose(kept))


def test_a_scrap_of_the_opening_is_left_out():
    assert summarize("The cart has moved. Shall I push?", 18) == "… Shall I push?"
