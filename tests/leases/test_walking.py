"""A start during which the sessions come to be known one by one."""

import pytest

from tests.support.timeline import Timeline
from yourturn.leases.rules import PushPolicy
from yourturn.leases.values import Acknowledge
from yourturn.structs import replace
from yourturn.terms import Liveness

HOUR = 3600


@pytest.fixture
def t():
    return Timeline()


def restart_before_finding_any(t):
    t.stop()
    unfound, t.sessions = t.sessions, {}
    t.start(walking=True)
    return unfound


def test_a_card_is_left_as_it_is_until_its_session_has_been_found(t):
    t.finish("a")
    (card,) = t.at(5).outcome.cards
    unfound = restart_before_finding_any(t)
    assert (t.at(60).cards, t.outcome.undecided, t.outcome.probe) == ([], {card.id}, set())
    t.sessions |= unfound
    t.step()
    assert (t.cards, t.outcome.undecided, t.log[2:]) == ([["a"]], set(), [(60, "restored", "a")])


def test_a_card_whose_session_is_never_found_goes_when_the_walk_ends(t):
    t.finish("a")
    restart_before_finding_any(t.at(5))
    t.at(60).walked()
    assert (t.outcome.undecided, t.log[2:]) == (set(), [(60, "withdrawn", "a")])


def test_a_push_stays_meanwhile_and_can_be_dismissed():
    t = Timeline(push_policy=PushPolicy(after=0))
    t.block("a")
    lease = t.at(5).lease("a")
    restart_before_finding_any(t)
    ((member,),) = [push.card.members for push in t.at(2 * HOUR).outcome.pushes]
    assert (member.lease, member.session.project, member.need.dialog) == (*lease, "/a", True)
    t.step(Acknowledge(lease))
    assert t.outcome.pushes == ()


@pytest.mark.parametrize(
    ("evidence", "is_over"),
    [
        ({}, False),
        ({"prompted_at": 0}, False),
        ({"prompted_at": 1}, True),
        ({"active_at": 10}, False),
        ({"active_at": 11}, True),
    ],
)
def test_a_session_without_its_need_proves_nothing_unless_it_has_moved_on(t, evidence, is_over):
    """The need may lie in a subagent's file, or in a copy, that has not been found yet."""
    arose = t.finish("a").at
    ((ref, session),) = restart_before_finding_any(t.at(10)).items()
    t.sessions[ref] = replace(session, need=None, **{k: arose + v for k, v in evidence.items()})
    t.at(20).step()
    assert bool(t.when("withdrawn")) is is_over


def test_only_what_arose_since_the_start_alerts_during_the_walk():
    t = Timeline(running=False)
    t.start(walking=True)
    t.finish("at the very start")
    t.at(10).finish("just before", ago=11)
    t.finish("by a clock that is ahead", ago=-2)
    t.finish("new", ago=9.9)
    t.finish("a little ahead", ago=-1.9)
    assert t.at(20).cards == [["a little ahead", "new"]]


def test_agents_found_blocked_one_by_one_share_one_soundless_card(t):
    t.finish("old card")
    t.at(10).start(walking=True)
    t.block("a", ago=HOUR)
    t.at(20).finish("new")
    t.at(40).block("b", ago=HOUR)
    t.block("ended", ago=HOUR, liveness=Liveness.ENDED)
    t.walked()
    t.at(50).block("in a folder added later", ago=2 * HOUR)
    assert t.cards == [["in a folder added later"], ["b", "a"], ["old card"], ["new"]]
    assert [card.interruptions for card in t.outcome.cards] == [0, 0, 0, 1]
    assert t.when("folded") == []


def test_a_host_that_has_not_answered_holds_up_only_its_own_leases(t):
    t.finish("here")
    t.at(10).finish("there", host="box")
    t.at(20).awaited = frozenset({"box"})
    restart_before_finding_any(t)
    t.walked()
    assert (t.when("withdrawn"), len(t.outcome.undecided)) == ([(20, "here")], 1)


def test_a_lease_that_is_unconfirmed_or_past_its_time_keeps_no_other_from_expiring(t):
    t.finish("a: lapsed")
    t.at(HOUR).finish("b: unconfirmed")
    t.finish("c")
    t.at(HOUR + 10).sessions = {ref: s for ref, s in t.sessions.items() if s.id != "b: unconfirmed"}
    t.start(walking=True)
    assert t.at(2 * HOUR).when("withdrawn")[-1] == (HOUR + 20 * 60, "c")
