"""The real Claude Code and Codex, answered by real clicks and keys on the island.

Each command makes a file, which shows whether it really ran.
"""

import os
import time
from pathlib import Path

import psutil
import pytest

from tests.island import screen as islands
from tests.support.programs import require
from tests.support.running import Running, islands_of, paths, suspended, yourturn
from tests.support.waiting import until
from yourturn.island import answering
from yourturn.island.panel import ARMING_DELAY, BUTTON_HEIGHT, GAP

_TO_DENY = answering.ALLOW_WIDTH + GAP  # From a point on Allow.


class Island(islands.Screen):
    def __init__(self, home, desktop, name):
        super().__init__(desktop.env)
        self._home, self._desktop, self._name = home, desktop, name

    def allow(self):
        self.answer(0)

    def deny(self):
        self.answer(_TO_DENY)

    def answer(self, across):
        x, y = self.wait_for_allow()
        self.wait_until_armed()
        self.click(x + across, y)

    def wait_until_armed(self):
        time.sleep(2 * ARMING_DELAY)  # The card must also come to rest.

    def read(self):
        """Opens the page of the most urgent need, from the keyboard."""
        yourturn(self._home, "open", "--island")
        self.wait_for_list()
        self.xdotool("key", "space")
        self.wait_for_page()
        self.wait_until_armed()

    def photograph(self, what):
        if folder := os.environ.get("YOURTURN_SCREENSHOTS"):
            self._desktop.screenshot(Path(folder, f"answers-{self._name}-{what}.png"))


@pytest.fixture
def island(home, desktop, request):
    require(**islands.PROGRAMS)
    return Island(home, desktop, request.node.name[5:25])


@pytest.fixture
def monitor(home, desktop):
    (settings := paths(home).settings).parent.mkdir(parents=True)
    settings.write_text(
        "[alerts]\ndelay = 0.5\nburst_window = 0\nsurface = 'island'\n[answers]\nenabled = true\n"
    )
    printed = yourturn(home, "setup", "answers").stdout
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text(
        printed[printed.index("{") : printed.rindex("}") + 1]
    )
    with Running(home, **desktop.env) as monitor:
        until((paths(home).state / "answers.sock").exists)
        yield monitor
    print(monitor.report())  # pytest shows it if the test failed.


def made(folder):
    return {path.name for path in folder.iterdir() if not path.name.startswith(".")}


def hooks(interface):
    children = interface.process().children(recursive=True)
    return [each for each in children if each.is_running() and _is_hook(each)]


def _is_hook(process):
    try:
        return process.cmdline()[-2:] == ["yourturn", "hook"]
    except psutil.Error:
        return False


def propose(interface, monitor, cue, command):
    """Returns the next cue, once the request has a card."""
    count = len(monitor.named("delivered"))
    cue = interface.propose(cue, command)
    monitor.wait_for("delivered", count + 1)
    return cue


def test_claude_is_allowed_denied_and_answered(home, monitor, claude, project, island):
    (interface := claude.start(project)).ask("Tidy up")
    cue = propose(interface, monitor, "Tidy up", "touch allowed")
    island.wait_for_allow()
    island.photograph("card")
    assert interface.terminal.shows(interface.approval)
    assert made(project) == set()
    island.allow()
    claude.model.wait_for(cue)
    assert made(project) == {"allowed"}

    cue = propose(interface, monitor, cue, "touch denied")
    island.deny()
    claude.model.wait_for("The user denied this.")

    cue = propose(interface, monitor, cue, "touch explained")
    island.read()
    island.xdotool("type", "rKeep the secret shelf")
    island.photograph("reason")
    island.xdotool("key", "Return")
    claude.model.wait_for("They said: Keep the secret shelf")
    island.wait_for_list()
    island.xdotool("key", "Escape")

    def question(text, *labels, **more):
        options = [{"label": label, "description": f"Take {label}"} for label in labels]
        return {
            "question": text,
            "header": "Shelf",
            "options": options,
            "multiSelect": False,
        } | more

    def ask(cue, *questions):
        count = len(monitor.named("delivered"))
        cue = claude.model.call(cue, "AskUserQuestion", questions=questions)
        monitor.wait_for("delivered", count + 1)
        return cue

    cue = ask(cue, question("Which wood?", "Oak", "Pine"))
    x, y = island.wait_for_main_button()
    island.photograph("question")
    island.wait_until_armed()
    island.click(x + 100, y - BUTTON_HEIGHT - GAP)  # The last option.
    claude.model.wait_for('Which wood?\\"=\\"Pine')

    which = question("Which books?", "Poems", "Maps", "Plays", multiSelect=True)
    cue = ask(cue, question("How high?", "Low", "Tall"), which)
    island.read()
    island.xdotool("key", "2")
    island.wait_until_armed()
    island.xdotool("key", "1", "3", "y")
    claude.model.wait_for('How high?\\"=\\"Tall\\", \\"Which books?\\"=\\"Poems, Plays')

    assert made(project) == {"allowed"}
    verdicts = ["allowed", "denied", "denied", "chosen", "chosen"]
    monitor.wait_for("withdrawn", len(verdicts))
    assert [event["reason"] for event in monitor.named("answered")] == verdicts
    output = [yourturn(home, *words).stdout for words in (("explain", project.name), ("history",))]
    assert all("on the island" in " ".join(each.split()) for each in output)
    stored = b"".join(path.read_bytes() for path in paths(home).state.glob("[lm]*"))
    assert not any(words in stored for words in (b"secret shelf", b"touch allowed", b"Pine"))


def test_codex_is_allowed_and_denied_and_shows_its_patch(home, monitor, codex, project, island):
    (interface := codex.start(project)).ask("Tidy up")
    cue = propose(interface, monitor, "Tidy up", "touch allowed")
    island.wait_for_allow()
    island.photograph("card")
    island.allow()
    codex.model.wait_for(cue)

    cue = propose(interface, monitor, cue, "touch denied")
    island.deny()
    codex.model.wait_for(cue)
    assert made(project) == {"allowed"}

    cue = interface.propose_to_write(cue, shelves := codex.guarded_file(project))
    monitor.wait_for("delivered", 3)
    island.read()
    island.wait_for_allow()
    island.photograph("patch")
    assert (island.copy_page(), shelves.exists()) == ("+Poetry", False)
    island.xdotool("key", "y")
    codex.model.wait_for(cue)
    assert shelves.read_text() == "Poetry\n"
    monitor.wait_for("withdrawn", 3)
    assert not interface.terminal.shows(interface.approval)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_next_request_inherits_no_press(name, request, monitor, project, island):
    agent = request.getfixturevalue(name)
    (interface := agent.start(project)).ask("Tidy up")
    cue = propose(interface, monitor, "Tidy up", "touch one")

    # The button goes down on one request and comes up on the next, which is in the same place.
    allow = island.wait_for_allow()
    island.wait_until_armed()
    island.point(*allow)
    island.xdotool("mousedown", 1)
    interface.approve()
    until(lambda: not hooks(interface), "the hook end with its dialog")
    cue = propose(interface, monitor, cue, "touch two")
    until(lambda: (window := island.window()) and window.contains(*allow), "the next card")
    island.wait_until_armed()
    island.xdotool("mouseup", 1)

    # The monitor is behind, so a click is made on a card whose request the terminal has answered.
    assert island.wait_for_allow() == allow
    assert made(project) == {"one"}
    with suspended(monitor.pid):
        interface.approve()
        cue = interface.propose(cue, "touch three")
        island.click(*allow)
    monitor.wait_for("delivered", 3)
    assert (made(project), monitor.named("answered")) == ({"one", "two"}, [])

    island.deny()
    agent.model.wait_for(cue)
    assert made(project) == {"one", "two"}


def test_each_of_three_that_ask_at_once_gets_its_own_answer(
    home, monitor, claude, codex, project, island
):
    asking = {}
    for name, agent in (("first", claude), ("second", claude), ("third", codex)):
        (interface := agent.start(project)).ask(f"Be the {name}")
        asking[name] = agent, propose(interface, monitor, f"Be the {name}", f"touch {name}")

    # The one that has waited longest is in front.
    for name, answer in (("first", island.deny), ("second", island.allow), ("third", island.deny)):
        count = len(monitor.named("withdrawn"))
        answer()
        agent, cue = asking.pop(name)
        agent.model.wait_for(cue)
        monitor.wait_for("withdrawn", count + 1)
        assert not any(agent.model.has_seen(cue) for agent, cue in asking.values())
    assert made(project) == {"second"}


def test_a_background_subagents_dialog_is_not_hidden(monitor, claude, project, island):
    (interface := claude.start(project)).ask("Delegate it")
    task = {"description": "Shelves", "prompt": "Build the shelves", "run_in_background": True}
    claude.model.say(claude.model.call("Delegate it", "Agent", **task), "It has begun.")
    cue = interface.propose("Build the shelves", "touch built")
    monitor.wait_for("delivered", need="approval")
    island.wait_for_main_button()
    assert (island.allow_button(), hooks(interface), made(project)) == (None, [], set())
    interface.approve()
    claude.model.wait_for(cue)
    assert made(project) == {"built"}


@pytest.mark.parametrize("victim", ["monitor", "island"])
def test_a_death_gives_no_verdict_and_leaves_the_dialog(victim, monitor, claude, project, island):
    (interface := claude.start(project)).ask("Tidy up")
    cue = propose(interface, monitor, "Tidy up", "touch later")
    island.wait_for_allow()
    assert hooks(interface)
    process = psutil.Process(monitor.pid)
    (child,) = islands_of(monitor.pid)
    (process if victim == "monitor" else child).kill()
    until(lambda: not hooks(interface), "the hook end")
    assert (made(project), claude.model.has_seen(cue)) == (set(), False)
    interface.approve()
    claude.model.wait_for(cue)
    assert made(project) == {"later"}
