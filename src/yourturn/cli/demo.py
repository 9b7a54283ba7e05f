"""`yourturn demo`: a pretend Claude Code in a scratch home, watched by the real monitor."""

from __future__ import annotations

import asyncio
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from yourturn.doctor.fake_agent import FakeAgent, Sandbox
from yourturn.leases.values import Event
from yourturn.sinks import Wanted
from yourturn.sinks.terminal import Log

_WORKING_SECONDS = 1.0
_READING_SECONDS = 4.0


def demo(arguments: Namespace) -> None:
    with tempfile.TemporaryDirectory(prefix="yourturn-demo-") as folder:
        sandbox, output = Sandbox(Path(folder)), _DemoOutput()
        asyncio.run(sandbox.run(output, lambda _: _run_script(sandbox.agent, output)))


async def _run_script(agent: FakeAgent, output: _DemoOutput) -> None:
    await output.watching.wait()
    output.say("A pretend agent is given a task. Your own agents and settings are not involved.")
    agent.prompt("Fix the rounding in the cart total")
    await asyncio.sleep(_WORKING_SECONDS)
    output.say("It ends its turn. A quick reply would need no alert, so the card waits 2 s.")
    agent.answer("The total is now rounded once, after tax. Shall I add a test?")
    await output.shown.wait()
    await asyncio.sleep(_READING_SECONDS)
    output.say("A pretend you replies.")
    agent.prompt("Yes, add one")
    await output.clear.wait()
    output.say("That is all: a card stays only while it is true. Now try `yourturn start`.")


class _DemoOutput(Log):
    def __init__(self) -> None:
        super().__init__()
        self.watching, self.shown, self.clear = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def ready(self) -> None:
        self.watching.set()

    def on_events(self, events: Sequence[Event], wanted: Wanted) -> None:
        super().on_events(events, wanted)
        if wanted.cards:
            self.shown.set()
        elif self.shown.is_set():
            self.clear.set()
