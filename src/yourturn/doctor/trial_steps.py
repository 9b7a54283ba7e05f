"""Judges each step of a trial. A step is confirmed only if there is evidence that it worked."""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from yourturn.jump.execute import Arrival
from yourturn.jump.plan import Precision
from yourturn.leases.values import Reason

STEPS = ("watching", "card", "sound", "click", "return", "dismissal", "withdrawal")


class StepStatus(StrEnum):
    CONFIRMED = "confirmed"
    UNCONFIRMED = "unconfirmed"
    FAILED = "failed"


class Outcome(NamedTuple):
    verdict: StepStatus
    message: str


class Step(NamedTuple):
    step: str
    verdict: StepStatus
    message: str


class ReturnAttempt(Struct, frozen=True):
    """A return's result. The focus is that of the fake agent's terminal, or None if unknown."""

    arrival: Arrival | None  # None if another process made the return, or it never ended.
    is_dismissed: bool
    focus_before: bool | None
    focus_after: bool | None


def confirmed(message: str) -> Outcome:
    return Outcome(StepStatus.CONFIRMED, message)


def unconfirmed(message: str) -> Outcome:
    return Outcome(StepStatus.UNCONFIRMED, message)


def failed(message: str) -> Outcome:
    return Outcome(StepStatus.FAILED, message)


def steps(outcomes: dict[str, Outcome], *, is_complete: bool) -> Iterator[Step]:
    why = "An earlier step stood in its way." if is_complete else "The trial was stopped first."
    return (Step(name, *outcomes.get(name, unconfirmed(why))) for name in STEPS)


def card(*, is_shown: bool, on_island: bool) -> Outcome:
    if not is_shown:
        return failed("Neither the island nor the system's notifications took it.")
    return confirmed("The island painted it." if on_island else "The system took the notification.")


def sound(*, is_on: bool, player: str, fault: str) -> Outcome:
    if not is_on:
        return unconfirmed("It is off in the settings.")
    if player:
        return confirmed(f"{player} played the chime, and reported no error.")
    return failed(fault) if fault else unconfirmed("No player is installed.")


def click(*, is_clicked: bool, left: Reason | None, seconds: float) -> Outcome:
    if is_clicked:
        return confirmed("It reached yourturn.")
    if left:
        return unconfirmed(f"The card was {_ending_label(left)} instead.")
    return unconfirmed(f"None came within {seconds:g} s.")


def going_back(attempt: ReturnAttempt) -> Outcome:
    arrival = attempt.arrival
    if arrival and arrival.reached is Precision.NONE:
        return failed(arrival.message)
    if not (arrival or attempt.is_dismissed):
        return failed("It did not arrive.")
    said = arrival.message if arrival else "`yourturn open` arrived."
    if attempt.focus_after is False:
        return failed(f"{said} But then this terminal did not have the focus.")
    if attempt.focus_after is None or (arrival and not arrival.arrived):
        return unconfirmed(said)
    if attempt.focus_before is not False:
        return unconfirmed(f"{said} But it was not seen to be out of focus before.")
    return confirmed(f"{said} The focus had been elsewhere.")


def dismissal(attempt: ReturnAttempt, *, has_gone: bool) -> Outcome:
    if attempt.is_dismissed and has_gone:
        return confirmed("The return took the card down.")
    if attempt.is_dismissed or (attempt.arrival and attempt.arrival.arrived):
        return failed("The card stayed after the return.")
    return unconfirmed("The card stays until a return is known to have arrived.")


def withdrawal(*, left: Reason | None, was_shown: bool, has_gone: bool) -> Outcome:
    if not left:
        return failed("The monitor did not see the reply.")
    if left is not Reason.ANSWERED:
        return unconfirmed(f"The card was {_ending_label(left)} before the reply.")
    if not was_shown:
        return unconfirmed("The monitor saw the reply, but no card was up.")
    if not has_gone:
        return failed("The monitor saw the reply, but the card was not seen to go.")
    return confirmed("A reply took the card down.")


def _ending_label(left: Reason) -> str:
    """Names the reason with the word that is on the card's button."""
    return "dismissed" if left is Reason.ACKNOWLEDGED else left
