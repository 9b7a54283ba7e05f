"""A person at a real desktop, who watches an agent, looks away, and comes back by a click."""

import contextlib
import itertools
import os
from pathlib import Path

from tests.support import screen as screens
from tests.support.programs import require
from tests.support.running import environment
from tests.support.waiting import until


class Person(contextlib.ExitStack):
    """They see `tmux` in an xterm, and have another window to turn to."""

    def __init__(self, home, desktop, tmux, name):
        super().__init__()
        require(**screens.PROGRAMS)
        self._desktop, self._tmux, self._name = desktop, tmux, name
        self._numbers = itertools.count(1)
        self.screen = self.enter_context(screens.Screen(environment(home, **desktop.env)))

    def attach(self, terminal):
        _, self.elsewhere = self.screen.open("xterm", "-geometry", "30x5+0+0", "-e", "cat")
        attach = ("tmux", "-u", "-S", self._tmux.socket, "attach", "-t", terminal.pane)
        _, self.window = self.screen.open("xterm", "-geometry", "120x36+0+130", "-e", *attach)
        until(self.pane)

    def pane(self):
        return self._tmux.run("list-clients", "-F", "#{pane_id}").strip()

    def switch_to(self, terminal):
        self._tmux.run("switch-client", "-t", terminal.pane)

    def wait_for(self, monitor, event, count=1, **fields):
        """They stay at the keyboard meanwhile."""
        until(
            lambda: self.screen.touch() or monitor.named(event, **fields)[count - 1 :],
            monitor.report,
        )

    def click(self, label):
        def labels():
            return [card.actions.get("default") for card in self._desktop.notifications()]

        until(lambda: labels() == [label], labels)
        self.photograph("card")
        self.screen.click_notification()

    def photograph(self, what):
        if folder := os.environ.get("YOURTURN_SCREENSHOTS"):
            self._desktop.screenshot(Path(folder, f"{self._name}-{next(self._numbers)}-{what}.png"))
