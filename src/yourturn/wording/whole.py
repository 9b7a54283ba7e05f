"""What a person reads about a whole need, on any surface."""

from __future__ import annotations

import re
from collections.abc import Iterable

from yourturn.model import MAX_WHOLE_LENGTH, Need, WholeNeed
from yourturn.text import plain, visible, visible_lines

HIDDEN = "It is hidden, because previews are off in the settings."
NO_FILES = "No transcript of this session is known, so there is no more to show."
GONE = "Only the preview is shown, because the transcript no longer holds this text."
NOT_UNDERSTOOD = "Only the preview is shown, because the transcript is not understood."
PROMPT, FILES = "Latest prompt", "Files edited in this turn"
_TOO_LONG = f"It is cut after {MAX_WHOLE_LENGTH:,} characters. The agent has the rest."
_LONG_TURN = "The start of this turn could not be read, so its prompt or some edits may be missing."

# Markdown beyond these limits is slow to lay out. Real answers stay far below them.
_MAX_MARKDOWN_LENGTH = 50_000  # Characters.
_MAX_LINES = 1000
_MAX_CELLS, _MAX_COLUMNS = 1500, 16
_MAX_MARKS = 4000
_CELL_END = re.compile(r"(?<!\\)\|")
_DEEP_NESTING = re.compile(
    r"^(?:[ \t]*+(?:>|[-+*][ \t]|\d{1,9}[.)][ \t])){7}|^[ \t]{18,}+[-+*>\d]", re.M
)


def unreadable(cause: str) -> str:
    return f"Only the preview is shown, because the transcript cannot be read: {plain(cause)}."


def out_of_reach(host: str) -> str:
    return (
        f"Only the preview is shown, because {plain(host, 40)} is out of reach. "
        "It may have been answered since."
    )


def not_recorded(need: Need) -> str:
    """Why there is no text beyond the preview, if that needs saying."""
    if need.is_crash or need.is_reset:
        return ""
    if need.is_command:
        return "The agent's files do not say which call waits, so none is shown."
    return f"The agent's files hold no {'more than' if need.preview else 'text for'} this."


def notes(whole: WholeNeed) -> list[str]:
    """The sentences that say what is missing from the page."""
    is_too_long = max(map(len, (whole.text, whole.diff, whole.prompt))) >= MAX_WHOLE_LENGTH
    cut = (_TOO_LONG if is_too_long else _LONG_TURN) if whole.cut else ""
    return [note for note in (plain(whole.reason, 1000), cut) if note]


def files(whole: WholeNeed) -> str:
    """One path on each line."""
    return visible_lines("\n".join(map(visible, whole.files)))


def as_text(whole: WholeNeed) -> str:
    """The page without any styling, safe to print or copy."""
    parts = (
        visible_lines(whole.text),
        visible_lines(whole.diff),
        whole.prompt and f"{PROMPT}:\n{visible_lines(whole.prompt)}",
        f"{FILES}:\n{files(whole)}" if whole.files else "",
        *notes(whole),
    )
    return "\n\n".join(part.rstrip("\n") for part in parts if part)


def is_renderable(markdown: str) -> bool:
    """Whether it can be laid out quickly, and with nothing lost. If not, show it as written."""
    if len(markdown) > _MAX_MARKDOWN_LENGTH or len(lines := markdown.split("\n")) > _MAX_LINES:
        return False
    return (
        sum(map(markdown.count, "*_`[<~")) <= _MAX_MARKS
        and not _DEEP_NESTING.search(markdown)
        and _has_simple_tables(lines)
    )


def _has_simple_tables(lines: Iterable[str]) -> bool:
    """True if tables are small and no row is wider than its header, as Markdown would cut it."""
    columns = total = 0
    for line in (line.strip(" \t>") for line in lines):
        cells = len(_CELL_END.findall(line.removeprefix("|").removesuffix("|"))) + 1
        if not line:
            columns = 0
        elif not columns and "|" in line and "-" in line and not line.strip(" \t|:-"):
            columns = cells
        total += columns
        if columns > _MAX_COLUMNS or total > _MAX_CELLS or cells > columns > 0:
            return False
    return True
