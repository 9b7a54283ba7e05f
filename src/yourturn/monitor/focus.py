"""Which panes are in view. On macOS and Windows asking starts a program, so an answer is kept
until the person does something that could change it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from yourturn.jump.plan import Plan
from yourturn.system.desk import Front
from yourturn.terms import SessionRef

_SETTLING = 1.0  # Seconds in which an input takes effect, or tmux's prefix gets its second key.


class _Answer(NamedTuple):
    in_view: bool
    window: object
    seat: int | None
    at: float


class Focus:
    def __init__(self) -> None:
        self._answers: dict[SessionRef, _Answer] = {}

    def find(
        self,
        plans: Mapping[SessionRef, Plan],
        front: Front | None,
        now: float,
        ask: Callable[[SessionRef], bool],
    ) -> frozenset[SessionRef]:
        known, answers = self._answers, {}
        for ref, plan in plans.items():
            if front and front.rules_out(plan.app):
                continue
            if front and ref in known and _holds(known[ref], plan, front, now):
                answers[ref] = known[ref]
            else:
                answers[ref] = _Answer(ask(ref), front and front.window, plan.seat, now)
        self._answers = answers
        return frozenset(ref for ref, answer in answers.items() if answer.in_view)


def _holds(answer: _Answer, plan: Plan, front: Front, now: float) -> bool:
    """A wrong yes would swallow an alert, so any key ends it. A wrong no only leaves a card up."""
    untouched = front.pressed if answer.in_view else front.steered
    is_same = (answer.window, answer.seat) == (front.window, plan.seat)
    return is_same and now - untouched + _SETTLING < answer.at
