"""An agent with no claim in a real terminal: its title, its process and the way back to it."""

import json
import os
import shutil
import signal
import time
from pathlib import Path

import psutil
import pytest

from tests.support import screen as screens
from tests.support.gemini import ASKING, WORKING, Gemini
from tests.support.programs import require
from tests.support.running import Running, environment, yourturn
from tests.support.waiting import until
from yourturn.system import pids


@pytest.fixture(params=["tmux", "xterm"])
def start(request, home, desktop, stack):
    """Starts a stand-in for Gemini CLI in a terminal of its own, and returns its pid."""
    require(**screens.PROGRAMS)
    screen = stack.enter_context(screens.Screen(environment(home, **desktop.env)))
    (program := home / "gemini").symlink_to(shutil.which("cat"))

    def start(folder):
        os.makedirs(folder, exist_ok=True)
        command = ["env", "-C", folder, str(program)]
        if request.param == "tmux":
            own = psutil.Process(request.getfixturevalue("tmux").open(command, home).pid)
        else:
            outer = psutil.Process(screen.xterm(*command)[0].pid)
            (own,) = until(outer.children)
        until(lambda: own.name() == "gemini")
        return own.pid

    return start


def set_title(pid, title):
    Path(pids.tty(pid)).write_text(f"\x1b]0;{title}\a", encoding="utf-8")


def test_doctor_and_explain_say_so_only_while_no_title_can_be_read(home, desktop, start):
    def output():
        said = (yourturn(home, *command, **desktop.env).stdout for command in commands)
        return ["gives no title that can be read" in each for each in said]

    gemini = Gemini(home, time.time)
    commands = ("doctor", "--json"), ("explain", gemini.id)
    pid = start(gemini.project)
    gemini.prompt()
    assert output() == [True, True]
    set_title(pid, WORKING)
    until(lambda: output() == [False, False])


def test_a_dialog_in_the_title_alerts_leads_back_and_goes_with_its_answer_or_a_kill(
    home, desktop, start, stack
):
    monitor = stack.enter_context(Running(home, **desktop.env))
    gemini = Gemini(home, time.time)
    pid, _ = start(gemini.project), start(home / "elsewhere")
    set_title(pid, WORKING)
    gemini.prompt()
    gemini.call("rm -r build")
    set_title(pid, ASKING)
    monitor.wait_for("delivered", need="approval")
    until(lambda: any("rm -r build" in each.body for each in desktop.notifications()))
    plan = json.loads(yourturn(home, "open", "--dry-run", "--json", **desktop.env).stdout)
    assert plan["precision"] in ("pane", "window")

    set_title(pid, WORKING)
    monitor.wait_for("withdrawn", reason="answered")
    set_title(pid, ASKING)
    until(lambda: len(monitor.named("delivered") + monitor.named("folded")) == 2)
    os.kill(pid, signal.SIGKILL)
    monitor.wait_for("withdrawn", reason="closed")
