"""The real GitHub Copilot CLI, offline and with a model of our own, which needs no account."""

from tests.live.configured import BoxedInterface, Configured


class CopilotInterface(BoxedInterface):
    ready = "commands"
    exit_command = "/exit"
    shell_tool, write_tool = "bash", "create"
    busy, approval = r"^ \S Working|esc interrupt", "Do you want to"
    interrupt_keys = ("Escape", "Escape")

    def write_arguments(self, path):
        return {"path": str(path), "file_text": "Poetry\n"}


class Copilot(Configured):
    program = "copilot"
    arguments = ("--allow-tool=shell(sleep)", "--no-auto-update")
    settings_file = ".copilot/config.json"
    interface = CopilotInterface

    def settings(self, project):
        return {"trustedFolders": [str(project)], "banner": "never"}

    def environment(self):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "not-a-key",
            "COPILOT_MODEL": "scripted",
        }

    def sessions(self):
        return [path.parent.name for path in self.home.glob(".copilot/*/*/events.jsonl")]
