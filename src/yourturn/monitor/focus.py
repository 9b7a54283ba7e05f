"""Finds out which panes are in view, and caches the answers.

On macOS and Windows asking starts a program, so an answer is kept until the person does something
that could change it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from yourturn.jump.plan import Plan
from yourturn.system.desktop_state import Foreground
from yourturn.terms import SessionRef

_INPUT_DELAY = 1.0  # Seconds in which an input takes effect, or tmux's prefix gets its second key.


class _Answer(NamedTuple):
    in_view: bool
    window: object
    focus_pid: int | None
    at: float


class Focus:
    def __init__(self) -> None:
        self._answers: dict[SessionRef, _Answer] = {}

    def find(
        self,
        plans: Mapping[SessionRef, Plan],
        front: Foreground | None,
        now: float,
        ask: Callable[[SessionRef], bool],
    ) -> frozenset[SessionRef]:
        known, answers = self._answers, {}
        for ref, plan in plans.items():
            if front and front.rules_out(plan.app):
                continue
            if front and ref in known and _is_still_valid(known[ref], plan, front, now):
                answers[ref] = known[ref]
            else:
                answers[ref] = _Answer(ask(ref), front and front.window, plan.focus_pid, now)
        self._answers = answers
        return frozenset(ref for ref, answer in answers.items() if answer.in_view)


def _is_still_valid(answer: _Answer, plan: Plan, front: Foreground, now: float) -> bool:
    """True if no input since the answer can have changed it.

    A wrong "in view" would lose an alert, so any input discards that answer. A wrong "not in view"
    only leaves a card up, so only input that can move the focus discards it.
    """
    untouched = front.since_input if answer.in_view else front.since_navigation
    is_same = (answer.window, answer.focus_pid) == (front.window, plan.focus_pid)
    return is_same and now - untouched + _INPUT_DELAY < answer.at
