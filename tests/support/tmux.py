"""A private tmux server, and typing into its terminals."""

import os
import re
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress

from tests.support.waiting import until

# For `require(**PROGRAMS)`.
PROGRAMS = {"tmux": "tmux"}


class Tmux:
    """Every terminal inherits `env`. Leaving the context hangs up on all of them."""

    def __init__(self, env):
        self._env = env

    def __enter__(self):
        # A socket's path holds about 100 bytes, which a test's folder may exceed.
        self._folder = tempfile.TemporaryDirectory(prefix="tmux-", dir="/tmp")
        self.socket = f"{self._folder.name}/socket"
        keep_server = ["set-option", "-s", "exit-empty", "off"]
        keep_last_screen = ["set-option", "-g", "remain-on-exit", "on"]
        self.run("start-server", ";", *keep_server, ";", *keep_last_screen)
        return self

    def __exit__(self, *_):
        with self._folder:
            self.run("kill-server")

    def run(self, *args):
        """Runs a tmux command and returns what it printed."""
        command = ["tmux", "-u", "-S", self.socket, "-f", "/dev/null", *map(str, args)]
        done = subprocess.run(
            command, env=self._env, capture_output=True, encoding="utf-8", timeout=30
        )
        assert done.returncode == 0, f"{command} failed: {done.stderr}"
        return done.stdout

    def open(self, command, folder, **extra_env):
        """Starts an argument list in a terminal of its own."""
        # tmux gives a command of one word to a shell; `env` makes it at least two.
        command = ["env", *(f"{name}={value}" for name, value in extra_env.items()), *command]
        options = ["-d", "-x", 140, "-y", 50, "-c", folder, "-P", "-F", "#{pane_id}"]
        return Terminal(self, self.run("new-session", *options, *command).strip())

    @contextmanager
    def attached(self, terminal):
        """Shows it on a bare terminal, as a person who types into it must be seeing it."""

        def drain():
            with suppress(OSError):
                while os.read(outer, 2**16):
                    pass

        outer, inner = os.openpty()
        tty, env = os.ttyname(inner), self._env | {"TERM": "xterm-256color"}
        command = ["tmux", "-u", "-S", self.socket, "attach", "-t", terminal.pane]
        self.run("set-option", "-t", terminal.pane, "-w", "window-size", "manual")
        with subprocess.Popen(command, env=env, stdin=inner, stdout=inner) as client:
            os.close(inner)
            threading.Thread(target=drain, daemon=True).start()
            try:
                until(lambda: tty in self.run("list-clients", "-F", "#{client_tty}").split())
                yield
            finally:
                client.terminate()
        os.close(outer)


class Terminal:
    def __init__(self, tmux, pane):
        self.tmux = tmux
        self.pane = pane
        self.pid = int(self._ask("pane_pid"))

    def screen(self):
        return self.tmux.run("capture-pane", "-p", "-t", self.pane)

    def shows(self, pattern):
        return re.search(pattern, self.screen(), re.MULTILINE)

    def wait_for(self, pattern):
        return until(lambda: self.shows(pattern), lambda: f"{pattern!r} in:\n{self.screen()}")

    def has_exited(self):
        return self._ask("pane_dead") == "1"

    def wait_for_exit(self):
        until(self.has_exited, lambda: f"an exit in:\n{self.screen()}")

    def press(self, *keys):
        """Takes tmux's names for keys, such as `Enter` and `C-c`."""
        self.tmux.run("send-keys", "-t", self.pane, *keys)

    def paste(self, text):
        """Pastes with brackets, so that no program has to guess from timing where the text ends."""
        self.tmux.run("set-buffer", "--", text)
        self.tmux.run("paste-buffer", "-d", "-p", "-t", self.pane)

    def _ask(self, variable):
        return self.tmux.run("display-message", "-p", "-t", self.pane, f"#{{{variable}}}").strip()
