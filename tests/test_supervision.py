"""A fault of our own in a long-lived task is told, and the task begins again."""

import asyncio
import sys
from pathlib import Path

import pytest

from tests.codex_daemon.daemon import Daemon
from tests.support.waiting import until
from yourturn.notices import Notices
from yourturn.settings import Host
from yourturn.sinks import Stop
from yourturn.sinks.desktop import island
from yourturn.sources.codex_daemon import protocol
from yourturn.sources.codex_daemon.connection import ConnectionState, Listener
from yourturn.sources.hosts import wire
from yourturn.sources.hosts.follower import Follower
from yourturn.sources.hosts.link import Timeouts
from yourturn.sources.hosts.mirror import Mirror
from yourturn.terms import Instant


def failing_once(function):
    faults = [KeyError("a secret")]

    def failing(*arguments):
        if faults:
            raise faults.pop()
        return function(*arguments)

    return failing


def saying(text):
    return sys.executable, "-u", "-c", f"import sys; print({text!r}); sys.stdin.read()"


async def soon(condition):
    await asyncio.to_thread(until, condition)


@pytest.fixture
def messages():
    return []


@pytest.fixture
def notices(messages):
    return Notices(messages.append)


def test_a_host_is_followed_again(notices, messages):
    feed = wire.encode(wire.Hello(wire.FORMAT), wire.Heartbeat(1)).decode()
    mirror, batches = Mirror(Host("box", command=saying(feed)), (), Instant(0)), []
    mirror.apply = failing_once(lambda batch, now: batches.append(batch))

    async def follow():
        follower = Follower(mirror, notices, lambda: None, Timeouts())
        await soon(lambda: batches)
        follower.stop()
        await asyncio.wait([follower.task])

    asyncio.run(follow())
    assert messages[0].startswith("Following box failed (KeyError in ")
    assert ("secret" in messages[0], batches[0].is_first, notices.current) == (False, True, ())


@pytest.mark.skipif(sys.platform == "win32", reason="needs unix sockets")
def test_the_codex_daemon_is_heard_again(home, notices, messages, monkeypatch):
    monkeypatch.setattr(protocol, "fold", failing_once(protocol.fold))
    contacts = []

    async def listen():
        listener = Listener(str(home / ".codex"), notices, lambda: contacts.append(listener.state))
        listener.connect_if_present()
        await soon(lambda: ConnectionState.LISTENING in contacts)

    with Daemon(home / ".codex") as daemon:
        daemon.start()
        asyncio.run(listen())
    assert contacts == [
        ConnectionState.CONNECTING,
        ConnectionState.UNUSABLE,
        ConnectionState.LISTENING,
    ]
    assert messages[0].startswith("Listening to Codex's daemon failed (KeyError in ")


def run_island(notices, on_request, failures, condition, monkeypatch):
    monkeypatch.setattr(island, "command", lambda place: saying('{"type":"quit"}'))

    async def run():
        child = island.Island(Path("place"), notices, on_request, failures.append)
        await soon(condition)
        await child.close()

    asyncio.run(run())


def test_the_island_is_started_again(notices, messages, monkeypatch):
    requests, failures = [], []
    run_island(notices, failing_once(requests.append), failures, lambda: requests, monkeypatch)
    assert (requests, failures) == ([Stop()], [])
    assert messages[0].startswith("The island failed (KeyError in ")


def test_an_island_that_keeps_failing_gives_way_to_notifications(notices, monkeypatch):
    failures = []
    run_island(notices, lambda request: int("x"), failures, lambda: failures, monkeypatch)
    assert failures == ["it keeps failing, and `yourturn logs` has the details"]
