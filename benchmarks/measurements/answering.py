"""How soon a click on Allow reaches the agent, under the real monitor, island and hook.

It counts until a pretend Claude Code has the hook's output, and the hook has exited.
"""

import contextlib
import importlib.util
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.bench import DELAY, RULES, Bench
from benchmarks.display import Display
from benchmarks.results import Row, Target
from tests.support.hooked import HookedClaude
from tests.support.running import Running, paths
from tests.support.waiting import until
from yourturn.island import card
from yourturn.island.panel import ARMING_DELAY
from yourturn.island.theme import THEMES, ColorRole

_REACHED = Target(100)
_MAX_TURNS = 15
_ON_THE_CARD = (640, 60)
_ALLOW = int(THEMES["dark"][ColorRole.APPROVAL][1:], 16)


def measure(bench: Bench) -> Iterator[Row]:
    if not bench.desktop or not importlib.util.find_spec("PySide6"):
        print("Answers are not measured: they need Xvfb and PySide6-Essentials.", file=sys.stderr)
        return
    own = paths(home := bench.scratch / "answering-home")
    own.settings.parent.mkdir(parents=True)
    own.settings.write_text(
        f'[alerts]\ndelay = {DELAY}\nsurface = "island"\nsound = false\n'
        f"[answers]\nenabled = true\n{RULES}"
    )
    with contextlib.ExitStack() as stack:
        display = stack.enter_context(contextlib.closing(Display(bench.env["DISPLAY"])))
        agent = stack.enter_context(HookedClaude(home))
        stack.enter_context(Running(home, **bench.env))
        until((own.state / "answers.sock").exists)
        turns = range(min(bench.effort.turns, _MAX_TURNS))
        clicks, bares = zip(*((_allow(agent, display), _bare()) for _ in turns), strict=True)
    name, reference = "Click on Allow to the agent", "a bare interpreter"
    yield Row(f"{name}, median", "ms", *map(statistics.median, (clicks, bares)), reference)
    yield Row(f"{name}, slowest", "ms", max(clicks), max(bares), reference, _REACHED)


def _allow(agent: HookedClaude, display: Display) -> float:
    """Returns the milliseconds from the click."""
    hook, x = agent.ask(), _ON_THE_CARD[0] - card.WIDTH // 2 + 2 * card.MARGIN

    def button() -> int | None:
        return next((y + 8 for y in range(110, 400) if display.pixel(x, y) == _ALLOW), None)

    until(button, "Allow on the card")
    time.sleep(2 * ARMING_DELAY)
    y, clicked = button(), time.time()
    assert y
    display.click(x, y)
    assert hook.decision() == {"behavior": "allow"}
    display.click(0, 0)
    display.changed_after(agent.approve, _ON_THE_CARD)
    return (hook.ended_at - clicked) * 1000


def _bare() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "pass"], check=True)
    return (time.perf_counter() - began) * 1000
