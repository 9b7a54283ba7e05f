"""Amends the scanner's sessions with what each Codex folder's daemon reports."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Set
from pathlib import Path

from yourturn.notices import Notices
from yourturn.scan.events import Watch
from yourturn.scan.profile import Root
from yourturn.settings import Settings
from yourturn.sources import Sessions, Source
from yourturn.sources.codex_daemon import connection, diagnosis, dialogs, memory
from yourturn.sources.codex_daemon.connection import Contact, Listener
from yourturn.terms import Instant, Notice, SessionRef, Severity, Topic

_START_PATIENCE = 1.0  # Seconds for which the first look waits for the daemons.


class CodexApprovals(Source):
    task = "Listening to Codex's daemon"

    def __init__(self, notes: Path, notices: Notices, wake: Callable[[], None]) -> None:
        self.sessions = {}
        self._file = notes / "codex-dialogs.json"
        self._notices, self._wake = notices, wake
        self._listeners: dict[str, Listener] = {}
        self._dialogs = memory.load(self._file)
        self._changed = bool(self._dialogs)

    def configure(self, settings: Settings, roots: Collection[Root], now: Instant) -> None:
        wanted: dict[str, str] = {}  # Under the first of its names, as the scanner has it.
        for path in (root.path for root in roots if root.provider == dialogs.PROVIDER):
            wanted.setdefault(os.path.realpath(path), path)
        old, self._listeners = self._listeners, {}
        for root in wanted.values():
            self._listeners[root] = (
                old.pop(root) if root in old else Listener(root, self._notices, self._on_change)
            )
            self._listeners[root].look()
        for listener in old.values():
            self._changed = True
            self._notices.clear(Topic.CODEX_DAEMON, listener.root)
            if listener.task:
                listener.task.cancel()

    async def start(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_START_PATIENCE):
                for listener in self._listeners.values():
                    await listener.decided.wait()

    def watches(self) -> Iterable[Watch]:
        return [Watch(*os.path.split(connection.socket_path(root))) for root in self._listeners]

    def hint(self, paths: Collection[str] | None, now: Instant) -> None:
        # A new daemon may reuse the old link, whose target is in the busy /tmp. Instead of
        # watching there, any change in the folder is a hint: a rollout grows before any dialog.
        for root, listener in self._listeners.items():
            if paths is None or any(path.startswith(root + os.sep) for path in paths):
                listener.look()

    def update(self, below: Sessions, changed: Set[SessionRef]) -> Set[SessionRef]:
        if not (changed or self._changed):
            return set()
        old, self.sessions, self._changed = self.sessions, {}, False
        current: memory.Dialogs = {}
        for root, listener in self._listeners.items():
            known = self._dialogs.get(root, {})
            if confirmed := listener.contact is Contact.LISTENING:
                known = dialogs.identified(known, listener.waiting, below)
            if known and listener.contact is not Contact.ABSENT:
                current[root] = known
                if listener.contact is not Contact.UNUSABLE:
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
        for listener in self._listeners.values():
            if listener.fault:
                self._notices.post(diagnosis.unusable(listener.root, listener.fault))
            else:
                self._notices.clear(Topic.CODEX_DAEMON, listener.root)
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
