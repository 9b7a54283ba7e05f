"""What it costs to follow agents by their processes and titles, among many other processes."""

import contextlib
import os
import shutil
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks import counters
from benchmarks.bench import Bench, scratch_home
from benchmarks.cards import Cards
from benchmarks.results import Row, Target
from tests.support.gemini import READY, WORKING, Gemini
from tests.support.running import Running
from tests.support.tmux import Terminal, Tmux
from tests.support.waiting import until

_OTHERS, _AGENTS = 500, 8
_KILL, _WORKING, _IDLE = Target(100), Target(1), Target(0)
_WARM_UP_SECONDS = 12.0  # Seconds, in which the last timer of a turn runs out.


def measure(bench: Bench) -> Iterator[Row]:
    if not shutil.which("tmux"):
        return
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(scratch_home())
        for _ in range(_OTHERS):
            other = stack.enter_context(subprocess.Popen(["sleep", "infinity"]))
            stack.callback(other.kill)
        tmux = stack.enter_context(Tmux({"HOME": str(home), "PATH": os.environ["PATH"]}))
        monitor = stack.enter_context(Running(home, **bench.env))
        (program := home / "gemini").symlink_to(shutil.which("sleep"))
        agents = [_start(home, tmux, program, number) for number in range(_AGENTS)]
        yield _working(bench, monitor, tmux, agents)
        cards = Cards(monitor, bench.desktop)
        for agent, pane in agents:
            _set_title(pane, READY)
            cards.shown_after(agent.say)
            cards.withdrawn_after(agent.cancel_a_prompt)
        yield _idle(bench, monitor)
        yield from _kills(cards, agents)


def _start(home: Path, tmux: Tmux, program: Path, number: int) -> tuple[Gemini, Terminal]:
    agent = Gemini(home, time.time, f"shop-{number}")
    os.makedirs(agent.project, exist_ok=True)
    pane = tmux.open([program, "infinity"], agent.project)
    until(lambda: psutil.Process(pane.pid).name() == program.name, "the stand-in start")
    return agent, pane


def _set_title(pane: Terminal, title: str) -> None:
    pane.tmux.run("select-pane", "-t", pane.pane, "-T", title)


def _working(
    bench: Bench, monitor: Running, tmux: Tmux, agents: list[tuple[Gemini, Terminal]]
) -> Row:
    """Each has a call open, which is when titles are read most often."""
    for agent, pane in agents:
        _set_title(pane, WORKING)
        agent.prompt()
        agent.call("make test")
    time.sleep(3)
    server, own = int(tmux.run("display-message", "-p", "#{pid}")), psutil.Process(monitor.pid)

    def spent() -> float:
        times = own.cpu_times()
        children = times.children_user + times.children_system
        return children + counters.cpu_seconds(monitor.pid) + counters.cpu_seconds(server)

    began, before = time.monotonic(), spent()
    time.sleep(bench.effort.idle)
    share = 100 * (spent() - before) / (time.monotonic() - began)
    return Row("CPU with eight working agents' titles read", "%", share, 0, "", _WORKING)


def _idle(bench: Bench, monitor: Running) -> Row:
    time.sleep(_WARM_UP_SECONDS)
    before = counters.wakeups(monitor.pid)
    time.sleep(bench.effort.idle)
    woken = counters.wakeups(monitor.pid) - before
    return Row(f"Wake-ups in {bench.effort.idle} s, eight agents idle", "", woken, 0, "", _IDLE)


def _kills(cards: Cards, agents: list[tuple[Gemini, Terminal]]) -> Iterator[Row]:
    samples, floors = [], []
    for agent, pane in agents:
        agent.prompt()
        cards.shown_after(agent.say)
        time.sleep(0.3)
        with subprocess.Popen(["sleep", "infinity"]) as bare:
            killed = time.time()
            bare.kill()
            bare.wait()
            floors.append(time.time() - killed)
        killed = time.time()
        samples.append(
            cards.withdrawn_after(lambda p=pane: os.kill(p.pid, signal.SIGKILL)) - killed
        )
    for name, pick, target in (("median", statistics.median, None), ("slowest", max, _KILL)):
        figure, floor = 1000 * pick(samples), 1000 * pick(floors)
        yield Row(f"Kill to withdrawal, {name}", "ms", figure, floor, "waiting for a child", target)
