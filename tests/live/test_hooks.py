"""The hooks that `setup` prints, pasted into the real Gemini CLI and Qwen Code."""

import json
import os
import sys

import pytest

from tests.live import cards, install
from tests.support.waiting import until
from tests.test_extras import BARE
from yourturn import extras
from yourturn.structs import replace

COMMAND = "touch begun; until test -e enough; do sleep 0.1; done"


def snippet(name):
    (extra,) = extras.helpful(replace(BARE, unseen={name: "settings.json"}))
    return json.loads(extra.steps[0].to_paste)


@pytest.mark.parametrize(("name", "sees_the_answer"), [("gemini", False), ("qwen", True)])
def test_a_hooked_approval_alerts_and_is_withdrawn(
    request, name, sees_the_answer, project, monitor, desktop
):
    agent = request.getfixturevalue(name)
    path = os.pathsep.join([os.path.dirname(sys.executable), install.search_path()])
    interface = agent.start(project, settings=snippet(name), PATH=path)
    cue = interface.ask_to_run("Clear the drafts", COMMAND)
    card = cards.shown(desktop, "Needs approval", "Clear the drafts")
    assert [monitor.wait_for("delivered", need="approval")["session"]] == agent.sessions()

    interface.approve()
    until((project / "begun").exists, "the command begin")
    if not sees_the_answer:
        (project / "enough").touch()
    cards.withdrawn(desktop, card)
    (project / "enough").touch()
    interface.model.say(cue, "The drafts are gone.")
    cards.shown(desktop, "The drafts are gone.")

    interface.ask_to_run("And the archive", "touch archive")
    card = cards.shown(desktop, "Needs approval")
    interface.refuse()
    cards.withdrawn(desktop, card)
    monitor.stop()
    needs = [event["need"] for event in monitor.events if event["event"] in ("delivered", "folded")]
    assert needs == ["approval", "finished", "approval"]
