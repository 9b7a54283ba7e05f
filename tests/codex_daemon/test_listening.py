"""The real monitor, a pretend Codex and a scripted daemon."""

import json
import os
import sys
import time
from pathlib import Path

import pytest

from tests.codex_daemon.daemon import Daemon
from tests.codex_daemon.messages import (
    IDLE,
    NO_SUCH_CALL,
    WAITING,
    WORKING,
    approval_request,
    changed,
)
from tests.support.fake_agents import Codex
from tests.support.running import Running, paths, yourturn
from tests.support.waiting import until
from yourturn.notices import Notices
from yourturn.scan.profile import Root
from yourturn.settings import Settings
from yourturn.sources.codex_daemon import connection
from yourturn.sources.codex_daemon.diagnosis import check
from yourturn.sources.tracker import Tracker

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs unix sockets")


@pytest.fixture
def daemon(home):
    settings = paths(home).settings
    settings.parent.mkdir(parents=True)
    settings.write_text("[alerts]\ndelay = 0.1\nburst_window = 0\nsurface = 'notifications'\n")
    with Daemon(home / ".codex") as daemon:
        yield daemon


@pytest.fixture
def codex(home):
    with Codex(home) as codex:
        codex.prompt()
        yield codex


def ask(codex, daemon, command="./deploy.sh"):
    call = {"type": "function_call", "name": "exec_command", "call_id": command}
    codex.append(codex.record("response_item", call | {"arguments": json.dumps({"cmd": command})}))
    daemon.set(codex.id, WAITING)


def states(home):
    status = json.loads(yourturn(home, "status", "--json").stdout)
    return [row["state"] for row in status["sessions"]]


def names(monitor):
    return [event["event"] for event in monitor.events if "lease" in event]


def test_it_follows_a_daemon_that_comes_dies_and_comes_back(home, daemon):
    with Running(home) as monitor, Codex(home) as codex:  # Before Codex's folder exists.
        daemon.start()
        daemon.wait_for("thread/loaded/list")
        codex.prompt()
        ask(codex, daemon)
        first = monitor.wait_for("delivered", session=codex.id, need="approval")

        daemon.kill()
        monitor.wait_for("withdrawn", lease=first["lease"])

        daemon.start()  # Behind the old link, so that only the rollout gives a hint.
        ask(codex, daemon, "./again.sh")
        second = monitor.wait_for("delivered", 2)
        daemon.set(codex.id, WORKING)
        monitor.wait_for("withdrawn", lease=second["lease"], reason="answered")
    assert first["lease"] != second["lease"]
    assert "not visible" not in monitor.stderr


def test_a_dialog_that_was_open_gets_one_soundless_card_through_reconnects(home, codex, daemon):
    daemon.start()
    ask(codex, daemon)
    with Running(home) as monitor:
        lease = monitor.wait_for("restored", need="approval")["lease"]
        daemon.hang_up()
        daemon.wait_for("thread/read", 2)
        until(lambda: states(home) == ["waiting"])
        assert names(monitor) == ["restored"]
        daemon.set(codex.id, IDLE)
        monitor.wait_for("withdrawn", lease=lease)
    assert names(monitor) == ["restored", "withdrawn"]


def test_a_card_stays_through_a_crash_even_if_the_daemon_is_slow(home, codex, daemon):
    daemon.start()
    with Running(home) as monitor:
        ask(codex, daemon)
        lease = monitor.wait_for("delivered")["lease"]
        monitor.kill()
    daemon.answering.clear()
    with Running(home) as monitor:
        monitor.wait_for("restored", lease=lease)
        daemon.answering.set()
        until(lambda: states(home) == ["waiting"])
    assert [e.get("reason") for e in monitor.events if "lease" in e] == ["restarted", "stopped"]

    daemon.set(codex.id, WORKING)
    with Running(home) as monitor:
        monitor.wait_for("withdrawn", lease=lease)
    assert names(monitor) == ["withdrawn"]


def test_a_childs_request_is_left_unanswered_and_alerts_under_its_parent(home, codex, daemon):
    daemon.start()
    source = {"subagent": {"thread_spawn": {"parent_thread_id": codex.id}}}
    with Running(home) as monitor, Codex(home, source=source) as child:
        child.prompt()
        ask(child, daemon)
        daemon.send(approval_request(child.id))
        assert monitor.wait_for("delivered", need="approval")["session"] == codex.id
    assert [call["params"] for call in daemon.calls("thread/unsubscribe")] == [
        {"threadId": child.id}
    ]


def test_too_long_a_message_costs_only_a_reconnect(home, codex, daemon):
    daemon.start()
    with Running(home) as monitor:
        daemon.send({"method": "configWarning", "params": "x" * connection.MAX_MESSAGE_BYTES})
        daemon.wait_for("thread/loaded/list", 2)
        ask(codex, daemon)
        monitor.wait_for("delivered", need="approval")


def test_a_changed_interface_ends_approvals_is_told_once_and_spares_turns(home, codex, daemon):
    daemon.start()
    with Running(home) as monitor:
        ask(codex, daemon)
        lease = monitor.wait_for("delivered")["lease"]
        daemon.replies["thread/loaded/list"] = {"error": NO_SUCH_CALL}
        daemon.send(changed(codex.id, "busy"))
        monitor.wait_for("withdrawn", lease=lease)
        attempts = daemon.connections
        codex.finish()
        monitor.wait_for("delivered", need="finished")
    assert monitor.stderr.count("its interface has changed") == 1
    assert daemon.connections == attempts


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("running", [True, False])
def test_a_quiet_or_dead_daemon_costs_no_wake_ups(home, daemon, running):
    def wake_ups():
        status = Path(f"/proc/{monitor.pid}/status").read_text()
        return status.partition("voluntary_ctxt_switches:")[2].split()[0]

    def rests():
        before = wake_ups()
        time.sleep(1.5)
        return wake_ups() == before

    daemon.start()
    if not running:
        daemon.kill()
    with Running(home, PYTHONPROFILEIMPORTTIME=1) as monitor:
        until(rests, "a rest", timeout=8)
    assert ("websockets" in monitor.stderr) == running
    assert daemon.connections == running


def test_check_tells_a_missing_daemon_from_a_session_outside_it(home, daemon):
    root = str(home / ".codex")
    assert check(root, [])[0] is False
    assert "daemon is not running" in check(root, [])[1]
    daemon.start()
    with Codex(home) as codex:
        codex.prompt()
        (tracker := Tracker(Notices(), find=lambda _: [Root("codex", root)])).configure(Settings())
        sessions = list(tracker.scan_once().values())
        visible, why = check(root, sessions)
        assert not visible
        assert "in shop" in why
        assert "--no-daemon" in why
        daemon.threads[codex.id] = WORKING
        assert check(root, sessions) == (True, "Codex approvals are visible through its daemon.")


@pytest.mark.parametrize("reply", [{"error": NO_SUCH_CALL}, {"result": {"thread": {"status": 1}}}])
def test_check_names_a_changed_interface(home, daemon, reply):
    daemon.start()
    daemon.threads["a"], daemon.replies["thread/read"] = IDLE, reply
    visible, why = check(str(home / ".codex"), [])
    assert not visible
    assert "its interface has changed" in why


def test_check_gives_up_on_a_socket_that_says_nothing(home, daemon, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT", 0.2)
    daemon.start()
    daemon.answering.clear()
    assert "does not answer" in check(str(home / ".codex"), [])[1]


def test_another_users_socket_is_not_opened(home, daemon, monkeypatch):
    daemon.start()
    monkeypatch.setattr(os, "getuid", lambda: daemon.link.stat().st_uid + 1)
    assert "another user" in check(str(home / ".codex"), [])[1]
    assert daemon.connections == 0
