"""The person's rules, mutes of one project, and what stays unread."""

from functools import partial
from math import inf

import pytest

from tests.support.timeline import EPOCH, Timeline
from yourturn.leases.rules import Policy, PushPolicy, Rule, Rules
from yourturn.leases.values import Acknowledge, Mute, Snooze
from yourturn.model import Call, Session
from yourturn.terms import Driver, Hours, Liveness, NeedKind, State

MINUTE, HOUR = 60, 3600


@pytest.fixture
def t():
    return Timeline()


@pytest.mark.parametrize(
    ("match", "silenced"),
    [
        ({}, {"a", "b", "c", "d"}),
        ({"project": "shop"}, {"a", "b"}),
        ({"provider": "CO*"}, {"c"}),
        ({"host": "local"}, {"a", "b", "c"}),
        ({"host": "box"}, {"d"}),
        ({"need": "approval"}, {"b"}),
        ({"project": "shop", "need": "finished"}, {"a"}),
    ],
)
def test_a_rule_silences_what_fits_all_that_it_names(t, match, silenced):
    t.rule({**match, "enabled": False})
    t.finish("a", project="/shop")
    t.block("b", project="/worktree", repo="Shop")
    t.finish("c", project="/blog", provider="codex")
    t.finish("d", project="/blog", host="Box")
    assert {name for card in t.at(10).cards for name in card} == set("abcd") - silenced
    assert {(e.lease.key.session, e.rule) for e in t.events if e.reason == "silenced"} == {
        (name, 1) for name in silenced
    }


def test_sessions_that_differ_in_one_thing_do_not_share_their_rules(t):
    t.rule({"project": "shop", "need": "finished", "enabled": False})
    t.finish("a", project="/x", repo="shop")
    t.finish("b", project="/x")
    t.block("c", project="/x", repo="shop")
    assert t.at(10).cards == [["c", "b"]]


def test_a_rule_for_one_need_leaves_a_working_session_alone(t):
    t.rule({"need": "finished", "preview": False}, {"project": "a", "phone": False})
    t.reply("a")
    rules = t.policy.rules_for(*t.sessions.values())
    assert (rules.preview, rules.phone) == (True, False)


@pytest.mark.parametrize(
    ("arise", "after", "may"),
    [
        (Timeline.finish, 20 * MINUTE - 1, True),
        (Timeline.finish, 20 * MINUTE, False),
        (Timeline.block, HOUR, True),
        (partial(Timeline.block, liveness=Liveness.ENDED), 0, False),
        (Timeline.reply, 0, False),
    ],
)
def test_a_feed_can_tell_what_may_be_on_a_card(t, arise, after, may):
    arise(t, "a")
    assert t.policy.may_be_shown(*t.sessions.values(), t.now + after) is may


def test_the_later_rule_decides_and_is_the_one_named(t):
    off, on = {"enabled": False}, {"project": "a", "enabled": True}
    t.rule(off, on, {"project": "b", **off}, {"sound": False})
    for name in "abc":
        t.finish(name)
    assert t.at(10).cards == [["a"]]
    held = [event.to_json() for event in t.events if event.name == "held"]
    assert [(event["session"], event["rule"]) for event in held] == [("b", 3), ("c", 1)]


def test_a_rule_can_let_one_project_through_while_alerts_are_off():
    t = Timeline(enabled=False)
    t.rule({"project": "a", "enabled": True})
    t.finish("a")
    t.finish("b")
    assert (t.at(10).cards, t.events[-2].reason, t.events[-2].rule) == ([["a"]], "disabled", None)


def test_a_rule_that_comes_and_goes_loses_no_card_and_repeats_no_sound(t):
    t.block("a")
    t.at(10).rule({"enabled": False})
    assert t.at(HOUR).cards == []
    t.rule()
    assert (t.cards, t.when("delivered")) == ([["a"]], [(2, "a")])


def test_a_rule_opts_one_project_in(t):
    t.rule({"project": "a", "headless": True}, {"project": "b", "subagents": True})
    for name, driver in zip("abc", (Driver.PROGRAM, Driver.PARENT, Driver.PROGRAM), strict=True):
        t.finish(name, driver=driver)
    assert t.at(10).cards == [["b", "a"]]


def test_a_short_turn_is_listed_but_neither_announced_nor_unread():
    t = Timeline(min_turn=30)
    t.finish("short", took=29.9)
    t.finish("long", took=30)
    t.finish("unknown")
    t.needs("error", NeedKind.ERROR, took=1)
    t.finish("history", took=1, ago=HOUR)
    assert t.at(10).cards == [["error", "unknown", "long"]]
    assert t.unread == {"error", "unknown", "long"}
    reasons = [(e.reason, e.rule) for e in t.events if e.name == "baselined"]
    assert reasons == [("short_turn", None), ("already_waiting", None)]


def test_a_rule_sets_the_shortest_turn_and_is_named(t):
    t.rule({"project": "a", "min_turn": 60})
    t.finish("a", took=5)
    t.finish("b", took=5)
    assert (t.at(10).cards, t.events[0].rule) == ([["b"]], 1)


def test_a_rule_takes_the_preview_or_the_sound_off_one_member(t):
    t.rule({"project": "a", "preview": False}, {"project": "b", "sound": "/bell.wav"})
    for name in "ab":
        t.finish(name, activity=Call(7, "make"))
    b, a = t.at(10).outcome.cards[0].members
    assert (a.need.preview, a.need.options, a.session.activity, a.sound) == ("", (), Call(7), True)
    assert (b.need.preview, b.session.activity.preview, b.sound) == ("text", "make", "/bell.wav")


def test_without_previews_a_title_is_shown_only_if_it_is_a_name():
    t = Timeline(preview=False)
    t.finish("a", title="Checkout", is_named=True)
    t.finish("b", title="fix the checkout")
    assert [member.session.title for member in t.at(10).outcome.cards[0].members] == [
        "",
        "Checkout",
    ]


def test_a_rule_keeps_a_project_off_the_phone_and_takes_its_push_back():
    t = Timeline(push_policy=PushPolicy(after=0))
    t.rule({"project": "a", "phone": False})
    t.finish("a")
    t.finish("b")
    assert (t.at(10).cards, t.when("pushed")) == ([["b", "a"]], [(2, "b")])
    t.rule({"phone": False})
    assert (t.cards, t.outcome.pushes) == ([["b", "a"]], ())


def previews(t):
    return {x.session.id: x.need.preview for card in t.outcome.cards for x in card.members}


class TestADraftOfTheSettingsCanOnlyForbid:
    @pytest.mark.parametrize(
        ("sets", "preview", "pushed"),
        [
            ({"preview": False}, "", "ba"),
            ({"phone": False}, "text", "b"),
            ({"enabled": False}, "", "b"),
        ],
    )
    def test_its_rule_takes_a_preview_or_a_push_away_but_no_card(self, sets, preview, pushed):
        draft = Policy(overrides=[Rule(1, sets, project=("a",))], push_policy=PushPolicy())
        t = Timeline(push_policy=PushPolicy(after=0), draft=draft)
        t.finish("a")
        t.finish("b")
        assert previews(t.at(10)) == {"a": preview, "b": "text"}
        assert t.when("pushed") == [(2, name) for name in pushed]

    def test_it_allows_nothing_that_the_settings_forbid(self):
        t = Timeline(
            push_policy=PushPolicy(after=0),
            preview=False,
            phone=False,
            draft=Policy(push_policy=PushPolicy()),
        )
        t.finish("a")
        assert (previews(t.at(10)), t.when("pushed")) == ({"a": ""}, [])

    @pytest.mark.parametrize(
        "draft", [Policy(), Policy(Rules(phone=False), push_policy=PushPolicy())]
    )
    def test_a_push_that_it_forbids_stays_but_is_private_and_rings_no_more(self, draft):
        t = Timeline(push_policy=PushPolicy(after=0, reminders=1, remind_every=60))
        t.block("a")
        assert [(x.private, x.may_ring) for x in t.at(10).outcome.pushes] == [(False, True)]
        t.set(draft=draft)
        assert [(x.private, x.may_ring) for x in t.at(100).outcome.pushes] == [(True, False)]
        assert t.when("pushed", "reminded") == [(2, "a")]


class TestMutingAProject:
    def test_it_holds_that_project_alone_until_its_time_is_over(self, t):
        t.step(Mute(100, "shop"))
        t.finish("a", project="/worktree", repo="shop")
        t.finish("b")
        t.at(50).start()
        assert t.at(200).when("delivered") == [(2, "b"), (100, "a")]
        assert t.memory.muted_projects == {}

    @pytest.mark.parametrize(("muted", "unmuted"), [("/x/a", "/X/A"), ("a", "")])
    def test_it_ends_by_its_name_or_with_all(self, t, muted, unmuted):
        t.step(Mute(inf, muted))
        t.finish("a", project="/x/a")
        t.at(10).step(Mute(0, unmuted))
        assert t.cards == [["a"]]

    def test_a_later_mute_replaces_it_whatever_the_letter_case(self, t):
        t.step(Mute(inf, "Shop"), Mute(100, "shop"))
        t.finish("a", project="/shop")
        assert t.at(200).when("delivered") == [(100, "a")]

    def test_ending_it_ends_no_other_mute(self, t):
        t.step(Mute(inf, "a"), Mute(inf, "b"), Mute(60), Mute(0, "a"))
        assert (t.memory.muted_projects, t.memory.muted_until) == ({"b": inf}, EPOCH + 60)

    def test_it_outlasts_a_mute_of_everything(self, t):
        t.step(Mute(inf, "a"), Mute(60))
        t.finish("a")
        t.finish("b")
        assert t.at(100).cards == [["b"]]


HOLDS = {
    "mute": (lambda t: t.step(Mute(inf)), lambda t: t.step(Mute(0))),
    "project": (lambda t: t.step(Mute(inf, "?")), lambda t: t.step(Mute(0, "?"))),
    "do not disturb": (lambda t: t.sense(do_not_disturb=True), lambda t: t.sense()),
    "quiet hours": (
        lambda t: t.set(quiet_hours=(Hours(0, 24 * 60),)),
        lambda t: t.set(quiet_hours=()),
    ),
}


@pytest.mark.parametrize(("begin", "end"), HOLDS.values(), ids=HOLDS)
class TestWhatWasHeldIsNotLost:
    def test_all_that_is_stale_shares_a_soundless_card_with_a_new_freshness(self, t, begin, end):
        begin(t)
        t.needs("a", NeedKind.ERROR)
        t.at(10).finish("b")
        t.at(HOUR).start()
        end(t.at(2 * HOUR))
        assert (t.cards, t.outcome.cards[0].interruptions) == ([["a", "b"]], 0)
        assert {when for when, _ in t.at(5 * HOUR).when("withdrawn")} == {2 * HOUR + 20 * MINUTE}

    def test_it_goes_stale_however_often_the_engine_steps_meanwhile(self, t, begin, end):
        begin(t)
        t.finish("a")
        for minute in range(5, 60, 5):
            t.at(minute * MINUTE).step()
        end(t.at(HOUR))
        assert (t.cards, t.when("delivered")) == ([["a"]], [])
        assert t.at(5 * HOUR).when("withdrawn") == [(HOUR + 20 * MINUTE, "a")]

    def test_one_that_is_fresh_gives_the_card_its_sound(self, t, begin, end):
        begin(t)
        t.needs("a", NeedKind.ERROR)
        t.at(HOUR).finish("b")
        end(t.at(HOUR + 10))
        assert (t.cards, t.when("delivered")) == ([["a", "b"]], [(HOUR + 10, "b")])

    def test_nor_when_its_files_vanish_for_a_moment(self, t, begin, end):
        begin(t)
        need = t.finish("a")
        t.at(HOUR).sessions.clear()
        t.step()
        t.put("a", need)
        end(t)
        assert t.cards == [["a"]]


def test_switching_alerts_off_saves_nothing_up():
    t = Timeline(enabled=False)
    t.finish("a")
    t.at(HOUR).set(enabled=True)
    assert t.cards == []


def test_quiet_hours_end_on_the_minute_by_the_local_clock(t):
    t.utc_offset = 30 - EPOCH % 86_400  # It is half a minute past midnight.
    t.set(quiet_hours=(Hours(23 * 60, 5), Hours(600, 700)))
    t.finish("a")
    assert t.at(HOUR).when("held", "delivered") == [(2, "a"), (270, "a")]


def test_the_longest_blocked_card_is_first_and_finished_turns_come_last(t):
    t.finish("old")
    t.at(10).block("approval")
    t.at(20).needs("question", NeedKind.QUESTION)
    t.at(30).finish("new")
    assert t.at(40).cards == [["approval"], ["question"], ["old"], ["new"]]


class TestUnread:
    def test_history_is_not_but_a_turn_that_went_stale_unseen_is(self, t):
        t.finish("history", ago=HOUR)
        t.finish("expired")
        t.at(2 * HOUR).finish("slept through", ago=HOUR)
        t.start()
        assert (t.cards, t.unread) == ([], {"expired", "slept through"})

    @pytest.mark.parametrize("after", [10, HOUR])
    @pytest.mark.parametrize(
        "clear",
        [
            lambda t: t.reply("a"),
            lambda t: t.step(Acknowledge(t.lease("a"))),
            lambda t: t.sense("a"),
        ],
        ids=["answered", "dismissed", "seen"],
    )
    def test_it_is_cleared(self, t, clear, after):
        t.finish("a")
        assert t.at(after).unread == {"a"}
        clear(t)
        assert t.at(after + 3).unread == set()

    def test_a_moment_in_view_or_a_snooze_does_not_clear_it(self, t):
        t.finish("a")
        t.at(HOUR).sense("a")
        t.at(HOUR + 2).sense()
        t.at(HOUR + 10).step(Snooze(t.lease("a"), 60))
        assert t.unread == {"a"}

    def test_it_stays_when_its_files_vanish_for_a_moment(self, t):
        need = t.finish("a")
        t.at(HOUR).sessions.clear()
        t.step()
        t.put("a", need)
        assert t.unread == {"a"}

    def test_only_a_pane_that_a_look_would_clear_is_watched(self, t):
        t.rule({"project": "silenced", "enabled": False})
        for name in ("expired", "silenced", "dismissed"):
            t.finish(name)
        t.finish("perhaps gone", liveness=Liveness.UNKNOWN)
        t.needs("error", NeedKind.ERROR)
        t.at(HOUR).step(Acknowledge(t.lease("dismissed")), Mute(inf, "muted"))
        t.finish("muted")
        t.finish("pending")
        assert {ref.session for ref in t.outcome.clear_if_seen} == {"expired", "muted"}


@pytest.mark.parametrize(
    ("rules", "is_enabled"),
    [
        ([{"enabled": False}], False),
        ([{"enabled": False, "project": "shop"}], True),
        ([{"enabled": False}, {"enabled": True, "need": "approval"}], True),
        ([{"enabled": True, "need": "approval"}, {"enabled": False}], False),
    ],
)
def test_alerts_count_as_off_when_the_rules_leave_no_session_any(t, rules, is_enabled):
    t.rule(*rules)
    assert t.policy.is_enabled is is_enabled


def test_no_session_can_be_answered_while_the_settings_have_a_mistake():
    session, rules = Session("claude", "id", "/a", State.WAITING, 0, 0), Rules(answers=True)
    assert Policy(rules).rules_for(session).answers is True
    assert Policy(rules, draft=Policy(rules)).rules_for(session).answers is False
