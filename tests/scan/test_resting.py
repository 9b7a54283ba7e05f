"""Where events miss what is appended to an open file, polling lasts only while an agent is live."""

import shutil
import subprocess
import sys
from unittest import mock

import psutil
import pytest

from tests.support.world import World
from tests.support.writing import append
from yourturn.providers import PROVIDERS
from yourturn.scan.events import Watcher
from yourturn.sources.tracker import MAINTENANCE_INTERVAL, POLL_GRACE, POLL_INTERVAL
from yourturn.system import processes

HOUR = 3600


@pytest.fixture
def world(home):
    """The agents that the developer may be running are not seen."""
    names = processes.names

    def own_names():
        own = {child.pid for child in psutil.Process().children()}
        return {pid: each for pid, each in names().items() if pid in own}

    with (
        mock.patch.object(Watcher, "needs_no_polling", False),
        mock.patch.object(processes, "names", own_names),
        World(home, polling=False) as world,
    ):
        yield world


def rests(world):
    world.wait(POLL_GRACE + 2 * MAINTENANCE_INTERVAL)
    return world.deadline > world.now + HOUR


def test_an_event_starts_the_polling_and_the_last_agents_exit_ends_it(world):
    assert rests(world)
    agent = world.codex()
    agent.prompt()
    world.hint(agent.transcript)
    assert not rests(world)
    agent.finish()  # This raises no event.
    world.wait()
    assert world.alerts == ["finished"]
    agent.close()
    assert rests(world)


@pytest.mark.skipif(sys.platform != "linux", reason="it gives a program another name")
def test_an_agent_that_has_no_session_yet_keeps_it_polling(world):
    (world.home / PROVIDERS["opencode"].root).mkdir(parents=True)
    with subprocess.Popen(
        [shutil.copy("/bin/cat", world.home / "opencode")], stdin=subprocess.PIPE
    ):
        world.start()
        assert not rests(world)
        assert world.deadline <= world.now + POLL_INTERVAL
    assert rests(world)


def test_a_long_silent_turn_whose_process_is_out_of_sight_still_alerts(world):
    path = world.home / ".cursor/projects/shop/agent-transcripts/one/one.jsonl"
    append(world, path, {"role": "user", "message": {"content": "Build it"}}, wait=600)
    with mock.patch.object(world, "hint"):
        append(
            world, path, {"type": "turn_ended", "status": "success"}, wait=MAINTENANCE_INTERVAL + 3
        )
    assert world.alerts == ["finished"]


@pytest.mark.parametrize("why", ["setting", "fault", "has_remote_folders"])
def test_where_no_event_would_start_it_again_polling_never_ends(world, why):
    world.polling = why == "setting"
    with mock.patch.object(Watcher, why, "So it is.", create=True):
        world.start()
        assert not rests(world)
        agent = world.codex()
        agent.prompt()
        agent.finish()
        world.wait()
    assert world.alerts == ["finished"]
