"""Everything that can happen to an agent's files."""

import io
import os
import shutil

import pytest

from yourturn.scan.profile import Root
from yourturn.scan.scanner import find_roots
from yourturn.system import files

MONTH = 30 * 86_400


@pytest.fixture(params=["claude", "codex"])
def agent(request, world):
    return getattr(world, request.param)()


@pytest.fixture
def reads(monkeypatch):
    """The size of every read from a transcript."""
    sizes = []

    class Counting(io.FileIO):
        def read(self, size=-1):
            sizes.append(len(data := super().read(size)))
            return data

    monkeypatch.setattr(files, "FileIO", Counting)
    return sizes


def huge_line(agent, size=20 * 2**20):
    agent.transcript.parent.mkdir(parents=True, exist_ok=True)
    with agent.transcript.open("ab") as file:
        file.truncate(file.tell() + size)
    agent.write(b"\n")


def test_growth_is_seen_while_the_modification_time_stands_still(world):
    agent = world.codex(lock=False)
    agent.date = lambda path: os.utime(path, (1, 1))
    agent.prompt()
    world.start()
    assert world.rows == []
    agent.finish()
    world.wait()
    assert world.alerts == ["finished"]


def test_old_sessions_are_not_read_until_one_is_resumed(world, reads):
    old = [world.claude(registry=False) for _ in range(5)]
    for agent in old:
        agent.prompt()
        agent.finish()
    world.stop()
    world.wait(3 * MONTH)
    world.start()
    for agent in old:
        agent.date(agent.transcript)  # Touched.
    world.wait()
    assert (reads, world.rows) == ([], [])
    resumed = world.claude(session=old[0].id)
    world.wait()
    assert (world.alerts, world.rows[0]["title"]) == ([], "Cart total")
    resumed.prompt()
    resumed.finish()
    world.wait()
    assert world.alerts == ["finished"]


def test_an_append_to_a_huge_file_reads_little_more_than_itself(world, agent, reads):
    world.stop()
    agent.prompt()
    huge_line(agent, 2**30)
    agent.prompt()
    world.start()
    assert sum(reads) < 2**20
    reads.clear()
    agent.finish("x" * 1000)
    world.wait()
    assert world.alerts == ["finished"]
    assert sum(reads) < 4096


@pytest.mark.parametrize("place", ["first", "middle", "last"])
@pytest.mark.parametrize("watched", [True, False], ids=["as it grows", "all at once"])
def test_a_huge_line_anywhere_does_not_hide_the_alert(world, agent, place, watched):
    steps = [agent.prompt, agent.finish]
    steps.insert(["first", "middle", "last"].index(place), lambda: huge_line(agent))
    for step in steps:
        step()
        world.wait(1 if watched else 0)
    world.wait()
    assert world.alerts == ["finished"]


def test_a_turn_too_long_to_read_back_to_its_start_still_alerts(world, agent):
    world.stop()
    agent.prompt()
    agent.write(b'{"type": "attachment", "padding": "%s"}\n' % (b"x" * 1000) * 3000)
    world.start()
    agent.finish()
    world.wait()
    assert (world.alerts, world.rows[0]["project"]) == (["finished"], agent.project)


def test_half_a_line_raises_nothing_until_it_is_whole(world):
    agent = world.codex()
    agent.prompt()
    agent.finish()
    whole = agent.transcript.read_bytes()
    agent.transcript.write_bytes(whole[:-20])
    agent.write(b"")
    world.wait(10)
    assert world.alerts == []
    agent.write(whole[-20:])
    world.wait()
    assert world.alerts == ["finished"]


def test_a_file_replaced_by_a_copy_or_moved_keeps_its_card(world, agent):
    agent.prompt()
    agent.finish()
    world.wait()
    copy = shutil.copy2(agent.transcript, world.home / "copy")
    os.replace(copy, agent.transcript)
    world.hint(agent.transcript)
    agent.transcript.parent.rename(agent.transcript.parent.with_name("renamed"))
    world.wait(10)
    assert [event["event"] for event in world.events] == ["pending", "delivered"]


def test_a_file_cut_back_to_an_earlier_turn_does_not_announce_it_again(world):
    agent = world.codex()
    agent.prompt()
    agent.finish()
    size = agent.transcript.stat().st_size
    world.wait()
    agent.prompt("Taken back")
    world.wait()
    os.truncate(agent.transcript, size)
    world.wait(10)
    assert (world.alerts, world.rows[0]["state"]) == (["finished"], "waiting")


def test_a_file_rewritten_longer_in_place_is_read_again(world):
    agent = world.codex()
    agent.prompt()
    agent.finish()
    world.wait()
    agent.transcript.write_bytes(b"")
    agent.append(agent.record("session_meta", agent.meta))
    agent.prompt("A long prompt. " * 100)
    world.wait()
    assert (world.shown, world.skipped) == ([], 0)


def test_a_deleted_or_compressed_file_takes_its_card_along(world, agent):
    agent.prompt()
    agent.finish()
    world.wait()
    agent.transcript.rename(f"{agent.transcript}.zst")
    world.wait(1)
    assert (world.alerts, world.shown) == (["finished"], [])


def test_a_restored_history_is_quiet_and_holds_up_no_live_session(world, agent):
    agent.prompt()
    world.wait()
    for _ in range(500):
        old = world.codex(lock=False)
        old.clock = lambda: world.now - MONTH
        old.prompt()
        old.finish()
        os.utime(old.transcript, (world.now, world.now))
    agent.finish()
    world.now += 0.5
    world.tick()
    assert world.tracker.scanner.is_behind
    assert [event["session"] for event in world.events] == [agent.id]
    world.wait()
    assert (world.alerts, len(world.rows)) == (["finished"], 1)


def test_sessions_leave_the_list_after_twelve_hours_unless_live(world):
    world.polling = False
    live, gone = world.claude(), world.claude("blog")
    for agent in (live, gone):
        agent.prompt()
    gone.exit()
    world.start()
    world.wait(12 * 3600 + 20)
    assert [row["session"] for row in world.rows] == [live.id]


def test_with_nothing_live_the_monitor_has_no_reason_to_wake(world):
    world.polling = False
    agent = world.claude()
    agent.prompt()
    agent.exit()
    world.start()
    assert world.deadline > world.now + 11 * 3600


def test_the_fresh_read_finds_a_reply_that_no_event_announced(world, agent):
    world.polling = False
    agent.prompt()
    world.start()
    agent.finish()
    world.hint(getattr(agent, "claim", agent.transcript))
    world.hint(agent.transcript)
    world.wait(1)
    agent.prompt("Unannounced")
    world.wait()
    assert [event["event"] for event in world.events] == ["pending", "cancelled"]


def test_after_sleep_everything_is_read_before_any_deadline_fires(world, agent):
    world.polling = False
    other = world.codex("blog")
    agent.prompt()
    agent.finish()
    world.start()
    world.now += 600
    agent.prompt("While we slept")
    other.prompt()
    other.finish()
    world.tick()
    world.wait()
    assert [member.session.id for member in world.shown] == [other.id]


def test_a_turn_after_the_clock_was_set_back_is_not_taken_for_history(world):
    world.set_clock(-3600)
    world.tick()
    agent = world.codex()
    agent.prompt()
    agent.finish()
    world.wait()
    assert world.alerts == ["finished"]


def test_linked_folders_are_watched_once_and_loops_do_no_harm(world):
    agent = world.claude()
    elsewhere = world.home / "elsewhere"
    elsewhere.mkdir()
    agent.transcript.parents[1].mkdir()
    agent.transcript.parent.symlink_to(elsewhere)
    (elsewhere / "loop").symlink_to(elsewhere)
    (agent.transcript.parents[1] / "up").symlink_to(world.home)
    (world.home / "alias").symlink_to(world.home / ".claude")
    distinct = len(world.roots)
    world.roots.append(Root("claude", str(world.home / "alias")))
    world.start()
    agent.prompt()
    agent.finish()
    world.wait()
    assert (world.alerts, len(world.tracker.scanner.profiles)) == (["finished"], distinct)


def test_a_session_synced_into_a_second_profile_alerts_once(world):
    world.roots.append(Root("codex", str(world.home / "synced")))
    world.start()
    agent = world.codex(lock=False)
    agent.prompt()
    agent.finish()
    world.wait(10)
    shutil.copytree(world.home / ".codex", world.home / "synced")
    world.wait(10)
    assert [event["event"] for event in world.events] == ["pending", "delivered"]


def test_a_folder_with_a_transcripts_name_is_no_transcript(world, agent):
    agent.transcript.mkdir(parents=True)
    world.wait()
    assert (world.alerts, world.skipped) == ([], 0)


def test_roots_are_the_usual_folder_the_override_and_the_settings(tmp_path):
    roots = find_roots({"CODEX_HOME": str(tmp_path / "x")}, {"claude": [tmp_path / "work"]})
    roots = [root for root in roots if root.provider in ("claude", "codex")]
    assert [(root.provider, os.path.basename(root.path)) for root in roots] == [
        ("claude", ".claude"),
        ("claude", "work"),
        ("codex", ".codex"),
        ("codex", "x"),
    ]
