"""Finds out, in a task of its own, where the person is and what each way back would be called.

It reports facts, whose meaning is the engine's business, and asks as seldom as they can matter.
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
from yourturn.jump.system import Glance
from yourturn.leases.rules import Presence
from yourturn.monitor.focus import Focus
from yourturn.notices import Notices
from yourturn.settings import Settings
from yourturn.structs import replace
from yourturn.system.desk import Desk, ScreenLock, do_not_disturb, look, prepare
from yourturn.system.threads import in_thread
from yourturn.terms import SessionRef

# Seconds between looks.
_DECIDING = 0.5  # An alert hangs on the answer.
_WATCHING = 3.0  # The person might come to a pane, lock the screen, or leave for the phone to ring.
_RESTING = 60.0
_LOCK_INTERVAL = 1.0  # At the lock alone, while an agent's words are on screen.
_TRUSTED_FOR = 5.0  # A look that takes longer has hung, and what it last saw is unknown again.


class Brief(NamedTuple):
    """What to find out."""

    settings: Settings = Settings()
    targets: Mapping[SessionRef, Target] = {}  # Each needs a label.
    probed: frozenset[SessionRef] = frozenset()  # For these, the person's whereabouts matter.
    unshown: frozenset[SessionRef] = frozenset()
    watched: frozenset[SessionRef] = frozenset()  # For these, it matters whether they are in view.
    minds_lock: bool = False  # Something is on screen that a lock must hide.
    shows_words: bool = False  # It includes an agent's words.


class Findings(NamedTuple):
    presence: Presence = Presence(looked=frozenset())
    labels: Mapping[SessionRef, str] = {}
    no_ways: Mapping[SessionRef, str] = {}  # Why a label is empty.


class _Planned(Struct, frozen=True):
    target: Target
    plan: Plan
    at: float

    def is_outdated(self, is_running: Callable[[int], bool]) -> bool:
        """Terminals come and go with no sign in any session."""
        gone = self.plan.seat and not is_running(self.plan.seat)
        return bool(gone) or time.monotonic() > self.at + _RESTING


class Lookout:
    def __init__(self, notices: Notices, wake: Callable[[], None], lock: ScreenLock) -> None:
        self._notices, self._wake, self._lock = notices, wake, lock
        self._brief, self._findings = Brief(), Findings()
        self._briefed = asyncio.Event()
        self._task = asyncio.create_task(self._run())
        self._began = inf
        self._focus = Focus()
        self._plans: dict[SessionRef, _Planned] = {}

    @property
    def findings(self) -> Findings:
        hung = time.monotonic() > self._began + _TRUSTED_FOR
        presence = Presence() if hung else self._findings.presence
        return self._findings._replace(presence=replace(presence, locked=self._lock.is_locked))

    def brief(self, brief: Brief) -> None:
        if brief != self._brief:
            self._brief = brief
            self._briefed.set()

    def close(self) -> None:
        self._task.cancel()
        self._lock.close()

    async def _run(self) -> None:
        with self._notices.guard("Looking at the desktop"):
            await prepare()
        while True:
            self._briefed.clear()
            self._began = time.monotonic()
            rest: float | None
            findings, rest = Findings(Presence()), _WATCHING  # Unknown means "alert".
            with self._notices.guard("Looking at the desktop"):
                findings, rest = await self._look(self._brief)
            self._began = inf
            if findings != self._findings:
                self._findings = findings
                self._wake()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(rest):
                    await self._rest()

    async def _rest(self) -> None:
        """Until the next brief. While an agent's words are on screen, it still minds the lock."""
        while self._brief.shows_words and _has_desktop():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LOCK_INTERVAL):
                    await self._briefed.wait()
                    return
            with self._notices.guard("Asking whether the screen is locked"):
                await self._lock.check_if_changed()
        await self._briefed.wait()

    async def _look(self, brief: Brief) -> tuple[Findings, float | None]:
        alerts, phone = brief.settings.alerts, brief.settings.phone.is_set_up
        self._plans = plans = await in_thread(lambda: self._plan(brief)) if brief.targets else {}
        labels = {ref: each.plan.label if each.plan.steps else "" for ref, each in plans.items()}
        no_ways = {ref: each.plan.reason for ref, each in plans.items() if not each.plan.steps}
        asks = brief.minds_lock or (alerts.presence and (brief.probed or brief.watched))
        desk = Desk()
        if asks and _has_desktop():
            self._lock.update((desk := await look()).locked)
        presence = Presence(desk.idle, bool(desk.locked), looked=brief.probed)
        seats = {
            ref: plans[ref].plan
            for ref in brief.unshown | brief.watched
            if alerts.presence and desk.idle is not None
            if plans[ref].plan.exact
        }
        if seats and presence.is_active:
            focused = await in_thread(lambda: self._focused(seats, desk, brief))
            presence = replace(presence, focused=focused)
        if alerts.do_not_disturb and (brief.unshown or (phone and brief.probed)) and _has_desktop():
            presence = replace(presence, do_not_disturb=bool(await do_not_disturb()))
        deciding = (
            presence.is_active and not presence.do_not_disturb and brief.unshown & seats.keys()
        )
        # While words are shown, `_rest` asks about the lock, and more often.
        minds_lock = brief.minds_lock and not brief.shows_words
        if presence.focused or deciding:
            rest = _DECIDING
        elif seats or brief.unshown or (desk != Desk() and (phone or minds_lock)):
            rest = _WATCHING
        else:
            rest = _RESTING
        findings = Findings(presence, labels, no_ways)
        return findings, rest if brief.probed or desk != Desk() else None

    def _plan(self, brief: Brief) -> dict[SessionRef, _Planned]:
        system, plans = Glance(), {}
        for ref, target in brief.targets.items():
            known = self._plans.get(ref)
            if not known or known.target != target or known.is_outdated(system.is_running):
                plan = planner.plan(target, brief.settings.open.terminal, system)
                known = _Planned(target, plan, time.monotonic())
            plans[ref] = known
        return plans

    def _focused(
        self, plans: Mapping[SessionRef, Plan], desk: Desk, brief: Brief
    ) -> frozenset[SessionRef]:
        system = Glance()

        def ask(ref: SessionRef) -> bool:
            return planner.is_seen(plans[ref], brief.targets[ref], system)

        return self._focus.find(plans, desk.front, time.monotonic(), ask)


def _has_desktop() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS")
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, names))
