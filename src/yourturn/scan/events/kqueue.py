"""Uses kqueue on macOS to see a path appear, vanish or be replaced, or a file change.

FSEvents knows only whole trees, so to watch the home folder with it would wake us for every write
of every program.
"""

from __future__ import annotations

import asyncio
import os
import select
import sys
from collections.abc import Callable, Set
from stat import S_ISDIR

from yourturn.scan.events.routes import route

assert sys.platform == "darwin"

_CHANGES = select.KQ_NOTE_WRITE | select.KQ_NOTE_DELETE | select.KQ_NOTE_RENAME
_MAX_EVENTS = 256


class PathWatcher:
    def __init__(self, changed: Callable[[set[str]], None]) -> None:
        """`changed` is called on the running event loop, and must call `watch` again."""
        self._changed, self._loop = changed, asyncio.get_running_loop()
        self._queue = select.kqueue()
        self._descriptors: list[int] = []
        self._stamps: dict[str, object] = {}
        self._loop.add_reader(self._queue.fileno(), self._compare)

    def watch(self, paths: Set[str]) -> str:
        """Replaces the watched paths. Returns why one cannot be watched, or an empty string."""
        # The stamps come first, so that a change meanwhile is found by the comparison below.
        self._stamps = {path: self._stamps.get(path) or _stamp(path) for path in paths}
        self._release()
        fault, folders = "", {folder for path in paths for folder, _ in route(path)}
        for path in folders.union(filter(os.path.isfile, paths)):
            try:
                self._descriptors.append(descriptor := os.open(path, os.O_EVTONLY | os.O_NONBLOCK))
                flags = select.KQ_EV_ADD | select.KQ_EV_CLEAR
                event = select.kevent(descriptor, select.KQ_FILTER_VNODE, flags, _CHANGES)
                self._queue.control([event], 0, 0)
            except (FileNotFoundError, NotADirectoryError):
                pass  # The parent folder's watch will show when the path appears.
            except OSError as error:
                fault = f"{path}: {error.strerror}"
        self._loop.call_soon(self._compare)
        return fault

    def close(self) -> None:
        self._loop.remove_reader(self._queue.fileno())
        self._release()
        self._queue.close()

    def _release(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())

    def _compare(self) -> None:
        if self._queue.closed:
            return
        self._queue.control(None, _MAX_EVENTS, 0)
        old, self._stamps = self._stamps, {path: _stamp(path) for path in self._stamps}
        if paths := {path for path in old if old[path] != self._stamps[path]}:
            self._changed(paths)


def _stamp(path: str) -> object:
    """Returns a value that changes with the path or, while that is absent, with its parents."""
    try:
        status = os.stat(path)
    except OSError:
        return [os.path.isdir(folder) for folder, _ in route(path)]
    contents = None if S_ISDIR(status.st_mode) else (status.st_mtime_ns, status.st_size)
    return status.st_dev, status.st_ino, contents
