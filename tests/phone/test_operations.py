"""What a channel is asked to do, on a made-up clock."""

from math import inf

import pytest

from tests.phone.pushes import push
from yourturn.model import Push
from yourturn.sinks.phone.operations import (
    DeliveryStatus,
    DesiredPush,
    Handle,
    deleted,
    plan,
    restored,
)
from yourturn.structs import replace


def sent(status, leases="a", ring=1):
    return Handle("p", ring, frozenset(leases), status)


def moves(card, *handles, now=10, may_ring=True, withdraws=True):
    desired_pushes = (
        {card.id: DesiredPush(Push(card, 5, may_ring), changed_at=8, rang_at=0)} if card else {}
    )
    planned = plan(desired_pushes, {h.sequence: h for h in handles}, now, withdraws=withdraws)
    return [(move.kind.name, move.handle.sequence, move.due) for move in planned]


def test_a_push_rings_only_while_it_may():
    assert moves(push("a")) == [("RING", "p-1", -inf)]
    assert moves(push("a"), may_ring=False) == []


@pytest.mark.parametrize(
    ("status", "wanted", "unwanted"),
    [
        (DeliveryStatus.TRIED, ["ASK"], "DELETE"),
        (DeliveryStatus.ABSENT, ["RING"], "DELETE"),
        (DeliveryStatus.ARRIVED, [], "DELETE"),
        (DeliveryStatus.FINAL, [], "FORGET"),
    ],
)
def test_whatever_may_have_arrived_does_not_ring_again_and_is_deleted(status, wanted, unwanted):
    assert moves(push("a"), sent(status)) == [(kind, "p-1", -inf) for kind in wanted]
    assert moves(None, sent(status)) == [(unwanted, "p-1", -inf)]


def test_absence_is_believed_only_once_the_request_can_no_longer_land():
    uncertain = replace(sent(DeliveryStatus.ABSENT), in_flight_until=60, absent_at=9)
    assert moves(push("a"), uncertain) == moves(None, uncertain) == [("ASK", "p-1", 14)]
    assert moves(push("a"), replace(uncertain, absent_at=58), now=70) == [("ASK", "p-1", 60)]
    assert moves(push("a"), replace(uncertain, absent_at=60), now=70) == [("RING", "p-1", -inf)]
    assert moves(None, uncertain, now=60) == [("DELETE", "p-1", -inf)]
    assert (deleted(uncertain, 59).status, deleted(uncertain, 60)) == (DeliveryStatus.ABSENT, None)


def test_an_update_cannot_be_overtaken_by_the_one_before():
    assert moves(push("a", "b"), replace(sent(DeliveryStatus.ARRIVED), in_flight_until=60)) == [
        ("UPDATE", "p-1", 60)
    ]


def test_a_clock_set_back_between_two_runs_does_not_lengthen_the_doubt():
    uncertain = replace(sent(DeliveryStatus.ABSENT), in_flight_until=3660, absent_at=3605)
    assert restored(uncertain, 3610) == uncertain
    assert restored(uncertain, 10) == replace(uncertain, in_flight_until=70, absent_at=0)


def test_an_update_waits_for_the_members_to_settle():
    assert moves(push("a"), sent(DeliveryStatus.ARRIVED, "ab")) == [("UPDATE", "p-1", 38)]
    assert moves(push("a", "b"), sent(DeliveryStatus.ARRIVED)) == [("UPDATE", "p-1", 13)]
    assert moves(push("a", title="Renamed"), sent(DeliveryStatus.ARRIVED)) == []
    assert moves(push("a"), sent(DeliveryStatus.FINAL, "ab")) == []


def test_a_push_stays_until_its_reminder_has_arrived():
    reminder, first = push("a", rings=2), sent(DeliveryStatus.ARRIVED)
    assert moves(reminder, first) == [("RING", "p-2", -inf)]
    assert moves(reminder, first, sent(DeliveryStatus.TRIED, ring=2), may_ring=False) == []
    assert moves(reminder, first, sent(DeliveryStatus.ARRIVED, ring=2)) == [("DELETE", "p-1", -inf)]


def test_what_cannot_withdraw_waits_for_its_burst_and_never_tries_a_doubt_again():
    assert moves(push("a"), withdraws=False) == [("RING", "p-1", 5)]
    assert moves(push("a"), sent(DeliveryStatus.TRIED), withdraws=False) == []
    assert moves(None, sent(DeliveryStatus.TRIED), withdraws=False) == [("FORGET", "p-1", -inf)]
