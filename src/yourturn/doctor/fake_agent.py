"""A pretend Claude Code in a scratch folder, and a real monitor that watches nothing else."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import sys
import time
import uuid
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import tomlkit

from yourturn.monitor import loop
from yourturn.paths import Paths
from yourturn.scan.profile import Root
from yourturn.sinks import Stop
from yourturn.sinks.terminal import Output


class FakeAgent:
    """Writes the records that Claude Code would. It claims our own pid, and so our terminal."""

    def __init__(self, folder: Path) -> None:
        self.root, self._id = folder / ".claude", str(uuid.uuid4())
        self._project = str(folder / "demo-shop")
        self._transcript = self.root / "projects" / "demo-shop" / f"{self._id}.jsonl"
        self._entry = self.root / "sessions" / f"{os.getpid()}.json"
        self._transcript.parent.mkdir(parents=True)
        self._entry.parent.mkdir()

    def prompt(self, text: str) -> None:
        self._register("busy")
        self._append(type="user", message={"content": text})

    def answer(self, text: str) -> None:
        self._append(type="assistant", message={"content": text, "stop_reason": "end_turn"})
        self._append(type="system", subtype="turn_duration")
        self._register("idle")

    def _append(self, **record: object) -> None:
        record |= {"uuid": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat()}
        with self._transcript.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")

    def _register(self, status: str) -> None:
        entry = {"pid": os.getpid(), "sessionId": self._id, "cwd": self._project, "status": status}
        entry |= {"name": "Cart total", "statusUpdatedAt": time.time() * 1000}
        self._entry.write_text(json.dumps(entry), encoding="utf-8")


class Sandbox:
    """A fake agent and a monitor with only these `settings`, so no phone, host or script."""

    def __init__(self, folder: Path, **settings: dict[str, object]) -> None:
        self.agent = FakeAgent(folder)
        self.paths = Paths(folder / "config.toml", folder / "yourturn")
        # The person is looking at this terminal, so presence would hold the card back.
        alerts = settings.get("alerts", {}) | {"presence": False, "do_not_disturb": False}
        text = tomlkit.dumps(settings | {"alerts": alerts})
        self.paths.settings.write_text(text, encoding="utf-8")

    async def run(
        self, output: Output, script: Callable[[loop.Controls], Coroutine[Any, Any, None]]
    ) -> bool:
        """Returns whether the script ended before the monitor was stopped.

        A stop cancels the script at once, or it would take the cards that go down for its result.
        """
        scripts: list[asyncio.Task[None]] = []

        def begin(controls: loop.Controls) -> None:
            scripts.append(asyncio.create_task(script(controls)))
            scripts[0].add_done_callback(lambda _: controls.handle_request(Stop()))

        roots = [Root("claude", str(self.agent.root))]
        # On macOS a click runs `yourturn open`, which must find this state folder.
        if sys.platform == "darwin":
            os.environ["XDG_STATE_HOME"] = str(self.paths.state.parent)
        await loop.run(
            self.paths, output, lambda _: roots, on_start=begin, on_stop=lambda: scripts[0].cancel()
        )
        with contextlib.suppress(asyncio.CancelledError):
            await scripts[0]
        return not scripts[0].cancelled()
