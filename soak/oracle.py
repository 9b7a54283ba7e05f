"""Judges a record. It goes by order wherever it can, since load changes times and not order."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import accumulate
from math import inf
from typing import NamedTuple

from soak.record import ALERTS, DELAY, FRESH_FOR, ON_CARD, TIMEOUT, Event, Found, Need, Record

# Seconds.
_ROUNDING = 0.002  # Of an event's time.
_KILL_NOTICED = 2.0  # A kill raises no file event, and is found by asking.


class ViolationKind(StrEnum):
    FALSE = "false"
    REPEATED = "repeated"
    STALE = "stale"
    MISSED = "missed"
    # The misses that are allowed.
    DOWN = "arose while the monitor was down"
    OUTLIVED = "outlived its freshness"
    CUT_SHORT = "cut short by a crash"


FAULTS = (ViolationKind.FALSE, ViolationKind.REPEATED, ViolationKind.STALE, ViolationKind.MISSED)


class Violation(NamedTuple):
    verdict: ViolationKind
    subject: str  # A lease or a card.
    why: str = ""
    on_screen: bool = False  # Otherwise the events show it.
    witness: str = ""  # Another lease, whose alert is the proof.


def find_violations(record: Record) -> list[Violation]:
    oracle = _Oracle(record)
    checks = (
        oracle.false_events(),
        oracle.repeated_events(),
        oracle.stale_events(),
        oracle.misses(),
        oracle.periods(),
        oracle.sounds(),
    )
    return [violation for check in checks for violation in check]


class _Witnesses:
    """Pairs of a cause and its effect. An effect proves that the monitor had got past its cause."""

    def __init__(self, pairs: Iterable[tuple[float, float]]) -> None:
        ordered = sorted(pairs)
        self._causes = [cause for cause, _ in ordered]
        self._earliest = [*accumulate((e for _, e in reversed(ordered)), min, initial=inf)][::-1]

    def past(self, moment: float) -> float:
        """The first effect of anything caused after `moment`."""
        return self._earliest[bisect_right(self._causes, moment)]


class _Oracle:
    def __init__(self, record: Record) -> None:
        self.record, self.needs = record, record.needs
        self.events_by_lease: defaultdict[str, list[Event]] = defaultdict(list)
        last_words = [monitor_run.ready for monitor_run in record.monitor_runs]
        for event in record.events:
            self.events_by_lease[event.lease].append(event)
            last_words[event.monitor_run] = event.decided - _ROUNDING
        # A killed monitor may have acted on events that it had not yet printed.
        self.unreported = list(
            zip(last_words, (x.ready for x in record.monitor_runs[1:]), strict=False)
        )
        self.alerts = _Witnesses(
            (self.needs[event.lease].arose, event.decided)
            for event in record.events
            if event.name in ALERTS and event.lease in self.needs
        )

    def false_events(self) -> Iterator[Violation]:
        for lease, events in self.events_by_lease.items():
            need, armed = self.needs.get(lease), -inf
            for event in events:
                if event.name == "pending":
                    armed = event.decided
                if event.name not in ON_CARD:
                    continue
                if not need:
                    why = "no agent had this need"
                elif event.decided > need.ended + _ROUNDING:
                    why = "it had been answered"
                elif event.name in ALERTS and event.decided - armed < DELAY - _ROUNDING:
                    why = "its delay was not over"
                elif event.name == "delivered" and event.decided > need.arose + FRESH_FOR + 1:
                    why = "it was no longer fresh"
                else:
                    continue
                yield Violation(ViolationKind.FALSE, lease, f"{event.name}, but {why}")

    def repeated_events(self) -> Iterator[Violation]:
        for lease, events in self.events_by_lease.items():
            if "delivered" in [event.name for event in events if event.name in ON_CARD][1:]:
                yield Violation(
                    ViolationKind.REPEATED, lease, "it interrupted after it had been shown"
                )

    def stale_events(self) -> Iterator[Violation]:
        for lease, need in self.needs.items():
            events = self.events_by_lease[lease]
            proof = self.alerts.past(need.ended + _KILL_NOTICED * need.killed)
            for shown, after in zip(events, [*events[1:], None], strict=False):
                if shown.name not in ON_CARD:
                    continue
                same_life = after and after.monitor_run == shown.monitor_run
                end = (
                    after.decided
                    if after and same_life
                    else self.record.monitor_runs[shown.monitor_run].killed
                )
                if end > proof + _ROUNDING:
                    why = "a later need was announced before it went"
                    yield Violation(ViolationKind.STALE, lease, why, witness=self.announced(proof))
                elif self.record.uptime(need.ended, end) > TIMEOUT:
                    yield Violation(ViolationKind.STALE, lease, "it was not withdrawn in time")

    def announced(self, moment: float) -> str:
        """The lease that alerted then, and arose last."""
        alerts = {e.lease for e in self.record.events if e.name in ALERTS and e.decided == moment}
        return max(alerts & self.needs.keys(), key=lambda lease: self.needs[lease].arose)

    def misses(self) -> Iterator[Violation]:
        for lease, need in self.needs.items():
            events = self.events_by_lease[lease]
            if any(_is_premature(event, need, self.record) for event in events):
                yield Violation(ViolationKind.MISSED, lease, "it was dropped while it was true")
            elif need.found is Found.NOWHERE:
                shown = any(event.name in ON_CARD for event in events)
                yield Violation(
                    ViolationKind.MISSED, lease, "the person waited in vain", on_screen=shown
                )
            elif need.found is Found.IN_STATUS or (
                need.found and not any(event.name in ALERTS for event in events)
            ):
                excuse = self.excuse(need, events)
                yield Violation(
                    excuse or ViolationKind.MISSED, lease, "" if excuse else "nothing excuses it"
                )

    def excuse(self, need: Need, events: list[Event]) -> ViolationKind | None:
        on_screen = need.found is Found.ON_SCREEN
        if self.record.has_outlived(need) and (on_screen or not need.blocks):
            return ViolationKind.OUTLIVED
        quiet = next((e for e in events if e.name in ("baselined", "restored")), None)
        if not quiet or need.arose > self.record.monitor_runs[quiet.monitor_run].ready:
            return None
        if quiet.name == "restored" and not on_screen:
            return None
        if quiet.name == "restored" and (quiet is not events[0] or not need.blocks):
            return ViolationKind.CUT_SHORT
        killed = (
            self.record.monitor_runs[quiet.monitor_run - 1].killed if quiet.monitor_run else -inf
        )
        overlooked = quiet is not events[0] or self.alerts.past(need.arose) < killed
        return None if overlooked or (need.blocks and not on_screen) else ViolationKind.DOWN

    def periods(self) -> Iterator[Violation]:
        members: dict[tuple[str, str], Event] = {}  # The last word on a project on a card.
        born: dict[str, float] = {}
        for event in self.record.events:
            if event.card and event.lease in self.needs:
                members[event.card, self.needs[event.lease].project] = event
                born.setdefault(event.card, event.decided - _ROUNDING)
        cards = _Witnesses((born[s.card], s.start) for s in self.record.periods if s.card in born)
        for period in self.record.periods:
            last, what = members.get((period.card, period.project)), f"it named {period.project}"
            if not last and not self.is_unreported(period.start):
                yield Violation(
                    ViolationKind.FALSE, period.card, f"{what}, which was not on it", True
                )
                continue
            over = self.needs[last.lease].ended if last else period.start
            proof = inf
            if (
                last
                and last.name == "withdrawn"
                and period.end < self.record.monitor_runs[last.monitor_run].killed
            ):
                # One new card may overtake a withdrawal on the way to dunst, but not the next.
                proof = cards.past(cards.past(last.decided))
            if period.end > proof or self.record.uptime(over, period.end) > TIMEOUT:
                yield Violation(ViolationKind.STALE, period.card, f"{what} for too long", True)
        if count := self.record.left_on_screen:
            yield Violation(ViolationKind.STALE, "dunst", f"it displays {count} at the end", True)

    def sounds(self) -> Iterator[Violation]:
        due = Counter(event.card for event in self.record.events if event.name == "delivered")
        due.update(
            {card for card, moment in self.record.sounds if self.is_unreported(moment)} - {*due}
        )
        joined_unreported = {
            card
            for card, moment in self.record.sounds
            if self.is_unreported(moment) and self.has_unannounced_blocker(card)
        }
        due.update(joined_unreported)
        for card in Counter(card for card, _ in self.record.sounds) - due:
            yield Violation(
                ViolationKind.REPEATED, card, "it sounded more often than it interrupted", True
            )

    def has_unannounced_blocker(self, card: str) -> bool:
        """Only a blocking need makes a card sound again, and a crash may have hidden its event."""
        return any(
            need.blocks
            and any(event.card == card for event in self.events_by_lease[lease])
            and not any(event.name in ALERTS for event in self.events_by_lease[lease])
            for lease, need in self.needs.items()
        )

    def is_unreported(self, moment: float) -> bool:
        return any(start <= moment <= end for start, end in self.unreported)


def _is_premature(event: Event, need: Need, record: Record) -> bool:
    """A need whose file has gone for a moment may leave its card, if it comes back."""
    if event.name != "withdrawn" or event.received >= need.answered or event.reason == "gone":
        return False
    return not (event.reason == "expired" and record.has_outlived(need) and not need.blocks)
