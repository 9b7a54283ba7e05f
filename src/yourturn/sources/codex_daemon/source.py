"""Amends the scanner's sessions with what each Codex folder's daemon reports."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
from collections.abc import Callable, Collection, Iterable, Set
from pathlib import Path

from yourturn.model import Process
from yourturn.notices import Notices
from yourturn.scan.events import Watch
from yourturn.scan.profile import Root
from yourturn.settings import Settings
from yourturn.sources import Sessions, Source
from yourturn.sources.codex_daemon import connection, diagnosis, dialogs, memory
from yourturn.sources.codex_daemon.connection import ConnectionState, Listener
from yourturn.system import processes
from yourturn.terms import Instant, Notice, SessionRef, Severity, Topic

_START_TIMEOUT = 1.0  # Seconds for which `start` waits for the daemons.
_IN_CONTAINER = " in the container of "


class CodexApprovals(Source):
    task = "Listening to Codex's daemon"

    def __init__(self, notes: Path, notices: Notices, wake: Callable[[], None]) -> None:
        self.sessions = {}
        self._file = notes / "codex-dialogs.json"
        self._notices, self._wake = notices, wake
        self._listeners: dict[str, Listener] = {}  # By `_key`.
        self._dialogs = memory.load(self._file)
        self._changed = bool(self._dialogs)

    def configure(self, settings: Settings, roots: Collection[Root], now: Instant) -> None:
        # A folder with several names goes by the first, as in the scanner.
        wanted: dict[str, str] = {}
        for path in (root.path for root in roots if root.provider == dialogs.PROVIDER):
            wanted.setdefault(os.path.realpath(path), path)
        old, self._listeners = self._listeners, {}
        # A container's daemon that had a dialog open is connected to at once, before its sessions
        # have been read.
        for key in dict.fromkeys((*wanted.values(), *old, *self._dialogs)):
            root, contained = _daemon_of(key)
            if root in wanted.values():
                listener = old.pop(key, None)
                listener = listener or Listener(root, self._notices, self._on_change, contained)
                self._listeners[key] = listener
                listener.connect_if_present()
        for key, listener in old.items():
            self._drop(key, listener)

    def _drop(self, key: str, listener: Listener) -> None:
        self._changed = True
        self._notices.clear(Topic.CODEX_DAEMON, key)
        if listener.task:
            listener.task.cancel()

    def _follow_containers(self, below: Sessions, changed: Set[SessionRef]) -> None:
        for session in (below.get(ref) for ref in changed if ref.provider == dialogs.PROVIDER):
            if not (session and (daemon := connection.contained_daemon(session))):
                continue
            key = _key(session.profile, daemon)
            if key not in self._listeners and session.profile in self._listeners:
                listener = Listener(session.profile, self._notices, self._on_change, daemon)
                self._listeners[key] = listener
                listener.connect_if_present()
        for key, listener in list(self._listeners.items()):
            if listener.contained and not processes.is_alive(listener.contained):
                self._drop(key, self._listeners.pop(key))

    async def start(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_START_TIMEOUT):
                for listener in self._listeners.values():
                    await listener.decided.wait()

    def watches(self) -> Iterable[Watch]:
        roots = dict.fromkeys(listener.root for listener in self._listeners.values())
        return [Watch(*os.path.split(connection.socket_path(root))) for root in roots]

    def hint(self, paths: Collection[str] | None, now: Instant) -> None:
        # A new daemon may reuse the old link, whose target is in /tmp, which is too busy to watch.
        # So any change in Codex's folder triggers an attempt. That is early enough, since a
        # transcript grows before any dialog opens.
        for listener in self._listeners.values():
            if paths is None or any(path.startswith(listener.root + os.sep) for path in paths):
                listener.connect_if_present()

    def update(self, below: Sessions, changed: Set[SessionRef]) -> Set[SessionRef]:
        if not (changed or self._changed):
            return set()
        self._follow_containers(below, changed)
        old, self.sessions, self._changed = self.sessions, {}, False
        current: memory.Dialogs = {}
        for key, listener in self._listeners.items():
            known = self._dialogs.get(key, {})
            if confirmed := listener.state is ConnectionState.LISTENING:
                known = dialogs.identified(known, listener.waiting, below)
            if known and listener.state is not ConnectionState.ABSENT:
                current[key] = known
                if listener.state is not ConnectionState.UNUSABLE:
                    self.sessions |= dialogs.blocked(known, below, confirmed=confirmed)
        if current != self._dialogs:
            self._dialogs = current
            self._save()
        return old.keys() | self.sessions.keys()

    async def close(self) -> None:
        tasks = [listener.task for listener in self._listeners.values() if listener.task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _on_change(self) -> None:
        self._changed = True
        for key, listener in self._listeners.items():
            if listener.fault:
                self._notices.post(diagnosis.unusable(key, listener.fault))
            else:
                self._notices.clear(Topic.CODEX_DAEMON, key)
        self._wake()

    def _save(self) -> None:
        try:
            memory.save(self._file, self._dialogs)
            self._notices.clear(Topic.STATE_FOLDER, self._file.name)
        except OSError as error:
            cause = f"Cannot write {self._file} ({error.strerror}). A restart may repeat a card."
            cure = "Make room there, or mend its permissions."
            notice = Notice(Topic.STATE_FOLDER, Severity.INFO, cause, cure, self._file.name)
            self._notices.post(notice)


def _key(root: str, contained: Process) -> str:
    """Returns the key of a daemon in a container. Any other daemon's key is just its folder."""
    return f"{root}{_IN_CONTAINER}{contained.pid} {contained.start_ticks}"


def _daemon_of(key: str) -> tuple[str, Process | None]:
    found = re.fullmatch(rf"(?s)(.*){_IN_CONTAINER}(\d+) (\d+)", key)
    return (found[1], Process(int(found[2]), found[3])) if found else (key, None)
