"""A monitor in the background, and the commands that look in on it."""

import json
import queue
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.support.running import (
    COMMAND,
    TIMEOUT,
    Running,
    environment,
    paths,
    suspended,
    yourturn,
)
from tests.support.waiting import until
from yourturn.state import ledger, snapshot


@pytest.fixture
def start(home, stack):
    stack.callback(yourturn, home, "stop")
    return lambda **env: yourturn(home, "start", **env)


@pytest.fixture
def monitor(home, stack):
    return stack.enter_context(Running(home))


class Follower:
    """`yourturn events`, from its first line on."""

    def __init__(self, home, stack, *flags):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        command = [*COMMAND, "events", *flags]
        self.process = stack.enter_context(
            subprocess.Popen(command, env=environment(home), **pipes)
        )
        stack.callback(self.process.kill)
        self._lines = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()
        self.first = self.line()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)

    def line(self):
        return self._lines.get(timeout=TIMEOUT)


def history(home, *flags):
    return json.loads(yourturn(home, "history", "--json", *flags).stdout)["needs"]


def unstamped(event):
    return {name: value for name, value in event.items() if name != "seen"}


def test_start_returns_once_ready_and_the_monitor_stays(home, start, claude):
    assert "in the background" in start().stdout
    published = snapshot.read(paths(home).snapshot)
    assert published.snapshot is not None
    if sys.platform == "linux":
        monitor = psutil.Process(published.pid)
        assert (monitor.terminal(), monitor.cwd()) == (None, "/")
    claude().ask_approval()
    until(lambda: "delivered" in [e["event"] for e in ledger.read_journal(paths(home).ledger)])
    again = start()
    assert (again.returncode, again.stdout) == (0, "A monitor is already running.\n")
    assert snapshot.read(paths(home).snapshot).pid == published.pid
    assert "starts it now" not in yourturn(home, "autostart", "on").stdout


def test_autostart_and_the_table_point_to_start(home, tmux):
    assert "`yourturn start` starts it now" in yourturn(home, "autostart", "on").stdout
    tmux.open(COMMAND, home).wait_for("`yourturn start` watches in the background")


def test_starts_at_once_all_succeed(start):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: start(), range(3)))
    assert [(result.returncode, "already" in result.stdout) for result in results].count(
        (0, True)
    ) == 2


def test_the_monitor_outlives_the_terminal_that_started_it(home, start, tmux):
    terminal = tmux.open(["sh", "-c", '"$@"; sleep 600', "-", *COMMAND, "start"], home)
    terminal.wait_for("in the background")
    tmux.run("kill-pane", "-t", terminal.pane)
    until(lambda: not psutil.pid_exists(terminal.pid))
    assert yourturn(home, "mute").returncode == 0


def test_a_failure_to_start_is_told_with_its_cause(start, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/sitecustomize.py").write_text(
        "import sys\nif '--detached' in sys.orig_argv: sys.modules['msgspec'] = None\n"
    )
    result = start(PYTHONPATH=tmp_path / "broken")
    assert (result.returncode, result.stdout) == (1, "")
    assert "could not start" in result.stderr
    assert "msgspec" in result.stderr


def test_followers_print_what_run_prints_and_a_stalled_one_delays_nothing(
    home, stack, monitor, claude
):
    early = claude("early")
    early.ask_approval()
    monitor.wait_for("delivered")
    before = len(monitor.events)
    prompt, stalled = Follower(home, stack, "--json"), Follower(home, stack, "--json")
    in_words = Follower(home, stack)
    assert json.loads(prompt.first).keys() == {"event", "time"}
    assert json.loads(prompt.first)["event"] == "ready"
    with suspended(stalled.process.pid):
        early.approve()
        monitor.wait_for("withdrawn")
        claude().ask_approval()
        monitor.wait_for("delivered", 2)
        printed = [json.dumps(unstamped(event)) + "\n" for event in monitor.events[before:]]
        assert [prompt.line() for _ in printed] == printed
    assert [stalled.line() for _ in printed] == printed
    assert "early: it asked for approval; you replied" in in_words.line()
    monitor.kill()
    assert prompt.process.wait(TIMEOUT) == 0
    assert "has stopped" in prompt.process.stderr.read()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows deletes no open file")
def test_a_follower_goes_on_when_the_state_folder_is_deleted(home, stack, monitor, claude):
    (agent := claude()).ask_approval()
    monitor.wait_for("delivered")
    follower = Follower(home, stack, "--json")
    shutil.rmtree(paths(home).state)
    until(lambda: "made again" in monitor.stderr)
    agent.approve()
    assert json.loads(follower.line()) == unstamped(monitor.wait_for("withdrawn"))


def test_with_no_monitor_there_is_nothing_to_follow_and_no_history(home):
    before = sorted(home.rglob("*"))
    result = yourturn(home, "events", "--json")
    assert (result.returncode, result.stdout, "`yourturn start`" in result.stderr) == (1, "", True)
    assert history(home) == []
    assert sorted(home.rglob("*")) == before


@pytest.mark.parametrize("cause", ["not a database", "newer yourturn"])
def test_a_ledger_that_cannot_be_read_is_not_an_empty_history(home, cause):
    (path := paths(home).ledger).parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {ledger.VERSION + 1}")
    if cause == "not a database":
        path.write_bytes(b"junk" * 1000)
    listed, explained = (yourturn(home, name, "--json") for name in ("history", "explain"))
    assert (listed.returncode, listed.stdout, cause in listed.stderr) == (1, "", True)
    assert (explained.returncode, cause in explained.stderr) == (0, True)


def test_history_tells_what_became_of_each_need_with_no_monitor(home, monitor, claude):
    answered, waiting = claude("answered"), claude("waiting")
    answered.prompt()
    answered.finish()
    monitor.wait_for("delivered")
    answered.prompt()
    withdrawn = monitor.wait_for("withdrawn")
    waiting.prompt()
    waiting.ask_approval()
    monitor.wait_for("delivered", 2)
    yourturn(home, "mute")  # Its card is withdrawn, but the need has not ended.
    monitor.stop()
    first, second = history(home)
    assert first == {
        "host": "local",
        "provider": "claude",
        "session": answered.id,
        "project": answered.project,
        "need": "finished",
        "arose": pytest.approx(withdrawn["time"], abs=60),
        "ended": withdrawn["time"],
        "lasted": pytest.approx(withdrawn["time"] - first["arose"], abs=0.01),
        "outcome": "answered",
        "answered": None,
    }
    assert (second["need"], second["ended"], second["outcome"]) == ("approval", None, None)
    _, one, two = yourturn(home, "history", "--since", "1h").stdout.splitlines()
    assert "answered after" in one
    assert re.search("Claude Code  needs approval  still waiting +Cart total$", two)
    assert history(home, "--since", "0") == []


def test_history_and_explain_name_an_ended_need_as_its_card_did(home, monitor, claude):
    (agent := claude()).prompt()
    agent.call("ExitPlanMode", plan="1. Round once")
    agent.register("waiting", "permission prompt")
    assert "variant" not in monitor.wait_for("delivered")
    until(lambda: "has a plan" in yourturn(home, "status").stdout)
    agent.result()
    agent.register("busy")
    monitor.wait_for("withdrawn")
    agent.fail("You've hit your session limit · resets 5pm")
    monitor.wait_for("delivered", 2)
    agent.prompt()
    monitor.wait_for("withdrawn", 2)
    _, plan, limit = yourturn(home, "history").stdout.splitlines()
    assert re.search("has a plan +answered", plan)
    assert re.search("limit reached +answered", limit)
    explained = yourturn(home, "explain", agent.id).stdout
    assert ("it proposed a plan" in explained, "reached a usage limit" in explained) == (True, True)


def test_a_need_does_not_end_with_the_monitor(home, monitor, claude):
    claude().ask_approval()
    monitor.wait_for("delivered")
    monitor.stop()
    assert [(need["ended"], need["outcome"]) for need in history(home)] == [(None, None)]
    assert yourturn(home, "history").stdout.endswith("waiting when the monitor stopped\n")


def test_a_full_journal_says_what_was_cut(home, monitor, claude):
    claude().ask_approval()
    monitor.wait_for("delivered")
    monitor.stop()
    follower = ledger.JournalReader(path := paths(home).ledger)
    with closing(sqlite3.connect(path)) as database, database:
        last = database.execute("SELECT * FROM journal ORDER BY number DESC").fetchone()
        database.execute("DELETE FROM journal")
        rows = [(last[0] + 8 + n, last[1]) for n in range(ledger.JOURNAL_LENGTH)]
        database.executemany("INSERT INTO journal VALUES (?, ?)", rows)
    missed, entries = follower.read_new()
    assert (missed, len(entries), follower.read_new()) == (7, ledger.JOURNAL_LENGTH, (0, []))
    result = yourturn(home, "history", "--json")
    assert [need["need"] for need in json.loads(result.stdout)["needs"]] == ["approval"]
    assert "only the last 2,000 events" in result.stderr


def test_snooze_has_defaults_for_both_arguments(home, monitor, claude):
    assert "no alert to snooze" in yourturn(home, "snooze").stderr
    for count, name in enumerate(("acme-api", "shop", "2048"), 1):
        claude(name).ask_approval()
        monitor.wait_for("pending", count)  # Two needs of one millisecond come in either order.
    until(lambda: len(monitor.named("delivered") + monitor.named("folded")) == 3)
    for words, name, after in [
        ([], "acme-api", "10m"),
        (["1h"], "shop", "1h"),
        (["2048"], "2048", "10m"),
        (["acme"], "acme-api", "10m"),
        (["sh", "5m"], "shop", "5m"),
    ]:
        said = yourturn(home, "snooze", *words).stdout
        assert (said.split()[1], f"back in {after}," in said) == (name, True), said


def test_explain_tells_of_every_session_that_waits_in_a_project(home, claude, codex):
    for agent in (agents := [claude(), codex()]):
        agent.prompt()
        agent.finish()
    output = json.loads(yourturn(home, "explain", "shop", "--json").stdout)["sessions"]
    assert {each["session"] for each in output} == {agent.id for agent in agents}
