"""Gives each of this machine's sessions its repository, its branch and the home folder."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Set
from math import inf

from msgspec import Struct, field

from yourturn.sources import Sessions, Source
from yourturn.structs import replace
from yourturn.system.git import Checkout, checkout_of
from yourturn.terms import Instant, Liveness, SessionRef

# Seconds for which a reading stays valid: if its session has changed, and if it has not.
_BUSY_MAX_AGE, _QUIET_MAX_AGE = 1.0, 9.0
# Seconds to wait for a folder's first reading, which the rules need: in the monitor's loop, and in
# a single command.
_LOOP_WAIT, _READ_TIMEOUT = 0.02, 1.0


class _Folder(Struct):
    path: str
    checkout: Checkout = field(default_factory=Checkout)
    refs: set[SessionRef] = field(default_factory=set)
    asked_at: float = -inf
    is_being_read: bool = False


class Repositories(Source):
    """Folders are read on a thread, as an agent may have worked on a mount that now hangs."""

    task = "Reading repositories"

    def __init__(self, wake: Callable[[], None] | None = None) -> None:
        self.sessions = {}
        self._wake, self._now, self._home = wake, 0.0, os.path.expanduser("~")
        self._folders: dict[str, _Folder] = {}
        self._folder_of: dict[SessionRef, _Folder] = {}
        # The sessions that have not ended. Only their folders are reread.
        self._open: set[SessionRef] = set()
        self._swept_at = -inf
        # The sessions that changed too soon after a reading to get a new one.
        self._deferred: set[SessionRef] = set()
        self._results: deque[_Folder] = deque()

    def hint(self, paths: Collection[str] | None, now: Instant) -> None:
        self._now = now.steady

    def check_liveness(self, refs: Collection[SessionRef], now: Instant) -> None:
        self._now = now.steady
        # All open sessions are refreshed together, so that one thread serves them.
        if self._now - self._swept_at >= _QUIET_MAX_AGE:
            self._swept_at = self._now
            self._refresh(self._open, _BUSY_MAX_AGE)

    def recheck(self, refs: Collection[SessionRef], now: Instant) -> None:
        self._now = now.steady
        self._refresh(self._open.intersection(refs), _BUSY_MAX_AGE)

    def update(self, below: Sessions, changed: Set[SessionRef]) -> Set[SessionRef]:
        for ref in changed:
            self._file(ref, below)
        self._deferred.update(changed)
        if any(
            self._is_due(self._folder_of[ref], _BUSY_MAX_AGE)
            for ref in changed
            if ref in self._folder_of
        ):
            # The deferred sessions are read on the same thread, and then fall due together.
            deferred, self._deferred = self._deferred, set()
            self._refresh(filter(self._folder_of.get, deferred), 0)
        refs = set(changed)
        while self._results:
            refs |= self._results.popleft().refs
        for ref in refs:
            self.sessions.pop(ref, None)
            if ref in below:
                repo, branch, main_path = self._folder_of[ref].checkout
                self.sessions[ref] = replace(
                    below[ref], repo=repo, branch=branch, main_path=main_path, home=self._home
                )
        return refs

    def _file(self, ref: SessionRef, below: Sessions) -> None:
        self._open.discard(ref)
        if old := self._folder_of.pop(ref, None):
            old.refs.remove(ref)
        if session := below.get(ref):
            path = "" if session.is_project_foreign else session.project
            folder = self._folders.setdefault(path, _Folder(path))
            self._folder_of[ref] = folder
            folder.refs.add(ref)
            if session.liveness is not Liveness.ENDED:
                self._open.add(ref)
        if old and not old.refs:
            del self._folders[old.path]

    def _is_due(self, folder: _Folder, older_than: float) -> bool:
        return self._now - folder.asked_at >= older_than and not folder.is_being_read

    def _refresh(self, refs: Iterable[SessionRef], older_than: float) -> None:
        due, is_awaited = deque[_Folder](), not self._wake
        for folder in (self._folders[path] for path in {self._folder_of[ref].path for ref in refs}):
            if self._is_due(folder, older_than):
                is_awaited |= folder.asked_at == -inf
                folder.asked_at = self._now
                due.append(folder)
        if due and not self._read(due, 1, is_awaited):
            # A folder may be hanging, so each of the rest gets its own thread.
            self._read(due, len(due), is_awaited)

    def _read(self, due: deque[_Folder], threads: int, is_awaited: bool) -> bool:
        """Starts threads to read `due`. Returns False if it waited and some are still queued."""
        readers = [
            threading.Thread(target=self._drain, args=(due,), daemon=True) for _ in range(threads)
        ]
        until = time.monotonic() + (_LOOP_WAIT if self._wake else _READ_TIMEOUT)
        for reader in readers:
            reader.start()
        for reader in readers if is_awaited else ():
            reader.join(until - time.monotonic())
        return not (is_awaited and due)

    def _drain(self, due: deque[_Folder]) -> None:
        while True:
            try:
                folder = due.popleft()
            except IndexError:
                return
            folder.is_being_read = True
            found = checkout_of(folder.path)
            folder.is_being_read = False
            # A deleted folder keeps its last repository and branch.
            if found and found != folder.checkout:
                folder.checkout = found
                self._results.append(folder)
                if self._wake:
                    self._wake()
