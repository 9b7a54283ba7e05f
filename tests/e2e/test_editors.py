"""Going back to one of an editor's windows on a real display, with a stand-in for the editor."""

import json
import subprocess
import sys

import pytest

from tests.e2e.test_returning import agent_in_pane
from tests.support import screen as screens
from tests.support.companion import FAKE_EDITOR
from tests.support.programs import require
from tests.support.running import Running, environment, yourturn
from tests.support.waiting import until


@pytest.mark.parametrize(
    ("name", "title", "terminals", "stays"),
    [
        ("zed-editor", "{} — cart.rs", ["shop/api"], False),
        ("idea", "{} \u2013 Cart.kt", ["shop/api"], False),
        ("code", "cart.py - {} - Visual Studio Code", ["shop/api", "blog"], False),
        ("code", "cart.py - {} - Visual Studio Code", ["shop/api", "shop"], True),
    ],
)
def test_the_window_is_raised_and_the_card_stays_if_another_agent_may_be_in_front(
    home, desktop, claude, stack, name, title, terminals, stays
):
    require(**screens.PROGRAMS)
    windows = [{"folder": (home / each).as_uri()} for each in ("shop", "blog")]
    (record := home / ".config/Code/User/globalStorage/storage.json").parent.mkdir(parents=True)
    record.write_text(json.dumps({"windowsState": {"openedWindows": windows}}))
    for folder in ("shop/api", "blog"):
        (home / folder).mkdir(parents=True)
    words = [w for each in terminals for w in (title.format(each.split("/")[0]), home / each)]
    words += [title.format("blog"), ""]  # A window with no terminal.
    env = environment(home, **desktop.env, TERM_PROGRAM="vscode" if name == "code" else "")
    screen = stack.enter_context(screens.Screen(env))
    command = [sys.executable, FAKE_EDITOR, name, *words]
    editor = stack.enter_context(subprocess.Popen(command, env=env, stdout=subprocess.PIPE))
    stack.callback(editor.kill)
    monitor = stack.enter_context(Running(home, **desktop.env))
    agent = agent_in_pane(claude(str(home / "shop/api")), int(editor.stdout.readline()))
    agent.ask_approval()
    until(desktop.notifications)

    def front():
        return screen.run("xdotool", "getactivewindow", "getwindowname", check=False)

    until(lambda: len(screen.windows()) == 2)
    until(lambda: screen.run("wmctrl", "-a", "blog") or "blog" in front())
    done = yourturn(home, "open", "--json", **desktop.env)
    assert (json.loads(done.stdout)["reached"], front()) == ("window", title.format("shop"))
    assert ("another agent" in done.stdout) is stays
    agent.approve()
    assert monitor.wait_for("withdrawn")["reason"] == ("answered" if stays else "acknowledged")
