"""One tick of the monitor: observe, decide, save to the ledger and update the session list."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence, Set
from math import inf
from typing import NamedTuple

from yourturn.leases.engine import decide, shutdown_events
from yourturn.leases.rules import Presence
from yourturn.leases.values import Command, Event, EventKind, Inputs, Outcome, Reason
from yourturn.model import Observation
from yourturn.notices import Notices
from yourturn.offers import Allow, Choose, Deny, Verdict
from yourturn.settings import Settings
from yourturn.sources.tracker import Tracker
from yourturn.state.ledger import Ledger
from yourturn.state.listing import Listing
from yourturn.state.snapshot import SessionView, Snapshot
from yourturn.structs import replace
from yourturn.system import clock
from yourturn.terms import LOCAL, Phase, SessionRef, State

# Seconds between ticks while the only changes are working agents' progress. A need is never
# delayed.
THROTTLE_INTERVAL = 0.5
_HOW_ANSWERED = {Allow: Reason.ALLOWED, Deny: Reason.DENIED, Choose: Reason.CHOSEN}


class Tick(NamedTuple):
    outcome: Outcome
    snapshot: Snapshot
    changed: Set[SessionRef]
    views: Mapping[SessionRef, SessionView | None]  # The views that changed.
    is_ready: bool  # True once the first local scan is over.


class Monitor:
    def __init__(self, tracker: Tracker, ledger: Ledger, notices: Notices) -> None:
        self._tracker, self._ledger, self._notices = tracker, ledger, notices
        self._listing = Listing(notices, tracker.sessions)
        self._changed: set[SessionRef] = set()  # Changes are kept here until a tick has succeeded.
        self._settings: Settings | None = None
        self._context: object = None
        self._deadline, self._throttled_at = inf, -inf
        self._adjustment = 0.0
        tracker.keep(ledger.memory.with_timers)

    @property
    def deadline(self) -> float:
        """When to tick again, by the steady clock, if nothing else happens."""
        return min(self._deadline, self._listing.deadline - self._adjustment)

    def tick(
        self,
        settings: Settings,
        presence: Presence,
        commands: Sequence[Command] = (),
        reread: Set[SessionRef] = frozenset(),
    ) -> Tick | None:
        """Returns None if nothing has changed, or the change can wait for a later tick.

        The sessions in `reread` are read again first.
        """
        observation = self._tracker.observe()
        self._changed |= observation.changed | (self._recheck(reread).changed if reread else set())
        clock.follow_time_zone()
        now, utc_offset = (
            observation.time - observation.adjustment,
            time.localtime(observation.time).tm_gmtoff,
        )
        is_quiet = settings.policy.is_quiet_at(observation.time + utc_offset)
        context = presence, observation.awaited, utc_offset, observation.adjustment, is_quiet
        is_due = observation.fresh or commands or reread or now >= self.deadline
        are_notices_listed = self._notices.current == self._listing.snapshot.notices
        is_only_progress = all(map(self._is_still_working, self._changed))
        if (
            not is_due
            and are_notices_listed
            and (settings, context) == (self._settings, self._context)
        ):
            if not self._changed:
                return None
            if is_only_progress and now < self._throttled_at + THROTTLE_INTERVAL:
                self._deadline = min(self._deadline, self._throttled_at + THROTTLE_INTERVAL)
                return None
        if self._changed and is_only_progress:
            self._throttled_at = now

        observation = replace(observation, changed=frozenset(self._changed))
        inputs = Inputs(settings.policy, commands, presence, utc_offset)
        outcome = decide(self._ledger.memory, inputs, observation, self._recheck)
        # Saving before anything is shown means that a crash cannot repeat an alert.
        self._ledger.save(outcome)

        memory = outcome.memory
        on_cards = (Phase.PENDING, Phase.SHOWN)
        self._tracker.set_urgent(
            [ref for ref in memory.active if memory.live[ref].phase in on_cards]
        )
        self._tracker.keep(memory.with_timers)
        changed, self._changed = self._changed, set()
        relisted = changed.union(key.ref for key in outcome.touched)
        # A fresh read may have found that the clock was set, so use the outcome's adjustment.
        adjustment = memory.adjustment or 0.0
        if settings is not self._settings or adjustment != self._adjustment:
            relisted.update(observation.sessions)
        views = self._listing.update(
            relisted, memory, settings, memory.time, do_not_disturb=presence.do_not_disturb
        )
        self._settings, self._context, self._adjustment = settings, context, adjustment
        self._deadline = outcome.deadline - adjustment
        if self._listing.views:  # The island shows whether quiet hours are on.
            wait = settings.policy.until_quiet_changes(observation.time + utc_offset)
            self._deadline = min(self._deadline, now + wait)
        if any(ref.host == LOCAL for ref in outcome.recheck):  # A fresh read failed, so try again.
            self._deadline = min(self._deadline, now + THROTTLE_INTERVAL)
        return Tick(
            outcome, self._listing.snapshot, changed, views, LOCAL not in observation.awaited
        )

    def stop(self) -> Sequence[Event]:
        """Records that every card goes down with the monitor."""
        self._ledger.record(events := shutdown_events(self._ledger.memory, clock.now().wall))
        return events

    def answered(self, ref: SessionRef, verdict: Verdict) -> Sequence[Event]:
        """Records that a verdict was sent, without its text. The lease goes on as it was."""
        memory, reason = self._ledger.memory, _HOW_ANSWERED[type(verdict)]
        if not (lease := memory.live.get(ref)):
            return ()
        now, cards = clock.now().wall, len(memory.cards)
        events = [Event(EventKind.ANSWERED, now, lease, reason, cards=cards, shift=memory.shift)]
        self._ledger.record(events)
        return events

    def _is_still_working(self, ref: SessionRef) -> bool:
        """True if the session was working and still is, so no alert can begin or end."""
        before, session = self._listing.views.get(ref), self._tracker.sessions.get(ref)
        if not before or not session or session.need or ref in self._ledger.memory.live:
            return False
        return before.state is session.state is State.WORKING

    def _recheck(self, refs: Set[SessionRef]) -> Observation:
        observation = self._tracker.recheck(refs)
        self._changed |= observation.changed
        return observation
