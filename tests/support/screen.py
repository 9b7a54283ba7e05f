"""Windows on a private desktop: a window manager, terminals in it, a keyboard and a mouse."""

import contextlib
import subprocess

from tests.support.waiting import until

# For `require(**PROGRAMS)`.
PROGRAMS = {"openbox": "openbox", "xterm": "xterm", "xdotool": "xdotool", "wmctrl": "wmctrl"}


class Screen(contextlib.ExitStack):
    def __init__(self, env):
        super().__init__()
        self.env = env

    def __enter__(self):
        self.start("openbox")
        until(lambda: self.run("wmctrl", "-m", check=False), "the window manager")
        return super().__enter__()

    def run(self, *command, check=True):
        options = {"capture_output": True, "text": True, "timeout": 30, "check": check}
        return subprocess.run(list(map(str, command)), env=self.env, **options).stdout.strip()

    def start(self, *command, **options):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        process = subprocess.Popen(list(map(str, command)), env=self.env, **quiet, **options)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def windows(self):
        """By id, the pid of each."""
        rows = [line.split() for line in self.run("wmctrl", "-lp", check=False).splitlines()]
        return {int(row[0], 16): int(row[2]) for row in rows}

    def open(self, *command, **options):
        """Starts a terminal, and returns its process and its window once that has the focus."""
        process = self.start(*command, **options)
        (window,) = until(
            lambda: [w for w, pid in self.windows().items() if pid == process.pid], command[0]
        )
        self.focus(window)
        return process, window

    def xterm(self, *command, **options):
        return self.open("xterm", "-geometry", "80x20+0+300", "-e", *command, **options)

    def active(self):
        return int(self.run("xdotool", "getactivewindow", check=False) or 0)

    def focus(self, window):
        until(
            lambda: self.run("wmctrl", "-ia", hex(window)) or self.active() == window, "the focus"
        )

    def touch(self):
        """Shows that a person is there."""
        self.run("xdotool", "key", "shift")

    def point_at_notification(self):
        search = ("xdotool", "search", "--onlyvisible", "--class", "Dunst")
        window = until(lambda: self.run(*search, check=False), "dunst's window")
        self.run("xdotool", "mousemove", "--window", window, 30, 20)

    def click_notification(self):
        """The middle button is dunst's for the default action."""
        self.point_at_notification()
        self.run("xdotool", "click", 2)
