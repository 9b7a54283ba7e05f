"""Storage in a tree of transcripts or documents: decides which to follow, and for which session."""

from __future__ import annotations

import heapq
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from contextlib import suppress
from math import inf
from typing import Generic, NamedTuple

from yourturn.providers.contract import D, Evidence, Provider, Transcripts
from yourturn.providers.records import NotUnderstoodError
from yourturn.scan.events import Watch
from yourturn.scan.lines import Skipped
from yourturn.scan.readers import Document, Tail, header_of, reader_of
from yourturn.scan.slugs import folder_named
from yourturn.scan.storage import RECENT_SECONDS, report_internal_error, why_unreadable
from yourturn.scan.tree import Tree
from yourturn.scan.unrecognized import NO_STREAK, RejectedRecords, Symptom
from yourturn.system.files import read_end
from yourturn.terms import Instant

# New files are read this many at a time, so that a restored history delays no live session.
_NEW_FILES_PER_READ = 50
# Seconds before a failed read of a file counts. The file may be moving to another folder, half
# rewritten, or held for a moment by a virus scanner.
_GRACE = 0.4
_IDS_WINDOW = 2**18  # Bytes.
_MAX_EMPTIED = 50
# Seconds between checks of old sessions that are not watched: for each thousand, and at most.
_SWEEP_INTERVAL, _MAX_SWEEP_INTERVAL = 3.0, 15.0


class _File(NamedTuple, Generic[D]):
    reader: Tail[D] | Document[D]
    names: Mapping[str, str]


class TranscriptStorage(Generic[D]):
    def __init__(
        self,
        tree: Tree,
        provider: Provider[D],
        storage_spec: Transcripts,
        skipped: Skipped,
        is_wanted: Callable[[str], bool],
    ) -> None:
        """A new file of a session that `is_wanted` does not wait in the backlog."""
        self.path, self._tree = tree.top, tree
        self.watches = [Watch(self.path, storage_spec.suffix, recursive=True)]
        self.errors: dict[str, Exception] = {}
        self.unrecognized: dict[str, RejectedRecords | Symptom | None] = {}
        self._provider, self._storage_spec, self._skipped = provider, storage_spec, skipped
        self._is_wanted = is_wanted
        self._files: dict[str, dict[str, _File[D]]] = {}  # By session, then path.
        self._owners: dict[str, str] = {}  # The session of each path that is followed.
        self._gathered: set[str] = set()
        self._kept_sessions: Set[str] = frozenset()
        # A heap of new files to follow, the newest first.
        self._backlog: list[tuple[float, str, int]] = []
        self._unread: set[str] = set()
        self._deferred: dict[str, float] = {}  # When each path's grace period ends.
        self._unreadable: dict[str, str] = {}
        # The readers of forgotten files that were emptied, by path. The latest is last.
        self._emptied: dict[str, _File[D]] = {}
        # True if sessions have come or gone since the last `set_followed`.
        self._has_others = False
        self._swept_at = -inf

    @property
    def faults(self) -> Mapping[str, str]:
        return self._tree.faults | self._unreadable

    @property
    def followed(self) -> Set[str]:
        return self._files.keys()

    @property
    def is_behind(self) -> bool:
        return (
            not self._tree.is_walked
            or self._tree.is_searching
            or bool(self._tree.changes or self._backlog)
        )

    @property
    def deadline(self) -> float:
        if self._unread or self._tree.changes or self._backlog:
            return -inf
        return min((self._sweep_at, *self._deferred.values()))

    @property
    def _sweep_at(self) -> float:
        if not (count := self._tree.to_sweep):
            return inf
        return self._swept_at + min(_SWEEP_INTERVAL * max(1, count / 1000), _MAX_SWEEP_INTERVAL)

    def rescan(self, now: Instant) -> None:
        self._tree.walk(now.wall)

    def hint(self, path: str, now: Instant) -> None:
        if path in self._owners or path in self._unreadable:
            self._follow(path)
        elif path.startswith(self.path + os.sep):
            self._tree.hint(path, now.wall)

    def poll(self, live: Collection[str], now: Instant, *, everywhere: bool) -> None:
        urgent = {path for session in live for path in self._files.get(session, ())}
        self._tree.measure(urgent, now.wall, urgent=True)
        self._tree.measure(self._owners.keys() - urgent, now.wall, urgent=False)
        self._tree.poll(now.wall, everywhere=everywhere)
        self._retry_unreadable()

    def find_session(self, session: str, now: Instant) -> None:
        self._tree.find_session(session, now.wall)

    def keep(self, sessions: Set[str], now: Instant) -> None:
        for session in sessions - self._kept_sessions - self.followed:
            self.find_session(session, now)
        self._kept_sessions = sessions

    def reread(self, session: str) -> None:
        paths = self._files.get(session, {})
        # An alert depends on this read, so there is no grace period.
        self._deferred |= dict.fromkeys(paths, -inf)

    def check_liveness(self, sessions: Collection[str], now: Instant) -> set[str]:
        self._retry_unreadable()
        return set()

    def read(self, now: Instant) -> set[str]:
        self._take_changes()
        for _ in range(min(_NEW_FILES_PER_READ, len(self._backlog))):
            newness, path, had = heapq.heappop(self._backlog)
            self._follow(path, had if newness == -inf else None)
        paths = self._unread.union(p for p, until in self._deferred.items() if until <= now.steady)
        sessions, self._unread = {self._read(path, now) for path in paths} - {""}, set()
        self._gather(sessions, now)
        if self._has_others:
            self._has_others = False
            parents = (f.names.get("parent", "") for s in self._files.values() for f in s.values())
            self._tree.set_followed({*self._files, *parents}, now.wall)
        if self._sweep_at <= now.steady:
            self._swept_at = now.steady
            self._tree.sweep(now.wall)
        return sessions

    def evidence(self, session: str) -> Evidence[D] | None:
        if not (files := self._files.get(session)):
            return None
        reader, names = max(
            files.values(),
            key=lambda file: (
                not self._has_moved(file, files.values()),
                file.reader.digest.active_at,
                file.reader.path not in self._deferred,
                file.reader.path,
            ),
        )
        digest = self._joined(files) or reader.digest
        paths = tuple(sorted(files)) if self._storage_spec.join else (reader.path,)
        return Evidence(
            session, digest, reader.path, names, was_truncated=reader.was_truncated, paths=paths
        )

    def forget(self, session: str) -> None:
        self.errors.pop(session, None)
        self._gathered.discard(session)
        self._has_others |= session in self._files
        for path, file in self._files.pop(session, {}).items():
            if file.reader.size is not None:
                self._tree.resume_measuring(path, file.reader.size)
            if file.reader.was_emptied:
                self._emptied[path] = file
                if len(self._emptied) > _MAX_EMPTIED:
                    del self._emptied[next(iter(self._emptied))]
            del self._owners[path]
            self._unread.discard(path)
            self._deferred.pop(path, None)

    def _has_moved(self, file: _File[D], others: Iterable[_File[D]]) -> bool:
        """Whether the file cannot be read, and another with the same name is longer.

        Sizes are compared, since dates prove nothing if the clock was set back.
        """
        path, size = file.reader.path, file.reader.size or inf
        return path in self._deferred and any(
            os.path.basename(other.path) == os.path.basename(path) and (other.size or 0) > size
            for other, _ in others
        )

    def _joined(self, files: Mapping[str, _File[D]]) -> D | None:
        digests = [files[path].reader.digest for path in sorted(files)]
        return self._storage_spec.join(digests) if self._storage_spec.join and digests else None

    def _gather(self, sessions: Set[str], now: Instant) -> None:
        """Finds the other files of newly active sessions, as the walk skips old files."""
        for session in sessions - self._gathered if self._storage_spec.join else ():
            digest = self._joined(files := self._files.get(session, {}))
            if digest and digest.active_at >= now.wall - RECENT_SECONDS:
                self._gathered.add(session)
                self._tree.find_session(session, now.wall, os.path.dirname(min(files)))

    def _take_changes(self) -> None:
        for _ in range(len(self._tree.changes)):
            path, modified_at, had = self._tree.changes.popleft()
            if path in self._owners or path in self._unreadable:
                self._follow(path)
            elif modified_at and (names := self._names(path)) is not None:
                if self._is_wanted(names.get("session", "")):
                    self._follow(path, had if modified_at == inf else None)
                else:
                    heapq.heappush(self._backlog, (-modified_at, path, had))

    def _retry_unreadable(self) -> None:
        for path in list(self._unreadable)[:_NEW_FILES_PER_READ]:
            self._follow(path)

    def _follow(self, path: str, had: int | None = None) -> None:
        if path not in self._owners:
            names = self._names(path) or {}
            session = names.get("session", "")
            if self._storage_spec.is_foreign or not session:
                session = self._identify(path, names)
            if not session:
                return  # The file is examined again when it grows.
            self._owners[path], self._has_others = session, True
            file = self._emptied.pop(path, None) or self._open(path, session, names, had)
            self._files.setdefault(session, {})[path] = file
            # A first read has no grace period, unless a known undated file may be half rewritten.
            if not (had and self._storage_spec.undated):
                self._deferred[path] = -inf
        self._unread.add(path)

    def _read(self, path: str, now: Instant) -> str:
        """Reads a file and returns its session, or an empty string while it is being rewritten."""
        session, until = self._owners[path], self._deferred.pop(path, now.steady + _GRACE)
        reader = self._files[session][path].reader
        try:
            if not reader.read(now.wall, may_wait=now.steady < until):
                self._deferred[path] = until
                return ""
        except OSError as error:
            if now.steady < until:
                self._deferred[path] = until
                return session
            del self._files[session][path], self._owners[path]
            if path not in self._unreadable:
                self._tree.hint(path, now.wall, force=True)
            self._note(path, why_unreadable(error))
        else:
            self._note(path, "")
            self.errors.pop(session, None)
            if reader.error:
                self.errors[session] = reader.error
            at, is_understood = min(reader.written_at, now.wall), bool(reader.digest.active_at)
            self.unrecognized[path] = RejectedRecords(session, reader.streak, at, is_understood)
        return session

    def _note(self, path: str, fault: str) -> None:
        self._unreadable.pop(path, None)
        if fault:
            self._unreadable[path] = fault

    def _names(self, path: str) -> dict[str, str] | None:
        match = self._storage_spec.pattern.fullmatch(self._tree.below(path))
        return match.groupdict("") if match else None

    def _identify(self, path: str, names: Mapping[str, str]) -> str:
        named, identify = names.get("session", ""), self._storage_spec.identify
        self._note(path, "")
        try:
            header = header_of(path)
            if header and not (
                self._storage_spec.is_foreign and self._storage_spec.is_foreign(header, path)
            ):
                return identify(header, names, self._ids(names)) if identify else named
        except NotUnderstoodError as fault:
            self._skipped.add(fault)
            with suppress(OSError):
                at = os.stat(path).st_mtime
                self.unrecognized[path] = RejectedRecords(named, NO_STREAK.lost(fault), at, False)
        except OSError as error:
            self._note(path, why_unreadable(error))
        except Exception as error:
            self._note(path, report_internal_error(path, error))
        return ""

    def _ids(self, names: Mapping[str, str]) -> str:
        path = os.path.join(self.path, self._storage_spec.ids.format_map(names))
        with suppress(OSError):
            return read_end(path, _IDS_WINDOW).decode(errors="replace")
        return ""

    def _open(self, path: str, session: str, names: dict[str, str], had: int | None) -> _File[D]:
        storage_spec, blank = (
            self._storage_spec,
            self._provider.begin(session, names.get("parent") or None),
        )
        if "slug" in names:
            names = names | {"project": folder_named(names["slug"])}
        reader = reader_of(storage_spec, path)
        return _File(
            reader(path, storage_spec, self._provider.fold, blank, self._skipped, had=had), names
        )
