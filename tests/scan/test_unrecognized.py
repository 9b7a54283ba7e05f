"""An agent that is in use and not understood is told of, and nothing else is."""

import json
import os
import re
from math import inf

import pytest

from tests.support.player import Player
from tests.support.writing import append, either_world  # noqa: F401
from yourturn.providers import PROVIDERS
from yourturn.providers.contract import Database
from yourturn.scan.unrecognized import IN_USE_SECONDS
from yourturn.terms import Topic

DIALOGUE = [{"role": "user", "content": "A secret"}, {"role": "assistant", "content": "Done"}]
VIBE_2 = ".vibe/logs/session/session_20270115_080000_ab12cd34/messages.jsonl"
PROMPT = {"role": "user", "message": {"content": [{"type": "text", "text": "Sort them"}]}}
ANSWER = {"role": "assistant", "message": {"content": [{"type": "text", "text": "Sorted."}]}}


@pytest.fixture
def agents():
    return PROVIDERS


def notices(world):
    return [n.message for n in world.notices.current if n.topic is Topic.AGENT_FORMAT]


def announced(world):
    return [notice.message for notice in world.notices.announced.values()]


def settle(world, agent, seconds=3):
    world.hint(world.home / ".claude/sessions")
    world.hint(agent.transcript)
    world.wait(seconds)


def renamed(value):
    if isinstance(value, list):
        return list(map(renamed, value))
    if not isinstance(value, dict):
        return value
    kinds = ("type", "role", "kind", "sessionUpdate", "source")
    return {k: f"v9.{v}" if k in kinds else renamed(v) for k, v in value.items()}


def retyped(record):
    return {k: [v] if isinstance(v, str | dict) else v for k, v in record.items()}


@pytest.mark.parametrize("change", [renamed, retyped])
@pytest.mark.parametrize(
    "agent", [name for name, p in PROVIDERS.items() if not isinstance(p.transcripts, Database)]
)
def test_any_agent_whose_records_have_all_changed_is_announced(home, agent, change):
    def changed(step):
        path, text = step.get("path", ""), step.get("text")
        if text and path.endswith(".jsonl"):
            lines = [json.dumps(change(json.loads(line))) + "\n" for line in text.splitlines()]
            return [step | {"text": "".join(lines)}]
        if text and path.endswith(".messages.json"):
            document = json.loads(text)
            document["messages"] = list(map(change, document["messages"]))
            return [step | {"text": json.dumps(document)}]
        return [step]

    tapes = {"claude": "two-turns-no-hooks", "codex": "tool-loop", "kiro": "cli-3"}
    with Player(home, f"{agent}/{tapes.get(agent, 'everyday')}") as player:
        player.tamper = changed
        player.until().world.wait(50)
        messages = announced(player.world)
    assert len(messages) == 1, "Is the field that names this agent's kinds of record in `kinds`?"
    assert messages[0].startswith(f"{PROVIDERS[agent].label} is in use, but its records")


class TestRecords:
    @pytest.fixture
    def agents(self):
        return ["claude", "opencode"]

    @pytest.fixture
    def agent(self, world):
        agent = world.claude()
        agent.prompt()
        agent.finish()
        settle(world, agent, 60)
        return agent

    def garble(self, world, agent):
        agent.append(*[agent.record("user", message=7)] * 3)
        settle(world, agent, 30)

    def test_it_is_announced_once_and_goes_when_records_are_understood(self, world, agent):
        self.garble(world, agent)
        agent.append({"type": "hologram"})
        settle(world, agent)
        assert len(world.messages) == 1
        assert "message is of an unexpected type" in announced(world)[0]
        agent.prompt()
        settle(world, agent)
        assert notices(world) == []

    def test_it_goes_when_another_session_is_understood(self, world, agent):
        self.garble(world, agent)
        assert notices(world)
        (other := world.claude()).prompt()
        settle(world, other)
        assert notices(world) == []

    def test_it_outlasts_a_restart_and_goes_once_the_agent_is_idle(self, world, agent):
        self.garble(world, agent)
        world.start()
        assert notices(world)
        world.wait(IN_USE_SECONDS)
        assert notices(world) == []
        world.start()
        assert notices(world) == []

    def test_lines_that_are_not_json_count(self, world, agent):
        agent.write(b"\x00\x01 a secret\n" * 5)
        settle(world, agent, 30)
        assert "no JSON objects" in announced(world)[0]

    def test_a_few_unknown_records_among_good_ones_raise_nothing(self, world, agent):
        for _ in range(10):
            agent.prompt()
            agent.finish()
            agent.append(*({"type": kind, "data": {}} for kind in ("one", "two", "three")))
            settle(world, agent, 40)
        assert world.messages == []

    @pytest.mark.parametrize("is_working", [False, True])
    def test_nor_do_heartbeats_or_a_slow_tools_progress(self, world, agent, is_working):
        if is_working:
            agent.prompt()
            agent.call("Bash", command="make")
        for _ in range(30):
            agent.append({"type": "tool-stream", "data": {}} if is_working else {"type": "beat"})
            settle(world, agent, 5)
        assert world.messages == []

    def test_nor_does_new_bookkeeping_before_the_first_prompt(self, world):
        agent = world.claude()
        agent.append({"type": "pr-link"}, *({"type": kind} for kind in ("one", "two", "three")))
        settle(world, agent, 60)
        assert world.messages == []

    def test_rows_of_a_database_count_too(self, world):
        agent = world.opencode()
        agent.prompt()
        agent.step()
        agent.database.execute("UPDATE message SET data = json_set(data, '$.time', 'noon')")
        world.hint(agent.path)
        world.wait(30)
        assert announced(world)[0].startswith("OpenCode is in use, but its records")


class TestTurnsWithNoEnd:
    def write(self, world, name, *records):
        path = world.home / f".cursor/projects/shop/agent-transcripts/{name}/{name}.jsonl"
        append(world, path, *records)

    def test_one_is_not_enough_two_are_and_an_end_clears_it(self, world):
        self.write(world, "one", PROMPT, ANSWER)
        world.wait(120)
        assert world.messages == []
        self.write(world, "one", PROMPT, ANSWER)
        world.wait(55)
        assert "Cursor is in use, but it marks the end of no turn" in announced(world)[0]
        self.write(world, "one", {"type": "turn_ended", "status": "success"})
        assert notices(world) == []

    def test_a_release_that_has_marked_an_end_is_not_doubted(self, world):
        self.write(world, "one", PROMPT, ANSWER, {"type": "turn_ended", "status": "success"})
        self.write(world, "two", PROMPT, ANSWER, PROMPT, ANSWER)
        world.wait(120)
        assert world.messages == []

    def test_one_turn_is_enough_in_a_version_that_is_known_to_mark_none(self, world):
        thread = world.codex(lock=False, cli_version="0.90.0")
        typed = thread.event("user_message", message="Fix the cart")
        thread.append(thread.record("session_meta", thread.meta), typed)
        settle(world, thread, 55)
        assert "Codex is in use, but it marks the end of no turn" in announced(world)[0]

    def test_an_end_under_a_new_name_is_told(self, world):
        thread = world.codex()
        thread.prompt()
        thread.append(thread.event("turn_complete"))
        settle(world, thread, 55)
        assert "the end of its turn is not understood" in announced(world)[0]


class TestOtherLayouts:
    def write(self, world, path, *records, ago=0):
        (path := world.home / path).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        os.utime(path, (world.now - ago,) * 2)
        return path

    def test_vibe_2_is_too_old_for_as_long_as_it_writes(self, world):
        path = self.write(world, VIBE_2, DIALOGUE[0])
        world.hint(path.parent)
        world.wait(55)
        (message,) = announced(world)
        assert re.match("Mistral Vibe is in use, but it is too old.*version 2.*Upgrade M", message)
        world.wait(IN_USE_SECONDS / 2)
        self.write(world, VIBE_2, *DIALOGUE)
        world.wait(IN_USE_SECONDS - 5)
        assert (announced(world), len(world.messages)) == ([message], 1)
        world.wait(10)
        assert notices(world) == []

    def test_its_old_files_raise_nothing_and_leave_no_timer(self, world):
        self.write(world, VIBE_2, *DIALOGUE, ago=3600)
        world.start()
        assert (world.messages, world.tracker.scanner.deadline) == ([], inf)

    @pytest.mark.parametrize(
        "path",
        [
            ".claude/projects/-work-tools/2027/one.jsonl",
            ".claude/conversations/one.jsonl",
            ".codex/sessions/2027/01/15/thread-one.jsonl",
            ".copilot/session-state/one.jsonl",
            ".cursor/projects/shop/chats/one.jsonl",
            ".gemini/tmp/shop/chats/session-one.json",
            ".kimi-code/sessions/shop/one/agents/main/wire2.jsonl",
            ".pi/agent/sessions/shop/one/main.jsonl",
            ".local/share/opencode/sessions/one.jsonl",
        ],
    )
    def test_one_look_finds_a_conversation_in_another_place(self, world, path):
        self.write(world, path, *DIALOGUE, ago=30)
        world.start()
        (message,) = notices(world)
        assert "too old" in message
        assert "secret" not in message

    def test_todays_records_under_a_new_name_are_announced(self, world):
        thread = world.codex()
        thread.prompt()
        moved = thread.transcript.rename(thread.transcript.with_name("thread-one.jsonl"))
        world.hint(moved)
        world.wait(55)
        assert "thread-one.jsonl" in announced(world)[0]

    @pytest.mark.parametrize(
        "path",
        [
            ".claude/history.jsonl",
            ".claude/debug/one.jsonl",
            ".claude/plugins/chat/sessions/one.jsonl",
            ".claude/projects/shop/agent-a1b2.jsonl",
            ".claude/projects/shop/one/tool-results/data.jsonl",
            ".claude/projects/shop/one.sync-conflict-20270115.jsonl",
            ".claude/projects-backup/shop/one.jsonl",
            ".codex/archived_sessions/rollout-one.jsonl",
            ".codex/worktrees/shop/chats/training.jsonl",
            ".gemini/tmp/shop/checkpoints/one.jsonl",
            ".gemini/tmp/shop/checkpoint-one.json",
            ".grok/sessions/shop/one/chat_history.jsonl",
        ],
    )
    def test_the_other_files_that_agents_keep_raise_nothing(self, world, path):
        self.write(world, path, *DIALOGUE)
        world.start()
        world.wait(60)
        assert world.messages == []

    def test_nor_does_what_is_no_conversation_or_belongs_to_a_session_that_is_read(self, world):
        agent = world.claude()
        agent.prompt()
        settle(world, agent, 120)
        self.write(world, f".claude/projects/shop/{agent.id}/files/training.jsonl", *DIALOGUE)
        self.write(world, ".claude/projects/shop/two/usage.jsonl", {"type": "model", "data": 7})
        world.start()
        assert world.messages == []


def test_an_agent_that_has_gone_leaves_no_timer(world):
    agent = world.claude()
    agent.prompt()
    agent.finish()
    settle(world, agent, 60)
    agent.exit()
    settle(world, agent, 1)
    assert world.tracker.scanner.deadline == inf
