"""How soon the dashboard is ready, and what following a change costs it beside many sessions."""

import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from benchmarks import counters, terminal
from benchmarks.measurements.crowd import FEW, MANY, Scene, beside, printing_json, rename
from benchmarks.results import Result, Row, Target
from tests.support.running import COMMAND

_TWICE = Target(2, of_ratio=True)
_STARTS, _CHANGES = 7, 40
_BARE_APP = """
from textual.app import App
from textual.widgets import Static

class Bare(App):
    def compose(self):
        yield Static("Ready")

Bare().run()
"""


def measure() -> Result:
    with beside(MANY, printing_json) as many, beside(FEW, printing_json) as few:
        return Result(MANY, [*_starts(many, few), _following(many, few)], [])


def _starts(many: Scene, few: Scene) -> Iterator[Row]:
    """It is ready when its list has been drawn, as every key works from then on."""
    runs = [
        ([sys.executable, "-c", _BARE_APP], few.home, "Ready"),
        *((COMMAND, scene.home, scene.blocked.title) for scene in (few, many)),
    ]
    rounds = [[_start(*run) for run in runs] for _ in range(_STARTS)]
    bare, *figures = map(median, zip(*rounds, strict=True))
    for count, figure in zip((FEW, MANY), figures, strict=True):
        name = f"The dashboard is ready, with {count:,} sessions"
        yield Row(name, "ms", figure, bare, "a bare Textual app", _TWICE)


def _start(command: Sequence[str], home: Path, text: str) -> float:
    began = time.perf_counter()
    with terminal.running(command, home) as screen:
        return (screen.drawn_at(text) - began) * 1000


def _following(*scenes: Scene) -> Row:
    """All of its CPU is counted, also what it spends between the changes."""
    with (
        terminal.running(COMMAND, scenes[0].home) as many,
        terminal.running(COMMAND, scenes[1].home) as few,
    ):
        screens = many, few
        for screen in screens:
            screen.drawn_at("Latest prompt")
        before = [counters.cpu_seconds(screen.pid) for screen in screens]
        for number in range(_CHANGES):
            for scene, screen in zip(scenes, screens, strict=True):
                rename(scene.blocked, title := f"Change {number}.")
                screen.drawn_at(title)
        figure, floor = (
            (counters.cpu_seconds(screen.pid) - then) / _CHANGES * 1000
            for screen, then in zip(screens, before, strict=True)
        )
    name = "The dashboard's CPU for a change"
    return Row(name, "ms", figure, floor, f"beside {FEW} sessions", _TWICE)
