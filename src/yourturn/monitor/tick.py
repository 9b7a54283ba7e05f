"""One tick of the monitor: look, decide, look again, record, list."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence, Set
from math import inf
from typing import NamedTuple

from yourturn.leases.engine import decide
from yourturn.leases.rules import Presence
from yourturn.leases.values import Command, Inputs, Outcome
from yourturn.model import Look
from yourturn.notices import Notices
from yourturn.settings import Settings
from yourturn.sources.tracker import Tracker
from yourturn.state.ledger import Ledger
from yourturn.state.listing import Listing
from yourturn.state.snapshot import SessionView, Snapshot
from yourturn.terms import LOCAL, Phase, SessionRef, State

PACE = 0.5  # Seconds between ticks while agents only get on with their work. No need waits for it.


class Tick(NamedTuple):
    outcome: Outcome
    snapshot: Snapshot
    changed: Set[SessionRef]
    views: Mapping[SessionRef, SessionView | None]  # Those that changed.
    is_ready: bool  # The history has been read.


class Monitor:
    def __init__(self, tracker: Tracker, ledger: Ledger, notices: Notices) -> None:
        self._tracker, self._ledger, self._notices = tracker, ledger, notices
        self._listing = Listing(notices, tracker.sessions)
        self._changed: set[SessionRef] = set()  # Kept until a tick has gone through.
        self._settings: Settings | None = None
        self._context: object = None
        self._deadline, self._paced_at = inf, -inf

    @property
    def deadline(self) -> float:
        """When to tick again, if nothing else happens."""
        return min(self._deadline, self._listing.deadline)

    def tick(
        self,
        settings: Settings,
        presence: Presence,
        commands: Sequence[Command] = (),
        afresh: Set[SessionRef] = frozenset(),
    ) -> Tick | None:
        """Returns nothing if there is no news, or it can wait. Those named are read `afresh`."""
        look = self._tracker.look()
        self._changed |= look.changed | (self._recheck(afresh).changed if afresh else set())
        context = presence, look.awaited, time.localtime(look.time).tm_gmtoff
        is_due = look.fresh or commands or afresh or look.time >= self.deadline
        is_told = self._notices.current == self._listing.snapshot.notices
        is_mere_work = all(map(self._works_on, self._changed))
        if not is_due and is_told and (settings, context) == (self._settings, self._context):
            if not self._changed:
                return None
            if is_mere_work and 0 <= look.time - self._paced_at < PACE:
                self._deadline = min(self._deadline, self._paced_at + PACE)
                return None
        if self._changed and is_mere_work:
            self._paced_at = look.time

        look = Look(look.time, look.sessions, frozenset(self._changed), look.fresh, look.awaited)
        inputs = Inputs(settings.policy, commands, presence, context[-1])
        outcome = decide(self._ledger.memory, inputs, look, self._recheck)
        self._ledger.save(outcome)  # Before anything is shown.

        astir, live = outcome.memory.astir, outcome.memory.live
        urgent = [ref for ref in astir if live[ref].phase in (Phase.PENDING, Phase.SHOWN)]
        timed = [ref for ref in astir if live[ref].phase is not Phase.QUIET]
        self._tracker.attend(urgent, [*timed, *outcome.memory.resets])
        changed, self._changed = self._changed, set()
        relisted = changed.union(key.ref for key in outcome.touched)
        relisted.update(() if settings is self._settings else look.sessions)
        views = self._listing.update(relisted, outcome.memory, settings, look.time)
        self._settings, self._context, self._deadline = settings, context, outcome.deadline
        if any(ref.host == LOCAL for ref in outcome.recheck):  # Its reading failed.
            self._deadline = min(self._deadline, look.time + PACE)
        return Tick(outcome, self._listing.snapshot, changed, views, LOCAL not in look.awaited)

    def _works_on(self, ref: SessionRef) -> bool:
        """It was listed as working and still is, so no alert can come or go."""
        before, session = self._listing.views.get(ref), self._tracker.sessions.get(ref)
        if not before or not session or session.need or ref in self._ledger.memory.live:
            return False
        return before.state is session.state is State.WORKING

    def _recheck(self, refs: Set[SessionRef]) -> Look:
        look = self._tracker.recheck(refs)
        self._changed |= look.changed
        return look
