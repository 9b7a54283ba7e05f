"""When a notice is announced on the desktop, and when it ends."""

from math import inf
from types import SimpleNamespace

import pytest

from tests.support.world import World
from yourturn.notices import ONE_OFF_DURATION, Notices
from yourturn.sources import Source
from yourturn.terms import Notice, Severity, Topic


@pytest.fixture
def clock():
    return SimpleNamespace(now=0.0)


@pytest.fixture
def notices(clock):
    return Notices(clock=lambda: clock.now)


def notice(severity, cause="It is down."):
    return Notice(Topic.HOST, severity, cause, "Start it.", "box")


def announced(notices, clock, until):
    """Lets time pass as the monitor would, and returns the number and time of each announcement."""
    found = {}
    while True:
        wait = notices.update()
        found = dict.fromkeys(notices.announced, clock.now) | found
        if clock.now + wait > until:
            clock.now = until
            return found
        clock.now += wait


@pytest.mark.parametrize(
    ("severity", "times"),
    [(Severity.INFO, {}), (Severity.WARNING, {1: 20}), (Severity.ERROR, {1: 0})],
)
def test_what_may_cost_an_alert_is_announced_within_a_minute(notices, clock, severity, times):
    notices.post(notice(severity))
    assert announced(notices, clock, 3600) == times
    assert (notices.current, notices.update()) == ((notice(severity),), inf)


def test_a_warning_that_passes_is_not_announced(notices, clock):
    notices.post(notice(Severity.WARNING))
    assert announced(notices, clock, 19) == {}
    notices.clear(Topic.HOST, "box")
    assert announced(notices, clock, 3600) == {}


def test_new_words_for_one_trouble_neither_delay_nor_repeat_its_announcement(notices, clock):
    found = {}
    for number in range(1, 9):
        notices.post(notice(Severity.WARNING, f"Try {number} failed."))
        found = announced(notices, clock, 10 * number) | found
    assert found == {1: 20}


def test_a_trouble_that_returns_is_announced_again_and_one_that_flaps_only_if_it_lasts(
    notices, clock
):
    found = {}
    for start, lasting in ((0, 5), (100, 5), (200, 5), (300, 5), (400, 90), (9000, 5)):
        clock.now = start
        notices.post(notice(Severity.ERROR))
        found |= announced(notices, clock, start + lasting)
        notices.clear(Topic.HOST, "box")
    assert list(found.values()) == [0, 100, 200, 440, 9000]


class FailingSource(Source):
    task, failures = "Listening", 1

    def __init__(self):
        self.sessions = {}

    def hint(self, paths, now):
        self.failures -= 1
        if self.failures >= 0:
            raise ZeroDivisionError

    def update(self, below, changed):
        return set()


@pytest.mark.parametrize(("failures", "stands"), [(1, False), (10_000, True)])
def test_the_notice_of_one_passing_fault_ends_and_that_of_a_lasting_one_stays(
    home, failures, stands
):
    with World(home, ["claude"]) as world:
        (source := FailingSource()).failures = failures
        world.sources = lambda: [source]
        world.start()
        assert [each.topic for each in world.snapshot.notices] == [Topic.BUG]
        world.wait(3 * ONE_OFF_DURATION)
        assert bool(world.snapshot.notices) is stands
