"""A fault of our own costs the one session, source or sink that met it, and is told."""

import asyncio
import logging
from pathlib import Path

import pytest

from tests.support.timeline import Timeline
from yourturn import notices
from yourturn.model import Need, Session
from yourturn.notices import Notices
from yourturn.providers import PROVIDERS
from yourturn.scan.profile import Profile
from yourturn.settings import Settings
from yourturn.sinks import Sink, Sinks, Wanted
from yourturn.sources import Source
from yourturn.sources.repositories import Repositories
from yourturn.sources.tracker import POLL_INTERVAL
from yourturn.state import listing
from yourturn.structs import replace
from yourturn.terms import NeedKind, State

SECRET = "the words of a conversation"


@pytest.fixture
def logged():
    lines = []

    class Keep(logging.Handler):
        def emit(self, record):
            lines.append(record.getMessage())

    notices.log.addHandler(handler := Keep())
    yield lines
    notices.log.removeHandler(handler)


def assert_reported(current, logged):
    messages = [notice.message for notice in current]
    assert any("ZeroDivisionError" in each and "yourturn logs" in each for each in messages)
    assert any("test_containment.py" in line for line in logged)
    assert not any(SECRET in text for text in (*messages, *logged))


@pytest.mark.parametrize("part", ["fold", "read"])
@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])
def test_a_provider_that_fails_costs_one_session_until_it_recovers(
    world, monkeypatch, logged, name, part
):
    sound, poisoned = getattr(PROVIDERS[name], part), set()

    def failing(*arguments):
        if any(each in repr(arguments) for each in poisoned):
            raise ZeroDivisionError(SECRET)
        return sound(*arguments)

    monkeypatch.setitem(PROVIDERS, name, replace(PROVIDERS[name], **{part: failing}))
    world.start()
    unlucky, neighbour = getattr(world, name)(), world.claude("blog")
    unlucky.prompt()
    unlucky.finish()
    world.wait()
    assert len(world.shown) == 1

    poisoned.add(unlucky.id)
    unlucky.prompt()
    neighbour.prompt()
    neighbour.finish()
    world.wait()
    assert [member.session.id for member in world.shown] == [neighbour.id]
    assert {row["session"]: row["state"] for row in world.rows}[unlucky.id] == "unknown"
    assert_reported(world.snapshot.notices, logged)
    assert [notice.cure[:27] for notice in world.snapshot.notices] == [
        "The fault is yourturn's own"
    ]

    poisoned.clear()
    unlucky.prompt()
    unlucky.finish()
    world.wait()
    assert (len(world.shown), world.snapshot.notices) == (2, ())


@pytest.mark.parametrize("part", ["recheck", "refresh"])
def test_a_last_reading_that_fails_shows_nothing_and_is_tried_again(
    world, monkeypatch, logged, part
):
    sound = getattr(Profile, part)

    def failing(profile, *arguments):
        if profile.provider.name == "claude":
            raise ZeroDivisionError(SECRET)
        return sound(profile, *arguments)

    unlucky, neighbour = world.claude(), world.codex("blog")
    for agent in (unlucky, neighbour):
        agent.prompt()
        agent.finish()
    world.wait(POLL_INTERVAL)
    assert (len(world.named("pending")), world.shown) == (2, [])
    with monkeypatch.context() as patch:
        patch.setattr(Profile, part, failing)
        world.wait(10)
    assert [member.session.id for member in world.shown] == [neighbour.id]
    assert_reported(world.snapshot.notices, logged)
    world.wait()
    assert len(world.shown) == 2
    unlucky.prompt()
    world.wait()
    assert world.snapshot.notices == ()


class FlakySource(Source):
    task = "Listening"

    def __init__(self, now):
        need = Need(NeedKind.APPROVAL, "turn", now, dialog=True)
        session = Session("job", "1", "/job", State.WAITING, now, now, need)
        self.sessions, self.fails, self._new = {session.ref: session}, False, {session.ref}

    def hint(self, paths, now):
        self._check()

    def update(self, below, changed):
        self._check()
        new, self._new = self._new, set()
        return new

    def _check(self):
        if self.fails:
            raise ZeroDivisionError(SECRET)


def test_a_source_that_fails_loses_its_cards_and_gets_them_back_in_silence(world, logged):
    source = FlakySource(world.now + 1)
    world.sources = lambda: [source]
    world.start()
    world.wait()
    source.fails = True
    (agent := world.claude()).prompt()
    agent.finish()
    world.wait()
    assert [member.session.id for member in world.shown] == [agent.id]
    assert_reported(world.snapshot.notices, logged)
    source.fails = False
    world.wait()
    assert (len(world.shown), world.alerts) == (2, ["approval", "finished"])
    assert world.snapshot.notices == ()


def test_a_source_that_fails_to_read_again_shows_nothing_until_it_can(world, monkeypatch, logged):
    source = FlakySource(world.now + 1)
    world.sources = lambda: [source]
    with monkeypatch.context() as patch:
        patch.setattr(source, "recheck", lambda refs, now: 1 / 0)
        world.start()
        world.wait(10)
    assert world.shown == []
    assert_reported(world.snapshot.notices, logged)
    world.wait()
    assert (world.alerts, world.snapshot.notices) == (["approval"], ())


def test_a_source_that_only_adds_a_branch_holds_no_alert_back_by_failing(world, monkeypatch):
    source = Repositories()
    monkeypatch.setattr(source, "recheck", lambda refs, now: 1 / 0)
    world.sources = lambda: [source]
    world.start()
    agent = world.claude()
    (git := Path(agent.project, ".git")).mkdir(parents=True)
    (git / "HEAD").write_text("ref: refs/heads/main\n")
    agent.prompt()
    agent.finish()
    world.wait()
    assert (world.alerts, len(source.sessions), len(world.snapshot.notices)) == (["finished"], 1, 1)


def test_a_session_that_cannot_be_listed_still_alerts_and_hides_no_other(
    world, monkeypatch, logged
):
    view_of = listing.view_of

    def failing(session, *rest):
        if session.project.endswith("shop"):
            raise ZeroDivisionError(SECRET)
        return view_of(session, *rest)

    monkeypatch.setattr(listing, "view_of", failing)
    for agent in (world.claude("shop"), world.claude("blog")):
        agent.prompt()
        agent.finish()
    world.wait()
    assert (len(world.shown), [row["place"] for row in world.rows]) == (2, ["blog"])
    assert_reported(world.snapshot.notices, logged)


class Recorder(Sink):
    def __init__(self, task, fails=False):
        self.task, self.fails, self.received = task, fails, []

    def _receive(self, what):
        self.received.append(what)
        if self.fails:
            raise ZeroDivisionError(SECRET)

    def show(self, wanted):
        self._receive("show")

    def on_events(self, events, wanted):
        self._receive(events[0].name)

    def note(self, message):
        self._receive(message)

    async def close(self):
        self._receive("close")


def test_a_sink_that_fails_stops_no_other_and_is_announced_once(logged):
    (t := Timeline()).finish("a")
    notices, broken, sound = (
        Notices(),
        Recorder("Lighting the lamp", fails=True),
        Recorder("Showing"),
    )
    sinks = Sinks([broken, sound], notices)
    for _ in range(2):
        sinks.show(Wanted(Settings()))
        notices.update()
    assert_reported(notices.current, logged)
    assert (list(notices.announced), notices.announced[1].subject) == ([1], "Lighting the lamp")
    broken.fails = False
    sinks.show(Wanted(Settings()))
    assert notices.current == ()
    broken.fails = True
    sinks.on_events(t.events, Wanted(Settings()))
    asyncio.run(sinks.close(but=None))
    assert sound.received == ["show", "show", "show", "pending", "close"]
