"""Going back to another host's session, in a real xterm."""

import json
import os

import pytest

from tests.hosts.machines import script
from tests.support import screen as screens
from tests.support import tmux as tmuxes
from tests.support.programs import require
from tests.support.running import environment, yourturn
from tests.support.waiting import until
from yourturn.errors import UserError
from yourturn.jump import host_side, planner
from yourturn.jump.plan import Precision, Target
from yourturn.jump.system import System
from yourturn.model import Process, Remote
from yourturn.terms import LOCAL, Client, Liveness


@pytest.fixture
def screen(network, build, home, desktop, stack):
    require(**screens.PROGRAMS)
    network.configure(home, more='[open]\nterminal = "xterm"')
    return stack.enter_context(screens.Screen(environment(home, **desktop.env)))


@pytest.fixture
def tmux(build, stack):
    require(**tmuxes.PROGRAMS)
    return stack.enter_context(tmuxes.Tmux(environment(build.home)))


@pytest.fixture
def go(home, desktop, screen):
    return lambda *words: json.loads(yourturn(home, "open", "--json", *words, **desktop.env).stdout)


def test_a_click_attaches_to_the_exact_pane(build, working, start, desktop, screen, tmux):
    terminal = tmux.open(["cat"], build.home)
    tmux.run("split-window", "-t", terminal.pane, "cat", "-")
    tmux.run("new-window", "cat", "-")
    agent = working(build.home)
    agent.adopt(terminal.pid)
    agent.prompt()
    monitor = start(agent, **desktop.env)
    agent.finish()
    until(lambda: [n for n in desktop.notifications() if "Attach on build" in n.actions.values()])
    screen.click_notification()
    until(lambda: tmux.run("list-clients", "-F", "#{pane_id}").strip() == terminal.pane)
    [window] = until(screen.windows)
    screen.focus(window)
    screen.run("xdotool", "type", "typed here")
    terminal.wait_for("typed here")
    monitor.wait_for("withdrawn", reason="acknowledged")


@pytest.mark.parametrize("connection", ["ControlMaster", "ProxyJump"])
def test_without_a_mark_an_indirect_login_is_only_likely(
    connection, home, network, build, working, start, desktop, screen, stack, go
):
    require(**tmuxes.PROGRAMS)
    network.route("build", connection)
    near = stack.enter_context(tmuxes.Tmux(environment(home)))
    own = network.log_in(near, "build")
    own.paste("echo shell $$")
    own.press("Enter")
    agent = working(build.home)
    agent.adopt(int(own.wait_for(r"^shell (\d+)")[1]))
    agent.prompt()
    screen.xterm("tmux", "-S", near.socket, "attach", "-t", own.pane)
    monitor = start(agent, **desktop.env)
    until(lambda: go(agent.id, "--dry-run")["label"] == "Try likely pane")
    screen.touch()
    agent.finish()
    monitor.wait_for("delivered")
    assert "only its age points to this terminal" in go()["message"]
    assert not monitor.named("withdrawn")


def test_a_background_session_alerts_once_its_viewer_on_the_host_has_left_it(
    home, network, build, working, start, desktop, screen, stack, go
):
    require(**tmuxes.PROGRAMS)
    near = stack.enter_context(tmuxes.Tmux(environment(home)))
    own = network.log_in(near, "build")
    viewer = script(build.home / "claude", 'echo "shows $1"; read -r key; exec "$0" agents')
    own.paste(f"{viewer} attach 1a2b3c4d")
    own.press("Enter")
    own.wait_for("shows attach")
    agent = working(build.home)
    agent.register("busy", jobId="1a2b3c4d")  # It never says that no terminal is attached.
    screen.xterm("tmux", "-S", near.socket, "attach", "-t", own.pane)
    monitor = start(agent, **desktop.env)
    until(lambda: go(agent.id, "--dry-run")["label"] == "Go to pane")
    screen.touch()
    agent.ask_approval()
    assert monitor.wait_for("held")["reason"] == "in_view"
    own.press("Enter")
    until(lambda: screen.touch() or monitor.named("delivered"), monitor.report)


def test_an_ended_session_is_resumed_there_once(build, working, start, listed, screen, go):
    # Only a login's start-up files put the agent on the PATH.
    said = build.home / "said"
    script(
        build.home / "nvm" / "claude",
        f'echo "$PWD $*" $(tty) > {said}.new; mv {said}.new {said}; cat',
    )
    (build.home / ".bash_profile").write_text('PATH="$HOME/nvm:$PATH"')
    agent = working(build.home, "it's $(touch owned)")
    os.makedirs(agent.project)
    agent.finish()
    agent.exit()
    start(agent)
    assert go(agent.id)["reached"] == "resume"
    until(said.exists)
    assert said.read_text().startswith(f"{agent.project} --resume {agent.id} /dev/pts/")
    assert len(screen.windows()) == 1
    assert "resumed a moment ago" in go(agent.id)["message"]


def test_a_session_outside_tmux_keeps_its_card_and_says_why(build, working, start, screen, go):
    agent = working(build.home)
    monitor = start(agent)
    agent.finish()
    monitor.wait_for("delivered")
    result = go()
    assert (result["reached"], result["steps"]) == ("none", [])
    assert "outside tmux, and no terminal here is logged in to it" in result["message"]
    assert not monitor.named("withdrawn")


def test_the_host_is_asked_again_before_a_terminal_opens(build, working, start, screen, go):
    agent = working(build.home)
    agent.finish()
    agent.exit()
    start(agent)
    result = go(agent.id)
    assert (result["label"], result["reached"]) == ("Resume on build", "none")
    assert "is not here" in result["message"]
    assert not screen.windows()


def test_a_host_never_resumes_what_runs(home, working):
    agent = working(home)
    result = yourturn(home, "feed", "--resume", "claude", agent.id)
    assert result.returncode == 1
    assert "never started twice" in result.stderr


def test_a_host_does_not_resume_when_asked_to_attach():
    with pytest.raises(UserError, match="has just ended"):
        host_side.attach(Target(LOCAL, "claude", "a", "/", liveness=Liveness.ENDED), System())


class NoLocalAccess(System):
    """It has every program, and fails a plan that looks at this machine's files or processes."""

    platform, environ = "linux", {"DISPLAY": ":0"}
    exists = focus_pid = liveness = running = ask = same_place = None

    def which(self, program):
        return program


def plan(provider="claude", session="abc", **fields):
    fields = {"liveness": Liveness.ENDED, "remote": Remote("me@build"), **fields}
    target = Target("build", provider, session, "/tmp", process=Process(os.getpid()), **fields)
    return planner.plan(target, ["xterm"], NoLocalAccess())


def test_a_plan_has_nothing_of_the_hosts_but_two_words():
    check, launch = plan(title="$(title)", profile="/profile").steps
    assert launch.argv[-3:-1] == check.argv[-3:-1] == ("--", "me@build")
    assert launch.argv[-1].endswith(" yourturn feed --resume claude abc'")
    assert launch.cwd != "/tmp"
    assert "-oBatchMode=yes" in set(launch.argv) & set(check.argv)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"remote": Remote()}, "`command` gives a feed but no terminal"),
        ({"client": Client.EDITOR}, "in an app on build"),
        ({"liveness": Liveness.UNKNOWN}, "not known whether it still runs"),
        ({"provider": "make"}, "no known way to resume"),
        ({"provider": "-oProxyCommand=x"}, "not safe"),
        *(({"session": s}, "not safe") for s in ("a'b", "$(x)", "a b", "--check", "a\n", "é")),
    ],
)
def test_what_cannot_be_done_is_said(fields, reason):
    result = plan(**fields)
    assert (result.precision, result.steps, result.command) == (Precision.NONE, (), "")
    assert reason in result.reason
