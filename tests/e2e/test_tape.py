"""A recording of a real agent, acted out in real time before the real command."""

import re
import time
from contextlib import closing
from datetime import datetime

import pytest

from tests.support.fake_agents import iso
from tests.support.running import Running, paths
from tests.support.tapes import TAPES, Actor, faults, load

(TAPE,) = [t for t in TAPES if t.match("claude/permission-approve-slow-tool.jsonl")]
MOMENT = re.compile(r"(?P<iso>\d{4}-\d\d-\d\dT[\d:.]+Z)|\b1\d{12}\b")  # Or in milliseconds.


def redated(step, shift):
    def later(moment):
        if moment["iso"]:
            return iso(datetime.fromisoformat(moment[0]).timestamp() + shift)
        return str(int(moment[0]) + round(shift * 1000))

    return step | {"text": MOMENT.sub(later, step.get("text", ""))}


@pytest.mark.sleeps
def test_a_tape_raises_and_withdraws_its_alerts(home):
    # The tape's windows allow for the usual delay.
    paths(home).settings.write_text("[alerts]\nsurface = 'notifications'\nsound = false")
    header, steps = load(TAPE)
    with Running(home) as monitor, closing(Actor(home)) as actor:
        epoch = time.time()
        for step in steps:
            time.sleep(max(0, epoch + step["t"] - time.time()))
            actor.act(redated(step, epoch - header["epoch"]), time.time())
        monitor.wait_for("withdrawn", need="finished")
    assert [alert["need"] for alert in monitor.named("delivered")] == ["approval", "finished"]
    assert faults(header | {"epoch": epoch}, monitor.events[1:]) == [], monitor.report()
