"""A SQLite file as storage. It is opened only when it has changed, and never held open."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Collection, Set
from math import inf
from stat import S_ISREG
from typing import Generic

from yourturn.providers.contract import D, Database, Evidence, Provider
from yourturn.providers.records import NotUnderstoodError, UnknownRecordError
from yourturn.scan import sql
from yourturn.scan.events import Watch
from yourturn.scan.lines import Skipped
from yourturn.scan.storage import RECENT, why_unreadable
from yourturn.system.files import NOT_REGULAR
from yourturn.terms import Instant

# Seconds.
_COMMIT = 1.0  # A write shows in the log's size before it is committed, which shows nowhere.
_MIGRATION = 5.0  # A new or upgraded database lacks its tables for a moment.

_Stamp = tuple[int, int, int, int] | str  # Or why there is none, unless the file is just absent.


class DatabaseStorage(Generic[D]):
    def __init__(self, path: str, provider: Provider[D], kept: Database, skipped: Skipped) -> None:
        self.path = os.path.realpath(path) if os.path.islink(path) else path  # Its log is there.
        self._folder, name = os.path.split(self.path)
        # Not the `-shm` file, which our own reads touch.
        self.watches = [Watch(self._folder, (name, f"{name}-wal"), lags=True)]
        self.errors: dict[str, Exception] = {}
        self.faults: dict[str, str] = {}
        self.is_behind = False  # One read covers it all.
        self._provider, self._kept, self._skipped = provider, kept, skipped
        self._digests: dict[str, D] = {}
        self._rows: dict[str, object] = {}  # Each session's row when its records were last read.
        self._stamps: tuple[_Stamp, _Stamp] = "", ""
        self._changed_at = -inf
        self._kept_sessions: Set[str] = frozenset()
        self._failing_since: float | None = -inf  # A fault at the first look is no migration.
        self._is_unread = self._retry = False

    @property
    def followed(self) -> Set[str]:
        return self._digests.keys()

    @property
    def deadline(self) -> float:
        return -inf if self._is_unread else inf

    def rescan(self, now: Instant) -> None:
        self._is_unread = True

    def hint(self, path: str, now: Instant) -> None:
        self._is_unread |= path in (self._folder, self.path, f"{self.path}-wal")

    def poll(self, live: Collection[str], now: Instant, *, everywhere: bool) -> None:
        unsure = self._retry or now.steady <= self._changed_at + _COMMIT
        self._is_unread |= unsure or self._stamp() != self._stamps

    def seek(self, session: str, now: Instant) -> None:
        """Only recent sessions are read, and those that are kept."""

    def keep(self, sessions: Set[str], now: Instant) -> None:
        for session in sessions - self._kept_sessions - self.followed:
            self.reread(session)
        self._kept_sessions = sessions

    def reread(self, session: str) -> None:
        self._rows.pop(session, None)
        self._is_unread = True

    def pulse(self, sessions: Collection[str], now: Instant) -> set[str]:
        self._is_unread |= self._retry or bool(self.faults)
        return set()

    def read(self, now: Instant) -> set[str]:
        if not self._is_unread:
            return set()
        self._is_unread = self._retry = False
        if (stamps := self._stamp()) != self._stamps:
            self._stamps, self._changed_at = stamps, now.steady
        if not isinstance(stamps[0], tuple):
            self.faults, self._failing_since = {self.path: stamps[0]} if stamps[0] else {}, None
            return self._drop_all()
        try:
            with sql.reading(self.path, self._kept.tables) as reader:
                changed = self._catch_up(reader, now)
        except sql.BusyError:
            self._retry = True
            return set()
        except sql.UnreadableError as fault:
            if self._failing_since is None:
                self._failing_since = now.steady
            if now.steady - self._failing_since >= _MIGRATION:
                self.faults = {self.path: str(fault)}
            self._retry = not self.faults
            return self._drop_all()  # No card may stay whose end would not be seen.
        self.faults, self._failing_since = {}, None
        return changed

    def evidence(self, session: str) -> Evidence[D] | None:
        digest = self._digests.get(session)
        return None if digest is None else Evidence(session, digest, self.path)

    def forget(self, session: str) -> None:
        self._digests.pop(session, None)
        self.errors.pop(session, None)

    def _catch_up(self, reader: sql.Reader, now: Instant) -> set[str]:
        since, kept = now.wall - RECENT, self._kept_sessions
        found = reader.rows(self._kept.sessions, since=since, kept=" ".join(kept))
        rows: dict[str, object] = {str(row[0]): tuple(row) for row in found}
        news = {s: self._digest(reader, s) for s, row in rows.items() if row != self._rows.get(s)}
        # One that has only grown too old for the query is left for the profile to forget.
        absent = self._digests.keys() - rows.keys()
        gone = {s for s in absent if s in kept or not 0 < self._digests[s].active_at < since}
        self._digests = {s: d for s, d in (self._digests | news).items() if s not in gone}
        self._rows = rows
        return gone | news.keys()

    def _digest(self, reader: sql.Reader, session: str) -> D:
        digest = blank = self._provider.begin(session, None)
        self.errors.pop(session, None)
        try:
            for query in self._kept.records:
                for record in reader.records(query, session=session):
                    try:
                        digest = self._provider.fold(digest, record)
                    except UnknownRecordError as fault:
                        self._skipped.add(fault)
        except NotUnderstoodError as fault:
            self._skipped.add(fault)
            return blank  # The rows are one state and not a history, so none can be left out.
        except sqlite3.Error:
            raise
        except Exception as error:
            self.errors[session] = error
        return digest

    def _drop_all(self) -> set[str]:
        gone, self._digests, self._rows = set(self._digests), {}, {}
        return gone

    def _stamp(self) -> tuple[_Stamp, _Stamp]:
        main = _stamp_of(self.path)
        return main, main and _stamp_of(f"{self.path}-wal")


def _stamp_of(path: str) -> _Stamp:
    try:
        status = os.stat(path)
    except OSError as error:
        return why_unreadable(error)
    stamp = status.st_ino, status.st_mtime_ns, status.st_size, status.st_mode
    return stamp if S_ISREG(status.st_mode) else NOT_REGULAR
