"""What the engine says of each decision. `run --json`, `explain` and the sinks rest on it."""

import pytest

from tests.support.timeline import EPOCH, Timeline
from yourturn.leases.engine import decide, shutdown_events, step
from yourturn.leases.rules import Presence, PushPolicy
from yourturn.leases.values import Acknowledge, Inputs, Mute, Snooze, ready_event
from yourturn.model import Need
from yourturn.structs import replace
from yourturn.terms import Driver, Liveness, NeedKind

HOUR = 3600


@pytest.fixture
def t():
    return Timeline()


def said(t):
    """Since the last call."""
    events, t.events = t.events, []
    return [f"{event.name}: {event.reason}" for event in events]


def test_an_event_has_its_public_names_and_no_empty_ones(t):
    t.at(0.1234).finish("a")
    (card,) = t.at(5).outcome.cards
    t.reply("a")
    lease = {
        "lease": card.members[0].lease,
        "host": "local",
        "provider": "claude",
        "session": "a",
        "project": "/a",
        "need": "finished",
    }
    assert [event.to_json() for event in t.events] == [
        {"event": "pending", "time": EPOCH + 0.123, **lease, "cards": 0},
        {"event": "delivered", "time": EPOCH + 2.123, **lease, "card": card.id, "cards": 1},
        {
            "event": "withdrawn",
            "time": EPOCH + 5,
            **lease,
            "card": card.id,
            "reason": "answered",
            "cards": 0,
        },
    ]
    assert {event.lease.arose for event in t.events} == {EPOCH + 0.1234}


def test_an_event_knows_a_plan_from_a_command_also_if_that_is_learnt_late(t):
    t.put("early", Need(NeedKind.APPROVAL, "1", t.now, dialog=True, is_plan=True))
    need = t.block("late")
    t.put("late", replace(need, is_plan=True))
    t.at(5)
    assert [(e.lease.key.session, e.name, e.lease.variant) for e in t.events] == [
        ("early", "pending", "plan"),
        ("late", "pending", None),
        ("late", "delivered", "plan"),
        ("early", "folded", "plan"),
    ]


def test_a_plan_ends_as_a_plan_though_its_call_closes_before_its_dialog(t):
    t.put("a", replace(need := t.block("a"), is_plan=True))
    t.at(5).put("a", need)
    t.reply("a")
    assert (t.events[-1].name, t.events[-1].lease.variant) == ("withdrawn", "plan")


def test_history_says_why_it_is_history(t):
    t.at(HOUR).finish("before watching", ago=2 * HOUR)
    t.finish("fork", inherited=True)
    t.finish("stale", ago=HOUR / 2)
    assert said(t) == ["baselined: already_waiting", "baselined: copied", "baselined: expired"]


def test_answering_history_cancels_nothing(t):
    t.finish("a", ago=HOUR)
    t.reply("a")
    assert said(t) == ["baselined: already_waiting"]


def observation(t):
    t.sense("a")
    t.at(10)


@pytest.mark.parametrize(
    ("act", "events"),
    [
        (lambda t: t.step(Acknowledge(t.lease("a"))), ["withdrawn: acknowledged"]),
        (lambda t: t.step(Snooze(t.lease("a"), 60)), ["withdrawn: snoozed"]),
        (lambda t: t.step(Mute(60)), ["withdrawn: muted", "held: muted"]),
        (lambda t: t.set(enabled=False), ["withdrawn: disabled", "held: disabled"]),
        (lambda t: t.set(headless=False), ["withdrawn: not_opted_in"]),
        (lambda t: t.at(HOUR), ["withdrawn: expired"]),
        (lambda t: t.start(), ["restored: restarted"]),
        (observation, ["withdrawn: seen"]),
    ],
)
def test_what_befalls_a_card_is_said_once_with_its_reason(act, events):
    t = Timeline(headless=True)
    t.finish("a", driver=Driver.PROGRAM)
    said(t.at(5))
    act(t)
    t.step()
    assert said(t) == events


def test_a_lease_is_cancelled_by_its_end_and_not_by_a_restart_or_a_snooze(t):
    t.finish("a")
    t.start()
    t.step(Snooze(t.lease("a"), 60))
    assert said(t) == ["pending: None", "pending: restarted"]
    t.reply("a")
    assert said(t) == ["cancelled: answered"]


def test_every_fresh_read_that_a_step_needs_is_asked_for_at_once(t):
    t.finish("on a card")
    t.at(200).finish("pending")
    t.now += 2
    inputs = Inputs(replace(t.policy, push_policy=PushPolicy()))
    assert step(t.memory, inputs, t.observation(())).recheck == set(t.sessions)


def test_opting_out_takes_a_push_back():
    t = Timeline(headless=True)
    t.set(push_policy=PushPolicy())
    t.finish("a", driver=Driver.PROGRAM)
    assert len(t.at(200).outcome.pushes) == 1
    t.set(headless=False)
    assert t.outcome.pushes == ()


def test_each_member_of_a_push_is_said_to_be_pushed_the_leader_first(t):
    t.set(push_policy=PushPolicy(after=0))
    t.finish("a")
    t.at(1).finish("b")
    t.at(4.1).finish("latecomer")
    t.at(4.5).block("blocked")
    assert t.at(10).when("pushed") == [(3, "b"), (3, "a"), (6.1, "latecomer"), (6.5, "blocked")]
    assert {event.reason for event in t.events} == {None}  # Nobody was known to be away.


def test_a_push_that_returns_from_a_snooze_is_not_taken_for_the_old_one(t):
    t.set(push_policy=PushPolicy(after=0))
    t.finish("a")
    (old,) = t.at(3).outcome.pushes
    t.step(Snooze(t.lease("a"), 1))
    (new,) = t.at(5).outcome.pushes
    assert new.card.id != old.card.id


def test_answering_a_dialog_that_has_expired_cancels_nothing(t):
    t.block("a", liveness=Liveness.UNKNOWN)
    said(t.at(HOUR))
    t.reply("a")
    assert said(t) == []


def test_a_need_that_flickers_does_not_rejoin_its_push(t):
    t.set(push_policy=PushPolicy(after=0))
    need = t.finish("a")
    t.finish("b")
    t.at(3).reply("a")
    t.put("a", need)
    assert [member.session.id for member in t.outcome.pushes[0].card.members] == ["b"]


def test_nor_does_one_whose_agent_seemed_for_a_moment_to_have_exited(t):
    t.set(push_policy=PushPolicy(after=0))
    need = t.finish("a")
    t.at(3).put("a", None, liveness=Liveness.ENDED)
    t.put("a", need)
    assert t.outcome.pushes == ()
    assert [lease.push for lease in t.memory.live.values()] == [None]


def test_being_ready_is_an_event_with_only_a_time():
    assert ready_event(12.34567) == {"event": "ready", "time": 12.346}


def test_only_the_withdrawal_names_the_card_that_a_mute_takes_down(t):
    t.finish("a")
    t.at(10).step(Mute(60))
    assert [(e.name, bool(e.lease.card)) for e in t.events[-2:]] == [
        ("withdrawn", True),
        ("held", False),
    ]


def test_a_session_whose_files_vanish_is_said_to_be_gone(t):
    t.finish("a")
    t.at(10).sessions.clear()
    t.step()
    assert (t.events[-1].name, t.events[-1].reason) == ("withdrawn", "gone")


class TestLedgerWrites:
    def test_a_lease_that_ended_with_no_event(self, t):
        t.finish("history", ago=HOUR)
        t.reply("history")
        assert t.outcome.touched == set(t.memory.ended)

    def test_what_changed_before_a_fresh_read_and_what_changed_after_it(self, t):
        t.finish("a")
        t.sleep_until(2).finish("history", ago=HOUR)
        assert t.when("delivered") == [(2, "a")]
        assert {key.session for key in t.outcome.touched} == {"a", "history"}

    def test_a_quiet_lease_is_not_looked_at_again(self, t):
        t.finish("history", ago=HOUR)
        t.finish("a")
        assert {ref.session for ref in t.memory.active} == {"a"}


def answering_at(t, moment):
    """Returns the list of what is asked for."""
    asked = []

    def recheck(refs):
        asked.append({ref.session for ref in refs})
        return t.sleep_until(moment).observation(refs)

    t.recheck = recheck
    return asked


class TestAFreshReadThatTakesTime:
    def test_applies_no_command_twice(self, t):
        t.finish("a")
        t.before_recheck = lambda: t.sleep_until(3)
        t.sleep_until(2).step(Mute(60, "other"))
        assert (t.cards, t.memory.muted_projects) == ([["a"]], {"other": EPOCH + 62})

    def test_is_followed_by_another_of_only_what_came_due_meanwhile(self):
        t = Timeline(push_policy=PushPolicy(after=100))
        t.finish("pushed")
        t.at(99).finish("a")
        t.sleep_until(101)
        asked = answering_at(t, 102)
        t.step()
        assert asked == [{"a"}, {"pushed"}]
        assert t.log[-2:] == [(102, "delivered", "a"), (102, "pushed", "pushed")]

    def test_is_not_asked_again_of_a_source_that_cannot_give_it(self):
        t = Timeline(push_policy=PushPolicy(after=100))
        t.finish("pushed")
        t.at(99).finish("a")
        answers = [t.sleep_until(102).observation(()), t.observation(())]
        observation = t.sleep_until(101).observation(())
        outcome = decide(t.memory, Inputs(t.policy), observation, lambda refs: answers.pop())
        assert (answers, outcome.events) == ([], ())

    def test_does_not_vouch_for_a_push_that_comes_due_after_it(self):
        t = Timeline(push_policy=PushPolicy(after=100))
        t.finish("pushed")
        t.at(99).finish("a")
        asked = answering_at(t, 102)
        t.sleep_until(101).step(fresh=[ref for ref in t.sessions if ref.session == "pushed"])
        assert asked == [{"a"}, {"pushed"}]
        assert t.when("pushed") == [(102, "pushed")]

    @pytest.mark.parametrize("is_answered", [True, False])
    def test_does_not_vouch_for_a_later_need_that_comes_due_meanwhile(self, is_answered):
        t = Timeline(push_policy=PushPolicy(after=100))
        t.finish("pushed")
        t.at(99).finish("a")
        t.sleep_until(101)
        asked = []

        def recheck(refs):
            asked.append({ref.session for ref in refs})
            t.running = False  # So that only this look tells of it.
            if len(asked) == 1:
                t.sleep_until(102).finish("a")
            elif len(asked) == 2:
                t.sleep_until(105)
            elif is_answered:
                t.reply("a")
            return t.observation(refs)

        t.recheck = recheck
        t.step()
        assert asked == [{"a"}, {"pushed"}, {"a"}]
        assert t.when("delivered")[1:] == ([] if is_answered else [(105, "a")])


def counts(events):
    return [(event.name, event.lease.key.session, event.cards) for event in events]


def test_each_event_says_how_many_cards_are_up_after_it(t):
    t.finish("a")
    t.finish("b")
    t.at(20).block("c")
    t.at(30)
    for name in "bac":
        t.reply(name)
    assert counts(event for event in t.events if event.name != "pending") == [
        ("delivered", "b", 1),
        ("folded", "a", 1),
        ("delivered", "c", 2),
        ("withdrawn", "b", 2),
        ("withdrawn", "a", 1),
        ("withdrawn", "c", 0),
    ]


def test_a_lease_that_changes_as_it_leaves_its_card_is_counted_once(t):
    t.finish("a")
    t.finish("b")
    t.at(10).presence = Presence(locked=True)
    t.step(Mute(60))
    withdrawn = [event for event in t.events if event.name == "withdrawn"]
    assert counts(withdrawn) == [("withdrawn", "a", 1), ("withdrawn", "b", 0)]


def test_a_stop_withdraws_each_lease_on_a_card_and_the_next_monitor_restores_it(t):
    t.finish("a")
    t.finish("b")
    t.at(20).block("c")
    t.at(30).finish("pending")
    events = shutdown_events(t.memory, t.now)
    assert counts(events) == [("withdrawn", "a", 2), ("withdrawn", "b", 1), ("withdrawn", "c", 0)]
    assert {(event.reason, event.time) for event in events} == {("stopped", t.now)}
    t.start()
    assert t.when("restored") == [(30, "a"), (30, "b"), (30, "c")]


def test_a_card_whose_session_is_not_read_yet_is_neither_counted_nor_withdrawn(t):
    t.finish("a")
    t.at(10).stop()
    t.sessions.clear()
    t.start(walking=True)
    assert shutdown_events(t.memory, t.now) == []
    t.at(11).finish("b")
    assert counts(t.at(14).events[-1:]) == [("delivered", "b", 1)]
