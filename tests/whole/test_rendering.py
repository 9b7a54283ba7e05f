"""What an agent wrote stays text on a terminal, and none of it is lost."""

import io
import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from yourturn.model import WholeNeed
from yourturn.sinks.terminal.whole import render
from yourturn.terms import NeedKind
from yourturn.text import visible_lines
from yourturn.wording.whole import as_text, is_renderable

HOSTILE = "a\x1b]52;c;eA==\x07 \x9b2J \r\u202e\u200f\ud800 [red]b[/] :smile: &#x202e;&#27;[2J"
STYLE = r"\x1b\[[\d;]*m"


def drawn(need, width=60):
    console = Console(file=io.StringIO(), force_terminal=True, color_system="256", width=width)
    console.print(render(need))
    return console.file.getvalue()


def answer(text):
    return WholeNeed(NeedKind.FINISHED, text, is_markdown=True)


def unstyled(text):
    return re.sub(STYLE, "", text)


def test_lines_and_tabs_stay_and_all_that_could_act_is_made_visible():
    assert visible_lines("a\r\n\tb\rc\x1b\x85\u2066\udc00") == "a\n\tb␍c␛\ufffd\ufffd\ufffd"


@pytest.mark.parametrize("is_markdown", [False, True])
def test_no_escape_markup_or_direction_acts_in_any_field(is_markdown):
    need = WholeNeed(NeedKind.APPROVAL, HOSTILE, is_markdown, HOSTILE, HOSTILE, (HOSTILE,))
    for page in (unstyled(drawn(need, 200)), as_text(need)):
        assert {c for c in page if unicodedata.category(c).startswith("C")} == {"\n"}
        assert page.count("[red]b[/] :smile:") == 4


def test_links_images_and_html_are_shown_as_they_were_written():
    lines = ["[docs](https://a.example/x)", "![](b.png)", "<!-- c -->", "<https://d.example>"]
    page = drawn(answer("\n\n".join([*lines, "[e]: https://e.example"])))
    assert "\x1b]" not in page
    assert all(line in unstyled(page) for line in [*lines, "[e]: https://e.example"])


def test_markdown_is_laid_out_and_a_diff_is_coloured():
    assert "\x1b[1mfail\x1b[0m" in drawn(answer("Tests **fail**."))
    page = drawn(WholeNeed(NeedKind.APPROVAL, "rm **/*.py **/x", diff="-old\n+new\n"))
    assert page == "rm **/*.py **/x\n\n\x1b[38;5;167m-old\x1b[0m\n\x1b[38;5;34m+new\x1b[0m\n"


@pytest.mark.parametrize(
    ("need", "lines"),
    [
        (
            WholeNeed(NeedKind.APPROVAL, "echo this and then rm -r it\nls"),
            ["echo this and then", "  rm -r it", "ls"],
        ),
        (
            WholeNeed(NeedKind.APPROVAL, diff="-\ttotal = prices + tax\n"),
            ["-   total = prices", "      + tax"],
        ),
        (
            WholeNeed(NeedKind.QUESTION, "1. Up\n   Always round the total up"),
            ["1. Up", "   Always round the", "   total up"],
        ),
    ],
    ids=["command", "diff", "question"],
)
def test_the_rest_of_a_long_line_cannot_be_taken_for_another_line(need, lines):
    assert [line.rstrip() for line in unstyled(drawn(need, 20)).splitlines()] == lines


@pytest.mark.parametrize(
    "text",
    [
        "> " * 5000 + "x",
        "- " * 5000 + "x",
        "".join(f"{'  ' * n}- x\n" for n in range(100)),
        "|a" * 500 + "\n" + "|-" * 500 + "\n" + "x\n" * 500,
        "a|b\n-|-\n" + "x|y\n" * 900,
        "*a " * 10_000,
        "[" * 40_000,
        "word " * 100_000,
    ],
    ids=lambda text: text[:6],
)
def test_pathological_markdown_is_shown_as_it_was_written(text):
    assert not is_renderable(text)


MARKS = ["- ", "100. ", "> ", "# ", "\t", "  ", "\n", "\n\n", "|", "\n|-|-|\n", "*", "`", "<", "["]


@given(st.lists(st.sampled_from([*MARKS, "Ж", "Ж" * 50]), max_size=40), st.integers(12, 60))
def test_no_letter_is_lost_at_any_width(pieces, width):
    text = "".join(pieces).replace("```", "")
    assert drawn(answer(text), width).count("Ж") == text.count("Ж")
    call = WholeNeed(NeedKind.APPROVAL, text, diff=text)
    assert drawn(call, width).count("Ж") == 2 * text.count("Ж")


@pytest.mark.parametrize("width", [12, 38, 100])
@pytest.mark.parametrize(
    "table", ["a|b\n-|-\nЖ|Ж|Ж", "Ж|" * 12 + "\n" + "-|" * 12, f"a|b\n-|-\n{'Ж' * 300}|Ж"]
)
def test_no_cell_of_a_table_is_lost(table, width):
    assert drawn(answer(table), width).count("Ж") == table.count("Ж")
