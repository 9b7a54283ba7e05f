"""Large databases, and those whose tables are not the ones that we know."""

import os
import sqlite3

import pytest

from tests.support.fake_agents import open_database
from yourturn.providers import PROVIDERS
from yourturn.scan import sql


@pytest.fixture
def agent(world):
    agent = world.opencode()
    agent.prompt()
    agent.finish()
    world.wait()
    assert len(world.shown) == 1
    return agent


def faults(world):
    profiles = world.tracker.scanner.profiles.values()
    symptoms = [profile.symptom.what for profile in profiles if profile.symptom]
    return [why for profile in profiles for why in profile.faults.values()] + symptoms


def fill(database, table, columns, count):
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"
    database.execute(f"{numbers} INSERT INTO {table} SELECT {columns} FROM n")


class TestCost:
    @pytest.fixture(autouse=True)
    def small_budget(self, monkeypatch):
        """A query that so much as visits each of 30,000 rows is then stopped."""
        monkeypatch.setattr(sql, "_MAX_STEPS", 30_000)

    def test_a_fork_is_read_without_visiting_other_sessions_messages(self, world, agent):
        fill(agent.database, "session", "i, NULL, '', '', '', NULL, 1, 1, NULL, NULL", 300)
        fill(agent.database, "message", "i, i % 300, i, i, '{}'", 30_000)
        fork = world.opencode()
        fork.database.execute("UPDATE session SET title = 'A (fork #1)' WHERE id = ?", [fork.id])
        fork.database.execute(
            """INSERT INTO message SELECT id || 'copy', ?, time_created, time_updated, data
            FROM message WHERE session_id = ?""",
            [fork.id, agent.id],
        )
        fork.prompt()
        fork.finish()
        world.wait()
        assert ([member.session.id for member in world.shown], faults(world)) == ([fork.id], [])

    def test_a_costly_session_is_reported_and_drops_no_other(self, world, agent):
        costly = world.opencode()
        costly.prompt()
        costly.step()
        fill(agent.database, "part", f"i, '{costly.id}_000003', 1, '{{}}'", 30_000)
        world.wait(10)
        assert [member.session.id for member in world.shown] == [agent.id]
        assert sorted(row["state"] for row in world.rows) == ["unknown", "waiting"]
        assert len(faults(world)) == 1
        costly.finish()
        world.wait()
        assert (len(world.shown), faults(world)) == (2, [])


def test_a_session_whose_query_failed_is_tried_again_unasked(world, agent, monkeypatch):
    other, records = world.opencode(), sql.Reader.records

    def failing(reader, query, **values):
        if values["session"] == other.id:
            raise sqlite3.OperationalError("disk I/O error")
        return records(reader, query, **values)

    with monkeypatch.context() as patch:
        patch.setattr(sql.Reader, "records", failing)
        other.prompt()
        other.finish()
        world.wait()
        assert [member.session.id for member in world.shown] == [agent.id]
    world.wait(15)
    assert (len(world.shown), faults(world)) == (2, [])


class TestNoKnownTables:
    @pytest.fixture
    def path(self, world):
        return world.home / ".local/share/opencode/opencode.db"

    def write(self, path, at):
        database = open_database(path)
        database.executescript("CREATE TABLE IF NOT EXISTS chat (x); INSERT INTO chat VALUES (1)")
        database.close()
        os.utime(path, (at, at))

    @pytest.mark.parametrize("polling", [False, True])
    def test_it_is_reported_once_it_is_written(self, world, path, polling):
        self.write(path, world.now - 3600)
        world.polling = polling
        world.start()
        world.wait(60)
        assert (faults(world), world.messages) == ([], [])
        self.write(path, world.now)
        world.hint(path)
        world.wait(6)
        assert "not understood" in faults(world)[0]
        assert world.messages

    def test_one_look_is_enough_if_it_was_just_written(self, world, path):
        self.write(path, world.now - 30)
        world.start()
        assert "not understood" in faults(world)[0]

    def test_tables_that_are_being_created_at_the_start_are_given_time(self, world, path):
        database = open_database(path)
        database.execute("CREATE TABLE project (id)")
        database.close()
        os.utime(path, (world.now, world.now))
        world.start()
        world.wait(2)
        assert (faults(world), world.messages) == ([], [])
        world.wait(5)
        assert "not understood" in faults(world)[0]


class TestNewTablesBesideOurs:
    def write(self, world, agent, table="chat", times=3):
        for _ in range(times):
            agent.database.execute(f"INSERT INTO {table} VALUES (?, 'secret')", [agent.now])
            world.wait(2)

    @pytest.mark.parametrize(
        "table",
        ["(time_created, data)", "(at, data)", "(at PRIMARY KEY, data) WITHOUT ROWID"],
    )
    def test_writes_to_them_alone_are_reported_until_ours_are_written(self, world, agent, table):
        agent.database.execute(f"CREATE TABLE chat {table}")
        world.wait(60)
        assert faults(world) == []
        self.write(world, agent)
        world.wait(6)
        assert "not understood: chat" in faults(world)[0]
        assert (len(world.shown), bool(world.messages)) == (1, True)
        world.wait(20)
        assert [notice.topic for notice in world.notices.announced.values()] == ["agent_format"]
        agent.prompt()
        world.wait(1)
        assert (faults(world), world.notices.current) == ([], ())

    @pytest.mark.parametrize(("later", "reported"), [(0, True), (3600, False)])
    def test_one_look_is_enough_if_their_rows_are_dated(self, world, agent, later, reported):
        world.stop()
        world.wait(60)
        agent.database.execute("CREATE TABLE chat (time_created, data)")
        self.write(world, agent)
        world.wait(later)
        world.start()
        assert bool(faults(world)) == reported

    def test_harmless_writes_raise_nothing(self, world, agent):
        agent.database.executescript("CREATE TABLE chat (time_created, x); CREATE TABLE kv (a, b)")
        for _ in range(5):
            agent.prompt()
            self.write(world, agent)  # It is written along with ours.
        world.wait(60)
        self.write(world, agent, "kv")  # It is known.
        fill(agent.database, "chat", f"{agent.now}, i", 100)  # It is filled once.
        world.wait(60)
        assert (faults(world), world.messages) == ([], [])

    def test_only_their_row_ids_and_dates_are_read(self, agent):
        agent.database.executescript(
            """CREATE TABLE "a ""b" (token, time_created); INSERT INTO "a ""b" VALUES (7, 5000)"""
        )
        kept = PROVIDERS["opencode"].transcripts
        refused = pytest.raises(sql.UnreadableError, match="prohibited")
        with refused, sql.reading(str(agent.path), kept.tables) as reader:
            ends = reader.table_ends(kept.tables | kept.other_tables, kept.date_columns)
            assert ends == {'a "b': (1, (5.0,))}
            reader.rows('SELECT token FROM "a ""b"')
