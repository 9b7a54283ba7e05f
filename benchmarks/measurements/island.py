"""What the island costs under the real monitor, beside a bare Qt window on the same display.

It has a home of its own, since it never sees the history. A card counts as painted when its first
frame has changed a pixel of the display.
"""

import contextlib
import importlib.util
import statistics
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import counters
from benchmarks.bench import DELAY, RULES, Bench
from benchmarks.display import IN_THE_BARE_WINDOW, Display, bare_window
from benchmarks.results import Row, Target
from tests.support.fake_agents import Claude
from tests.support.running import Running, environment, islands_of, paths
from tests.support.waiting import until
from yourturn.state import inbox

_FLOOR, _WRITER = "a bare Qt window", "writing those changes"
_MEMORY, _STILL, _WORKING, _PAINTED = Target(90), Target(0.1), Target(1), Target(100)
_BUSY = Target(5)
_CHANGES = 10  # Of activity, each second.
_AGENTS = 8  # Which make those changes in turn.
_MEGABYTE = 10**6
_MAX_TURNS = 20
_MAX_BUSY_SECONDS = 20  # Seconds.
_COOLDOWN = 0.5  # Seconds allowed for motion to end.
_BELOW_THE_PILL = (640, 40)


def measure(bench: Bench) -> Iterator[Row]:
    if not bench.desktop or not importlib.util.find_spec("PySide6"):
        print("The island is not measured: it needs Xvfb and PySide6-Essentials.", file=sys.stderr)
        return
    home = bench.scratch / "island-home"
    settings = home / ".config" / "yourturn" / "config.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text(
        f'[alerts]\ndelay = {DELAY}\nsurface = "island"\nsound = false\n[island]\npeek = 0\n{RULES}'
    )
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        display = enter(contextlib.closing(Display(bench.env["DISPLAY"])))
        bare = enter(bare_window(environment(home, QT_XCB_GL_INTEGRATION="none", **bench.env)))
        agent = enter(Claude(home, "island"))
        agent.prompt()
        monitor = enter(Running(home, **bench.env))
        pids = (until(lambda: _island_of(monitor), "the island start"), bare.pid)
        until(lambda: display.pixel(_BELOW_THE_PILL[0], 10), "the pill")

        def toggle() -> None:
            assert bare.stdin
            bare.stdin.write(b"\n")

        delays, floors = [], []
        for turn in range(1, min(bench.effort.turns, _MAX_TURNS) + 1):
            painted = display.changed_after(agent.finish, _BELOW_THE_PILL)
            delays.append(painted - monitor.wait_for("delivered", turn)["time"])
            time.sleep(_COOLDOWN)
            asked = time.time()
            floors.append(display.changed_after(toggle, IN_THE_BARE_WINDOW) - asked)
            display.changed_after(toggle, IN_THE_BARE_WINDOW)
            display.changed_after(agent.prompt, _BELOW_THE_PILL)
            time.sleep(_COOLDOWN)
        for name, pick, target in (("median", statistics.median, None), ("slowest", max, _PAINTED)):
            figure, floor = pick(delays) * 1000, pick(floors) * 1000
            yield Row(f"Island: card painted, {name}", "ms", figure, floor, _FLOOR, target)

        toggle()
        seconds = bench.effort.idle / 2
        yield Row("Island: CPU while an agent works", "%", *_cpu(pids, seconds), _FLOOR, _WORKING)
        both, busy = (pids[0], monitor.pid), "Island and monitor: CPU as activity changes"
        show_list = partial(inbox.send, paths(home), inbox.ShowIsland())
        with _joined(agent, home) as agents:
            yield Row(busy, "%", *_busy_cpu(agents, both, seconds), _WRITER, _BUSY)
            display.changed_after(show_list, _BELOW_THE_PILL)
            yield Row(f"{busy}, listed", "%", *_busy_cpu(agents, both, seconds), _WRITER, _BUSY)
            display.changed_after(show_list, _BELOW_THE_PILL)
        time.sleep(_COOLDOWN)
        display.changed_after(agent.finish, _BELOW_THE_PILL)
        yield Row("Island: CPU with a still card", "%", *_cpu(pids, seconds), _FLOOR, _STILL)
        figure, floor = (counters.resident_bytes(pid, peak=True) / _MEGABYTE for pid in pids)
        yield Row("Island: memory at its peak", "MB", figure, floor, _FLOOR, _MEMORY)


def _island_of(monitor: Running) -> int | None:
    return next((island.pid for island in islands_of(monitor.pid)), None)


def _cpu(pids: tuple[int, int], seconds: float) -> tuple[float, float]:
    """Percentages of one core."""
    time.sleep(_COOLDOWN)
    began, before = time.monotonic(), list(map(counters.cpu_seconds, pids))
    time.sleep(seconds)
    after, elapsed = map(counters.cpu_seconds, pids), time.monotonic() - began
    figure, floor = ((b - a) / elapsed * 100 for a, b in zip(before, after, strict=True))
    return figure, floor


@contextlib.contextmanager
def _joined(agent: Claude, home: Path) -> Iterator[list[Claude]]:
    """Others work beside it for a time."""
    with contextlib.ExitStack() as stack:
        others = [stack.enter_context(Claude(home, f"busy-{n}")) for n in range(1, _AGENTS)]
        for other in others:
            other.prompt()
        yield [agent, *others]
        for other in others:
            other.exit()


def _busy_cpu(agents: list[Claude], pids: tuple[int, int], seconds: float) -> tuple[float, float]:
    """Percentages of one core: theirs together, and that of the agents which keep them busy."""

    def spent() -> tuple[float, float]:
        return sum(map(counters.cpu_seconds, pids)), time.process_time()

    time.sleep(_COOLDOWN)
    began, before = time.monotonic(), spent()
    for change in range(1, int(min(seconds, _MAX_BUSY_SECONDS) * _CHANGES) + 1):
        agent = agents[change % len(agents)]
        agent.call("Bash", command=f"make step-{change}")
        time.sleep(max(0, began + change / _CHANGES - time.monotonic()))
        agent.result()
    elapsed = time.monotonic() - began
    figure, floor = ((b - a) / elapsed * 100 for a, b in zip(before, spent(), strict=True))
    return figure, floor
