"""The real Qwen Code, with a dummy key."""

from tests.live.configured import BoxedInterface, Configured
from tests.support.waiting import until


class QwenInterface(BoxedInterface):
    ready = "Type your message"
    exit_command, new_command = "/quit", "/clear"
    shell_tool, write_tool = "run_shell_command", "write_file"
    busy, approval = "esc to cancel", "(?i)allow once"

    def sleep(self, cue, seconds):
        # It declines a `sleep` that gives no reason.
        return super().sleep(cue, f"{seconds} # intentional-sleep: the shelves must settle")


class Qwen(Configured):
    program = "qwen"
    arguments = ("--approval-mode", "default")
    settings_file = ".qwen/settings.json"
    interface = QwenInterface

    def settings(self, project):
        return {
            "general": {"enableAutoUpdate": False},
            "permissions": {"allow": ["Bash(sleep *)"]},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "openai"}},
        }

    def environment(self):
        return {
            "OPENAI_API_KEY": "not-a-key",
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "OPENAI_MODEL": "scripted",
        }

    def headless(self, project, prompt):
        # It would print its answer only after a further request, to update its memory.
        settings = {"memory": {"enableManagedAutoMemory": False}}
        return self.command(project, "-p", prompt, settings=settings), self.environment()

    # On a busy machine, its files are written many seconds after its screen has changed.

    def wait_for_record(self, answer):
        until(lambda: answer in self._read(".qwen/projects/*/chats/*.jsonl"), "the answer on disk")

    def wait_for_record_of_interruption(self, prompt):
        until(lambda: prompt not in self._read(".qwen/tmp/*/logs.json"), "the prompt taken back")

    def _read(self, pattern):
        return "".join(path.read_text(errors="replace") for path in self.home.glob(pattern))

    def sessions(self):
        return [path.stem for path in self.home.glob(".qwen/projects/*/chats/*.jsonl")]
