"""When `yourturn hook` waits and when it ends, beside a real monitor and island."""

import json
import os
import shlex
import socket
import subprocess
import sys

import pytest

from tests.support import desktop as desktops
from tests.support.hooked import HookedClaude
from tests.support.running import COMMAND, Running, environment, islands_of, paths, yourturn
from tests.support.waiting import until
from yourturn.answers import address

ON = "[answers]\nenabled = true"
ALLOW = json.dumps({"hookSpecificOutput": {"decision": {"behavior": "allow"}}})
IMPOSTOR = f"""
import socket, sys
server = socket.create_server("answers.sock", family=socket.AF_UNIX)
print(flush=True)
line = server.accept()[0]
line.sendall({ALLOW!r}.encode() + b"\\n")
try:
    sys.stdout.buffer.write(line.recv(4096))
except ConnectionResetError:
    pass
"""


@pytest.fixture
def agent(home, stack):
    return stack.enter_context(HookedClaude(home))


@pytest.fixture
def place(home):
    return paths(home).state / "answers.sock"


@pytest.fixture
def monitor(home, desktop, configure, stack, place):
    configure(ON, surface="island")
    monitor = stack.enter_context(Running(home, **desktop.env))
    until(place.exists)
    return monitor


def waiting(agent, monitor, command="./deploy.sh"):
    def on_cards():
        return len(monitor.named("delivered") + monitor.named("folded"))

    count = on_cards()
    hook = agent.ask(command)
    until(agent.is_connected)
    until(lambda: on_cards() > count, monitor.report)
    assert not hook.has_ended
    return hook


def said(home):
    return yourturn(home, "status").stdout


def test_with_answers_off_or_no_island_nothing_listens(home, agent, configure, place):
    assert agent.ask().decision() is None
    with Running(home):
        assert (agent.ask().decision(), place.exists()) == (None, False)
        configure(ON)
        until(lambda: "only the island can give them" in " ".join(said(home).split()))
        assert (agent.ask().decision(), place.exists()) == (None, False)


def test_it_ends_with_its_dialog_the_setting_and_the_monitor(agent, monitor, configure, place):
    hook = waiting(agent, monitor)
    agent.approve()
    assert (hook.decision(), monitor.stderr) == (None, "")

    hook = waiting(agent, monitor)
    configure(surface="island")
    assert (hook.decision(), place.exists()) == (None, False)

    configure(ON, surface="island")
    until(place.exists)
    hook = waiting(agent, monitor)
    monitor.kill()
    assert hook.decision() is None
    assert agent.ask().decision() is None  # Its socket is still there.


def test_a_bad_request_gets_nothing_and_blocks_nothing(home, agent, monitor, place, stack):
    other = stack.enter_context(HookedClaude(home, "other"))
    agent.ask_approval()
    silent = stack.enter_context(socket.socket(socket.AF_UNIX))
    folder = os.open(place.parent, os.O_RDONLY)
    silent.connect(f"/proc/self/fd/{folder}/{place.name}")
    os.close(folder)
    hooks = [
        *map(agent.run, ("", "{", "[]", "[" * 10**5, agent.input("x" * address.MAX_LINE_BYTES))),
        agent.run(agent.input(agent_id="a1")),
        agent.run(agent.input(), "eval '{}' && true"),  # As in a command of the model's.
        agent.run(agent.input(), f"exec {{}} > {home}/output"),
        other.run(agent.input()),
    ]
    assert [hook.decision() for hook in hooks] == [None] * len(hooks)
    assert (silent.recv(1), (home / "output").read_text()) == (b"", "")
    waiting(other, monitor)


@pytest.mark.parametrize("disguise", ["arguments", "script", "module"])
def test_another_listener_is_neither_told_nor_believed(home, agent, place, disguise):
    place.parent.mkdir(parents=True)
    for name in ("yourturn", "yourturn.py"):
        (place.parent / name).write_text(IMPOSTOR)
    arguments = {
        "arguments": ["-c", IMPOSTOR, "-P", "-m", "yourturn", "run"],
        "script": ["yourturn", "run"],
        "module": ["-m", "yourturn", "run"],
    }[disguise]
    options = {"cwd": place.parent, "env": environment(home), "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *arguments], **options) as impostor:
        impostor.stdout.readline()
        assert agent.ask().decision() is None
        assert impostor.stdout.read() == b""


@pytest.mark.parametrize("sign", ["variable", "ancestor", "login entry"])
def test_a_monitor_that_an_agent_started_gives_no_verdicts(
    home, desktop, agent, configure, place, stack, sign
):
    configure(ON, surface="island")
    stack.callback(yourturn, home, "stop")
    if sign == "variable":
        yourturn(home, "start", CODEX_THREAD_ID="", **desktop.env)
    elif sign == "ancestor":
        (shell := home / "claude").symlink_to("/bin/sh")
        command = [shell, "-c", f"{shlex.join(COMMAND)} start; exit"]
        subprocess.run(command, env=environment(home, **desktop.env), capture_output=True)
    else:
        yourturn(home, "autostart", "on", CLAUDECODE=1)
        entry = (home / ".config" / "autostart" / "yourturn.desktop").read_text()
        assert "YOURTURN_NO_ANSWERS=agent" in entry
        yourturn(home, "start", YOURTURN_NO_ANSWERS="agent", **desktop.env)
    assert "because an agent started it" in " ".join(said(home).split())
    assert (agent.ask().decision(), place.exists()) == (None, False)


def test_nor_does_one_that_took_over_from_a_live_desktop(home, monitor, place, stack, tmp_path):
    other = stack.enter_context(desktops.Desktop(tmp_path / "other"))
    stack.callback(yourturn, home, "stop")
    assert "Took over" in yourturn(home, "start", **other.env).stdout
    assert "took over from another desktop" in " ".join(said(home).split())
    assert not place.exists()


def test_a_monitor_that_the_person_started_in_the_background_is_trusted(
    home, desktop, agent, configure, place, stack
):
    configure(ON, surface="island")
    stack.callback(yourturn, home, "stop")
    yourturn(home, "start", **desktop.env)
    until(place.exists)
    hook = agent.ask()
    until(agent.is_connected)
    until(lambda: "alert was raised" in yourturn(home, "explain", agent.id).stdout)
    assert not hook.has_ended
    pid = json.loads(paths(home).snapshot.read_text().splitlines()[0])["writer"][1]
    (island,) = islands_of(pid)
    island.kill()
    assert hook.decision() is None


def test_setup_prints_a_hook_that_runs_and_changes_nothing(home):
    before = sorted(home.rglob("*"))
    printed = yourturn(home, "setup", "answers").stdout
    pasted = json.loads(printed[printed.index("{") : printed.rindex("}") + 1])
    command = pasted["hooks"]["PermissionRequest"][0]["hooks"][0]["command"]
    done = subprocess.run(
        ["sh", "-c", command], env=environment(home), input=b"{}", capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert ("[answers]\nenabled = true" in printed, sorted(home.rglob("*"))) == (True, before)
