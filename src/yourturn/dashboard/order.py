"""Which sessions the list holds, and in what order."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from yourturn import styled
from yourturn.state.snapshot import SessionView
from yourturn.terms import SessionRef, State

GONE = "gone"  # The label of a row that keeps its place although its session is no longer listed.


class Order(NamedTuple):
    rows: Sequence[SessionView] = ()
    chosen: int = 0  # The index of the chosen row, if there are rows.
    shown: int = 0  # The number of rows shown. The rest are folded into one line.

    @property
    def row(self) -> SessionView | None:
        return self.rows[self.chosen] if self.rows else None

    @property
    def folded(self) -> int:
        return len(self.rows) - self.shown


def arrange(
    sessions: Sequence[SessionView], typed: str, before: Order, pinned: Sequence[int], room: int
) -> Order:
    """Returns the sessions that match the filter, with the ended ones last.

    The rows of `before` at the `pinned` indexes stay where they are, and its chosen session stays
    chosen. Ended sessions are folded into one line if there is no `room` for all rows, unless one
    of them is chosen or pinned.
    """
    fitting = [row for row in sessions if _matches_filter(row, typed)] if typed else sessions
    rows = sorted(fitting, key=has_ended)
    kept = {index: before.rows[index] for index in pinned if index < before.shown}
    if before.row and _index(rows, before.row.ref) is None:
        kept[before.chosen] = before.row
    rows = _with_pinned(rows, kept, sessions)
    chosen = (before.row and _index(rows, before.row.ref)) or 0
    last_in_use = min(max([chosen, *kept]), len(rows) - 1)
    shown = next((n for n in range(len(rows), 0, -1) if not has_ended(rows[n - 1])), 0)
    return Order(rows, chosen, len(rows) if len(rows) <= room or last_in_use >= shown else shown)


def has_ended(row: SessionView) -> bool:
    """Returns whether the session has exited. It counts as live while it is unread or blocked."""
    return row.alive is False and not (row.unread or row.blocked)


def _with_pinned(
    rows: list[SessionView], pinned: Mapping[int, SessionView], sessions: Sequence[SessionView]
) -> list[SessionView]:
    if not pinned:
        return rows
    refs = {row.ref for row in pinned.values()}
    ids = {ref.session for ref in refs}  # Comparing ids first is much quicker than making refs.
    present = {row.ref: row for row in sessions if row.session in ids}
    rows = [row for row in rows if row.session not in ids or row.ref not in refs]
    for index, old in sorted(pinned.items()):
        rows.insert(index, present.get(old.ref) or _gone(old))
    return rows


def _gone(row: SessionView) -> SessionView:
    return SessionView(
        *row.ref, row.project, State.UNKNOWN, row.since, row.agent, row.place, label=GONE
    )


def _index(rows: Sequence[SessionView], ref: SessionRef) -> int | None:
    found = (n for n, row in enumerate(rows) if row.session == ref.session and row.ref == ref)
    return next(found, None)


def _matches_filter(row: SessionView, typed: str) -> bool:
    text = _searchable(row)
    return all(
        word in text or (not word.isalpha() and row.session.casefold().startswith(word))
        for word in typed.casefold().split()
    )


@functools.lru_cache(maxsize=4096)
def _searchable(row: SessionView) -> str:
    folder = row.project.replace("\\", "/").rpartition("/")[2]
    names = folder, row.place, row.repo, row.branch, row.agent, row.title, styled.state(row)[0]
    return " ".join(names).casefold()
