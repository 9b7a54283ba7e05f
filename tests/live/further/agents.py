"""The real Cline, Grok Build, Kilo, Kimi Code, oh-my-pi, OpenCode 2 and Vibe."""

import json
import os
import re
import subprocess

from tests.live import install
from tests.live.agent import Agent
from tests.live.chat_model import ChatModel
from tests.live.configured import BoxedInterface
from tests.live.further.install import PROGRAMS
from tests.live.opencode import OpenCode, OpenCodeInterface
from tests.support.running import environment


class SideJobModel(ChatModel):
    """Grok Build asks for a session's summary with its tools, as if that were a turn."""

    def housekeeping(self, path, request):
        is_summary = "ultra-short dashboard" in json.dumps(self.newest_input(request))
        return super().housekeeping(path, request | {"tools": None} if is_summary else request)


class FurtherInterface(BoxedInterface):
    exit_command = "/exit"
    shell_tool = "bash"
    question_tool = "ask_user_question"

    def shell_arguments(self, command):
        return {"command": command}

    def write_arguments(self, path):
        return {"path": str(path), "content": "Poetry\n"}

    def question_arguments(self, question):
        return {"questions": [question]}

    def put_question(self, cue, text, *labels):
        options = [{"label": label, "description": "A shelf"} for label in labels]
        question = {"question": text, "header": "Shelf", "options": options}
        cue = self.model.call(cue, self.question_tool, **self.question_arguments(question))
        self.terminal.wait_for(labels[-1])
        return cue

    def choose(self, cue):
        """Takes the first option. Some ask once more before they send it."""
        self.terminal.press("Enter")
        self._press_until(lambda: self.model.has_seen(cue))


class Further(Agent):
    label = NotImplemented
    arguments = ()

    def set_up(self):
        """Writes its settings, and returns its variables."""
        raise NotImplementedError

    def write(self, name, text):
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def launch(self, project):
        path = f"{PROGRAMS['bun'].parent}{os.pathsep}{install.search_path()}"
        return [PROGRAMS[self.program], *self.arguments], {"PATH": path, **self.set_up()}

    def start(self, project, *arguments):
        command, variables = self.launch(project)
        return self.attach(self.tmux.open([*command, *arguments], project, **variables))


class ClineInterface(FurtherInterface):
    ready, approval = "Auto-approve", "Approve tool call"
    busy, new_command = "[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏] ", "/clear"
    shell_tool, write_tool, question_tool = "run_commands", "editor", "ask_question"

    def write_arguments(self, path):
        return {"path": str(path), "new_text": "Poetry\n"}

    def allow_sleep(self):
        """No rule can allow one command, so this allows all from now on."""
        self.terminal.press("BTab")
        self.terminal.wait_for("Auto-approve all enabled")

    def shell_arguments(self, command):
        return {"commands": [command]}

    def question_arguments(self, question):
        labels = [option["label"] for option in question["options"]]
        return {"question": question["question"], "options": labels}


class Cline(Further):
    program, label = "cline", "Cline CLI"
    arguments = ("--auto-approve", "false")
    headless_arguments = ("--auto-approve", "true")
    resume_arguments = ("--id", "{}")
    interface = ClineInterface

    def answer_headless(self, prompt, answer):
        """A run with no interface goes on until the model calls this tool."""
        self.model.call(prompt, "submit_and_exit", summary=answer, verified=True)

    def set_up(self):
        api = ["-p", "openai-compatible", "-k", "not-a-key", "-b", f"{self.model.url}/v1"]
        command = [PROGRAMS["cline"], "auth", *api, "-m", "scripted"]
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
        return {"CLINE_DISABLE_CLINE_PASS_NOTICE": 1}


class ClineWithHub(Cline):
    """Its first session starts a hub, in which all later ones live. This starts the hub first."""

    has_hub = False

    def launch(self, project):
        command, variables = super().launch(project)
        if not self.has_hub:
            start = [PROGRAMS["cline"], "hub", "start"]
            env = environment(self.home, **variables)
            subprocess.run(start, cwd=project, env=env, check=True, stdin=subprocess.DEVNULL)
            self.has_hub = True
        return command, variables


class GrokInterface(FurtherInterface):
    ready, approval, exit_command = "Scripted ─", "No, reject", "/quit"
    busy, interrupt_keys = r"Ctrl\+c:cancel", ("C-c",)
    shell_tool, write_tool = "run_terminal_command", "write"

    def write_arguments(self, path):
        return {"file_path": str(path), "content": "Poetry\n"}

    def shell_arguments(self, command):
        return {"command": command, "description": "Run it"}

    def approve(self):
        self._close_dialog(
            re.search(r"(\d) \(.\) Yes(, proceed| *$)", self.terminal.screen(), re.M)[1]
        )


class Grok(Further):
    program, label = "grok", "Grok Build"
    arguments = ("--allow", "Bash(sleep *)")
    interface = GrokInterface

    def set_up(self):
        settings = f"""
            cli.auto_update = false
            models.default = "ours"
            [model.ours]
            model = "scripted"
            name = "Scripted"
            base_url = "{self.model.url}/v1"
            env_key = "OUR_KEY"
            context_window = 128000
        """
        self.write(".grok/config.toml", settings)
        return {"OUR_KEY": "not-a-key"}


class KiloInterface(OpenCodeInterface, FurtherInterface):
    question_tool = "question"

    def shell_arguments(self, command):
        return {"command": command, "description": "Run it"}


class Kilo(Further):
    program, label = "kilo", "Kilo CLI"
    headless_arguments = OpenCode.headless_arguments
    interface = KiloInterface

    def set_up(self):
        opencode = OpenCode(self.home, self.tmux, self.model)
        settings = opencode.settings(None) | {"snapshot": False}
        self.write(".config/kilo/kilo.json", json.dumps(settings))
        switches = {name.replace("OPENCODE", "KILO"): 1 for name in opencode.environment()}
        return switches | {"KILO_TELEMETRY_LEVEL": "off"}


class KimiInterface(FurtherInterface):
    ready, approval = "context: ", "Approve once"
    busy = "^ *[🌑-🌘⠁-⣿] "
    shell_tool, write_tool, question_tool = "Bash", "Write", "AskUserQuestion"

    def allow_sleep(self):
        """From now on, only what it takes for risky needs approval."""
        self.run("/yolo", lambda: self.terminal.shows(r"^ Ask When Needed +scripted"))


class Kimi(Further):
    program, label, trust = "kimi", "Kimi Code", "Trust this folder"
    interface = KimiInterface

    def set_up(self):
        settings = f"""
            default_model = "ours"
            telemetry = false
            [providers.ours]
            type = "openai"
            base_url = "{self.model.url}/v1"
            api_key = "not-a-key"
            [models.ours]
            provider = "ours"
            model = "scripted"
            max_context_size = 128000
        """
        self.write(".kimi-code/config.toml", settings)
        return {}


class OhMyPiInterface(FurtherInterface):
    ready, approval, question_tool = "scripted >", "Allow tool:", "ask"
    busy, write_tool = "⎋", "write"

    def write_arguments(self, path):
        return {"i": "Writing it", **super().write_arguments(path)}

    def shell_arguments(self, command):
        return {"i": "Running it", "command": command}

    def question_arguments(self, question):
        return {"i": "Asking", "questions": [{"id": "shelf", **question}]}


class OhMyPi(Further):
    program, label = "omp", "oh-my-pi"
    arguments = ("--model", "ours/scripted")
    interface = OhMyPiInterface

    def set_up(self):
        api = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions"}
        ours = api | {"apiKey": "not-a-key", "models": [{"id": "scripted"}]}
        settings = {
            "startup": {"setupWizard": False, "checkUpdate": False},
            "bash": {"patterns": [{"match": "touch *", "approval": "prompt"}]},
            "tools": {"approval": {"write": "prompt"}},
        }
        self.write(".omp/agent/models.yml", json.dumps({"providers": {"ours": ours}}))
        self.write(".omp/agent/config.yml", json.dumps(settings))
        return {}


class OpenCode2Interface(OpenCodeInterface, FurtherInterface):
    shell_tool = "shell"
    shell_arguments = FurtherInterface.shell_arguments
    write_arguments = FurtherInterface.write_arguments


class OpenCode2(Further):
    """It reads the settings of version 1. A server that outlives its terminals does the work."""

    program, label = "opencode", "OpenCode"
    headless_arguments = OpenCode.headless_arguments
    interface = OpenCode2Interface

    def set_up(self):
        first = OpenCode(self.home, self.tmux, self.model)
        self.write(first.settings_file, json.dumps(first.settings(None)))
        return first.environment()


class VibeInterface(FurtherInterface):
    ready, approval = "tokens", "Allow once"
    busy, new_command, write_tool = "to interrupt", "/clear", "write_file"


class Vibe(Further):
    program, label = "vibe", "Mistral Vibe"
    resume_arguments = ("--resume", "{}")
    interface = VibeInterface

    def set_up(self):
        settings = f"""
            active_model = "ours"
            enable_telemetry = false
            enable_update_checks = false
            enable_auto_update = false
            default_agent = "ask"
            tools.bash.allowlist = ["sleep"]
            models = [{{name = "scripted", provider = "ours", alias = "ours"}}]
            [[providers]]
            name = "ours"
            api_base = "{self.model.url}/v1"
            api_key_env_var = "OUR_KEY"
            api_style = "openai"
            backend = "generic"
        """
        self.write(".vibe/config.toml", settings)
        return {"OUR_KEY": "not-a-key"}


AGENTS = {agent.program: agent for agent in (Cline, Grok, Kilo, Kimi, OhMyPi, Vibe)}
