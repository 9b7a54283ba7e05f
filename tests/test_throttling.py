"""Agents that only work on are listed twice a second, and nothing else waits for that."""

import pytest

from tests.support.world import World
from yourturn.leases.values import Mute
from yourturn.monitor.tick import THROTTLE_INTERVAL


@pytest.fixture
def world(home):
    with World(home, ["claude"], polling=False) as world:
        yield world


def tell(world, agent):
    world.hint(agent.claim)
    world.hint(agent.transcript)


def run(world, agent, command):
    agent.call("Bash", command=command)
    tell(world, agent)


@pytest.fixture
def agent(world):
    """Its first command is listed, and its second waits."""
    (agent := world.claude()).prompt()
    tell(world, agent)
    world.wait()
    run(world, agent, "make one")
    world.wait(0.1)
    agent.result()
    run(world, agent, "make two")
    assert world.rows[0]["activity"] == "make one"
    return agent


def test_the_last_change_is_listed_with_no_further_event(world, agent):
    world.wait(THROTTLE_INTERVAL)
    assert world.rows[0]["activity"] == "make two"


def test_the_end_of_the_turn_does_not_wait(world, agent):
    agent.result()
    agent.finish()
    tell(world, agent)
    assert (world.rows[0]["need"], world.rows[0]["phase"]) == ("finished", "pending")


def test_an_exit_does_not_wait(world, agent):
    agent.exit()
    tell(world, agent)
    assert world.rows[0]["alive"] is False


def test_a_new_session_does_not_wait(world, agent):
    (other := world.claude("blog")).prompt()
    tell(world, other)
    assert len(world.rows) == 2


def test_a_command_does_not_wait(world, agent):
    world.tick(Mute(60))
    assert (world.snapshot.muted, world.rows[0]["activity"]) == (True, "make two")


def test_a_clock_that_is_set_back_holds_nothing_up(world, agent):
    world.set_clock(-3)
    world.tick()
    assert world.rows[0]["activity"] == "make two"


def test_a_withdrawal_does_not_wait(world, agent):
    (other := world.claude("blog")).prompt()
    other.finish()
    tell(world, other)
    world.wait()
    assert len(world.shown) == 1
    for command in ("make three", "make four"):
        agent.result()
        run(world, agent, command)
    other.prompt()
    tell(world, other)
    assert world.shown == []
