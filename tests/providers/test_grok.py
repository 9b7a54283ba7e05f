"""Grok Build: what its tapes do not show."""

import json
import os
from pathlib import Path

import pytest

from tests.support.writing import append, iso


def test_it_says_beside_the_transcript_how_full_the_context_is(player):
    tape = player("grok/everyday")
    folder = os.path.dirname(tape.during("finished").transcript)
    with open(f"{folder}/signals.json", "w") as file:
        json.dump({"contextTokensUsed": 32_000, "contextWindowTokens": 128_000}, file)
    assert tape.during("approval").context == 25


def grok_update(now, kind, **fields):
    params = {"update": {"sessionUpdate": kind, **fields}}
    return {"params": params | {"_meta": {"agentTimestampMs": now * 1000}}}


@pytest.mark.parametrize(("started", "cards"), [((), 0), (("auto_compact_started",), 1)])
def test_a_compaction_answers_a_turn_unless_it_began_by_itself(player, started, cards):
    tape = player("grok/everyday")
    path = Path(tape.during("finished").transcript).with_name("updates.jsonl")
    kinds = (*started, "compaction_checkpoint", "auto_compact_completed")
    append(tape.world, path, *(grok_update(tape.world.now, kind) for kind in kinds))
    assert len(tape.world.shown) == cards


def test_it_gives_the_cause_of_a_rate_limit_only_as_it_gives_up(player):
    tape = player("grok/everyday")
    folder, now = Path(tape.during("finished").transcript).parent, tape.world.now
    updates = (
        grok_update(now - 0.1, "user_message_chunk"),
        grok_update(now, "retry_state", type="exhausted", reason="You exceeded your quota"),
        grok_update(now, "turn_completed", stop_reason="rate_limit"),
    )
    append(tape.world, folder / "updates.jsonl", *updates, wait=0)
    turn = {"type": "turn_started"}, {"type": "turn_ended", "outcome": "error"}
    append(tape.world, folder / "events.jsonl", *(event | {"ts": iso(now)} for event in turn))
    [member] = tape.world.shown
    assert (member.need.preview, member.need.is_limit) == ("You exceeded your quota", True)


def test_a_session_in_an_editor_alerts_though_it_is_in_no_list_of_processes(player):
    tape = player("grok/everyday")
    tape.tamper = lambda step: [
        step | {"text": "[]"} if step.get("path", "").endswith("active_sessions.json") else step
    ]
    assert tape.during("finished").liveness == "unknown"
    assert tape.world.alerts == ["finished"]


def test_a_fork_answers_its_original(player):
    tape = player("grok/everyday")
    original, now = tape.during("finished"), tape.world.now
    fork = Path(original.transcript).parent.with_name("fork")
    summary = {"session_kind": "fork", "parent_session_id": original.id, "forked_at": iso(now)}
    append(tape.world, fork / "summary.json", summary, wait=0)
    append(tape.world, fork / "updates.jsonl", grok_update(now - 5, "user_message_chunk"))
    assert tape.world.shown == []


@pytest.mark.parametrize(
    ("change", "ago", "state"),
    [
        ({}, 0, "idle"),
        ({}, 5, "working"),
        ({"sid": "another"}, 0, "working"),
        ({"ctx": {"rewind_disposition": "kept"}}, 0, "working"),
        ({"ts": 7}, 0, "working"),
    ],
)
def test_only_its_log_shows_a_prompt_taken_back_before_the_first_byte(player, change, ago, state):
    tape = player("grok/everyday")
    session, world = tape.during("finished"), tape.world
    events, log = (
        Path(session.transcript).with_name("events.jsonl"),
        Path(session.profile, "logs/unified.jsonl"),
    )
    append(world, events, {"type": "turn_started", "ts": iso(world.now)}, wait=2)
    line = {"ts": iso(world.now - ago), "sid": session.id, "msg": "shell.cancel.rewind_decision"}
    append(world, log, line | {"ctx": {"rewind_disposition": "rewound"}} | change, wait=1)
    assert (world.rows[0]["state"], world.shown) == (state, [])
    append(world, events, {"type": "turn_started", "ts": iso(world.now)}, wait=1)
    assert world.rows[0]["state"] == "working"
