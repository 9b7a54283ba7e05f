"""Lays the list of sessions out as lines for a terminal. Agents' text is never read as markup."""

from __future__ import annotations

import functools
import os
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.console import Console, Group, RenderableType
from rich.text import Text

from yourturn import durations, wording
from yourturn.state.snapshot import SessionView, Snapshot
from yourturn.terms import LOCAL, NeedKind, Phase, State
from yourturn.text import abridged, gist, plain
from yourturn.wording import limits

# By need or state, in colours that show on light and dark.
# The marks differ in shape too, for terminals and eyes without colour.
_LOOKS: dict[NeedKind | State, tuple[str, str]] = {
    NeedKind.APPROVAL: ("◆", "bold color(172)"),
    NeedKind.QUESTION: ("◆", "bold color(172)"),
    NeedKind.ERROR: ("▲", "bold red"),
    NeedKind.FINISHED: ("●", "bold color(32)"),
    State.WORKING: ("◌", ""),
    State.STALLED: ("◌", "magenta"),
    State.UNKNOWN: ("?", "dim"),
    State.IDLE: ("·", "dim"),
}
_READ_MARKS = {"◆": "◇", "▲": "△", "●": "○"}
_GAP = "  "
_LEAST_TITLE = 22
_WIDEST_NAME = 20  # Or a sixth of a wide terminal.
_ROOM_FOR_ALL = 120  # Columns. With fewer, the branch and the context join the title.
_UNLIMITED = 200  # Columns, where the output is no terminal.

Span = tuple[str, str]  # Text, and its style.
Line = tuple[Span, ...]


class _Wording(NamedTuple):
    cells: tuple[Span, ...]
    title: str
    detail: str = ""
    preview: str = ""
    is_prose: bool = False
    options: str = ""
    faint: bool = False


_HEADING = ("  STATE", "FOR", "PROJECT", "BRANCH", "AGENT", "SESSION", "CONTEXT")
_FIGURES, _AGENT = (1, 6), 4  # Columns.


def console(*, stderr: bool = False) -> Console:
    result = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not result.is_terminal and "COLUMNS" not in os.environ:
        result.width = _UNLIMITED
    return result


def draw(
    snapshot: Snapshot,
    now: float,
    width: int,
    *,
    height: int | None = None,
    footer: str = "",
) -> RenderableType:
    found = lines(snapshot, now, width, height=height, footer=footer)
    return Group(*(text(line, width) for line in found))


def text(line: Line, width: int) -> Text:
    result = Text.assemble(*line)
    result.rstrip()
    result.truncate(width, overflow="ellipsis")
    return result


def lines(
    snapshot: Snapshot,
    now: float,
    width: int,
    *,
    height: int | None = None,
    said: str = "",
    footer: str = "",
) -> list[Line]:
    """`height` makes it a live view: it reads only rows that could fit, and shows no seconds."""
    below: list[Line] = [()] if footer or snapshot.at(now).limits else []
    for reading in limits.lines(snapshot.limits, now):
        below += _wrapped(reading, "", width)
    notices = (notice.message for notice in snapshot.notices)
    for note in dict.fromkeys([*_silence(snapshot, now), *notices, said]):
        below += _wrapped(plain(note, 400), "color(172)", width)
    below += _wrapped(footer, "dim", width)
    count, rows = len(snapshot.sessions), snapshot.sessions[:height]
    if not count:
        return [(("No sessions in the last 12 hours.", ""),), *below]
    entries = _entries(rows, snapshot, now, width, live=bool(height))
    filled = [
        any(words for words, _ in cells) for cells in zip(*(e.cells for e in entries), strict=True)
    ]
    heading = tuple((name * is_used, "") for name, is_used in zip(_HEADING, filled, strict=True))
    columns = zip(heading, *(entry.cells for entry in entries), strict=True)
    widths = tuple(max(cell_len(words) for words, _ in set(column)) for column in columns)
    above = [_laid_out(_Wording(heading, "TITLE", faint=True), widths, width)[0]]
    for done, entry in enumerate(entries):
        more = _laid_out(entry, widths, width)
        if done and height and len(above) + len(more) + len(below) >= height:
            return [*above, ((f"  and {count - done} more", "dim"),), *below]
        above += more
    return above + below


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
def _wrapped(message: str, style: str, width: int) -> list[Line]:
    parts = textwrap.wrap(message, width, break_on_hyphens=False)
    return [((piece, style),) for part in parts for piece in chop_cells(part, width)]


def _entries(
    rows: Sequence[SessionView], snapshot: Snapshot, now: float, width: int, *, live: bool
) -> list[_Wording]:
    widest, entries = max(_WIDEST_NAME, width // 6), []
    places, branches = frozenset(r.place for r in rows), frozenset(r.branch for r in rows)
    for row in rows:
        place = _name(row.place, widest if row.host == LOCAL else 60, places)
        branch, title = _name(row.branch, widest, branches), row.title
        context = "" if row.context is None else f"{row.context}%"
        if width < _ROOM_FOR_ALL:
            about = (
                branch,
                plain(title, width // 2) if context else title,
                wording.context(row.context),
            )
            branch, context, title = "", "", " · ".join(filter(None, about))
        cells = (
            state(row),
            (wording.age(row.since, now) if live else durations.brief(now - row.since), ""),
            (place, "bold" if row.need else ""),
            (branch, ""),
            (plain(row.agent), ""),
            (plain(snapshot.short_id(row.session), 40), "dim"),
            (context, ""),
        )
        detail = row.detail or wording.running(row.activity, row.activity_since, now)
        said = (row.preview, row.is_prose, row.options)
        entries.append(_Wording(cells, title, detail, *said, faint=row.state is State.IDLE))
    return entries


def state(row: SessionView) -> Span:
    mark, style = _LOOKS[row.need or row.state]
    is_read = row.phase and not (row.unread or row.blocked)
    is_snoozed, standing = row.phase is Phase.SNOOZED, row.standing
    if row.need and not is_snoozed:  # In words, since a pipe or a pale theme shows no dimming.
        mark = _READ_MARKS[mark] if is_read else mark
        notes = {
            "silenced": row.silenced,
            "read": row.was_shown and not row.unread,
            "muted": row.muted,
        }
        standing += next((f" ({word})" for word, holds in notes.items() if holds), "")
    return f"{mark} {standing}", "dim" if is_read or is_snoozed else style


@functools.lru_cache(maxsize=512)
def _name(name: str, cells: int, others: frozenset[str]) -> str:
    return _within(cells, lambda limit: abridged(name, limit, others))


def _within(cells: int, cut: Callable[[int], str]) -> str:
    """Cuts count characters, of which some fill two cells."""
    limit = cells = max(cells, 8)
    while (over := cell_len(short := cut(limit)) - cells) > 0 and limit > 4:
        limit -= (over + 1) // 2
    return short


@functools.lru_cache(maxsize=512)  # From one frame to the next, most rows stay as they are.
def _laid_out(entry: _Wording, widths: tuple[int, ...], width: int) -> list[Line]:
    """A title with no room goes on a second line."""
    used = sum(each + len(_GAP) for each in widths if each)
    faint, title = "dim" if entry.faint else "", plain(entry.title)
    spans = []
    for column, (words, style) in enumerate(entry.cells):
        padding = " " * (widths[column] - cell_len(words))
        # The agent's name gives way, as an id can be typed.
        if widths[column] and (column != _AGENT or used <= width):
            cell = padding + words if column in _FIGURES else words + padding
            spans.append((cell + _GAP, f"{style} {faint}".strip()))
    indent = " " * (used if width - used >= 4 * _LEAST_TITLE else 4)
    if width - used >= _LEAST_TITLE:
        found = [(*spans, (title, faint))]
    else:
        found = [tuple(spans), ((indent + title, faint),)] if title else [tuple(spans)]
    lead = f"{indent}{entry.detail} " if entry.detail else indent
    cut = functools.partial(gist if entry.is_prose else plain, entry.preview)
    more = (lead + _within(width - cell_len(lead), cut), indent + entry.options)
    return found + [((line, "dim"),) for line in more if line.strip()]
