"""What a person does at any agent's terminal interface."""

import re
import time

import psutil

from tests.live import seal
from tests.support.waiting import until

_START_TIMEOUT = 120  # Seconds. Some unpack or compile themselves on a first start.
_KEY_GAP = 0.3  # Seconds. A key that follows Escape at once is read as that key with Alt.


class Agent:
    """One CLI, set up in a home. A subclass says how to configure and start it."""

    program = NotImplemented  # It is also the name of its provider.
    interface = NotImplemented
    trust = "(?!)"  # A pattern on screen while it asks whether the folder is trusted.
    headless_arguments = ("-p",)  # The prompt follows them.
    resume_arguments = ("--continue",)  # "{}" stands for the session's id.

    def __init__(self, home, tmux, model):
        assert seal.is_inside(), "a real agent may only run sealed"
        self.home = home
        self.tmux = tmux
        self.model = model

    def launch(self, project):
        """Writes its settings, and returns its command and its variables.

        The settings let `sleep` run unasked, and ask before `touch` and before a file is written.
        """
        raise NotImplementedError

    def headless(self, project, prompt):
        """Like `launch`, for a run that answers one prompt with no interface."""
        command, variables = self.launch(project)
        return [*command, *self.headless_arguments, prompt], variables

    def guarded_file(self, project):
        """A new file that it asks before writing."""
        return project / "shelves.txt"

    def answer_headless(self, prompt, answer):
        self.model.say(prompt, answer)

    def wait_for_record(self, answer):
        """Most agents have recorded an answer by the time that they look idle."""

    def wait_for_record_of_prompt(self, prompt):
        """Most agents' files show that a turn has begun only by recording its prompt."""

    def wait_for_record_of_interruption(self, prompt):
        """The same holds for the interruption of `prompt`, if they record that at all."""

    def attach(self, terminal):
        """Returns the interface that is starting in `terminal`, once it takes input."""

        def is_ready():
            if terminal.shows(self.trust):
                terminal.press("Enter")
                until(lambda: not terminal.shows(self.trust), terminal.screen)
            return terminal.shows(self.interface.ready)

        until(is_ready, terminal.screen, _START_TIMEOUT)
        return self.interface(terminal, self.model)


class Interface:
    """One running interface, in a terminal that a test or the product opened."""

    prompt = NotImplemented  # The character that opens the input line.
    ready = NotImplemented  # A pattern on screen once it takes input.
    busy = NotImplemented  # A pattern on screen while it waits for the model.
    approval = NotImplemented  # A pattern on screen while a tool waits for approval.
    exit_command = NotImplemented
    new_command = "/new"
    interrupt_keys = ("Escape",)
    shell_tool = write_tool = NotImplemented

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

    def shell_arguments(self, command):
        return {"command": command, "description": "Run it"}

    def write_arguments(self, path):
        return {"file_path": str(path), "content": "Poetry\n"}

    def propose(self, cue, command):
        """Opens an approval dialog. Returns the cue for what the model says after the command."""
        cue = self.model.call(cue, self.shell_tool, **self.shell_arguments(command))
        self.terminal.wait_for(self.approval)
        return cue

    def propose_to_write(self, cue, path):
        """Like `propose`, for a new file."""
        cue = self.model.call(cue, self.write_tool, **self.write_arguments(path))
        self.terminal.wait_for(self.approval)
        return cue

    def allow_sleep(self):
        """Most agents' settings have seen to this."""

    def sleep(self, cue, seconds):
        """Runs a slow command that needs no approval. Returns the cue for what follows it."""
        return self.model.call(cue, self.shell_tool, **self.shell_arguments(f"sleep {seconds}"))

    def interrupt(self):
        self.terminal.wait_for(self.busy)
        for key in self.interrupt_keys:
            self.terminal.press(key)
            time.sleep(_KEY_GAP)
        self.wait_until_idle()

    def wait_until_idle(self):
        until(lambda: not self.terminal.shows(self.busy), self.terminal.screen)

    def begin_new_session(self, last_answer):
        """Returns once the old conversation, which ended with `last_answer`, is off the screen."""
        self.enter(self.new_command)
        until(lambda: not self.terminal.shows(re.escape(last_answer)), self.terminal.screen)

    def exit(self):
        self.enter(self.exit_command)
        self.terminal.wait_for_exit()

    def process(self):
        return psutil.Process(self.terminal.pid)

    def kill(self):
        self.process().kill()
        self.terminal.wait_for_exit()
