"""The real Codex, with no hooks and its own notification settings."""

import json
import re

import psutil

from tests.live import install
from tests.live.agent import Agent, Interface
from tests.support.waiting import until

# A provider of our own needs no login. The rest turns off what would wait for the network.
CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.daemon_updates = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
wire_api = "responses"
base_url = "{url}/v1"
experimental_bearer_token = "not-a-token"
"""


class Codex(Agent):
    program = "codex"
    arguments = ()
    resume_arguments = ("resume", "{}")

    def prepare(self, project):
        """Answers the first-run questions."""
        path = self.home / ".codex" / "config.toml"
        path.parent.mkdir(exist_ok=True)
        config = path.read_text() if path.exists() else CONFIG.format(url=self.model.url)
        table = f"[projects.{json.dumps(str(project))}]"
        if table not in config:
            path.write_text(f'{config}\n{table}\ntrust_level = "trusted"\n')

    def launch(self, project):
        self.prepare(project)
        return [install.program("codex"), *self.arguments], {}

    def headless(self, project, prompt):
        self.prepare(project)
        return [install.program("codex"), "exec", "--skip-git-repo-check", prompt], {}

    def guarded_file(self, project):
        return self.home / "shelves.txt"  # Its sandbox lets it write inside the project.

    def start(self, project, *args):
        command, _ = self.launch(project)
        return self.attach(self.tmux.open([*command, *args], project))

    def attach(self, terminal):
        return CodexInterface(terminal, self.model)

    def sessions(self):
        """The ids that `codex resume` takes, oldest first."""
        rollouts = sorted(self.home.glob(".codex/sessions/*/*/*/rollout-*.jsonl"))
        return [json.loads(path.read_bytes().splitlines()[0])["payload"]["id"] for path in rollouts]

    def daemon(self):
        record = json.loads((self.home / ".codex/app-server-daemon/daemon.pid").read_text())
        return psutil.Process(record["pid"])


class CodexWithoutDaemon(Codex):
    arguments = ("--no-daemon",)


class CodexInterface(Interface):
    prompt = "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"
    ready = " · ~/"  # The footer, once it names the model and the folder.
    busy, approval = "esc to interrupt", "Would you like to"
    exit_command = "/quit"

    def propose(self, cue, command):
        cue = self.model.ask_to_run(cue, command)
        self.wait_for_dialog(command)
        return cue

    def propose_to_write(self, cue, path):
        cue = self.model.add_file(cue, path)
        self.terminal.wait_for(self.approval)
        return cue

    def sleep(self, cue, seconds):
        return self.model.run(cue, cmd=f"sleep {seconds}")

    def wait_for_dialog(self, command):
        self.terminal.wait_for(rf"^\s*\$ {re.escape(command.splitlines()[0])}$")

    def approve(self, command=None):
        if command:
            self.wait_for_dialog(command)
        self.terminal.press("y")
        until(lambda: not self.terminal.shows(self.approval), self.terminal.screen)

    def deny(self, command):
        self.wait_for_dialog(command)
        self.terminal.press("Escape")

    def process(self):
        launcher = super().process()  # Under a newer Node, it becomes the program.
        [program] = launcher.children() if launcher.name() != "codex" else [launcher]
        return program
