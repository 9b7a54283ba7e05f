"""What OpenCode 2's rows mean, beyond what the tapes show."""

import json
import uuid

import pytest

from tests.support.fake_agents import open_database

SCHEMA = """
    CREATE TABLE IF NOT EXISTS session_v2 (id PRIMARY KEY, parent_id, fork_session_id, directory,
        title, version, agent, revert, time_created, time_updated, time_busy, time_idle,
        time_archived);
    CREATE TABLE IF NOT EXISTS session_message (id PRIMARY KEY, session_id, type, seq,
        time_created, time_updated, data);
    CREATE INDEX IF NOT EXISTS by_seq ON session_message (session_id, seq);
    CREATE INDEX IF NOT EXISTS by_type ON session_message (session_id, type, seq);
"""


class OpenCode2:
    """One session, in a database with the columns that the monitor reads."""

    def __init__(self, world, name=None, **columns):
        self.world, self.id, self.seq = world, name or f"ses_{uuid.uuid4().hex}", 0
        self.database = open_database(world.home / ".local/share/opencode/opencode.db")
        world.callback(self.database.close)
        self.database.executescript(SCHEMA)
        self.database.execute("INSERT INTO session_v2 (id) VALUES (?)", [self.id])
        dates = {"time_created": self.now, "time_updated": self.now}
        self.set(**dates | {"directory": "/code/shop", "version": "2.2.5"} | columns)

    @property
    def now(self):
        return int(self.world.now * 1000)

    def set(self, **columns):
        changes = ", ".join(f"{name} = :{name}" for name in columns)
        query = f"UPDATE session_v2 SET {changes} WHERE id = :id"
        self.database.execute(query, columns | {"id": self.id})

    def add(self, kind, at=None, **data):
        self.seq, at = self.seq + 1, at or self.now
        row = f"{self.id}_{self.seq}", self.id, kind, self.seq, at, at, json.dumps(data)
        self.database.execute("INSERT INTO session_message VALUES (?,?,?,?,?,?,?)", row)

    def prompt(self):
        self.set(time_updated=self.now, time_busy=self.now)
        self.add("user", text="Fix the cart", files=[], agents=[])

    def call(self, tool, **arguments):
        state = {"status": "running", "input": arguments, "metadata": {}}
        call = {"type": "tool", "id": "call", "name": tool, "state": state}
        self.add("assistant", content=[call | {"time": {"ran": self.now}}])

    def answer(self, text="Fixed.", at=None):
        content = [{"type": "text", "text": text}]
        self.add("assistant", at, content=content, time={"completed": at or self.now})

    def idle(self, outcome="succeeded", **more):
        self.set(time_idle=self.now)
        self.add("idle", outcome=outcome, **more)

    def finish(self, text="Fixed."):
        self.answer(text)
        self.idle()


@pytest.fixture
def agent(world):
    agent = OpenCode2(world)
    agent.prompt()
    world.wait(1)
    return agent


def states(world):
    return [row["state"] for row in world.rows]


def test_an_answer_alerts_only_once_the_session_is_idle(world, agent):
    agent.answer()
    world.wait(10)
    assert (world.alerts, states(world)) == ([], ["working"])
    agent.idle()
    world.wait()
    [member] = world.shown
    assert (member.session.title, member.need.preview) == ("Fix the cart", "Fixed.")


def test_a_slow_command_is_silent_and_its_session_says_that_approvals_are_unseen(world, agent):
    agent.call("shell", command="make")
    world.wait(10)
    [session] = world.tracker.sessions.values()
    assert (world.alerts, session.activity.preview) == ([], "make")
    assert "approval" in session.detection_gaps[0].what


def test_a_subagents_question_alerts_under_its_parent(world, agent):
    child = OpenCode2(world, parent_id=agent.id)
    child.prompt()
    child.call("question", questions=[{"question": "Which?"}])
    world.wait()
    assert [(m.session.id, m.need.preview) for m in world.shown] == [(agent.id, "Which?")]


def test_a_second_question_alerts_although_the_model_reuses_its_id(world, agent):
    for _ in range(2):
        agent.call("question", questions=[{"question": "Which?"}])
        world.wait(10)
    assert world.alerts == ["question"] * 2


def test_an_undo_answers_the_turn_and_the_idle_of_a_redo_is_no_new_one(world, agent):
    agent.finish()
    world.wait()
    agent.set(revert="{}")
    world.wait()
    assert world.shown == []
    agent.set(revert=None, time_busy=agent.now)
    agent.idle()
    world.wait()
    assert (world.alerts, world.shown) == (["finished"], [])


@pytest.mark.parametrize("kind", ["shell", "compaction"])
def test_the_persons_own_command_answers_the_turn(world, agent, kind):
    agent.finish()
    world.wait()
    agent.add(kind, reason="manual")
    agent.idle()
    world.wait()
    assert (world.alerts, states(world)) == (["finished"], ["idle"])


def test_a_turn_begins_with_its_first_message_and_not_with_the_busy_mark(world, agent):
    """A process is bound as a turn begins, and would be sought by the date of the prompt before."""
    agent.finish()
    world.wait()
    agent.set(time_busy=agent.now)
    world.wait(1)
    assert states(world) == ["waiting"]
    agent.add("synthetic")
    world.wait(1)
    assert states(world) == ["working"]


def test_bookkeeping_changes_nothing_and_a_new_type_is_counted(world, agent):
    agent.add("compaction", reason="auto")
    agent.finish()
    agent.add("model-switched")
    world.wait()
    assert (len(world.shown), world.skipped) == (1, 0)
    agent.add("hologram")
    world.wait()
    assert (world.alerts, len(world.shown), world.skipped) == (["finished"], 1, 1)


@pytest.mark.parametrize("headless", [False, True])
def test_a_headless_run_is_opt_in(world, headless):
    world.start(headless=headless)
    run = OpenCode2(world, time_busy=1)
    run.add("user", text="Fix the cart", files=[])
    run.finish()
    world.wait()
    assert world.alerts == ["finished"] * headless


def test_a_step_over_16_mib_costs_no_alert(world, agent):
    agent.finish("x" * 17 * 2**20)
    world.wait()
    assert world.alerts == ["finished"]


class TestAnUpgradedDatabase:
    @pytest.fixture
    def both(self, world):
        old = world.opencode()
        old.prompt()
        old.finish()
        then = old.now
        world.wait(30)
        copy = OpenCode2(world, old.id, version="1.19.5", time_created=then, time_updated=then)
        copy.add("user", then, text="Fix the cart")
        copy.answer(at=then)
        copy.add("system", then)
        world.wait()
        return old, copy

    def test_the_copy_is_listed_once_and_leaves_the_card_as_it_was(self, world, both):
        assert (world.alerts, len(world.shown), len(world.rows)) == (["finished"], 1, 1)

    def test_a_copy_that_is_only_renamed_is_not_at_work(self, world, both):
        both[1].set(title="Cart", time_updated=both[1].now)
        world.wait()
        assert (world.alerts, states(world)) == (["finished"], ["idle"])

    def test_either_version_can_go_on_with_it(self, world, both):
        for number, version in enumerate([*reversed(both)] * 2):
            version.prompt()
            world.wait(10)
            assert world.shown == []
            version.finish(f"Answer {number}.")
            world.wait()
            assert [member.need.preview for member in world.shown] == [f"Answer {number}."]

    def test_old_tables_that_no_longer_fit_cost_nothing(self, world, both):
        old, copy = both
        copy.prompt()
        old.database.execute("ALTER TABLE message DROP COLUMN time_updated")
        copy.finish("New.")
        world.wait(30)
        assert ([member.need.preview for member in world.shown], world.messages) == (["New."], [])
