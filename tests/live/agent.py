"""What a person does at any agent's terminal interface."""

import re

import psutil

from tests.live import seal


class Agent:
    """One CLI, set up in a home. A subclass says how to configure and start it."""

    def __init__(self, home, tmux, model):
        assert seal.is_inside(), "a real agent may only run sealed"
        self.home = home
        self.tmux = tmux
        self.model = model


class Interface:
    """One running interface, in a terminal that a test or the product opened."""

    prompt = NotImplemented  # The character that opens the input line.
    ready = NotImplemented  # A pattern on screen once it takes input.
    exit_command = NotImplemented

    def __init__(self, terminal, model):
        self.terminal = terminal
        self.model = model
        terminal.wait_for(self.ready)

    def enter(self, text):
        """Submits one line, which must fit the terminal's width."""
        self.terminal.paste(text)
        self.terminal.wait_for(rf"^{self.prompt}\s{re.escape(text)}")
        self.terminal.press("Enter")

    def ask(self, prompt):
        """Begins a turn. The agent works until the model is given an answer to `prompt`."""
        self.enter(prompt)
        self.model.wait_for(prompt)

    def turn(self, prompt, answer):
        self.ask(prompt)
        self.model.say(prompt, answer)
        self.terminal.wait_for(re.escape(answer))

    def exit(self):
        self.enter(self.exit_command)
        self.terminal.wait_for_exit()

    def process(self):
        return psutil.Process(self.terminal.pid)

    def kill(self):
        self.process().kill()
        self.terminal.wait_for_exit()
