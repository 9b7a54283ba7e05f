"""Which measurements are taken, and in what order."""

import sys
from types import ModuleType

from benchmarks.bench import REFERENCE_SIZE, Effort, prepared
from benchmarks.measurements import (
    commands,
    hosts,
    idle,
    island,
    latency,
    memory,
    reading,
    resting,
    returning,
    startup,
)
from benchmarks.results import Result, Row
from tests.support.running import Running

# These start their own monitors: `measure(bench)` yields rows.
_ALONE = (startup, resting, returning, island, hosts)
# These share one: `measure(bench, monitor)`. Memory is last, so that it shows what the rest left.
_TOGETHER = (latency, reading, commands, idle, memory)
# The history's size is nothing to these, so they are taken at the reference size only.
_ONCE = (resting, returning, island, hosts, commands)


def run(size: int, effort: Effort) -> Result:
    rows: list[Row] = []

    def take(measurement: ModuleType, *given: object) -> None:
        if measurement in _ONCE and size != REFERENCE_SIZE:
            return
        _progress(size, measurement.__name__.rpartition(".")[2])
        rows.extend(measurement.measure(*given))

    _progress(size, "writing the history")
    with prepared(size, effort) as bench:
        for measurement in _ALONE:
            take(measurement, bench)
        with Running(bench.home, **bench.env) as monitor:
            for measurement in _TOGETHER:
                take(measurement, bench, monitor)
    return Result(size, rows, monitor.stderr.splitlines())


def _progress(size: int, step: str) -> None:
    if sys.stderr.isatty():
        print(f"{size:,} transcripts: {step}", file=sys.stderr)
