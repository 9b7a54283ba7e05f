"""Turns the system's file events into hints, and knows when they cannot be trusted."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from yourturn.scan.scanner import Folder

# Unfiltered, our own reads would wake us.
_NAMES: list[type[events.FileSystemEvent]] = [
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.EventsLostEvent,
]
_CONTENTS = [*_NAMES, events.FileModifiedEvent]
# What another machine writes to these raises no event here.
_SHARED = (
    "nfs",
    "cifs",
    "smb",
    "9p",
    "drvfs",
    "virtiofs",
    "vboxsf",
    "fuse.",
    "ceph",
    "lustre",
    "afs",
)
# macOS reports no appends to a file that is held open, and Windows reports them late.
_ALWAYS_POLL = sys.platform != "linux"


class Hint(NamedTuple):
    path: str
    renew: bool = False  # The watches at and below `path` may be dead, or may have lost events.


class _Target(NamedTuple):
    path: str
    real: str
    folder: Folder | None  # None for an ancestor, watched only for what appears in it.


class Watcher:
    """`hint` is called from other threads. `fault` says what has gone wrong, if anything has."""

    def __init__(self, hint: Callable[[Hint], None]) -> None:
        self.fault = ""
        self._hint = hint
        self._observer = Observer()
        self._watches: dict[_Target, tuple[ObservedWatch, events.FileSystemEventHandler]] = {}
        self._landmarks: frozenset[str] = frozenset()
        self._complaints = _Complaints(self._complain)
        logging.getLogger("watchdog").addHandler(self._complaints)
        self._observer.start()

    @property
    def unreliable(self) -> bool:
        return _ALWAYS_POLL or bool(self.fault)

    def close(self) -> None:
        logging.getLogger("watchdog").removeHandler(self._complaints)
        self._observer.stop()
        self._observer.join()

    def watch(self, folders: Iterable[Folder], renew: Iterable[str] = ()) -> set[str]:
        """Makes `folders` the watched ones. Returns those in which events may have been missed."""
        folders, renew = list(folders), list(renew)
        self._landmarks = frozenset(
            str(path) for f in folders for path in (f.path, *PurePath(f.path).parents)
        )
        for target in list(self._watches):
            if any(PurePath(target.path).is_relative_to(path) for path in renew):
                self._drop(target)
        missed = {f.path for f in folders if any(PurePath(f.path).is_relative_to(p) for p in renew)}
        tried: set[_Target] = set()
        # Folders can appear while their parents' watches are being set, so go on until none does.
        while (wanted := _targets(folders)) - self._watches.keys() - tried:
            for target in wanted - self._watches.keys() - tried:
                tried.add(target)
                self._add(target)
                if target.folder:
                    missed.add(target.path)
        for target in self._watches.keys() - wanted:
            self._drop(target)
        return missed

    def _add(self, target: _Target) -> None:
        handler = _Handler(lambda event: self._pass_on(target, event))
        try:
            watch = self._observer.schedule(
                handler,
                target.real,
                recursive=bool(target.folder and target.folder.recursive),
                event_filter=_CONTENTS if target.folder else _NAMES,
            )
        except FileNotFoundError:
            return
        except OSError as error:
            self.fault = self.fault or f"{target.path}: {error.strerror or error}"
            return
        self._watches[target] = watch, handler
        if target.folder and target.folder.recursive and not self.fault:
            self.fault = _shared_file_system(target.real)

    def _drop(self, target: _Target) -> None:
        watch, handler = self._watches.pop(target)
        if any(watch == other for other, _ in self._watches.values()):  # Two links to one folder.
            self._observer.remove_handler_for_watch(handler, watch)
        else:
            self._observer.unschedule(watch)

    def _pass_on(self, target: _Target, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._complain("the system's queue overflowed")
            self._hint(Hint(target.path, renew=True))
            return
        for real in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            path = target.path.rstrip(os.sep) + real[len(target.real.rstrip(os.sep)) :]
            if path in self._landmarks:
                self._hint(Hint(path, renew=True))
            elif target.folder and (
                path.endswith(target.folder.suffix)
                or event.is_directory
                or (event.event_type != events.EVENT_TYPE_MODIFIED and os.path.islink(path))
            ):
                self._hint(Hint(path))

    def _complain(self, message: str) -> None:
        if not self.fault:
            self.fault = message
            self._hint(Hint(""))


def _targets(folders: list[Folder]) -> set[_Target]:
    """Each folder, and its ancestors as far as the home folder, in which it may be replaced."""
    targets = set()
    home = os.path.expanduser("~")
    for folder in folders:
        if os.path.isdir(folder.path):
            targets.add(_Target(folder.path, os.path.realpath(folder.path), folder))
        if _ALWAYS_POLL:
            continue  # Polling finds new folders, and FSEvents would report the whole home.
        for depth, parent in enumerate(map(str, PurePath(folder.path).parents)):
            if os.path.isdir(parent) and os.access(parent, os.R_OK):
                targets.add(_Target(parent, os.path.realpath(parent), None))
                if parent == home or (depth > 0 and not parent.startswith(home + os.sep)):
                    break
    return targets


def _shared_file_system(path: str) -> str:
    import psutil

    mounts = [m for m in psutil.disk_partitions(all=True) if PurePath(path).is_relative_to(m[1])]
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return f"{path} is on {mount.fstype}" if mount and mount.fstype.startswith(_SHARED) else ""


class _Handler(events.FileSystemEventHandler):
    def __init__(self, receive: Callable[[events.FileSystemEvent], None]) -> None:
        self._receive = receive

    def dispatch(self, event: events.FileSystemEvent) -> None:
        self._receive(event)


class _Complaints(logging.Handler):
    """When watches run out after the start, watchdog only logs it."""

    def __init__(self, complain: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._complain = complain

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()).startswith("Unable to"):
            self._complain(message)
