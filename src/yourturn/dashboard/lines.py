"""Builds the dashboard's lines of styled text. Nothing in them is ever read as markup.

The terminal keeps its own background and text colour, so one look serves light and dark themes.
"""

from collections.abc import Sequence

from rich.cells import cell_len

from yourturn import styled, wording
from yourturn.dashboard.backend import Status
from yourturn.state.snapshot import SessionView
from yourturn.styled import ACCENT, Line, Span
from yourturn.terms import NeedKind, State
from yourturn.text import plain
from yourturn.wording import limits

_TWO_LINE_WIDTH = 76  # From this many columns, a row's title fits on its first line.
_INDENT = "   "
_MORE_NOTES = "`yourturn status` has the rest."


def row_height(width: int) -> int:
    """Returns the height that all rows share, so that a change in one row moves no other."""
    return 2 if width >= _TWO_LINE_WIDTH else 3


def row(view: SessionView, width: int, now: float, *, is_chosen: bool) -> list[Line]:
    state, colour = styled.state(view)
    mark, _, status_label = state.partition(" ")
    is_counted = view.blocked or view.unread
    name_style = "bold" if is_counted else "dim" if view.state is State.IDLE else ""
    left = [(f" {mark} ", colour), (view.place, name_style)]
    right = [(status_label, colour), (f" {wording.age(view.since, now):>4} ", "dim")]
    below = [[(_summary(view, width - len(_INDENT) - 2, now), "" if is_counted else "dim")]]
    if row_height(width) == 2:
        left.append((f"  {_about(view)}", "dim"))
    elif _length([*left, *right]) < width - 1:
        below.insert(0, [(_about(view), "dim")])
    else:  # The project's name matters most, so the state goes below it.
        below.insert(0, [right.pop(0), (f" · {_about(view)}", "dim")])
    first = _justify(left, right, width - 1)
    if is_chosen:
        first = (("".join(text for text, _ in first), "bold reverse"),)
    edge = ("▌", ACCENT) if is_chosen else (" ", "")
    rest = (_justify([(_INDENT, ""), *spans], (), width - 1) for spans in below)
    return [(edge, *line) for line in (first, *rest)]


def fold(count: int) -> Line:
    return ((f"  ▸ {count} ended session{'s' * (count > 1)}", "dim"),)


def heading(view: SessionView, remark: str, width: int, now: float) -> list[Line]:
    """Returns the lines above a need's text. `remark` says what became of the previous need."""
    state, colour = styled.state(view)
    left = [(view.place, "bold"), ("  ", ""), (state, colour)]
    facts = filter(None, (wording.context(view.context), wording.age(view.since, now)))
    return [
        _justify(left, [(" · ".join(facts), "dim")], width),
        ((_cut(_about(view), width), "dim"),),
        *styled.wrapped(remark, styled.WARNING, width),
        *styled.wrapped(view.detail, "", width),
        (),
    ]


def activity(view: SessionView, now: float) -> str:
    return wording.running(view.activity, view.activity_since, now)


def counts(sessions: Sequence[SessionView], width: int) -> Line:
    waiting = [view for view in sessions if view.blocked or view.unread]
    blocked = sum(view.blocked for view in waiting)
    working = [view for view in sessions if view.state in (State.WORKING, State.STALLED)]
    kinds = (
        (blocked, "blocked", styled.STATE_STYLES[NeedKind.APPROVAL]),
        (len(waiting) - blocked, "unread", styled.STATE_STYLES[NeedKind.FINISHED]),
        (len(working), "working", styled.STATE_STYLES[State.WORKING]),
    )
    spans = [(f" {mark} {n} {word} ", style) for n, word, (mark, style) in kinds if n]
    spans = [(" ", ""), *(spans if waiting else [(" Nothing is unread. ", "dim"), *spans])]
    name = ("yourturn ", "dim")
    return _justify(spans, [name] if _length([*spans, name]) < width else [], width)


def filter_line(typed: str, position: str, width: int, *, is_typing: bool) -> Line:
    cursor = (" ", "reverse" if is_typing else "")
    text = [(typed, "bold"), cursor] if typed else [cursor, ("Type to filter", "dim")]
    return _justify([("  / ", ACCENT), *text], [(f"{position} ", "dim")], width)


def notes(status: Status, now: float, width: int, most: int) -> list[Line]:
    """Returns the warnings and then the usage limits, in at most `most` lines."""
    snapshot = status.snapshot
    warnings = dict.fromkeys([status.warning, *styled.notes(snapshot, now)])
    readings = limits.lines(snapshot.limits, now, resets=width >= _TWO_LINE_WIDTH)
    said = [(each, styled.WARNING) for each in warnings]
    said += [(text, styled.WARNING if is_low else "dim") for text, is_low in readings]
    found = [line for text, style in said for line in styled.wrapped(text, style, width)]
    return found if len(found) <= most else [*found[: most - 1], ((_MORE_NOTES, "dim"),)]


def _about(view: SessionView) -> str:
    parts = plain(view.agent, 40), plain(view.title), wording.branch(view.branch)
    return " · ".join(filter(None, parts))


def _summary(view: SessionView, width: int, now: float) -> str:
    if view.preview:
        return styled.preview(view, width)
    return plain(view.detail or activity(view, now))


def _justify(left: Sequence[Span], right: Sequence[Span], width: int) -> Line:
    """Aligns spans to the left and right edges. The left ones are cut if the two would meet."""
    room, spans = width - _length(right) - 1, []
    for text, style in left:
        spans.append((short := _cut(text, room), style))
        room -= cell_len(short)
    return (*spans, (" " * (room + 1), ""), *right)


def _cut(text: str, width: int) -> str:
    return (
        text if cell_len(text) <= width else styled.text(((text, ""),), width).plain * (width > 0)
    )


def _length(spans: Sequence[Span]) -> int:
    return sum(cell_len(text) for text, _ in spans)
