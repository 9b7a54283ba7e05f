"""The commands that hooks and status bars run all day, beside an interpreter that does nothing."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench
from benchmarks.results import Row, Target
from tests.support.running import Running, environment

_ROUNDS = 31
_STATUS = b'{"session_id": "1", "rate_limits": {"five_hour": {"used_percentage": 9}}}'


def measure(bench: Bench, monitor: Running) -> Iterator[Row]:
    program = str(Path(sys.executable).with_name("yourturn"))
    commands = {
        "bare": [sys.executable, "-c", "pass"],
        "report": [program, "report", "--provider", "job", "--session", "1", "--state", "closed"],
        "statusline": [program, "statusline"],
        "hook": [program, "hook"],
        "status --format": [program, "status", "--format", "tmux"],
        "status": [program, "status"],
    }
    env = environment(bench.home)

    def timed(command: list[str]) -> float:
        began = time.perf_counter()
        subprocess.run(command, input=_STATUS, env=env, stdout=subprocess.DEVNULL, check=True)
        return (time.perf_counter() - began) * 1000

    rounds = [[timed(command) for command in commands.values()] for _ in range(_ROUNDS)]
    bare, report, line, hook, bar, status = map(median, zip(*rounds, strict=True))
    yield Row("report", "ms", report, bare, "a bare interpreter", Target(3, of_ratio=True))
    yield Row("statusline", "ms", line, bare, "a bare interpreter", Target(3, of_ratio=True))
    yield Row("hook, answers off", "ms", hook, bare, "a bare interpreter", Target(3, of_ratio=True))
    yield Row("status --format", "ms", bar, bare, "a bare interpreter", Target(5, of_ratio=True))
    yield Row("status", "ms", status, bare, "a bare interpreter", Target(9, of_ratio=True))
