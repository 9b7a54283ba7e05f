"""A host's troubles on the desktop, its projects' names, and its sessions through a long snooze."""

import json
import subprocess
import time

import pytest

from tests.support.running import COMMAND, environment, paths, yourturn
from tests.support.waiting import until
from yourturn.sources.hosts import wire


@pytest.mark.sleeps
def test_a_dead_host_is_said_on_the_desktop_within_a_minute_and_only_while_it_is_dead(
    build, working, start, desktop
):
    start(working(build.home), **desktop.env)
    build.stop()
    (said,) = until(desktop.notifications, timeout=60)
    assert (said.body.startswith("Cannot follow build: "), said.timeout) == (True, 0)
    build.start()
    until(lambda: desktop.displayed() == 0, timeout=60)


def test_a_project_is_muted_on_one_host(home, build, working, start):
    far, near = working(build.home, "etl"), working(home, "etl")
    monitor = start(far, near)
    assert yourturn(home, "mute", "build:etl").stdout.startswith("Muted build:etl until")
    far.finish()
    near.finish()
    assert monitor.wait_for("held", reason="muted")["host"] == "build"
    assert monitor.wait_for("delivered")["host"] == "local"
    assert yourturn(home, "unmute", "etl on build").stdout == "Unmuted build:etl.\n"


def test_a_feed_lists_an_old_session_that_it_is_asked_to_keep(home, working):
    agents = [working(home, registry=False, clock=lambda: time.time() - 3 * 86_400) for _ in "ab"]
    request = wire.encode(wire.Read(1, keep=(wire.Name("claude", agents[0].id),)))
    feed = subprocess.run(
        [*COMMAND, "feed"], input=request, env=environment(home), capture_output=True
    )
    lines = list(map(json.loads, feed.stdout.splitlines()))
    assert [line["session"] for line in lines if "session" in line] == [agents[0].id]
    assert lines[-1] == {"type": "heartbeat", "answers": 1}


@pytest.mark.programs
def test_a_monitor_asks_its_host_to_keep_what_is_snoozed(home, tmp_path, working, start):
    agent, asked = working(box := tmp_path / "box"), tmp_path / "asked"
    command = ["sh", "-c", f'tee {asked} | HOME={box} "$@"', "-", *COMMAND, "feed"]
    paths(home).settings.parent.mkdir(parents=True, exist_ok=True)
    paths(home).settings.write_text(f"[[hosts]]\nname = 'box'\ncommand = {json.dumps(command)}")
    monitor = start(agent)
    agent.finish()
    monitor.wait_for("delivered")
    yourturn(home, "snooze", "2d")
    monitor.stop()
    start(agent)
    assert json.loads(asked.read_text().splitlines()[0])["keep"] == [["claude", agent.id]]
