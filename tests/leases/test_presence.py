"""What is in view, being away, and quiet times."""

import time

import pytest

from tests.support.timeline import Timeline
from yourturn.leases.rules import ACTIVE_WITHIN
from yourturn.leases.values import Mute
from yourturn.settings.kinds import hours
from yourturn.structs import replace
from yourturn.terms import Hours, Liveness, State

MINUTE, HOUR = 60, 3600


@pytest.fixture
def t():
    return Timeline()


def test_a_turn_that_stays_in_view_is_seen(t):
    t.finish("a")
    t.sense("a")
    assert t.at(60).log[1:] == [(2, "held", "a"), (5, "cancelled", "a")]
    t.sense()
    assert t.at(120).cards == []


def test_a_moment_in_view_is_not_enough(t):
    t.finish("a")
    t.sense("a")
    t.at(4).sense()
    assert t.when("delivered") == [(4, "a")]


def test_a_blocking_need_waits_in_view_and_is_delivered_on_leaving(t):
    t.block("a")
    t.finish("neighbour")
    t.sense("a")
    t.at(100).sense()
    assert t.when("delivered") == [(2, "neighbour"), (100, "a")]


def test_coming_to_look_takes_a_finished_card_down_but_not_a_blocked_one(t):
    t.finish("a")
    t.block("b")
    t.at(10).sense("a", "b")
    assert (t.at(20).cards, t.when("withdrawn")) == ([["b"]], [(13, "a")])


def test_a_probe_that_hangs_delays_an_alert_by_a_second_at_most(t):
    t.sense(probed=frozenset())
    t.finish("a")
    assert t.at(10).when("delivered") == [(3, "a")]


def test_what_a_mute_held_also_waits_to_learn_whether_it_is_in_view(t):
    t.sense(probed=frozenset())
    t.step(Mute(100))
    t.finish("a")
    assert t.at(200).when("delivered") == [(101, "a")]


def test_only_what_could_be_on_screen_is_probed(t):
    t.finish("history", ago=HOUR)
    t.finish("shown")
    t.at(10).block("held")
    t.sense("held")
    t.at(20).finish("pending")
    assert {key.session for key in t.outcome.probe} == {"shown", "held", "pending"}
    t.step(Mute(100))
    assert t.outcome.probe == set()


def test_a_card_waits_for_a_person_who_is_away(t):
    t.finish("a")
    t.at(5 * MINUTE).sense(away=True)
    assert t.at(HOUR).cards == [["a"]]
    t.sense()
    assert t.at(2 * HOUR).when("withdrawn") == [(HOUR + 2 * MINUTE, "a")]


def test_an_old_dialog_goes_in_an_outage_and_returns_with_its_host_in_silence(t):
    t.block("a")
    ((ref, session),) = t.at(HOUR).sessions.items()
    t.sessions[ref] = replace(session, state=State.UNKNOWN, liveness=Liveness.UNKNOWN)
    t.step()
    assert t.at(2 * HOUR).cards == []
    t.sessions[ref] = session
    t.step()
    assert t.log[2:] == [(HOUR, "withdrawn", "a"), (2 * HOUR, "restored", "a")]


def test_a_dialog_whose_answer_cannot_be_seen_is_not_raised_after_it_was_looked_at(t):
    t.put("a", replace(t.block("a"), answer_unseen=True))
    t.sense("a")
    t.at(10).sense()
    assert t.at(60).log[1:] == [(2, "held", "a"), (5, "cancelled", "a")]


def test_a_quiet_time_holds_new_cards_and_repeats_no_old_one(t):
    t.finish("before")
    t.at(10).sense(do_not_disturb=True)
    t.finish("a")
    t.at(20).block("b")
    assert t.at(100).cards == [["before"]]
    t.sense()
    assert (t.cards, t.when("delivered")) == ([["b", "a"], ["before"]], [(2, "before"), (100, "b")])


@pytest.mark.parametrize(
    ("span", "quiet"), [("22:00-07:30", [0, 449, 1320]), ("7.30 to 22:00", [450, 1319])]
)
def test_quiet_hours_may_run_past_midnight(span, quiet):
    (parsed,) = hours(span)
    assert [minute for minute in (0, 449, 450, 1319, 1320) if parsed.holds(minute)] == quiet


def test_quiet_hours_that_end_as_they_begin_hold_nothing():
    assert not any(map(Hours(600, 600).holds, (0, 600, 1439)))


def test_quiet_hours_end_by_the_clock(world):
    clock = time.localtime(world.now)
    start = 60 * clock.tm_hour + clock.tm_min
    span = Hours(start, (start + 5) % 1440)
    world.start(quiet_hours=(span,))
    world.claude().ask_approval()
    world.wait(4 * MINUTE - 1)
    assert (world.alerts, world.named("held")[0]["reason"]) == ([], "quiet_hours")
    world.wait(MINUTE + 15)
    assert world.alerts == ["approval"]


@pytest.mark.parametrize(("minded", "idle"), [(False, 0), (True, ACTIVE_WITHIN)])
def test_a_pane_in_front_holds_nothing_if_that_is_switched_off_or_nobody_is_there(t, minded, idle):
    t.set(uses_presence=minded)
    t.finish("a")
    t.sense("a", idle=idle)
    assert t.at(60).when("delivered") == [(2, "a")]


def test_being_held_in_view_does_not_keep_a_need_fresh(t):
    t.block("a", liveness=Liveness.UNKNOWN)
    t.sense("a")
    t.at(10 * MINUTE).sense()
    assert t.at(HOUR).when("withdrawn") == [(20 * MINUTE, "a")]
