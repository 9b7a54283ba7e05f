"""The tracker with real file events, during a tick so long that the event loop hears none."""

import asyncio
import contextlib
import sys
import time

import pytest

from tests.support.fake_agents import Claude, Codex
from yourturn.notices import Notices
from yourturn.scan.events import Watch
from yourturn.scan.profile import Root
from yourturn.settings import Settings
from yourturn.sources.tracker import LIVENESS_INTERVAL, Tracker
from yourturn.system import clock
from yourturn.terms import LOCAL, Instant, Liveness, SessionRef

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere files are polled")


@contextlib.asynccontextmanager
async def tracking(home, *own, clock=clock.now):
    roots = [Root(name, str(home / f".{name}")) for name in ("claude", "codex")]
    tracker = Tracker(Notices(), wake=lambda: None, own=own, find=lambda _: roots, clock=clock)
    tracker.configure(Settings())
    tracker.scan_once()
    try:
        yield tracker
    finally:
        await tracker.aclose()


def test_the_read_before_an_alert_takes_in_a_reply_to_another_agent(home):
    async def check(due, answered):
        async with tracking(home) as tracker:
            ref = SessionRef(LOCAL, "codex", answered.id)
            assert tracker.sessions[ref].need
            answered.prompt()
            observation = tracker.recheck({SessionRef(LOCAL, "claude", due.id)})
            assert ref in observation.changed
            assert not observation.sessions[ref].need

    with Claude(home) as claude, Codex(home) as codex:
        for agent in (claude, codex):
            agent.prompt()
            agent.finish()
        asyncio.run(check(claude, codex))


def test_that_read_finds_a_process_that_was_killed_during_the_tick(home):
    async def check(killed):
        now = time.time()
        async with tracking(home, clock=lambda: Instant(now)) as tracker:
            tracker.set_urgent([ref := SessionRef(LOCAL, "codex", killed.id)])
            assert tracker.sessions[ref].liveness is Liveness.ALIVE
            killed.close()
            now += LIVENESS_INTERVAL
            assert tracker.recheck(set()).sessions[ref].liveness is Liveness.ENDED

    with Codex(home) as codex:
        codex.prompt()
        codex.finish()
        asyncio.run(check(codex))


def test_that_read_leaves_news_of_our_own_files_for_the_next_look(home):
    async def check(settings):
        async with tracking(home, Watch(str(settings))) as tracker:
            assert not tracker.has_file_events
            settings.touch()
            tracker.recheck(set())
            assert tracker.has_file_events
            tracker.observe()
            assert not tracker.has_file_events

    asyncio.run(check(home / "settings.toml"))
