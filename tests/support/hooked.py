"""A pretend Claude Code that runs `yourturn hook` for each dialog, as the real one does."""

import json
import shlex
import subprocess
import sys

import psutil

from tests.support import running
from tests.support.fake_agents import Claude
from tests.support.waiting import until

# For each line that it reads, it runs a shell command with an input, and notes how that ended.
_RUNNER = """
import json, os, subprocess, sys, threading

def run(command, given, result):
    done = subprocess.run(["sh", "-c", command], input=given, capture_output=True, text=True)
    with open(result + ".new", "w") as file:
        json.dump([done.returncode, done.stdout, done.stderr], file)
    os.replace(result + ".new", result)

for line in sys.stdin:
    threading.Thread(target=run, args=json.loads(line), daemon=True).start()
"""


class Hook:
    def __init__(self, path):
        self._path = path

    @property
    def has_ended(self):
        return self._path.exists()

    @property
    def ended_at(self):
        return self._path.stat().st_mtime

    def decision(self):
        """Waits for its end. None if it gave no verdict."""
        until(self._path.exists, "the hook end")
        code, output, errors = json.loads(self._path.read_text())
        assert (code, errors) == (0, "")
        return json.loads(output)["hookSpecificOutput"]["decision"] if output else None


class HookedClaude(Claude):
    def __init__(self, home, *args, **options):
        super().__init__(home, *args, **options)
        self.close()
        self._home, self._hooks = home, 0
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-I", "-c", _RUNNER],
            env=running.environment(home, CLAUDECODE=1),
            stdin=subprocess.PIPE,
            start_new_session=True,
        )
        self.adopt(self.process.pid)
        self.prompt()

    def close(self):
        if self.process and self.process.returncode is None:
            for child in psutil.Process(self.process.pid).children(recursive=True):
                child.kill()
        super().close()

    def input(self, command="./deploy.sh", **more):
        envelope = {"session_id": self.id, "cwd": self.project, "tool_name": "Bash"}
        envelope |= {"hook_event_name": "PermissionRequest", "tool_input": {"command": command}}
        return json.dumps(envelope | more)

    def ask(self, command="./deploy.sh", **more):
        self.ask_approval(command)
        return self.run(self.input(command, **more))

    def run(self, given, shell="{}", words=("hook",)):
        """`shell` is what stands around the command."""
        self._hooks += 1
        result = self._home / f"hook-{self.id}-{self._hooks}"
        command = shell.format(shlex.join([*running.COMMAND, *words]))
        self.process.stdin.write(json.dumps([command, given, str(result)]).encode() + b"\n")
        self.process.stdin.flush()
        return Hook(result)

    def is_connected(self):
        """Whether a hook of its own has reached a listener."""
        children = psutil.Process(self.process.pid).children(recursive=True)
        return any(child.net_connections("unix") for child in children)
