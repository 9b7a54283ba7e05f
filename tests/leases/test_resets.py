"""A usage limit, and the one new alert when its reset is due."""

import pytest

from tests.support.timeline import EPOCH, Timeline
from yourturn.leases.rules import PushPolicy
from yourturn.leases.values import Acknowledge, Mute
from yourturn.model import Need
from yourturn.structs import replace
from yourturn.terms import Liveness, NeedKind

LIMIT = Need(NeedKind.ERROR, "t", EPOCH, preview="Upgrade", is_limit=True, resets_at=EPOCH + 600)


def limited(t=None, **changes):
    t = t or Timeline()
    t.put("a", replace(LIMIT, **changes))
    return t


def test_a_reset_that_is_due_replaces_the_card_with_one_that_says_nothing_else():
    t = limited()
    assert t.at(602).log[2:] == [
        (600, "withdrawn", "a"),
        (600, "pending", "a"),
        (602, "delivered", "a"),
    ]
    assert t.events[2].reason == "reset_due"
    [[member]] = [card.members for card in t.outcome.cards]
    assert member.need == Need(NeedKind.ERROR, "t", EPOCH + 600, "reset")
    assert member.session.since == EPOCH + 600
    assert member.lease != t.events[0].lease.key.id


def test_it_alerts_once_though_the_limit_was_dismissed_and_the_monitor_restarts():
    t = limited().at(10)
    t.step(Acknowledge(t.lease("a")))
    for moment in (300, 700, 5000):
        t.at(moment).start()
    assert t.at(90_000).when("delivered") == [(2, "a"), (602, "a")]
    assert not t.memory.resets


def test_a_limit_from_before_the_monitor_began_still_has_its_reset():
    t = limited(Timeline(running=False)).at(100)
    t.start()
    assert t.at(9000).when("delivered") == [(602, "a")]


def test_a_reset_that_came_while_the_monitor_was_down_is_history():
    t = limited().at(100)
    t.stop()
    t.at(700).start()
    assert (t.at(9000).when("delivered"), t.when("restored")) == ([(2, "a")], [(700, "a")])


@pytest.mark.parametrize("moment", [100, 601])
def test_a_session_that_goes_on_has_no_such_alert(moment):
    t = limited().at(moment)
    t.reply("a")
    assert (t.events[-1].reason, t.memory.resets) == ("answered", {})
    assert t.at(9000).when("delivered") == [(2, "a")]


def test_it_is_checked_afresh_like_any_other():
    t = limited().at(601)
    t.before_recheck = t.sessions.clear
    assert t.at(9000).when("delivered") == [(2, "a")]


def test_a_reply_or_an_exit_withdraws_it():
    t = limited().at(700)
    t.put("a", None, liveness=Liveness.ENDED)
    assert (t.log[-1], t.cards) == ((700, "withdrawn", "a"), [])


def test_a_mute_holds_it():
    t = limited().at(500)
    t.step(Mute(300))
    assert t.at(9000).when("delivered") == [(2, "a"), (800, "a")]


def test_an_agent_that_resumes_by_itself_is_given_time_to():
    assert limited(resumes=True).at(9000).when("delivered") == [(2, "a"), (782, "a")]


def test_a_reset_that_moves_is_followed():
    t = limited(limited().at(100), resets_at=EPOCH + 900)
    assert t.at(9000).when("delivered") == [(2, "a"), (902, "a")]


@pytest.mark.parametrize("resets_at", [None, EPOCH - 5, EPOCH])
def test_a_limit_with_no_reset_ahead_of_it_stays_as_it_is(resets_at):
    t = limited(resets_at=resets_at).at(1000)
    assert (t.when("delivered"), t.outcome.cards[0].members[0].need.is_limit) == ([(2, "a")], True)


def test_a_copied_limit_has_no_alert_either_time():
    assert limited(inherited=True).at(9000).when("delivered") == []


@pytest.mark.parametrize(("resumes", "reminded"), [(False, [(602, "a")]), (True, [])])
def test_the_phone_does_not_remind_of_an_agent_that_will_resume(resumes, reminded):
    t = Timeline(push_policy=PushPolicy(after=0, reminders=1))
    limited(t, resumes=resumes, resets_at=EPOCH + 5000)
    assert (t.at(1000).when("pushed"), t.when("reminded")) == ([(2, "a")], reminded)
