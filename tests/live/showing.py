"""What `yourturn show` says of a real agent."""

import json

from tests.support.running import yourturn
from tests.support.waiting import until

PROMPT = "Label the shelves"
# Each is far longer than a preview, and ends in what matters.
COMMAND = (
    "touch begun &&\n" + "".join(f"  echo shelf number {n} &&\n" for n in range(12)) + "rm -r begun"
)
STEPS = "".join(f"{n}. Sorted the books on **shelf {n}** by author.\n" for n in range(1, 61))
ANSWER = f"## Summary\n\n{STEPS}\n```sh\nmake labels\n```\n\nThree tests still fail."


def shown(home, need, text, prompt=PROMPT, **variables):
    """Waits until it shows that kind of need, with `text` in its text or its diff."""
    results = []

    def matching():
        results.append(yourturn(home, "show", "--json", **variables))
        whole = json.loads(results[-1].stdout or "{}")
        return whole.get("need") == need and text in whole["text"] + whole["diff"] and whole

    whole = until(matching, lambda: f"{need} with {text!r}, and not {results[-1]}")
    assert (whole["prompt"], whole["cut"], whole["reason"]) == (prompt, False, ""), whole
    return whole


def shows_an_edit_a_command_and_the_answer(agent, project):
    interface, path = agent.start(project), agent.guarded_file(project)
    interface.ask(PROMPT)
    cue = interface.propose_to_write(PROMPT, path)
    edit = shown(agent.home, "approval", "\n+Poetry\n")
    assert (path.name in edit["diff"], path.name in edit["text"], edit["files"]) == (True, True, [])
    interface.approve()
    until(path.exists, "the file written")

    cue = interface.propose(cue, COMMAND)
    command = shown(agent.home, "approval", COMMAND)
    assert (command["text"], command["diff"], command["files"]) == (COMMAND, "", [str(path)])
    interface.approve()

    agent.model.say(cue, ANSWER)
    answer = shown(agent.home, "finished", ANSWER)
    assert (answer["text"], answer["files"]) == (ANSWER, [str(path)])
    return interface
