"""Hears of a process's end as it happens, where the system can wait for that: on Linux."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Callable, Set

from yourturn.terms import SessionRef

_MAX_WATCHED = 400  # Each takes a file descriptor, of which a process usually has 1,024.


class ExitWatcher:
    """An end that it misses is still found, when the process is next asked after."""

    def __init__(self, ended: Callable[[Set[SessionRef]], None]) -> None:
        """`ended` is called on the running event loop."""
        self._ended, self._loop = ended, asyncio.get_running_loop()
        self._pids: dict[SessionRef, Set[int]] = {}
        self._sessions: dict[int, set[SessionRef]] = {}
        self._descriptors: dict[int, int] = {}

    def watch(self, ref: SessionRef, pids: Set[int]) -> None:
        """Makes these the session's watched processes."""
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
                pass  # It came with Linux 5.3, and some builds of Python lack it.
            else:
                self._loop.add_reader(descriptor, self._on_exit, pid)

    def _close(self, pid: int) -> None:
        if (descriptor := self._descriptors.pop(pid, None)) is not None:
            self._loop.remove_reader(descriptor)
            os.close(descriptor)

    def _on_exit(self, pid: int) -> None:
        self._close(pid)
        self._ended(self._sessions.get(pid, set()))
