"""Follows one host, reconnects when its link fails, and passes on requests for a fresh read."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterable

from yourturn.notices import Notices
from yourturn.sources.hosts import link_errors, wire
from yourturn.sources.hosts.link import Link, Timeouts
from yourturn.sources.hosts.mirror import Mirror
from yourturn.sources.hosts.reader import Batch
from yourturn.sources.hosts.wire import Name
from yourturn.system import clock
from yourturn.terms import Notice, SessionRef, Severity, Topic

_STABLE_AFTER = 30.0  # Seconds that a link must last for its loss to count as a first failure.


class Follower:
    def __init__(
        self, mirror: Mirror, notices: Notices, wake: Callable[[], None], timeouts: Timeouts
    ) -> None:
        self.mirror = mirror
        self.asked: set[SessionRef] = set()
        self.answered: set[SessionRef] = set()
        self._notices, self._wake, self._timeouts = notices, wake, timeouts
        self._link: Link | None = None
        self._queued: set[SessionRef] = set()
        self._kept: tuple[Name, ...] = ()
        self._awaited = 0  # The number of the unanswered request, or 0.
        self._up_at: float | None = None
        self._has_reported_banner = False
        self.task = asyncio.create_task(
            notices.supervise(f"Following {mirror.host.name}", self._follow)
        )

    def recheck(self, refs: Iterable[SessionRef]) -> None:
        self._queued |= set(refs) - self.asked - self.answered
        self._ask()

    def keep(self, refs: Iterable[SessionRef]) -> None:
        self._kept = tuple(sorted(Name(ref.provider, ref.session) for ref in refs))
        self._ask()

    def select(self, ref: SessionRef, login: str) -> None:
        if self._link and self._link.is_up:
            self._link.write(wire.encode(wire.Select(ref.provider, ref.session, login)))

    def stop(self) -> None:
        """Stops following. Await `task` to know that the host's command has ended."""
        self._link = None
        self.task.cancel()
        self._notices.clear(Topic.HOST, self.mirror.host.name)

    async def _follow(self) -> None:
        failures = 0
        while True:
            self._link = Link(self.mirror.host, self._receive, self._timeouts)
            self._link.keep = self._kept
            try:
                error = await self._link.run()
            except Exception:
                self._lose()
                raise
            steady = self._up_at is not None and time.monotonic() - self._up_at >= _STABLE_AFTER
            failures = 1 if steady else failures + 1
            self._notices.post(error.notice(self.mirror.host))
            self._lose()
            await asyncio.sleep(error.pause(failures))

    def _lose(self) -> None:
        self._link = self._up_at = None
        self.asked, self.answered, self._queued, self._awaited = set(), set(), set(), 0
        self.mirror.lose()
        self._wake()

    def _ask(self) -> None:
        link = self._link
        if link and link.is_up and not self._awaited and (self._queued or link.keep != self._kept):
            self.asked, self._queued, link.keep = self._queued, set(), self._kept
            self._awaited = link.ask(Name(ref.provider, ref.session) for ref in self.asked)

    def _receive(self, batch: Batch) -> None:
        if not self._link:
            return
        if batch.is_first:
            self._connected(self._link.reader.banner)
        self._pass_on_notices(batch)
        self.mirror.apply(batch, clock.now())
        if batch.is_first or batch.changes:
            self._wake()
        if self._awaited and batch.answers == self._awaited:
            self.answered |= self.asked
            self.asked, self._awaited = set(), 0
            self._wake()
        self._ask()

    def _pass_on_notices(self, batch: Batch) -> None:
        name = self.mirror.host.name
        if batch.notices:
            severity = Severity.INFO if batch.harmless else Severity.WARNING
            cause, cure = f"On {name}: {' '.join(batch.notices)}", "Mend it there."
            self._notices.post(Notice(Topic.HOST, severity, cause, cure, name))
        else:
            self._notices.clear(Topic.HOST, name)

    def _connected(self, banner: str) -> None:
        name, self._up_at = self.mirror.host.name, time.monotonic()
        self._notices.clear(Topic.HOST, name, say=f"Following {name}.")
        # A banner does no harm, so it gets a message and no notice.
        if banner and not self._has_reported_banner:
            self._has_reported_banner = True
            self._notices.say(f"Following {name}. {link_errors.skipped(banner)}")
