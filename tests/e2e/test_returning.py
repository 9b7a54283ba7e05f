"""Going back, and presence, with real terminals under real window systems."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support import screen as screens
from tests.support.programs import require
from tests.support.running import Running, environment, yourturn
from tests.support.waiting import until

HOSTILE = '-it\'s "$(touch owned)" `x`;\nline two'


@pytest.fixture
def screen(home, desktop, stack):
    require(**screens.PROGRAMS)
    return stack.enter_context(screens.Screen(environment(home, **desktop.env)))


@pytest.fixture
def monitor(home, desktop, screen, stack):
    return stack.enter_context(Running(home, **desktop.env))


@pytest.fixture
def go(home, desktop):
    def go(*arguments, **env):
        result = yourturn(home, "open", "--json", *arguments, **desktop.env | env)
        return json.loads(result.stdout) | {"code": result.returncode, "said": result.stderr}

    return go


def agent_in_pane(agent, pid):
    agent.adopt(pid)
    agent.prompt()
    return agent


def child(process):
    return until(lambda: [p for p in psutil.Process(process.pid).children() if p.name() == "cat"])[
        0
    ].pid


def split(tmux, pane):
    command = ["split-window", "-d", "-t", pane, "-P", "-F", "#{pane_id} #{pane_pid}", "cat", "-"]
    pane, pid = tmux.run(*command).split()
    return pane, int(pid)


def attach(screen, tmux, terminal):
    _, window = screen.xterm("tmux", "-S", tmux.socket, "attach", "-t", terminal.pane)
    until(lambda: shown_pane(tmux))
    return window


def shown_pane(tmux):
    return tmux.run("list-clients", "-F", "#{pane_id}").strip()


def listed(home, agent, need=True):
    def is_listed():
        rows = json.loads(yourturn(home, "status", "--json").stdout)["sessions"]
        return any(row["session"] == agent.id and bool(row["need"]) == need for row in rows)

    until(is_listed)


def test_a_click_lands_on_the_right_pane_of_another_session(
    home, desktop, screen, tmux, monitor, claude
):
    here, there = tmux.open(["cat"], home), tmux.open(["cat"], home)
    split(tmux, there.pane)
    pane, pid = split(tmux, there.pane)
    tmux.run("new-window", "-t", tmux.run("display", "-pt", pane, "#{session_id}:").strip(), "cat")
    window = attach(screen, tmux, here)
    screen.xterm("cat")
    agent_in_pane(claude(), pid).ask_approval()
    (card,) = until(lambda: [n for n in desktop.notifications() if "default" in n.actions])
    assert card.actions == {"default": "Go to pane", "snooze": "Snooze"}
    screen.click_notification()
    assert monitor.wait_for("withdrawn")["reason"] == "acknowledged"
    assert (shown_pane(tmux), screen.active()) == (pane, window)
    until(lambda: "Reached its pane in tmux." in monitor.stderr)


def test_a_neighbours_alert_is_not_held_and_leaving_a_blocked_pane_delivers_it(
    home, screen, tmux, monitor, claude
):
    terminal = tmux.open(["cat"], home)
    other, pid = split(tmux, terminal.pane)
    attach(screen, tmux, terminal)
    in_view, neighbour = (
        agent_in_pane(claude("here"), terminal.pid),
        agent_in_pane(claude("beside"), pid),
    )
    screen.touch()
    in_view.ask_approval()
    assert monitor.wait_for("held", session=in_view.id)["reason"] == "in_view"
    neighbour.finish()
    monitor.wait_for("delivered", session=neighbour.id)
    assert monitor.named("delivered", session=in_view.id) == []
    tmux.run("select-pane", "-t", other)
    monitor.wait_for("delivered", session=in_view.id)
    screen.touch()
    assert monitor.wait_for("withdrawn", session=neighbour.id)["reason"] == "seen"


def test_a_turn_that_ends_in_view_is_only_listed(home, desktop, screen, monitor, claude, configure):
    process, _ = screen.xterm("cat", "-")
    agent = agent_in_pane(claude(), child(process))
    screen.touch()
    agent.finish()
    assert monitor.wait_for("cancelled")["reason"] == "seen"
    listed(home, agent)
    assert desktop.sent == []
    configure(alerts="presence = false\nenabled = false")
    until(lambda: "Alerts are off" in yourturn(home, "status").stdout)
    configure(alerts="presence = false")
    agent.prompt()
    agent.finish()
    monitor.wait_for("delivered")


def test_with_the_screen_saver_on_nothing_is_in_view(screen, monitor, claude):
    require(xset="x11-xserver-utils")
    process, _ = screen.xterm("cat", "-")
    screen.run("xset", "s", "activate")
    agent_in_pane(claude(), child(process)).finish()
    monitor.wait_for("delivered")


def test_one_key_walks_the_queue_most_urgent_first(home, screen, claude, go):
    terminals = [screen.xterm("cat", "-") for _ in range(3)]
    agents = [agent_in_pane(claude(), child(process)) for process, _ in terminals[:2]]
    agents[0].finish()
    agents[1].ask_approval()
    assert go("--dry-run")["label"] == "Show window"
    assert screen.active() == terminals[2][1]
    for index in (1, 0, 1):
        result = go()
        assert (result["session"], result["reached"]) == (agents[index].id, "window")
        assert screen.active() == terminals[index][1]


def test_opening_acknowledges_but_failing_to_does_not(home, screen, monitor, claude, go):
    process, _ = screen.xterm("cat", "-")
    screen.xterm("cat")
    lost, found = claude("lost"), agent_in_pane(claude("found"), child(process))
    lost.ask_approval()
    found.finish()
    listed(home, found)
    monitor.wait_for("delivered")
    failed = go()
    assert (failed["code"], failed["reached"]) == (1, "none")
    assert "no window was found" in failed["said"]
    assert go()["code"] == 0
    assert monitor.wait_for("withdrawn")["session"] == found.id


def test_with_no_client_a_new_terminal_attaches(home, screen, tmux, claude, go, configure):
    configure("[open]\nterminal = 'xterm'")
    pane, pid = split(tmux, tmux.open(["cat"], home).pane)
    agent_in_pane(claude(), pid).finish()
    result = go()
    assert (result["label"], result["reached"]) == ("Attach in new terminal", "pane")
    assert (shown_pane(tmux), len(screen.windows())) == (pane, 1)


def test_a_dead_pane_that_had_its_tty_is_passed_over(home, tmux, claude, go):
    def facts(terminal):
        return tmux.run("display-message", "-pt", terminal.pane, "#{pane_dead} #{pane_tty}").split()

    def reuse():  # Another program may take the tty first.
        dead = tmux.open(["true"], home)
        until(lambda: facts(dead)[0] == "1")
        live = tmux.open(["cat"], home)
        return live if facts(live)[1] == facts(dead)[1] else None

    terminal = until(reuse)
    agent_in_pane(claude(), terminal.pid).finish()
    assert go("--dry-run")["command"].endswith(f"-t {terminal.pane}")


def test_a_suspended_client_shows_no_pane(home, screen, tmux, claude, go):
    terminal = tmux.open(["cat"], home)
    screen.xterm("bash", "-ic", 'tmux -S "$0" attach; cat', tmux.socket)
    until(lambda: shown_pane(tmux))
    agent_in_pane(claude(), terminal.pid).finish()
    tmux.run("suspend-client")
    assert go("--dry-run", TERMINAL="xterm")["label"] == "Attach in new terminal"


def test_a_client_in_control_mode_keeps_the_card(home, screen, tmux, claude, go):
    terminal = tmux.open(["cat"], home)
    screen.xterm("tmux", "-S", tmux.socket, "-CC", "attach")
    until(lambda: shown_pane(tmux))
    agent_in_pane(claude(), terminal.pid).finish()
    result = go()
    assert (result["label"], "tmux -CC" in result["message"]) == ("Try likely pane", True)


def test_kittys_exact_pane_in_another_tab(home, screen, claude, go, stack):
    require(kitty="kitty")
    address = f"unix:{stack.enter_context(tempfile.TemporaryDirectory(dir='/tmp'))}/kitty"
    options = ["--config=NONE", "-o", "allow_remote_control=yes", f"--listen-on={address}"]
    _, window = screen.open("kitty", *options, "cat")

    def kitty(*command):
        return screen.run("kitty", "@", f"--to={address}", *command)

    def panes():
        tabs = json.loads(kitty("ls"))[0]["tabs"]
        return {pane["id"]: (tab, pane) for tab in tabs for pane in tab["windows"]}

    wanted = int(kitty("launch", "cat"))
    kitty("launch", "cat")
    kitty("launch", "--type=tab", "cat")
    screen.xterm("cat")
    agent_in_pane(claude(), panes()[wanted][1]["pid"]).finish()
    result = go()
    assert (result["label"], result["message"]) == ("Go to pane", "Reached its pane in kitty.")
    assert all(level["is_focused"] for level in panes()[wanted])
    assert screen.active() == window


@pytest.mark.programs
def test_a_window_on_sway(home, claude, stack):
    require(sway="sway", foot="foot")
    runtime = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
    (runtime / "config").write_text("xwayland disable\n")
    env = environment(runtime, XDG_RUNTIME_DIR=runtime, WLR_BACKENDS="headless")
    env |= {"WLR_RENDERER": "pixman", "WLR_LIBINPUT_NO_DEVICES": "1"}
    user = {}
    if os.geteuid() == 0:  # sway will not run as root.
        shutil.chown(runtime, "nobody")
        user = {"user": "nobody", "group": "nogroup"}
    sway = screens.Screen(env)
    stack.callback(sway.close)
    sway.start("sway", "--config", runtime / "config", cwd=runtime, **user)
    env["SWAYSOCK"] = str(until(lambda: next(runtime.glob("sway-ipc*"), None), "sway"))
    env["WAYLAND_DISPLAY"] = until(lambda: next(runtime.glob("wayland-?"), None)).name

    def focused(node=None):
        node = node or json.loads(sway.run("swaymsg", "-t", "get_tree"))
        return (
            node.get("pid")
            if node["focused"]
            else max(filter(None, map(focused, node["nodes"])), default=None)
        )

    terminals = []
    for _ in range(2):
        terminals.append(sway.start("foot", "cat"))
        until(lambda: focused() == terminals[-1].pid, "foot")
    agent_in_pane(claude(), child(terminals[0])).finish()
    result = yourturn(home, "open", SWAYSOCK=env["SWAYSOCK"])
    assert result.stdout.endswith("Reached its window in foot.\n")
    assert focused() == terminals[0].pid


class TestCodex:
    """A stand-in holds the lock, as the daemon does."""

    @pytest.fixture
    def terminal(self, home, screen):
        (program := home / "codex").symlink_to(shutil.which("cat"))

        def terminal(folder):
            Path(folder).mkdir(parents=True, exist_ok=True)
            return screen.xterm(program, "-", cwd=folder)[1]

        return terminal

    def test_its_terminal_is_found_by_its_folder(self, screen, codex, terminal, go):
        agent = codex()
        window = terminal(agent.project)
        terminal(agent.project + "-other")
        agent.prompt()
        agent.finish()
        assert (go()["reached"], screen.active()) == ("window", window)

    def test_where_two_fit_it_says_so(self, screen, codex, terminal, go):
        agent = codex()
        last = [terminal(agent.project) for _ in range(2)][-1]
        agent.prompt()
        result = go("shop")
        assert (result["code"], result["precision"], screen.active()) == (1, "none", last)
        assert "2 terminals fit" in result["said"]

    def test_the_card_says_why_it_has_no_way_back(self, desktop, codex, terminal, monitor):
        agent = codex()
        terminal(agent.project), terminal(agent.project)
        agent.prompt()
        agent.finish()
        reason = "\nNo way back: 2 terminals fit, and no title tells them apart"
        until(lambda: [n for n in desktop.notifications() if reason in n.body])


class TestResuming:
    @pytest.fixture
    def path(self, home, configure):
        """Has a `claude` that notes how it was started."""
        configure("[open]\nterminal = 'xterm'")
        (program := home / "bin" / "claude").parent.mkdir()
        facts = "[sys.argv[1:], os.getcwd(), os.environ.get('CLAUDE_CONFIG_DIR')]"
        note = f"print(json.dumps({facts}), file=open({str(home / 'started')!r}, 'a'))"
        program.write_text(f"#!{sys.executable}\nimport json, os, sys\n{note}\n")
        program.chmod(0o755)
        return f"{program.parent}:{os.environ['PATH']}"

    @pytest.mark.parametrize("root", [".claude", "a 'work' profile"])
    def test_hostile_names_stay_data_and_a_second_press_starts_nothing(
        self, home, screen, claude, go, path, root
    ):
        agent = claude(HOSTILE, session="-x $(touch owned)", root=root)
        Path(agent.project).mkdir(parents=True)
        agent.prompt()
        agent.exit()
        env = {"PATH": path, "CLAUDE_CONFIG_DIR": home / root}
        result = go("--", agent.id, **env)
        assert (result["label"], result["reached"]) == ("Resume in new terminal", "resume")
        profile = None if root == ".claude" else str(home / root)
        expected = json.dumps([[f"--resume={agent.id}"], agent.project, profile]) + "\n"
        until(lambda: (home / "started").exists() and (home / "started").read_text() == expected)
        assert "a moment ago" in go("--", agent.id, **env)["said"]
        subprocess.run(
            ["sh", "-c", result["command"]], env=environment(home, PATH=path), check=True
        )
        assert (home / "started").read_text() == 2 * expected
        assert list(home.rglob("owned")) == []

    @pytest.mark.parametrize("shell", ["bash", "fish"])
    def test_it_gets_what_the_persons_shell_exports_but_its_own_folder_and_profile(
        self, home, screen, claude, go, path, shell
    ):
        require(**{shell: shell})
        (home / ".config/fish").mkdir()
        for start_up in (".bashrc", ".config/fish/config.fish"):
            (home / start_up).write_text("export KEY=secret CLAUDE_CONFIG_DIR=/other\ncd /\n")
        (home / "bin/claude").write_text(
            f'#!/bin/sh\necho "$KEY,$CLAUDE_CONFIG_DIR,$PWD" >{home}/started'
        )
        Path((agent := claude()).project).mkdir(parents=True)
        agent.prompt()
        agent.exit()
        assert go("shop", PATH=path, SHELL=shutil.which(shell))["reached"] == "resume"
        started = until(lambda: (home / "started").exists() and (home / "started").read_text())
        assert started == f"secret,,{agent.project}\n"

    def test_it_opens_in_the_terminal_that_is_in_use(
        self, home, screen, claude, go, path, configure
    ):
        configure()
        (home / "bin/gnome-terminal").symlink_to(shutil.which("false"))
        screen.xterm("cat")
        Path((agent := claude()).project).mkdir(parents=True)
        agent.prompt()
        agent.exit()
        assert go("--dry-run", "shop", PATH=path)["steps"][0]["argv"][0] == "xterm"

    def test_the_tmux_key_gives_a_short_message_and_leaves_the_clipboard(
        self, home, desktop, screen, tmux, claude, path
    ):
        require(xclip="xclip")
        Path((agent := claude(registry=False)).project).mkdir(parents=True)
        agent.prompt()
        agent.finish()
        printed = yourturn(home, "setup", "tmux").stdout
        (home / "tmux.conf").write_text(re.search(r"(?m)^bind-key y .*", printed)[0])
        inner = ["tmux", "-u", "-S", tmux.socket + "2", "-f", home / "tmux.conf"]
        env = desktop.env | {"PATH": f"{Path(sys.executable).parent}:{path}", "TMUX": ""}
        outer = tmux.open([*inner, "new-session", "cat"], home, **env)
        try:
            outer.wait_for(r"^\[0\] ")
            outer.press("C-b", "y")
            outer.wait_for(
                r"^yourturn: shop: Could not go back: it is not known whether it still runs"
            )
            outer.wait_for(r"^\[0\] ")
            assert not outer.shows("returned")
        finally:
            subprocess.run([*inner, "kill-server"], env=environment(home), check=True)
        copied = subprocess.run(
            ["xclip", "-o", "-selection", "clipboard"],
            env=environment(home, **desktop.env),
            capture_output=True,
        )
        assert copied.stdout == b""

    def test_a_folder_that_is_gone_is_named(self, claude, go, path):
        agent = claude()
        agent.prompt()
        agent.exit()
        said = go("shop", PATH=path)["said"]
        assert (f"{agent.project} is not here" in said, "--resume" in said) == (True, False)

    def test_where_liveness_is_unknown_the_command_is_copied(self, home, screen, claude, go, path):
        require(xclip="xclip")
        agent = claude(registry=False)
        os.makedirs(agent.project)
        agent.prompt()
        agent.finish()
        result = go(PATH=path)
        assert (result["code"], result["label"]) == (1, "Copy resume command")
        assert screen.run("xclip", "-o", "-selection", "clipboard") == result["command"]
        assert not (home / "started").exists()


@pytest.mark.parametrize("arguments", [[], ["nobody"]])
def test_a_dry_run_always_prints_a_plan(home, arguments):
    result = yourturn(home, "open", "--dry-run", "--json", *arguments)
    plan = json.loads(result.stdout)
    assert (plan["precision"], plan["steps"], result.returncode) == ("none", [], 1)
    assert "no session" in plan["reason"]
