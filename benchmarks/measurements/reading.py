"""What one more record costs in a transcript of many gigabytes, beside one of a kilobyte."""

import json
import time
from collections.abc import Iterator
from statistics import median

from benchmarks import counters
from benchmarks.bench import Bench
from benchmarks.results import Row, Target
from tests.support.fake_agents import Claude
from tests.support.running import Running
from tests.support.waiting import until

_APPEND = 1024  # Bytes.
_APPENDS = 21  # The median leaves out those that coincide with a periodic look at processes.
_COOLDOWN = 0.15  # Seconds allowed for any further work.
_THE_SAME = Target(1.25, of_ratio=True)


def measure(bench: Bench, monitor: Running) -> Iterator[Row]:
    with Claude(bench.home, "live-small") as small:
        small.prompt()
        time.sleep(_COOLDOWN)
        rounds = []
        for _ in range(_APPENDS):
            rounds.append((*_cost(bench.huge, monitor.pid), *_cost(small, monitor.pid)))
        small.exit()
    read, cpu, small_read, small_cpu = map(median, zip(*rounds, strict=True))
    name = f"1 KiB added to {bench.huge.transcript.stat().st_size / 1e9:.0f} GB"
    yield Row(f"{name}: read", "B", read, small_read, "added to a new file", _THE_SAME)
    yield Row(f"{name}: CPU", "ms", cpu, small_cpu, "added to a new file", _THE_SAME)


def _cost(agent: Claude, pid: int) -> tuple[int, float]:
    block = {"type": "text", "text": ""}
    record = agent.message("tool_use", block)
    block["text"] = "x" * (_APPEND - len(json.dumps(record) + "\n"))
    read, cpu = counters.bytes_read(pid), counters.cpu_seconds(pid)
    agent.append(record)
    until(lambda: counters.bytes_read(pid) - read >= _APPEND, "the append read")
    time.sleep(_COOLDOWN)
    return counters.bytes_read(pid) - read, (counters.cpu_seconds(pid) - cpu) * 1000
