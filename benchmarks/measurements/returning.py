"""From a click on a card to the focus on its pane, beside the bare commands that do the same."""

import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

from benchmarks.bench import Bench
from benchmarks.results import Row, Target
from tests.support import screen as screens
from tests.support.pretend import Claude
from tests.support.running import Running, environment
from tests.support.tmux import Tmux
from tests.support.waiting import until

_TARGET = Target(150)
_CLICKS = 15
_STAY = 0.3  # Seconds. Leaving before the focus is read back would delay the next return.


def measure(bench: Bench) -> Iterator[Row]:
    desktop = bench.desktop
    if not desktop or not all(map(shutil.which, [*screens.PROGRAMS, "tmux"])):
        return
    env = environment(bench.home, **bench.env)
    with ExitStack() as stack:
        screen, tmux = stack.enter_context(screens.Screen(env)), stack.enter_context(Tmux(env))
        here, there = tmux.open(["cat"], bench.home), tmux.open(["cat"], bench.home)
        _, window = screen.xterm("tmux", "-S", tmux.socket, "attach", "-t", here.pane)
        _, elsewhere = screen.xterm("cat")
        agent = stack.enter_context(Claude(bench.home, "returning"))
        agent.adopt(there.pid)
        stack.callback(agent.exit)
        stack.enter_context(Running(bench.home, **bench.env))
        client = until(lambda: tmux.run("list-clients", "-F", "#{client_tty}").strip())

        def leave() -> None:
            tmux.run("switch-client", "-c", client, "-t", here.pane)
            screen.focus(elsewhere)

        def arrival(began: float) -> float:
            # The window is raised last, and asking for it is part of both figure and floor.
            while screen.active() != window:
                assert time.time() < began + 10, "the click led nowhere"
            return time.time() - began

        clicks, floors = [], []
        for _ in range(_CLICKS):
            leave()
            agent.prompt()
            agent.finish()
            until(lambda: [n for n in desktop.notifications() if "default" in n.actions])
            screen.point_at_notification()
            began = time.time()
            screen.start("xdotool", "click", "--delay", 0, 2)
            clicks.append(arrival(began))
            assert tmux.run("list-clients", "-F", "#{pane_id}").strip() == there.pane
            until(lambda: not desktop.notifications())
            time.sleep(_STAY)
            leave()
            began = time.time()
            tmux.run("switch-client", "-c", client, "-t", there.pane)
            screen.run("wmctrl", "-ia", hex(window))
            floors.append(arrival(began))
    for name, rank in (("median", median), ("slowest", max)):
        figure, floor = rank(clicks) * 1000, rank(floors) * 1000
        yield Row(f"Click to focused pane, {name}", "ms", figure, floor, "tmux and wmctrl", _TARGET)
