"""Reads the whole need of the page that is open on the island. The monitor keeps none of it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping

from yourturn.leases import resets
from yourturn.leases.values import key_of
from yourturn.model import Session, WholeNeed
from yourturn.notices import Notices
from yourturn.settings import Settings
from yourturn.sinks import Read
from yourturn.sources import whole
from yourturn.system.threads import in_thread
from yourturn.terms import SessionRef


class PageReader:
    def __init__(self, notices: Notices, fill: Callable[[str, WholeNeed], Awaitable[None]]) -> None:
        self._notices, self._fill = notices, fill
        self._asked = Read()
        self._read_for: object = None
        self._task: asyncio.Task[None] | None = None

    @property
    def ref(self) -> SessionRef | None:
        """The session whose page is open."""
        return self._asked.ref

    def ask(self, asked: Read) -> None:
        self._asked, self._read_for = asked, None
        if self._task:
            self._task.cancel()

    def follow(self, sessions: Mapping[SessionRef, Session], settings: Settings) -> None:
        """Reads the need again if its text, its session's state or the preview rule changes."""
        ref, lease = self._asked.ref, self._asked.lease
        if not ref or ref not in sessions:
            return
        session = resets.as_of(time.time(), sessions[ref])
        if not session.need or key_of(session, session.need).id != lease:
            return  # The next scene tells the island that the need has gone.
        state = session.need, session.state, settings.policy.rules_for(session).preview
        if state != self._read_for:
            self.ask(self._asked)
            self._read_for = state
            self._task = asyncio.create_task(self._read(lease, session, settings))

    async def _read(self, lease: str, session: Session, settings: Settings) -> None:
        with self._notices.guard("Reading a whole need"):
            await self._fill(lease, await in_thread(lambda: whole.of_session(session, settings)))
