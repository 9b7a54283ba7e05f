"""Every host in the settings, as one source of sessions."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence, Set
from typing import TYPE_CHECKING

from yourturn.model import Session
from yourturn.notices import Notices
from yourturn.scan.profile import Root
from yourturn.settings import Host, Settings
from yourturn.sources import Sessions, Source
from yourturn.terms import Instant, SessionRef

if TYPE_CHECKING:
    from yourturn.sources.hosts.follower import Follower

# Seconds that one host's answer waits for the others', so that a burst is one card.
_GATHER_SECONDS = 0.3


class Hosts(Source):
    task = "Following the hosts"

    def __init__(
        self, last_known: Sequence[Session], notices: Notices, wake: Callable[[], None]
    ) -> None:
        self.sessions = {}
        self._last_known, self._notices, self._wake = last_known, notices, wake
        self._followers: dict[str, Follower] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._dropped: set[SessionRef] = set()
        self._gathering: asyncio.TimerHandle | None = None
        self._overdue = False

    def configure(self, settings: Settings, roots: Collection[Root], now: Instant) -> None:
        old, self._followers = self._followers, {}
        for host in settings.hosts:
            self._followers[host.name] = self._follower(host, old.pop(host.name, None), now)
        for follower in old.values():
            follower.stop()
            self._dropped.update(follower.mirror.sessions, follower.mirror.changed)
        self._last_known = ()

    def _follower(self, host: Host, old: Follower | None, now: Instant) -> Follower:
        # These are imported late, since most people have no hosts.
        from yourturn.sources.hosts.follower import Follower
        from yourturn.sources.hosts.link import Timeouts
        from yourturn.sources.hosts.mirror import Mirror

        if old and old.mirror.host == host:
            return old
        if old:  # Only the way to reach the host has changed, so treat that as an outage.
            old.stop()
            mirror = old.mirror
            mirror.host = host
            mirror.lose()
        else:
            mirror = Mirror(host, self._last_known, now)
        follower = Follower(mirror, self._notices, self._wake, Timeouts())
        self._tasks.add(follower.task)
        follower.task.add_done_callback(self._tasks.discard)
        return follower

    def keep(self, refs: Set[SessionRef], now: Instant) -> None:
        for name, follower in self._followers.items():
            follower.keep(ref for ref in refs if ref.host == name)

    def recheck(self, refs: Collection[SessionRef], now: Instant) -> None:
        for name in {ref.host for ref in refs} & self._followers.keys():
            self._followers[name].recheck(ref for ref in refs if ref.host == name)

    def select(self, ref: SessionRef, login: str) -> None:
        """Asks the session's host to bring it to the front on `login`."""
        if follower := self._followers.get(ref.host):
            follower.select(ref, login)

    def answered(self) -> Iterable[SessionRef]:
        followers = self._followers.values()
        refs = {ref for follower in followers for ref in follower.answered}
        if refs and not self._overdue and any(follower.asked for follower in followers):
            loop = asyncio.get_running_loop()
            self._gathering = self._gathering or loop.call_later(
                _GATHER_SECONDS, self._stop_gathering
            )
            return ()
        if self._gathering:
            self._gathering.cancel()
        self._gathering, self._overdue = None, False
        for follower in followers:
            follower.answered.clear()
        return refs

    def _stop_gathering(self) -> None:
        self._overdue = True
        self._wake()

    def awaited(self) -> Iterable[str]:
        return (name for name, each in self._followers.items() if each.mirror.is_awaited)

    def update(self, below: Sessions, changed: Set[SessionRef]) -> Set[SessionRef]:
        refs, self._dropped = self._dropped, set()
        for follower in self._followers.values():
            refs |= follower.mirror.changed
            follower.mirror.changed.clear()
        for ref in refs:
            host = self._followers.get(ref.host)
            if session := host and host.mirror.sessions.get(ref):
                self.sessions[ref] = session
            else:
                self.sessions.pop(ref, None)
        return refs

    async def close(self) -> None:
        for follower in self._followers.values():
            follower.stop()
        if self._tasks:
            await asyncio.wait(self._tasks)
