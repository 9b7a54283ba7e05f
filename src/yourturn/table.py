"""Lays the list of sessions out as lines for a terminal. Agents' text is never read as markup."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console, Group, RenderableType

from yourturn import durations, styled, wording
from yourturn.state.snapshot import SessionView, Snapshot
from yourturn.styled import Line, Span
from yourturn.terms import LOCAL, State
from yourturn.text import abridged, plain
from yourturn.wording import limits

_GAP = "  "
_MIN_TITLE = 22
_WIDEST_NAME = 20  # Columns. A wide terminal allows a sixth of its width.
_ROOM_FOR_ALL = 120  # Columns. With fewer, the branch and the context join the title.
_UNLIMITED = 200  # The width that is used when the output is not a terminal.


class _Wording(NamedTuple):
    cells: tuple[Span, ...]
    title: str
    detail: str = ""
    preview: str = ""
    shorten: Callable[[str, int], str] = plain
    options: str = ""
    faint: bool = False


_HEADING = ("  STATE", "FOR", "PROJECT", "BRANCH", "AGENT", "SESSION", "CONTEXT")
_FIGURES, _SESSION = (1, 6), 5  # These are indexes of columns.


def console() -> Console:
    result = Console(markup=False, highlight=False, emoji=False)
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
    return Group(*(styled.text(line, width) for line in found))


def lines(
    snapshot: Snapshot,
    now: float,
    width: int,
    *,
    height: int | None = None,
    said: str = "",
    footer: str = "",
) -> list[Line]:
    """With a `height` the view is live: it has only the rows that fit, and shows no seconds."""
    below: list[Line] = [()] if footer or snapshot.at(now).limits else []
    for reading, is_low in limits.lines(snapshot.limits, now):
        below += styled.wrapped(reading, styled.WARNING if is_low else "", width)
    for note in dict.fromkeys([*styled.notes(snapshot, now), plain(said, 400)]):
        below += styled.wrapped(note, styled.WARNING, width)
    below += styled.wrapped(footer, "dim", width)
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
            styled.state(row),
            (wording.age(row.since, now) if live else durations.format_short(now - row.since), ""),
            (place, "bold" if row.need else ""),
            (branch, ""),
            (plain(row.agent), ""),
            (plain(snapshot.short_id(row.session), 40), "dim"),
            (context, ""),
        )
        detail = row.detail or wording.running(row.activity, row.activity_since, now)
        said = (row.preview, styled.shortener(row), row.options)
        entries.append(_Wording(cells, title, detail, *said, faint=row.state is State.IDLE))
    return entries


@functools.lru_cache(maxsize=512)
def _name(name: str, cells: int, others: frozenset[str]) -> str:
    return styled.within(cells, lambda limit: abridged(name, limit, others))


@functools.lru_cache(maxsize=512)  # From one frame to the next, most rows stay as they are.
def _laid_out(entry: _Wording, widths: tuple[int, ...], width: int) -> list[Line]:
    """A title with no room goes on a second line."""
    used = sum(each + len(_GAP) for each in widths if each)
    faint, title = "dim" if entry.faint else "", plain(entry.title)
    spans = []
    for column, (words, style) in enumerate(entry.cells):
        padding = " " * (widths[column] - cell_len(words))
        # A narrow terminal drops the id, since a project's name can be typed instead.
        if widths[column] and (column != _SESSION or used <= width):
            cell = padding + words if column in _FIGURES else words + padding
            spans.append((cell + _GAP, f"{style} {faint}".strip()))
    indent = " " * (used if width - used >= 4 * _MIN_TITLE else 4)
    if width - used >= _MIN_TITLE:
        found = [(*spans, (title, faint))]
    else:
        found = [tuple(spans), ((indent + title, faint),)] if title else [tuple(spans)]
    lead = f"{indent}{entry.detail} " if entry.detail else indent
    cut = functools.partial(entry.shorten, entry.preview)
    more = (lead + styled.within(width - cell_len(lead), cut), indent + entry.options)
    return found + [((line, "dim"),) for line in more if line.strip()]
