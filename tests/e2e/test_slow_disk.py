"""A walk of the history takes seven seconds here, and holds up no alert and no command."""

import time

import pytest

from tests.e2e.checks import alerts
from tests.support.running import Starting, suspended, yourturn
from tests.support.slow import SlowHistory
from tests.support.waiting import until

pytestmark = pytest.mark.sleeps


@pytest.fixture(params=["events", "polling"])
def polling(request, configure):
    configure(f"[watch]\npoll = {str(request.param == 'polling').lower()}")
    return request.param == "polling"


@pytest.fixture
def history(home, tmp_path):
    return SlowHistory(home, tmp_path)


@pytest.fixture
def start(home, history, stack):
    def start():
        monitor = stack.enter_context(Starting(home, **history.env))
        until(history.walks, monitor.report)
        return monitor

    return start


def test_turns_alert_and_commands_are_answered_during_the_first_walk(
    home, polling, history, start, claude, codex
):
    agents = [claude(), codex()]
    for agent in agents:
        agent.prompt()
    monitor = start()
    assert all(alerts(monitor, agent) for agent in agents)
    assert yourturn(home, "mute").returncode == 0
    agents[0].finish()
    monitor.wait_for("held", reason="muted")
    assert history.walks() < 1
    assert monitor.stop() == 0
    assert history.walks() < 1


def test_a_turn_that_ends_before_the_walk_comes_to_it_is_no_history(polling, start, claude):
    # No registry leads to these, and whichever way the walk goes, it comes to some of them late.
    agents = [claude(f"old-{number}", registry=False) for number in range(0, 700, 100)]
    for agent in agents:
        agent.prompt()
    (old := claude("blog", registry=False, clock=lambda: time.time() - 60)).prompt()
    old.finish()
    monitor = start()
    for agent in agents:
        agent.finish()

    def alerted():
        return {each["session"] for each in monitor.named("delivered") + monitor.named("folded")}

    monitor.wait_for("baselined", session=old.id)
    until(lambda: len(alerted()) >= len(agents), monitor.report)
    assert alerted() == {agent.id for agent in agents}


def test_after_a_suspension_it_walks_once_and_alerts_meanwhile(
    home, history, start, claude, configure
):
    configure(alerts="burst_window = 0")
    (agent := claude()).prompt()
    monitor = start()
    until(lambda: history.walks() >= 1, "the first walk end")
    monitor.wait_for("ready")
    claude("blog").ask_approval()  # With a card up, it means to wake every second or so.
    monitor.wait_for("delivered")
    with suspended(monitor.pid):
        history.forget()
        time.sleep(7)  # Long enough for it to take this for sleep.
    assert alerts(monitor, agent)
    assert yourturn(home, "mute").returncode == yourturn(home, "unmute").returncode == 0
    assert history.walks() < 1

    def has_stopped():
        before = history.walks()
        assert alerts(monitor, agent)
        return history.walks() == before

    until(has_stopped, "the walking stop")
    assert round(history.walks()) <= 1
