"""From a click on a card to the focus on its pane, beside the bare commands that do the same."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from statistics import median
from typing import NamedTuple

from benchmarks.bench import DELAY, RULES, Bench
from benchmarks.results import Row, Target
from tests.hosts import machines
from tests.support import screen as screens
from tests.support.fake_agents import Claude
from tests.support.running import Running, environment, yourturn
from tests.support.tmux import Terminal, Tmux
from tests.support.waiting import until

_CLICKS = 15
_STAY = 0.3  # Seconds. Leaving before the focus is read back would delay the next return.


class _Switch(NamedTuple):
    """The one client of a tmux, with the pane that leads to the agent and another."""

    tmux: Tmux
    wanted: Terminal
    other: Terminal

    def to(self, terminal: Terminal) -> None:
        self.tmux.run("switch-client", "-t", terminal.pane)

    def shown(self) -> str:
        return self.tmux.run("list-clients", "-F", "#{pane_id}").strip()


def measure(bench: Bench) -> Iterator[Row]:
    if not bench.desktop or not all(map(shutil.which, [*screens.PROGRAMS, "tmux"])):
        return
    with screens.Screen(environment(bench.home, **bench.env)) as screen:
        yield from _rows("Click to focused pane", Target(150), bench, screen, _local)
        if all(shutil.which(name.replace("_", "-")) for name in machines.PROGRAMS):
            yield from _rows(
                "Click to an open SSH pane in tmux", Target(300), bench, screen, _remote
            )


def _local(bench: Bench, near: Tmux, stack: ExitStack) -> tuple[Claude, list[_Switch]]:
    switch = _Switch(near, *(near.open(["cat"], bench.home) for _ in range(2)))
    agent = stack.enter_context(Claude(bench.home, "returning"))
    agent.adopt(switch.wanted.pid)
    stack.callback(agent.exit)
    stack.enter_context(Running(bench.home, **bench.env))
    return agent, [switch]


def _remote(bench: Bench, near: Tmux, stack: ExitStack) -> tuple[Claude, list[_Switch]]:
    """The longest way: a pane here, its ssh, and a pane of the tmux on the host."""
    network = stack.enter_context(machines.Network(bench.scratch / "returning"))
    host, home = network.add("build"), bench.scratch / "returning" / "home"
    network.configure(home, f"delay = {DELAY}", RULES)
    far = stack.enter_context(Tmux(environment(host.home)))
    there = _Switch(far, *(far.open(["cat"], host.home) for _ in range(2)))
    login = network.log_in(near, "build")
    login.paste(f"exec tmux -S {far.socket} attach")
    login.press("Enter")
    until(there.shown)
    agent = stack.enter_context(Claude(host.home, "returning"))
    agent.adopt(there.wanted.pid)
    agent.prompt()
    stack.enter_context(Running(home, **bench.env, **network.env))
    until(lambda: "Go to pane" in yourturn(home, "open", "returning", "--dry-run").stdout)
    return agent, [_Switch(near, login, near.open(["cat"], bench.home)), there]


def _rows(
    name: str,
    target: Target,
    bench: Bench,
    screen: screens.Screen,
    arrange: Callable[[Bench, Tmux, ExitStack], tuple[Claude, list[_Switch]]],
) -> Iterator[Row]:
    desktop, clicks, floors = bench.desktop, [], []
    with ExitStack() as stack:
        near = stack.enter_context(Tmux(screen.env))
        first = near.open(["cat"], bench.home)
        _, window = screen.xterm("tmux", "-S", near.socket, "attach", "-t", first.pane)
        _, elsewhere = screen.xterm("cat")
        agent, switches = arrange(bench, near, stack)

        def leave() -> None:
            for switch in switches:
                switch.to(switch.other)
            screen.focus(elsewhere)

        def arrival(began: float) -> float:
            # The window comes after the pane here. Asking is part of figure and floor.
            while screen.active() != window or any(
                s.shown() != s.wanted.pane for s in switches[1:]
            ):
                assert time.time() < began + 10, "the click led nowhere"
            return time.time() - began

        for _ in range(_CLICKS):
            leave()
            agent.prompt()
            agent.finish()
            until(lambda: [n for n in desktop.notifications() if "default" in n.actions])
            screen.point_at_notification()
            began = time.time()
            screen.start("xdotool", "click", "--delay", 0, 2)
            clicks.append(arrival(began))
            assert switches[0].shown() == switches[0].wanted.pane
            until(lambda: not desktop.notifications())
            time.sleep(_STAY)
            leave()
            began = time.time()
            for switch in switches:
                switch.to(switch.wanted)
            screen.run("wmctrl", "-ia", hex(window))
            floors.append(arrival(began))
    for rank, pick in (("median", median), ("slowest", max)):
        figure, floor = pick(clicks) * 1000, pick(floors) * 1000
        yield Row(f"{name}, {rank}", "ms", figure, floor, "tmux and wmctrl", target)
