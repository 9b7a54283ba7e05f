"""What a channel is asked to do, on a made-up clock."""

from math import inf

import pytest

from tests.phone.pushes import push
from yourturn.model import Push
from yourturn.sinks.phone.moves import Fate, Handle, Wish, deleted, plan, restored
from yourturn.structs import replace


def sent(fate, leases="a", ring=1):
    return Handle("p", ring, frozenset(leases), fate)


def moves(card, *handles, now=10, may_ring=True, withdraws=True):
    wishes = {card.id: Wish(Push(card, 5, may_ring), changed_at=8, rang_at=0)} if card else {}
    planned = plan(wishes, {h.sequence: h for h in handles}, now, withdraws=withdraws)
    return [(move.verb.name, move.handle.sequence, move.due) for move in planned]


def test_a_push_rings_only_while_it_may():
    assert moves(push("a")) == [("RING", "p-1", -inf)]
    assert moves(push("a"), may_ring=False) == []


@pytest.mark.parametrize(
    ("fate", "wanted", "unwanted"),
    [
        (Fate.TRIED, ["ASK"], "DELETE"),
        (Fate.ABSENT, ["RING"], "DELETE"),
        (Fate.ARRIVED, [], "DELETE"),
        (Fate.FINAL, [], "FORGET"),
    ],
)
def test_whatever_may_have_arrived_does_not_ring_again_and_is_deleted(fate, wanted, unwanted):
    assert moves(push("a"), sent(fate)) == [(verb, "p-1", -inf) for verb in wanted]
    assert moves(None, sent(fate)) == [(unwanted, "p-1", -inf)]


def test_absence_is_believed_only_once_the_request_can_no_longer_land():
    doubted = replace(sent(Fate.ABSENT), lands_by=60, absent_at=9)
    assert moves(push("a"), doubted) == moves(None, doubted) == [("ASK", "p-1", 14)]
    assert moves(push("a"), replace(doubted, absent_at=58), now=70) == [("ASK", "p-1", 60)]
    assert moves(push("a"), replace(doubted, absent_at=60), now=70) == [("RING", "p-1", -inf)]
    assert moves(None, doubted, now=60) == [("DELETE", "p-1", -inf)]
    assert (deleted(doubted, 59).fate, deleted(doubted, 60)) == (Fate.ABSENT, None)


def test_an_update_cannot_be_overtaken_by_the_one_before():
    assert moves(push("a", "b"), replace(sent(Fate.ARRIVED), lands_by=60)) == [
        ("UPDATE", "p-1", 60)
    ]


def test_a_clock_set_back_between_two_runs_does_not_lengthen_the_doubt():
    doubted = replace(sent(Fate.ABSENT), lands_by=3660, absent_at=3605)
    assert restored(doubted, 3610) == doubted
    assert restored(doubted, 10) == replace(doubted, lands_by=70, absent_at=0)


def test_an_update_waits_for_the_members_to_settle():
    assert moves(push("a"), sent(Fate.ARRIVED, "ab")) == [("UPDATE", "p-1", 38)]
    assert moves(push("a", "b"), sent(Fate.ARRIVED)) == [("UPDATE", "p-1", 13)]
    assert moves(push("a", title="Renamed"), sent(Fate.ARRIVED)) == []
    assert moves(push("a"), sent(Fate.FINAL, "ab")) == []


def test_a_push_stays_until_its_reminder_has_arrived():
    reminder, first = push("a", rings=2), sent(Fate.ARRIVED)
    assert moves(reminder, first) == [("RING", "p-2", -inf)]
    assert moves(reminder, first, sent(Fate.TRIED, ring=2), may_ring=False) == []
    assert moves(reminder, first, sent(Fate.ARRIVED, ring=2)) == [("DELETE", "p-1", -inf)]


def test_what_cannot_withdraw_waits_for_its_burst_and_never_tries_a_doubt_again():
    assert moves(push("a"), withdraws=False) == [("RING", "p-1", 5)]
    assert moves(push("a"), sent(Fate.TRIED), withdraws=False) == []
    assert moves(None, sent(Fate.TRIED), withdraws=False) == [("FORGET", "p-1", -inf)]
