"""Each real CLI, through to a real notification. Starting one is slow, so the test asks much."""

import json

from tests.live import cards
from tests.live.test_more_agents import ANSWER, COMMAND, LAST_ANSWER, PROMPT, REPLY, needs
from tests.support.running import yourturn

QUESTION = "Which shelf comes first?"


def test_a_turn_an_approval_and_a_question_alert_until_each_is_answered(
    agent, home, project, monitor, desktop
):
    interface = agent.start(project)
    interface.turn(PROMPT, ANSWER)
    card = cards.shown(desktop, agent.label, ANSWER)
    assert card.summary.startswith("Your turn")
    assert monitor.wait_for("delivered", provider=agent.program)["project"] == str(project)
    return_methods = json.loads(yourturn(home, "open", "--dry-run", "--json").stdout)
    assert return_methods["command"].endswith(f"-t {interface.terminal.pane}"), return_methods
    interface.ask(REPLY)
    cards.withdrawn(desktop, card)

    cue = interface.propose(REPLY, COMMAND)
    card = cards.shown(desktop, "touch begun")
    interface.approve()
    if agent.program == "omp":  # Nothing shows its answer until the command has ended.
        (project / "enough").touch()
    cards.withdrawn(desktop, card)
    (project / "enough").touch()

    cue = interface.put_question(cue, QUESTION, "Poetry", "Travel")
    card = cards.shown(desktop, QUESTION)
    interface.choose(cue)
    cards.withdrawn(desktop, card)

    agent.model.say(cue, LAST_ANSWER)
    card = cards.shown(desktop, LAST_ANSWER)
    interface.exit()
    cards.withdrawn(desktop, card)
    assert needs(monitor) == ["finished", "approval", "question", "finished"]
