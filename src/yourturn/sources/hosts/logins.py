"""On a host, finds the logins that show each session, and selects a session on request."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection, Mapping, Set
from typing import NamedTuple

from yourturn.errors import UserError
from yourturn.jump import host_side, planner
from yourturn.jump.plan import Plan, Target, Targets
from yourturn.jump.system import CachedSystem
from yourturn.leases.rules import Policy
from yourturn.model import Remote, Session
from yourturn.notices import Notices
from yourturn.scan.profile import Root
from yourturn.settings import Settings
from yourturn.sources import Sessions, Source
from yourturn.structs import replace
from yourturn.system.threads import in_thread
from yourturn.terms import Driver, Instant, Liveness, SessionRef

# Seconds between two questions to a multiplexer, which does not announce a switch of pane.
_WAITING_INTERVAL = 1.0  # While a session waits, a stale answer could hold its alert back.
_IDLE_INTERVAL = 5.0  # Otherwise, a click only needs to find a newly attached terminal.


class _Located(NamedTuple):
    plan: Plan
    remote: Remote
    # True if the session is in a multiplexer or an editor, or is shown by a viewer.
    can_change: bool


class Logins(Source):
    """Adds logins to sessions. Terminals are asked on a thread, so that a hang delays no feed."""

    task = "Finding the logins"

    def __init__(self, notices: Notices, wake: Callable[[], None]) -> None:
        self.sessions = {}
        self._wake = wake
        self._policy = Policy()
        self._live: dict[SessionRef, Session] = {}  # The sessions that a terminal may show.
        self._targets = Targets(self._live)
        self._located: dict[SessionRef, _Located] = {}
        self._due: set[SessionRef] = set()
        self._moved: set[SessionRef] = set()
        self._selections: dict[SessionRef, str] = {}  # The login to select for each session.
        self._has_work = asyncio.Event()
        self._task = asyncio.create_task(notices.supervise(self.task, self._run))

    def configure(self, settings: Settings, roots: Collection[Root], now: Instant) -> None:
        self._policy = settings.policy

    def select(self, ref: SessionRef, login: str) -> None:
        self._selections[ref] = login
        self._ask_again({ref})

    def update(self, below: Sessions, changed: Set[SessionRef]) -> Set[SessionRef]:
        for ref in changed:
            old, new = self._live.pop(ref, None), below.get(ref)
            if new and _may_have_terminal(new):
                self._live[ref] = new
                if not old or _location_key(old) != _location_key(new):
                    self._ask_again({ref})
            else:
                self._located.pop(ref, None)
        self._targets.update(changed)
        refs, self._moved = changed | self._moved, set()
        for ref in refs:
            self.sessions.pop(ref, None)
            if located := self._located.get(ref):
                self.sessions[ref] = replace(self._live[ref], remote=located.remote)
        return refs

    async def close(self) -> None:
        self._task.cancel()

    def _ask_again(self, refs: Set[SessionRef]) -> None:
        self._due |= refs
        self._has_work.set()

    async def _run(self) -> None:
        all_asked_at = time.monotonic()
        while True:
            changeable = {ref for ref, each in self._located.items() if each.can_change}
            waiting = {
                r for r in changeable if self._policy.may_be_shown(self._live[r], time.time())
            }
            timeout = _WAITING_INTERVAL if waiting else _IDLE_INTERVAL if changeable else None
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._has_work.wait(), timeout)
            self._has_work.clear()
            if time.monotonic() >= all_asked_at + _IDLE_INTERVAL:
                all_asked_at, waiting = time.monotonic(), changeable
            await self._ask(waiting)

    async def _ask(self, again: Set[SessionRef]) -> None:
        """Locates the sessions that are due, and refreshes the logins of those in `again`.

        A session in `again` keeps its plan, unless its viewer may have switched to another session.
        """
        due, selections, self._due, self._selections = self._due, self._selections, set(), {}
        targets = {r: self._targets.of(self._live[r]) for r in (due | again) & self._live.keys()}
        plans = {
            ref: self._located[ref].plan
            for ref in (again - due) & self._located.keys()
            if not (self._live[ref].need and _may_be_left(self._located[ref], targets[ref]))
        }
        found = await in_thread(lambda: _locate(targets, plans, selections))
        for ref in found.keys() & self._live.keys():
            if ref not in self._located or self._located[ref].remote != found[ref].remote:
                self._moved.add(ref)
                self._wake()
            self._located[ref] = found[ref]


def _may_have_terminal(session: Session) -> bool:
    has_ended = session.liveness is Liveness.ENDED and not session.shell
    return session.driver is Driver.PERSON and not has_ended


def _may_be_left(located: _Located, target: Target) -> bool:
    """Whether the session is in front in a viewer, which can switch sessions unnoticed.

    Being in front holds the alert back, so such a session must be located again.
    """
    is_in_front = any(login.in_front for login in located.remote.logins)
    return is_in_front and planner.is_by_viewer(located.plan, target)


def _location_key(session: Session) -> object:
    """Returns what must change before a session is located again, which may list all processes."""
    processes = session.process, session.candidates, session.shell
    return processes, session.liveness, session.need, session.is_detached


def _locate(
    targets: Mapping[SessionRef, Target],
    plans: Mapping[SessionRef, Plan],
    selections: Mapping[SessionRef, str],
) -> dict[SessionRef, _Located]:
    for ref in selections.keys() & targets.keys():
        # If this fails, the monitor sees that the session has not come to the front.
        with contextlib.suppress(UserError):
            host_side.select(targets[ref], selections[ref], CachedSystem())
    system, found = CachedSystem(), {}
    for ref, target in targets.items():
        plan = plans.get(ref) or host_side.plan(target, system)
        found[ref] = _Located(plan, *host_side.describe_remote(plan, target, system))
    return found
