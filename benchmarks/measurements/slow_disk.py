"""How late an alert is while the monitor walks a history in which each stat takes a millisecond."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from itertools import cycle

from benchmarks import live
from benchmarks.bench import DELAY, scratch_home
from benchmarks.cards import Cards
from benchmarks.results import Result, Row, Target
from tests.support.fake_agents import Claude, Codex
from tests.support.running import Running, Starting, suspended
from tests.support.slow import SlowHistory
from tests.support.waiting import until

_TARGET = Target(1000)
_SUSPENSION = 7.0  # Seconds.
_WALK = SlowHistory.SIZE / 1000  # Seconds, at the least.
_PAUSE = 0.3  # Seconds between turns.


def at_the_start() -> Result:
    with _walking() as (monitor, agents, history):
        during = _latest(monitor, agents)
        _await_the_end(monitor, history)
        late = _lateness("in the first walk", during, _latest(monitor, agents))
        return Result(history.SIZE, [late], [])


def after_a_suspension() -> Result:
    with _walking() as (monitor, agents, history):
        _await_the_end(monitor, history)
        floor = _latest(monitor, agents)
        # With a card up it means to wake every second or so, and so finds that it overslept.
        Cards(monitor, None).shown_after(agents[0].finish)
        with suspended(monitor.pid):
            history.forget()
            time.sleep(_SUSPENSION)
        when = f"after {_SUSPENSION:g} s suspended"
        late = _lateness(when, _latest(monitor, agents[1:]), floor)
        time.sleep(_WALK)
        walks = Row(f"Slow disk: walks {when}", "", history.walks(), 1, "a single walk")
        return Result(history.SIZE, [late, walks], [])


@contextlib.contextmanager
def _walking() -> Iterator[tuple[Running, Sequence[Claude | Codex], SlowHistory]]:
    with scratch_home() as home, live.ordinary(home) as agents:
        history = SlowHistory(home, home.parent)
        with Starting(home, **history.env) as monitor:
            until(history.walks, "the walk begin")
            yield monitor, agents, history


def _await_the_end(monitor: Running, history: SlowHistory) -> None:
    until(lambda: history.walks() >= 1, "the walk end")
    monitor.wait_for("ready")
    time.sleep(_PAUSE)


def _latest(monitor: Running, agents: Sequence[Claude | Codex]) -> float:
    """Ends turn after turn for as long as a walk takes. Returns the worst lateness, in seconds."""
    cards, end, late = Cards(monitor, None), time.time() + _WALK, []
    for agent in cycle(agents):
        due = time.time() + DELAY
        try:
            late.append(cards.shown_after(agent.finish) - due)
        except AssertionError:  # It has not come, and is at least this late.
            return time.time() - due
        cards.withdrawn_after(agent.prompt)
        time.sleep(_PAUSE)
        if time.time() > end:
            break
    return max(late)


def _lateness(when: str, figure: float, floor: float) -> Row:
    name = f"Slow disk: latest alert {when}"
    return Row(name, "ms", figure * 1000, floor * 1000, "the same, with no walk", _TARGET)
