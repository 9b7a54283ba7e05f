"""What a trial claims from what it saw, and what its report leaves out."""

import getpass
import os
import platform

import pytest

from yourturn.doctor import machine, trial_steps
from yourturn.doctor.trial_steps import ReturnAttempt
from yourturn.jump.execute import Arrival
from yourturn.jump.plan import Precision
from yourturn.leases.values import Reason

REACHED = Arrival(Precision.PANE, "Reached its pane in tmux.", arrived=True)
BURIED = Arrival(Precision.PANE, "Selected its pane in tmux, but its window was not found.")
REFUSED = Arrival(Precision.NONE, "Could not go back: Windows refused.", "claude --resume 1")


@pytest.mark.parametrize(
    ("attempt", "going_back", "dismissal"),
    [
        (ReturnAttempt(REACHED, True, False, True), "confirmed", "confirmed"),
        (ReturnAttempt(REACHED, True, True, True), "unconfirmed", "confirmed"),  # It never left.
        (ReturnAttempt(REACHED, True, None, True), "unconfirmed", "confirmed"),
        (ReturnAttempt(REACHED, True, None, None), "unconfirmed", "confirmed"),
        (ReturnAttempt(REACHED, True, False, False), "failed", "confirmed"),
        (ReturnAttempt(REACHED, False, False, True), "confirmed", "failed"),
        (ReturnAttempt(BURIED, False, False, True), "unconfirmed", "unconfirmed"),
        (ReturnAttempt(REFUSED, False, False, True), "failed", "unconfirmed"),
        (ReturnAttempt(None, True, False, True), "confirmed", "confirmed"),  # By `yourturn open`.
        (ReturnAttempt(None, False, False, True), "failed", "unconfirmed"),
    ],
)
def test_a_return_is_confirmed_only_if_it_moved_the_focus_here(attempt, going_back, dismissal):
    assert trial_steps.going_back(attempt).verdict == going_back
    assert trial_steps.dismissal(attempt, has_gone=attempt.is_dismissed).verdict == dismissal


@pytest.mark.parametrize(
    ("left", "was_shown", "has_gone", "verdict"),
    [
        (Reason.ANSWERED, True, True, "confirmed"),
        (Reason.ANSWERED, True, False, "failed"),
        (Reason.ANSWERED, False, True, "unconfirmed"),
        (Reason.SNOOZED, True, True, "unconfirmed"),
        (None, True, False, "failed"),
    ],
)
def test_a_withdrawal_is_confirmed_only_if_the_reply_took_down_a_card_that_was_up(
    left, was_shown, has_gone, verdict
):
    assert (
        trial_steps.withdrawal(left=left, was_shown=was_shown, has_gone=has_gone).verdict == verdict
    )


def test_a_report_does_not_say_whose_machine_it_is(monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "ann")
    monkeypatch.setattr(platform, "node", lambda: "Anns-Mac.corp.example")
    home = os.path.expanduser("~")
    said = f"Cannot use '{home}/x' or /tmp/ann_1 as Ann@anns-mac on anns-mac.corp.example.\x1b"
    assert machine.shareable(said) == "Cannot use '~/x' or /tmp/USER_1 as USER@HOST on HOST.␛"


def test_a_card_that_was_closed_and_not_clicked_is_called_dismissed():
    said = trial_steps.click(is_clicked=False, left=Reason.ACKNOWLEDGED, seconds=30)
    assert said == trial_steps.unconfirmed("The card was dismissed instead.")
