"""The commands, as a person or a script would use them."""

import json
import re
import shutil
import stat
import subprocess
import sys
import time

import pytest

from tests.support.running import COMMAND, TIMEOUT, Running, environment, paths, yourturn
from tests.support.waiting import until


@pytest.fixture
def monitor(home, stack):
    return stack.enter_context(Running(home))


@pytest.fixture
def waiting(monitor, claude):
    agent = claude()
    agent.prompt()
    agent.finish()
    monitor.wait_for("delivered")
    until(lambda: status(agent.transcript.parents[3])["sessions"][0]["need"])
    return agent


def status(home):
    return json.loads(yourturn(home, "status", "--json").stdout)


def test_events_carry_the_documented_fields(monitor, waiting):
    waiting.prompt()
    withdrawn, delivered = monitor.wait_for("withdrawn"), monitor.wait_for("delivered")
    assert [e["event"] for e in monitor.events] == ["ready", "pending", "delivered", "withdrawn"]
    assert withdrawn == {
        "event": "withdrawn",
        "time": pytest.approx(withdrawn["seen"], abs=60),
        "seen": withdrawn["seen"],
        "lease": delivered["lease"],
        "card": delivered["card"],
        "host": "local",
        "provider": "claude",
        "session": waiting.id,
        "project": waiting.project,
        "need": "finished",
        "reason": "answered",
        "cards": 0,
    }


@pytest.mark.skipif(sys.platform != "linux", reason="the others always have a desktop")
def test_with_no_desktop_it_runs_and_says_so(monitor):
    until(lambda: "No desktop notifications" in monitor.stderr)
    assert monitor.stop() == 0


def test_status_is_the_same_with_and_without_a_monitor_longest_blocked_first(home, claude, codex):
    agents = [claude("finished"), claude("blocked"), claude("blocked-later"), codex("working")]
    for agent in agents:
        agent.prompt()
    agents[0].finish()
    agents[1].ask_approval()
    agents[2].register("waiting", "input needed", statusUpdatedAt=agents[1].clock() * 1000 + 9)
    alone = status(home)
    assert [(row["session"], row["state"], row["need"]) for row in alone["sessions"]] == [
        (agents[1].id, "waiting", "approval"),
        (agents[2].id, "waiting", "question"),
        (agents[0].id, "waiting", "finished"),
        (agents[3].id, "working", None),
    ]
    assert {"host", "provider", "project", "title", "since"} < alone["sessions"][0].keys()
    with Running(home) as monitor:
        assert status(home) == alone | {"monitor": True}
        monitor.kill()
    agents[0].exit()
    assert status(home)["sessions"][-1]["state"] == "idle"  # Not the dead monitor's word.


def test_status_in_an_empty_home_says_so_and_leaves_nothing_behind(home):
    before = sorted(home.rglob("*"))
    result = yourturn(home, "status")
    assert (result.returncode, "No sessions" in result.stdout) == (0, True)
    assert sorted(home.rglob("*")) == before


def test_status_watch_prints_a_line_for_each_change(home, claude):
    agent = claude()
    agent.prompt()
    command = [*COMMAND, "status", "--watch", "--json"]
    with subprocess.Popen(command, env=environment(home), stdout=subprocess.PIPE) as watch:
        try:
            states = (json.loads(line)["sessions"][0]["state"] for line in watch.stdout)
            assert next(states) == "working"
            agent.finish()
            assert "waiting" in states
        finally:
            watch.kill()


@pytest.mark.parametrize("which", [[], ["--all"], ["SHOP"], ["prefix"]])
def test_ack_withdraws_the_card(home, monitor, waiting, which):
    result = yourturn(home, "ack", *[waiting.id[:6] if w == "prefix" else w for w in which])
    assert result.stdout == "Dismissed shop (Claude Code · Cart total).\n"
    assert monitor.wait_for("withdrawn")["reason"] == "acknowledged"
    assert status(home)["sessions"][0]["state"] == "waiting"


def test_a_dismissed_turn_keeps_its_text_and_can_be_marked_unread(home, monitor, waiting):
    (before,) = status(home)["sessions"]
    assert "is unread already" in yourturn(home, "ack", "--undo", "shop").stdout
    yourturn(home, "ack")
    assert status(home)["sessions"] == [before | {"unread": False}]
    assert before["preview"] in yourturn(home, "status").stdout
    result = yourturn(home, "ack", "--undo", "shop")
    assert result.stdout == "Marked shop (Claude Code · Cart total) unread.\n"
    assert status(home)["sessions"] == [before]
    assert len(monitor.named("delivered")) == 1
    assert "--undo needs a SESSION" in yourturn(home, "ack", "--undo").stderr
    waiting.prompt()
    until(lambda: status(home)["sessions"][0]["state"] == "working")
    assert "nothing to mark unread" in yourturn(home, "ack", "--undo", "shop").stderr


def test_an_unknown_or_ambiguous_session_is_refused(home, monitor, waiting, codex):
    other = codex()
    other.prompt()
    other.finish()
    until(lambda: [row["need"] for row in status(home)["sessions"]] == ["finished"] * 2)
    ambiguous, unknown = yourturn(home, "ack", "shop"), yourturn(home, "snooze", "zzz", "1m")
    assert (ambiguous.returncode, unknown.returncode) == (1, 1)
    assert waiting.id in ambiguous.stderr
    assert other.id in ambiguous.stderr
    assert 'no session matches "zzz"' in unknown.stderr
    assert "duration" not in unknown.stderr
    assert monitor.named("withdrawn") == []


def test_a_mistyped_time_for_snooze_is_answered_with_what_is_allowed(home, monitor, waiting):
    result = yourturn(home, "snooze", "10x")
    assert result.returncode == 1
    assert 'no session matches "10x"' in result.stderr
    assert 'A duration is seconds, or text such as "90s"' in result.stderr
    assert monitor.named("withdrawn") == []


@pytest.mark.parametrize("words", [("shop", "300ms"), ("300ms", "shop")])
def test_snooze_brings_the_card_back(home, monitor, waiting, words):
    assert yourturn(home, "snooze", *words).returncode == 0
    assert monitor.wait_for("withdrawn")["reason"] == "snoozed"
    assert monitor.wait_for("delivered", 2)["session"] == waiting.id


def test_a_dot_names_the_session_in_this_folder(home, monitor, waiting, monkeypatch):
    (folder := home / "code" / "shop").mkdir(parents=True)
    monkeypatch.chdir(folder)
    assert yourturn(home, "ack", ".").returncode == 0
    assert monitor.wait_for("withdrawn")["session"] == waiting.id


def test_mute_holds_until_unmute(home, monitor, claude):
    assert yourturn(home, "mute").returncode == 0
    assert status(home)["muted"]
    claude().ask_approval()
    assert monitor.wait_for("held")["reason"] == "muted"
    assert monitor.named("delivered") == []
    yourturn(home, "unmute")
    assert monitor.wait_for("delivered")["need"] == "approval"


def test_a_wrong_duration_is_refused_with_what_is_allowed(home):
    result = yourturn(home, "mute", "a while")
    assert (result.returncode, '"20m"' in result.stderr) == (2, True)


def test_stop_returns_once_another_can_start(home, monitor):
    assert yourturn(home, "stop").stdout == "Stopped.\n"
    with Running(home):
        assert monitor.stop() == 0


@pytest.mark.parametrize("command", [["ack", "--all"], ["mute"], ["unmute"], ["snooze", "x", "1"]])
def test_telling_no_monitor_is_an_error(home, command):
    result = yourturn(home, *command)
    assert (result.returncode, "no monitor is running" in result.stderr) == (1, True)


def test_a_second_run_says_that_one_is_running_but_another_home_is_free(home, tmp_path, monitor):
    second = yourturn(home, "run", "--json")
    assert (second.returncode, second.stdout) == (1, "")
    assert "already running" in second.stderr
    assert status(home)["monitor"]
    with Running(tmp_path) as elsewhere:
        assert elsewhere.stop() == 0


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_the_state_folder_is_private(home, monitor):
    assert stat.S_IMODE(paths(home).state.stat().st_mode) == 0o700


def test_with_no_usable_state_folder_it_still_alerts(home, claude):
    shutil.rmtree(top := home / paths(home).state.relative_to(home).parts[0], ignore_errors=True)
    top.write_text("in the way")
    with Running(home) as monitor:
        claude().ask_approval()
        monitor.wait_for("delivered")
        assert "Cannot use" in monitor.stderr
        monitor.kill()  # `stop` cannot reach it.


def test_a_wrong_setting_stops_a_start(home, configure):
    path = configure(alerts="fresh_for = 'long'")
    result = yourturn(home, "run")
    assert result.returncode == 1
    assert result.stderr.startswith(f"yourturn: {path}: [alerts] fresh_for cannot be")


def test_a_wrong_setting_on_reload_leaves_the_last_good_ones(home, monitor, claude, configure):
    configure(alerts="enabled = false")
    until(lambda: "Alerts are off" in yourturn(home, "status").stdout)
    configure(alerts="enabled = 'maybe'")
    until(lambda: "The last good settings stay in force" in monitor.stderr)
    claude().ask_approval()
    assert monitor.wait_for("held")["reason"] == "disabled"
    configure()
    monitor.wait_for("delivered")


def test_run_ends_quietly_when_its_reader_leaves(home, claude):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "run", "--json"], env=environment(home), **pipes) as run:
        run.stdout.readline()
        run.stdout.close()
        claude().ask_approval()
        try:
            run.wait(TIMEOUT)
        finally:
            run.kill()
        assert b"Traceback" not in run.stderr.read()
    assert run.returncode == 0


def test_version(home):
    assert yourturn(home, "--version").stdout.startswith("yourturn 0.")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["mute", "5m", "10m"], "give one duration"),
        (["mute", "my", "shop"], "give one project"),
        (["snooze", "shop", "soon"], "'soon' is no duration"),
        (["history", "--since", "soon"], "'soon' is no duration"),
        (["open", "--island", "shop"], "takes no other argument"),
        (["open", "--island"], "no monitor is running"),
    ],
)
def test_a_command_that_cannot_be_taken_names_the_cause(home, words, cause):
    result = yourturn(home, *words)
    assert (result.returncode > 0, result.stdout, cause in result.stderr) == (True, "", True)


@pytest.mark.parametrize("command", ["report", "statusline", "hook"])
def test_the_commands_that_parse_their_own_arguments_have_help(home, command):
    result = yourturn(home, command, "--help")
    assert (result.returncode, f"yourturn {command}" in result.stdout) == (0, True)


def test_doctor_names_each_mute_and_a_mute_of_no_duration_ends_one(home, monitor, waiting):
    yourturn(home, "mute", "shop")
    yourturn(home, "mute")
    assert len(re.findall("are muted|is muted", yourturn(home, "doctor").stdout)) == 2
    assert "All alerts are still muted" in yourturn(home, "mute", "shop", "0").stdout
    assert status(home)["muted_projects"] == []


def test_a_dry_run_says_in_words_how_it_would_go_back(home, monitor, waiting):
    lines = yourturn(home, "open", "shop", "--dry-run").stdout.splitlines()
    assert lines[0].startswith("shop (Claude Code · Cart total): No way back")
    assert lines[1].startswith("  because ")


def test_status_has_the_limits_that_a_status_line_reported(home, monitor, waiting):
    resets_at = round(time.time()) + 3600
    window = {"used_percentage": 91, "resets_at": resets_at}
    given = json.dumps({"session_id": waiting.id, "rate_limits": {"five_hour": window}})
    subprocess.run(
        [*COMMAND, "statusline"], input=given.encode(), env=environment(home), check=True
    )
    (limit,) = until(lambda: status(home)["limits"])
    assert (limit["provider"], limit["used"], limit["resets_at"]) == ("claude", 91, resets_at)
