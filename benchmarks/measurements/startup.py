"""CPU to start, beside `find` asking the same tree which transcripts are recent."""

import os
import resource
import subprocess
import time
from collections.abc import Iterator
from statistics import median

from benchmarks import counters, history
from benchmarks.bench import REFERENCE_SIZE, Bench
from benchmarks.results import Row, Target
from tests.support.running import PATIENCE, Running, environment
from tests.support.waiting import until

_TARGET = Target(4, of_ratio=True)
_QUIET = 0.2  # Seconds in which a monitor that has settled uses under a millisecond of CPU.


def measure(bench: Bench) -> Iterator[Row]:
    # Interleaved, so that a drift in the machine's speed touches both alike.
    rounds = [(_find(bench), *_start(bench)) for _ in range(1 + bench.effort.rounds)]
    del rounds[0]  # It warmed the cache and compiled the bytecode.
    floor, ready, settled = (median(column) * 1000 for column in zip(*rounds, strict=True))
    # Over a small history, the ratio is that of Python's start to find's.
    target = _TARGET if bench.size >= REFERENCE_SIZE else None
    yield Row("CPU until ready", "ms", ready, floor, "find -newer", target)
    # Work that is merely put off until after `ready` shows here.
    yield Row("CPU until settled", "ms", settled, floor, "find -newer")


class _Timed(Running):
    cpu_at_ready: float | None = None

    def _parse(self, line: str) -> None:
        # Read as the line arrives: by the time that a poll saw it, the monitor would have gone on.
        if self.cpu_at_ready is None and '"event": "ready"' in line:
            self.cpu_at_ready = counters.cpu_seconds(self.pid)
        super()._parse(line)


def _start(bench: Bench) -> tuple[float, float]:
    with _Timed(bench.home, **bench.env) as monitor:
        assert monitor.cpu_at_ready is not None, "the `ready` line has changed its form"
        until(lambda: _is_quiet(monitor.pid), "the monitor settle")
        return monitor.cpu_at_ready, counters.cpu_seconds(monitor.pid)


def _is_quiet(pid: int) -> bool:
    before = counters.cpu_seconds(pid)
    time.sleep(_QUIET)
    return counters.cpu_seconds(pid) - before < 0.001


def _find(bench: Bench) -> float:
    boundary, moment = bench.scratch / "boundary", time.time() - history.RECENT
    boundary.touch()
    os.utime(boundary, (moment, moment))
    before = _children_cpu()
    subprocess.run(
        ["find", *history.roots(bench.home), "-name", "*.jsonl", "-newer", boundary],
        env=environment(bench.home),
        stdout=subprocess.DEVNULL,
        check=True,
        timeout=PATIENCE,
    )
    return _children_cpu() - before


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
