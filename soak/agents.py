"""The pretend agents, made cheap and resumable. Each knows the lease that its needs get."""

from __future__ import annotations

import os
import subprocess
import uuid
from collections.abc import Callable
from pathlib import Path

from tests.support import fake_agents
from yourturn.leases.values import LeaseKey
from yourturn.terms import LOCAL, NeedKind

_ENV = {"PATH": os.environ["PATH"]}


def _fake_process(lock: Path | None = None) -> subprocess.Popen[bytes]:
    """`cat` on a terminal. It ends when that closes, so not even a killed soak leaves it behind."""
    ours, theirs = os.openpty()
    command = ["setsid", "--ctty", *(["flock", "--no-fork", str(lock)] if lock else []), "cat"]
    process = subprocess.Popen(command, bufsize=0, stdin=theirs, stdout=subprocess.PIPE, env=_ENV)
    os.close(theirs)
    process.stdin = os.fdopen(ours, "wb", buffering=0)  # So that it is closed with the process.
    process.stdin.write(b"\n")
    assert process.stdout
    assert process.stdout.readline(), f"{command} did not start"
    return process


class Claude(fake_agents.Claude):
    def __init__(self, home: Path, project: str, clock: Callable[[], float]) -> None:
        super().__init__(home, project, registry=False, clock=clock)
        self.claim = home / ".claude/sessions/none"
        self.claim.parent.mkdir(parents=True, exist_ok=True)

    def resume(self) -> None:
        """With a prompt, so that the last turn's need is not true again for a moment."""
        self.process = None
        self.prompt()
        self.process = _fake_process()
        self.adopt(self.process.pid)
        self.register("busy", promptedAt=int(self.clock() * 1000))

    def end_turn(self) -> str:
        records = self.ending()
        self.append(*records)
        self.register("idle")
        return LeaseKey(LOCAL, "claude", self.id, records[0]["uuid"], NeedKind.FINISHED, "").id

    def block(self) -> str:
        self.ask_approval()
        since = str(self.entry["statusUpdatedAt"] / 1000)
        return LeaseKey(
            LOCAL, "claude", self.id, str(self.entry["pid"]), NeedKind.APPROVAL, since
        ).id

    def unblock(self) -> None:
        self.approve()
        self.result()


class Codex(fake_agents.Codex):
    def __init__(self, home: Path, project: str, clock: Callable[[], float]) -> None:
        super().__init__(home, project, lock=False, clock=clock, cli_version="0.177.3")
        self.claim.parent.mkdir(parents=True, exist_ok=True)
        self._call = ""

    def resume(self) -> None:
        self.prompt()
        self.process = _fake_process(self.claim)
        self.date(self.claim)

    def end_turn(self) -> str:
        self.finish()
        return LeaseKey(LOCAL, "codex", self.id, self.turn, NeedKind.FINISHED, "").id

    def block(self) -> str:
        """With a question, as its approvals leave nothing in its files."""
        self._call = f"call_{uuid.uuid4().hex}"
        arguments = '{"questions": [{"question": "Which currency?"}]}'
        self._item("function_call", name="request_user_input", arguments=arguments)
        return LeaseKey(LOCAL, "codex", self.id, self._call, NeedKind.QUESTION, "").id

    def unblock(self) -> None:
        self._item("function_call_output", output="Euros")

    def _item(self, kind: str, **fields: str) -> None:
        self.append(self.record("response_item", {"type": kind, "call_id": self._call, **fields}))


Agent = Claude | Codex
