"""How long the monitor takes the person to be at the dialog that they went back to."""

import pytest

from yourturn.leases.rules import Presence
from yourturn.monitor import dialog
from yourturn.state.snapshot import SessionView
from yourturn.terms import NeedKind, State

VIEW = SessionView(
    "local", "claude", "id", "/a", State.WAITING, 0, need=NeedKind.APPROVAL, lease="1"
)
THERE = Presence(idle=1, focused=frozenset({VIEW.ref}))
ELSEWHERE, READING, UNKNOWN = Presence(idle=1), Presence(idle=40), Presence()


@pytest.mark.parametrize(
    ("looks", "is_there"),
    [
        ({1: THERE, 500: THERE}, True),
        ({1: THERE, 2: ELSEWHERE}, False),
        ({0.1: ELSEWHERE, 1: THERE}, True),  # The first look was made before the return.
        ({30: THERE, 70: READING}, True),
        ({30: THERE, 91: READING}, False),
        ({59: UNKNOWN}, True),
        ({60: UNKNOWN}, False),
    ],
)
def test_it_lasts_until_they_are_seen_to_leave_or_are_not_seen_for_a_minute(looks, is_there):
    at = dialog.arrived_at("1", [VIEW], 0)
    for now, presence in looks.items():
        at = at and dialog.followed(at, [VIEW], presence, now)
    assert bool(at) is is_there


def test_it_ends_with_the_dialog_and_a_finished_turn_is_none():
    at = dialog.arrived_at("1", [VIEW], 0)
    assert dialog.followed(at, [VIEW._replace(lease="2")], THERE, 1) is None
    assert dialog.arrived_at("1", [VIEW._replace(need=NeedKind.FINISHED)], 0) is None
