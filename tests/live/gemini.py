"""The real Gemini CLI, with a dummy key."""

import json

from tests.live.configured import BoxedInterface, Configured

_ALLOW_SLEEP = """\
[[rule]]
decision = "allow"
toolName = "run_shell_command"
commandPrefix = "sleep"
priority = 500
"""


class GeminiInterface(BoxedInterface):
    ready = "Type your message"
    exit_command, new_command = "/quit", "/clear"
    shell_tool, write_tool = "run_shell_command", "write_file"
    busy, approval = "esc to cancel", "Allow once"

    def taken_in(self, text):
        # Enter runs the first suggestion, and the list lags behind the input.
        return rf"▀\n {text[1:]}\s" if text.startswith("/") else super().taken_in(text)


class Gemini(Configured):
    program = "gemini"
    arguments = ("--model", "gemini-2.5-pro")  # With none, a model is asked to choose one.
    resume_arguments = ("--resume", "{}")
    settings_file = ".gemini/settings.json"
    interface = GeminiInterface

    def settings(self, project):
        return {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }

    def launch(self, project):
        (folder := self.home / ".gemini" / "policies").mkdir(parents=True, exist_ok=True)
        (folder / "sleep.toml").write_text(_ALLOW_SLEEP)
        return super().launch(project)

    def environment(self):
        return {
            "GEMINI_API_KEY": "not-a-key",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def sessions(self):
        chats = sorted(self.home.glob(".gemini/tmp/*/chats/*.jsonl"))
        return [json.loads(path.read_bytes().splitlines()[0])["sessionId"] for path in chats]
