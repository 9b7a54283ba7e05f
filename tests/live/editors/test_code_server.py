"""The real Claude Code in the terminals of a real VS Code, with the extension that ships."""

import json
import os
import shlex
import time

import psutil
import pytest

from tests.live import cards
from tests.live.editors.code_server import SLOW, CodeServer
from tests.live.person import Person
from tests.support.running import suspended, yourturn
from tests.support.waiting import until


class Developer(Person):
    """They have the editor and one other window."""

    def __init__(self, home, desktop, monitor, claude, name):
        super().__init__(home, desktop, claude.tmux, name)
        self.home, self.desktop, self.monitor, self.claude = home, desktop, monitor, claude
        _, self.elsewhere = self.screen.xterm("cat")
        self.editor = CodeServer(home, self.screen)
        self._turns = 0

    def yourturn(self, *arguments):
        path = f"{self.editor.launcher.parent}:{os.environ['PATH']}"
        return yourturn(self.home, *arguments, PATH=path, **self.desktop.env)

    def advice(self):
        findings = json.loads(self.yourturn("doctor", "--json").stdout)["findings"]
        return next(each for each in findings if each["topic"] == "editors")

    def start_claude(self, folder, *wrapper):
        """In a new terminal of the focused window. Returns the pid of that terminal's shell."""
        registry = self.home / ".claude" / "sessions"
        before = set(registry.glob("*.json"))
        command, variables = self.claude.launch(folder)
        words = ["env", *(f"{name}={value}" for name, value in variables.items()), *command]
        script = f"cd {shlex.quote(str(folder))}; exec {shlex.join(map(str, [*wrapper, *words]))}"
        (self.home / "agent").write_text(script)
        shell = self.editor.new_terminal()
        self.editor.enter("sh ~/agent\n")
        (entry,) = until(lambda: set(registry.glob("*.json")) - before, "Claude Code", SLOW)
        until(lambda: '"idle"' in entry.read_text(), entry.read_text, SLOW)
        return shell

    def prompt(self):
        """Types in whatever has the keyboard, which shows that this is an agent's terminal."""
        self._turns += 1
        prompt = f"Sort shelf {self._turns}."
        self.editor.enter(prompt)

        def is_sent():
            time.sleep(0.3)
            self.editor.enter("\n")  # One that comes too soon is taken for a part of a paste.
            return self.claude.model.has_seen(prompt)

        until(is_sent, prompt, SLOW)

    def end_turn(self):
        self.screen.touch()
        answer = f"Shelf {self._turns} is in order."
        self.claude.model.say(f"Sort shelf {self._turns}.", answer)
        return answer

    def sees_the_turn_end(self):
        sent, seen = len(self.desktop.sent), len(self.monitor.named("cancelled", reason="seen"))
        self.end_turn()
        self.wait_for(self.monitor, "cancelled", seen + 1, reason="seen")
        self.photograph("held")
        assert len(self.desktop.sent) == sent

    def is_alerted_and_returns(self, shell, ending="code-server - Terminal"):
        cards.shown(self.desktop, self.end_turn())
        opened = len(self.monitor.named("withdrawn", reason="acknowledged"))
        self.click("Go to pane")
        self.monitor.wait_for("withdrawn", opened + 1, reason="acknowledged")
        self.editor.wait_until(lambda state: state["active"] == shell)
        self.editor.wait_for_title(ending)
        self.photograph("returned")
        assert self.desktop.notifications() == []


@pytest.fixture
def person(request, home, desktop, monitor, claude):
    name = "code-server-" + request.node.name.split("_")[2]
    with Developer(home, desktop, monitor, claude, name) as person:
        assert "lacks the extension" in person.advice()["message"]
        done = person.yourturn("setup", "vscode")
        assert "code-server --uninstall-extension yourturn.yourturn" in done.stdout, done.stderr
        yield person
        person.photograph("end")


def test_of_two_terminals_only_the_one_with_the_keyboard_is_held_and_a_click_reaches_it(
    person, project
):
    editor = person.editor
    editor.open(project)
    assert person.advice()["level"] == "ok"
    other, own = person.start_claude(project), person.start_claude(project)
    person.prompt()
    person.sees_the_turn_end()

    person.prompt()
    editor.do("terminal.focusNext")
    editor.wait_until(lambda state: state["active"] == other)
    person.is_alerted_and_returns(own)

    for command in ("closePanel", "focusActiveEditorGroup"):
        person.prompt()
        editor.do(command)
        editor.wait_for_title("code-server")
        person.is_alerted_and_returns(own)

    person.prompt()
    person.screen.focus(person.elsewhere)
    person.is_alerted_and_returns(own)

    editor.do("terminal.moveToEditor")
    editor.wait_until(lambda state: state["active_is_tab"])
    editor.wait_for_title("code-server")
    person.prompt()
    person.sees_the_turn_end()

    person.prompt()
    editor.do("focusSideBar")
    editor.wait_for_title("code-server - Folders")
    person.is_alerted_and_returns(own, ending="code-server")

    editor.do("focusPanel")  # The terminal there has the same name as the tab.
    editor.wait_until(lambda state: state["active"] == other)
    person.prompt()
    person.sees_the_turn_end()


def test_in_tmux_it_is_reached_in_the_window_of_a_workspace_file_among_several(
    person, project, tmux
):
    editor = person.editor
    (blog := project.with_name("blog")).mkdir()
    workspace = project.with_name("store.code-workspace")
    workspace.write_text(json.dumps({"folders": [{"path": project.name}]}))
    other_window, own_window = editor.open(blog), editor.open(workspace)
    own = person.start_claude(project, "tmux", "-S", tmux.socket, "new-session", "-s", "work")
    person.prompt()
    person.sees_the_turn_end()

    person.prompt()
    tmux.run("new-window", "-t", "work")
    editor.new_terminal()
    person.screen.focus(other_window)
    person.is_alerted_and_returns(own)
    assert person.screen.active() == own_window

    person.prompt()
    earlier = editor.wait_until(lambda state: True)["pid"]
    editor.do("reloadWindow")
    editor.wait_until(lambda state: state["pid"] != earlier and own in state["shells"])
    person.screen.focus(other_window)
    person.is_alerted_and_returns(own)


def test_a_title_of_ones_own_proves_nothing_so_it_alerts(person, project):
    person.editor.configure({"window.title": "${rootName} in ${appName} - Terminal"})
    person.editor.open(project)
    own = person.start_claude(project)
    assert "${focusedView}" in person.advice()["cure"]
    person.prompt()
    person.is_alerted_and_returns(own)


def test_a_crash_leaves_a_file_that_holds_nothing(person, project):
    editor = person.editor
    editor.open(project)
    own = person.start_claude(project)
    person.prompt()
    host = psutil.Process(editor.wait_until(lambda state: state["active"] == own)["pid"])
    with suspended(host.ppid()):  # So that the server cannot start another.
        host.kill()
        cards.shown(person.desktop, person.end_turn())
        assert [state["active"] for state in editor.states()] == [own]
