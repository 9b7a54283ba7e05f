"""A terminal of a Remote-SSH window. The feed and ssh are real, and the editor is a stand-in."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.hosts.test_logins import LocalSystem
from tests.support import companion
from tests.support import screen as screens
from tests.support.programs import require
from tests.support.running import environment, paths, yourturn
from tests.support.waiting import until
from yourturn.jump import logins
from yourturn.jump.system import ProcessInfo
from yourturn.model import Login
from yourturn.terms import Transport

TITLE = "shop [SSH: build] - Visual Studio Code - Terminal"


@pytest.mark.parametrize(
    ("remote", "mark", "is_found"),
    [
        ("ssh-remote+build", "70", True),
        ("ssh-remote+me@10.0.0.1", "70", True),
        ("ssh-remote+" + b'{"hostName":"Build","user":"me"}'.hex(), "70", True),
        ("ssh-remote+build", "71", False),
        ("ssh-remote+build", "--option", False),
        ("ssh-remote+gate", "70", False),
        ("ssh-remote+-oProxyCommand=x", "70", False),
        ("ssh-remote+", "70", False),
        ("wsl+build", "70", False),
        ("", "70", False),
    ],
)
def test_the_window_must_be_of_that_host_and_have_that_shell(
    home, monkeypatch, remote, mark, is_found
):
    monkeypatch.setenv("HOME", str(home))
    companion.describe(40, remote=remote, shells=[70])
    system = LocalSystem(ProcessInfo(40))
    match = logins.find(Login("a", Transport.EDITOR, 0, mark=mark), "build", system)
    assert match == (logins.Match(ProcessInfo(40, remote_shell=70)) if is_found else None)
    assert system.ran == [("ssh", "-G", "--", "build")]


def test_it_is_held_in_view_and_a_click_asks_for_its_terminal(
    home, build, working, start, desktop, stack
):
    require(**screens.PROGRAMS)
    screen = stack.enter_context(screens.Screen(environment(home, **desktop.env)))
    (folder := build.home / ".vscode-server").mkdir()
    command = [sys.executable, shutil.copy(companion.FAKE_EDITOR, folder), "node", "", build.home]
    env = environment(build.home, QT_QPA_PLATFORM="offscreen")
    options = {"env": env, "stdout": subprocess.PIPE, "start_new_session": True}
    server = stack.enter_context(subprocess.Popen(command, **options))
    stack.callback(server.kill)
    shell = int(server.stdout.readline())
    app, window = screen.open(
        sys.executable, companion.FAKE_EDITOR, "code", TITLE, "", start_new_session=True
    )

    def describe(active):
        facts = {"remote": "ssh-remote+build", "shells": [shell, 1], "active": active}
        return companion.describe(app.pid, paths(home), workspace="shop [SSH: build]", **facts)

    request = describe(shell).with_suffix(".show")
    agent = working(build.home)
    agent.adopt(shell)
    agent.prompt()
    monitor = start(agent, **desktop.env)
    plan = ("open", agent.id, "--dry-run", "--json")
    until(lambda: json.loads(yourturn(home, *plan, **desktop.env).stdout)["label"] == "Go to pane")
    screen.touch()
    agent.ask_approval()
    assert monitor.wait_for("held")["reason"] == "in_view"

    describe(1)
    until(desktop.notifications)
    screen.xterm("cat")
    screen.click_notification()
    assert until(lambda: request.exists() and request.read_text()) == str(shell)
    describe(shell)
    request.unlink()
    monitor.wait_for("withdrawn", reason="acknowledged")
    assert screen.active() == window
