"""What the CLIs that are set up by one JSON file and some variables have in common."""

import contextlib
import json
import re

from tests.live import install
from tests.live.agent import Agent, Interface
from tests.support.waiting import until

_ENTERS = 3
_INPUT_TIMEOUT = 90  # Seconds. Some load much of themselves only at their first prompt.


class Configured(Agent):
    arguments = ()
    settings_file = NotImplemented  # Below the home folder.

    def settings(self, project):
        raise NotImplementedError

    def environment(self):
        raise NotImplementedError

    def open(self, project, *args, settings=None, **environment):
        """Returns a terminal that runs it. `settings` adds top-level keys, such as `hooks`."""
        command = self.command(project, *args, settings=settings)
        return self.tmux.open(command, project, **self.environment() | environment)

    def command(self, project, *args, settings=None):
        """Writes its settings, and returns what starts it."""
        path = self.home / self.settings_file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(self.settings(project) | (settings or {})))
        return [install.program(self.program), *self.arguments, *args]

    def launch(self, project):
        return self.command(project), self.environment()

    def start(self, project, *args, **options):
        return self.attach(self.open(project, *args, **options))


class BoxedInterface(Interface):
    """Its input line is somewhere in a frame."""

    def enter(self, text):
        self.terminal.paste(text)
        self.terminal.wait_for(self.taken_in(text))
        self.terminal.press("Enter")

    def taken_in(self, text):
        """A pattern on screen once Enter would submit `text`."""
        return re.escape(text)

    def ask(self, prompt):
        self.enter(prompt)
        self._press_until(lambda: self.model.has_seen(prompt))

    def run(self, command, has_run):
        self.enter(command)
        self._press_until(has_run)

    def exit(self):
        """Returns once it has said goodbye, which can be well before its process is gone."""
        self.enter(self.exit_command)
        goodbye = "--resume|cline --id"
        self._press_until(lambda: self.terminal.shows(goodbye) or self.terminal.has_exited())

    def begin_new_session(self, last_answer):
        self.run(self.new_command, lambda: not self.terminal.shows(re.escape(last_answer)))

    def _press_until(self, taken):
        """Some take an Enter that closely follows a paste for part of it."""
        for _ in range(_ENTERS):
            with contextlib.suppress(AssertionError):
                return until(taken, timeout=1)
            self.terminal.press("Enter")
        return until(taken, self.terminal.screen, _INPUT_TIMEOUT)

    def ask_to_run(self, prompt, command):
        """Opens an approval dialog. Returns the cue for what the model says after the command."""
        self.ask(prompt)
        return self.propose(prompt, command)

    def approve(self):
        """Some ignore keys for a moment after a dialog opens."""
        self.terminal.press("Enter")
        self._press_until(lambda: not self.terminal.shows(self.approval))

    def refuse(self):
        self._close_dialog("Escape")

    def _close_dialog(self, key):
        self.terminal.press(key)
        until(lambda: not self.terminal.shows(self.approval), self.terminal.screen)
