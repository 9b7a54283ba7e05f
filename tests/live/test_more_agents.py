"""The real Copilot CLI, Gemini CLI, OpenCode, pi and Qwen Code, through to a real notification.

Starting one takes longer than all that is then asked of it, so each test asks much.
"""

import psutil
import pytest

from tests.live import cards
from tests.support.waiting import until

PROMPT, ANSWER = "Sort the shelf labels", "The labels are now in order."
REPLY, LAST_ANSWER = "Now clear the drafts", "The drafts are gone."
ALERTS = ("delivered", "folded")
# It runs until the test lets it end.
COMMAND = "touch begun; until test -e enough; do sleep 0.1; done"


def finishes_a_turn(agent, label, project, monitor, desktop):
    interface = agent.start(project)
    interface.turn(PROMPT, ANSWER)
    [session] = agent.sessions()
    card = cards.shown(desktop, label, ANSWER)
    assert card.summary.startswith("Your turn")
    assert project.name in card.summary
    event = monitor.wait_for("delivered", provider=agent.program, need="finished")
    assert (event["session"], event["project"]) == (session, str(project))
    return interface, card


def runs_the_command_and_finishes(interface, cue, project, desktop):
    (project / "enough").touch()
    interface.model.say(cue, LAST_ANSWER)
    return cards.shown(desktop, LAST_ANSWER)


def needs(monitor):
    monitor.stop()
    return [event["need"] for event in monitor.events if event["event"] in ALERTS]


def test_copilot_alerts_for_a_turn_and_an_approval_until_each_is_answered(
    copilot, project, monitor, desktop
):
    interface, card = finishes_a_turn(copilot, "Copilot CLI", project, monitor, desktop)
    cue = interface.ask_to_run(REPLY, COMMAND)
    monitor.wait_for("delivered", need="approval")
    approval = cards.shown(desktop, "touch begun")
    assert card.id in [closed.id for closed in desktop.closed]
    interface.approve()
    cards.withdrawn(desktop, approval)

    card = runs_the_command_and_finishes(interface, cue, project, desktop)
    [held] = copilot.home.glob(".copilot/session-state/*/inuse.*.lock")
    psutil.Process(int(held.read_text())).kill()
    cards.withdrawn(desktop, card)
    assert needs(monitor) == ["finished", "approval", "finished"]


def test_opencode_alerts_for_a_turn_and_an_approval_until_each_is_answered(
    opencode, project, monitor, desktop
):
    interface, card = finishes_a_turn(opencode, "OpenCode", project, monitor, desktop)
    cue = interface.ask_to_run(REPLY, COMMAND)
    monitor.wait_for("delivered", need="approval")
    approval = cards.shown(desktop, "touch begun", opencode.model.title)
    assert card.id in [closed.id for closed in desktop.closed]
    interface.approve()
    cards.withdrawn(desktop, approval)

    runs_the_command_and_finishes(interface, cue, project, desktop)
    assert needs(monitor) == ["finished", "approval", "finished"]


@pytest.mark.parametrize(("name", "label"), [("gemini", "Gemini CLI"), ("qwen", "Qwen Code")])
def test_a_turn_alerts_until_the_reply_or_the_exit_and_an_approval_by_its_title(
    request, name, label, project, monitor, desktop
):
    agent = request.getfixturevalue(name)
    interface, card = finishes_a_turn(agent, label, project, monitor, desktop)
    cue = interface.ask_to_run(REPLY, COMMAND)
    approval = cards.shown(desktop, "Needs approval", "touch begun")
    assert card.id in [closed.id for closed in desktop.closed]
    interface.approve()
    cards.withdrawn(desktop, approval)

    card = runs_the_command_and_finishes(interface, cue, project, desktop)
    interface.exit()
    cards.withdrawn(desktop, card)
    assert needs(monitor) == ["finished", "approval", "finished"]


def test_pi_alerts_for_a_turn_until_the_reply(pi, project, monitor, desktop):
    interface, card = finishes_a_turn(pi, "pi", project, monitor, desktop)
    interface.ask(REPLY)
    cards.withdrawn(desktop, card)

    cue = pi.model.call(REPLY, "bash", command=COMMAND)
    runs_the_command_and_finishes(interface, cue, project, desktop)
    assert needs(monitor) == ["finished", "finished"]


@pytest.mark.parametrize("name", ["copilot", "gemini", "opencode", "pi", "qwen"])
def test_a_shell_command_of_the_persons_own_answers_a_turn(
    request, name, project, monitor, desktop
):
    interface = request.getfixturevalue(name).start(project)
    interface.turn(PROMPT, ANSWER)
    card = cards.shown(desktop, ANSWER)
    before = interface.terminal.screen()
    interface.terminal.press("!")
    until(lambda: interface.terminal.screen() != before, "its shell mode begin")
    interface.run("touch ran", (project / "ran").exists)
    cards.withdrawn(desktop, card)
    assert needs(monitor) == ["finished"]
