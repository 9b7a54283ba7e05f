"""How much is read when a transcript of gigabytes grows by one record."""

import json
import time
from collections.abc import Iterator
from statistics import median

from benchmarks import counters
from benchmarks.bench import Bench
from benchmarks.results import Row
from tests.support.pretend import Claude
from tests.support.running import Running
from tests.support.waiting import until

_APPEND = 1024  # Bytes.
_APPENDS = 9  # The median leaves out those that coincide with a periodic look at processes.
_AFTERMATH = 0.1  # Seconds allowed for any further reads.


def measure(bench: Bench, monitor: Running) -> Iterator[Row]:
    read = median(_read_for_an_append(bench.huge, monitor.pid) for _ in range(_APPENDS))
    gibibytes = bench.huge.transcript.stat().st_size / 2**30
    yield Row(f"Read for 1 KiB added to {gibibytes:.0f} GiB", "B", read, _APPEND, "the append")


def _read_for_an_append(agent: Claude, pid: int) -> int:
    block = {"type": "text", "text": ""}
    record = agent.message("tool_use", block)
    block["text"] = "x" * (_APPEND - len(json.dumps(record) + "\n"))
    before = counters.bytes_read(pid)
    agent.append(record)
    until(lambda: counters.bytes_read(pid) - before >= _APPEND, "the append read")
    time.sleep(_AFTERMATH)
    return counters.bytes_read(pid) - before
