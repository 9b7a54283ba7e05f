"""What Codex's files mean, beyond what the tapes show."""

import json
import sys

import pytest


@pytest.fixture
def codex(world):
    agent = world.codex()
    agent.prompt()
    world.wait(1)
    return agent


def test_a_card_has_the_project_title_and_answer(world, codex):
    codex.finish("Rounded once.")
    world.wait()
    (member,) = world.shown
    assert (member.session.project, member.session.title) == (codex.project, "Cart total")
    assert member.need.preview == "Rounded once."


def test_a_new_title_reaches_the_card_with_no_event_and_no_second_alert(world, codex):
    codex.finish()
    world.wait()
    codex.rename("Mine")
    world.wait(11)
    assert (world.alerts, world.shown[0].session.title) == (["finished"], "Mine")


def test_a_question_shows_its_text_and_goes_with_its_answer(world, codex):
    arguments = json.dumps({"questions": [{"question": "Which database?"}]})
    call = {"type": "function_call", "name": "request_user_input", "call_id": "c1"}
    codex.append(codex.record("response_item", call | {"arguments": arguments}))
    world.wait()
    assert (world.alerts, world.shown[0].need.preview) == (["question"], "Which database?")
    codex.append(codex.record("response_item", {"type": "function_call_output", "call_id": "c1"}))
    world.wait(1)
    assert (world.shown, world.rows[0]["state"]) == ([], "working")


def test_a_usage_limit_resets_when_the_last_spent_window_does(world, codex):
    limits = {
        "primary": {"used_percent": 100.0, "resets_at": 1_800_001_000},
        "secondary": {"used_percent": 100.0, "resets_at": 1_800_500_000},
    }
    error = {"message": "You've hit your usage limit.", "codex_error_info": "usage_limit_exceeded"}
    codex.append(codex.event("token_count", rate_limits=limits))
    codex.append(codex.event("task_complete", error=error))
    world.wait()
    assert (world.alerts, world.shown[0].need.resets_at) == (["error"], 1_800_500_000)


def test_a_background_command_is_mentioned_until_it_ends(world, codex):
    output = [{"text": '{"chunk_id":"a","wall_time_seconds":0.5,"session_id":77,"output":""}'}]
    item = {"type": "custom_tool_call_output", "output": output}
    codex.append(codex.record("response_item", item))
    codex.finish()
    world.wait()
    assert world.shown[0].need.background
    codex.append(
        codex.event("item_completed", item={"type": "CommandExecution", "process_id": "77"})
    )
    world.wait()
    assert (world.alerts, world.shown[0].need.background) == (["finished"], False)


def test_the_late_end_of_an_earlier_turn_does_not_end_this_one(world, codex):
    late = codex.ending()
    codex.prompt("Again")
    codex.append(*late)
    world.wait()
    assert (world.alerts, world.rows[0]["state"]) == ([], "working")


def test_a_killed_process_withdraws_its_card(world, codex):
    codex.finish()
    world.wait()
    codex.close()
    world.wait(1.5)
    assert [event["reason"] for event in world.named("withdrawn")] == ["closed"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a lock must first be seen held")
def test_a_process_killed_while_the_monitor_was_down_loses_its_card(world, codex):
    codex.finish()
    world.wait()
    world.stop()
    codex.close()
    world.start()
    assert (world.shown, world.named("restored")) == ([], [])


def test_a_lock_held_out_of_sight_alerts_again_once_its_thread_goes_on(world, codex):
    codex.close()
    world.start()
    world.wait()
    codex.prompt()
    codex.finish()
    world.wait()
    assert world.alerts == ["finished"]


@pytest.mark.parametrize("odd", [{"timestamp": 5}, {"cli_version": {}}, {"cwd": 1}])
@pytest.mark.parametrize("source", ["exec", {"subagent": {"other": "guardian"}}])
def test_an_odd_header_does_not_make_a_program_pass_for_a_person(world, source, odd):
    other = world.codex(source=source, **odd)
    other.prompt()
    other.finish()
    world.wait()
    assert world.alerts == []


def test_a_lock_never_seen_held_leaves_the_rollout_to_decide(world):
    codex = world.codex()
    codex.close()
    codex.prompt()
    codex.finish()
    world.wait()
    assert (world.alerts, world.rows[0]["alive"]) == (["finished"], None)


def test_an_older_version_needs_no_lock_even_beside_a_newer(world, codex):
    older = world.codex(lock=False)
    older.prompt()
    older.finish()
    world.wait()
    assert world.alerts == ["finished"]


def test_a_turn_that_a_crash_left_open_is_idle_once_resumed(world, codex):
    codex.close()
    world.wait(20)
    codex.load()
    world.wait()
    assert (world.rows[0]["state"], world.rows[0]["alive"]) == ("idle", True)


def test_resuming_a_thread_left_within_the_delay_is_quiet(world, codex):
    codex.finish()
    world.wait(1)
    codex.exit()
    world.wait(10)
    codex.load()
    world.wait()
    assert world.alerts == []


@pytest.mark.parametrize(
    ("source", "alerts"),
    [
        ({"subagent": {"thread_spawn": {"depth": 1}}}, ["finished"]),
        ({"subagent": {"other": "guardian"}}, []),
        ({"subagent": "memory_consolidation"}, []),
        ("exec", ["finished"]),
    ],
)
def test_opting_in_brings_children_and_exec_but_no_housekeeper(world, codex, source, alerts):
    world.start(subagents=True, headless=True)
    other = world.codex(source=source, parent_thread_id=None if source == "exec" else codex.id)
    other.prompt()
    other.finish()
    other.exit()
    world.wait()
    assert world.alerts == alerts


def test_an_exec_thread_taken_up_in_the_terminal_alerts(world):
    codex = world.codex(source="exec")
    codex.prompt()
    codex.turn = "typed"
    codex.append(codex.event("task_started", turn_attribution={"turn_trigger": "user"}))
    codex.finish()
    world.wait()
    assert world.alerts == ["finished"]


def test_a_childs_copy_of_its_parents_turns_is_quiet_even_when_opted_in(world, codex):
    world.start(subagents=True)
    source = {"subagent": {"thread_spawn": {"parent_thread_id": codex.id}}}
    child = world.codex(source=source, subagent_history_start_ordinal=3)
    child.turn = codex.turn
    copied = [child.record("session_meta", codex.meta), *child.ending()]
    child.append(child.record("session_meta", child.meta))
    child.append(*[record | {"ordinal": n} for n, record in enumerate(copied, 1)])
    world.wait()
    assert world.alerts == []


@pytest.mark.parametrize("fields", [{"error": "boom"}, {"last_agent_message": {"text": "Hi"}}])
def test_a_changed_format_is_counted_and_raises_no_alert(world, codex, fields):
    codex.append(codex.event("task_complete", **fields))
    world.wait()
    assert (world.alerts, world.skipped) == ([], 1)


def heartbeat(world, codex, decision, message="Still building."):
    codex.turn = f"beat-{world.now}"
    codex.append(codex.event("task_started"))
    world.wait(1)
    item = {"type": "UserMessage", "content": [{"text": "<heartbeat>Look</heartbeat>"}]}
    codex.append(codex.event("item_completed", item=item))
    world.wait(5)
    block = f"<heartbeat><decision>{decision}</decision><message>{message}</message></heartbeat>"
    codex.finish(f"I looked.\n{block}" if decision else message)
    world.wait(10)


@pytest.fixture(params=["Codex Desktop", "codex_work_desktop"])
def app(world, request):
    agent = world.codex(originator=request.param, source="vscode")
    agent.prompt()
    agent.finish("Rounded once.")
    world.wait()
    return agent


class TestDesktopApp:
    def test_its_threads_lead_back_to_it(self, world, app):
        assert world.shown[0].session.client == "desktop"

    def test_a_quiet_heartbeat_leaves_the_earlier_card_as_it_was(self, world, app):
        [before] = world.shown
        for _ in range(2):
            heartbeat(world, app, "DONT_NOTIFY")
        assert [(m.lease, m.need) for m in world.shown] == [(before.lease, before.need)]
        assert (world.alerts, world.named("withdrawn")) == (["finished"], [])

    def test_the_earlier_card_outlasts_a_restart_after_long_heartbeats(self, world, app):
        for _ in range(2):
            app.append(app.record("world_state", {"text": "x" * 2**16}))
            heartbeat(world, app, "DONT_NOTIFY")
        world.start()
        world.wait()
        assert [member.need.preview for member in world.shown] == ["Rounded once."]

    def test_a_decision_counts_though_the_turns_end_does_not_repeat_it(self, world, app):
        app.prompt('<heartbeat id="build">Look</heartbeat>')
        said = "I looked. " * 200 + "<heartbeat><decision>DONT_NOTIFY</decision></heartbeat>"
        app.append(app.event("agent_message", message=said), app.event("task_complete"))
        world.wait(10)
        assert (world.alerts, world.shown[0].need.preview) == (["finished"], "Rounded once.")

    def test_a_heartbeat_with_news_alerts_with_its_message(self, world, app):
        heartbeat(world, app, "NOTIFY", "The build broke.")
        heartbeat(world, app, "DONT_NOTIFY")
        assert (len(world.alerts), world.shown[0].need.preview) == (2, "The build broke.")

    def test_heartbeats_that_decide_nothing_sound_once(self, world, app):
        for tick in range(3):
            heartbeat(world, app, None, f"Tick {tick}")
        assert (len(world.alerts), world.shown[0].need.preview) == (2, "Tick 2")

    def test_a_persons_turn_alerts_whatever_its_answer_quotes(self, world, app):
        app.prompt("What does a quiet heartbeat answer?")
        world.wait(6)
        assert world.shown == []
        app.finish("<decision>DONT_NOTIFY</decision>")
        world.wait()
        assert len(world.alerts) == 2

    def test_unloading_a_thread_is_no_answer(self, world, app):
        app.exit()
        world.wait(15)
        assert len(world.shown) == 1


@pytest.mark.parametrize("headless", [False, True])
@pytest.mark.parametrize(
    "meta",
    [
        *({"originator": name} for name in ("Claude Code", "opencode", "acme-agent-sdk")),
        {"thread_source": "automation"},
    ],
)
def test_a_thread_that_no_person_began_is_headless_until_one_joins(world, meta, headless):
    world.start(headless=headless)
    codex = world.codex(source="vscode", **meta)
    codex.append(codex.record("session_meta", codex.meta))
    for codex.turn in ("first", "second"):
        codex.append(codex.event("task_started", turn_attribution={"turn_trigger": "user"}))
        codex.finish()
        world.wait(6)
    assert world.alerts == ["finished"] * (1 + headless)


@pytest.mark.parametrize(
    ("originator", "alerts"), [("Claude Code", 0), ("JetBrains.IntelliJ IDEA", 2), ("zed", 2)]
)
def test_a_host_that_names_no_trigger_drives_every_turn(world, originator, alerts):
    codex = world.codex(source="vscode", originator=originator)
    for _ in range(2):
        codex.prompt()
        codex.finish()
        world.wait(90)
    assert len(world.alerts) == alerts


def test_an_import_that_ends_in_a_question_is_not_at_work(world):
    codex = world.codex()
    codex.turn = "imported"
    codex.append(
        codex.record("session_meta", codex.meta),
        codex.event("task_started", started_at=int(world.now - 86_400)),
        codex.event("user_message", message="An old question"),
    )
    world.wait(10)
    assert (world.alerts, world.rows[0]["state"]) == ([], "idle")


@pytest.mark.parametrize("age", [10, 86_400])
@pytest.mark.parametrize("answer", [None, "An old answer"])
def test_an_import_is_quiet_by_its_inner_times_and_the_next_turn_is_not(world, age, answer):
    codex = world.codex()
    codex.turn, then = "imported", int(world.now - age)
    codex.append(
        codex.record("session_meta", codex.meta),
        codex.event("task_started", started_at=then),
        codex.event("user_message", message="An old question"),
        codex.event("task_complete", last_agent_message=answer, completed_at=then),
    )
    world.wait(10)
    assert (world.alerts, world.rows[0]["need"]) == ([], "finished")
    codex.prompt()
    codex.append(codex.event("task_complete", completed_at=int(world.now)))
    world.wait()
    assert world.alerts == ["finished"]


def test_a_long_turn_is_no_import(world, codex):
    began = int(world.now)
    world.wait(600)
    codex.append(codex.event("task_complete", started_at=began, completed_at=None))
    world.wait()
    assert world.alerts == ["finished"]


def test_turns_imported_into_an_older_thread_are_quiet(world, codex):
    codex.finish()
    world.wait(600)
    codex.turn = "imported"
    codex.append(codex.event("task_started", started_at=int(world.now - 300)), *codex.ending())
    world.wait(10)
    assert world.alerts == ["finished"]


def test_the_latest_title_counts_whether_it_was_given_before_the_start_or_after(world):
    def name(*pairs):
        with agent.index.open("a") as index:
            index.writelines(json.dumps({"id": i, "thread_name": t}) + "\r\n" for i, t in pairs)

    (agent := world.codex()).prompt()
    name((agent.id, "First"), (agent.id, "Second"), ("another", f"A fork of {agent.id}"))
    world.start()
    assert [row["title"] for row in world.rows] == ["Second"]
    name((agent.id, "Third"))
    world.wait(11)
    assert [row["title"] for row in world.rows] == ["Third"]


def test_an_item_of_an_unknown_type_is_counted_and_changes_nothing(world, codex):
    items = ({"type": name} for name in ("Reasoning", "McpToolCall", "Novelty"))
    codex.append(*(codex.event("item_completed", item=item) for item in items))
    codex.finish()
    world.wait()
    assert (world.alerts, world.skipped) == (["finished"], 1)


def test_a_plan_counts_as_answered_once_it_has_been_seen(player):
    played = player("codex/plan-mode-question")
    assert played.during("approval").need.ends_when_seen
