"""Many hosts behind a real sshd each: what they cost when quiet, and how soon a reply counts."""

import contextlib
import json
import math
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks import counters, observer
from benchmarks.bench import DELAY, RULES, Bench
from benchmarks.cards import Cards
from benchmarks.results import Row, Target
from tests.hosts.machines import PROGRAMS, Machine, Network
from tests.support.fake_agents import Claude, end, fake_process
from tests.support.running import Running, environment, yourturn
from tests.support.waiting import until

_HOSTS, _SESSIONS = 20, 25
_MAX_IDLE_SECONDS = 20  # Seconds: two of the monitor's slowest rounds.
_MAX_TURNS = 60
_PAUSE = 0.06  # Seconds. Nobody replies while the card is still being drawn.
_TAIL = "tail -f over the same ssh"


def measure(bench: Bench) -> Iterator[Row]:
    if not all(shutil.which(name.replace("_", "-")) for name in PROGRAMS):
        print("Hosts are not measured, as OpenSSH's server or client is missing.", file=sys.stderr)
        return
    with contextlib.ExitStack() as stack:
        network = stack.enter_context(Network(bench.scratch / "network"))
        # The hosts' sessions share these, or a benchmark would need 500 processes.
        processes = [fake_process() for _ in range(_SESSIONS)]
        for process in processes:
            stack.callback(end, process)
        machines = [network.add(f"box{number}") for number in range(_HOSTS)]
        agents = [_working(machine.home, process) for process in processes for machine in machines]
        home = bench.scratch / "desk"
        network.configure(home, f"delay = {DELAY}", RULES)
        monitor = stack.enter_context(Running(home, **bench.env, **network.env))
        until(lambda: _alive(home) == len(agents), monitor.report, timeout=120)
        yield from _quiet(bench, monitor, machines[0])
        floor = stack.enter_context(_tailing(network, machines[0]))
        yield from _withdrawals(bench, Cards(monitor, bench.desktop), agents, floor)
        assert _alive(home) == len(agents), f"a link was lost:\n{monitor.stderr}"


def _working(home: Path, process: subprocess.Popen[bytes]) -> Claude:
    agent = Claude(home, f"live-{process.pid}", registry=False)
    agent.process, agent.claim = process, home / ".claude" / "sessions" / "new.json"
    agent.claim.parent.mkdir(parents=True, exist_ok=True)
    agent.adopt(process.pid)
    agent.prompt()
    return agent


def _alive(home: Path) -> int:
    rows = json.loads(yourturn(home, "status", "--json").stdout)["sessions"]
    return sum(row["alive"] is True for row in rows)


@contextlib.contextmanager
def _tailing(network: Network, machine: Machine) -> Iterator[Callable[[], float]]:
    """Gives a function that times a line from a host's file to here."""
    file = machine.home / "tailed"
    file.touch()
    command = [network.ssh, "-oBatchMode=yes", machine.name, "tail", "-f", file]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(machine.home), **pipes) as tail:

        def time_an_append() -> float:
            began = time.time()
            with file.open("ab") as appended:
                appended.write(b"{}\n")
            assert tail.stdout.readline(), f"{_TAIL} ended"
            return time.time() - began

        try:
            time_an_append()  # It is connected.
            yield time_an_append
        finally:
            tail.kill()


def _withdrawals(
    bench: Bench, cards: Cards, agents: Sequence[Claude], floor: Callable[[], float]
) -> Iterator[Row]:
    withdrawals, floors = [], []
    for agent in islice(cycle(agents), min(bench.effort.turns, _MAX_TURNS)):
        cards.shown_after(agent.finish)
        time.sleep(_PAUSE)
        floors.append(floor())
        replied = time.time()
        withdrawals.append(cards.withdrawn_after(agent.prompt) - replied)
    for rank, target in ((50, None), (95, Target(100))):
        figure, least = (
            sorted(each)[math.ceil(len(each) * rank / 100) - 1] * 1000
            for each in (withdrawals, floors)
        )
        yield Row(
            f"Withdrawal on one of {_HOSTS} hosts, p{rank}", "ms", figure, least, _TAIL, target
        )


def _quiet(bench: Bench, monitor: Running, machine: Machine) -> Iterator[Row]:
    clients = [
        child.pid for child in psutil.Process(monitor.pid).children() if child.name() == "ssh"
    ]
    feed = next(p.pid for p in machine.processes() if p.cmdline()[-1:] == ["feed"])
    groups = [monitor.pid], clients, [feed], [bench.observer.pid]

    def used() -> list[float]:
        return [sum(map(counters.cpu_seconds, pids)) for pids in groups]

    began, before = time.monotonic(), used()
    time.sleep(min(bench.effort.idle, _MAX_IDLE_SECONDS))
    after, elapsed = used(), time.monotonic() - began
    *shares, floor = (100 * (b - a) / elapsed for a, b in zip(before, after, strict=True))
    names = (f"with {_HOSTS} hosts of {_SESSIONS} sessions", "of their ssh clients", "of one feed")
    for name, share, target in zip(names, shares, (Target(1), None, None), strict=True):
        yield Row(f"Idle CPU {name}", "%", share, floor, observer.NAME, target)
