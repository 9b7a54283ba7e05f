"""The real Claude Code and the real Codex, in bubblewrap."""

import json
import subprocess

import psutil
import pytest

from tests.live import cards, install
from tests.live.codex import CodexInterface
from tests.support.containers import WORKSPACE, sandbox
from tests.support.running import Running, yourturn
from tests.support.waiting import until


@pytest.fixture
def contain(home, tmux):
    def contain(agent, project, *options):
        project.mkdir(exist_ok=True)
        subprocess.run(["git", "init", "-q", "-b", f"{project.name}-fix", project], check=True)
        command, variables = agent.launch(WORKSPACE)
        (home / f".{agent.program}").mkdir(exist_ok=True)
        programs = ("--ro-bind", install.folder().resolve(), install.folder())
        start = sandbox(project, list(home.glob(f".{agent.program}*")), *programs, *options)
        terminal = tmux.open([*start, *command], home, **variables)
        # With --new-session it would not hear that the person's window has another size.
        tmux.run("resize-window", "-t", terminal.pane, "-x", 120, "-y", 35)
        return terminal

    return contain


def rows(home):
    listed = json.loads(yourturn(home, "status", "--json").stdout)["sessions"]
    return {row["project"]: row for row in listed}


def plan(home, desktop, project):
    return json.loads(
        yourturn(home, "open", project.name, "--dry-run", "--json", **desktop.env).stdout
    )


def is_held(person, monitor, count, finish):
    """They watch a turn end, and so no card comes of it."""
    delivered = len(monitor.named("delivered"))
    person.screen.touch()
    finish()
    person.wait_for(monitor, "cancelled", count, reason="seen")
    return len(monitor.named("delivered")) == delivered


def returns(person, monitor, count, terminal):
    person.screen.focus(person.elsewhere)
    person.click("Go to pane")
    monitor.wait_for("withdrawn", count, reason="acknowledged")
    return (person.pane(), person.screen.active()) == (terminal.pane, person.window)


def test_one_container_is_held_alerts_is_reached_and_is_not_resumed(
    home, desktop, tmux, claude, project, contain, person, monitor
):
    own, beside = contain(claude, project, "--new-session"), tmux.open(["cat"], home)
    interface = claude.attach(own)
    person.attach(own)
    interface.ask("Fix the rounding")
    assert is_held(person, monitor, 1, lambda: claude.model.say("Fix the rounding", "It is even."))

    interface.ask("And the tax")
    person.switch_to(beside)
    call = interface.propose("And the tax", "touch taxes.py")
    card = cards.shown(desktop, "touch taxes.py")
    assert project.name in card.summary
    row = rows(home)[str(project)]
    assert (row["need"], row["branch"], row["alive"]) == ("approval", "bookshop-fix", True)
    assert returns(person, monitor, 1, own)
    person.photograph("returned")

    interface.approve()
    person.switch_to(beside)
    claude.model.say(call, "The tax is rounded last.")
    card = cards.shown(desktop, "The tax is rounded last.")
    psutil.Process(own.pid).children()[0].children()[0].kill()
    cards.withdrawn(desktop, card)
    monitor.stop()
    refusal = plan(home, desktop, project)
    assert (refusal["steps"], refusal.get("command")) == ([], None)
    assert "never resumed outside" in refusal["reason"]


def test_two_containers_whose_agents_have_one_pid_each_alert_for_themselves(
    home, desktop, tmux, claude, project, contain, person, monitor
):
    blog, beside = project.with_name("blog"), tmux.open(["cat"], home)
    first = claude.attach(contain(claude, project))
    person.attach(beside)
    first.ask("Fix the rounding")
    first_call = first.propose("Fix the rounding", "touch cart.py")
    cards.shown(desktop, "touch cart.py")
    # Claude Code shows its state in the title, unless it knows that it is in tmux.
    second = claude.attach(contain(claude, blog, "--unsetenv", "TMUX"))
    assert [path.name for path in home.glob(".claude/sessions/*.json")] == ["2.json"]
    second.ask("Write a post")
    until(lambda: [row["alive"] for row in rows(home).values()] == [True, True])
    assert not monitor.named("withdrawn")
    assert returns(person, monitor, 1, first.terminal)
    first.approve()
    assert is_held(person, monitor, 1, lambda: claude.model.say(first_call, "It is even."))

    person.switch_to(beside)
    first.ask("And the tax")
    first_call = first.propose("And the tax", "touch taxes.py")
    monitor.wait_for("delivered", 2, need="approval", project=str(project))
    second_call = second.propose("Write a post", "touch post.md")
    until(lambda: rows(home)[str(blog)]["preview"] == "touch post.md")
    cards.shown(desktop, "blog")
    person.photograph("both")
    first.approve()
    cards.shown(desktop, "touch post.md")
    assert (rows(home)[str(project)]["need"], rows(home)[str(blog)]["need"]) == (None, "approval")
    assert returns(person, monitor, 2, second.terminal)
    second.approve()
    assert is_held(person, monitor, 2, lambda: claude.model.say(second_call, "It is written."))

    # The first to exit deletes the entry, and the other writes no more of them.
    first.interrupt()
    first.exit()
    until(lambda: rows(home)[str(project)]["alive"] is False)
    assert not list(home.glob(".claude/sessions/*.json"))
    monitor.stop()
    with Running(home, **desktop.env) as restarted:
        person.switch_to(beside)
        second.ask("Add a picture")
        call = second.propose("Add a picture", "touch picture.png")
        cards.shown(desktop, "touch picture.png")
        second.approve()
        claude.model.say(call, "It has a picture.")
        restarted.wait_for("delivered", need="finished", project=str(blog))
        assert "never resumed outside" in plan(home, desktop, project)["reason"]


def test_codex_is_heard_through_the_daemon_in_its_own_container(
    home, desktop, tmux, codex, project, contain, person, monitor, monkeypatch
):
    monkeypatch.setattr(CodexInterface, "ready", f" · {WORKSPACE}")
    own, beside = contain(codex, project), tmux.open(["cat"], home)
    interface = codex.attach(own)
    other = codex.attach(contain(codex, project.with_name("blog")))  # Its daemon takes the link.
    person.attach(own)
    interface.ask("Fix the rounding")
    assert is_held(person, monitor, 1, lambda: codex.model.say("Fix the rounding", "It is even."))

    person.switch_to(beside)
    other.ask("Write a post")
    interface.ask("And the tax")
    interface.propose("And the tax", "touch taxes.py")
    cards.shown(desktop, "Needs approval", "Codex", "touch taxes.py")
    assert monitor.wait_for("delivered")["project"] == str(project)
    assert returns(person, monitor, 1, own)
    person.photograph("returned")
    assert "visible through its daemon" in yourturn(home, "doctor").stdout

    other.propose("Write a post", "touch post.md")
    card = cards.shown(desktop, "touch post.md")
    tmux.run("kill-pane", "-t", other.terminal.pane)
    cards.withdrawn(desktop, card)
    refusal = plan(home, desktop, project.with_name("blog"))
    assert (refusal["steps"], refusal.get("command")) == ([], None)
