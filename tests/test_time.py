"""Long waits, restarts, and a wall clock that is set, through real files and a real ledger."""

from math import inf
from types import SimpleNamespace

import pytest

from tests.support.world import World, snapshot_of
from yourturn.cli.history import _needs
from yourturn.leases.values import Acknowledge, Mute, Snooze
from yourturn.sources.reports import Reports
from yourturn.state.ledger import read_journal, read_memory
from yourturn.system import clock

MINUTE, HOUR, DAY = 60, 3600, 86_400


@pytest.fixture
def world(home):
    """It hears no events and does not poll, so that days pass quickly. `sync` stands in."""
    with World(home, ["claude", "codex", "opencode"], polling=False) as world:
        world.sources = lambda: [Reports(home / "reports")]
        world.start()
        yield world


def sync(world):
    for watch in world.tracker.scanner.watches:
        world.tracker.hint(watch.path)
    world.hint(world.home / "reports")
    world.wait()


def sleep(world, seconds):
    world.now += seconds
    world.tick()
    world.wait()


@pytest.fixture(params=["a transcript", "a database", "a report"])
def agent(request, world):
    """One with no process to be seen, at work."""

    def report(state):
        (folder := world.home / "reports").mkdir(exist_ok=True)
        (folder / "draft").write_text(
            f'{{"version": 1, "provider": "make", "session": "1", "state": "{state}", '
            f'"project": "/shop", "at": {world.now}, "since": {world.now}}}'
        )
        (folder / "draft").replace(folder / "make.json")

    agent = {
        "a transcript": lambda: world.claude(registry=False),
        "a database": world.opencode,
        "a report": lambda: SimpleNamespace(
            prompt=lambda: report("working"), finish=lambda: report("finished")
        ),
    }[request.param]()
    agent.prompt()
    sync(world)
    return agent


@pytest.fixture
def lease(world, agent):
    agent.finish()
    sync(world)
    (member,) = world.shown
    return member.lease


def hold(kind, lease, seconds):
    return Snooze((lease,), seconds) if kind == "snooze" else Mute(seconds)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("kind", ["snooze", "mute"])
def test_a_snooze_or_a_mute_keeps_its_session_however_long(world, lease, kind, restarts):
    world.tick(hold(kind, lease, 3 * DAY))
    for _ in range(2):
        sleep(world, DAY)
        if restarts:
            world.start()
        assert ([row["lease"] for row in world.rows], world.shown) == ([lease], [])
    sleep(world, DAY)
    assert [member.lease for member in world.shown] == [lease]
    world.wait(21 * MINUTE)
    assert (world.shown, world.rows) == ([], [])


@pytest.mark.parametrize("step", [-2 * HOUR, DAY])
@pytest.mark.parametrize("kind", ["snooze", "mute"])
def test_a_snooze_or_a_mute_ends_on_time_though_the_clock_is_set(world, lease, kind, step):
    world.tick(hold(kind, lease, 8))
    world.set_clock(step)
    world.wait(7.9)
    assert not world.shown
    world.wait(0.2)
    assert [member.lease for member in world.shown] == [lease]


@pytest.mark.parametrize("noticed", [True, False])
def test_a_mute_ends_on_time_though_the_clock_is_set_back_around_a_restart(world, lease, noticed):
    world.tick(Mute(MINUTE))
    world.set_clock(-2 * HOUR)
    if noticed:
        world.tick()
    world.start()
    world.wait(MINUTE + 1)
    assert [member.lease for member in world.shown] == [lease]


@pytest.mark.parametrize("expired", [False, True])
def test_a_clock_that_is_a_day_ahead_for_a_moment_changes_nothing(world, lease, expired):
    world.wait(21 * MINUTE * expired)
    before = world.rows, world.shown, len(world.events)
    for step in (DAY, -DAY):
        world.set_clock(step)
        world.tick()
        sync(world)
    assert (world.rows, world.shown, len(world.events)) == before


@pytest.mark.parametrize("step", [-2 * HOUR, DAY])
def test_history_keeps_its_order_and_its_lengths_though_the_clock_is_set(world, step):
    def finished(project):
        (agent := world.claude(project, registry=False)).prompt()
        agent.finish()
        sync(world)
        return agent

    first = finished("first")
    world.set_clock(step)
    world.tick()
    world.wait(MINUTE)
    world.tick(Acknowledge((world.shown[0].lease,)))
    world.start()
    second, ledger = finished("second"), world.home / "ledger.sqlite"
    needs = _needs(read_journal(ledger), read_memory(ledger)).values()
    assert [(need["session"], need["lasted"]) for need in needs] == [
        (first.id, pytest.approx(MINUTE + 3, abs=1)),
        (second.id, None),
    ]


def test_a_turn_that_was_seen_to_begin_and_ended_unwatched_is_unread(world, agent):
    world.stop()
    agent.finish()
    world.now += 3
    world.start()
    world.wait()
    assert ([row["unread"] for row in world.rows], world.shown) == ([True], [])
    world.start()
    assert ([row["unread"] for row in world.rows], world.alerts) == ([True], [])


@pytest.mark.parametrize("prompts", [0, 1])
def test_status_knows_so_too_with_no_monitor_unless_another_turn_has_followed(world, prompts):
    (agent := world.claude()).prompt()
    sync(world)
    world.stop()
    memory = read_memory(world.home / "ledger.sqlite")
    for _ in range(prompts):
        agent.finish()
        world.now += 5
        agent.prompt()
    agent.finish()
    world.now += 3
    world.start()
    (view,) = snapshot_of(world.tracker.sessions.values(), world.now, memory).sessions
    assert view.unread is world.rows[0]["unread"] is (not prompts)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("late", [0, 25 * MINUTE])
def test_a_weekly_limit_alerts_once_at_its_reset_or_on_waking(world, late, restarts):
    (agent := world.claude(registry=False)).prompt()
    resets_at = world.now + 5 * DAY
    agent.fail("You've hit your limit", quotaLimits={"status": "rejected", "resetsAt": resets_at})
    sync(world)
    sleep(world, 2 * DAY)
    if restarts:
        world.start()
    sleep(world, resets_at + late - world.now)
    assert [member.need.is_reset for member in world.shown] == [True]
    world.wait(HOUR)
    assert world.alerts == ["error", "error"]


def test_a_mute_without_end_stays_so_when_the_clock_is_set(world, lease):
    world.tick(Mute(inf, "shop"))
    world.set_clock(-HOUR)
    world.tick()
    assert world.snapshot.muted_projects == {"shop": None}


def test_the_steady_clock_counts_sleep_and_ignores_the_wall_clock(monkeypatch):
    machine = SimpleNamespace(wall=1000.0, uptime=50.0)
    monkeypatch.setattr(clock, "time", SimpleNamespace(time=lambda: machine.wall))
    monkeypatch.setattr(clock, "_uptime", lambda: machine.uptime)
    now, readings = clock._Clock().now, []
    for wall, uptime in ((1010, 60), (9010, 8060), (10, 8061), (10.0625, 8061)):
        machine.wall, machine.uptime = wall, uptime
        readings.append(now().steady)
    assert readings == [1010, 9010, 9011, 9011.0625]


def test_a_turn_that_ended_between_two_settings_of_the_clock_alerts(world):
    claude = world.claude()
    claude.prompt()
    sync(world)
    world.set_clock(-7200)
    sync(world)
    claude.finish()
    world.set_clock(180)
    sync(world)
    assert world.alerts == ["finished"]


def test_a_dialog_from_while_the_clock_was_behind_keeps_its_card_after_a_restart(world):
    """It is dated before its own process began, and so could pass for an earlier process's."""
    (agent := world.claude()).prompt()
    sync(world)
    world.set_clock(-HOUR)
    sync(world)
    agent.ask_approval()
    world.set_clock(HOUR)
    sync(world)
    assert len(world.shown) == 1
    world.start()
    assert ([event["reason"] for event in world.named("withdrawn")], len(world.shown)) == ([], 1)
