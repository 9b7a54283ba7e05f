"""What a row says of a session: what it runs, how long it took, and what it asks."""

import json

import pytest

from tests.support.player import Player
from yourturn.cli.report import report
from yourturn.sources.reports import Reports

SUMMARY = (
    "## Summary\n\nI reconciled **the table**:\n\n- fixed [ledger.py](/home/me/ledger.py)\n"
    + "- added a test\n" * 300
    + "\n```py\nx = 1\n```\n\nShall I push it to `main`?"
)


def rows_at(tape, home, *moments):
    """The first row at each of the tape's `moments`, with its times counted from the start."""
    rows = []
    with Player(home, tape) as player:
        for moment in moments:
            player.act(moment)
            player.world.run_until(player.epoch + moment)
            row = player.world.snapshot.sessions[0]
            began = row.activity_since and row.activity_since - player.epoch
            rows.append(row._replace(since=row.since - player.epoch, activity_since=began))
    return rows


def about(seconds):
    return seconds and pytest.approx(seconds, abs=0.3)


@pytest.mark.parametrize(
    ("tape", "prompted", "during", "command", "began", "ended"),
    [
        ("claude/permission-approve-slow-tool", 2.3, 15, "./deploy.sh 8", 12.4, 21.2),
        ("claude/v2-1-150-permission-approve-slow-tool", 3.7, 15, "./deploy.sh 8", 13.7, 22.6),
        ("claude/subagents-foreground", 1.8, 8, "Agent: Review coupons", 2.0, 10.9),
        ("codex/tool-loop", 8.1, 12, "sleep 8; echo 12 passed", 9.9, 21.7),
        ("codex/steer-while-working", 11.2, 15, "sleep 5; echo ok", 13.1, 18.3),
        ("codex/goal-continuation", 7.1, 13.5, "echo 1 failed", 13.4, 19.9),
        ("copilot/everyday", 51.9, 62, "rm -r build && sleep 6", 59.0, 66.3),
        ("opencode/everyday", 35.0, 40, "sleep 7", 36.3, 44.7),
        ("pi/everyday", 28.1, 33, "sleep 7", 29.2, 37.4),
        # These may be waiting on a dialog that their files do not show.
        ("codex/approval-long-wait", 5.4, 20, "echo migrated", None, 48.7),
        ("gemini/everyday", 35.6, 40, "sleep 7", None, 45.3),
        ("qwen/everyday", 35.5, 40, "sleep 7 # intentional-sleep: a slow tool", None, 45.3),
    ],
)
def test_a_recorded_turn_shows_its_command_and_then_how_long_it_took(
    home, tape, prompted, during, command, began, ended
):
    busy, over = rows_at(tape, home, during, ended + 2)
    assert (busy.activity, busy.activity_since) == (command, about(began))
    assert (busy.state, busy.since) == ("working", about(prompted))
    assert (over.activity, over.took, over.since) == ("", about(ended - prompted), about(ended))


@pytest.mark.parametrize(
    ("tape", "moment", "label", "preview", "options"),
    [
        ("claude/ask-user-question", 6, "has a question", "Which rounding?", "up / down"),
        ("claude/exit-plan-mode", 9, "has a plan", "Round once.", ""),
        ("codex/plan-mode-question", 15, "has a question", "Which database", "Postgres / SQLite"),
        ("codex/plan-mode-question", 25, "has a plan", "Order history: Add a table. Add a", ""),
        ("codex/async-question", 12, "has a question", "Which currency", "Euro / Dollar"),
        ("copilot/edges", 15, "has a question", "Which database?", "SQLite / Postgres"),
        ("gemini/edges", 22, "has a question", "Which database?", "SQLite / Postgres"),
        ("opencode/edges", 15, "has a question", "Which database?", "SQLite / Postgres"),
        ("qwen/edges", 14, "has a question", "Which database?", "SQLite / Postgres"),
    ],
)
def test_a_recorded_question_has_its_options_and_a_plan_is_one(
    home, tape, moment, label, preview, options
):
    [row] = rows_at(tape, home, moment)
    assert (row.label, row.preview[: len(preview)], row.options) == (label, preview, options)


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_long_answer_is_prose_that_keeps_its_question(world, agent):
    session = getattr(world, agent)()
    session.prompt()
    session.finish(SUMMARY)
    world.wait()
    preview = world.snapshot.sessions[0].to_json()["preview"]
    assert preview.startswith("Summary: I reconciled the table: fixed ledger.py; added a test;")
    assert preview.endswith("… Shall I push it to main?")


def test_an_approved_command_runs_for_hours_without_stalling(world):
    claude = world.claude()
    claude.prompt()
    prompted = world.now
    claude.ask_approval("rm **/*.pyc `pwd`")
    world.wait(30)
    assert world.rows[0]["preview"] == "rm **/*.pyc `pwd`"
    claude.approve()
    world.polling = False
    world.start()
    world.wait(2 * 3600)
    [row] = world.snapshot.sessions
    assert (row.state, row.since, row.activity_since) == ("working", prompted, prompted + 30)


def test_a_call_that_may_be_held_by_an_unseen_dialog_still_stalls(world):
    claude = world.claude(registry=False)
    claude.prompt()
    claude.call("Bash", command="make")
    world.wait(301)
    [row] = world.snapshot.sessions
    assert (row.state, row.activity, row.activity_since) == ("stalled", "make", None)


def test_with_no_process_to_see_a_command_is_believed_for_an_hour(world):
    opencode = world.opencode()
    opencode.prompt()
    running = opencode.command()
    opencode.step(running | {"state": running["state"] | {"metadata": {}}})
    world.polling = False
    world.start()
    world.wait(3500)
    assert world.rows[0]["state"] == "working"
    world.wait(200)
    assert world.rows[0]["state"] == "stalled"


def test_a_command_that_codex_keeps_asking_after_is_its_activity(world):
    def item(**payload):
        codex.append(codex.record("response_item", payload))

    codex = world.codex()
    codex.prompt()
    began = world.now
    item(type="function_call", name="exec_command", call_id="a", arguments='{"cmd": "make"}')
    world.wait(10)
    chunk = {"text": '{"chunk_id":"cd8004","session_id":80826}'}
    item(type="function_call_output", call_id="a", output=[chunk])
    item(type="function_call", name="write_stdin", call_id="b", arguments="{}")
    world.wait(400)
    [row] = world.snapshot.sessions
    assert (row.state, row.activity, row.activity_since) == ("working", "make", began)


@pytest.mark.parametrize(
    ("registry", "padding", "counted", "took"),
    [
        (False, 1000, {}, 90),
        (True, 9000, {}, 90),
        (False, 9000, {"durationMs": 80_000}, 80),
        (False, 9000, {}, None),
    ],
)
def test_a_monitor_that_starts_late_in_a_long_turn_knows_its_length_or_says_none(
    world, registry, padding, counted, took
):
    world.stop()
    claude = world.claude(registry=registry)
    claude.prompt()
    world.now += 60
    for _ in range(300):
        claude.call("Read", file_path="cart.py")
        claude.result(text="x" * padding)
    world.start()
    world.wait(30)
    answer, closing = claude.ending()
    claude.append(answer, closing | counted)
    claude.register("idle")
    world.wait()
    assert world.shown[0].need.took == took


def test_with_previews_off_nothing_of_the_conversation_is_listed(world):
    world.start(preview=False)
    busy, asking = world.claude(), world.claude()
    busy.prompt()
    busy.call("Bash", command="make secret")
    asking.prompt()
    asking.call("AskUserQuestion", questions=[{"question": "A secret?", "options": ["secret"]}])
    asking.register("waiting", "input needed")
    world.wait(400)
    assert [row["state"] for row in world.rows] == ["waiting", "working"]
    assert "secret" not in json.dumps(world.rows)


def test_the_ledger_holds_nothing_that_a_row_says(world):
    claude = world.claude()
    claude.prompt()
    claude.call("AskUserQuestion", questions=[{"question": "A secret?", "options": ["secret"]}])
    claude.register("waiting", "input needed")
    world.wait()
    assert world.rows[0]["options"] == "secret"
    assert not any(b"secret" in file.read_bytes() for file in world.home.glob("ledger*"))


def test_a_reported_turn_is_timed_across_its_approvals(world, monkeypatch):
    def say(state):
        with monkeypatch.context() as patch:
            patch.setattr("time.time", lambda: world.now)
            report(["--provider", "make", "--session", "1", "--state", state])
        world.wait(20)
        return world.snapshot.sessions[0]

    monkeypatch.setattr("yourturn.cli.report.state_folder", lambda: str(world.home))
    world.sources = lambda: [Reports(world.home / "reports")]
    world.start()
    began = world.now
    assert [say(state).since for state in ("working", "approval", "working")][2] == began
    assert [say(state).took for state in ("finished", "working", "error")] == [60, None, 20]
