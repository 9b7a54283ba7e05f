"""A short soak, and proof that its oracle catches each kind of fault."""

import contextlib
import os
import subprocess
import sys
from dataclasses import replace
from math import inf
from pathlib import Path

import pytest

from soak import growth, screen
from soak.__main__ import why_unavailable
from soak.clock import Clock
from soak.harness import open_files
from soak.oracle import ViolationKind, find_violations
from soak.record import DisplayPeriod, Event, Found, MonitorRun, Need, Outage, Record
from tests.support.desktop import Closed, Notification
from tests.support.programs import missing
from tests.support.running import environment

EVENTS, SCREEN = False, True


@pytest.mark.programs
def test_a_short_soak_passes(home):
    if why := why_unavailable():
        missing(why)
    done = subprocess.run(
        [sys.executable, "-m", "soak", "--turns=500", "--sessions=40", "--seed=1"],
        cwd=Path(__file__).parents[1],
        env=environment(home),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "kills on a full disk" in done.stdout


class Story:
    """A record in which a need arises at 10 s, is shown at 11 s, and is answered at 20 s."""

    def __init__(self):
        self.record = Record(monitor_runs=[MonitorRun(ready=0)])
        self.need = self.turn("a", 10, 20)

    def turn(self, name, start, end):
        need = Need(name, name, False, start, end, end, found=Found.ON_SCREEN)
        self.record.needs[name] = need
        self.say("pending", start, name)
        self.say("delivered", start + 1, name)
        self.say("withdrawn", end + 0.1, name)
        self.record.periods.append(DisplayPeriod(f"card-{name}", name, start + 1.1, end + 0.2))
        self.record.sounds.append((f"card-{name}", start + 1.1))
        return need

    def say(self, name, time, lease="a", reason=""):
        card = "" if name in ("pending", "baselined") else f"card-{lease}"
        self.record.events.append(Event(name, lease, 0, time, time, time, card, reason))

    def unsay(self, *names):
        events = self.record.events
        events[:] = [e for e in events if e.lease != "a" or e.name not in names]

    def withdraw_at(self, time, reason="answered"):
        self.unsay("withdrawn")
        self.say("withdrawn", time, reason=reason)

    def leave_on_screen(self, end):
        self.record.periods[0] = replace(self.record.periods[0], end=end)

    def never_show(self, found):
        self.unsay("pending", "delivered", "withdrawn")
        del self.record.periods[0], self.record.sounds[0]
        self.need.found = found

    def crash(self, start, end):
        self.record.monitor_runs[-1].killed = start
        self.record.monitor_runs.append(MonitorRun(ready=end))
        self.record.outages.append(Outage(start, end))

    @property
    def verdicts(self):
        self.record.events = [
            replace(
                e,
                monitor_run=sum(
                    monitor_run.killed < e.decided for monitor_run in self.record.monitor_runs
                ),
            )
            for e in sorted(self.record.events, key=lambda event: event.decided)
        ]
        return {
            (violation.verdict, violation.on_screen) for violation in find_violations(self.record)
        }


@pytest.fixture
def story():
    return Story()


def test_a_slow_machine_is_no_fault(story):
    story.withdraw_at(45)
    story.leave_on_screen(49)
    assert story.verdicts == set()


class TestFalse:
    def test_an_alert_for_no_need(self, story):
        story.say("delivered", 12, "unknown")
        assert story.verdicts == {(ViolationKind.FALSE, EVENTS)}

    def test_an_alert_just_after_the_answer(self, story):
        story.need.answered = story.need.ended = 10.99
        assert story.verdicts == {(ViolationKind.FALSE, EVENTS)}

    def test_an_alert_inside_its_delay(self, story):
        story.say("pending", 10.9)
        assert story.verdicts == {(ViolationKind.FALSE, EVENTS)}

    def test_an_alert_past_its_freshness(self, story):
        story.need.arose -= 3600
        assert story.verdicts == {(ViolationKind.FALSE, EVENTS)}

    def test_a_name_that_no_event_put_on_the_card(self, story):
        story.record.periods.append(DisplayPeriod("card-a", "other", 12, 13))
        assert story.verdicts == {(ViolationKind.FALSE, SCREEN)}


class TestRepeated:
    @pytest.mark.parametrize(("name", "verdicts"), [("delivered", 1), ("restored", 0)])
    def test_a_second_interruption_after_a_crash(self, story, name, verdicts):
        story.crash(12, 14)
        story.say(name, 15)
        assert list(story.verdicts) == [(ViolationKind.REPEATED, EVENTS)] * verdicts

    def test_a_second_sound(self, story):
        story.crash(12, 14)
        story.record.sounds.append(("card-a", 15))
        assert story.verdicts == {(ViolationKind.REPEATED, SCREEN)}


class TestStale:
    def test_a_lease_that_is_never_withdrawn(self, story):
        story.unsay("withdrawn")
        assert story.verdicts == {(ViolationKind.STALE, EVENTS)}

    def test_a_lease_that_outlasts_a_later_alert_however_briefly(self, story):
        story.turn("b", 20.1, 30)
        story.withdraw_at(21.2)
        assert story.verdicts == {(ViolationKind.STALE, EVENTS)}
        assert [violation.witness for violation in find_violations(story.record)] == ["b"]

    def test_time_counts_except_during_an_outage(self, story):
        story.withdraw_at(60)
        assert story.verdicts == {(ViolationKind.STALE, EVENTS)}
        story.record.outages.append(Outage(19, 50))
        assert story.verdicts == set()

    def test_a_notification_that_outlasts_two_later_ones(self, story):
        story.turn("b", 21, 30)
        story.turn("c", 23, 30)
        story.leave_on_screen(24)
        assert story.verdicts == set()
        story.leave_on_screen(25)
        assert story.verdicts == {(ViolationKind.STALE, SCREEN)}

    def test_an_orphan_that_a_crash_left_without_an_event(self, story):
        story.crash(22, 24)
        story.record.periods.append(DisplayPeriod("lost", "b", 21, inf))
        assert story.verdicts == {(ViolationKind.STALE, SCREEN)}

    def test_anything_that_dunst_displays_at_the_end(self, story):
        story.record.left_on_screen = 1
        assert story.verdicts == {(ViolationKind.STALE, SCREEN)}


class TestMissed:
    def test_a_need_that_is_never_announced(self, story):
        story.never_show(Found.NOWHERE)
        assert story.verdicts == {(ViolationKind.MISSED, EVENTS)}

    def test_an_alert_that_never_reaches_the_screen(self, story):
        story.need.found = Found.NOWHERE
        assert story.verdicts == {(ViolationKind.MISSED, SCREEN)}

    def test_a_card_that_goes_before_the_answer(self, story):
        story.withdraw_at(15)
        assert story.verdicts == {(ViolationKind.MISSED, EVENTS)}

    def test_a_new_turn_that_is_taken_for_history(self, story):
        story.never_show(Found.IN_STATUS)
        story.say("baselined", 11)
        assert story.verdicts == {(ViolationKind.MISSED, EVENTS)}

    def test_a_card_that_a_crash_forgets(self, story):
        story.crash(12, 14)
        story.unsay("withdrawn")
        story.say("baselined", 13)
        story.need.found = Found.IN_STATUS
        assert story.verdicts == {(ViolationKind.MISSED, EVENTS)}

    @pytest.mark.parametrize(
        ("found", "blocks", "verdict"),
        [
            (Found.IN_STATUS, False, ViolationKind.DOWN),
            (Found.NOWHERE, False, ViolationKind.MISSED),
            (Found.IN_STATUS, True, ViolationKind.MISSED),
        ],
    )
    def test_a_turn_during_a_crash_must_be_listed_and_a_dialog_shown(
        self, story, found, blocks, verdict
    ):
        story.crash(9, 14)
        story.never_show(found)
        story.need.blocks = blocks
        story.say("baselined", 13)
        assert story.verdicts == {(verdict, EVENTS)}

    def test_a_crash_does_not_excuse_what_was_overlooked_before_it(self, story):
        story.turn("b", 11, 12.5)
        story.crash(13, 15)
        story.never_show(Found.IN_STATUS)
        story.say("baselined", 14)
        assert story.verdicts == {(ViolationKind.MISSED, EVENTS)}

    def test_an_attempt_cut_short_may_come_back_in_silence(self, story):
        story.crash(11, 14)
        story.unsay("delivered")
        story.say("restored", 13)
        assert story.verdicts == {(ViolationKind.CUT_SHORT, EVENTS)}

    def test_only_a_leap_of_the_clock_excuses_an_expiry(self, story):
        story.withdraw_at(15, "expired")
        story.need.found = Found.IN_STATUS
        assert story.verdicts == {(ViolationKind.MISSED, EVENTS)}
        story.record.clock_jumps.append(14)
        assert story.verdicts == {(ViolationKind.OUTLIVED, EVENTS)}


@pytest.mark.parametrize(
    ("leak", "grows"),
    [
        ({}, []),
        ({"memory": 100}, ["memory, KiB"]),
        ({"files": 1}, ["open files"]),
        ({"threads": 1}, ["threads"]),
        ({"ledger": 30}, ["ledger, KiB"]),
    ],
)
def test_a_leak_is_caught(leak, grows):
    flat = {"memory": 40_000, "files": 12, "threads": 3, "ledger": 8000}
    samples = [
        growth.Sample(8000 + 100 * n, **{k: v + n * leak.get(k, 0) for k, v in flat.items()})
        for n in range(90)
    ]
    assert [each.what for each in growth.compare(samples) if not each.is_flat] == grows


def test_the_screen_is_read_through_updates_closings_and_restarts():
    def sent(number, body, time):
        hints = {"x-dunst-stack-tag": f"yourturn-c{number}"}
        return Notification(number, "yourturn", 0, "", "Your turn", body, {}, hints, 0, time)

    traffic = [sent(1, "p001, p002", 1), sent(1, "p002", 2), sent(2, "p003", 4), sent(3, "p004", 6)]
    assert screen.periods(traffic, [Closed(1, 3, 3)], wipes=[5]) == [
        DisplayPeriod("c1", "p001", 1, 2),
        DisplayPeriod("c1", "p002", 1, 3),
        DisplayPeriod("c2", "p003", 4, 5),
        DisplayPeriod("c3", "p004", 6, inf),
    ]


def test_a_wall_time_is_traced_to_the_real_one_across_a_jump(tmp_path):
    clock = Clock(tmp_path / "clock")
    real = clock()
    clock.jump(-3600)
    later = clock()
    assert clock.real(real, by=real + 60) == real
    assert clock.real(later, by=real + 60) == pytest.approx(later + 3600, abs=0.001)


def test_a_pidfd_counts_as_an_open_file_only_if_it_is_of_no_use():
    with contextlib.ExitStack() as stack, subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        counts = [open_files(os.getpid())]
        for _ in range(2):
            stack.callback(os.close, os.pidfd_open(child.pid))
            counts.append(open_files(os.getpid()))
        child.kill()
        child.wait()
        counts.append(open_files(os.getpid()))
    assert [count - counts[0] for count in counts] == [0, 0, 1, 2]
