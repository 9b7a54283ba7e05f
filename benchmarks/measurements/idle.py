"""What it costs while nothing happens, with the live sessions quiet and one card up."""

import time
from collections.abc import Iterator

from benchmarks import counters, observer
from benchmarks.bench import Bench
from benchmarks.cards import Cards
from benchmarks.results import Row, Target
from tests.support.running import Running

_TARGET = Target(0.1)
_COOLDOWN = 0.5  # Seconds allowed for the work of showing the card to end.


def measure(bench: Bench, monitor: Running) -> Iterator[Row]:
    cards, agent = Cards(monitor, bench.desktop), bench.agents[0]
    cards.shown_after(agent.finish)
    time.sleep(_COOLDOWN)
    pids = (monitor.pid, bench.observer.pid)
    began, before = time.monotonic(), _counts(pids)
    time.sleep(bench.effort.idle)
    after, elapsed = _counts(pids), time.monotonic() - began
    cards.withdrawn_after(agent.prompt)  # Which also proves that it was up all along.
    rates = [(last - first) / elapsed for first, last in zip(before, after, strict=True)]
    share, floor_share, wakeups, floor_wakeups = rates
    yield Row("Idle CPU, of one core", "%", share * 100, floor_share * 100, observer.NAME, _TARGET)
    yield Row("Idle wake-ups", "/s", wakeups, floor_wakeups, observer.NAME)


def _counts(pids: tuple[int, int]) -> list[float]:
    return [*map(counters.cpu_seconds, pids), *map(counters.wakeups, pids)]
