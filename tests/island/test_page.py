"""A page's text in the real widget, on Qt's off-screen platform."""

import random
from itertools import islice

import pytest

from tests.island import wholes
from tests.island.scenes import burst
from tests.island.test_offscreen import application, presenter, sent  # noqa: F401
from tests.support.waiting import until
from yourturn.island import document
from yourturn.island.blocks import WORD_JOINER, Block, Style
from yourturn.island.panel import TextAction
from yourturn.island.protocol import PageClosed, PageContent, PageOpened, Scene
from yourturn.island.view import OpenPage
from yourturn.model import MAX_WHOLE_LENGTH, WholeNeed
from yourturn.structs import replace
from yourturn.terms import NeedKind

SCENE = burst("api")


@pytest.fixture
def island(request, monkeypatch):
    island = request.getfixturevalue("presenter")
    monkeypatch.setattr(island._system, "animates", lambda: False)
    island.receive(SCENE)
    island.handle_command(OpenPage("lease-api"))
    return island


@pytest.fixture
def wait(request):
    events = request.getfixturevalue("application").processEvents
    return lambda condition: until(lambda: events() or condition())


@pytest.fixture
def read(island, wait):
    """Gives the page that need, and returns all of its text."""

    def read(whole):
        island.fill_page(PageContent("lease-api", whole))
        wait(lambda: not island.text._filling.isActive())
        return island.text.toPlainText().replace(WORD_JOINER, "")

    return read


def answer(text):
    return WholeNeed(NeedKind.FINISHED, text, is_markdown=True)


def clipboard():
    from PySide6.QtGui import QGuiApplication

    return QGuiApplication.clipboard().text()


def test_a_command_has_its_lines_and_then_the_files_and_the_prompt(read):
    whole = wholes.COMMAND
    parts = (whole.text, "Files edited in this turn", *whole.files, "Latest prompt", whole.prompt)
    assert read(whole) == "\n".join(parts)


def test_a_command_is_not_wrapped_after_an_options_dashes_and_is_selected_as_it_is(island, read):
    command = "deploy " + " ".join(
        f"--{'x' * (n % 11 + 5)} -{'v' * (n % 3 + 1)}" for n in range(99)
    )
    read(WholeNeed(NeedKind.APPROVAL, command))
    block = island.text.document().firstBlock()
    starts = [block.layout().lineAt(n).textStart() for n in range(block.layout().lineCount())]
    assert {block.text()[start - 1] for start in starts[1:]} == {" "}
    island.text.act(TextAction.SELECT_ALL)
    island.text.act(TextAction.COPY)
    assert clipboard() == command


def test_questions_have_their_options_and_descriptions(read):
    assert read(replace(wholes.QUESTIONS, prompt="")).split() == wholes.QUESTIONS.text.split()


def test_markdown_loses_its_marks_and_none_of_its_words(read):
    text = read(wholes.ANSWER)
    assert not set("#*`|") & set(text)
    for part in ("cart.subscribe(render);", "Integration\n38\n3", "•\tmerge_on_login has"):
        assert part in text
    assert "the RFC (https://example.com/rfc/12)." in text


@pytest.mark.parametrize(
    "source",
    [
        "<!-- secret -->",
        "[a]: https://example.com/secret",
        '[a](https://example.com "secret")',
        "![secret](a.png)",
        "[a](javascript:secret)",
        "|a|\n|-|\n|b|secret|",
        "> " * 40 + "secret",
        "".join(f"{' ' * 2 * n}- a\n" for n in range(30)) + " " * 60 + "- secret",
        "-\n- ```\n  secret\n  ```",
    ],
)
def test_markdown_hides_nothing(source, read):
    assert "secret" in read(answer(source))


def test_no_markup_link_or_image_acts_and_no_character_hides(island, read):
    text = read(wholes.AWKWARD)
    assert '<b style="background: #00ff00">Not bold</b> <img src="dot.png">' in text
    assert "␛[31mNot red, \ufffdnot reversed, \ufffdnor this." in text
    formats = island.text.document().allFormats()
    assert not any(each.isImageFormat() or each.toCharFormat().isAnchor() for each in formats)


def test_a_diff_is_coloured_by_its_hunks_and_not_by_how_a_line_begins():
    diff = "--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n--- old\n+++ new\n same\n--- a/y\n+++ b/y\n"
    styles = [block.style for block in document.blocks(WholeNeed(NeedKind.APPROVAL, diff=diff))]
    files = [Style.FILE] * 2
    assert styles == [*files, Style.HUNK, Style.REMOVED, Style.ADDED, Style.CONTEXT, *files]


def test_what_is_missing_is_said_first(read):
    text = read(WholeNeed(NeedKind.ERROR, "Overloaded", cut=True, reason="devbox is too old."))
    assert text.startswith("devbox is too old.\nThe start of this turn could not")


def test_of_too_many_lines_the_middle_is_left_out_and_that_is_said():
    whole = WholeNeed(NeedKind.APPROVAL, "ls\n" * 2 * document.MAX_LINES + "rm -rf ~")
    lines = [block.runs[0].text for block in document.blocks(whole)]
    assert ("left out" in lines[0], lines[-1]) == (True, "rm -rf ~")
    assert len(lines) < document.MAX_LINES + 9


@pytest.mark.parametrize(
    "unit", ["x", "\n.", "[", "*a **b ", "> ", "|a|\n|-|\n", "e\u0301", "\x1b"]
)
def test_a_megabyte_is_shown_a_slice_at_a_time(unit, island):
    island.fill_page(PageContent("lease-api", answer(unit * (MAX_WHOLE_LENGTH // len(unit)))))
    assert island.text.isVisible()
    assert 0 < island.text.document().characterCount() < 10_000
    assert island.text._filling.isActive()


def test_any_mixture_of_marks_gives_blocks_that_are_safe():
    marks = [*"*_`[]()<>|-#!\\\n\n\t ~&:\x1b\u202e\u2029\ufdd0", "1. ", "- ", "```", "&#27;", "a"]
    chance = random.Random(1)
    for _ in range(300):
        blocks = islice(document.blocks(answer("".join(chance.choices(marks, k=40)))), 999)
        said = "".join(run.text for b in blocks if isinstance(b, Block) for run in b.runs)
        assert not set("\x1b\u202e\u2029\ufdd0") & set(said)


def test_what_is_copied_is_what_was_written_however_long_its_lines(island, read):
    command = f"echo\t{'x' * 5000}  \\\n  && ls"
    read(WholeNeed(NeedKind.APPROVAL, command))
    island.handle_command(TextAction.SELECT_ALL)
    island.handle_command(TextAction.COPY)
    assert clipboard() == command


def test_with_no_selection_an_answer_is_copied_as_markdown(island, read):
    read(wholes.ANSWER)
    island.handle_command(TextAction.COPY)
    assert clipboard() == wholes.ANSWER.text


def test_the_preview_stands_in_for_a_text_that_is_late_and_no_button_then_moves(island, wait, read):
    wait(island.text.isVisible)
    assert island.text.toPlainText() == "Reading the rest…\nShall I go on?"
    island.window.pointed.emit(True)
    before = island.window.panel
    assert read(answer("Short.")) == "Short."
    assert island.window.panel == before
    island.window.left.emit()
    assert island.window.panel.height < before.height / 2


def test_a_late_answer_for_another_page_is_not_shown(island, read):
    read(answer("Its own."))
    island.fill_page(PageContent("lease-web", answer("Another's.")))
    assert island.text.toPlainText() == "Its own."


@pytest.mark.parametrize("scene", [Scene(), replace(SCENE, locked=True)], ids=["gone", "locked"])
def test_the_text_is_kept_no_longer_than_it_is_shown(scene, island, read, request):
    read(wholes.ANSWER)
    island.receive(scene)
    assert (island.text.isVisible(), island.text.toPlainText()) == (False, "")
    pages = [r for r in request.getfixturevalue("sent") if isinstance(r, PageOpened | PageClosed)]
    assert pages == [PageOpened("api", "lease-api"), PageClosed()]
    assert ("no longer waiting" in island.window.panel.description) == (not scene.locked)


def test_it_opens_at_its_start_and_a_change_of_theme_keeps_the_place(island, read):
    read(answer("Words.\n\n" * 200))
    assert island.text.verticalScrollBar().value() == 0
    island.handle_command(TextAction.PAGE_DOWN)
    before = island.text.verticalScrollBar().value()
    island.receive(replace(SCENE, theme="light"))
    assert island.text.verticalScrollBar().value() == before > 0


def test_a_page_that_is_left_alone_closes(island, read):
    read(wholes.PLAN)
    island._auto_close_timer.timeout.emit()
    assert not island.text.isVisible()


def test_a_character_that_takes_no_room_is_shown_in_a_command(read):
    assert read(WholeNeed(NeedKind.APPROVAL, "r\u200bm\U000e0041")) == "r\ufffdm\ufffd"
