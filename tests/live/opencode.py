"""The real OpenCode, with a model of our own and asking before edits and most commands."""

import sqlite3
from contextlib import closing

from tests.live.configured import BoxedInterface, Configured


class OpenCodeInterface(BoxedInterface):
    ready = r"ctrl\+p commands"
    exit_command = "/exit"
    shell_tool, write_tool = "bash", "write"
    busy, approval = "esc (again to )?interrupt", "Permission required"
    interrupt_keys = ("Escape", "Escape")

    def write_arguments(self, path):
        return {"filePath": str(path), "content": "Poetry\n"}


class OpenCode(Configured):
    program = "opencode"
    headless_arguments = ("run",)
    settings_file = ".config/opencode/opencode.json"
    interface = OpenCodeInterface

    def settings(self, project):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "models": {"scripted": {}},
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "not-a-key"},
        }
        return {
            "autoupdate": False,
            "share": "disabled",
            "model": "ours/scripted",
            "enabled_providers": ["ours"],
            "provider": {"ours": provider},
            "permission": {"bash": {"*": "ask", "sleep *": "allow"}, "edit": "ask"},
        }

    def environment(self):
        switches = ("MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {f"OPENCODE_DISABLE_{switch}": 1 for switch in switches}

    def sessions(self):
        path = self.home / ".local/share/opencode/opencode.db"
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            return [row[0] for row in database.execute("SELECT id FROM session ORDER BY rowid")]
