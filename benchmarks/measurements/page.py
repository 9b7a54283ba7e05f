"""How soon a click on a card shows its whole need on the island, under the real monitor.

It counts until a bar in the answer's fifth line, which no preview has in that place, is on the
display.
"""

import contextlib
import importlib.util
import statistics
import sys
import time
from collections.abc import Iterator

from benchmarks import live
from benchmarks.bench import DELAY, RULES, Bench
from benchmarks.display import IN_THE_BARE_WINDOW, Display, bare_window
from benchmarks.results import Row, Target
from tests.support.fake_agents import Claude
from tests.support.running import Running, environment, paths
from yourturn.island import card
from yourturn.island.theme import THEMES, ColorRole

_PAINTED = Target(150)
_MAX_TURNS = 10
_COOLDOWN = 0.5  # Seconds allowed for motion to end.
_ANSWER = "The **cart** is now in `store.ts`.\n\n" * 4 + "█" * 30 + "\n\n" + "- One more.\n" * 100
_ON_THE_BAR, _ON_THE_CARD = (400, 224), (640, 60)
_TEXT = int(THEMES["dark"][ColorRole.TEXT][1:], 16)


def measure(bench: Bench) -> Iterator[Row]:
    if not bench.desktop or not importlib.util.find_spec("PySide6"):
        print("The page is not measured: it needs Xvfb and PySide6-Essentials.", file=sys.stderr)
        return
    settings = paths(home := bench.scratch / "page-home").settings
    settings.parent.mkdir(parents=True)
    settings.write_text(
        f'[alerts]\ndelay = {DELAY}\nsurface = "island"\nsound = false\n[island]\npeek = 0\n{RULES}'
    )
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        display = enter(contextlib.closing(Display(bench.env["DISPLAY"])))
        bare = enter(bare_window(environment(home, QT_XCB_GL_INTEGRATION="none", **bench.env)))
        huge, small = enter(live.huge(home)), enter(Claude(home, "small"))
        small.prompt()
        enter(Running(home, **bench.env))

        def show_bare_window() -> float:
            def toggle() -> None:
                assert bare.stdin
                bare.stdin.write(b"\n")

            asked, shown = time.time(), display.changed_after(toggle, IN_THE_BARE_WINDOW)
            display.changed_after(toggle, IN_THE_BARE_WINDOW)
            return (shown - asked) * 1000

        rounds = [
            (_open(huge, display), _open(small, display), show_bare_window())
            for _ in range(min(bench.effort.turns, _MAX_TURNS))
        ]
    huges, smalls, bares = zip(*rounds, strict=True)
    name, median = "Island: page painted", statistics.median
    yield Row(f"{name}, median", "ms", median(smalls), median(bares), "a bare Qt window")
    yield Row(
        f"{name} at 100 GB, median", "ms", median(huges), median(smalls), "a small transcript"
    )
    yield Row(
        f"{name}, slowest", "ms", max(huges + smalls), max(bares), "a bare Qt window", _PAINTED
    )


def _open(agent: Claude, display: Display) -> float:
    """Returns the milliseconds from the click."""
    display.changed_after(lambda: agent.finish(_ANSWER), _ON_THE_CARD)
    time.sleep(_COOLDOWN)
    show_all = _show_all(display)
    clicked = time.time()
    display.click(*show_all)
    painted = display.seen(_ON_THE_BAR, _TEXT.__eq__)
    time.sleep(_COOLDOWN)
    display.click(0, 0)
    display.changed_after(agent.prompt, _ON_THE_CARD)
    time.sleep(_COOLDOWN)
    return (painted - clicked) * 1000


def _show_all(display: Display) -> tuple[int, int]:
    """It is at the foot of the well, which is found by its colour."""
    x, top = _ON_THE_CARD[0] + card.WIDTH // 2 - 2 * card.MARGIN, 110
    inset_box = display.pixel(x, top)
    end = next(y for y in range(top, 400) if display.pixel(x, y) != inset_box)
    return _ON_THE_CARD[0], end - card.SHOW_ALL_HEIGHT // 2
