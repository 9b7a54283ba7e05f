"""Which measurements are taken, under what names, and in what order."""

import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from benchmarks.bench import REFERENCE_SIZE, Effort, prepared
from benchmarks.measurements import (
    answering,
    commands,
    crowd,
    dashboard,
    hosts,
    idle,
    island,
    latency,
    memory,
    page,
    processes,
    reading,
    resting,
    returning,
    slow_disk,
    startup,
)
from benchmarks.results import Result, Row
from tests.support.running import Running

# These are given the bench, and start their own monitors.
_ALONE = {
    "startup": startup.measure,
    "resting": resting.measure,
    "processes": processes.measure,
    "returning": returning.measure,
    "island": island.measure,
    "page": page.measure,
    "answering": answering.measure,
    "hosts": hosts.measure,
}
# These share one monitor too. Memory is last, so that it shows what the rest left.
_TOGETHER = {
    "latency": latency.measure,
    "reading": reading.measure,
    "commands": commands.measure,
    "idle": idle.measure,
    "memory": memory.measure,
}
# The history's size is nothing to these, so they are taken at one size only.
_ONCE = {"resting", "processes", "returning", "island", "page", "answering", "hosts", "commands"}
# These write histories of their own, and return a result.
_STANDALONE = {
    "append-json": crowd.with_json,
    "append-table": crowd.with_the_table,
    "dashboard": dashboard.measure,
    "first-walk": slow_disk.at_the_start,
    "later-walk": slow_disk.after_a_suspension,
}
NAMES = (*_ALONE, *_TOGETHER, *_STANDALONE, "growth")


def run(names: Collection[str], sizes: Sequence[int], effort: Effort) -> Iterator[Result]:
    main_size = REFERENCE_SIZE if REFERENCE_SIZE in sizes else max(sizes)
    for size in sizes:
        wanted = {*names} & {*_ALONE, *_TOGETHER}
        if wanted := wanted if size == main_size else wanted - _ONCE:
            yield _on_the_bench(wanted, size, effort)
    for name, measure in {
        **_STANDALONE,
        "growth": partial(startup.growth, main_size, effort),
    }.items():
        if name in names:
            _progress(name)
            yield measure()


def _on_the_bench(names: Collection[str], size: int, effort: Effort) -> Result:
    rows: list[Row] = []
    _progress(f"writing {size:,} transcripts")
    with prepared(size, effort) as bench:
        for name in [name for name in _ALONE if name in names]:
            _progress(name)
            rows += _ALONE[name](bench)
        with Running(bench.home, **bench.env) as monitor:
            for name in [name for name in _TOGETHER if name in names]:
                _progress(name)
                rows += _TOGETHER[name](bench, monitor)
    if size != REFERENCE_SIZE:
        rows = [replace(row, target=None) for row in rows]
    return Result(size, rows, monitor.stderr.splitlines())


def _progress(step: str) -> None:
    if sys.stderr.isatty():
        print(step, file=sys.stderr)
