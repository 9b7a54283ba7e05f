"""What an append costs beside 2,000 recent sessions, and beside 20."""

import contextlib
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import counters, history, terminal
from benchmarks.bench import scratch_home
from benchmarks.results import Result, Row, Target
from tests.support.fake_agents import Claude
from tests.support.running import COMMAND, Running, yourturn
from tests.support.waiting import until

FEW, MANY = 20, 2_000
_TARGET = Target(2, of_ratio=True)
_ROUNDS = 8


class _Monitor(NamedTuple):
    pid: int
    shows: Callable[[str], bool]


class Scene(NamedTuple):
    home: Path
    monitor: _Monitor
    working: Claude
    blocked: Claude


_Start = Callable[[Path], contextlib.AbstractContextManager[_Monitor]]


def with_json() -> Result:
    return _measure("--json", printing_json)


def with_the_table() -> Result:
    return _measure("the table", _drawing_the_table)


def _measure(output: str, start: _Start) -> Result:
    with beside(MANY, start) as many, beside(FEW, start) as few:
        pids = [many.monitor.pid, few.monitor.pid]
        before = list(map(counters.cpu_seconds, pids))
        # In turn, so that a drift in the machine's speed touches both alike.
        appends = sum(1 for _ in zip(_work(many), _work(few), strict=True))
        # All that was spent meanwhile, so that work which is put off is counted too.
        spent = [counters.cpu_seconds(pid) - then for pid, then in zip(pids, before, strict=True)]
    figure, floor = (seconds / appends * 1000 for seconds in spent)
    name = f"CPU for an append, with {output}"
    return Result(MANY, [Row(name, "ms", figure, floor, f"beside {FEW} sessions", _TARGET)], [])


@contextlib.contextmanager
def beside(sessions: int, start: _Start) -> Iterator[Scene]:
    with scratch_home() as home, Claude(home, "api") as working, Claude(home, "web") as blocked:
        history.build(home, sessions, all_recent=True)
        working.prompt()
        blocked.prompt()
        blocked.ask_approval()
        with start(home) as monitor:
            until(lambda: len(json.loads(_status(home))["sessions"]) == sessions + 2, "all listed")
            until(lambda: monitor.shows(blocked.title), "the first drawing")
            counters.wait_until_idle(monitor.pid)
            yield Scene(home, monitor, working, blocked)
            until(lambda: monitor.shows(blocked.title), "the last title")


def rename(agent: Claude, title: str) -> None:
    agent.title = title
    agent.append({"type": "ai-title", "aiTitle": title, "sessionId": agent.id})


def _work(scene: Scene) -> Iterator[None]:
    """Yields after each append. One in five renames the session at the top of the table."""
    _, monitor, working, blocked = scene

    def call() -> None:
        working.call("Bash", command="make")

    for number in range(_ROUNDS):
        retitle = partial(rename, blocked, f"Round {number}")
        for append in (retitle, call, working.result, call, working.result):
            read = counters.bytes_read(monitor.pid)
            append()
            until(lambda read=read: counters.bytes_read(monitor.pid) > read, "the append read")
            counters.wait_until_idle(monitor.pid)
            yield


def _status(home: Path) -> str:
    return yourturn(home, "status", "--json").stdout


@contextlib.contextmanager
def printing_json(home: Path) -> Iterator[_Monitor]:
    with Running(home) as monitor:
        yield _Monitor(monitor.pid, lambda text: text in _status(home))


@contextlib.contextmanager
def _drawing_the_table(home: Path) -> Iterator[_Monitor]:
    with terminal.running(COMMAND, home) as screen:
        yield _Monitor(screen.pid, screen.shows)
