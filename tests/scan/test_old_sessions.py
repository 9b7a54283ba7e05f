"""A large history takes few watches, and an old session that is resumed still alerts."""

import os
from pathlib import Path
from unittest import mock

import pytest

from tests.support.player import Player
from tests.support.tapes import TAPES, faults
from yourturn.scan import tree
from yourturn.scan.events import Watcher
from yourturn.sources import tracker

MONTH = 30 * 86_400
ID = "00000000-0000-4000-8000-{:012}"
OLD = {
    "antigravity": ".gemini/antigravity-cli/brain/{0}/.system_generated/logs/transcript.jsonl",
    "claude": ".claude/projects/-old/{0}/subagents/agent-a.jsonl",
    "cline": ".cline/data/sessions/{0}/{0}.json",
    "copilot": ".copilot/session-state/{0}/events.jsonl",
    "cursor": ".cursor/projects/old/agent-transcripts/{0}/{0}.jsonl",
    "gemini": ".gemini/tmp/old/chats/{0}/a.jsonl",
    "grok": ".grok/sessions/old/{0}/events.jsonl",
    "kimi": ".kimi-code/sessions/old/{0}/agents/main/wire.jsonl",
    "kiro": ".kiro/sessions/old/{0}/messages.jsonl",
    "omp": ".omp/agent/sessions/old/2026-01-01T00-00-00-000Z_{0}/a.jsonl",
    "qwen": ".qwen/projects/-old/subagents/{0}/agent-a.jsonl",
    "vibe": ".vibe/logs/session/unified/{0}/journal/0.jsonl",
}
OF_SUBAGENTS = {"claude", "gemini", "omp", "qwen"}


class Counting(Watcher):
    watches_each_folder = True

    def __init__(self):
        self.entered = set()

    def enter(self, folder):
        self.entered.add(folder)

    def leave(self, folders):
        self.entered -= folders


@pytest.fixture(autouse=True)
def counted():
    with (
        mock.patch.object(tracker, "Watcher", Counting),
        mock.patch.object(tree, "_MAX_WATCHED", 20),
    ):
        yield


def add_history(world, agent, count):
    paths = [world.home / OLD[agent].format(ID.format(number)) for number in range(count)]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_text("{}\n")
        os.utime(path, (world.now - MONTH,) * 2)
    world.start()
    return paths


def tape_of(agent):
    own = [tape for tape in TAPES if tape.parent.name == agent]
    return next((tape for tape in own if tape.stem == "everyday"), own[0])


@pytest.mark.parametrize("agent", OLD)
def test_only_the_folders_of_recent_sessions_are_watched(home, agent):
    with Player(home, tape_of(agent)) as player:
        add_history(world := player.world, agent, 30)
        player.until()
        assert faults(player.header, world.events, ()) == []
        entered = world.tracker.watcher.entered
        assert not any(ID[:24] in folder for folder in entered)
        transcripts = [Path(session.transcript) for session in player.sessions]
        assert transcripts
        assert all(str(path.parent) in entered for path in transcripts if path.name)


@pytest.mark.parametrize("agent", OLD)
def test_it_wakes_only_for_transcripts_that_are_not_watched(home, agent):
    with Player(home, tape_of(agent)) as player:
        paths = add_history(world := player.world, agent, 30)
        assert (world.deadline < world.now + 3600) == (agent not in OF_SUBAGENTS)
        for path in paths[20:]:
            path.unlink()
            os.removedirs(path.parent)
        world.start()
        assert world.deadline > world.now + 3600
        assert str(paths[0].parent) in world.tracker.watcher.entered


@pytest.mark.parametrize("agent", sorted(OLD.keys() - OF_SUBAGENTS))
def test_an_old_session_that_is_resumed_alerts_with_no_event(home, agent):
    with Player(home, tape_of(agent)) as player:
        world, windows = player.world, player.header["expect"]
        first, second = [w for w in windows if w["session"] == windows[0]["session"]][:2]
        world.stop()
        hint, world.hint = world.hint, lambda path: None
        player.act(first["from"] + 0.5)
        world.now = player.epoch + first["from"] + 3
        for path in filter(os.path.exists, player.paths):
            os.utime(path, (world.now - MONTH,) * 2)
        with mock.patch.object(tree.Tree, "find_session"):  # Its claim would lead to it.
            add_history(world, agent, 30)
            assert not any(first["session"] in each for each in world.tracker.watcher.entered)
        world.hint = lambda path: (
            os.path.dirname(path) in world.tracker.watcher.entered and hint(path)
        )
        player.until(second["from"] + 5.5)
        assert [event["session"] for event in world.named("delivered")] == [second["session"]]
