"""Reads the file that `yourturn statusline` leaves for each Claude Code session."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection, Iterable, Set
from pathlib import Path

import msgspec
from msgspec import Struct

from yourturn.model import UsageReading, UsageWindow
from yourturn.providers.records import LATEST
from yourturn.scan.events import Watch
from yourturn.sources import Sessions, Source
from yourturn.structs import replace
from yourturn.system import files
from yourturn.terms import LOCAL, Instant, SessionRef

_SUFFIX = ".json"
_KEPT_FOR = 7 * 86_400.0  # Seconds. This is the longest usage window.
_MAX_BYTES = 2**12


class _Note(Struct, frozen=True):
    context: float | None = None
    windows: tuple[UsageWindow, ...] = ()
    at: float = 0.0

    def __post_init__(self) -> None:
        numbers = [n or 0 for w in self.windows for n in (w.length, w.used, w.resets_at)]
        if not all(0 <= n < LATEST for n in (*numbers, self.at, self.context or 0)):
            raise ValueError("a number is impossible")


class StatusLines(Source):
    task = "Reading status lines"

    def __init__(self, folder: Path) -> None:
        self.sessions = {}
        self._folder = str(folder)
        self._stamps: dict[SessionRef, tuple[int, int]] = {}
        self._changed: set[SessionRef] = set()
        self._notes: dict[SessionRef, _Note] = {}  # A note is read only once its session is listed.

    def watches(self) -> Iterable[Watch]:
        return [Watch(self._folder, _SUFFIX)]

    def hint(self, paths: Collection[str] | None, now: Instant) -> None:
        if paths is None or self._folder in paths:
            paths = set(map(self._path, self._stamps))
            with contextlib.suppress(OSError):
                paths |= {os.path.join(self._folder, name) for name in os.listdir(self._folder)}
        for path in paths:
            folder, name = os.path.split(path)
            if folder == self._folder and name.endswith(_SUFFIX):
                self._measure(SessionRef(LOCAL, "claude", name.removesuffix(_SUFFIX)), now)

    def update(self, below: Sessions, changed: Set[SessionRef]) -> Set[SessionRef]:
        refs, self._changed = self._changed.union(filter(self._stamps.get, changed)), set()
        for ref in refs:
            self.sessions.pop(ref, None)
            if ref in below and (note := self._note(ref)):
                windows = tuple(replace(w, used=min(w.used, 100)) for w in note.windows)
                readings = (UsageReading(note.at, windows),) if windows else ()
                context = None if note.context is None else round(min(note.context, 100))
                self.sessions[ref] = replace(below[ref], readings=readings, context=context)
        return refs

    def _path(self, ref: SessionRef) -> str:
        return os.path.join(self._folder, ref.session + _SUFFIX)

    def _measure(self, ref: SessionRef, now: Instant) -> None:
        old = self._stamps.pop(ref, None)
        with contextlib.suppress(OSError):
            if (status := os.stat(self._path(ref))).st_mtime < now.wall - _KEPT_FOR:
                os.unlink(self._path(ref))
            else:
                self._stamps[ref] = status.st_ino, status.st_mtime_ns
        if self._stamps.get(ref) != old:
            self._notes.pop(ref, None)
            self._changed.add(ref)

    def _note(self, ref: SessionRef) -> _Note | None:
        if ref not in self._notes:
            with contextlib.suppress(OSError, ValueError, RecursionError, msgspec.DecodeError):
                text = files.read(self._path(ref), _MAX_BYTES)
                self._notes[ref] = msgspec.json.decode(text, type=_Note)
        return self._notes.get(ref)
