"""What Claude Code's files mean, beyond what the tapes show."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.fake_agents import iso
from yourturn.leases.rules import Rules
from yourturn.providers.claude.desktop import CATALOGS


def subagent(world, parent):
    child = world.claude(registry=False, entrypoint="cli")
    child.transcript = parent.transcript.with_suffix("") / "subagents" / f"agent-{child.id}.jsonl"
    plain = child.record
    child.record = lambda kind, **fields: plain(kind, **fields) | {"isSidechain": True}
    child.prompt("Review the taxes")
    return child


@pytest.fixture
def claude(world):
    agent = world.claude()
    agent.prompt()
    world.wait(1)
    return agent


def test_a_card_has_the_project_title_and_the_start_of_the_answer(world, claude):
    claude.finish("Rounded once.\n\nShall I deploy it? (y/n)")
    world.wait()
    (member,) = world.shown
    assert (member.session.project, member.session.title) == (claude.project, "Cart total")
    assert (member.need.kind, member.need.preview) == (
        "finished",
        "Rounded once. Shall I deploy it? (y/n)",
    )


def test_a_persons_title_beats_the_models_and_a_made_up_name_neither(world, claude):
    claude.register("busy", name="shop-3b", nameSource="derived")
    world.wait()
    assert world.rows[0]["title"] == "Cart total"
    claude.append(
        {"type": "custom-title", "customTitle": "Mine"}, {"type": "ai-title", "aiTitle": "X"}
    )
    world.wait()
    assert world.rows[0]["title"] == "Mine"


def test_an_approval_gains_its_command_without_a_second_alert(world, claude):
    claude.register("waiting", "permission prompt")
    world.wait()
    claude.call("Bash", command="rm -rf build")
    world.wait()
    assert (world.alerts, world.shown[0].need.preview) == (["approval"], "rm -rf build")


def test_an_approval_shows_the_waiting_call_not_one_that_runs(world, claude):
    claude.call("Bash", command="make test")
    claude.approve()
    claude.call("Edit", file_path="/code/cart.py")
    claude.register("waiting", "permission prompt")
    world.wait()
    assert world.shown[0].need.preview == "Edit: /code/cart.py"


def test_each_approval_of_a_turn_is_its_own_lease(world, claude):
    for _ in range(2):
        claude.ask_approval()
        world.wait(6)
        claude.approve()
        claude.result()
    assert world.alerts == ["approval", "approval"]


def test_an_older_registry_rewritten_during_a_dialog_does_not_repeat_it(world, claude):
    for _ in range(2):
        claude.register("waiting", "input needed", statusUpdatedAt=None, updatedAt=world.now * 1e3)
        world.wait(6)
    assert world.alerts == ["question"]


def test_an_allowed_tool_may_run_for_ten_minutes(world, claude):
    claude.call("Bash", command="make")
    world.wait(600)
    assert (world.alerts, world.rows[0]["state"]) == ([], "working")


def test_a_subagents_approval_alerts_under_its_parent(world, claude):
    claude.call("Agent", prompt="Ship it")
    subagent(world, claude).call("Bash", command="./ship.sh")
    claude.register("waiting", "permission prompt")
    world.wait()
    assert [(m.session.id, m.need.preview) for m in world.shown] == [(claude.id, "./ship.sh")]


def test_a_subagents_running_command_is_not_taken_for_the_one_to_approve(world, claude):
    subagent(world, claude).call("Bash", command="npm test")
    world.wait(5)
    claude.register("waiting", "permission prompt")
    world.wait()
    assert world.shown[0].need.preview == ""
    claude.call("Bash", command="echo a\nrm -rf build")
    world.wait(1)
    assert world.shown[0].need.preview == "echo a ⏎ rm -rf build"


def test_no_command_is_shown_if_it_could_be_either_of_two(world, claude):
    for command in ("ls", "rm -rf ."):
        subagent(world, claude).call("Bash", command=command)
    claude.register("waiting", "permission prompt")
    world.wait()
    assert world.shown[0].need.preview == ""


def test_an_opted_in_subagent_alerts_until_the_person_speaks_to_its_parent(world, claude):
    world.start(subagents=True)
    child = subagent(world, claude)
    child.append(child.ending()[0])
    world.wait()
    assert [member.session.id for member in world.shown] == [child.id]
    claude.prompt("Thanks")
    world.wait(1)
    assert world.shown == []


def test_an_opted_in_headless_run_alerts_although_it_has_exited(world):
    world.start(headless=True)
    run = world.claude(entrypoint="sdk-cli")
    run.prompt()
    run.finish()
    run.exit()
    world.wait()
    assert world.alerts == ["finished"]


def test_many_sdk_sessions_are_silent_while_an_editors_alerts(world):
    editor = world.claude(entrypoint="claude-vscode", registry=False)
    for agent in (*(world.claude(entrypoint="sdk-ts", registry=False) for _ in range(300)), editor):
        agent.prompt()
        agent.finish()
    world.wait(4)
    assert [member.session.id for member in world.shown] == [editor.id]
    assert len(world.rows) == 1


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("You've hit your limit", {"quotaLimits": {"resetsAt": 1_800_009_000}}),
        ("Claude AI usage limit reached|1800009000", {}),
    ],
)
def test_a_usage_limit_has_its_reset_time(world, claude, text, fields):
    claude.fail(text, error="rate_limit", **fields)
    world.wait()
    assert (world.alerts, world.shown[0].need.resets_at) == (["error"], 1_800_009_000)


@pytest.mark.parametrize("registry", [True, False])
def test_a_command_left_running_is_mentioned(world, registry):
    claude = world.claude(registry=registry)
    claude.prompt()
    claude.call("Bash", command="npm run dev")
    claude.result(backgroundTaskId="b1")
    claude.finish()
    claude.register("shell")
    world.wait()
    assert world.shown[0].need.background


def test_with_no_registry_a_parent_is_not_finished_until_its_agent_reports(world):
    claude = world.claude(registry=False)
    claude.prompt()
    claude.call("Agent")
    claude.result(status="async_launched", agentId="a1")
    claude.finish()
    world.wait(30)
    assert (world.alerts, world.rows[0]["state"]) == ([], "working")
    notification = "<task-notification><task-id>a1</task-id></task-notification>"
    claude.append(claude.record("user", message={"content": notification}))
    claude.finish()
    world.wait()
    assert world.alerts == ["finished"]


def test_a_stop_hook_that_restarts_the_turn_five_times_gives_one_alert(world):
    claude = world.claude(registry=False)
    claude.prompt()
    for _ in range(5):
        claude.append(claude.ending()[0])
        world.wait()
        claude.append(claude.record("user", isMeta=True, message={"content": "Stop hook feedback"}))
    claude.finish()
    world.wait()
    assert world.alerts == ["finished"]


def test_late_records_and_a_recap_leave_the_card_up(world, claude):
    late = claude.message("tool_use", {"type": "tool_use", "id": "x", "name": "Read"})
    claude.call("Read")
    world.wait(1)
    claude.finish()
    world.wait()
    claude.result()
    claude.append(late, claude.record("system", subtype="away_summary"), {"type": "cost-state"})
    world.wait()
    assert (world.alerts, len(world.shown)) == (["finished"], 1)


def test_an_answer_that_reaches_the_disk_before_its_prompt_still_alerts(world):
    claude = world.claude(registry=False)
    prompt = claude.record("user", message={"content": "Hello"})
    world.wait(1)
    answer, closing = claude.ending()
    claude.append(answer, prompt, closing)
    world.wait()
    assert world.alerts == ["finished"]


def test_a_fork_of_a_turn_that_was_just_announced_is_quiet(world):
    claude, fork = world.claude(registry=False), world.claude(registry=False)
    claude.prompt()
    claude.finish()
    world.wait(10)
    shutil.copy(claude.transcript, fork.transcript)
    fork.date(fork.transcript)
    world.wait()
    assert (world.alerts, len(world.rows)) == (["finished"], 2)


def test_resuming_a_session_left_within_the_delay_is_quiet(world, claude):
    claude.finish()
    world.wait(1)
    claude.exit()
    world.wait(10)
    world.claude(session=claude.id)
    world.wait()
    assert (world.alerts, world.rows[0]["state"]) == ([], "waiting")


def test_the_project_is_where_the_session_began_not_where_it_went(world):
    claude = world.claude(registry=False)
    began = claude.project
    claude.project += "/src/cart"
    claude.prompt()
    world.wait()
    assert world.rows[0]["project"] == began


def test_a_desktop_session_has_the_apps_title_and_goes_when_archived(world):
    claude = world.claude(entrypoint="claude-desktop")
    pattern = CATALOGS[-1].path.removeprefix("~/")

    def file(name, **fields):
        path = Path.home() / pattern.replace("local_*", f"local_{name}").replace("*", "x")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"cliSessionId": claude.id, **fields}))

    file("a", title="In the app", lastActivityAt=1, sessionId="local_a")
    file("b", title="An archived twin", lastActivityAt=2, isArchived=True)
    claude.prompt()
    claude.finish()
    world.wait()
    assert world.shown[0].session.title == "In the app"
    assert world.shown[0].session.app_id == "local_a"
    file("a", title="In the app", isArchived=True)
    world.wait(11)
    assert world.shown == []


class TestLiveness:
    def test_a_pid_that_belongs_to_a_later_process_has_ended(self, world, claude):
        claude.finish()
        claude.register("idle", procStart="1", startedAt=1000)
        world.wait()
        assert (world.alerts, world.rows[0]["alive"]) == ([], False)

    def test_with_no_start_ticks_the_start_time_tells_a_reused_pid(self, world, claude):
        claude.register("busy", procStart=None, startedAt=1000)
        world.wait()
        assert world.rows[0]["alive"] is False

    def test_a_containers_pid_proves_nothing_so_the_transcript_decides(self, world, claude):
        claude.close()
        claude.finish()
        claude.register("busy", pidDomain="linux:other:pid:[1]")
        world.wait()
        assert (world.alerts, world.rows[0]["alive"]) == (["finished"], None)

    @pytest.mark.parametrize(("version", "alerts"), [("2.1.358", []), ("2.0.9", ["finished"])])
    def test_a_missing_entry_means_ended_only_if_the_version_writes_one(
        self, world, claude, version, alerts
    ):
        other = world.claude(registry=False)
        other.prompt()
        other.append(*[record | {"version": version} for record in other.ending()])
        world.wait()
        assert world.alerts == alerts

    def test_a_torn_entry_changes_nothing(self, world, claude):
        claude.ask_approval()
        world.wait()
        for torn in ("", json.dumps(claude.entry)[:40]):
            claude.claim.write_text(torn)
            world.wait()
        assert len(world.shown) == 1

    def test_key_files_are_never_opened(self, world, claude):
        key = claude.claim.with_suffix(".abc123.key")
        key.write_text("secret")
        opened = []
        sys.addaudithook(
            lambda event, args: event == "open" and args[0] == str(key) and opened.append(1)
        )
        claude.finish()
        world.hint(key)
        world.wait()
        assert (world.alerts, opened) == (["finished"], [])


@pytest.mark.parametrize(
    "change",
    [
        {"type": "assistant-v2"},
        {"message": "end_turn"},
        {"message": {"stop_reason": ["end_turn"], "content": []}},
        {"isSidechain": "yes"},
        {"timestamp": 5},
        {"timestamp": iso(0).replace("1970", "0000")},
    ],
)
def test_a_changed_format_is_counted_and_raises_no_alert(world, change):
    claude = world.claude(registry=False, entrypoint="claude-desktop")
    claude.prompt()
    claude.append(claude.ending()[0] | change)
    world.wait()
    assert (world.alerts, world.skipped) == ([], 1)


class TestDialogs:
    @pytest.mark.parametrize("is_written_first", [False, True])
    @pytest.mark.parametrize("is_subagents", [False, True])
    def test_one_that_holds_a_call_is_no_menu(self, world, claude, is_written_first, is_subagents):
        caller = subagent(world, claude) if is_subagents else claude
        steps = [
            lambda: claude.register("waiting", "dialog open"),
            lambda: caller.call("WebFetch", url="https://example.com"),
        ]
        for step in steps[:: -1 if is_written_first else 1]:
            step()
            world.wait(0.5)
        world.wait()
        assert [member.need.preview for member in world.shown] == ["WebFetch: https://example.com"]
        claude.register("busy")
        world.wait(1)
        assert (world.alerts, world.shown) == (["approval"], [])

    @pytest.mark.parametrize("call", ["none", "begun", "left by a crash"])
    def test_a_menu_that_holds_no_call_is_no_need(self, world, claude, call):
        if call != "none":
            claude.call("Bash", command="make")
        if call == "begun":
            claude.approve()
        world.wait(5)
        if call == "left by a crash":
            claude.exit()
            claude = world.claude(session=claude.id)
        claude.register("waiting", "dialog open")
        world.wait(10)
        assert world.alerts == []

    def test_a_proposed_goal_is_shown_though_its_call_has_ended(self, world, claude):
        claude.call("ProposeGoal", condition="The build is green")
        claude.result()
        claude.call("Bash", command="make")
        claude.register("waiting", "goal proposal")
        world.wait()
        need = world.shown[0].need
        assert (need.kind, need.preview) == ("approval", "Goal: The build is green")

    @pytest.mark.parametrize("reason", ["plan review", None])
    def test_a_wait_for_an_unknown_reason_alerts(self, world, claude, reason):
        claude.call("Bash", command="make")
        claude.register("waiting", reason)
        world.wait()
        assert (world.alerts, world.shown[0].need.preview) == (["question"], reason or "")

    @pytest.mark.parametrize(
        ("tools", "preview"),
        [
            (["Read", "mcp__my_shop__ship_it"], "The MCP tool my_shop.ship_it asks for input."),
            (["mcp__stock__count", "mcp__tax__rate"], "An MCP server asks for input."),
        ],
    )
    def test_a_form_names_the_tool_that_opened_it(self, world, claude, tools, preview):
        calls = ({"type": "tool_use", "id": tool, "name": tool} for tool in tools)
        claude.append(claude.message("tool_use", *calls))
        claude.register("waiting", "input needed")
        world.wait()
        assert (world.alerts, world.shown[0].need.preview) == (["question"], preview)


class TestTitles:
    @pytest.mark.parametrize(
        ("title", "shown"), [("Refund order 17", ""), ("Refund ord…", ""), ("Refunds", "Refunds")]
    )
    def test_a_first_prompt_stays_hidden_after_the_second(self, world, title, shown):
        claude = world.claude(title=title)
        claude.prompt("Refund order 17")
        claude.finish()
        world.wait(1)
        claude.prompt("Now add a test")
        claude.finish()
        world.wait()
        assert Rules(preview=False).shown(world.shown[0].session).title == shown

    @pytest.mark.parametrize(
        ("command", "title"), [("/goal", "No test fails"), ("/fix", "/fix No test fails")]
    )
    def test_a_command_is_one_once_the_model_answers_it(self, world, command, title):
        claude = world.claude()
        typed = f"<command-name>{command}</command-name><command-args>No test fails</command-args>"
        claude.append(claude.record("user", message={"content": typed}))
        world.wait(1)
        assert world.rows[0]["title"] == ""
        claude.finish()
        claude.append({"type": "last-prompt"})
        world.wait()
        session = world.shown[0].session
        assert (session.title, Rules(preview=False).shown(session).title) == (title, "")
