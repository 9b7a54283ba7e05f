"""Agents that another program gives a terminal, inside a real tmux."""

import json
import shutil

import psutil
import pytest

from tests.e2e.test_returning import agent_in_pane, attach, shown_pane, split
from tests.support import screen as screens
from tests.support.programs import require
from tests.support.running import Running, environment, yourturn
from tests.support.waiting import until
from yourturn.sources.titles import TerminalTitles

AGENT = r"printf '\033]2;Cart total\007'; exec cat"


@pytest.fixture
def screen(home, desktop, stack):
    require(**screens.PROGRAMS, script="bsdutils")
    return stack.enter_context(screens.Screen(environment(home, **desktop.env)))


@pytest.fixture
def monitor(home, desktop, screen, stack):
    return stack.enter_context(Running(home, **desktop.env))


def innermost(terminal):
    def cats():
        below = psutil.Process(terminal.pid).children(recursive=True)
        return [process.pid for process in below if process.name() == "cat"]

    return until(cats, terminal.screen)[0]


def test_wrappers_are_passed_through_for_the_hold_the_title_and_the_return(
    home, desktop, screen, tmux, monitor, claude
):
    # The outer one has the name of Kiro's. Like it and like sudo, `script` relays a new terminal.
    (kiro := home / "bash (kiro-cli-term)").symlink_to(shutil.which("script"))
    terminal = tmux.open(
        [kiro, "-qc", 'script -qc "$AGENT" /dev/null', "/dev/null"], home, AGENT=AGENT
    )
    other, _ = split(tmux, terminal.pane)
    window = attach(screen, tmux, terminal)
    agent = agent_in_pane(claude(), pid := innermost(terminal))
    until(lambda: TerminalTitles()({pid}) == {pid: "Cart total"})

    screen.touch()
    agent.ask_approval()
    assert monitor.wait_for("held")["reason"] == "in_view"
    tmux.run("select-pane", "-t", other)
    screen.xterm("cat")
    monitor.wait_for("delivered")
    result = json.loads(yourturn(home, "open", "--json", **desktop.env).stdout)
    assert result["message"] == "Reached its pane in tmux."
    assert (shown_pane(tmux), screen.active()) == (terminal.pane, window)
    assert monitor.wait_for("withdrawn")["reason"] == "acknowledged"


def test_in_vim_it_is_never_held_and_gets_the_pane_around_it_with_the_reason(
    home, desktop, screen, tmux, monitor, claude
):
    require(vim="vim")
    terminal = tmux.open(["vim", "--clean", "-c", "terminal ++curwin cat"], home)
    other, _ = split(tmux, terminal.pane)
    attach(screen, tmux, terminal)
    agent = agent_in_pane(claude(), pid := innermost(terminal))
    assert TerminalTitles()({pid}) == {pid: ""}

    screen.touch()
    agent.ask_approval()
    monitor.wait_for("delivered")
    tmux.run("select-pane", "-t", other)
    result = json.loads(yourturn(home, "open", "--json", **desktop.env).stdout)
    assert result["message"].endswith("in tmux, but it runs inside vim, which cannot be asked.")
    assert shown_pane(tmux) == terminal.pane
    agent.approve()
    assert monitor.wait_for("withdrawn")["reason"] == "answered"  # The return left the card up.
    assert monitor.named("held") == []
