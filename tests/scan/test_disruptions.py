"""What the soak has found: a clock that is set, and files that are rewritten."""

import contextlib
import sys

import pytest

from tests.support.world import World
from yourturn.sources.tracker import Tracker

HOUR = 3600
links = pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")


@pytest.fixture(params=["claude", "codex"])
def agent(request, world):
    agent = getattr(world, request.param)()
    agent.prompt()
    world.wait()
    return agent


def set_back(world):
    world.set_clock(-HOUR)
    world.tick()


def replace(path):
    copy = path.with_suffix(".copy")
    copy.write_bytes(path.read_bytes())
    copy.replace(path)


def test_a_turn_during_which_the_clock_is_set_back_alerts(world, agent):
    set_back(world)
    agent.finish()
    world.wait()
    assert world.alerts == ["finished"]


def test_a_turn_that_ends_before_the_change_of_clock_is_noticed_alerts(world, agent):
    world.set_clock(-HOUR)
    agent.finish()
    world.now += 10
    world.tick()
    world.wait()
    assert world.alerts == ["finished"]


@pytest.mark.parametrize("leap", [-HOUR, HOUR])
def test_a_turn_alerts_though_the_clock_leaps_in_the_middle_of_a_look(world, agent, leap):
    settle = world.tracker.scanner.refresh

    def leap_and_settle(now):
        del world.tracker.scanner.refresh
        world.set_clock(leap)
        agent.finish()
        return settle(now)

    world.tracker.scanner.refresh = leap_and_settle
    world.hint(agent.transcript)
    world.wait()
    assert world.alerts == ["finished"]


@pytest.mark.parametrize("first", ["replaced", "set back", "cut back"])
def test_a_rewritten_file_alerts_again_by_a_clock_that_was_set_back(world, agent, first):
    earlier = agent.transcript.read_bytes()
    agent.prompt()
    world.wait()
    if first == "set back":
        set_back(world)
    if first == "cut back":
        agent.transcript.write_bytes(earlier)
    replace(agent.transcript)
    world.hint(agent.transcript)
    if first != "set back":
        set_back(world)
    agent.prompt()
    agent.finish()
    world.wait()
    assert world.alerts == ["finished"]


def test_a_kill_after_the_clock_was_set_back_withdraws_the_card(world, agent):
    agent.finish()
    world.wait()
    set_back(world)
    assert world.shown
    agent.close()
    world.wait()
    assert [event["reason"] for event in world.named("withdrawn")] == ["closed"]


def test_a_card_expires_on_time_though_the_clock_was_set_back(world, agent):
    agent.finish()
    world.wait()
    set_back(world)
    world.wait(20 * 60 + 1)
    assert [event["reason"] for event in world.named("withdrawn")] == ["expired"]


@pytest.mark.parametrize("left", ["nothing", "an earlier turn", "no file"])
def test_a_card_returns_in_silence_once_its_file_is_whole_again(world, agent, left):
    agent.finish()
    earlier = agent.transcript.read_bytes()
    world.now += 1
    agent.prompt()
    agent.finish()
    world.wait(10)
    whole, (member,) = agent.transcript.read_bytes(), world.shown
    if left == "no file":
        agent.transcript.unlink()
    else:
        agent.transcript.write_bytes(b"" if left == "nothing" else earlier)
    world.wait()
    assert not world.shown
    agent.transcript.write_bytes(whole)
    agent.date(agent.transcript)
    world.wait()
    assert ([each.lease for each in world.shown], world.alerts) == ([member.lease], ["finished"])


def test_a_lock_that_is_taken_late_is_seen_held_before_its_card_shows(world):
    world.polling = False
    world.start()
    agent = world.codex()
    agent.close()
    world.hint(agent.claim)
    agent.load()
    agent.prompt()
    agent.finish()
    world.hint(agent.transcript)
    world.tick(reread=set(world.tracker.sessions))
    agent.close()
    world.wait(10)
    assert not world.shown


def test_a_session_whose_file_is_empty_when_the_clock_is_set_back_alerts(world, agent):
    whole = agent.transcript.read_bytes()
    agent.transcript.write_bytes(b"")
    world.hint(agent.transcript)
    set_back(world)
    agent.write(whole)
    agent.finish()
    world.hint(agent.transcript)
    world.wait()
    assert world.alerts == ["finished"]


@contextlib.contextmanager
def out_of_sight(path):
    """Not even root can read a link to itself. Yields where the thing is meanwhile."""
    backup = path.rename(path.with_name("aside"))
    path.symlink_to(path)
    yield backup
    path.unlink()
    backup.rename(path)


@links
def test_a_dialog_that_cannot_be_read_afresh_does_not_alert(world):
    (agent := world.claude()).ask_approval()
    world.wait(1)
    assert world.named("pending")
    with out_of_sight(agent.claim.parent) as backup:
        agent.claim = backup / agent.claim.name
        agent.approve()
        world.wait()
    world.wait()
    assert world.alerts == []


@links
@pytest.mark.parametrize("what", ["the entry", "the registry"])
def test_a_dialog_returns_in_silence_once_it_can_be_read_again(world, what):
    (agent := world.claude()).ask_approval()
    world.wait()
    (member,) = world.shown
    with out_of_sight(agent.claim if what == "the entry" else agent.claim.parent):
        world.wait()
        assert not world.shown
    world.wait()
    assert ([each.lease for each in world.shown], world.alerts) == ([member.lease], ["approval"])


def test_a_dialog_that_is_answered_while_the_monitor_starts_gets_no_card(world, monkeypatch):
    world.stop()
    (agent := world.claude()).ask_approval()
    world.now += 10
    configure = Tracker.configure
    monkeypatch.setattr(Tracker, "configure", lambda *both: (configure(*both), agent.approve()))
    world.start()
    assert world.named("restored") == []


@pytest.fixture(params=["claude", "codex"])
def announced(request, home):
    """A world that only hears events, and an agent with a card, known by its transcript alone."""
    kind = request.param
    with World(home, polling=False) as world:
        agent = getattr(world, kind)(**{"registry" if kind == "claude" else "lock": False})
        agent.prompt()
        agent.finish()
        world.hint(agent.transcript)
        world.wait()
        yield world, agent


def test_a_file_that_is_rewritten_at_the_size_last_measured_is_followed_again(announced):
    world, agent = announced
    whole, (member,) = agent.transcript.read_bytes(), world.shown
    for content, shown in ((b"", []), (whole, [member.lease])):
        agent.transcript.write_bytes(content)
        agent.date(agent.transcript)
        world.hint(agent.transcript)
        assert [each.lease for each in world.shown] == shown


def test_an_answer_in_a_file_that_has_just_moved_counts_though_the_clock_was_set_back(announced):
    world, agent = announced
    assert world.shown
    set_back(world)
    old = agent.transcript
    (folder := old.parent.with_name("moved")).mkdir()
    agent.transcript = old.rename(folder / old.name)
    agent.prompt()
    for path in (old, folder):
        world.hint(path)
    assert world.shown == []


def test_a_card_is_not_restored_for_an_agent_killed_while_the_monitor_starts(
    world, agent, monkeypatch
):
    agent.finish()
    world.wait()
    assert world.shown
    configure = Tracker.configure
    monkeypatch.setattr(Tracker, "configure", lambda *both: (configure(*both), agent.close()))
    world.start()
    assert (world.named("restored"), world.shown) == ([], [])
