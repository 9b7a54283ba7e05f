"""What a run leaves for the oracle. Times are real ones, unless they are called wall times."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from math import inf

# Seconds. The monitor's settings,
DELAY = 0.3
BURST_WINDOW = 1.0
FRESH_FOR = 20 * 60.0
# and how long anything may take while neither it nor dunst is out of action.
TIMEOUT = 30.0

ALERTS = ("delivered", "folded")
ON_CARD = (*ALERTS, "restored")


class Found(StrEnum):
    """Where a person who waited for a need came upon it."""

    ON_SCREEN = "on screen"
    IN_STATUS = "in status"
    NOWHERE = "nowhere"


@dataclass(slots=True)
class Need:
    """A known answer: from `arose` until `answered` it is true, and from `ended` it is not."""

    lease: str
    project: str
    blocks: bool
    arose: float
    answered: float = inf
    ended: float = inf
    killed: bool = False
    found: Found | None = None  # None if the person answered without waiting.


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    lease: str
    monitor_run: int
    decided: float  # The monitor read the files for it no earlier than this,
    received: float  # and no later than this.
    wall_time: float
    card: str = ""
    reason: str = ""


@dataclass(slots=True)
class MonitorRun:
    """One process of the monitor."""

    ready: float
    killed: float = inf


@dataclass(frozen=True, slots=True)
class DisplayPeriod:
    """A time for which one of dunst's notifications named one project."""

    card: str
    project: str
    start: float
    end: float = inf


@dataclass(slots=True)
class Outage:
    start: float
    end: float = inf


@dataclass(slots=True)
class Record:
    needs: dict[str, Need] = field(default_factory=dict)  # By lease.
    events: list[Event] = field(default_factory=list)
    monitor_runs: list[MonitorRun] = field(default_factory=list)
    outages: list[Outage] = field(default_factory=list)  # They do not overlap.
    disruptions: list[tuple[str, float, float]] = field(default_factory=list)  # From when to when.
    clock_jumps: list[float] = field(default_factory=list)  # Of the clock, past all freshness.
    periods: list[DisplayPeriod] = field(default_factory=list)
    sounds: list[tuple[str, float]] = field(default_factory=list)  # A card, and when.
    left_on_screen: int = 0  # By dunst's own count, once everything was answered.

    def uptime(self, start: float, end: float) -> float:
        if end == inf:
            return inf
        lost = (min(end, outage.end) - max(start, outage.start) for outage in self.outages)
        return end - start - sum(seconds for seconds in lost if seconds > 0)

    def has_outlived(self, need: Need) -> bool:
        return any(need.arose <= leap <= need.ended for leap in self.clock_jumps)
