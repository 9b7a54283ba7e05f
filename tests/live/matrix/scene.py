"""One agent in one project, with the terminals that the cases open and share."""

import itertools
import time
import traceback

import psutil

from tests.live.shell import Shell


class Scene:
    def __init__(self, agent, project, alerts, records_clean_exit):
        self.agent = agent
        self.model = agent.model
        self.project = project
        self.alerts = alerts
        self.records_clean_exit = records_clean_exit
        self.last_answer = self.last_session = None
        self._numbers = itertools.count(101)
        self._shells = []
        self._spare = None

    def play(self, cases):
        """Runs each case, even after one has failed, and returns a report on each failure."""
        failures = []
        for case in cases:
            try:
                case(self)
                self.alerts.none_came("the steps of this case")
            except AssertionError:
                failures.append(f"{case.__name__} failed\n{traceback.format_exc()}{self._state()}")
                self._spare = None
                for shell in self._shells:
                    shell.close()
                self.alerts.forget()
        return failures

    def open_shell(self, command, variables):
        self._shells.append(Shell(self.agent.tmux, self.project, command, variables))
        return self._shells[-1]

    def start(self, *arguments):
        command, variables = self.agent.launch(self.project)
        return self.agent.attach(self.open_shell([*command, *arguments], variables))

    def interface(self):
        """An agent that waits for a prompt. Starting one is slow, so a spare one comes first."""
        spare, self._spare = self._spare, None
        return spare or self.start()

    def keep(self, interface):
        """Leaves an agent that waits for a prompt to the next case."""
        self._spare = interface

    def new_prompt(self):
        return f"Count the books on shelf {next(self._numbers)}"

    def new_answer(self):
        self.last_answer = f"There are {next(self._numbers)} books."
        return self.last_answer

    def ask(self, interface):
        """Begins a turn, and returns the cue for the model's answer."""
        interface.ask(prompt := self.new_prompt())
        return prompt

    def finish(self, interface, cue):
        """Ends the turn, and returns its card."""
        self.alerts.none_came("a prompt that has no answer yet")
        self.model.say(cue, answer := self.new_answer())
        interface.terminal.wait_for(answer)
        interface.wait_until_idle()
        self.agent.wait_for_record(answer)
        card = self.alerts.comes("finished")
        assert (card["provider"], card["project"]) == (self.agent.program, str(self.project)), card
        self.last_session = card["session"]
        return card

    def turn(self, interface):
        return self.finish(interface, self.ask(interface))

    def _state(self):
        """What an observer can see, for the report on a failure."""
        lines = [f"It is now {time.time():.1f}."]
        for event in self.alerts.monitor.events:
            fields = ("event", "need", "session", "reason")
            lines.append(f"{event['seen']:.1f} " + " ".join(event.get(f) or "" for f in fields))
        for name, session in self.alerts.sessions().items():
            lines.append(f"{name} is listed as {session['state']}, alive: {session['alive']}")
        lines.append(self.alerts.monitor.stderr)
        for process in psutil.process_iter(["name", "ppid", "terminal", "status", "cmdline"]):
            name, parent, terminal, status, words = map(
                process.info.get, ("name", "ppid", "terminal", "status", "cmdline")
            )
            if terminal or parent == 1:
                words = [word[-40:] for word in (words or [])[:4]]
                lines.append(f"{process.pid} {name} below {parent} on {terminal} {status} {words}")
        for shell in self._shells:
            if shell.is_open:
                lines += [shell.describe(), *filter(str.strip, shell.screen().splitlines())]
        return "\n".join(lines)
