"""Polls the desktop for the person's presence, and plans the return to each listed session.

It runs in its own task and polls only as often as the answer can matter. It reports facts, and the
engine decides what they mean.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
import time
from collections.abc import Callable, Mapping
from math import inf
from typing import NamedTuple

from msgspec import Struct

from yourturn.jump import planner
from yourturn.jump.plan import Plan, Target
from yourturn.jump.system import CachedSystem
from yourturn.leases.rules import Presence
from yourturn.monitor.focus import Focus
from yourturn.notices import Notices
from yourturn.settings import Settings
from yourturn.structs import replace
from yourturn.system.desktop_state import (
    DesktopState,
    ScreenLock,
    do_not_disturb,
    prepare,
    read_desktop_state,
)
from yourturn.system.threads import in_thread
from yourturn.terms import SessionRef

# Seconds between polls.
_FAST_INTERVAL = 0.5  # An alert is waiting for the answer, or a pane is in view.
# The person might focus a pane, lock the screen, or go away and so be due a push.
_NORMAL_INTERVAL = 3.0
_IDLE_INTERVAL = 60.0
_LOCK_INTERVAL = 1.0  # Only the lock is checked this often, while an agent's text is on screen.
_POLL_TIMEOUT = 5.0  # A poll that takes longer has hung, so presence is unknown again.


class PresenceQuery(NamedTuple):
    """What to find out."""

    settings: Settings = Settings()
    targets: Mapping[SessionRef, Target] = {}  # The sessions whose return needs a label.
    # The sessions whose alerts depend on the person's presence.
    probed: frozenset[SessionRef] = frozenset()
    unshown: frozenset[SessionRef] = frozenset()  # Those of `probed` that have no card yet.
    # The sessions whose focus matters even once they are shown.
    watched: frozenset[SessionRef] = frozenset()
    watches_lock: bool = False  # True if something is on screen that a lock must hide.
    shows_agent_text: bool = False  # True if an agent's text is on screen.


class PresenceReport(NamedTuple):
    presence: Presence = Presence(probed=frozenset())
    labels: Mapping[SessionRef, str] = {}
    no_return_reasons: Mapping[SessionRef, str] = {}  # Why a label is empty.


class _Planned(Struct, frozen=True):
    target: Target
    plan: Plan
    at: float

    def is_outdated(self, is_running: Callable[[int], bool]) -> bool:
        """A terminal can open or close with no change to any session, so plans expire."""
        gone = self.plan.focus_pid and not is_running(self.plan.focus_pid)
        return bool(gone) or time.monotonic() > self.at + _IDLE_INTERVAL


class PresencePoller:
    def __init__(self, notices: Notices, wake: Callable[[], None], lock: ScreenLock) -> None:
        self._notices, self._wake, self._lock = notices, wake, lock
        self._query, self._report = PresenceQuery(), PresenceReport()
        self._query_changed = asyncio.Event()
        self._task = asyncio.create_task(self._run())
        self._began = inf
        self._focus = Focus()
        self._plans: dict[SessionRef, _Planned] = {}

    @property
    def report(self) -> PresenceReport:
        hung = time.monotonic() > self._began + _POLL_TIMEOUT
        presence = Presence() if hung else self._report.presence
        return self._report._replace(presence=replace(presence, locked=self._lock.is_locked))

    def set_query(self, query: PresenceQuery) -> None:
        if query != self._query:
            self._query = query
            self._query_changed.set()

    def close(self) -> None:
        self._task.cancel()
        self._lock.close()

    async def _run(self) -> None:
        with self._notices.guard("Looking at the desktop"):
            await prepare()
        while True:
            self._query_changed.clear()
            self._began = time.monotonic()
            interval: float | None
            # If the poll fails, presence is unknown, which holds no alert back.
            report, interval = PresenceReport(Presence()), _NORMAL_INTERVAL
            with self._notices.guard("Looking at the desktop"):
                report, interval = await self._poll(self._query)
            self._began = inf
            if report != self._report:
                self._report = report
                self._wake()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(interval):
                    await self._wait_for_query()

    async def _wait_for_query(self) -> None:
        """Waits for a new query, and checks the lock meanwhile if an agent's text is on screen."""
        while self._query.shows_agent_text and _has_desktop():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LOCK_INTERVAL):
                    await self._query_changed.wait()
                    return
            with self._notices.guard("Asking whether the screen is locked"):
                await self._lock.check_if_changed()
        await self._query_changed.wait()

    async def _poll(self, query: PresenceQuery) -> tuple[PresenceReport, float | None]:
        alerts, phone = query.settings.alerts, query.settings.phone.is_set_up
        self._plans = plans = await in_thread(lambda: self._plan(query)) if query.targets else {}
        labels = {ref: each.plan.label if each.plan.steps else "" for ref, each in plans.items()}
        no_return_reasons = {
            ref: each.plan.reason for ref, each in plans.items() if not each.plan.steps
        }
        asks = query.watches_lock or (alerts.presence and (query.probed or query.watched))
        desktop_state = DesktopState()
        if asks and _has_desktop():
            self._lock.update((desktop_state := await read_desktop_state()).locked)
        presence = Presence(desktop_state.idle, bool(desktop_state.locked), probed=query.probed)
        exact_plans = {
            ref: plans[ref].plan
            for ref in query.unshown | query.watched
            if alerts.presence and desktop_state.idle is not None
            if plans[ref].plan.exact
        }
        if exact_plans and presence.is_active:
            focused = await in_thread(lambda: self._focused(exact_plans, desktop_state, query))
            presence = replace(presence, focused=focused)
        if alerts.do_not_disturb and (query.unshown or (phone and query.probed)) and _has_desktop():
            presence = replace(presence, do_not_disturb=bool(await do_not_disturb()))
        deciding = (
            presence.is_active
            and not presence.do_not_disturb
            and query.unshown & exact_plans.keys()
        )
        # While an agent's text is shown, `_wait_for_query` checks the lock more often.
        watches_lock = query.watches_lock and not query.shows_agent_text
        if presence.focused or deciding:
            interval = _FAST_INTERVAL
        elif (
            exact_plans
            or query.unshown
            or (desktop_state != DesktopState() and (phone or watches_lock))
        ):
            interval = _NORMAL_INTERVAL
        else:
            interval = _IDLE_INTERVAL
        report = PresenceReport(presence, labels, no_return_reasons)
        return report, interval if query.probed or desktop_state != DesktopState() else None

    def _plan(self, query: PresenceQuery) -> dict[SessionRef, _Planned]:
        system, plans = CachedSystem(), {}
        for ref, target in query.targets.items():
            known = self._plans.get(ref)
            if not known or known.target != target or known.is_outdated(system.is_running):
                plan = planner.plan(target, query.settings.open.terminal, system)
                known = _Planned(target, plan, time.monotonic())
            plans[ref] = known
        return plans

    def _focused(
        self, plans: Mapping[SessionRef, Plan], desktop_state: DesktopState, query: PresenceQuery
    ) -> frozenset[SessionRef]:
        system = CachedSystem()

        def ask(ref: SessionRef) -> bool:
            return planner.is_seen(plans[ref], query.targets[ref], system)

        return self._focus.find(plans, desktop_state.front, time.monotonic(), ask)


def _has_desktop() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS")
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, names))
