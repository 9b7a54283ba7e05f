"""One tick of the monitor: look, decide, look again, record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from yourturn import listing
from yourturn.control.snapshot import Snapshot
from yourturn.leases.engine import step
from yourturn.leases.values import Command, Inputs, Outcome, Phase
from yourturn.ledger import Ledger
from yourturn.model import Liveness, Ref, State
from yourturn.scan.profile import RECENT
from yourturn.scan.scanner import Scanner
from yourturn.settings import Alerts

# Seconds between looks that no event prompts.
POLL = 0.5  # At files, where events cannot be trusted.
PULSE = 1.25  # At the processes behind a card.
TIDY = 10.0  # At everything else that is live.
_OVERSLEPT = 5.0


class Monitor:
    def __init__(self, scanner: Scanner, ledger: Ledger, alerts: Alerts) -> None:
        self.scanner, self.alerts = scanner, alerts
        self.polling = False
        self.deadline = inf  # When `tick` must next be called, if nothing else happens.
        self._ledger = ledger
        self._applied: Alerts | None = None  # None until the baseline is taken.
        self._ticked_at = self._polled_at = self._pulsed_at = self._tidied_at = 0.0
        self._step_at = self._tidy_at = inf
        self._urgent: set[Ref] = set()

    def tick(self, now: float, commands: Sequence[Command] = ()) -> Outcome | None:
        """Returns what should be visible, or nothing if that and the listing are as they were."""
        tidied = self._look(now)
        changed = self.scanner.settle(now)
        outcome = None
        if changed or tidied or commands or now >= self._step_at or self.alerts != self._applied:
            outcome = self._decide(now, commands)
            self._plan(outcome, now)
        self._ticked_at = now
        self.deadline = min(
            now if self.scanner.behind else self._step_at,
            self._polled_at + POLL if self.polling else inf,
            self._pulsed_at + PULSE if self._urgent else inf,
            self._tidy_at,
        )
        return outcome

    def snapshot(self, now: float) -> Snapshot:
        sessions = self.scanner.sessions.values()
        return listing.snapshot(sessions, self._ledger.memory, self.alerts, now)

    def _look(self, now: float) -> bool:
        if self._applied is None:
            self._polled_at = self._pulsed_at = self._tidied_at = now
        elif not self._ticked_at - _OVERSLEPT <= now <= self.deadline + _OVERSLEPT:
            # We slept, or the clock was set. No deadline may fire on what we knew before.
            self.scanner.rescan(now)
            self._polled_at = self._pulsed_at = self._tidy_at = now
        if self.polling and now >= self._polled_at + POLL:
            self._polled_at = now
            self.scanner.poll(now)
        if now >= self._pulsed_at + PULSE:
            self._pulsed_at = now
            self.scanner.pulse(self._urgent, now)
        if now < self._tidy_at:
            return False
        self._tidied_at = now
        self.scanner.tidy(now)
        return True

    def _decide(self, now: float, commands: Sequence[Command]) -> Outcome:
        inputs = Inputs(self.alerts, self.scanner.sessions, commands, starting=not self._applied)
        outcome = step(self._ledger.memory, inputs, now)
        events, rechecked = outcome.events, frozenset[Ref]()
        while outcome.recheck:
            self.scanner.recheck(outcome.recheck - rechecked, now)
            self.scanner.settle(now)
            rechecked |= outcome.recheck
            inputs = Inputs(self.alerts, self.scanner.sessions, rechecked=rechecked)
            outcome = step(outcome.memory, inputs, now)
            events += outcome.events
        self._applied = self.alerts
        self._ledger.save(outcome.memory, events)  # Before anything is shown.
        return replace(outcome, events=events)

    def _plan(self, outcome: Outcome, now: float) -> None:
        leases = [lease for lease in outcome.memory.live.values() if lease.phase is not Phase.QUIET]
        sessions = self.scanner.sessions.values()
        self._step_at = outcome.deadline or inf
        self._urgent = {x.key.ref for x in leases if x.phase in (Phase.PENDING, Phase.SHOWN)}
        # Timers stand still while the machine sleeps, so a lease's must be short too.
        if leases or any(
            session.liveness is Liveness.ALIVE or listing.state_of(session, now) is State.WORKING
            for session in sessions
        ):
            self._tidy_at = self._tidied_at + TIDY
        else:
            oldest = min((session.active_at for session in sessions), default=inf)
            self._tidy_at = max(oldest + RECENT + 1, now + TIDY)
