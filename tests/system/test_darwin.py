"""What is asked of macOS: against pretend libraries, and against this machine whatever it is."""

import os
import struct
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from yourturn.jump.plan import Plan, Precision
from yourturn.model import Process
from yourturn.monitor.focus import Focus
from yourturn.system import darwin, pids, processes, programs
from yourturn.system.desktop_state import Foreground
from yourturn.terms import Liveness

STARTED = 1_700_000_000.25


@pytest.fixture
def mac(monkeypatch):
    def sysctl(name, count, facts, size, *_):
        assert (list(name)[:3], count, len(facts)) == ([1, 14, 1], 4, 648)
        struct.pack_into("=qi", facts, 0, int(STARTED), 250_000)
        struct.pack_into("=i", facts, 572, 16 << 24 | 3 if name[3] == os.getpid() else -1)
        return 0

    def devname(device, kind, name, _):
        name.value = b"ttys%03d" % (device & 0xFFFFFF)
        return 1

    calls = {"sysctl": sysctl, "devname_r": devname}
    monkeypatch.setattr(darwin, "_library", lambda name: calls)
    monkeypatch.setattr(programs, "run", None)
    monkeypatch.setattr(programs, "run_async", None)


@pytest.mark.parametrize("correction", [6, -6, 30])
def test_a_correction_of_the_clock_ends_no_process(mac, monkeypatch, correction):
    monkeypatch.setattr(pids, "sys", SimpleNamespace(platform="darwin"))
    # As psutil 7.2 does there, in either direction.
    monkeypatch.setattr(psutil.Process, "create_time", lambda _: STARTED + abs(correction))
    assert processes.liveness(Process(os.getpid(), started_by=STARTED + 1)) is Liveness.ALIVE
    assert processes.liveness(Process(os.getpid(), started_by=STARTED - 60)) is Liveness.ENDED
    assert pids.birth(os.getpid()) == str(STARTED)


def test_this_machine_dates_a_process_as_psutil_does():
    process = psutil.Process()
    assert pids.started_at(process) == pytest.approx(process.create_time(), abs=5)
    assert pids.started_at(process) < time.time() + 5
    if sys.platform == "darwin":
        assert darwin.tty(1) == ""
        assert darwin.consent("com.example.not-running") != 0


def test_a_tty_is_read_without_starting_a_program(mac):
    assert (darwin.tty(os.getpid()), darwin.tty(1)) == ("/dev/ttys003", "")


class TestAskingTheTerminal:
    def asks(self, in_view, fronts):
        """How often it is asked, with one look every 3 s."""
        focus, asked = Focus(), []
        plans = {"shop": Plan(Precision.PANE, "", focus_pid=7, exact=True, app="iterm")}
        for read_desktop_state, front in enumerate(fronts):
            seen = focus.find(
                plans, front, 3 * read_desktop_state, lambda ref: asked.append(ref) or in_view
            )
            assert seen == ({"shop"} if in_view and asked else set())
        return len(asked)

    def test_never_while_another_app_is_in_front(self):
        assert self.asks(True, [Foreground(1, 0, 0, {"safari"})] * 20) == 0

    @pytest.mark.parametrize("in_view", [True, False])
    def test_once_while_the_person_reads(self, in_view):
        assert self.asks(in_view, [Foreground(1, s, s, {"iterm"}) for s in range(2, 62, 3)]) == 1

    @pytest.mark.parametrize(("in_view", "times"), [(True, 20), (False, 1)])
    def test_plain_typing_ends_only_a_yes(self, in_view, times):
        assert (
            self.asks(in_view, [Foreground(1, 0, s, {"iterm"}) for s in range(2, 62, 3)]) == times
        )

    def test_again_after_a_click_or_for_another_window(self):
        fronts = [
            Foreground(1, 9, 9, {"iterm"}),
            Foreground(1, 2, 2, {"iterm"}),
            Foreground(2, 5, 5, {"iterm"}),
        ]
        assert self.asks(False, fronts) == 3

    def test_every_time_where_nothing_says_what_is_in_front(self):
        assert self.asks(False, [None] * 3) == 3
