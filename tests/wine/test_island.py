"""The Windows build as a person meets it: a console, Notepad in front of it, and a real click."""

import json

import pytest

from tests.island.screen import Screen as Island
from tests.support.running import Running, yourturn
from tests.support.waiting import until
from tests.wine.conftest import IN_WINE
from yourturn.doctor.trial_steps import STEPS

pytestmark = pytest.mark.programs

AGENT = """
import pathlib, time
from yourturn.doctor.fake_agent import FakeAgent

agent = FakeAgent(pathlib.Path.home())
agent.prompt("Fix the rounding in the cart total")
print("A pretend agent is at work.")
while not pathlib.Path("finish").exists():
    time.sleep(0.05)
agent.answer("The total is now rounded once. Shall I add a test?")
input("Your turn: ")
"""
FOREGROUND = """
import ctypes
user, title = ctypes.windll.user32, ctypes.create_unicode_buffer(200)
user.GetWindowTextW(user.GetForegroundWindow(), title, 200)
print(title.value)
"""


def foreground(windows):
    """Its title, as Windows has it. Under Wine 10, X's focus and stacking do not follow it."""
    return windows.run(*IN_WINE, "wine64", "python", "-c", FOREGROUND)


def start(windows, home, *command):
    """Returns its window once that has the focus. A console program gets a console."""
    windows.start(*IN_WINE, "wine64", "start", *command, cwd=home)

    def named():
        rows = windows.run("wmctrl", "-l", check=False).lower().splitlines()
        return [int(row.split()[0], 16) for row in rows if command[0] in row]

    (window,) = until(named, lambda: f"{command[0]} in {windows.run('wmctrl', '-l')}", timeout=60)
    windows.focus(window)
    return window


def test_a_card_leaves_the_focus_alone_and_a_click_gives_it_to_the_console_and_dismisses_it(
    home, windows, photograph
):
    island = Island(windows.env)
    (home / "agent.py").write_text(AGENT)
    with Running(home, **windows.env) as monitor:
        start(windows, home, "python", "agent.py")
        notepad = start(windows, home, "notepad")
        (home / "finish").touch()
        island.wait_for_card()
        photograph("card")
        assert (windows.active(), foreground(windows)) == (notepad, "Untitled - Notepad")
        island.click_main()
        assert monitor.wait_for("withdrawn")["reason"] == "acknowledged"
        assert "python" in foreground(windows)
        until(lambda: not island.main_button(), "the card leave")
        photograph("returned")
        assert yourturn(home, "stop", **windows.env).returncode == 0
        island.wait_until_gone()


def test_the_trial_confirms_the_whole_path(home, windows, photograph):
    island, report = Island(windows.env), home / "report.json"
    (said := home / "said").touch()
    start(windows, home, "cmd", "/c", "python -m yourturn doctor --try --json >report.json 2>>said")
    until(lambda: "Now go to another window" in said.read_text(), said.read_text, timeout=90)
    start(windows, home, "notepad")
    windows.run("xdotool", "sleep", 8)  # Each reading of the focus starts a Python.
    photograph("trial")
    island.click_main()
    steps = json.loads(until(report.read_text, "the report", timeout=60))["steps"]
    confirmed = {step["step"] for step in steps if step["verdict"] == "confirmed"}
    assert confirmed >= set(STEPS) - {"sound"}, steps  # Wine has no sound card.
