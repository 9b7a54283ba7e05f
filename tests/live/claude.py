"""The real Claude Code, with no hooks and no settings file."""

import contextlib
import json

from tests.live import install
from tests.live.agent import Agent, Interface
from tests.support.waiting import until

DUMMY_KEY = "sk-ant-not-a-key-only-a-scripted-model-sees-it"


class Claude(Agent):
    program = "claude"

    def prepare(self, project, subscription=False):
        """Answers the first-run questions, and returns the environment that Claude Code needs."""
        path = self.home / ".claude.json"
        state = json.loads(path.read_text()) if path.exists() else {}
        if str(project) not in state.setdefault("projects", {}):
            state["projects"][str(project)] = {"hasTrustDialogAccepted": True}
            state["hasCompletedOnboarding"] = True
            state["customApiKeyResponses"] = {"approved": [DUMMY_KEY[-20:]]}
            path.write_text(json.dumps(state))
        return {
            "CLAUDE_CODE_OAUTH_TOKEN" if subscription else "ANTHROPIC_API_KEY": DUMMY_KEY,
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def launch(self, project, subscription=False):
        command = [install.program("claude"), "--permission-mode", "manual"]
        return command, self.prepare(project, subscription)

    def start(self, project, *args, subscription=False):
        command, env = self.launch(project, subscription)
        return self.attach(self.tmux.open([*command, *args], project, **env))

    def lead(self, project):
        """Its teammates get tmux panes, and with them the environment of the tmux server."""
        for setting in (
            self.prepare(project) | {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": 1}
        ).items():
            self.tmux.run("set-environment", "-g", *setting)
        interface = self.start(project, "--teammate-mode", "tmux")
        self.tmux.run("resize-window", "-t", interface.terminal.pane, "-x", 300)
        return interface

    def wait_for_record_of_prompt(self, prompt):
        """2.1.358 is `busy` a moment before it writes the prompt, and a kill then loses it."""
        until(
            lambda: any(
                prompt.encode() in path.read_bytes()
                for path in self.home.glob(".claude/projects/*/*.jsonl")
            ),
            "the prompt on disk",
        )

    def attach(self, terminal):
        return ClaudeInterface(terminal, self.model, self.home)


class ClaudeInterface(Interface):
    prompt = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
    ready = rf"^{prompt}.*\n─"
    busy = r"esc to interrupt|^\S \w+…"
    approval = "Do you want to"
    exit_command, new_command = "/exit", "/clear"
    shell_tool, write_tool = "Bash", "Write"

    def __init__(self, terminal, model, home):
        super().__init__(terminal, model)
        self._registry = home / ".claude" / "sessions" / f"{terminal.pid}.json"

    def session(self):
        """The id that `--resume` takes."""
        return until(self._entry, f"a whole entry in {self._registry}")["sessionId"]

    def approve(self):
        self.choose_first()

    def choose_first(self):
        """Takes a dialog's first option, which for an approval is Yes."""
        option = rf"{self.prompt} 1\. "
        self.terminal.wait_for(option)
        # A new dialog ignores keys for a moment, and nothing on screen says when that ends.
        for _ in range(30):
            self.terminal.press("Enter")
            with contextlib.suppress(AssertionError):
                until(lambda: not self.terminal.shows(option), timeout=1)
                return
        raise AssertionError(f"the dialog stayed open:\n{self.terminal.screen()}")

    def _entry(self):
        try:
            return json.loads(self._registry.read_text())
        except (FileNotFoundError, ValueError):
            return None
