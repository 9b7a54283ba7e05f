"""Resident memory, beside that of an interpreter that does nothing."""

import subprocess
import sys
from collections.abc import Iterator

from benchmarks import counters
from benchmarks.bench import Bench
from benchmarks.results import Row, Target
from tests.support.running import Running, environment

_TARGET = Target(60)
_MEGABYTE = 10**6


def measure(bench: Bench, monitor: Running) -> Iterator[Row]:
    with subprocess.Popen(
        [sys.executable, "-c", "import sys; print(flush=True); sys.stdin.read()"],
        env=environment(bench.home),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as bare:
        assert bare.stdout
        bare.stdout.readline()
        for name, peak, target in (("after the run", False, _TARGET), ("at its peak", True, None)):
            figure = counters.resident_bytes(monitor.pid, peak=peak) / _MEGABYTE
            floor = counters.resident_bytes(bare.pid, peak=peak) / _MEGABYTE
            yield Row(f"Memory {name}", "MB", figure, floor, "a bare interpreter", target)
