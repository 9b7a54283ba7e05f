"""Everything that can happen to an agent's database."""

import asyncio
import os
import shutil
import sys

import pytest

from tests.support.fake_agents import OpenCode
from tests.support.world import scanner as world_scanner
from yourturn.notices import Notices
from yourturn.providers import PROVIDERS
from yourturn.scan import sql
from yourturn.scan.events import system_watcher
from yourturn.scan.profile import Root
from yourturn.terms import Instant

TABLES = PROVIDERS["opencode"].transcripts.tables


@pytest.fixture
def agent(world):
    agent = world.opencode()
    agent.prompt()
    agent.finish()
    world.wait()
    assert len(world.shown) == 1
    return agent


@pytest.fixture
def queries(monkeypatch):
    asked, rows = [], sql.Reader.rows
    monkeypatch.setattr(sql.Reader, "rows", lambda *a, **k: asked.append(k) or rows(*a, **k))
    return asked


def error(world):
    profiles = world.tracker.scanner.profiles
    faults = [why for profile in profiles.values() for why in profile.faults.values()]
    symptoms = [profile.symptom.what for profile in profiles.values() if profile.symptom]
    return next(iter(faults + symptoms), None)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT value FROM credential",
        "SELECT count(*) FROM credential",
        "SELECT id FROM session WHERE EXISTS (SELECT 1 FROM credential WHERE value)",
        "SELECT * FROM part",  # A view, here.
        "DELETE FROM session",
        "PRAGMA wal_checkpoint",
    ],
)
def test_nothing_but_a_read_of_the_named_tables_is_allowed(agent, query):
    agent.database.executescript("DROP TABLE part; CREATE VIEW part AS SELECT * FROM credential")
    refused = pytest.raises(sql.UnreadableError, match=r"prohibited|not authorized")
    with refused, sql.reading(str(agent.path), TABLES) as reader:
        reader.rows(query)


def test_a_query_cannot_run_without_bound(agent):
    agent.database.executemany("INSERT INTO part (id) VALUES (?)", zip(range(1000)))
    stopped = pytest.raises(sql.UnreadableError, match="interrupted")
    with stopped, sql.reading(str(agent.path), TABLES) as reader:
        reader.rows("SELECT count(*) FROM part a, part b, part c")


def test_only_a_change_brings_a_read_and_only_of_its_session(world, agent, queries):
    world.wait(60)
    assert queries == []
    other = world.opencode()
    other.prompt()
    world.wait(1)
    assert {query["session"] for query in queries if "session" in query} == {other.id}


def test_a_closed_database_is_read_and_left_as_it_was(world, agent):
    agent.database.close()
    before = agent.path.read_bytes()
    world.start()
    assert len(world.shown) == 1
    assert (os.listdir(agent.path.parent), agent.path.read_bytes()) == (["opencode.db"], before)


def test_a_lock_keeps_the_card_and_what_it_hid_is_read_afterwards(world, agent):
    agent.database.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE")
    agent.prompt()
    world.wait(2)
    assert (len(world.shown), error(world)) == (1, None)
    agent.database.execute("COMMIT")
    world.wait(1)
    assert world.shown == []


def test_a_database_that_goes_and_comes_back_repeats_nothing(world, agent):
    agent.database.close()
    shutil.move(agent.path, world.home / "aside")
    world.wait(1)
    assert (world.rows, error(world)) == ([], None)
    shutil.copy(world.home / "aside", agent.path)
    world.wait(10)
    assert (world.alerts, len(world.rows)) == (["finished"], 1)


def test_a_changed_schema_withdraws_the_card_and_is_reported_until_mended(world, agent):
    agent.database.execute("ALTER TABLE message RENAME COLUMN time_updated TO changed")
    world.wait(1)
    assert (world.shown, error(world)) == ([], None)  # It may be a migration.
    world.wait(6)
    assert "no such column" in error(world)
    agent.database.execute("ALTER TABLE message RENAME COLUMN changed TO time_updated")
    world.wait(1)
    assert (len(world.rows), error(world)) == (1, None)


def test_a_file_that_is_no_database_is_reported_at_the_first_look(world, agent):
    agent.database.close()
    agent.path.write_text("Not a database. " * 100)
    world.start()
    assert (world.rows, error(world)) == ([], "file is not a database")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it is polled")
def test_a_flurry_of_writes_brings_two_hints_and_our_reads_bring_none(home):
    async def hints(agent):
        received, scanner, sentinel = (
            asyncio.Queue(),
            world_scanner(),
            agent.path.parent / "last.db",
        )
        watcher = system_watcher(received.put_nowait, Notices())
        root = str(agent.path.parent)
        scanner.set_roots(
            [Root("opencode", root), Root("opencode", root, str(sentinel))], Instant(0)
        )
        watcher.watch(scanner.watches)
        agent.prompt()
        agent.finish()
        paths = []
        while len(paths) < 4:
            paths.append(await received.get())
            scanner.for_each_profile(
                lambda profile: profile.hint(paths[-1], Instant(agent.clock()))
            )
            scanner.refresh(Instant(agent.clock()))
            if len(paths) == 2:
                sentinel.touch()  # Any hint that a read caused would come before this one's last.
        watcher.close()
        return list(map(os.path.basename, paths)), len(scanner.sessions)

    with OpenCode(home) as agent:
        assert asyncio.run(hints(agent)) == (["opencode.db-wal"] * 2 + ["last.db"] * 2, 1)
