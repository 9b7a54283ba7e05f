"""code-server in Chromium, and what a person does there with the keyboard."""

import json
import shlex
import socket
import subprocess

import psutil

from tests.live import install
from tests.support.running import paths
from tests.support.waiting import until

PREFIX = install.CHECKOUT / ".agents" / "code-server"
SLOW = 180  # Seconds in which a window opens, or an agent starts in one.
_PORT = 8099  # The seal has a network of its own.
_SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.cursorBlinking": "solid",
    "extensions.autoCheckUpdates": False,
    "git.enabled": False,
    "security.workspace.trust.enabled": False,
    "terminal.integrated.gpuAcceleration": "off",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
# The browser keeps some chords for itself, so each command gets a key of its own.
_KEYS = {
    "terminal.new": "F2",
    "terminal.focusNext": "F3",
    "terminal.moveToEditor": "F4",
    "closePanel": "F6",
    "focusActiveEditorGroup": "F7",
    "focusSideBar": "F8",
    "reloadWindow": "F9",
    "focusPanel": "F10",
}
_BROWSER = (
    *("chromium", "--no-sandbox", "--test-type", "--disable-gpu", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--password-store=basic", "--window-size=1100,720"),
)


class CodeServer:
    """The server and the browser are strangers to each other, as they are for a person."""

    def __init__(self, home, screen):
        self._home, self._screen = home, screen
        self._user = home / ".local/share/code-server/User"
        self._user.mkdir(parents=True)
        self.configure({})
        bindings = [
            {"key": key, "command": f"workbench.action.{name}"} for name, key in _KEYS.items()
        ]
        (self._user / "keybindings.json").write_text(json.dumps(bindings))
        # conda-forge's own launcher would put extensions beside the program.
        self.launcher = home / "bin" / "code-server"
        self.launcher.parent.mkdir()
        program = [PREFIX / "bin/node", PREFIX / "share/code-server/out/node/entry.js"]
        self.launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, program))} "$@"\n')
        self.launcher.chmod(0o700)
        options = ["--auth=none", "--disable-telemetry", "--disable-update-check"]
        self._start(self.launcher, f"--bind-addr=127.0.0.1:{_PORT}", *options)
        until(_is_listening, "code-server listen", SLOW)

    def configure(self, settings):
        skipped = [f"workbench.action.{name}" for name in _KEYS]
        whole = _SETTINGS | {"terminal.integrated.commandsToSkipShell": skipped} | settings
        (self._user / "settings.json").write_text(json.dumps(whole))

    def open(self, path):
        """Returns the window of a folder or a workspace file, once its extension is active."""
        kind, before = "folder" if path.is_dir() else "workspace", set(self._screen.windows())
        self._start(*_BROWSER, f"--app=http://127.0.0.1:{_PORT}/?{kind}={path}")
        (window,) = until(lambda: set(self._screen.windows()) - before, "a window", SLOW)
        self._screen.focus(window)
        self.wait_until(lambda state: state["workspace"].startswith(path.stem))
        return window

    def do(self, command):
        self._screen.run("xdotool", "key", _KEYS[command])

    def enter(self, line):
        self._screen.run("xdotool", "type", "--delay", 30, line)

    def new_terminal(self):
        """Returns the pid of its shell, once that has the keyboard."""
        before = self.wait_until(lambda state: True)["shells"]
        self.do("terminal.new")
        shell = self.wait_until(lambda state: state["active"] not in (None, *before))["active"]
        self.wait_for_title("code-server - Terminal")
        return shell

    def title(self):
        return self._screen.run("xdotool", "getactivewindow", "getwindowname", check=False)

    def wait_for_title(self, ending):
        until(lambda: self.title().endswith(ending), lambda: f"{ending} in {self.title()}", SLOW)

    def states(self):
        """What the extension says of each window."""
        found = []
        for path in paths(self._home).editors.glob("*.json"):
            try:
                found.append(json.loads(path.read_text()) | {"pid": int(path.stem)})
            except FileNotFoundError:
                continue
        return found

    def wait_until(self, condition):
        """Returns the state of the focused window, once it meets the condition."""

        def found():
            return next((s for s in self.states() if s["focused"] and condition(s)), None)

        return until(found, lambda: f"another state than {self.states()}", SLOW)

    def _start(self, *command):
        process = self._screen.start(*command, start_new_session=True)
        self._screen.callback(_end_descendants, process)


def _is_listening():
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", _PORT)) == 0


def _end_descendants(process: subprocess.Popen):
    for child in psutil.Process(process.pid).children(recursive=True):
        try:
            child.kill()
        except psutil.NoSuchProcess:
            continue
