"""A pretend Gemini CLI, which writes the files of 0.72."""

import json
import uuid

from tests.support.fake_agents import Agent, iso

READY, WORKING, ASKING = "◇  Ready (shop)", "✦  Working… (shop)", "✋  Action Required (shop)   "


class Gemini(Agent):
    def __init__(self, home, clock, project="shop", terminal=None, parent=None):
        super().__init__(home, project, clock, None)
        self.terminal = terminal or self.id
        folder = home / ".gemini/tmp" / project
        name = f"{parent}/{self.id}" if parent else f"session-2027-01-15T08-00-{self.id[:8]}"
        self.transcript, self.log = folder / f"chats/{name}.jsonl", folder / "logs.json"
        self.append({"sessionId": self.id, "startTime": iso(clock())})
        (folder / ".project_root").write_text(f"\ufeff{self.project}\r\n", "utf-8", newline="")

    def message(self, kind, content, **more):
        head = {"id": str(uuid.uuid4()), "timestamp": iso(self.clock()), "type": kind}
        self.append(head | {"content": content} | more)

    def type(self, line):
        lines = json.loads(self.log.read_text()) if self.log.exists() else []
        lines.append({"sessionId": self.terminal, "message": line, "timestamp": iso(self.clock())})
        self.log.write_text(json.dumps(lines, indent=2))
        self.date(self.log)

    def prompt(self, text="Fix the cart", typed=True):
        if typed:
            self.type(text)
        self.message("user", [{"text": text}])

    def say(self, text="Fixed.", **more):
        self.message("gemini", text, model="m", **more)

    def call(self, *commands, status="scheduled"):
        calls = [
            {"id": each, "name": "run_shell_command", "args": {"command": each}, "status": status}
            for each in commands
        ]
        self.say("", toolCalls=calls)

    def cancel_a_prompt(self):
        self.prompt()
        self.message("info", "Request cancelled.")
