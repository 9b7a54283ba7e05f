"""Decides whether an agent has moved its conversations to tables that we do not know.

A migration may leave the old tables in place, so that every query still works and finds nothing.
But releases also add harmless tables. Those are written along with the known ones, or filled once
at the start. A conversation is written at several moments, while the known tables stand still.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from yourturn.scan.sql import TableEnd
from yourturn.scan.unrecognized import IN_USE_SECONDS, SAME_WRITE_SECONDS
from yourturn.terms import Instant

_BURST_SECONDS = 1.0  # Writes that are closer together than this count as one.


class UnknownWrites(NamedTuple):
    """The writes to unknown tables since the known ones were last written, by the steady clock."""

    ends: Mapping[str, TableEnd]
    known_at: float
    first: float = inf
    last: float = -inf
    tables: frozenset[str] = frozenset()

    @classmethod
    def found(cls, ends: Mapping[str, TableEnd], known_at: float, now: Instant) -> UnknownWrites:
        """Infers writes from the rows' dates at the first read, the only one `doctor` makes."""
        writes = cls(ends, min(known_at, now.wall) - now.adjustment)
        for table, end in ends.items():
            for date in end.dates:
                if now.wall - IN_USE_SECONDS < date <= now.wall + _BURST_SECONDS:
                    writes = writes._with(table, date - now.adjustment)
        return writes

    def after(self, ends: Mapping[str, TableEnd], now: Instant, *, ours_too: bool) -> UnknownWrites:
        if ours_too:
            return UnknownWrites(ends, now.steady)
        writes = self._replace(ends=ends, tables=self.tables.intersection(ends))
        for table, end in ends.items():
            if end != self.ends.get(table, TableEnd(0)):
                writes = writes._with(table, now.steady)
        return writes

    @property
    def suspects(self) -> list[str]:
        return sorted(self.tables) if self.last - self.first >= _BURST_SECONDS else []

    def _with(self, table: str, at: float) -> UnknownWrites:
        if at <= self.known_at + SAME_WRITE_SECONDS:
            return self
        first, last = min(self.first, at), max(self.last, at)
        return self._replace(first=first, last=last, tables=self.tables | {table})
