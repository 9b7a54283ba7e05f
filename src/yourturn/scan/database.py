"""Reads sessions from an agent's SQLite file, which is opened only when it has changed.

The file is never held open between reads.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Collection, Iterable, Mapping, Set
from math import inf
from stat import S_ISREG
from typing import Generic, NamedTuple

from yourturn.providers.contract import D, Database, Evidence, Layout, Provider
from yourturn.providers.records import NotUnderstoodError, UnknownRecordError
from yourturn.scan import sql
from yourturn.scan.events import Watch
from yourturn.scan.lines import Skipped
from yourturn.scan.storage import RECENT_SECONDS, why_unreadable
from yourturn.scan.unknown_tables import UnknownWrites
from yourturn.scan.unrecognized import NO_STREAK, RejectedRecords, Symptom
from yourturn.system.files import NOT_REGULAR
from yourturn.terms import Instant
from yourturn.text import plain

# These times are in seconds.
# A write grows the write-ahead log before it is committed, and the commit itself cannot be seen. So
# polling keeps reading for this long after a change.
_COMMIT_DELAY = 1.0
_MIGRATION_GRACE = 5.0  # A new or upgraded database lacks its tables for a moment.

_NO_TABLE = "no such table"  # SQLite's message for a missing table begins with this.

# A file's inode, modification time, size and mode, or why it cannot be read ("" if it is absent).
_Stamp = tuple[int, int, int, int] | str


class _Listed(NamedTuple):
    """A session's row in the query that lists them. It changes whenever the session does."""

    layout: Layout
    used_at: float
    rest: tuple[object, ...]


class DatabaseStorage(Generic[D]):
    def __init__(
        self, path: str, provider: Provider[D], storage_spec: Database, skipped: Skipped
    ) -> None:
        # A link is resolved, since SQLite keeps the write-ahead log beside the real file.
        self.path = os.path.realpath(path) if os.path.islink(path) else path
        self._folder, name = os.path.split(self.path)
        # The `-shm` file is not watched, since our own reads touch it.
        self.watches = [Watch(self._folder, (name, f"{name}-wal"), lags=True)]
        self.errors: dict[str, Exception] = {}
        self.faults: dict[str, str] = {}
        self.unrecognized: dict[str, RejectedRecords | Symptom | None] = {}
        self.is_behind = False  # A single read covers the whole database.
        self._provider, self._storage_spec, self._skipped = provider, storage_spec, skipped
        self._digests: dict[str, D] = {}
        self._listed: dict[str, _Listed] = {}  # The sessions' rows at the last read.
        self._due: set[str] = set()  # Sessions to read again even if their rows have not changed.
        self._unknown_writes: UnknownWrites | None = None  # None until the first read.
        self._stamps: tuple[_Stamp, _Stamp] = "", ""
        self._changed_at = -inf
        self._report_at = inf  # When to report a fault, unless a migration has ended by then.
        self._kept_sessions: Set[str] = frozenset()
        # The initial value makes a fault at the first read count at once, with no grace period.
        self._failing_since: float | None = -inf
        self._is_unread = self._retry = False
        self._used_at = -inf  # When the file was last written, by the wall clock.

    @property
    def followed(self) -> Set[str]:
        return self._digests.keys()

    @property
    def deadline(self) -> float:
        return -inf if self._is_unread else self._report_at

    def rescan(self, now: Instant) -> None:
        self._is_unread = True

    def hint(self, path: str, now: Instant) -> None:
        self._is_unread |= path in (self._folder, self.path, f"{self.path}-wal")

    def poll(self, live: Collection[str], now: Instant, *, everywhere: bool) -> None:
        unsure = self._retry or now.steady <= self._changed_at + _COMMIT_DELAY
        self._is_unread |= unsure or self._stamp() != self._stamps

    def find_session(self, session: str, now: Instant) -> None:
        """Does nothing, since only recent sessions and those passed to `keep` are read."""

    def keep(self, sessions: Set[str], now: Instant) -> None:
        for session in sessions - self._kept_sessions - self.followed:
            self.reread(session)
        self._kept_sessions = sessions

    def reread(self, session: str) -> None:
        self._due.add(session)
        self._is_unread = True

    def check_liveness(self, sessions: Collection[str], now: Instant) -> set[str]:
        self._is_unread |= self._retry or bool(self.faults or self._due)
        return set()

    def read(self, now: Instant) -> set[str]:
        if not self._is_unread and now.steady < self._report_at:
            return set()
        self._is_unread = self._retry = False
        self._report_at = inf
        if (stamps := self._stamp()) != self._stamps:
            self._used_at = now.wall if self._changed_at > -inf else _written_at(stamps)
            self._stamps, self._changed_at = stamps, now.steady
        if not isinstance(stamps[0], tuple):
            self.faults, self._failing_since = {self.path: stamps[0]} if stamps[0] else {}, None
            self._unknown_writes = self.unrecognized[self.path] = None
            return self._drop_all()
        try:
            with sql.reading(self.path, self._storage_spec.tables) as reader:
                changed, symptom = self._catch_up(reader, now)
        except sql.BusyError:
            self._retry = True
            return set()
        except sql.UnreadableError as error:
            # Drop every session, since we could no longer see when its card should end.
            changed = self._drop_all()
            self._note(str(error), now)
        else:
            self._note(symptom, now)
        return changed

    def evidence(self, session: str) -> Evidence[D] | None:
        digest = self._digests.get(session)
        return None if digest is None else Evidence(session, digest, self.path, paths=(self.path,))

    def forget(self, session: str) -> None:
        self._digests.pop(session, None)
        self.errors.pop(session, None)

    def _note(self, fault: str | Symptom | None, now: Instant) -> None:
        if not fault:
            self.unrecognized[self.path] = None
            self.faults, self._failing_since = {}, None
            return
        if self._failing_since is None:
            self._failing_since = now.steady
        if now.steady >= self._failing_since + _MIGRATION_GRACE:
            self.faults = {self.path: fault} if isinstance(fault, str) else {}
            self.unrecognized[self.path] = None if isinstance(fault, str) else fault
        else:
            self._retry, self._report_at = True, self._failing_since + _MIGRATION_GRACE

    def _catch_up(self, reader: sql.Reader, now: Instant) -> tuple[set[str], Symptom | None]:
        """Returns the sessions that changed, and what is wrong with the file's tables."""
        since, kept = now.wall - RECENT_SECONDS, self._kept_sessions
        followed = {"since": since, "kept": " ".join(kept)}
        listed, mismatches = self._list(reader, followed)
        written = {s for s, row in listed.items() if row != self._listed.get(s)}
        if len(mismatches) == len(self._storage_spec.layouts):
            fault = self._symptom_of_no_layout(mismatches.values())
            if self._failing_since == -inf and self._may_be_half_made(reader, mismatches, now):
                self._failing_since = None
        else:
            # An old session that is listed only because it is now kept does not show recent use.
            used = [listed[s].used_at for s in written if listed[s].used_at >= since]
            fault = self._symptom_of_other_tables(reader, mismatches, used, now)
        due = written | (self._due & listed.keys())
        news = {s: self._digest(reader, listed[s], s, followed) for s in due}
        # A session that has merely grown too old for the query is left for the profile to forget.
        absent = self._digests.keys() - listed.keys()
        gone = {s for s in absent if s in kept or not 0 < self._digests[s].active_at < since}
        self._digests = {s: d for s, d in (self._digests | news).items() if s not in gone}
        self.errors = {s: error for s, error in self.errors.items() if s not in gone}
        self._listed, self._due = listed, {s for s, e in self.errors.items() if _is_transient(e)}
        return gone | news.keys(), fault

    def _list(
        self, reader: sql.Reader, followed: Mapping[str, object]
    ) -> tuple[dict[str, _Listed], dict[Layout, str]]:
        """Returns the sessions' rows, and SQLite's error for each layout that the file lacks."""
        listed: dict[str, _Listed] = {}
        mismatches: dict[Layout, str] = {}
        for layout in self._storage_spec.layouts:
            try:
                rows = reader.rows(layout.sessions, **followed)
            except sqlite3.Error as error:
                if not sql.is_mismatch(error):
                    raise
                mismatches[layout] = str(error)
                continue
            for name, used_at, *rest in rows:
                new, other = _Listed(layout, used_at or 0, tuple(rest)), listed.get(str(name))
                if not other or new.used_at > other.used_at:
                    listed[str(name)] = new
        return listed, mismatches

    def _may_be_half_made(
        self, reader: sql.Reader, mismatches: Mapping[Layout, str], now: Instant
    ) -> bool:
        """Whether the agent may be creating its tables just as we first read the file."""
        return (
            self._used_at > now.wall - _MIGRATION_GRACE
            and all(text.startswith(_NO_TABLE) for text in mismatches.values())
            and not reader.table_ends(
                self._storage_spec.tables | self._storage_spec.other_tables, ()
            )
        )

    def _symptom_of_no_layout(self, mismatches: Iterable[str]) -> Symptom | None:
        # A missing column is more informative than the missing tables of another layout.
        missing = min(mismatches, key=lambda text: text.startswith(_NO_TABLE))
        return Symptom(f"its tables are not understood: {plain(missing)}", self._used_at)

    def _symptom_of_other_tables(
        self, reader: sql.Reader, absent: Collection[Layout], used: Collection[float], now: Instant
    ) -> Symptom | None:
        present = (layout.tables for layout in self._storage_spec.layouts if layout not in absent)
        ends = reader.table_ends(
            self._storage_spec.other_tables.union(*present), self._storage_spec.date_columns
        )
        if self._unknown_writes is None:
            self._unknown_writes = UnknownWrites.found(ends, max(used, default=-inf), now)
        else:
            self._unknown_writes = self._unknown_writes.after(ends, now, ours_too=bool(used))
        if not (tables := self._unknown_writes.suspects):
            return None
        what = f"it writes to tables that are not understood: {plain(', '.join(tables))}"
        return Symptom(what, self._unknown_writes.last + now.adjustment)

    def _digest(
        self, reader: sql.Reader, listed: _Listed, session: str, followed: Mapping[str, object]
    ) -> D:
        digest = blank = self._provider.begin(session, None)
        self.errors.pop(session, None)
        streak = NO_STREAK
        try:
            for query in listed.layout.records:
                for record in reader.records(query, session=session, **followed):
                    try:
                        before, digest = digest, self._provider.fold(digest, record)
                        is_news = digest.active_at != before.active_at
                        streak = NO_STREAK if is_news else streak.accepting()
                    except UnknownRecordError as fault:
                        self._skipped.add(fault)
                        streak = streak.refusing(record, fault)
        except NotUnderstoodError as fault:
            self._skipped.add(fault)
            # The rows describe one state and not a history, so a partial digest would be wrong.
            digest, streak = blank, streak.lost(fault)
        except Exception as error:
            if isinstance(error, sqlite3.Error) and sql.is_busy(error):
                raise
            self.errors[session] = error
        self.unrecognized[session] = RejectedRecords(
            session, streak, listed.used_at, bool(digest.active_at)
        )
        return digest

    def _drop_all(self) -> set[str]:
        gone, self._digests, self._listed = set(self._digests), {}, {}
        self.errors, self._due = {}, set()
        return gone

    def _stamp(self) -> tuple[_Stamp, _Stamp]:
        main = _stamp_of(self.path)
        return main, main and _stamp_of(f"{self.path}-wal")


def _is_transient(error: Exception) -> bool:
    """Whether a retry may help. A disk error may pass, but a costly query stays costly."""
    return isinstance(error, sqlite3.Error) and not sql.is_too_costly(error)


def _written_at(stamps: Iterable[_Stamp]) -> float:
    """Returns the latest write time, ignoring an empty log, which a reader may have created."""
    return max((s[1] / 1e9 for s in stamps if isinstance(s, tuple) and s[2]), default=-inf)


def _stamp_of(path: str) -> _Stamp:
    try:
        status = os.stat(path)
    except OSError as error:
        return why_unreadable(error)
    stamp = status.st_ino, status.st_mtime_ns, status.st_size, status.st_mode
    return stamp if S_ISREG(status.st_mode) else NOT_REGULAR
