"""When a card follows the person to their phone. Cards appear at 2 s, and are pushed at 122 s."""

from collections import Counter
from math import inf

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tests.support.timeline import EPOCH, Timeline
from yourturn.leases.rules import PushPolicy
from yourturn.leases.values import Acknowledge, Mute, Reason, Snooze, key_of
from yourturn.structs import replace
from yourturn.terms import LOCAL, Hours, NeedKind, SessionRef, State


def ref(name):
    return SessionRef(LOCAL, "claude", name)


class PushTimeline(Timeline):
    """With a phone. `rings` holds (time, members); the fresh reads of `slow` do not come back."""

    def __init__(self, *, away=False, running=True, **push_policy):
        self.rings, self.pushed_before, self.slow = [], {}, set()
        super().__init__(running=running, push_policy=PushPolicy(**push_policy))
        self.sense(away=away)

    def step(self, *commands):
        super().step(*commands)
        if self.running:
            pushes = [push.card for push in self.outcome.pushes]
            for push, members in zip(pushes, self.pushes, strict=True):
                if push.interruptions > self.pushed_before.get(push.id, 0):
                    self.rings.append((round(self.now - EPOCH, 3), members))
            self.pushed_before = {push.id: push.interruptions for push in pushes}

    def recheck(self, refs):
        return super().recheck(refs - set(map(ref, self.slow)))

    def reach(self, name, state):
        self.sessions[ref(name)] = replace(self.sessions[ref(name)], state=state)
        self.step()

    @property
    def pushes(self):
        return [[member.session.id for member in push.card.members] for push in self.outcome.pushes]


def pushed(kind=NeedKind.FINISHED, **push_policy):
    t = PushTimeline(**push_policy)
    t.needs("a", kind, dialog=kind is NeedKind.APPROVAL)
    assert t.at(130).rings == [(122, ["a"])]
    return t


def test_the_desktop_comes_first_and_the_phone_once():
    t = pushed()
    assert (t.when("delivered"), t.when("pushed")) == ([(2, "a")], [(122, "a")])
    assert t.at(9000).rings == [(122, ["a"])]


def test_with_no_phone_nothing_is_pushed():
    t = PushTimeline(away=True)
    t.set(push_policy=None)
    t.block("a")
    assert (t.at(500).cards, t.pushes) == ([["a"]], [])


ENDINGS = {
    "reply": lambda t: t.reply("a"),
    "ack": lambda t: t.step(Acknowledge(t.lease("a"))),
    "snooze": lambda t: t.step(Snooze(t.lease("a"), 5000)),
    "seen": lambda t: t.sense("a"),
}


@pytest.mark.parametrize("end", ENDINGS)
def test_what_ends_sooner_is_never_pushed(end):
    t = PushTimeline()
    t.finish("a")
    ENDINGS[end](t.at(118))
    assert t.at(1000).rings == []


@pytest.mark.parametrize("end", ENDINGS)
def test_what_ends_later_is_taken_back(end):
    t = pushed()
    ENDINGS[end](t)
    assert t.at(133).pushes == []


def test_a_person_who_is_away_is_pushed_with_the_card_but_not_within_the_delay():
    t = PushTimeline(away=True)
    t.finish("a")
    t.finish("b")
    t.at(1).reply("b")
    assert t.at(500).rings == [(2, ["a"])]
    assert [e.reason for e in t.events if e.name == "pushed"] == [Reason.AWAY]


def test_leaving_pushes_at_once_and_coming_back_deletes_nothing():
    t = PushTimeline()
    t.finish("a")
    t.at(30).sense(away=True)
    t.at(40).sense()
    t.at(50).sense(away=True)
    assert (t.at(500).rings, t.pushes) == ([(30, ["a"])], [["a"]])


@pytest.mark.parametrize(("moment", "rings"), [(121, 0), (721, 1)], ids=["push", "reminder"])
def test_each_push_reads_the_source_again_first(moment, rings):
    t = PushTimeline(reminders=1)
    t.block("a")
    t.at(moment).before_recheck = t.sessions.clear
    assert (len(t.at(2000).rings), t.pushes) == (rings, [])


def test_a_burst_is_one_push_that_shrinks_and_goes_with_its_last():
    t = PushTimeline()
    t.finish("a")
    t.at(1).block("b")
    t.at(4).finish("c")
    assert t.at(200).rings == [(123, ["b", "c", "a"])]
    t.reply("b")
    assert t.pushes == [["c", "a"]]
    t.reply("a")
    t.reply("c")
    assert (t.pushes, len(t.rings)) == ([], 1)


def test_separate_cards_are_separate_pushes():
    t = PushTimeline()
    t.finish("a")
    t.at(60).finish("b")
    assert t.at(500).rings == [(122, ["a"]), (182, ["b"])]


def test_a_latecomer_joins_in_silence_unless_it_is_the_first_to_be_blocked():
    t = PushTimeline(away=True, reminders=1)
    t.finish("a")
    t.at(2.5).finish("b")
    t.at(3).block("c")
    t.at(3.5).block("d")
    assert t.at(10).pushes == [["d", "c", "b", "a"]]
    # Its own ring does not use up its reminder.
    assert t.at(5000).rings == [(2, ["a"]), (5, ["c", "b", "a"]), (605, ["d", "c", "b", "a"])]


def test_a_slow_host_joins_the_push_when_it_has_been_read():
    t = PushTimeline()
    t.finish("a")
    t.finish("b")
    t.at(100).slow = {"b"}
    assert t.at(125).pushes == [["a"]]
    t.slow = set()
    t.step()
    assert (t.pushes, t.rings) == ([["b", "a"]], [(122, ["a"])])


def test_a_blocked_agent_on_a_slow_host_makes_nobody_else_ring():
    t = PushTimeline()
    t.block("c")
    t.finish("a")
    t.finish("b")
    t.at(100).slow = {"b", "c"}
    t.at(123).slow = {"c"}
    t.step()
    t.at(124).slow = set()
    t.step()
    assert t.rings == [(122, ["a"]), (124, ["c", "b", "a"])]


def test_a_host_out_of_reach_is_not_pushed_and_its_push_is_not_deleted():
    t = PushTimeline(reminders=1)
    t.block("a")
    t.at(100).reach("a", State.UNKNOWN)
    t.at(200).reach("a", State.WAITING)
    t.at(300).reach("a", State.UNKNOWN)
    assert (t.at(1000).rings, t.pushes) == ([(200, ["a"])], [["a"]])


def test_expiry_deletes_no_push_but_an_answer_then_does():
    t = pushed().at(5000)
    assert (t.cards, t.pushes) == ([], [["a"]])
    t.reply("a")
    assert t.pushes == []


@pytest.mark.parametrize("kind", NeedKind)
def test_what_went_stale_during_sleep_is_not_pushed(kind):
    t = PushTimeline()
    t.needs("a", kind, dialog=kind is NeedKind.APPROVAL)
    t.at(10).sleep_until(2000).sense(away=True)
    assert t.at(3000).rings == []


def test_history_is_not_pushed_but_an_agent_found_blocked_is():
    t = PushTimeline(running=False)
    t.finish("a", ago=30)
    t.block("b", ago=30)
    t.start()
    assert t.at(500).rings == [(120, ["b"])]


def test_a_restart_neither_repeats_a_push_nor_restarts_the_wait():
    t = pushed()
    t.finish("b")
    t.at(140).stop()
    t.at(150).start()
    assert t.at(500).rings == [(122, ["a"]), (252, ["b"])]
    t.stop()
    t.reply("a")
    t.start()
    assert t.pushes == [["b"]]


@pytest.mark.parametrize(
    "hold",
    [
        lambda t: t.step(Mute(100)),
        lambda t: t.reach("a", State.UNKNOWN),
        lambda t: t.sense(do_not_disturb=True),
        lambda t: t.set(quiet_hours=(Hours(0, 24 * 60),)),
    ],
)
def test_a_ring_that_an_outage_kept_waiting_breaks_no_silence(hold):
    t = pushed()
    assert [push.may_ring for push in t.outcome.pushes] == [True]
    hold(t)
    assert [push.may_ring for push in t.outcome.pushes] == [False]


def test_a_ring_that_an_outage_kept_waiting_goes_stale():
    t = pushed(NeedKind.APPROVAL)
    (push,) = t.at(1321.9).outcome.pushes
    assert (push.gathers_for, push.may_ring) == (5, True)
    assert not t.at(1322).outcome.pushes[0].may_ring


def test_a_snooze_restarts_the_wait_for_a_push():
    t = pushed()
    t.step(Snooze(t.lease("a"), 100))
    assert t.at(1000).rings == [(122, ["a"]), (350, ["a"])]


@pytest.mark.parametrize("hours", [(), (Hours(0, 24 * 60),)], ids=["do not disturb", "quiet hours"])
def test_quiet_holds_a_push_back_even_for_someone_away(hours):
    t = PushTimeline()
    t.finish("a")
    t.at(10).set(quiet_hours=hours)
    t.sense(away=True, do_not_disturb=not hours)
    t.at(300).sense()
    t.set(quiet_hours=())
    assert t.rings == [(300, ["a"])]


def test_a_mute_holds_pushes_back_and_repeats_none_afterwards():
    t = pushed()
    t.finish("b")
    t.at(140).step(Mute(200))
    assert t.at(339).pushes == [["a"]]
    assert t.at(1000).rings == [(122, ["a"]), (460, ["b"])]


def test_files_that_vanish_and_come_back_do_not_ring_again():
    t = pushed()
    session = t.sessions.pop(ref("a"))
    t.step()
    t.at(131).sessions[ref("a")] = session
    t.step()
    assert t.at(1000).rings == [(122, ["a"])]


def test_reminders_are_capped_and_only_for_a_blocked_agent():
    assert pushed(NeedKind.APPROVAL, reminders=2).at(9000).when("reminded") == [
        (722, "a"),
        (1322, "a"),
    ]
    assert pushed(NeedKind.APPROVAL).at(9000).when("reminded") == []
    assert pushed(NeedKind.FINISHED, reminders=2).at(9000).when("reminded") == []


@pytest.mark.parametrize("end", ["reply", "ack", "snooze"])
def test_an_answer_cancels_the_reminders(end):
    t = pushed(NeedKind.APPROVAL, reminders=2)
    ENDINGS[end](t)
    assert t.at(2000).when("reminded") == []


def test_reminders_wait_out_a_mute_and_then_go_on():
    t = pushed(NeedKind.APPROVAL, reminders=2)
    t.at(700).step(Mute(100))
    assert t.at(9000).when("reminded") == [(800, "a"), (1400, "a")]


def test_reminders_missed_in_sleep_are_not_made_up_for():
    t = pushed(NeedKind.APPROVAL, reminders=5)
    t.sleep_until(5000).step()
    assert t.at(5700).when("reminded") == [(5000, "a"), (5600, "a")]


names = st.sampled_from("abc")
seconds = st.sampled_from([0, 1, 2, 3, 5.5, 60, 121, 600, 1300])
running = precondition(lambda self: self.t.running)
REMINDERS = 2


class Anything(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.t = PushTimeline(reminders=REMINDERS)
        self.snoozes, self.acknowledged, self.muted, self.checked = Counter(), set(), False, 0

    @rule(name=names, kind=st.sampled_from(NeedKind))
    def need_arises(self, name, kind):
        self.t.needs(name, kind, dialog=kind is NeedKind.APPROVAL)

    @rule(name=names)
    def reply(self, name):
        self.t.reply(name)

    @rule(duration=seconds)
    def time_passes(self, duration):
        self.t.at(self.t.now - EPOCH + duration)

    @rule(duration=seconds)
    def machine_sleeps(self, duration):
        self.t.sleep_until(self.t.now - EPOCH + duration).step()

    @rule(away=st.booleans(), quiet=st.sampled_from([False, False, True]))
    def person_moves(self, away, quiet):
        self.t.sense(away=away, do_not_disturb=quiet)

    @rule(down=st.booleans())
    def crash_or_restart(self, down):
        self.t.stop() if down else self.t.start()

    @running
    @rule(name=names, snooze=st.none() | seconds)
    def person_acts(self, name, snooze):
        if not any(s.id == name and s.need for s in self.t.sessions.values()):
            return
        (lease,) = leases = self.t.lease(name)
        self.snoozes[lease] += snooze is not None
        self.acknowledged.add(lease) if snooze is None else self.acknowledged.discard(lease)
        self.t.step(Acknowledge(leases) if snooze is None else Snooze(leases, snooze))

    @running
    @rule()
    def mute_or_unmute(self):
        self.muted = not self.muted
        self.t.step(Mute(inf if self.muted else 0))

    @invariant()
    def no_lease_rings_more_than_was_asked(self):
        for name, most in (("pushed", 1), ("reminded", REMINDERS)):
            counts = Counter(e.lease.key.id for e in self.t.events if e.name == name)
            assert all(n <= most * (1 + self.snoozes[lease]) for lease, n in counts.items())
        assert len(self.t.rings) <= len(self.t.when("pushed", "reminded"))

    @invariant()
    def nothing_rings_early_stale_or_in_silence(self):
        new, self.checked = self.t.events[self.checked :], len(self.t.events)
        for event in [event for event in new if event.name in ("pushed", "reminded")]:
            assert event.lease.card
            assert (self.muted, self.t.presence.do_not_disturb) == (False, False)
            if event.name == "reminded":
                assert event.lease.key.need.blocks
                continue
            assert event.time < event.lease.fresh_from + self.t.policy.fresh_for
            on_card = [e for e in self.t.events if e.lease.card == event.lease.card]
            waited = event.time >= on_card[0].time + self.t.policy.push_policy.after
            assert waited or any(e.reason is Reason.AWAY for e in on_card)

    @running
    @invariant()
    def every_push_is_true_and_none_is_owed(self):
        t = self.t
        true = {key_of(s, s.need).id for s in t.sessions.values() if s.need}
        on_phone = [member.lease for push in t.outcome.pushes for member in push.card.members]
        assert len(on_phone) == len(set(on_phone))
        assert set(on_phone) <= true - self.acknowledged
        for card in () if t.presence.do_not_disturb else t.outcome.cards:
            if (
                t.presence.is_away
                or t.now >= t.memory.cards[card.id].arrived + t.policy.push_policy.after
            ):
                fresh = {m.lease for m in card.members if t.now < m.need.at + t.policy.fresh_for}
                assert fresh <= set(on_phone)


TestAnything = Anything.TestCase
TestAnything.settings = settings(max_examples=200, stateful_step_count=40)
