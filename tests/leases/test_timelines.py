"""Each promise about alerts, as a story. The delay is 2 s and a burst's window 5 s."""

from math import inf

import pytest

from tests.support.timeline import Timeline
from yourturn.leases import engine
from yourturn.leases.values import Acknowledge, Mute, Snooze
from yourturn.model import Need
from yourturn.structs import replace
from yourturn.terms import Driver, Liveness, NeedKind

MINUTE, HOUR = 60, 3600


@pytest.fixture
def t():
    return Timeline()


class TestDetectionIsNotPermission:
    def test_a_finished_turn_is_delivered_after_the_delay(self, t):
        t.finish("a")
        t.at(10)
        assert t.log == [(0, "pending", "a"), (2, "delivered", "a")]

    def test_a_quick_reply_is_silent(self, t):
        t.finish("a")
        t.at(0.4).reply("a")
        assert t.at(10).log == [(0, "pending", "a"), (0.4, "cancelled", "a")]

    def test_new_details_neither_make_a_turn_nor_cancel_one(self, t):
        need = t.finish("a")
        t.at(3).put("a", replace(need, preview="more", at=need.at + 1), title="Renamed")
        assert t.at(10).log == [(0, "pending", "a"), (2, "delivered", "a")]
        assert t.outcome.cards[0].members[0].session.title == "Renamed"

    def test_two_requests_of_one_turn_are_two_leases(self, t):
        first = t.block("a")
        t.at(10).put("a", replace(first, request="second"))
        assert t.at(20).when("delivered") == [(2, "a"), (12, "a")]

    def test_no_delay_delivers_at_once(self):
        t = Timeline(delay=0)
        t.finish("a")
        assert t.when("delivered") == [(0, "a")]


class TestHistoryIsQuiet:
    def test_turns_finished_before_the_start_are_baselined(self):
        t = Timeline(running=False)
        t.finish("a", ago=0.1)
        t.start()
        assert t.at(10).log == [(0, "baselined", "a")]

    @pytest.mark.parametrize(("ago", "event"), [(12.1, "baselined"), (12, "pending")])
    def test_an_ending_found_later_is_history_if_dated_over_2_s_before_watching(
        self, t, ago, event
    ):
        t.at(10).finish("a", ago=ago)
        assert t.log == [(10, event, "a")]

    def test_an_inherited_ending_is_history_however_new(self, t):
        t.finish("a", inherited=True)
        assert t.at(10).log == [(0, "baselined", "a")]

    def test_the_copy_of_another_sessions_ending_is_history(self, t):
        need = t.finish("a")
        t.at(1).reply("a")
        t.at(5).put("fork", need)
        assert t.at(10).when("baselined", "delivered") == [(5, "fork")]

    def test_a_copy_is_history_while_its_original_still_waits(self, t):
        need = t.finish("a")
        t.at(10).put("fork", need)
        assert t.at(20).cards == [["a"]]

    @pytest.mark.parametrize(
        ("has_id", "first", "second", "cards"),
        [(0, 5, 6, 2), (0, 5, 5, 1), (0, None, 6, 1), (0, 5, None, 1), (1, 5, 6, 1)],
    )
    def test_turns_with_no_id_that_end_together_are_two_if_one_took_longer(
        self, t, has_id, first, second, cards
    ):
        need = Need(NeedKind.FINISHED, "turn" if has_id else str(t.now), t.now)
        t.put("a", replace(need, took=first))
        t.put("b", replace(need, took=second))
        assert sum(map(len, t.at(10).cards)) == cards

    def test_a_copy_is_known_by_the_latest_date_of_its_original(self, t):
        need = t.finish("a")
        need = t.at(1).put("a", replace(need, at=t.now))
        t.at(10).put("fork", need)
        assert t.at(20).cards == [["a"]]

    def test_live_agents_found_blocked_share_one_soundless_card(self):
        t = Timeline(running=False)
        t.block("a", ago=2 * HOUR)
        t.needs("b", NeedKind.ERROR, ago=5)
        t.block("perhaps-dead", liveness=Liveness.UNKNOWN)
        t.start()
        assert t.at(10).cards == [["b", "a"]]
        assert t.outcome.cards[0].interruptions == 0
        assert t.when("restored", "delivered") == [(0, "b"), (0, "a")]


class TestCheckAgain:
    def test_a_reply_that_only_the_fresh_read_finds_prevents_the_alert(self, t):
        t.finish("a")
        t.before_recheck = lambda: t.sessions.clear()
        assert t.at(10).log == [(0, "pending", "a"), (2, "cancelled", "a")]

    def test_only_the_members_that_pass_their_own_check_appear(self, t):
        t.finish("a")
        t.finish("b")
        t.before_recheck = lambda: t.sessions.pop(("local", "claude", "b"))
        assert t.at(10).cards == [["a"]]

    def test_an_acknowledged_lease_is_never_delivered(self, t):
        t.finish("a")
        t.at(1).step(Acknowledge(t.lease("a")))
        assert t.at(10).log == [(0, "pending", "a"), (1, "cancelled", "a")]

    def test_a_mute_does_not_swallow_the_command_after_it(self, t):
        t.finish("a")
        t.at(5).step(Mute(10), Acknowledge(t.lease("a")))
        assert t.at(30).cards == []

    def test_a_card_hidden_by_turning_alerts_off_returns_in_silence(self, t):
        t.finish("a")
        t.at(3).set(enabled=False)
        t.at(10).set(enabled=True)
        assert (t.cards, t.when("delivered")) == ([["a"]], [(2, "a")])

    def test_turning_alerts_off_hides_cards_and_on_again_repeats_none(self, t):
        t.finish("seen")
        t.at(3).set(enabled=False)
        t.finish("unseen")
        assert t.at(10).cards == []
        t.set(enabled=True)
        assert t.when("delivered") == [(2, "seen"), (10, "unseen")]
        assert t.cards == [["unseen", "seen"]]


class TestOneInterruption:
    def test_a_later_turn_is_a_new_lease(self, t):
        t.finish("a")
        t.at(10).finish("a")
        assert t.at(20).when("delivered") == [(2, "a"), (12, "a")]

    def test_a_need_that_flickers_after_delivery_stays_quiet(self, t):
        need = t.finish("a")
        t.at(3).reply("a")
        t.put("a", need)
        assert t.at(20).when("delivered") == [(2, "a")]

    def test_a_need_that_flickers_does_not_rejoin_its_card(self, t):
        need = t.finish("a")
        t.finish("b")
        t.at(3).reply("a")
        t.put("a", need)
        assert t.at(20).cards == [["b"]]

    def test_a_flicker_does_not_undo_an_early_acknowledgement(self, t):
        need = t.finish("a")
        t.step(Acknowledge(t.lease("a")))
        t.reply("a")
        t.put("a", need)
        assert t.at(20).cards == []
        assert [lease.ended for lease in t.memory.live.values()] == [
            None
        ]  # The ledger sorts by it.

    def test_a_need_that_flickers_before_delivery_is_not_lost(self, t):
        need = t.finish("a")
        t.at(1).reply("a")
        t.put("a", need)
        assert t.at(20).when("delivered") == [(3, "a")]

    def test_a_restart_arms_again_what_was_pending(self, t):
        t.finish("a")
        t.at(1).stop()
        t.at(30).start()
        assert t.at(40).when("delivered") == [(32, "a")]

    def test_what_a_restart_armed_again_is_not_lost_if_it_flickers(self, t):
        need = t.finish("a")
        t.at(1).stop()
        t.at(30).start()
        t.put("a", None, partial=True)
        t.at(32).put("a", need)
        assert t.at(40).when("delivered") == [(34, "a")]

    def test_a_need_that_ended_before_a_restart_is_history_if_it_comes_back(self, t):
        need = t.finish("a")
        t.at(1).reply("a")
        t.stop()
        t.at(30).start()
        t.at(31).put("a", need)
        assert t.at(40).when("delivered") == []

    def test_a_snooze_hides_the_card_and_restarts_its_freshness(self, t):
        t.finish("a")
        t.at(10).step(Snooze(t.lease("a"), HOUR))
        assert t.cards == []
        t.at(2 * HOUR)
        assert t.when("delivered") == [(2, "a"), (HOUR + 10, "a")]
        assert t.when("withdrawn") == [(10, "a"), (HOUR + 10 + 20 * MINUTE, "a")]

    def test_a_card_that_returns_from_a_snooze_is_not_taken_for_the_old_one(self, t):
        t.finish("a")
        (old,) = t.at(3).outcome.cards
        t.step(Snooze(t.lease("a"), 1))
        (new,) = t.at(5).outcome.cards
        assert new.id != old.id

    def test_a_snooze_survives_a_restart_and_ends_with_its_need(self, t):
        t.finish("a")
        t.finish("b")
        t.at(10).step(Snooze(t.lease("a") + t.lease("b"), 100))
        t.at(20).start()
        t.reply("b")
        assert t.at(200).when("delivered", "folded")[2:] == [(110, "a")]

    def test_a_snooze_can_ask_for_a_baselined_turn(self, t):
        t.finish("a", ago=HOUR)
        t.step(Snooze(t.lease("a"), 5))
        assert t.at(10).when("delivered") == [(5, "a")]

    def test_when_a_mute_ends_what_is_true_arrives_as_one_card(self, t):
        t.step(Mute(30 * MINUTE))
        t.finish("stale")
        for name in ("answered", "b", "c"):
            t.at(t.turns + 20 * MINUTE).finish(name)
        t.at(25 * MINUTE).reply("answered")
        assert t.cards == []
        assert t.at(30 * MINUTE).cards == [["c", "b", "stale"]]
        assert t.when("delivered") == [(30 * MINUTE, "c")]
        assert len(t.when("held")) == 4

    def test_a_mute_takes_cards_down_and_unmute_brings_them_back(self, t):
        t.finish("a")
        t.at(5).step(Mute(inf))
        assert t.cards == []
        t.at(6).start()
        assert t.at(50).cards == []
        t.step(Mute(0))
        assert (t.cards, t.when("delivered")) == ([["a"]], [(2, "a"), (50, "a")])

    def test_a_clock_set_back_does_not_revive_a_mute(self, t):
        t.step(Mute(inf))
        t.at(50).step(Mute(0))
        t.set_clock(-40).finish("a")
        assert t.at(20).cards == [["a"]]


class TestWithdrawal:
    @pytest.mark.parametrize(
        ("liveness", "reason"), [(Liveness.ALIVE, "answered"), (Liveness.ENDED, "closed")]
    )
    def test_the_card_goes_with_its_need(self, t, liveness, reason):
        t.finish("a")
        t.at(5).put("a", None, liveness=liveness)
        assert (t.cards, t.events[-1].name, t.events[-1].reason) == ([], "withdrawn", reason)

    def test_after_a_restart_answered_cards_go_and_the_rest_stay_in_silence(self, t):
        t.finish("a")
        t.finish("b")
        before = t.at(5).outcome.cards[0]
        t.stop()
        t.reply("a")
        t.at(60).start()
        assert t.at(70).log[4:] == [(60, "withdrawn", "a"), (60, "restored", "b")]
        (after,) = t.outcome.cards
        assert (after.id, after.interruptions) == (before.id, 0)

    def test_one_that_comes_back_onto_a_new_card_is_no_second_alert(self, t):
        need = t.finish("a")
        t.at(10).sessions.clear()
        t.finish("b")
        t.at(13).put("a", need)
        assert (t.cards, t.log[-1]) == ([["b", "a"]], (13, "restored", "a"))

    def test_a_card_whose_files_vanish_for_a_moment_comes_back_in_silence(self, t):
        need = t.finish("a")
        t.at(10).sessions.clear()
        t.step()
        t.put("a", need)
        assert (t.cards, t.log[2:]) == ([["a"]], [(10, "withdrawn", "a"), (10, "restored", "a")])

    def test_an_acknowledgement_lasts_across_a_restart(self, t):
        t.block("a")
        t.at(5).step(Acknowledge(t.lease("a")))
        t.start()
        assert t.at(HOUR).cards == []

    def test_acknowledging_an_old_lease_spares_the_sessions_next(self, t):
        t.finish("a")
        old = t.lease("a")
        t.at(5).finish("a")
        t.step(Acknowledge(old))
        assert t.at(10).cards == [["a"]]


class TestExpiry:
    def test_a_card_goes_twenty_minutes_after_its_turn_ended(self, t):
        t.at(100).finish("a", ago=30)
        assert t.at(HOUR).when("withdrawn") == [(70 + 20 * MINUTE, "a")]

    def test_a_card_stays_while_a_live_agent_shows_a_dialog(self, t):
        t.block("alive")
        t.block("perhaps", liveness=Liveness.UNKNOWN)
        t.needs("failed", NeedKind.ERROR)
        assert t.at(5 * HOUR).cards == [["alive"]]

    def test_an_old_dialog_comes_back_from_a_mute_without_interrupting(self, t):
        t.step(Mute(HOUR))
        t.block("a")
        assert t.at(HOUR).cards == [["a"]]
        assert t.when("delivered") == []

    def test_a_lease_that_went_stale_during_sleep_is_not_delivered(self, t):
        t.finish("a")
        t.sleep_until(HOUR).finish("b", ago=30 * MINUTE)
        assert t.at(2 * HOUR).log[1:] == [(HOUR, "baselined", "b"), (HOUR, "cancelled", "a")]

    def test_a_clock_set_back_does_not_strand_a_pending_lease(self, t):
        t.finish("a")
        t.set_clock(-HOUR)
        assert t.at(-HOUR + 5).when("delivered") == [(-HOUR + 2, "a")]

    def test_a_clock_set_back_does_not_keep_a_card_fresh_for_longer(self, t):
        t.finish("a")
        t.at(5).set_clock(-HOUR)
        assert t.at(HOUR).when("withdrawn") == [(-HOUR + 20 * MINUTE, "a")]

    def test_an_ending_dated_in_the_future_still_expires(self, t):
        t.finish("a", ago=-10 * HOUR)
        assert t.at(HOUR).when("withdrawn") == [(20 * MINUTE, "a")]


class TestBoundedMemory:
    def test_ended_leases_are_forgotten_after_twelve_hours(self, t):
        t.finish("a")
        t.at(5).reply("a")
        t.at(12 * HOUR).step()
        assert len(t.memory.ended) == 1
        t.at(12 * HOUR + 5).step()
        assert not t.memory.ended

    def test_the_cap_drops_the_oldest_and_spares_live_leases(self, t, monkeypatch):
        monkeypatch.setattr(engine, "MAX_REMEMBERED", 3)
        t.block("live")
        for turn in range(10):
            t.at(10 + turn).finish("busy")
        assert [key.turn for key in t.memory.ended] == ["t8", "t9", "t10"]
        assert t.cards == [["live"]]

    def test_with_nothing_to_wait_for_there_is_no_deadline(self, t):
        t.block("a")
        assert t.at(HOUR).outcome.deadline == inf

    def test_a_short_memory_still_outlasts_freshness(self):
        t = Timeline(remember_for=0)
        need = t.finish("a")
        t.at(5).reply("a")
        t.at(50).put("a", need)
        assert t.at(60).when("delivered") == [(2, "a")]


class TestBursts:
    def test_turns_that_end_together_are_one_card_led_by_the_newest(self, t):
        t.finish("a")
        t.at(1.5).finish("b")
        assert t.at(10).log[2:] == [(3.5, "delivered", "b"), (3.5, "folded", "a")]
        assert t.cards == [["b", "a"]]

    def test_a_stream_of_turns_holds_the_first_for_one_more_delay_at_most(self, t):
        for index in range(6):
            t.at(0.9 * index).finish(f"s{index}")
        assert t.at(10).when("delivered") == [(3.8, "s2")]
        assert len(t.cards[0]) == 6

    def test_a_turn_that_ends_just_as_another_is_due_is_waited_for(self, t):
        t.finish("a")
        t.sleep_until(2).finish("b")
        assert t.at(10).when("delivered") == [(4, "b")]

    @pytest.mark.parametrize(("gap", "cards"), [(0, 1), (4.9, 1), (5, 2)])
    def test_a_card_can_be_joined_from_its_arrival_until_its_window_ends(self, gap, cards):
        t = Timeline(delay=0)
        t.at(10).finish("a")
        t.sleep_until(10 + gap).finish("b")
        assert len(t.when("delivered")) == len(t.cards) == cards

    def test_nothing_joins_a_card_that_the_fresh_read_finds_answered(self, t):
        t.finish("a")
        t.at(2.5).finish("b")
        t.before_recheck = lambda: t.sessions.pop(("local", "claude", "a"))
        assert t.at(10).when("delivered") == [(2, "a"), (4.5, "b")]

    def test_the_wait_ends_when_the_other_is_answered(self, t):
        t.finish("a")
        t.at(1.5).finish("b")
        t.at(2.5).reply("b")
        assert t.when("delivered") == [(2.5, "a")]

    def test_a_blocking_need_leads_a_newer_finished_turn(self, t):
        t.block("a")
        t.at(1).finish("b")
        assert t.at(10).cards == [["a", "b"]]

    def test_a_latecomer_joins_in_silence_and_a_later_one_gets_its_own_card(self, t):
        t.finish("a")
        t.at(4.9).finish("b")
        t.at(5.1).finish("c")
        assert t.at(20).when("folded") == [(6.9, "b")]
        assert t.cards == [["b", "a"], ["c"]]

    def test_only_the_first_blocking_need_interrupts_a_card_of_finished_turns(self, t):
        t.finish("a")
        t.at(2.5).block("b")
        t.at(4.6).block("c")
        assert t.at(20).when("delivered") == [(2, "a"), (4.5, "b")]
        assert (t.cards, t.outcome.cards[0].interruptions) == ([["c", "b", "a"]], 2)

    def test_the_card_shrinks_in_silence_and_goes_with_its_last_member(self, t):
        t.finish("a")
        t.at(1).finish("b")
        t.at(10).reply("b")
        assert (t.cards, t.log[4:]) == ([["a"]], [(10, "withdrawn", "b")])
        t.reply("a")
        assert t.cards == []

    @pytest.mark.parametrize("older", ["a", "b", "c", "d"])
    def test_of_two_cards_the_newer_is_joined(self, t, older):
        t.finish(older)
        t.at(3).block("found", ago=HOUR)
        t.finish("late")
        assert t.at(6).cards == [["found", "late"], [older]]

    def test_nothing_joins_a_card_that_has_gone(self, t):
        t.finish("a")
        t.at(2.5).reply("a")
        t.finish("b")
        assert t.at(10).when("delivered") == [(2, "a"), (4.5, "b")]


class TestOnlyAPersonsWork:
    @pytest.mark.parametrize(
        ("driver", "setting"), [(Driver.PARENT, "subagents"), (Driver.PROGRAM, "headless")]
    )
    def test_others_are_opt_in_and_opting_in_announces_no_history(self, t, driver, setting):
        t.finish("before", driver=driver)
        t.at(10).set(**{setting: True})
        t.finish("after", driver=driver)
        t.at(20).set(**{setting: False})
        assert t.log == [
            (10, "pending", "after"),
            (12, "delivered", "after"),
            (20, "withdrawn", "after"),
        ]
        t.set(**{setting: True})
        assert t.at(30).cards == []
