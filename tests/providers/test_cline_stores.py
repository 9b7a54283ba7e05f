"""Cline CLI's files when they are very long, or old and touched."""

import json
import os
import tracemalloc

import pytest

from tests.support.writing import either_world, rewrite  # noqa: F401

MONTH = 30 * 86_400
LONG = "x" * 17 * 2**20
CALL = {"type": "tool_use", "id": "call", "name": "run_commands", "input": {"commands": ["make"]}}


def path_of(world, kind=""):
    return world.home / f".cline/data/sessions/one/one{kind}.json"


def state(world, status, wait=4):
    return rewrite(world, path_of(world), {"status": status, "cwd": "/work/shop"}, wait)


def message(at, role, *content):
    blocks = [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]
    return {"id": f"{role} {at}", "role": role, "content": blocks, "ts": int(at * 1000)}


def messages(world, *each, wait=1):
    document = {"version": 1, "messages": each, "system_prompt": "Be brief."}
    return rewrite(world, path_of(world, ".messages"), document, wait)


def touch(world, *paths):
    for path in paths:
        os.utime(path, (world.now, world.now))
        world.hint(path)
    world.wait(10)


@pytest.mark.parametrize(
    ("status", "last", "need"),
    [("idle", "Built.", ("finished", "Built.")), ("pending", CALL, ("approval", "make"))],
)
def test_a_session_past_16_mib_alerts_from_the_end_of_its_messages(world, status, last, need):
    state(world, "running")
    before = message(world.now - 60, "user", LONG), message(world.now - 1, "user", "Build it")
    messages(world, *before, message(world.now, "assistant", last))
    state(world, status)
    assert [(member.need.kind, member.need.preview) for member in world.shown] == [need]
    state(world, "running")
    assert (world.shown, world.skipped, world.messages) == ([], 0, [])


@pytest.mark.parametrize(
    ("status", "need"), [("idle", "finished"), ("pending", "approval"), ("failed", "error")]
)
def test_if_the_last_message_is_too_long_the_state_alone_alerts(world, status, need):
    state(world, "running")
    messages(world, message(world.now, "assistant", LONG))
    assert world.alerts == []
    state(world, status)
    assert (world.alerts, len(world.shown)) == ([need], 1)
    state(world, "running")
    assert world.shown == []


def test_a_long_session_is_not_loaded_whole_and_half_a_rewrite_changes_nothing(world):
    state(world, "running")
    turn = [message(world.now, "user", LONG), message(world.now, "assistant", "Built.")]
    path = messages(world, *turn)
    state(world, "idle")
    whole = json.dumps({"messages": turn}, indent=2)
    for text in (whole[: len(whole) // 2], whole[:-20], whole):
        path.write_text(text)
        tracemalloc.start()
        try:
            touch(world, path)
            assert tracemalloc.get_traced_memory()[1] < 6 * 2**20
        finally:
            tracemalloc.stop()
        assert (world.alerts, len(world.shown)) == (["finished"], 1)


@pytest.mark.parametrize("calls", [[CALL], [CALL, CALL | {"id": "other"}]])
@pytest.mark.parametrize("ago", [2 * 3600, MONTH])
@pytest.mark.parametrize("touched", [[""], ["", ".messages"]])
def test_a_session_that_was_killed_in_a_dialog_is_quiet_when_touched(world, calls, ago, touched):
    world.stop()
    world.now -= ago
    asked = message(world.now, "user", "Build it"), message(world.now, "assistant", *calls)
    messages(world, *asked)
    state(world, "pending")
    world.now += ago
    world.start()
    touch(world, *(path_of(world, kind) for kind in touched))
    assert (world.alerts, world.shown) == ([], [])

    state(world, "running")
    again = (
        message(world.now, "user", "Again"),
        message(world.now, "assistant", CALL | {"id": "new"}),
    )
    messages(world, *asked, *again)
    state(world, "pending")
    assert world.alerts == ["approval"]


def test_the_second_of_two_calls_alerts_however_long_the_first_took(world):
    state(world, "running")
    calls = message(world.now, "assistant", CALL, CALL | {"id": "other"})
    messages(world, message(world.now, "user", "Build it"), calls)
    state(world, "pending")
    state(world, "running")
    world.now += 2 * 3600
    state(world, "pending")
    assert world.alerts == ["approval", "approval"]
