"""Whether anything wakes the monitor in a minute in which no agent is live."""

import time
from collections.abc import Iterator

from benchmarks import counters, history, observer
from benchmarks.bench import Bench, scratch_home
from benchmarks.results import Row, Target
from tests.support.running import Running

_WARM_UP_SECONDS = 2.0  # Seconds.


def measure(bench: Bench) -> Iterator[Row]:
    seconds = 2 * bench.effort.idle
    with scratch_home() as home:
        history.build(home, bench.size)
        with Running(home, **bench.env) as monitor:
            counters.wait_until_idle(monitor.pid)
            time.sleep(_WARM_UP_SECONDS)
            pids = (monitor.pid, bench.observer.pid)
            before = list(map(counters.wakeups, pids))
            time.sleep(seconds)
            woken, floor = (counters.wakeups(pid) - n for pid, n in zip(pids, before, strict=True))
    yield Row(f"Wake-ups in {seconds} s, no agent live", "", woken, floor, observer.NAME, Target(0))
