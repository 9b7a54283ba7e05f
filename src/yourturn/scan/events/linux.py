"""File events on Linux, from inotify and the mount table, which are read on the event loop.

Nothing wakes the loop unless something changes. The scanner's own walk sets each watch just before
it lists the folder, so no change is missed between the two. watchdog would walk the whole history a
second time to do the same.
"""

from __future__ import annotations

import asyncio
import contextlib
import errno
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from pathlib import PurePath

from inotify_simple import INotify, flags

from yourturn.notices import Notices
from yourturn.scan.events import Watch, Watcher
from yourturn.scan.events.routes import route

assert sys.platform == "linux"

from yourturn.scan.events.mounts import Mounts  # noqa: E402 - the module is for Linux only.

_NAMES = int(
    flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.ATTRIB | flags.MASK_ADD
)
_CONTENTS = _NAMES | int(flags.MODIFY)
# Seconds after an event at which a watch with `lags` is hinted: once soon, and once to be sure.
_RECHECK_DELAYS = (0.1, 1.0)


class InotifyWatcher(Watcher):
    watches_each_folder = True

    def __init__(self, hint: Callable[[str], None], notices: Notices) -> None:
        self._hint, self._notices, self._loop = hint, notices, asyncio.get_running_loop()
        self._watches: Sequence[Watch] = ()
        self._links: set[str] = set()
        # The next three are keyed by watch descriptor, and `_routes` also by a name in the folder.
        self._entered: dict[int, str] = {}
        self._flat: defaultdict[int, set[Watch]] = defaultdict(set)
        self._routes: defaultdict[tuple[int, str], set[str]] = defaultdict(set)
        # The paths for which the system had no watch left, each with the function that retries it.
        self._refused: dict[str, Callable[[str], None]] = {}
        self._lock = threading.RLock()  # The walker's thread also calls `trace` and `leave`.
        self._rechecks: dict[tuple[str, float], asyncio.TimerHandle] = {}
        self._mounts = Mounts(self._remounted)
        self._inotify, self._absent, self._shared = None, "", ""
        try:
            self._inotify = INotify(nonblocking=True)
        except OSError as error:
            self._absent = f"inotify: {error.strerror}"
        else:
            self._loop.add_reader(self._inotify, self._read)

    @property
    def fault(self) -> str:
        short = "out of watches; raise fs.inotify.max_user_watches" if self._refused else ""
        return self._absent or short or self._shared

    def close(self) -> None:
        for timer in self._rechecks.values():
            timer.cancel()
        self._mounts.close()
        if inotify := self._inotify:
            self._inotify = None
            self._loop.remove_reader(inotify)
            inotify.close()

    def watch(self, watches: Sequence[Watch]) -> None:
        self._watches = watches
        self._trace_all(watch.path for watch in watches)

    def enter(self, folder: str) -> None:
        if number := self._add(folder, _CONTENTS, folder, self.enter):
            self._entered[number] = folder

    def leave(self, folders: Set[str]) -> None:
        with self._lock:
            for folder in folders:
                self._refused.pop(folder, None)
            needed = self._flat.keys() | {number for number, _ in self._routes}
            for number in [n for n, each in self._entered.copy().items() if each in folders]:
                del self._entered[number]
                if self._inotify and number not in needed:
                    with contextlib.suppress(OSError):  # The folder may have gone.
                        self._inotify.rm_watch(number)

    def trace(self, link: str) -> None:
        with self._lock:
            if link not in self._links:
                self._links.add(link)
                self._trace(link)

    def catch_up(self) -> None:
        if self._inotify:
            self._read()

    def retry(self) -> None:
        for path, again in list(self._refused.items()):
            self._refused.pop(path, None)
            again(path)
            if path in self._refused:
                return
            self._hint(path)

    def _trace_all(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._trace(path)
        self._shared = self._mounts.shared(each.path for each in self._watches if each.recursive)

    def _trace(self, path: str) -> None:
        """Watches every name on the way to `path`, and then `path` itself."""
        with self._lock:
            watches = {watch for watch in self._watches if watch.path == path}
            if not watches and not (path in self._links and os.path.islink(path)):
                self._links.discard(path)
                return
            for folder, name in route(path):
                # Only names are watched here, as agents keep busy databases in their top folders.
                if number := self._add(folder, _NAMES, path, self._trace):
                    self._routes[number, name].add(path)
            flat = {watch for watch in watches if not watch.recursive}
            if not watches and os.path.isfile(path):
                flat = {Watch(path)}
            if flat and (number := self._add(path, _CONTENTS, path, self._trace)):
                self._flat[number] |= flat

    def _add(
        self, path: str, mask: int, on_behalf_of: str, again: Callable[[str], None]
    ) -> int | None:
        try:
            return int(self._inotify.add_watch(path, mask)) if self._inotify else None
        except OSError as error:
            if error.errno == errno.ENOSPC:
                if not self._refused:
                    # The hint wakes the tracker, which then sees the fault and begins to poll.
                    self._loop.call_soon_threadsafe(self._hint, on_behalf_of)
                self._refused[on_behalf_of] = again
            # After any other error the path is absent or unreadable, and its parent's watch will
            # show when that changes.
            return None

    def _read(self) -> None:
        assert self._inotify
        with self._lock:
            for number, mask, _, name in dict.fromkeys(self._inotify.read(timeout=0)):
                if mask & flags.Q_OVERFLOW:
                    self._notices.say(
                        "The kernel's queue of file events overflowed. Looking again."
                    )
                    self._reroute({*self._links, *(watch.path for watch in self._watches)})
                elif mask & flags.IGNORED:
                    self._entered.pop(number, None)
                    self._flat.pop(number, None)
                else:
                    self._dispatch(number, mask, name)

    def _dispatch(self, number: int, mask: int, name: str) -> None:
        if not mask & flags.MODIFY and (paths := self._routes.pop((number, name), None)):
            self._reroute(paths)
        if name and (folder := self._entered.get(number)):
            path = os.path.join(folder, name)
            trees = (w for w in self._watches if w.recursive and path.startswith(w.path))
            is_wanted = any(name.endswith(tree.suffix) for tree in trees)
            is_link = not mask & flags.MODIFY and os.path.islink(path)
            # The link is traced here, since the walker does not list a followed file again.
            if is_wanted and is_link:
                self.trace(path)
            if is_wanted or is_link or mask & flags.ISDIR:
                self._hint(path)
        for watch in self._flat.get(number, ()):
            # Ignore changes of attributes. SQLite resets the owner of its log when root opens it,
            # which our own read may do.
            if name.endswith(watch.suffix) and not (watch.lags and mask == flags.ATTRIB):
                path = os.path.join(watch.path, name) if name else watch.path
                (self._schedule_recheck if watch.lags else self._hint)(path)

    def _remounted(self, points: set[str]) -> None:
        def is_touched(path: str) -> bool:
            real = PurePath(os.path.realpath(path))
            return any(real.is_relative_to(p) or PurePath(p).is_relative_to(real) for p in points)

        with self._lock:
            self._reroute(set(filter(is_touched, (*self._links, *(w.path for w in self._watches)))))

    def _reroute(self, paths: set[str]) -> None:
        self._trace_all(paths)  # Watch before reading, so that no change is missed.
        for path in paths:
            self._hint(path)

    def _schedule_recheck(self, path: str) -> None:
        """Hints `path` soon after a burst of events begins, and again after the burst has ended."""
        soon, last = _RECHECK_DELAYS
        if timer := self._rechecks.pop((path, last), None):
            timer.cancel()
        for key in {(path, soon), (path, last)} - self._rechecks.keys():
            self._rechecks[key] = self._loop.call_later(key[1], self._fire_recheck, key)

    def _fire_recheck(self, key: tuple[str, float]) -> None:
        del self._rechecks[key]
        self._hint(key[0])
