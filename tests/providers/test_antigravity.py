"""Antigravity's steps, in the shapes of Irrlicht's public recordings of its CLI."""

import json
import shutil

import pytest

from tests.support.writing import append, either_world, iso  # noqa: F401


def step(kind, at, source="SYSTEM", **fields):
    return {"source": source, "type": kind, "status": "DONE", "created_at": iso(int(at)), **fields}


def prompt(at):
    request = "<USER_REQUEST>\nSort the labels\n</USER_REQUEST>"
    content = f"{request}\n<ADDITIONAL_METADATA>\nThe time.\n</ADDITIONAL_METADATA>"
    return step("USER_INPUT", at, "USER_EXPLICIT", content=content)


def answer(at, text="Sorted."):
    return step("PLANNER_RESPONSE", at, "MODEL", content=text, thinking="**Planning**")


def call(at, tool, **arguments):
    encoded = {name: json.dumps(value) for name, value in arguments.items()}
    return step("PLANNER_RESPONSE", at, "MODEL", tool_calls=[{"name": tool, "args": encoded}])


def write(world, *steps, session="one", **options):
    path = f".gemini/antigravity-cli/brain/{session}/.system_generated/logs/transcript.jsonl"
    return append(world, world.home / path, *steps, **options)


def test_a_slow_answer_ends_when_it_is_written_though_it_bears_the_time_it_began(world):
    write(world, prompt(began := world.now), wait=30)
    world.start(min_turn=20)
    world.wait(10)
    write(world, answer(began))
    [member] = world.shown
    assert (member.need.preview, round(member.need.took)) == ("Sorted.", 40)


def test_a_checkpoint_after_the_answer_gives_the_title_and_no_second_alert(world):
    write(world, prompt(world.now), answer(world.now))
    assert world.shown[0].session.title == "Sort the labels"
    summary = "{{ CHECKPOINT 0 }}\n\n# USER Objective:\n### Shelf Labels\n\n# User Requests"
    write(world, step("CHECKPOINT", world.now, content=summary))
    world.start()
    world.wait()
    assert (world.alerts, world.shown[0].session.title) == (["finished"], "Shelf Labels")


def test_a_restored_conversation_is_quiet_until_its_next_turn(world):
    write(world, prompt(world.now - 60), answer(world.now - 60))
    assert world.alerts == []
    write(world, prompt(world.now), answer(world.now))
    assert world.alerts == ["finished"]


def test_an_empty_answer_that_is_refused_and_tried_again_alerts_once(world):
    write(world, prompt(world.now))
    refusal = step("ERROR_MESSAGE", world.now, content="Error: model output error")
    write(world, answer(world.now - 4, None), refusal, wait=20)
    assert world.alerts == []
    write(world, answer(world.now - 20))
    assert world.alerts == ["finished"]


def test_a_used_up_quota_alerts_at_once_as_a_limit(world):
    error = "RESOURCE_EXHAUSTED (code 429): Individual quota reached."
    write(world, prompt(world.now), step("ERROR_MESSAGE", world.now, error=error))
    assert [member.need.is_limit for member in world.shown] == [True]


def test_a_slow_command_is_no_approval_and_its_folder_is_the_project(world):
    scratch = "/home/dev/.gemini/antigravity-cli/scratch"
    write(world, prompt(world.now), call(world.now, "run_command", CommandLine="ls", Cwd=scratch))
    assert [(row["project"], row["activity"]) for row in world.rows] == [("", "ls")]
    write(world, call(world.now, "run_command", CommandLine="make", Cwd="/work/shop"), wait=60)
    assert (world.alerts, world.rows[0]["project"]) == ([], "/work/shop")


def test_a_question_alerts_until_its_result(world):
    questions = [{"question": "Which shelf?", "options": ["Poetry", "Travel"]}]
    write(world, prompt(world.now), call(world.now, "ask_question", questions=questions))
    [member] = world.shown
    assert (member.need.preview, member.need.options) == ("Which shelf?", ("Poetry", "Travel"))
    write(world, step("ASK_QUESTION", world.now - 4, "MODEL", content="A1: Poetry"))
    assert (world.alerts, world.shown, world.skipped) == (["question"], [], 0)


def test_a_request_for_permission_alerts_until_its_result(world):
    asks = call(world.now, "ask_permission", Action="command", Target="git push")
    write(world, prompt(world.now), asks)
    assert [member.need.preview for member in world.shown] == ["git push"]
    write(world, step("GENERIC", world.now, "MODEL", content="Permission granted."))
    assert (world.alerts, world.shown) == (["approval"], [])


def test_a_fork_does_not_announce_the_answer_that_it_copied(world):
    write(world, asked := prompt(world.now), wait=5)
    write(world, said := answer(world.now - 5), wait=30)
    write(world, asked, said, session="two", wait=30)
    assert world.alerts == ["finished"]
    write(world, prompt(world.now), answer(world.now), session="two")
    assert world.alerts == ["finished", "finished"]


def backgrounded(at, description="make test", **arguments):
    text = "Tool is running as a background task with task id: one/task-3\nTask Description: "
    result = step("GENERIC", at, "MODEL", status="RUNNING", content=text + description)
    return prompt(at), call(at, "run_command", CommandLine="make test", **arguments), result


@pytest.mark.parametrize("report", ["[Message] sender=one/task-3", 'Task id "one/task-3" finished'])
def test_a_turn_that_waits_for_a_slow_command_ends_after_its_report(world, report):
    write(world, *backgrounded(world.now), answer(world.now, "Waiting."), wait=60)
    assert (world.alerts, world.rows[0]["state"]) == ([], "working")
    write(world, step("SYSTEM_MESSAGE", world.now, content=report))
    write(world, answer(world.now, "They pass."))
    assert [member.need.preview for member in world.shown] == ["They pass."]


@pytest.mark.parametrize(
    ("arguments", "then"),
    [
        ({"IsDaemon": True}, ""),
        ({"description": "Timer: 300s"}, ""),
        ({}, 'Task "one/task-3" cancelled.'),
        ({}, "Task: one/task-3\nStatus: DONE"),
    ],
)
def test_a_server_a_timer_and_a_task_that_is_over_hold_no_turn_back(world, arguments, then):
    poll = step("GENERIC", world.now, "MODEL", content=then)
    write(world, *backgrounded(world.now, **arguments), poll, answer(world.now))
    assert world.alerts == ["finished"]


def test_a_command_that_never_reports_is_not_awaited_for_ever(world):
    write(world, *backgrounded(world.now), answer(world.now), wait=15 * 60 + 5)
    assert world.alerts == ["finished"]


@pytest.mark.parametrize("after", [0.5, 5])
def test_a_file_replaced_by_its_like_neither_loses_nor_repeats_a_slow_answer(world, after):
    write(world, prompt(began := world.now), wait=20)
    path = write(world, answer(began), wait=after)
    shutil.copy(path, path.with_suffix(".tmp")).replace(path)
    write(world)
    assert (world.alerts, len(world.shown)) == (["finished"], 1)


def test_the_list_of_prompts_names_the_project(world):
    entry = {"conversationId": "one", "workspace": "/work/shop"}
    append(world, world.home / ".gemini/antigravity-cli/history.jsonl", entry)
    write(world, prompt(world.now), answer(world.now))
    assert world.shown[0].session.project == "/work/shop"
