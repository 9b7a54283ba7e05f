"""The ledger keeps what the engine knows, and no trouble with it stops an alert."""

import sqlite3
from contextlib import closing
from math import inf
from pathlib import Path

import pytest

from tests.support.world import stored
from yourturn.leases.values import Acknowledge, MarkUnread, Mute
from yourturn.notices import Notices
from yourturn.state import ledger

RELEASED = sorted((Path(__file__).parent / "ledgers").glob("*.sql"))


def alert(world, project="shop", answer="Rounded once."):
    agent = world.codex(project, lock=False, title="A secret title")
    agent.prompt("A secret prompt")
    agent.finish(answer)
    world.wait(8)
    return agent


def sql(world, statement):
    with closing(sqlite3.connect(world.home / "ledger.sqlite")) as database, database:
        return database.execute(statement).fetchall()


def test_memory_comes_back_whole(world):
    alert(world, "odd \udcff name").prompt()
    alert(world)
    leases = (world.shown[0].lease,)
    world.tick(Acknowledge(leases), MarkUnread(leases))
    alert(world, "blog")
    before = world.ledger.memory
    world.start()
    assert stored(world.ledger.memory) == stored(before.restarted())
    assert (len(before.live), len(before.ended), len(before.cards)) == (2, 1, 1)


def test_a_mute_without_end_survives_a_restart(world):
    world.tick(Mute(inf))
    world.start()
    alert(world)
    assert (world.alerts, len(world.named("held"))) == ([], 1)


def test_it_holds_no_conversation(world):
    alert(world, answer="A secret answer")
    assert not any(b"secret" in path.read_bytes() for path in world.home.glob("ledger*"))


def test_the_journal_is_bounded(world, monkeypatch):
    monkeypatch.setattr(ledger, "JOURNAL_LENGTH", 3)
    for _ in range(4):
        alert(world)
    assert sql(world, "SELECT count(*) FROM journal") == [(3,)]


@pytest.mark.parametrize("damage", ["garbage", "cut short", "a strange row", "no table"])
def test_a_damaged_ledger_is_set_aside_and_nothing_repeats(world, damage):
    alert(world)
    world.stop()
    path = world.home / "ledger.sqlite"
    if damage == "a strange row":
        sql(world, "UPDATE leases SET value = '{}'")
    elif damage == "no table":
        sql(world, "DROP TABLE facts")
    else:
        path.write_bytes(
            b"not a database" * 99 if damage == "garbage" else path.read_bytes()[:5000]
        )
    damaged = path.read_bytes()
    world.start()
    alert(world, "blog")
    (backup,) = world.home.glob("ledger.damaged-*.sqlite")
    (message,) = world.messages
    assert backup.read_bytes() == damaged
    assert backup.name in message
    assert world.alerts == ["finished", "finished"]
    assert sql(world, "SELECT count(*) FROM leases") == [(2,)]


def test_a_newer_ledger_is_left_untouched(world):
    world.stop()
    sql(world, "PRAGMA user_version = 99")
    before = (world.home / "ledger.sqlite").read_bytes()
    world.start()
    alert(world)
    world.stop()
    (message,) = world.messages
    assert "newer" in message
    assert (world.alerts, (world.home / "ledger.sqlite").read_bytes()) == (["finished"], before)


def test_a_full_disk_is_survived_and_caught_up_with_afterwards(world):
    database = world.ledger._database
    database.execute("VACUUM")  # The reserve is used up.
    database.execute("PRAGMA max_page_count = 1")  # SQLite then fails as on a full disk.
    for _ in range(12):
        alert(world)
    assert len(world.alerts) == 12
    assert [("is full" in message) for message in world.messages] == [True]
    database.execute("PRAGMA max_page_count = 100000")
    alert(world)
    world.start()
    assert len(world.named("restored")) == 13
    assert world.messages[1:] == ["The ledger is being written again."]


@pytest.mark.parametrize("dump", RELEASED, ids=lambda path: path.stem)
def test_a_ledger_of_each_format_opens_whole(world, dump):
    world.stop()
    (world.home / "ledger.sqlite").unlink()
    with closing(sqlite3.connect(world.home / "ledger.sqlite")) as database:
        database.executescript(dump.read_text())
    with closing(ledger.Ledger(world.home / "ledger.sqlite", Notices(pytest.fail))) as opened:
        memory = opened.memory
    assert sorted(lease.phase for lease in memory.live.values()) == ["quiet", "shown", "snoozed"]
    assert (len(memory.ended), len(memory.cards)) == (1, 1)


def test_a_log_that_grew_behind_a_reader_shrinks_again_but_keeps_its_reserve(tmp_path):
    path, log = tmp_path / "ledger.sqlite", tmp_path / "ledger.sqlite-wal"
    with closing(ledger.Ledger(path, Notices(pytest.fail))) as opened:
        with closing(sqlite3.connect(path)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM facts").fetchall()
            for letter in "abcdefgh":
                opened.store("handles", letter * 2**20)
            assert log.stat().st_size > 8 * 2**20
        for letter in "abc":
            opened.store("handles", letter)
        assert ledger.RESERVE <= log.stat().st_size <= 4 * 2**20
