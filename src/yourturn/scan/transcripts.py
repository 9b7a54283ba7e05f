"""A tree of transcripts as storage: which files to follow, and whose they are."""

from __future__ import annotations

import heapq
import os
from collections.abc import Callable, Collection, Container, Iterable, Set
from typing import Generic, NamedTuple

from yourturn.providers.contract import D, Evidence, Provider, Transcripts
from yourturn.providers.records import NotUnderstoodError
from yourturn.scan.events import Folder
from yourturn.scan.lines import Skipped
from yourturn.scan.pid_files import PidFiles
from yourturn.scan.sidecars import Sidecars
from yourturn.scan.storage import RECENT
from yourturn.scan.tail import Tail, header_of
from yourturn.scan.tree import SUFFIX, Change, Tree

_FIRST_LOOKS = 200  # New files read in one go, so that a restored history delays no live session.


class _File(NamedTuple, Generic[D]):
    tail: Tail[D]
    sidecars: Sidecars
    pid_files: PidFiles | None


class TranscriptStorage(Generic[D]):
    def __init__(
        self,
        top: str,
        provider: Provider[D],
        kept: Transcripts,
        skipped: Skipped,
        enter: Callable[[str], None],
        listed: Container[str],
    ) -> None:
        """A new file of a session that is `listed` does not wait in the backlog."""
        self.path = top
        self._watched = [self._beside(each.path) for each in kept.sidecars if each.watched]
        self.folders = [Folder(top, SUFFIX, recursive=True)]
        self.folders += [Folder(*os.path.split(path)) for path in self._watched]
        self.location = Tree(top, enter, kept.subfolders)
        self.backlog: dict[str, float] = {}
        self._provider, self._kept, self._skipped, self._listed = provider, kept, skipped, listed
        self._files: dict[str, dict[str, _File[D]]] = {}  # By session, then path.
        self._owners: dict[str, str] = {}  # The session of each path that is followed.
        self._unread: set[str] = set()
        self._changed: set[str] = set()  # Sessions with news from a watched sidecar.

    @property
    def followed(self) -> Set[str]:
        return self._files.keys()

    @property
    def has_unread(self) -> bool:
        return bool(self._unread or self.backlog or self._changed)

    def rescan(self, now: float) -> None:
        self._note(self.location.walk(), now)

    def notice(self, path: str, now: float) -> None:
        if path in self._watched:
            self._changed |= self._look_beside(self._files)
        elif path.startswith(self.path + os.sep):
            self._note(self.location.notice(path), now)
        if path in self._owners:
            self._unread.add(path)  # It may have been rewritten at the same size.

    def poll(self, now: float, *, everywhere: bool) -> None:
        if everywhere:
            self._note(self.location.check(), now)
        if self._watched:
            self._changed |= self._look_beside(self._files)
        paths = list(self._owners)
        for path in paths:
            self._note(self.location.notice(path), now)
        self._note(self.location.poll(set(map(os.path.dirname, paths))), now)

    def seek(self, session: str) -> None:
        for path in self.location.named(session):
            self._follow(path)

    def reread(self, session: str) -> None:
        self._unread.update(self._files.get(session, ()))

    def pulse(self, sessions: Collection[str], now: float) -> set[str]:
        return self._look_beside(sessions, now)

    def read(self, now: float) -> set[str]:
        for path in heapq.nlargest(_FIRST_LOOKS, self.backlog, key=self.backlog.__getitem__):
            self._follow(path)
        paths, self._unread = self._unread, set()
        owners = {path: self._owners[path] for path in paths if path in self._owners}
        for path, session in owners.items():
            try:
                self._files[session][path].tail.read(now)
            except (FileNotFoundError, NotADirectoryError):
                del self._files[session][path], self._owners[path]
            except OSError as error:  # Often brief on Windows. The next look tries again.
                self._skipped.add(f"a transcript could not be read: {error.strerror}")
        changed, self._changed = self._changed.union(owners.values()), set()
        self._look_beside(set(owners.values()))
        return changed

    def evidence(self, session: str) -> Evidence[D] | None:
        if not (files := self._files.get(session)):
            return None
        tail, sidecars, pid_files = max(
            files.values(), key=lambda file: (file.tail.digest.active_at, file.tail.path)
        )
        return Evidence(
            id=session,
            digest=tail.digest,
            transcript=tail.path,
            claim=pid_files.claim if pid_files else None,
            unclaimed=bool(pid_files and not pid_files.claim),
            aside=sidecars.aside,
            cut_back=tail.cut_back,
        )

    def forget(self, session: str) -> None:
        for path in self._files.pop(session, ()):
            del self._owners[path]

    def _names(self, path: str) -> dict[str, str] | None:
        match = self._kept.pattern.fullmatch(self.location.below(path))
        return match.groupdict("") if match else None

    def _note(self, changes: Iterable[Change], now: float) -> None:
        for path, modified_at in changes:
            if 0 < modified_at < now - RECENT:
                continue
            if path in self._owners:
                self._unread.add(path)
            elif modified_at and (names := self._names(path)) is not None:
                self.backlog[path] = modified_at
                if names.get("session", "") in self._listed:
                    self._follow(path)

    def _follow(self, path: str) -> None:
        self.backlog.pop(path, None)
        if path not in self._owners:
            names = self._names(path)
            if names is None or not (session := names.get("session") or self._identify(path)):
                return  # It is looked at again when it grows.
            self._owners[path] = session
            self._files.setdefault(session, {})[path] = self._open(path, session, names)
        self._unread.add(path)

    def _identify(self, path: str) -> str:
        try:
            with open(path, "rb", buffering=0) as file:
                header = header_of(file)
            return self._kept.identify(header) if header and self._kept.identify else ""
        except NotUnderstoodError as fault:
            self._skipped.add(fault)
        except OSError:
            pass
        return ""

    def _open(self, path: str, session: str, names: dict[str, str]) -> _File[D]:
        kept, blank = self._kept, self._provider.begin(session, names.get("parent") or None)
        beside = {self._beside(s.path.format_map(names)): s for s in kept.sidecars}
        return _File(
            Tail(path, self._provider.fold, blank, self._skipped, header=kept.has_header),
            Sidecars(session, beside),
            PidFiles(session, os.path.dirname(path), kept.pid_file) if kept.pid_file else None,
        )

    def _beside(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.path, path))

    def _look_beside(self, sessions: Iterable[str], unhurried_at: float | None = None) -> set[str]:
        return {
            session
            for session in sessions
            for _, sidecars, pid_files in self._files.get(session, {}).values()
            if sidecars.read(unhurried_at) | bool(pid_files and pid_files.read())
        }
