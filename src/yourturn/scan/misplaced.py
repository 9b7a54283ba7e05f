"""Searches an agent's folder for a transcript that is being written where we do not read."""

from __future__ import annotations

import heapq
import os
import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from math import inf
from typing import Any

from yourturn.providers.contract import OldLayout, Provider, Transcripts
from yourturn.providers.records import WRITTEN, Record, Written
from yourturn.scan.events import Watch
from yourturn.scan.lines import Cursor, Skipped
from yourturn.scan.unrecognized import (
    IN_USE_SECONDS,
    SAME_WRITE_SECONDS,
    Symptom,
    is_dialogue,
    roles_in,
)
from yourturn.scan.walker import Walker
from yourturn.system import files
from yourturn.terms import Instant
from yourturn.text import plain

# Seconds between searches.
_INTERVAL_AFTER_EVENT = 15.0
_IDLE_INTERVAL = 30.0
# These limit the cost of one search. The most recently changed folders are searched first.
_MAX_FOLDERS, _MAX_MEASURED, _MAX_OPENED, _MAX_DEPTH = 60, 3000, 8, 7
_WINDOW, _MAX_RECORDS = 2**18, 200

# The first folder below the root must be named like this, or lead to the usual transcripts.
_FOR_CONVERSATIONS = re.compile(r"(?i)session|chat|conversation|thread|transcript|rollout|project")
# Copies, logs, a subagent's files and whatever tools make can all hold a conversation too.
_FOR_OTHER_THINGS = re.compile(
    r"(?i)(?<![a-z])(archived?|artifact|backup|bak|cache|checkpoint|compaction|conflict(ed)?|copy"
    r"|debug|export|generation|history|log|memory|old|output|plugin|result|scratch|skill|snapshot"
    r"|subagent|task|telemetry|te?mp|tool|trace|trash|upload|worktree)s?(?![a-z])"
    r"|^agent-(?!transcripts)"
)


class MisplacedTranscriptSearch:
    """Searches on the walker's thread, and only after an event or while the monitor is awake."""

    def __init__(
        self,
        provider: Provider[Any],
        root: str,
        usual: str,
        sessions: Collection[str],
        walker: Walker,
    ) -> None:
        """`usual` is the normal place of the transcripts, and `sessions` are those read there."""
        self._sessions = sessions
        self._found: deque[tuple[str, Symptom]] = deque()
        self.foreign: Collection[str] = ()  # The folders that this profile or another reads.
        self._deadline = inf
        self.watches = [
            Watch(os.path.join(root, *old.folder.split("/")), old.suffix, old.shares_current_folder)
            for old in provider.old_layouts
        ]
        self._provider, self._root, self._usual, self._walker = provider, root, usual, walker
        storage_spec = provider.transcripts
        self._storage_spec = storage_spec if isinstance(storage_spec, Transcripts) else None
        self._searched_at = self._asked_at = -inf

    @property
    def due_at(self) -> float:
        """When `take` next has something to do, by the steady clock."""
        return -inf if self._found else self._deadline

    def search(self, now: Instant, *, everywhere: bool = True) -> None:
        self._deadline, self._searched_at = inf if everywhere else self._deadline, now.steady
        job = self._search(now.wall, everywhere=everywhere)
        self._walker.submit((self, everywhere), job)

    def on_event(self, now: Instant, understood_at: float) -> None:
        """Starts or schedules a search after a file event.

        The event may be for a folder whose file is still to come, so the search is delayed. If work
        was recently understood, it runs at once, so that an agent's exit leaves no timer.
        """
        if now.wall < understood_at + SAME_WRITE_SECONDS:
            return
        if now.wall >= understood_at + IN_USE_SECONDS:
            self._deadline = min(self._deadline, now.steady + _INTERVAL_AFTER_EVENT)
        elif now.steady >= self._asked_at + _INTERVAL_AFTER_EVENT:
            self._asked_at = now.steady
            self.search(now)

    def search_if_due(self, now: Instant, understood_at: float, *, everywhere: bool) -> None:
        """Searches for what no event announces. Call it only when the monitor is awake anyway."""
        is_due = now.steady >= self._searched_at + _IDLE_INTERVAL
        if is_due and now.wall >= understood_at + _IDLE_INTERVAL:
            self.search(now, everywhere=everywhere)

    def take(
        self, current: Mapping[str, Symptom], now: Instant, understood_at: float
    ) -> list[tuple[str, Symptom]]:
        """Returns the symptoms found, and renews any about to expire whose file has changed."""
        if now.wall < understood_at + SAME_WRITE_SECONDS:
            self._deadline = inf
        elif self._deadline <= now.steady:
            self.search(now)
        symptoms = []
        for path, symptom in current.items():
            if symptom.margin and now.wall >= symptom.at + IN_USE_SECONDS:
                with suppress(OSError):
                    symptoms.append((path, symptom._replace(at=os.stat(path).st_mtime)))
        while self._found:
            path, symptom = self._found.popleft()
            below = _below(self._root, path)
            # Ignore the extra files that an agent keeps for a session that we do read.
            if self._old_layout(path) or not any(name in below for name in self._sessions):
                symptoms.append((path, symptom))
        return symptoms

    def _search(self, now: float, *, everywhere: bool) -> Iterator[None]:
        folders: list[tuple[float, str]] = [(0, self._root)]
        recent: list[tuple[float, str]] = []
        budget = _MAX_MEASURED
        for _ in range(_MAX_FOLDERS):
            if not folders or budget <= 0:
                break
            for entry in self._entries(heapq.heappop(folders)[1], everywhere, budget):
                budget -= 1
                with suppress(OSError):
                    at = os.lstat(entry.path).st_mtime  # A DirEntry's times lag on Windows.
                    if entry.is_dir(follow_symlinks=False):
                        heapq.heappush(folders, (-at, entry.path))
                    elif now - IN_USE_SECONDS < at < now + SAME_WRITE_SECONDS:
                        recent.append((at, entry.path))
                yield
        for at, path in heapq.nlargest(_MAX_OPENED, recent):
            if symptom := self._symptom(path, at, now):
                self._found.append((path, symptom))
                self._walker.notify()
            yield

    def _entries(self, folder: str, everywhere: bool, most: int) -> list[os.DirEntry[str]]:
        """Returns up to `most` entries that are worth measuring.

        Names that sort last are preferred, as they are often the newest.
        """
        try:
            with os.scandir(folder) as scan:
                entries = [each for each in scan if self._is_wanted(each, everywhere)]
        except OSError:
            return []  # The code that needs this folder reports it as unreadable.
        return heapq.nlargest(most, entries, key=lambda entry: entry.name)

    def _is_wanted(self, entry: os.DirEntry[str], everywhere: bool) -> bool:
        path = entry.path
        if entry.is_dir(follow_symlinks=False):
            if path == self._usual:
                return everywhere
            return path not in self.foreign and self._may_enter(path)
        if self._storage_spec and self._storage_spec.pattern.fullmatch(_below(self._usual, path)):
            return False
        is_plain = path.endswith(".jsonl") and not _FOR_OTHER_THINGS.search(entry.name)
        is_inside = os.path.dirname(path) != self._root
        return bool(self._old_layout(path)) or (is_plain and is_inside)

    def _may_enter(self, folder: str) -> bool:
        above, name = os.path.split(folder)
        known = (self._usual, *(watch.path for watch in self.watches))
        if any((each + os.sep).startswith(folder + os.sep) for each in known):
            return True
        if above == self._root and not _FOR_CONVERSATIONS.search(name):
            return False
        if _below(self._root, folder).count("/") >= _MAX_DEPTH:
            return False
        # The usual folder's subfolders are named after projects, which may be called anything.
        return above == self._usual or not _FOR_OTHER_THINGS.search(name)

    def _old_layout(self, path: str) -> OldLayout | None:
        for old, watch in zip(self._provider.old_layouts, self.watches, strict=True):
            if old.pattern.fullmatch(_below(watch.path, path)):
                return old
        return None

    def _symptom(self, path: str, at: float, now: float) -> Symptom | None:
        if old := self._old_layout(path):
            what = f"it is too old: it writes the files of {old.versions}, which are not read"
            return Symptom(what, at, f"Upgrade {self._provider.label}.", margin=SAME_WRITE_SECONDS)
        if not self._is_conversation(path, at, now):
            return None
        what = f"it writes a conversation where none is expected, in {plain(path, 400)}"
        cure = "It is too new or too old. Upgrade yourturn, or else the agent."
        return Symptom(what, at, cure, margin=3 * SAME_WRITE_SECONDS)

    def _is_conversation(self, path: str, at: float, now: float) -> bool:
        try:
            records = _last_records(path)
        except OSError:
            return False
        digest, roles = self._provider.begin("", None), frozenset[str]()
        for record in records:
            roles |= roles_in(record)
            with suppress(Exception):  # The file may be in any format, so the provider may fail.
                digest = self._provider.fold(digest, {**record, WRITTEN: Written(at, 0)})
        if digest.has_turn_start:
            # A copy of an old transcript has a new modification time, so go by its records' dates.
            return bool(digest.active_at > now - IN_USE_SECONDS)
        return is_dialogue(roles)


def _last_records(path: str) -> Sequence[Record]:
    with files.open_regular(path) as file:
        size = os.fstat(file.fileno()).st_size
        records = Cursor(Skipped(), max(0, size - _WINDOW)).records(file, size)
        return deque(records, _MAX_RECORDS)


def _below(folder: str, path: str) -> str:
    """Returns `path` relative to `folder`, or an empty string if it is outside."""
    is_inside = path.startswith(folder + os.sep)
    return path[len(folder) + 1 :].replace(os.sep, "/") if is_inside else ""
