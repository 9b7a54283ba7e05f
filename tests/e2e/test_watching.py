"""Real file events, and what happens when they fail."""

import os
import shutil
import signal
import sqlite3
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.e2e.checks import alerts
from tests.support import running
from tests.support.running import Running, yourturn
from tests.support.waiting import until
from yourturn.sources.tracker import POLL_INTERVAL


def test_overrides_and_added_folders_are_watched_though_they_appear_later(
    home, claude, codex, configure
):
    with Running(home, CLAUDE_CONFIG_DIR=home / "a/b/work", CODEX_HOME=home / "x") as monitor:
        assert alerts(monitor, claude(root="a/b/work"))
        assert alerts(monitor, codex(root="x"))
        added = codex(root="added")
        added.prompt()
        configure("[folders]\ncodex = ['~/added']")
        until(lambda: added.id in yourturn(home, "status", "--json").stdout)
        assert alerts(monitor, added)


@pytest.mark.parametrize("how", ["deleted", "moved", "linked"])
def test_a_root_that_is_replaced_is_watched_again(home, claude, how):
    with Running(home) as monitor:
        assert alerts(monitor, claude())
        if how == "deleted":
            shutil.rmtree(home / ".claude")
        else:
            (home / ".claude").rename(home / "old")
        if how == "linked":
            (home / "new").mkdir()
            (home / ".claude").symlink_to(home / "new")
        agent = claude()
        assert alerts(monitor, agent)
        assert alerts(monitor, agent)


def test_a_project_folder_linked_from_elsewhere_is_watched(home, claude):
    with Running(home) as monitor:
        assert alerts(monitor, claude())
        agent = claude("blog")
        (home / "elsewhere").mkdir()
        agent.transcript.parent.symlink_to(home / "elsewhere")
        assert alerts(monitor, agent)
        assert alerts(monitor, agent)


def test_a_busy_database_beside_the_transcripts_wakes_nobody(home, codex):
    agent = codex()
    agent.prompt()
    with closing(sqlite3.connect(home / ".codex/state.sqlite", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF; CREATE TABLE t(x)")
        with Running(home) as monitor:
            io = Path(f"/proc/{monitor.pid}/io")
            before = int(io.read_text().split()[5])
            for _ in range(5000):
                database.execute("INSERT INTO t VALUES (1)")
            assert int(io.read_text().split()[5]) - before < 20  # Calls of read().
            assert alerts(monitor, agent)


def test_a_reply_lost_in_an_overflow_is_found(home, codex):
    agent = codex()
    with Running(home) as monitor:
        agent.prompt()
        agent.finish()
        monitor.wait_for("delivered")
        os.kill(monitor.pid, signal.SIGSTOP)
        try:
            limit = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
            noise = [agent.transcript.with_name(name).open("wb", buffering=0) for name in "ab"]
            for count in range(limit + 100):
                noise[count % 2].write(b".")
            agent.prompt()
        finally:
            os.kill(monitor.pid, signal.SIGCONT)
        monitor.wait_for("withdrawn")
        until(lambda: "overflowed" in monitor.stderr)


@pytest.mark.parametrize("limit", ["instances 0", "watches 0", "watches 12"])
def test_when_watches_run_out_it_polls_and_says_so(home, claude, in_namespace, limit):
    name, value = limit.split()
    in_namespace(f"echo {value} > /proc/sys/user/max_inotify_{name}")
    with Running(home) as monitor:
        for number in range(12):
            (home / f".claude/projects/{number}").mkdir(parents=True)
        assert alerts(monitor, claude())
        assert "Polling" in monitor.stderr
        assert yourturn(home, "stop").returncode == 0


def test_a_really_full_disk_is_survived(home, claude, in_namespace):
    (state := home / "state").mkdir()
    in_namespace(f"mount -t tmpfs -o size=256k tmpfs '{state}'")
    with Running(home, XDG_STATE_HOME=state) as monitor:
        with pytest.raises(OSError, match="No space"):
            Path(f"/proc/{monitor.pid}/root{state}/filler").write_bytes(bytes(2**20))
        assert alerts(monitor, claude())
        until(lambda: "Carrying on in memory" in monitor.stderr)


def test_a_crash_on_a_full_disk_forgets_no_card(home, claude, in_namespace):
    (state := home / "state").mkdir()
    in_namespace(f"mount -t tmpfs -o size=8m tmpfs '{state}'")
    with Running(home, XDG_STATE_HOME=state) as monitor:
        inside = Path(f"/proc/{monitor.pid}/root{state}")
        with pytest.raises(OSError, match="No space"):
            (inside / "filler").write_bytes(bytes(2**23))
        agent = claude()
        for _ in range(15):  # Enough to come to the end of the ledger's log.
            assert alerts(monitor, agent)
        agent.finish()
        lease = monitor.wait_for("delivered", 16)["lease"]
        os.kill(monitor.pid, signal.SIGSTOP)  # Its death would take the small disk with it.
        shutil.copytree(inside / "yourturn", home / "left/yourturn")
        monitor.kill()
    with Running(home, XDG_STATE_HOME=home / "left") as monitor:
        assert [event["lease"] for event in monitor.named("restored")] == [lease]


@pytest.fixture
def portable_watcher(monkeypatch):
    swap = (
        "from yourturn.scan.events import portable; from yourturn.sources import tracker;"
        "tracker.system_watcher = lambda hint, notices: portable.WatchdogWatcher(hint);"
        "tracker.POLL_GRACE = 0.5;"
        "from yourturn.cli import main; main()"
    )
    monkeypatch.setattr(running, "COMMAND", [sys.executable, "-c", swap])


@pytest.mark.usefixtures("portable_watcher")
def test_the_watcher_of_macos_and_windows_works(home, claude, codex):
    with Running(home) as monitor:
        assert alerts(monitor, claude())
        assert alerts(monitor, codex())
        assert monitor.stop() == 0


def test_polling_can_be_asked_for(home, claude, configure):
    configure("[watch]\npoll = true")
    agent = claude(registry=False)
    agent.prompt()
    # Writing through a second name, in a folder that nobody watches, raises no event.
    os.link(agent.transcript, home / "unwatched")
    agent.transcript = home / "unwatched"
    with Running(home) as monitor:
        assert alerts(monitor, agent)


def times_woken(monitor):
    statuses = (path.read_text() for path in Path(f"/proc/{monitor.pid}/task").glob("*/status"))
    return sum(int(text.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for text in statuses)


def wait_until_idle(monitor):
    def sleeps_through_three_polls():
        before = times_woken(monitor)
        time.sleep(3 * POLL_INTERVAL)
        return times_woken(monitor) == before

    until(sleeps_through_three_polls)


@pytest.mark.usefixtures("portable_watcher")
def test_that_watcher_rests_and_still_hears_new_folders_settings_and_commands(
    home, claude, codex, configure
):
    with Running(home) as monitor:
        wait_until_idle(monitor)
        configure("[folders]\ncodex = ['~/a/b/added']")
        wait_until_idle(monitor)
        for _ in range(2):
            agent = claude()
            assert alerts(monitor, agent)
            agent.close()
            shutil.rmtree(
                home / ".claude",
            )
            wait_until_idle(monitor)
        assert alerts(monitor, codex(root="a/b/added"))
        assert yourturn(home, "stop").returncode == 0


@pytest.mark.usefixtures("portable_watcher")
def test_that_watcher_hears_a_project_folder_that_is_linked_from_elsewhere(home, claude):
    (home / "elsewhere").mkdir()
    with claude("blog", registry=False) as agent:
        agent.transcript.parent.parent.mkdir(parents=True, exist_ok=True)
        agent.transcript.parent.symlink_to(home / "elsewhere")
    with Running(home) as monitor:
        wait_until_idle(monitor)
        assert alerts(monitor, claude("blog", registry=False))


def test_a_thousand_old_chats_take_few_watches_and_one_that_is_resumed_alerts(home):
    turn = '{"role":"user","message":{"content":"Go"}}\n{"type":"turn_ended","status":"success"}\n'
    for number in range(1000):
        path = home / f".cursor/projects/shop/agent-transcripts/{number}/{number}.jsonl"
        path.parent.mkdir(parents=True)
        path.write_text(turn)
        os.utime(path, (86_400, 86_400))

    def watches():
        infos = Path(f"/proc/{monitor.pid}/fdinfo").iterdir()
        with suppress(FileNotFoundError):
            return sum(info.read_text().count("inotify wd:") for info in infos)

    with Running(home) as monitor:
        until(lambda: 0 < (watches() or 0) < 30)
        for count in (1, 2):
            with path.open("a") as file:
                file.write(turn)
            assert monitor.wait_for("delivered", count)["session"] == "999"
