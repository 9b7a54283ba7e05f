"""Reports a process's exit as it happens. This works only on Linux, through pidfds."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Callable, Set

from yourturn.terms import SessionRef

_MAX_WATCHED = 400  # Each pidfd is a file descriptor, and a process usually may have only 1,024.


class ExitWatcher:
    """Waits for sessions' processes to exit. The next liveness check finds any that it misses."""

    def __init__(self, ended: Callable[[Set[SessionRef]], None]) -> None:
        """`ended` is called on the running event loop."""
        self._ended, self._loop = ended, asyncio.get_running_loop()
        self._pids: dict[SessionRef, Set[int]] = {}
        self._sessions: dict[int, set[SessionRef]] = {}
        self._descriptors: dict[int, int] = {}

    def watch(self, ref: SessionRef, pids: Set[int]) -> None:
        """Replaces the processes that are watched for the session."""
        old = self._pids.pop(ref, frozenset())
        if pids:
            self._pids[ref] = pids
        for pid in old - pids:
            self._sessions[pid].remove(ref)
            if not self._sessions[pid]:
                del self._sessions[pid]
                self._close(pid)
        for pid in pids - old:
            self._sessions.setdefault(pid, set()).add(ref)
            self._open(pid)

    def covers(self, ref: SessionRef) -> bool:
        pids = self._pids.get(ref)
        return bool(pids and pids <= self._descriptors.keys())

    def close(self) -> None:
        for pid in list(self._descriptors):
            self._close(pid)

    def _open(self, pid: int) -> None:
        if (
            sys.platform == "linux"
            and pid not in self._descriptors
            and len(self._descriptors) < _MAX_WATCHED
        ):
            try:
                self._descriptors[pid] = descriptor = os.pidfd_open(pid)
            except ProcessLookupError:
                self._loop.call_soon(self._on_exit, pid)
            except (OSError, AttributeError):
                pass  # `pidfd_open` needs Linux 5.3, and some builds of Python lack it.
            else:
                self._loop.add_reader(descriptor, self._on_exit, pid)

    def _close(self, pid: int) -> None:
        if (descriptor := self._descriptors.pop(pid, None)) is not None:
            self._loop.remove_reader(descriptor)
            os.close(descriptor)

    def _on_exit(self, pid: int) -> None:
        self._close(pid)
        self._ended(self._sessions.get(pid, set()))
