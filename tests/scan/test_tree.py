"""Seeking a session's files during the first walk, and polling where file times are coarse."""

import os
import re
import time

import pytest

from yourturn.providers.contract import Documents, Transcripts
from yourturn.scan.events import Watcher
from yourturn.scan.tree import Tree
from yourturn.scan.walker import Walker

FOLDERS = 200


class CountingWalker(Walker):
    turns = 0

    def run_step(self):
        self.turns += 1
        super().run_step()


@pytest.fixture
def top(tmp_path):
    for number in range(FOLDERS):
        path = tmp_path / f"project-{number}" / f"session-{number}-a.jsonl"
        path.parent.mkdir()
        path.write_text("{}\n")
        os.utime(path, (86_400, 86_400))
    return tmp_path


def walked(top, sought):
    tree = Tree(str(top), Transcripts("", re.compile("")), walker := CountingWalker(), Watcher())
    tree.walk(time.time())
    for fragment in sought:
        tree.find_session(fragment, time.time())
    walker.finish()
    return sorted(os.path.basename(change.path) for change in tree.changes), walker.turns


def test_old_files_that_are_sought_before_their_names_are_known_are_found(top):
    found, _ = walked(top, ["session-7-", "session-150-", "nobody"])
    assert found == ["session-150-a.jsonl", "session-7-a.jsonl"]


def test_a_sought_session_does_not_take_turns_for_as_long_as_the_walk_lasts(top):
    sought = [f"session-{number}-" for number in range(10)]
    (_, alone), (_, beside) = walked(top, []), walked(top, sought)
    assert beside <= alone + 2 * len(sought)


@pytest.fixture
def now(monkeypatch):
    """A moment at which the file system's clock stands still, as it does for 2 s on FAT."""
    real_stat, moment = os.stat, 1_800_000_000
    times = {"st_mtime": moment, "st_mtime_ns": moment * 10**9, "st_ctime_ns": moment * 10**9}
    monkeypatch.setattr(os, "stat", lambda *a, **k: os.stat_result(real_stat(*a, **k), times))
    return moment


@pytest.mark.parametrize("name", ["new.json", "old.json"], ids=["created", "rewritten"])
def test_polling_finds_a_change_that_left_the_time_and_size_as_they_were(tmp_path, now, name):
    (tmp_path / "old.json").write_text('{"status": "running"}')
    tree = Tree(str(tmp_path), Documents("", re.compile("")), walker := Walker(), Watcher())

    def poll(at):
        tree.changes.clear()
        tree.poll(at, everywhere=False)
        walker.finish()
        return [os.path.basename(change.path) for change in tree.changes]

    tree.walk(now)
    assert poll(now) == ["old.json"]
    (tmp_path / name).write_text('{"status": "pending"}')
    assert name in poll(now + 1) + poll(now + 2)
    assert poll(now + 3) == []
