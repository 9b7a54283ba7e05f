"""A need that has been read can be put back in the count, and that is all that happens."""

import pytest

from tests.support.timeline import Timeline
from yourturn.leases.rules import PushPolicy
from yourturn.leases.values import Acknowledge, MarkUnread, Snooze
from yourturn.structs import replace

HOUR = 3600


@pytest.fixture
def t():
    """Two turns were shown and dismissed. One of them, `a`, is marked unread at 10 s."""
    t = Timeline(push_policy=PushPolicy(after=60))
    t.finish("a")
    t.finish("b")
    t.at(5).step(Acknowledge(t.lease("a") + t.lease("b")))
    t.at(10).log.clear()
    t.step(MarkUnread(t.lease("a")))
    return t


def test_it_is_unread_for_good_with_no_card_and_no_push(t):
    t.sense(away=True)
    assert t.at(HOUR).unread == {"a"}
    assert (t.log, t.cards, t.outcome.pushes) == ([], [], ())


def test_it_is_still_unread_after_a_restart(t):
    t.stop()
    t.at(20).start()
    assert (t.at(HOUR).unread, t.log) == ({"a"}, [])


def test_history_can_be_marked_too(t):
    t.finish("old", ago=HOUR)
    t.step(MarkUnread(t.lease("old")))
    assert (t.at(60).unread, t.cards) == ({"a", "old"}, [])


def test_looking_at_its_pane_does_not_clear_the_mark(t):
    t.sense("a")
    assert t.at(60).unread == {"a"}
    assert not t.outcome.clear_if_seen


def test_a_turn_that_was_seen_can_be_marked_while_it_is_still_in_view(t):
    t.finish("c")
    t.sense("c")
    assert t.at(20).unread == {"a"}
    t.step(MarkUnread(t.lease("c")))
    assert t.at(60).unread == {"a", "c"}


def test_dismissing_it_clears_the_mark(t):
    t.step(Acknowledge(t.lease("a")))
    assert t.unread == set()


def test_a_reply_clears_the_mark(t):
    need = t.sessions[next(iter(t.sessions))].need
    t.reply("a")
    t.put("a", need)
    assert t.unread == set()


def test_the_mark_outlasts_files_that_are_away_for_a_moment(t):
    sessions, t.sessions = t.sessions, {}
    t.step()
    t.sessions = sessions
    t.step()
    assert (t.at(60).unread, t.cards) == ({"a"}, [])


def test_a_snooze_makes_it_an_ordinary_alert_again(t):
    t.step(Snooze(t.lease("a"), 10))
    assert t.at(20).cards == [["a"]]
    t.sense("a")
    assert t.at(30).unread == set()


def test_marking_what_is_unread_already_changes_nothing(t):
    t.finish("c")
    before = t.at(20).memory.live
    t.step(MarkUnread(t.lease("c")))
    assert (t.memory.live, t.cards) == (before, [["c"]])


def test_a_timers_next_turn_raises_no_card_for_it(t):
    need = t.put("loop", replace(t.finish("loop"), recurs=True))
    t.at(20).step(Acknowledge(t.lease("loop")), MarkUnread(t.lease("loop")))
    t.at(60).put("loop", replace(need, at=t.now))
    assert (t.at(120).unread, t.cards) == ({"a", "loop"}, [])
