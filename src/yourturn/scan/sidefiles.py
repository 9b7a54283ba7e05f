"""Reads one profile's side files and logs. An incomplete file keeps its last value."""

from __future__ import annotations

import glob
import heapq
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from math import inf
from typing import Any

from yourturn.model import Session
from yourturn.providers.contract import Contents, D, Evidence, Log, SideFile
from yourturn.providers.records import NotUnderstoodError
from yourturn.scan.events import Watch, Watcher
from yourturn.scan.lines import Cursor, Skipped
from yourturn.scan.storage import report_internal_error, why_unreadable
from yourturn.structs import replace
from yourturn.system import files
from yourturn.terms import Instant

# Bytes.
_MAX_BYTES = 2**22
_END, _END_OF_LOG = 2**16, 2**18

# These times are in seconds.
_REWRITE_GRACE = 1.0  # A file may still be half written for this long after a change.
_LISTING_INTERVAL = 8.0  # The time between searches for shared files that are not watched.
_MAX_FILES = 200  # The most files read for one `*`. A session that can alert is among the newest.

_Kind = SideFile[Any]


class _File:
    def __init__(self, kind: _Kind, path: str, skipped: Skipped) -> None:
        self.value: Any = None
        self.fault = ""
        self._kind, self._path, self._skipped = kind, path, skipped
        self._stamp: tuple[int, int, int] | None = None
        self._cursor = Cursor(Skipped())

    def read(self, skip_fresh_at: float | None = None) -> None:
        """Reads the file if it has changed, unless the change came just before `skip_fresh_at`."""
        try:
            status = os.stat(self._path)
            stamp = status.st_ino, status.st_mtime_ns, status.st_size
            is_fresh = (
                skip_fresh_at is not None and 0 <= skip_fresh_at - status.st_mtime < _REWRITE_GRACE
            )
            if (stamp != self._stamp or self.fault) and not is_fresh:
                text, is_cut = self._text(status.st_size)
                self._stamp, name = stamp, os.path.basename(self._path)
                self._parse(Contents(text, name, status.st_mtime, is_cut))
            self.fault = ""
        except OSError as error:
            self.fault = why_unreadable(error)
        except Exception as error:
            self.fault = self.fault or report_internal_error(self._path, error)

    def _parse(self, contents: Contents) -> None:
        try:
            self.value = self._kind.parse(contents, self.value)
        except NotUnderstoodError as fault:
            if contents.text:  # An empty file is about to be written.
                self._skipped.add(fault)

    def _text(self, size: int) -> tuple[str, bool]:
        start = 0
        if isinstance(self._kind, Log):
            with files.open_regular(self._path) as file:
                if size - self._cursor.searched > _END_OF_LOG or not self._cursor.fits(file):
                    self._cursor = Cursor(Skipped(), start := max(0, size - _END_OF_LOG))
                data = b"".join(line + b"\n" for line in self._cursor.lines(file, size))
        elif self._kind.end_only:
            data, start = files.read_end(self._path, _END), size - _END
        else:
            data = files.read(self._path, _MAX_BYTES)
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n"), start > 0


class _Group:
    """The files that one path stands for: a single one, or all that its `*` finds."""

    def __init__(self, kind: _Kind, path: str, skipped: Skipped) -> None:
        # If the path is a glob, everything but its `*` is escaped.
        self.kind, self.path = kind, path
        self.is_glob = isinstance(kind.path, str) and "*" in kind.path
        self.files: dict[str, _File] = {}
        self.values: Sequence[Any] = ()
        # The sessions that own the files. It is empty if they are shared.
        self.sessions: set[str] = set()
        self.read_at = -inf
        self._skipped = skipped

    def read(self, skip_fresh_at: float | None = None) -> None:
        paths = self._newest() if self.is_glob else [self.path]
        known = self.files
        self.files = {p: known.get(p) or _File(self.kind, p, self._skipped) for p in paths}
        for file in self.files.values():
            file.read(skip_fresh_at)
        self.values = [file.value for file in self.files.values() if file.value is not None]

    def _newest(self) -> list[str]:
        if len(paths := list(filter(os.path.isfile, glob.glob(self.path)))) > _MAX_FILES:
            paths = heapq.nlargest(_MAX_FILES, paths, key=_written_at)
        return sorted(paths)


class SideFiles:
    """One profile's side files. Methods that read return the sessions that a change affects."""

    def __init__(
        self,
        kinds: Sequence[_Kind],
        root: str,
        folder: str,
        listed: Mapping[str, Session],
        watcher: Watcher,
        skipped: Skipped,
    ) -> None:
        self._root, self._folder, self._listed = root, folder, listed
        self._watcher, self._skipped = watcher, skipped
        self._own_kinds = [kind for kind in kinds if not _is_shared(kind)]
        shared = (kind for kind in kinds if _is_shared(kind))
        self._shared = [_Group(kind, self._locate(kind, None), skipped) for kind in shared]
        self._watched = {each: _watch_of(each) for each in self._shared if each.kind.watched}
        # The groups that belong to sessions, and are not shared.
        self._groups: dict[tuple[_Kind, str], _Group] = {}
        self._own: dict[str, dict[_Kind, _Group]] = {}  # By session.
        self._faulty: set[_Group] = set()
        self.unreported: set[str] = set()  # Sessions affected by a file that was read for another.

    @property
    def watches(self) -> list[Watch]:
        return list(self._watched.values())

    @property
    def faults(self) -> dict[str, str]:
        found = (each for group in self._faulty for each in group.files.items())
        return {path: file.fault for path, file in found if file.fault}

    def added_to(self, evidence: Evidence[D]) -> Evidence[D]:
        """Returns the evidence with its side files. A session's own are read on first use."""
        values = {group.kind: group.values for group in self._shared}
        evidence = replace(evidence, side_files=values)
        for kind in self._own_kinds:
            if (evidence.names or _needs_only_id(kind)) and (path := self._locate(kind, evidence)):
                values[kind] = self._subscribe(evidence.id, kind, path).values
        return evidence

    def hint(self, path: str) -> set[str] | None:
        """Rereads the side files at `path`. Returns None if no watched side file is there."""
        hit = [g for g, w in self._watched.items() if (path + os.sep).startswith(w.path + os.sep)]
        return self._read_watched(hit, enter=True) if hit else None

    def poll(self, *, enter: bool = False) -> set[str]:
        return self._read_watched(self._watched, enter=enter)

    def read(
        self, sessions: Collection[str], now: Instant, *, skip_fresh: bool = False
    ) -> set[str]:
        """Reads the side files that matter to `sessions`, except the shared ones with watches."""
        groups = {group for name in sessions for group in self._own.get(name, {}).values()}
        for group in self._shared if sessions else ():
            is_due = not group.is_glob or now.steady >= group.read_at + _LISTING_INTERVAL
            if not group.kind.watched and is_due and self._is_wanted(group, sessions):
                group.read_at = now.steady
                groups.add(group)
        return self._read(groups, now.wall if skip_fresh else None)

    def reread(self, sessions: Collection[str], now: Instant) -> set[str]:
        for group in self._shared:
            group.read_at = -inf
        return self.read(sessions, now) | self.poll()

    def read_for_new(self, session: Session, now: Instant) -> bool:
        """Reads the shared files that are `wanted` for a new session, and says if any are."""
        wanted = [g for g in self._shared if g.kind.wanted and g.kind.wanted(session)]
        for group in wanted:
            group.read_at = now.steady
        self.unreported |= self._read(wanted)
        return bool(wanted)

    def forget(self, session: str) -> None:
        for group in self._own.pop(session, {}).values():
            self._unsubscribe(session, group)

    def _is_wanted(self, group: _Group, sessions: Iterable[str]) -> bool:
        listed = filter(None, map(self._listed.get, sessions))
        return not group.kind.wanted or any(map(group.kind.wanted, listed))

    def _read_watched(self, groups: Collection[_Group], *, enter: bool) -> set[str]:
        for group in groups:
            if enter and (watch := self._watched[group]).recursive:
                folders = glob.glob(os.path.dirname(group.path))
                for folder in (watch.path, *heapq.nlargest(_MAX_FILES, folders, key=_written_at)):
                    self._watcher.enter(folder)
        return self._read(groups)

    def _read(self, groups: Iterable[_Group], skip_fresh_at: float | None = None) -> set[str]:
        concerned: set[str] = set()
        for group in groups:
            before = group.values
            group.read(skip_fresh_at)
            is_faulty = any(file.fault for file in group.files.values())
            (self._faulty.add if is_faulty else self._faulty.discard)(group)
            if group.values != before:
                concerned |= group.sessions or self._concerned(group, before)
        return concerned

    def _concerned(self, group: _Group, before: Sequence[Any]) -> Set[str]:
        if not all(isinstance(value, Mapping) for value in (*before, *group.values)):
            return self._listed.keys()
        old, new = _by_session(before), _by_session(group.values)
        changed = {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
        return changed if group.kind.introduces else changed & self._listed.keys()

    def _subscribe(self, session: str, kind: _Kind, path: str) -> _Group:
        own = self._own.setdefault(session, {})
        if (old := own.get(kind)) and old.path == path:
            return old
        if old:
            self._unsubscribe(session, old)
        if not (group := self._groups.get((kind, path))):
            group = self._groups[kind, path] = _Group(kind, path, self._skipped)
        group.sessions.add(session)
        own[kind] = group
        self.unreported |= self._read([group]) - {session}
        return group

    def _unsubscribe(self, session: str, group: _Group) -> None:
        group.sessions.discard(session)
        if not group.sessions:
            del self._groups[group.kind, group.path]
            self._faulty.discard(group)

    def _locate(self, kind: _Kind, evidence: Evidence[Any] | None) -> str:
        if callable(kind.path):
            path = kind.path(evidence) if evidence else ""
            return path and os.path.normpath(os.path.join(self._folder, path))
        escape = glob.escape if "*" in kind.path else str
        own = {"session": evidence.id, **evidence.names} if evidence else {}
        names = {"root": self._root, **own}
        path = kind.path.format_map({name: escape(value) for name, value in names.items()})
        if kind.path.startswith("~/"):
            path = escape(os.path.expanduser("~")) + path[1:]
        return os.path.normpath(os.path.join(escape(self._folder), path))


def _is_shared(kind: _Kind) -> bool:
    return isinstance(kind.path, str) and "{" not in kind.path.replace("{root}", "")


def _needs_only_id(kind: _Kind) -> bool:
    """Whether the path needs only the session's id, and so can be found without a transcript."""
    return isinstance(kind.path, str) and not re.search(r"{(?!root}|session})", kind.path)


def _watch_of(group: _Group) -> Watch:
    if not group.is_glob:
        return Watch(group.path)
    top, _, below = group.path.rpartition(f"{os.sep}*")
    top = re.sub(r"\[([*?[])\]", r"\1", top)  # This undoes `glob.escape`.
    return Watch(top, os.path.basename(below), recursive=os.sep in below)


def _by_session(values: Iterable[Mapping[str, Any]]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for value in values:
        for session, item in value.items():
            found.setdefault(session, []).append(item)
    return found


def _written_at(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0.0
