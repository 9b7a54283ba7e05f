"""Keeps the engine's memory across restarts: keys, times and reasons, never conversation.

Whatever happens to the file, the monitor goes on. The ledger posts a notice, and carries on with a
new file or in memory.
"""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from yourturn.errors import UserError
from yourturn.leases.values import DeliveryHistory, Event, Lease, LeaseKey, Memory, Outcome, Turn
from yourturn.notices import Notices
from yourturn.terms import Notice, SessionRef, Severity, Topic

VERSION = 1
JOURNAL_LENGTH = 2000
RESERVE = 2**20  # Bytes kept free inside the file, and as many in its log, for a full disk.
_MAX_LOG_BYTES = 4 * 2**20  # A reader can make the log exceed this until the next checkpoint.
_SCHEMA = f"""
BEGIN;
CREATE TABLE leases (id TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE journal (number INTEGER PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_FACTS: dict[str, Any] = {  # These facts are the engine's. All others belong to the sinks.
    "cards": dict[str, DeliveryHistory],
    "pushes": dict[str, DeliveryHistory],
    "muted_until": float,
    "muted_projects": dict[str, float],
    "resets": list[tuple[SessionRef, float]],
    "turns": list[tuple[SessionRef, Turn]],
    "providers": frozenset[str],
    "shift": float,
}
# These mappings are stored as pairs, since their keys are not strings.
_BY_SESSION = ("resets", "turns")
_SAVED_AT = "saved_at"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_DAMAGE_SHOWN = 3600.0  # Seconds.
_POLL_INTERVAL = 0.04  # Seconds.
_UNREADABLE = (OSError, sqlite3.Error, ValueError)
_T = TypeVar("_T")
_Numbered = tuple[int, dict[str, Any]]  # An event's number in the journal, and the event.


class _DamagedError(Exception):
    pass


class Ledger:
    def __init__(self, path: Path, notices: Notices) -> None:
        self.memory = Memory()
        self._path, self._notices = path, notices
        self._facts: dict[str, Any] = {}
        self._journal: list[Event] = []
        # These track what is not saved yet, so that a write can catch up after a failed one.
        self._unsaved: set[LeaseKey] = set()
        self._saved_facts: dict[str, Any] = {}
        self._database: sqlite3.Connection | None = None
        self._loaded = self._is_unusable = False
        self._write()

    def save(self, outcome: Outcome) -> None:
        self.memory = memory = outcome.memory
        self._facts |= {name: getattr(memory, name) for name in _FACTS}
        self._unsaved |= outcome.touched
        self.record(outcome.events)

    def record(self, events: Sequence[Event]) -> None:
        if events:
            self._journal = [*self._journal, *events][-JOURNAL_LENGTH:]
        if self._unsaved or self._journal or self._facts != self._saved_facts:
            self._write()

    def load_fact(self, name: str, kind: type[_T]) -> _T | None:
        """Returns a fact that a sink stored, such as its handles."""
        try:
            return msgspec.convert(self._facts.get(name), kind)
        except msgspec.ValidationError:
            return None

    def store(self, name: str, value: object) -> None:
        self._facts[name] = msgspec.to_builtins(value)
        self._write()

    def restore(self) -> None:
        """Writes the whole ledger again if its file has been deleted."""
        if self._database and not os.path.exists(self._path):
            self.close()
            self._write()

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _write(self) -> None:
        for _attempt in range(2):  # The second attempt is on a new file, after damage.
            try:
                with self._classifying():
                    self._database = self._database or self._open()
                    if self._database:
                        self._commit_retrying_if_full(self._database)
                        self._notices.clear(Topic.LEDGER, say="The ledger is being written again.")
                return
            except _DamagedError as damage:
                self._quarantine(damage)
            except (sqlite3.Error, OSError) as error:
                self._loaded = True
                self._report(
                    f"Cannot write {self._path} ({error}). Carrying on in memory: alerts work, "
                    "but a restart would forget which ones you have seen.",
                    "Make room there, or mend its permissions.",
                )
                return

    @contextmanager
    def _classifying(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                raise _DamagedError(error) from error
            raise

    def _open(self) -> sqlite3.Connection | None:
        if self._is_unusable:
            return None
        version = self._stored_version()
        if version > VERSION:
            self._is_unusable = True
            self._report(
                f"{self._path} is from a newer yourturn (format {version}; this one knows "
                f"{VERSION}) and is left untouched. Carrying on in memory.",
                "Upgrade to use it.",
            )
            return None
        database = sqlite3.connect(self._path, timeout=0.2)
        try:
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            # KiB. A small cache is enough, as the ledger is read only at the start.
            database.execute("PRAGMA cache_size = -128")
            database.execute(f"PRAGMA journal_size_limit = {_MAX_LOG_BYTES}")
            if version == 0:
                database.executescript(_SCHEMA)
            self._load(database)
            self._reserve(database, log_too=True)
        except BaseException:
            database.close()
            raise
        return database

    def _stored_version(self) -> int:
        if not self._path.exists():
            return 0
        with closing(_read_only(self._path)) as database:
            return _version(database)

    def _load(self, database: sqlite3.Connection) -> None:
        if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise _DamagedError(verdict.splitlines()[-1])
        stored, self._saved_facts = _memory_in(database)
        if self._loaded:  # The state in memory is newer, so it overwrites the file's.
            for memory in (stored, self.memory):
                self._unsaved.update(memory.ended, (lease.key for lease in memory.live.values()))
        else:
            self.memory, self._facts = stored.restarted(), dict(self._saved_facts)
            self._loaded = True

    def _commit_retrying_if_full(self, database: sqlite3.Connection) -> None:
        try:
            self._commit(database)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                raise
            # After a checkpoint, the log reuses the space that it has.
            database.execute("PRAGMA wal_checkpoint(RESTART)")
            self._commit(database)
        self._reserve(database)

    def _reserve(self, database: sqlite3.Connection, *, log_too: bool = False) -> None:
        """Reserves disk space while there is some, so that writes still work on a full disk."""
        pages, size = (_pragma(database, name) for name in ("freelist_count", "page_size"))
        if pages * size >= RESERVE * 3 // 4 and not log_too:
            return
        with suppress(sqlite3.OperationalError, OSError):
            if shutil.disk_usage(self._path.parent).free > 4 * RESERVE:
                database.executescript(
                    f"CREATE TABLE IF NOT EXISTS spare AS SELECT zeroblob({RESERVE});"
                    "DROP TABLE spare; PRAGMA wal_checkpoint;"
                )

    def _commit(self, database: sqlite3.Connection) -> None:
        leases = {key.id: self._lease(key) for key in self._unsaved}
        gone = [(name,) for name, lease in leases.items() if not lease]
        changed = [(name, _encode(lease)) for name, lease in leases.items() if lease]
        facts = [
            (name, _encode(list(value.items()) if name in _BY_SESSION else value))
            for name, value in self._facts.items()
            if self._saved_facts.get(name) != value
        ]
        facts.append((_SAVED_AT, _encode(self.memory.time)))
        with database:
            database.executemany("DELETE FROM leases WHERE id = ?", gone)
            database.executemany("REPLACE INTO leases VALUES (?, ?)", changed)
            database.executemany("REPLACE INTO facts VALUES (?, ?)", facts)
            if self._journal:
                entries = [(_encode(_entry(event)),) for event in self._journal]
                database.executemany("INSERT INTO journal (value) VALUES (?)", entries)
                database.execute(
                    "DELETE FROM journal WHERE number <= (SELECT max(number) FROM journal) - ?",
                    (JOURNAL_LENGTH,),
                )
        self._unsaved, self._saved_facts, self._journal = set(), dict(self._facts), []

    def _lease(self, key: LeaseKey) -> Lease | None:
        live = self.memory.live.get(key.ref)
        return live if live and live.key == key else self.memory.ended.get(key)

    def _quarantine(self, damage: _DamagedError) -> None:
        self.close()
        backup = self._path.with_name(f"ledger.damaged-{time.strftime('%Y%m%d-%H%M%S')}.sqlite")
        damaged = f"{self._path} is damaged ({damage})."
        try:
            for suffix in ("-wal", "-shm", ""):
                if (part := Path(f"{self._path}{suffix}")).exists():
                    part.replace(f"{backup}{suffix}")
        except OSError as error:
            self._is_unusable = True
            cause = f"{damaged} It cannot be moved ({error.strerror}). Carrying on in memory."
            self._report(cause, "Delete it, and start the monitor again.")
        else:
            cause = f"{damaged} It is now {backup.name}, and a new one is begun."
            cure = "You can delete the old one."
            self._notices.post(
                Notice(Topic.STATE_FOLDER, Severity.INFO, cause, cure, backup.name, _DAMAGE_SHOWN)
            )

    def _report(self, cause: str, cure: str) -> None:
        """Posts the notice that nothing is being recorded."""
        self._notices.post(Notice(Topic.LEDGER, Severity.INFO, cause, cure))


def _entry(event: Event) -> dict[str, object]:
    optional = {"shift": round(event.shift, 3), "variant": event.lease.variant}
    given = {name: value for name, value in optional.items() if value}
    return event.to_json() | {"arose": event.lease.arose} | given


def as_printed(entry: dict[str, Any]) -> dict[str, Any]:
    """Returns an event of the journal as `run --json` printed it."""
    unprinted = ("arose", "shift", "variant")
    return {name: value for name, value in entry.items() if name not in unprinted}


def read_memory(path: Path) -> Memory:
    """Reads the ledger for another command. An unreadable ledger gives an empty memory."""
    with suppress(sqlite3.Error, _DamagedError), closing(_read_only(path)) as database:
        if _version(database) == VERSION:
            return _memory_in(database)[0]
    return Memory()


def read_journal(path: Path) -> list[dict[str, Any]]:
    """Returns the events, oldest first, each with the time at which its need `arose`."""
    try:
        return [entry for _, entry in _journal_from(path, 0)]
    except FileNotFoundError:
        return []
    except _UNREADABLE as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise UserError(f"cannot read {path}: {why}.") from error


class JournalReader:
    """Reads the journal as it grows, from now on. Between reads it holds nothing open."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._last = (self._from(0) or [])[-1:]
        self._stamp: object = None

    def wait(self) -> None:
        """Waits until just after a write, so that its commit is done, or for a second at most."""
        for _ in range(round(1 / _POLL_INTERVAL)):
            before, self._stamp = self._stamp, None
            with suppress(OSError):
                self._stamp = os.stat(f"{self._path}-wal").st_mtime_ns
            time.sleep(_POLL_INTERVAL)
            if self._stamp != before:
                return

    def read_new(self) -> tuple[int, list[dict[str, Any]]]:
        """Returns the number of events that were pruned before being read, and the new events."""
        number = self._last[0][0] if self._last else 0
        if (rows := self._from(number)) is None:
            return 0, []
        if rows[:1] == self._last:
            rows = rows[1:]
        elif number and not (rows and rows[0][0] > number):
            # The ledger has been replaced by a new one.
            self._last = []
            return self.read_new()
        self._last = rows[-1:] or self._last
        return rows[0][0] - number - 1 if rows else 0, [entry for _, entry in rows]

    def _from(self, first: int) -> list[_Numbered] | None:
        with suppress(*_UNREADABLE):  # The monitor may be replacing the file.
            return _journal_from(self._path, first)
        return None


def _journal_from(path: Path, first: int) -> list[_Numbered]:
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError("it is not a regular file")
    with closing(_read_only(path)) as database:
        if (version := _version(database)) > VERSION:
            raise ValueError(f"it is from a newer yourturn (format {version})")
        query = "SELECT number, value FROM journal WHERE number >= ? ORDER BY number"
        rows = database.execute(query, (first,)) if version else ()
        return [(number, json.loads(value)) for number, value in rows]


def _read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)


def _version(database: sqlite3.Connection) -> int:
    return _pragma(database, "user_version")


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchone()[0])


def _memory_in(database: sqlite3.Connection) -> tuple[Memory, dict[str, Any]]:
    try:
        rows = [json.loads(value) for (value,) in database.execute("SELECT value FROM leases")]
        leases = sorted(msgspec.convert(rows, list[Lease]), key=lambda lease: lease.ended or 0)
        facts = {name: json.loads(value) for name, value in database.execute("SELECT * FROM facts")}
        own = {name: msgspec.convert(facts[name], _FACTS[name]) for name in _FACTS.keys() & facts}
        own |= {name: dict(own[name]) for name in _BY_SESSION if name in own}
        own.setdefault("providers", frozenset(lease.key.provider for lease in leases))
        return Memory(
            live={lease.key.ref: lease for lease in leases if lease.ended is None},
            ended={lease.key: lease for lease in leases if lease.ended is not None},
            time=msgspec.convert(facts.pop(_SAVED_AT, 0), float),
            **own,
        ), facts | {name: own[name] for name in own.keys() & facts}
    except (ValueError, TypeError) as error:  # A row is not in the form that we write.
        raise _DamagedError(error) from error


def _encode(value: object) -> str:
    # `json` is used since it can encode infinity, and the lone surrogates of odd file names.
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))
