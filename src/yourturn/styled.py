"""What the table and the dashboard both say of the sessions, as styled text for a terminal."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Callable

from rich.cells import cell_len, chop_cells
from rich.text import Text

from yourturn import wording
from yourturn.state.snapshot import SessionView, Snapshot
from yourturn.terms import NeedKind, Phase, State
from yourturn.text import abridged_command, plain, summarize

# These colours show on light and dark themes, also where they are reduced to 16. Any lighter grey
# would then become white.
ACCENT, WARNING, GREY = "color(33)", "color(208)", "color(243)"
# The mark and style of each need or state. The marks differ in shape for those who see no colour.
STATE_STYLES: dict[NeedKind | State, tuple[str, str]] = {
    NeedKind.APPROVAL: ("◆", f"bold {WARNING}"),
    NeedKind.QUESTION: ("◆", f"bold {WARNING}"),
    NeedKind.ERROR: ("▲", "bold red"),
    NeedKind.FINISHED: ("●", f"bold {ACCENT}"),
    State.WORKING: ("◌", ""),
    State.STALLED: ("◌", "magenta"),
    State.UNKNOWN: ("?", "dim"),
    State.IDLE: ("·", "dim"),
}
_READ_MARKS = {"◆": "◇", "▲": "△", "●": "○"}

Span = tuple[str, str]  # Text, and its style.
Line = tuple[Span, ...]


def state(row: SessionView) -> Span:
    mark, style = STATE_STYLES[row.need or row.state]
    is_read = row.phase and not (row.unread or row.blocked)
    is_snoozed, status_label = row.phase is Phase.SNOOZED, row.status_label
    # A word says it too, as a pipe or a pale theme shows no dimming.
    if row.need and not is_snoozed:
        mark = _READ_MARKS[mark] if is_read else mark
        reasons = {
            "silenced": row.silenced,
            "read": row.was_shown and not row.unread,
            "muted": row.muted,
        }
        status_label += next((f" ({word})" for word, holds in reasons.items() if holds), "")
    return f"{mark} {status_label}", "dim" if is_read or is_snoozed else style


def preview(row: SessionView, cells: int) -> str:
    return within(cells, functools.partial(shortener(row), row.preview))


def shortener(row: SessionView) -> Callable[[str, int], str]:
    """Picks a way to shorten the preview that keeps an answer's question or a command's end."""
    return summarize if row.is_prose else abridged_command if row.is_command else plain


def notes(snapshot: Snapshot, now: float) -> list[str]:
    """What holds alerts back, and what is wrong."""
    notices = (notice.message for notice in snapshot.notices)
    return [plain(note, 400) for note in (*_silence(snapshot, now), *notices)]


def _silence(snapshot: Snapshot, now: float) -> list[str]:
    if not snapshot.enabled:
        return [wording.OFF]
    ends = {"Muted": snapshot.muted_until} if snapshot.muted else {}
    ends |= {f"{wording.muted(p)} is muted": end for p, end in snapshot.muted_projects.items()}
    return [
        f"{what}; it ends {wording.moment(end, now)}."
        if end
        else f"{what} until `yourturn unmute`."
        for what, end in ends.items()
    ] + wording.quiet_times(snapshot.at(now).quiet_hours, snapshot.do_not_disturb)


@functools.lru_cache(maxsize=32)
def wrapped(message: str, style: str, width: int) -> list[Line]:
    parts = textwrap.wrap(message, width, break_on_hyphens=False)
    return [((piece, style),) for part in parts for piece in chop_cells(part, width)]


def text(line: Line, width: int) -> Text:
    result = Text.assemble(*line)
    result.rstrip()
    result.truncate(width, overflow="ellipsis")
    return result


def within(cells: int, cut: Callable[[int], str]) -> str:
    """Calls `cut` with ever fewer characters until the text fits, as some fill two cells."""
    limit = cells = max(cells, 8)
    while (over := cell_len(short := cut(limit)) - cells) > 0 and limit > 4:
        limit -= (over + 1) // 2
    return short
