"""The real Claude Code behind a real sshd: held while in view, and one click to the open pane."""

import contextlib
import json
import shlex

import pytest

from tests.hosts import machines
from tests.live import showing
from tests.live.claude import Claude
from tests.live.claude_model import ClaudeModel
from tests.live.codex import Codex
from tests.live.codex_model import CodexModel
from tests.support.programs import require
from tests.support.running import Running, environment, yourturn
from tests.support.tmux import Terminal, Tmux
from tests.support.waiting import until


@pytest.fixture
def network(tmp_path, home):
    require(**machines.PROGRAMS)
    with machines.Network(tmp_path / "network") as network:
        network.add("build")
        network.configure(home, "delay = 0.5")
        yield network


@pytest.fixture
def build(network):
    return network.machines[0]


@pytest.fixture
def monitor(home, desktop, network, person):
    with Running(home, **desktop.env, **network.env) as monitor:
        yield monitor
    print(monitor.report())


@pytest.fixture
def claude(build, tmux):
    with ClaudeModel() as model:
        yield Claude(build.home, tmux, model)


@pytest.fixture
def command(build, claude):
    """What starts Claude Code in a shell on the host."""
    (project := build.home / "code" / "bookshop").mkdir(parents=True)
    argv, variables = claude.launch(project)
    assignments = [f"{name}={value}" for name, value in variables.items()]
    script = f"cd {project} && exec {shlex.join(['env', *assignments, *map(str, argv)])}"
    return str(machines.script(build.home / "agent", script))


@pytest.mark.parametrize("connection", ["plain", "ControlMaster", "ProxyJump"])
def test_a_login_is_held_in_view_and_reached_among_others(
    connection, request, home, network, build, tmux, claude, command, person
):
    network.route("build", connection)
    marked = connection != "plain"
    before, own, after = (network.log_in(tmux, "build", marked) for _ in range(3))
    own.paste(command)
    own.press("Enter")
    interface = claude.attach(own)
    person.attach(own)
    monitor = request.getfixturevalue("monitor")
    until(lambda: "bookshop on build" in yourturn(home, "status").stdout)

    interface.ask("Fix the rounding")
    person.screen.touch()
    claude.model.say("Fix the rounding", "It rounds half up now.")
    person.wait_for(monitor, "cancelled", reason="seen")
    assert not monitor.named("delivered")

    person.switch_to(after if marked else before)
    interface.turn("And the tax", "The tax is rounded last.")
    person.wait_for(monitor, "delivered")
    person.screen.focus(person.elsewhere)
    person.click("Go to pane")
    assert monitor.wait_for("withdrawn")["reason"] == "acknowledged"
    assert (person.pane(), person.screen.active()) == (own.pane, person.window)
    assert len(person.screen.windows()) == 2
    person.photograph("returned")


def test_tmux_on_the_host_is_followed_as_it_is_switched(
    home, network, build, tmux, claude, command, person, monitor
):
    with contextlib.ExitStack() as stack:
        # Its panes have the variables of a login that has long gone.
        far = stack.enter_context(Tmux(environment(build.home, SSH_CONNECTION="::1 9 ::1 22")))
        agent, other = far.open([command], build.home), far.open(["cat"], build.home)
        interface = claude.attach(Terminal(far, agent.pane))
        own, beside = (network.log_in(tmux, "build") for _ in range(2))
        own.paste(f"exec tmux -u -S {far.socket} attach -t {agent.pane}")
        own.press("Enter")
        person.attach(own)

        def shown_there():
            return far.run("list-clients", "-F", "#{pane_id}").strip()

        until(lambda: shown_there() == agent.pane)
        until(lambda: "bookshop on build" in yourturn(home, "status").stdout)
        interface.ask("Make the shelves")
        person.screen.touch()
        interface.propose("Make the shelves", "touch shelves\ntouch more-shelves")
        person.wait_for(monitor, "held", reason="in_view")
        assert not monitor.named("delivered")

        far.run("switch-client", "-t", other.pane)
        person.wait_for(monitor, "delivered")
        shown = json.loads(yourturn(home, "show", "--json", **network.env).stdout)
        assert (shown["host"], shown["need"]) == ("build", "approval")
        assert (shown["prompt"], shown["text"]) == (
            "Make the shelves",
            "touch shelves\ntouch more-shelves",
        )
        person.switch_to(beside)
        person.screen.focus(person.elsewhere)
        person.click("Go to pane")
        assert monitor.wait_for("withdrawn")["reason"] == "acknowledged"
        assert (shown_there(), person.pane()) == (agent.pane, own.pane)
        assert (person.screen.active(), len(person.screen.windows())) == (person.window, 2)
        until(lambda: "Reached its pane in tmux on build." in monitor.stderr)
        person.photograph("returned")


def test_a_codex_approval_and_its_answer_are_shown_whole(home, network, build, tmux):
    (project := build.home / "code" / "bookshop").mkdir(parents=True)
    with CodexModel() as model, Running(home, **network.env):
        codex = Codex(build.home, tmux, model)
        interface = codex.attach(tmux.open(codex.launch(project)[0], project, HOME=build.home))
        interface.ask(showing.PROMPT)
        cue = interface.propose(showing.PROMPT, showing.COMMAND)
        assert showing.shown(home, "approval", showing.COMMAND, **network.env)["host"] == "build"
        interface.approve()
        model.say(cue, showing.ANSWER)
        showing.shown(home, "finished", showing.ANSWER, **network.env)
