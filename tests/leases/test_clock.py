"""A wall clock that is set, a reset that falls during sleep, and turns that end unwatched."""

import pytest

from tests.leases.test_resets import LIMIT, limited
from tests.support.timeline import EPOCH, Timeline
from yourturn.leases.engine import MAX_PROVIDERS, shutdown_events
from yourturn.leases.rules import PushPolicy
from yourturn.leases.values import Mute, Snooze
from yourturn.model import Need
from yourturn.structs import replace
from yourturn.terms import Driver, Liveness, NeedKind, State

MINUTE, HOUR = 60, 3600


@pytest.fixture
def t():
    return Timeline()


def story(step):
    """Every kind of timer runs while the clock is set. Returns what happened, by the old clock."""
    t = Timeline(
        push_policy=PushPolicy(after=50, reminders=1, remind_every=25 * MINUTE), remember_for=HOUR
    )
    t.finish("answered")
    t.block("pushed")
    t.finish("kept")
    t.at(5).reply("answered")
    t.sense(away=True)
    t.at(19 * MINUTE + 30).sense()
    for name in ("snoozed", "seen", "muted"):
        t.finish(name)
    t.step(Snooze(t.lease("snoozed"), 100), Mute(200, "muted"))
    t.sense("seen")
    t.at(19 * MINUTE + 33).block("pending")
    before = len(t.log)
    t.set_clock(step)
    assert (
        t.outcome.touched >= {*t.memory.ended, *(x.key for x in t.memory.live.values())} or not step
    )
    t.at(HOUR + step).step()
    remembered = len(t.memory.ended)
    t.at(HOUR + 5 + step).step()
    return [(at - step, *rest) for at, *rest in t.log[before:]], remembered, len(t.memory.ended)


@pytest.mark.parametrize("step", [-2 * HOUR, -1, 24 * HOUR])
def test_every_timer_keeps_its_length(step):
    log, *remembered = story(0)
    assert {name for _, _, name in log} == {"pushed", "kept", "snoozed", "seen", "muted", "pending"}
    assert story(step) == (log, *remembered)


@pytest.mark.parametrize("step", [-HOUR, HOUR])
def test_a_mute_of_everything_and_a_reminder_keep_their_times(step):
    t = Timeline(push_policy=PushPolicy(after=0, reminders=1, remind_every=100))
    t.block("a")
    t.at(10).step(Mute(50))
    t.set_clock(step)
    assert t.at(step + 200).when("delivered", "reminded")[1:] == [
        (step + 60, "a"),
        (step + 102, "a"),
    ]


@pytest.mark.parametrize(("moment", "ends"), [(-HOUR, -HOUR + 50), (30, 60)])
def test_across_a_restart_only_time_that_ran_backwards_is_made_up_for(t, moment, ends):
    t.finish("a")
    t.at(10).step(Mute(50))
    t.stop()
    t.sleep_until(moment).start()
    assert t.at(HOUR).when("delivered")[1:] == [(ends, "a")]


def test_each_event_says_how_far_the_clock_has_been_set_under_every_monitor(t):
    t.finish("a")
    t.set_clock(HOUR).at(HOUR + 10).start()
    t.set_clock(-MINUTE)
    assert [(event.name, event.shift) for event in t.events + shutdown_events(t.memory, t.now)] == [
        ("pending", 0),
        ("delivered", HOUR),
        ("restored", HOUR),
        ("withdrawn", HOUR - MINUTE),
    ]


def test_a_timers_turn_dated_in_the_future_still_expires(t):
    need = Need(NeedKind.FINISHED, "t", EPOCH, recurs=True)
    t.put("a", need)
    t.at(100).put("a", replace(need, at=EPOCH + HOUR))
    assert t.at(2 * HOUR).when("withdrawn") == [(100 + 20 * MINUTE, "a")]


class TestResets:
    def test_one_that_fell_during_sleep_alerts_on_waking(self):
        t = limited().at(100).sleep_until(HOUR)
        t.step()
        assert t.at(2 * HOUR).when("delivered") == [(2, "a"), (HOUR + 2, "a")]
        assert t.when("withdrawn")[-1] == (HOUR + 20 * MINUTE, "a")

    def test_one_that_fell_while_no_monitor_ran_is_unread(self):
        t = limited().at(100)
        t.stop()
        t.at(HOUR).start()
        assert (t.at(2 * HOUR).when("delivered"), t.unread) == ([(2, "a")], {"a"})

    def test_one_that_nobody_waited_for_is_history(self):
        t = limited(Timeline(running=False)).at(HOUR)
        t.start()
        assert (t.cards, t.unread) == ([], set())

    def test_its_session_is_kept_until_then_and_awaited_after_a_restart(self):
        t = limited(resets_at=EPOCH + 2 * HOUR).at(HOUR)
        assert (t.cards, t.memory.with_timers) == ([], set(t.sessions))
        t.stop()
        sessions, t.sessions = t.sessions, {}
        t.at(3 * HOUR).start(walking=True)
        assert t.memory.with_timers == set(sessions)
        t.walked()
        assert t.memory.with_timers == set()

    def test_one_that_has_no_lease_yet_is_awaited_too(self, t):
        t.put("a", replace(LIMIT, inherited=True), partial=True)
        t.stop()
        sessions, t.sessions = t.sessions, {}
        t.at(HOUR).start(walking=True)
        assert (t.memory.live, t.memory.with_timers) == ({}, set(sessions))


class TestTurnsThatEndUnwatched:
    def end_unwatched(self, t, **fields):
        t.at(10).stop()
        t.finish("a", **{"prompted_at": EPOCH, **fields})
        t.at(20).start()

    @pytest.mark.parametrize("dialog", [False, True])
    def test_one_that_was_seen_to_begin_is_unread_and_has_no_card(self, t, dialog):
        t.block("a", prompted_at=EPOCH) if dialog else t.reply("a")
        self.end_unwatched(t)
        assert (t.at(30).cards, t.unread, t.events[-1].reason) == ([], {"a"}, "already_waiting")
        assert t.memory.turns == {}

    def test_a_later_one_is_history(self, t):
        t.reply("a")
        self.end_unwatched(t, prompted_at=EPOCH + 5)
        assert t.unread == set()

    def test_so_is_a_short_one(self):
        (t := Timeline(min_turn=60)).reply("a")
        self.end_unwatched(t, took=10)
        assert t.unread == set()

    def test_the_latest_of_two_turns_counts(self, t):
        t.reply("a")
        t.at(5).reply("a")
        self.end_unwatched(t, prompted_at=EPOCH + 5)
        assert t.unread == {"a"}

    @pytest.mark.parametrize("uncertainty", [{"partial": True}, {"state": State.UNKNOWN}])
    def test_evidence_that_is_in_doubt_does_not_end_it(self, t, uncertainty):
        t.reply("a")
        (ref,) = t.sessions
        t.sessions[ref] = replace(t.sessions[ref], **{"state": State.IDLE, **uncertainty})
        t.reply("b")
        self.end_unwatched(t)
        assert (t.unread, [ref.session for ref in t.memory.turns]) == ({"a"}, ["b"])

    def test_evidence_that_is_in_doubt_keeps_no_other_turn_from_being_noted(self, t):
        t.stop()
        t.put("a", None, partial=True)
        t.reply("b")
        t.start()
        assert [ref.session for ref in t.memory.turns] == ["b"]

    def test_only_what_could_alert_is_noted_and_only_for_so_long(self, t):
        t.put("headless", None, driver=Driver.PROGRAM)
        for name in ("gone", "long"):
            t.reply(name)
        t.put("far", None, host="box", liveness=Liveness.UNKNOWN)
        t.sessions = {ref: s for ref, s in t.sessions.items() if s.id in ("long", "headless")}
        t.awaited = frozenset({"box"})
        t.set_clock(HOUR)
        for moment, noted in (
            (13 * HOUR - 1, {"gone", "long", "far"}),
            (13 * HOUR, {"long", "far"}),
        ):
            t.at(moment).reply("new")
            assert {ref.session for ref in t.memory.turns} == noted | {"new"}


def test_every_provider_that_was_seen_is_remembered_up_to_a_limit(t):
    for number in range(MAX_PROVIDERS + 5):
        t.put("a", None, provider=f"job{number}")
    assert t.memory.providers == {f"job{number}" for number in range(MAX_PROVIDERS)}
