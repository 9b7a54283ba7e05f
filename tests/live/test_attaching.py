"""The way back to sessions that outlive their terminals, with the real agents."""

import json
import subprocess

import pytest

from tests.live import install
from tests.support.running import Running, environment, yourturn
from tests.support.tmux import Terminal
from tests.support.waiting import until

PROMPT = "Fix the rounding of the checkout total"
ANSWER = "The total now rounds half up."


@pytest.fixture
def screen(person):
    return person.screen


@pytest.fixture
def monitor(home, desktop, screen, tmux):
    """A new terminal is a real xterm, with tmux inside it so that its screen can be read."""
    terminal = ["xterm", "-e", "tmux", "-S", tmux.socket, "new-session", "-s", "opened"]
    settings = home / ".config" / "yourturn" / "config.toml"
    settings.parent.mkdir(parents=True)
    alerts = "[alerts]\ndelay = 0.5\nsurface = 'notifications'\n"
    settings.write_text(f"{alerts}[open]\nterminal = {json.dumps(terminal)}\n")
    with Running(home, **desktop.env) as monitor:
        yield monitor
    print(monitor.report())


@pytest.fixture
def go(home, desktop):
    def go(session, *arguments):
        env = desktop.env | {"PATH": install.search_path()}
        return json.loads(yourturn(home, "open", session, "--json", *arguments, **env).stdout)

    return go


def opened(tmux, screen):
    until(lambda: "opened" in tmux.run("list-sessions") and screen.windows())
    return Terminal(tmux, "opened:")


def test_a_background_session_is_attached_to_and_then_held_and_reached_there(
    home, claude, project, tmux, person, screen, monitor, go
):
    variables = claude.prepare(project)
    for name, value in variables.items():
        tmux.run("set-environment", "-g", name, value)
    start = [install.program("claude"), "--bg", PROMPT]
    env = environment(home, **variables)
    subprocess.run(start, cwd=project, env=env, stdin=subprocess.DEVNULL, check=True, timeout=120)
    claude.model.say(PROMPT, ANSWER)
    session = monitor.wait_for("delivered")["session"]

    result = go(session)
    assert (result["label"], result["reached"]) == ("Attach in new terminal", "resume")
    assert result["command"] == f"cd {project} && claude attach {session[:8]}"
    interface = claude.attach(opened(tmux, screen))
    interface.terminal.wait_for(ANSWER)
    window = screen.active()

    interface.ask("Now the tax")
    screen.touch()
    claude.model.say("Now the tax", "The tax is rounded too.")
    person.wait_for(monitor, "cancelled", session=session, reason="seen")
    person.photograph("held")

    interface.ask("Now the tip")
    screen.xterm("cat")
    claude.model.say("Now the tip", "So is the tip.")
    monitor.wait_for("delivered", 2, session=session)
    assert (go(session)["message"], screen.active()) == ("Reached its pane in tmux.", window)


def test_a_moved_conversation_is_held_only_while_the_agent_view_has_it_open(
    claude, project, tmux, screen, monitor, go
):
    interface = claude.start(project)
    interface.turn("Good morning", "Good morning to you.")
    interface.wait_until_idle()
    terminal = interface.terminal
    _, window = screen.xterm("tmux", "-S", tmux.socket, "attach", "-t", terminal.pane)
    terminal.press("Left")
    terminal.wait_for("enter to return")
    terminal.press("Enter")
    terminal.wait_for("for agents")
    seen = len(monitor.named("cancelled"))

    interface.ask(PROMPT)
    screen.touch()
    claude.model.say(PROMPT, ANSWER)
    moved = until(
        lambda: [
            e for e in monitor.named("cancelled")[seen:] if e["session"] != interface.session()
        ]
    )[0]
    assert moved["reason"] == "seen"

    interface.ask("Now the tax")
    terminal.press("Left")
    terminal.wait_for("describe a task")
    screen.touch()
    claude.model.say("Now the tax", "The tax is rounded too.")
    monitor.wait_for("delivered", session=moved["session"])
    screen.xterm("cat")
    result = go(moved["session"])
    assert (result["label"], screen.active()) == ("Try likely pane", window)
    assert "the list of sessions" in result["message"]


def test_a_codex_dialog_whose_pane_has_closed_is_joined_and_not_sought_next_door(
    codex, project, tmux, person, screen, monitor, go
):
    codex.start(project).turn("Date the feed", "It is dated.")
    interface = codex.start(project)
    interface.ask(PROMPT)
    cue = interface.propose(PROMPT, "echo once >> ran")
    session = monitor.wait_for("delivered", need="approval")["session"]

    def leads_to(terminal):
        pane = tmux.run("display-message", "-p", "-t", terminal.pane, "#{pane_id}").strip()
        return any(pane in step["argv"] for step in go(session, "--dry-run")["steps"])

    until(lambda: leads_to(interface.terminal))
    process = interface.process()
    tmux.run("kill-pane", "-t", interface.terminal.pane)
    until(lambda: not process.is_running())

    result = go(session)
    assert (result["label"], result["reached"]) == ("Resume in new terminal", "resume")
    joined = opened(tmux, screen)
    joined.wait_for(interface.approval)
    until(lambda: leads_to(joined))
    person.photograph("joined")
    joined.press("y")
    codex.model.say(cue, ANSWER)
    joined.wait_for(ANSWER)
    assert ((project / "ran").read_text(), len(codex.sessions())) == ("once\n", 2)
