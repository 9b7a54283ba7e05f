"""CPU to start, beside `find` asking the same tree which transcripts are recent."""

import os
import resource
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import counters, history, live
from benchmarks.bench import Bench, Effort, scratch_home
from benchmarks.results import Result, Row, Target
from tests.support.running import TIMEOUT, Running, environment

_START, _EACH_FILE = Target(8, of_ratio=True), Target(2, of_ratio=True)
_GROWTH = 10  # Times.


class _Costs(NamedTuple):
    """In seconds of CPU. Work that is merely put off until after `ready` shows in `settled`."""

    find: float
    ready: float
    settled: float


def measure(bench: Bench) -> Iterator[Row]:
    find, ready, settled = (cost * 1000 for cost in _costs(bench.home, bench.env, bench.effort))
    yield Row("CPU until ready", "ms", ready, find, "find -newer", _START)
    yield Row("CPU until settled", "ms", settled, find, "find -newer", _START)


def growth(size: int, effort: Effort) -> Result:
    """What each further file costs, which leaves out the start of Python and that of `find`."""
    larger = size * _GROWTH
    with scratch_home() as home, live.ordinary(home):
        history.build(home, size)
        before = _costs(home, {}, effort)
        history.build(home, larger, written=size)
        after = _costs(home, {}, effort)
    find, _, settled = ((b - a) / (larger - size) * 1e6 for a, b in zip(before, after, strict=True))
    row = Row(f"CPU for each file beyond {size:,}", "µs", settled, find, "find -newer", _EACH_FILE)
    return Result(larger, [row], [])


def _costs(home: Path, env: dict[str, str], effort: Effort) -> _Costs:
    # Interleaved, so that a drift in the machine's speed touches both alike.
    rounds = [(_find(home), *_start(home, env)) for _ in range(1 + effort.rounds)]
    del rounds[0]  # It warmed the cache and compiled the bytecode.
    return _Costs(*map(median, zip(*rounds, strict=True)))


class _Timed(Running):
    cpu_at_ready: float | None = None

    def _parse(self, line: str) -> None:
        # Read as the line arrives: by the time that a poll saw it, the monitor would have gone on.
        if self.cpu_at_ready is None and '"ready"' in line:
            self.cpu_at_ready = counters.cpu_seconds(self.pid)
        super()._parse(line)


def _start(home: Path, env: dict[str, str]) -> tuple[float, float]:
    with _Timed(home, **env) as monitor:
        assert monitor.cpu_at_ready is not None, "the `ready` line has changed its form"
        counters.wait_until_idle(monitor.pid)
        return monitor.cpu_at_ready, counters.cpu_seconds(monitor.pid)


def _find(home: Path) -> float:
    boundary, moment = home.with_name("boundary"), time.time() - history.RECENT
    boundary.touch()
    os.utime(boundary, (moment, moment))
    before = _children_cpu()
    subprocess.run(
        ["find", *history.roots(home), "-name", "*.jsonl", "-newer", boundary],
        env=environment(home),
        stdout=subprocess.DEVNULL,
        check=True,
        timeout=TIMEOUT,
    )
    return _children_cpu() - before


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
