"""File events on macOS and Windows, from watchdog. They show when an agent starts to write.

Polling then takes over, since macOS reports no appends to a file that is held open, and Windows
reports them late. Nothing is polled while no agent is live, so every path must be watched, even one
that does not exist yet.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from yourturn.scan.events import Watch, Watcher
from yourturn.scan.events.routes import route

# Without this filter, our own reads would wake us.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]


class _Folder(NamedTuple):
    real: str
    recursive: bool


class WatchdogWatcher(Watcher):
    needs_no_polling = False

    def __init__(self, hint: Callable[[str], None]) -> None:
        self._hint, self._loop = hint, asyncio.get_running_loop()
        self._watches: Sequence[Watch] = ()
        self._links: set[str] = set()
        # These two are replaced whole, as watchdog's thread reads them.
        self._contents: dict[_Folder, list[Watch]] = {}
        self._routes: dict[_Folder, dict[str, set[str]]] = {}  # The paths that each name leads to.
        self._scheduled: dict[_Folder, ObservedWatch] = {}
        self._lock = threading.Lock()  # The walker's thread also calls `trace`.
        self._fault, self._is_closed = "", False
        self._observer = Observer()
        self._observer.start()
        if sys.platform == "darwin":
            from yourturn.scan.events.kqueue import PathWatcher

            self._paths = PathWatcher(self._reroute)

    @property
    def fault(self) -> str:
        return self._fault

    def close(self) -> None:
        self._is_closed = True
        if sys.platform == "darwin":
            self._paths.close()
        self._observer.stop()
        self._observer.join()

    def watch(self, watches: Sequence[Watch]) -> None:
        self._watches = watches
        self._renew()

    def trace(self, link: str) -> None:
        with self._lock:
            if link not in self._links:
                self._links.add(link)
                self._soon(self._reroute, {link})

    def retry(self) -> None:
        if self._fault:
            self._renew()

    def _soon(self, act: Callable[..., None], argument: object) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(act, argument)

    def _reroute(self, paths: set[str]) -> None:
        """Renews the watches of `paths`, each of which may now be another file or folder."""
        if self._is_closed:
            return
        for folder in list(self._scheduled):
            through = (path for each in self._routes.get(folder, {}).values() for path in each)
            served = {*through, *(watch.path for watch in self._contents.get(folder, ()))}
            if served <= paths:
                self._unschedule(folder)
        self._renew()  # Watch before reading, so that no change is missed.
        for path in paths:
            self._hint(path)

    def _renew(self) -> None:
        """Schedules watches until they stop changing.

        A folder may be created inside another just before that is watched, as by `mkdir -p`.
        """
        before = None
        while before != (before := set(self._scheduled)):
            self._schedule_all()

    def _schedule_all(self) -> None:
        contents: defaultdict[_Folder, list[Watch]] = defaultdict(list)
        routes: dict[_Folder, dict[str, set[str]]] = {}
        watches, self._fault = [*self._watches, *self._linked()], ""
        for watch in watches:
            if os.path.isdir(watch.path):
                # When an agent has just opened its database, the only event may come from a log
                # beside it. So everything below the folder is watched.
                effective = watch._replace(suffix="", recursive=True) if watch.lags else watch
                contents[_Folder(os.path.realpath(watch.path), effective.recursive)].append(
                    effective
                )
            for above, name in route(watch.path) if sys.platform != "darwin" else ():
                if os.path.isdir(above):
                    names = routes.setdefault(_Folder(os.path.realpath(above), False), {})
                    names.setdefault(name.casefold(), set()).add(watch.path)
        if sys.platform == "darwin":
            self._fault = self._paths.watch({watch.path for watch in watches})
        self._contents, self._routes = dict(contents), routes
        wanted = contents.keys() | routes.keys()
        for folder in self._scheduled.keys() - wanted:
            self._unschedule(folder)
        for folder in sorted(wanted - self._scheduled.keys()):
            self._schedule(folder)
        self.has_remote_folders = any(_may_be_remote(folder.real) for folder in contents)

    def _linked(self) -> list[Watch]:
        """Returns a watch for each known link, since watchdog follows no link inside a tree."""
        with self._lock:
            self._links = set(filter(os.path.islink, self._links))
            return [Watch(link, recursive=True) for link in self._links]

    def _schedule(self, folder: _Folder) -> None:
        handler = _Handler(partial(self._dispatch, folder))
        try:
            self._scheduled[folder] = self._observer.schedule(
                handler, folder.real, recursive=folder.recursive, event_filter=_WANTED
            )
        except OSError as error:
            self._fault = f"{folder.real}: {error.strerror or error}"

    def _unschedule(self, folder: _Folder) -> None:
        with contextlib.suppress(KeyError):  # A watch ends by itself when its folder is deleted.
            self._observer.unschedule(self._scheduled.pop(folder))

    def _dispatch(self, folder: _Folder, event: events.FileSystemEvent) -> None:
        """Passes an event on to the event loop. This runs on watchdog's thread."""
        watches, names = self._contents.get(folder, ()), self._routes.get(folder, {})
        if isinstance(event, events.EventsLostEvent):
            self._soon(self._reroute, {watch.path for watch in watches}.union(*names.values()))
            return
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            below = path.removeprefix(folder.real)
            if paths := names.get(below.lstrip(os.sep).casefold()):
                if not isinstance(event, events.FileModifiedEvent):
                    self._soon(self._reroute, paths)
                else:
                    for each in paths:
                        self._soon(self._hint, each)
            for watch in watches:
                if path.endswith(watch.suffix) or (event.is_directory and watch.recursive):
                    self._soon(self._hint, watch.path + below)


class _Handler(events.FileSystemEventHandler):
    def __init__(self, act: Callable[[events.FileSystemEvent], None]) -> None:
        self._act = act

    def dispatch(self, event: events.FileSystemEvent) -> None:
        self._act(event)


def _may_be_remote(real: str) -> bool:
    """Whether the path is on a network share, as WSL's are, or not on the home folder's volume."""
    try:
        is_elsewhere = os.stat(real).st_dev != os.stat(os.path.expanduser("~")).st_dev
    except OSError:
        return True
    return is_elsewhere or PurePath(real).drive.startswith("\\\\")
