"""`yourturn doctor --try` runs the whole path, and claims only what it confirmed."""

import json
import shlex
import subprocess
import sys

import pytest

from tests.island import screen as islands
from tests.support import screen as screens
from tests.support.programs import require
from tests.support.running import Running, environment, paths
from tests.support.waiting import until
from yourturn.doctor.trial_steps import STEPS

ALL_CONFIRMED = dict.fromkeys(STEPS, "confirmed")


def hurried(person=30, stopping=0):
    """The command, for a person who reads at once and a monitor that takes `stopping` s to stop."""
    script = f"""
import asyncio
from yourturn.cli import main
from yourturn.doctor import trial
trial.READING_SECONDS, trial.CLICK_TIMEOUT = 0, {person}
class Recorder(trial._Recorder):
    async def close(self):
        await asyncio.sleep({stopping})
        await super().close()
trial._Recorder = Recorder
exit(main())
"""
    return [sys.executable, "-c", script]


def verdicts(report):
    return {step["step"]: step["verdict"] for step in report["steps"]}


def message(report, name):
    return next(step["message"] for step in report["steps"] if step["step"] == name)


@pytest.fixture
def screen(home, desktop, stack):
    require(**screens.PROGRAMS | islands.PROGRAMS)
    return stack.enter_context(screens.Screen(environment(home, **desktop.env)))


class Trial:
    """It runs in a pane of tmux, which an xterm shows, up to its request for a click."""

    def __init__(self, home, screen, tmux, person=30, stopping=0, **env):
        self._file = home / "report.json"
        command = shlex.join([*hurried(person, stopping), "doctor", "--try", "--json"])
        line = f"read go; exec {command} >report.json"
        self.terminal = tmux.open(["sh", "-c", line], home, **screen.env | env)
        _, self.window = screen.xterm("tmux", "-S", tmux.socket, "attach", "-t", self.terminal.pane)
        until(lambda: tmux.run("list-clients"))
        self.terminal.press("Enter")
        self.terminal.wait_for("Now go to another window")

    def report(self):
        self.terminal.wait_for_exit()
        return json.loads(self._file.read_text())


def leave(screen):
    """Opens another window, and takes as long to reach the card as a quick person does."""
    screen.xterm("cat")
    screen.run("xdotool", "sleep", 1)


def test_a_click_on_the_island_from_another_window_confirms_every_step(
    home, desktop, screen, tmux, configure
):
    configure(surface="auto")
    trial = Trial(home, screen, tmux)
    leave(screen)
    islands.Screen(desktop.env).click_main()
    report = trial.report()
    assert (report["ok"], verdicts(report), report["notices"]) == (True, ALL_CONFIRMED, [])
    assert (message(report, "card"), desktop.sent) == ("The island painted it.", [])
    assert report["machine"]["terminal"].startswith("tmux in xterm")
    assert screen.active() == trial.window


def test_it_works_through_notifications_and_leaves_a_running_monitor_alone(
    home, desktop, screen, tmux, claude
):
    with Running(home, **desktop.env) as monitor:
        trial = Trial(home, screen, tmux)
        leave(screen)
        assert "middlebutton" in "".join(trial.terminal.screen().split())  # It may be wrapped.
        screen.click_notification()
        assert verdicts(trial.report()) == ALL_CONFIRMED
        assert trial.report()["machine"]["notifier"] == "dunst"
        assert (len(desktop.sent) >= 2, desktop.notifications()) == (True, [])
        claude().finish()
        monitor.wait_for("delivered")
    assert [event["event"] for event in monitor.events] == [
        "ready",
        "pending",
        "delivered",
        "withdrawn",
    ]
    assert not paths(home).visits.exists()


def test_with_no_click_and_no_change_of_focus_neither_is_claimed(home, screen, tmux):
    report = Trial(home, screen, tmux, person=0.5).report()
    assert verdicts(report) == ALL_CONFIRMED | {"click": "unconfirmed", "return": "unconfirmed"}
    assert "not seen to be out of focus" in message(report, "return")


def test_ctrl_c_takes_the_card_down_and_reports_how_far_it_got(home, desktop, screen, tmux):
    """The monitor is slow to stop, so a trial that ran on would see the card go and judge that."""
    (scratch := home / "tmp").mkdir()
    trial = Trial(home, screen, tmux, stopping=1, TMPDIR=scratch)
    trial.terminal.press("C-c")
    report = trial.report()
    assert (report["ok"], message(report, "click")) == (False, "The trial was stopped first.")
    assert [step for step, said in verdicts(report).items() if said == "confirmed"] == [*STEPS[:3]]
    assert (desktop.notifications(), list(scratch.iterdir())) == ([], [])


@pytest.mark.skipif(sys.platform != "linux", reason="the others always have a desktop")
def test_with_no_desktop_it_says_so_and_touches_and_tells_nothing_of_the_persons(
    home, claude, configure
):
    touch = json.dumps([sys.executable, "-c", f"open({str(home / 'touched')!r}, 'w')"])
    hosts = f"[[hosts]]\nname = 'secret-host'\ncommand = {touch}"
    phone = "[phone]\nafter = 0\nurl = 'http://127.0.0.1:9/secret-topic'"
    configure(f"{phone}\n{hosts}\n[[scripts]]\nrun = {touch}", alerts="sound = false")
    claude().prompt("A secret prompt")
    before = {path: path.stat().st_mtime_ns for path in home.rglob("*")}
    result = subprocess.run(
        [*hurried(person=0), "doctor", "--try"],
        env=environment(home, API_KEY="secret-key"),
        start_new_session=True,  # Away from the developer's own terminal.
        capture_output=True,
        encoding="utf-8",
    )
    rows = [line.split()[:2] for line in result.stdout.splitlines()]
    assert result.returncode == 1
    assert [row for row in rows if "confirmed" in row] == [["watching", "confirmed"]]
    assert ["card", "failed"] in rows
    assert "No desktop notifications" in result.stdout
    assert "secret" not in result.stdout + result.stderr
    assert {path: path.stat().st_mtime_ns for path in home.rglob("*")} == before
