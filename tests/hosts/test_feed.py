"""`yourturn feed` by itself, and hosts that have a `command`."""

import asyncio
import json
import subprocess
import sys
from itertools import takewhile

import pytest

from tests.support.running import COMMAND, environment, paths, yourturn
from tests.support.waiting import until
from yourturn.settings import Host
from yourturn.sources.hosts import link, link_errors, wire
from yourturn.system import clock
from yourturn.terms import Instant

HELLO = wire.encode(wire.Hello(wire.FORMAT), wire.Heartbeat(1)).decode()


def follow(home, *command):
    path = paths(home).settings
    path.parent.mkdir(parents=True, exist_ok=True)
    host = f'[[hosts]]\nname = "box"\ncommand = {json.dumps(list(map(str, command)))}'
    path.write_text(f'[alerts]\ndelay = 0.2\nsurface = "notifications"\n{host}')


def test_it_lists_answers_sends_heartbeats_and_ends_with_its_input(home, working, start):
    agent = working(home)
    start(agent)  # A monitor of the host's own is no obstacle.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "feed"], env=environment(home), **pipes) as feed:
        lines = map(json.loads, feed.stdout)
        assert next(lines)["format"] == 1
        assert {"session": agent.id, "state": "working"}.items() <= next(lines).items()
        assert next(lines) == {"type": "heartbeat"}
        assert next(lines) == {"type": "heartbeat"}
        agent.close()  # No file event tells of this.
        request = {"type": "read", "number": 7, "sessions": [["claude", agent.id], ["x", "y"]]}
        feed.stdin.write(b"nonsense\n" + json.dumps(request).encode() + b"\n")
        feed.stdin.flush()
        before = takewhile(lambda line: line != {"type": "heartbeat", "answers": 7}, lines)
        assert [line["liveness"] for line in before if line["type"] == "session"] == ["ended"]
        feed.stdin.close()
        assert feed.wait(30) == 0


@pytest.mark.parametrize(
    "text",
    ["[alerts]\npreview = false", "[[rules]]\nproject = 'shop'\npreview = false", "not TOML"],
)
def test_it_sends_no_more_than_its_own_settings_show(home, working, text):
    (agent := working(home, title="")).ask_approval("./secret.sh")
    (path := paths(home).settings).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "feed"], env=environment(home), **pipes) as feed:
        lines = (line for line in feed.stdout if agent.id in line)
        hidden = json.loads(next(lines))
        assert (hidden.get("title", ""), hidden["need"].get("preview", "")) == ("", "")
        path.write_text("[alerts]\npreview = true")
        assert "secret.sh" in next(lines)
        path.write_text(text)
        assert "secret.sh" not in next(lines)


def test_a_command_is_run_as_it_is_and_carries_reports_too(home, tmp_path, working, start):
    agent = working(box := tmp_path / "box")
    follow(home, "env", f"HOME={box}", *COMMAND, "feed")
    monitor = start(agent)
    yourturn(box, "report", "--provider", "make", "--session", "job", "--state", "error")
    monitor.wait_for("delivered", host="box", provider="make", need="error")


def test_a_hosts_own_troubles_are_shown(home, tmp_path, working, start):
    agent = working(box := tmp_path / "box")
    follow(home, "env", f"HOME={box}", *COMMAND, "feed")
    monitor = start(agent)
    paths(box).settings.parent.mkdir(parents=True)
    paths(box).settings.write_text("[nonsense]")
    until(lambda: "On box: " in monitor.stderr)


def test_so_is_an_agent_there_that_is_not_understood(home, tmp_path, working, start):
    agent = working(box := tmp_path / "box")
    follow(home, "env", f"HOME={box}", *COMMAND, "feed")
    monitor = start(agent)
    agent.append(*[{"type": 7}] * 3)
    until(lambda: "On box: Claude Code is in use, but its records" in monitor.stderr)


@pytest.mark.parametrize(
    "program",
    [
        "import time; time.sleep(200)",
        f'print({HELLO!r})\nwhile True: print(\'{{"type":"heartbeat"}}\\n\' * 9999)',
        "import sys\nwhile True: sys.stderr.write('x' * 99999)",
    ],
    ids=["hangs", "floods", "floods its errors"],
)
def test_a_bad_host_does_not_hold_up_a_local_alert(home, working, start, program):
    follow(home, sys.executable, "-c", program)
    agent = working(home)
    monitor = start(agent)
    agent.finish()
    assert monitor.wait_for("delivered")["time"] - monitor.wait_for("pending")["time"] < 3
    assert monitor.stop() == 0


def run_link(program, timeouts, receive=lambda batch: None):
    host = Host("box", command=(sys.executable, "-u", "-c", f"print({HELLO!r})\n{program}"))

    async def run():
        return await link.Link(host, receive, timeouts).run()

    return asyncio.run(run())


def test_noise_is_no_heartbeat():
    program = "import time\nwhile True: print('noise'); time.sleep(0.05)"
    assert run_link(program, link.Timeouts(heartbeat=0.5)) in (link_errors.SILENT, link_errors.LOST)


def test_what_was_sent_while_we_slept_is_not_believed(monkeypatch):
    batches, later = [], Instant(clock.steady() + 3600)

    def receive(batch):
        batches.append(batch)
        monkeypatch.setattr(clock, "now", lambda: later)

    program = """input(); print('{"type":"heartbeat"}'); input()"""
    assert run_link(program, link.Timeouts(heartbeat=300), receive) == link_errors.LOST
    assert len(batches) == 1
