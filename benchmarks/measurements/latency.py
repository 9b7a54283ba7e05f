"""How late a card appears beyond its delay, and how long it outlasts the reply."""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

from benchmarks import observer
from benchmarks.bench import DELAY, Bench
from benchmarks.cards import Cards
from benchmarks.results import Row, Target
from tests.support.running import Running

_ALERT, _WITHDRAWAL = Target(50), Target(20)  # For the 99th percentile.
_READING_TIME = 0.06  # Seconds. Nobody replies while the card is still being drawn.


def measure(bench: Bench, monitor: Running) -> Iterator[Row]:
    cards = Cards(monitor, bench.desktop)
    alerts, withdrawals, floors = [], [], []
    for agent in islice(cycle(bench.agents), bench.effort.turns):
        due = time.time() + DELAY
        alerts.append(cards.shown_after(agent.finish) - due)
        time.sleep(_READING_TIME)
        floors.append(bench.observer.time_an_append())
        replied = time.time()
        withdrawals.append(cards.withdrawn_after(agent.prompt) - replied)
    assert min(alerts) >= 0, "a card appeared before its delay was over"
    for name, samples, bound in (
        ("Alert beyond its delay", alerts, _ALERT),
        ("Withdrawal", withdrawals, _WITHDRAWAL),
    ):
        for rank, target in ((50, None), (99, bound)):
            figure, floor = (_percentile(each, rank) * 1000 for each in (samples, floors))
            yield Row(f"{name}, p{rank}", "ms", figure, floor, observer.NAME, target)


def _percentile(samples: Sequence[float], rank: int) -> float:
    """By nearest rank, so it is always a time that was seen."""
    return sorted(samples)[math.ceil(len(samples) * rank / 100) - 1]
