import contextlib
import json

import pytest

from tests.hosts import machines
from tests.support.fake_agents import Claude
from tests.support.programs import require
from tests.support.running import Running, yourturn
from tests.support.waiting import until


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def network(tmp_path, stack, monkeypatch):
    require(**machines.PROGRAMS)
    network = stack.enter_context(machines.Network(tmp_path / "network"))
    monkeypatch.setenv("PATH", network.env["PATH"])  # Whatever a test starts gets this ssh.
    return network


@pytest.fixture
def build(network, home):
    machine = network.add("build")
    network.configure(home)
    return machine


@pytest.fixture
def working(stack):
    """Starts an agent in the middle of a turn."""

    def working(home, *args, **options):
        agent = stack.enter_context(Claude(home, *args, **options))
        agent.prompt()
        return agent

    return working


@pytest.fixture
def listed(home):
    """Waits for `status` to show an agent with these fields."""

    def rows():
        return json.loads(yourturn(home, "status", "--json").stdout)["sessions"]

    def listed(agent, **fields):
        wanted = {"session": agent.id, **fields}.items()
        return until(
            lambda: [row for row in rows() if wanted <= row.items()], lambda: f"{wanted}: {rows()}"
        )[0]

    return listed


@pytest.fixture
def start(home, stack, listed):
    """Starts the monitor, and waits until it sees these agents."""

    def start(*agents, **env):
        monitor = stack.enter_context(Running(home, **env))
        for agent in agents:
            listed(agent)
        return monitor

    return start


@pytest.fixture
def desktop(tmp_path, stack):
    from tests.support import desktop as desktops  # It needs dbus-fast, which only Linux has.

    require(**desktops.PROGRAMS)
    return stack.enter_context(desktops.Desktop(tmp_path / "desktop"))
