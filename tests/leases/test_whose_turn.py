"""Needs that no person's turn raised: a program's dialogs, and a timer's turns."""

import pytest

from tests.support.timeline import Timeline
from yourturn.leases.rules import PushPolicy
from yourturn.leases.values import Acknowledge
from yourturn.model import Need
from yourturn.structs import replace
from yourturn.terms import Driver, NeedKind

MINUTE = 60


@pytest.fixture
def t():
    return Timeline()


def tick(t, at, *, recurs=True):
    t.at(at).put("a", Need(NeedKind.FINISHED, "loop", t.now, preview=f"at {at}", recurs=recurs))


@pytest.mark.parametrize("driver", [Driver.PROGRAM, Driver.PARENT])
class TestADialogNeedsThePersonWhoeverDrives:
    def test_once_it_outlasts_the_delay(self, t, driver):
        t.block("a", driver=driver)
        t.block("b", driver=driver)
        t.at(1).put("b", None, driver=driver)
        assert t.at(10).when("delivered", "folded") == [(2, "a")]

    def test_but_no_other_need_does(self, t, driver):
        t.finish("a", driver=driver)
        t.needs("b", NeedKind.ERROR, driver=driver)
        assert t.at(10).log == []


class TestATimersTurnsSoundOnce:
    def test_later_ones_replace_the_card_and_keep_it_fresh(self, t):
        for minute in (0, 15, 30):
            tick(t, minute * MINUTE)
        [card] = t.at(49 * MINUTE).outcome.cards
        assert (card.members[0].need.preview, card.interruptions) == ("at 1800", 1)
        assert t.at(60 * MINUTE).log == [
            (0, "pending", "a"),
            (2, "delivered", "a"),
            (50 * MINUTE, "withdrawn", "a"),
        ]

    def test_no_other_need_is_renewed_by_a_later_time(self, t):
        for minute in (0, 15):
            tick(t, minute * MINUTE, recurs=False)
        assert t.at(60 * MINUTE).when("withdrawn") == [(20 * MINUTE, "a")]

    def test_a_card_that_expired_returns_in_silence_and_is_not_pushed_again(self):
        t = Timeline(push_policy=PushPolicy(after=10))
        for minute in (0, 30):
            tick(t, minute * MINUTE)
        t.at(40 * MINUTE)
        assert (t.cards, t.when("restored")) == ([["a"]], [(30 * MINUTE + 2, "a")])
        assert t.when("delivered", "pushed") == [(2, "a"), (12, "a")]

    def test_only_a_new_turn_brings_it_back(self, t):
        tick(t, 0)
        [session] = t.at(30 * MINUTE).sessions.values()
        t.put("a", replace(session.need, preview="more"))
        assert t.at(31 * MINUTE).log[2:] == [(20 * MINUTE, "withdrawn", "a")]

    def test_one_that_a_dialog_came_between_is_still_news_if_none_has_sounded(self):
        t = Timeline(running=False)
        tick(t, 0)
        t.at(30).start()
        t.block("a")
        tick(t, 31)
        assert t.at(40).when("delivered") == [(33, "a")]

    def test_a_dismissal_holds(self, t):
        tick(t, 0)
        t.at(10).step(Acknowledge(t.lease("a")))
        for minute in (15, 45):
            tick(t, minute * MINUTE)
        assert t.at(50 * MINUTE).log[2:] == [(10, "withdrawn", "a")]

    def test_the_first_after_watching_began_is_the_one_that_sounds(self):
        t = Timeline(running=False)
        tick(t, 0)
        t.at(30).start()
        for minute in (1, 2):
            tick(t, minute * MINUTE)
        assert t.at(3 * MINUTE).when("delivered", "restored") == [(MINUTE + 2, "a")]

    def test_a_later_one_from_before_watching_began_is_history_too(self):
        t = Timeline(running=False)
        tick(t, 0)
        [session] = t.at(3 * MINUTE).sessions.values()
        t.start()
        t.put("a", replace(session.need, at=session.need.at + MINUTE))
        assert t.at(5 * MINUTE).when("delivered") == []
