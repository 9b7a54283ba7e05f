"""watchdog, for macOS and Windows. Its events only make things quicker; polling makes them right.

macOS reports no appends to a file that is held open, and Windows reports them late.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Sequence

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from yourturn.scan.events import Folder, Hint

# Unfiltered, our own reads would wake us.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.EventsLostEvent,
]


class WatchdogWatcher:
    reliable = False

    def __init__(self, hint: Callable[[Hint], None]) -> None:
        loop = asyncio.get_running_loop()
        self.fault = ""
        self._hint = lambda each: loop.call_soon_threadsafe(hint, each)
        self._folders: dict[str, Folder] = {}
        self._watches: dict[str, ObservedWatch] = {}
        self._observer = Observer()
        self._observer.start()

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()

    def watch(self, folders: Sequence[Folder]) -> None:
        self._observer.unschedule_all()
        self._folders, self._watches = {folder.path: folder for folder in folders}, {}
        for path in self._folders:
            self.enter(path)

    def enter(self, folder: str) -> None:
        wanted = self._folders.get(folder)
        if wanted and folder not in self._watches and os.path.isdir(folder):
            real = os.path.realpath(folder)
            try:
                self._watches[folder] = self._observer.schedule(
                    _Handler(wanted, real, self._hint),
                    real,
                    recursive=wanted.recursive,
                    event_filter=_WANTED,
                )
            except OSError as error:
                self.fault = f"{folder}: {error.strerror or error}"


class _Handler(events.FileSystemEventHandler):
    def __init__(self, folder: Folder, real: str, hint: Callable[[Hint], object]) -> None:
        self._folder, self._real, self._hint = folder, real, hint

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._hint(Hint(self._folder.path, whole=True))
            return
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            if path.endswith(self._folder.suffix):
                self._hint(Hint(self._folder.path + path.removeprefix(self._real)))
