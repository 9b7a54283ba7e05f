"""The sessions that have a process behind them. Each is left in the middle of a turn."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from tests.support.fake_agents import Claude, Codex

_EACH = 5
_HOLE = 100 * 10**9  # Bytes.


@contextlib.contextmanager
def ordinary(home: Path) -> Iterator[list[Claude | Codex]]:
    with contextlib.ExitStack() as stack:
        agents = [
            stack.enter_context(kind(home, f"live-{kind.__name__.lower()}-{number}"))
            for number in range(_EACH)
            for kind in (Claude, Codex)
        ]
        for agent in agents:
            agent.prompt()
        yield agents


@contextlib.contextmanager
def huge(home: Path) -> Iterator[Claude]:
    """Its transcript is gigabytes long, but sparse."""
    with Claude(home, "live-huge") as agent:
        agent.prompt()
        agent.finish()
        os.truncate(agent.transcript, 2**24)  # A small trial, lest the real one fill the disk.
        if agent.transcript.stat().st_blocks * 512 >= 2**24:
            raise OSError("no sparse files here: set TMPDIR to a folder on another file system")
        os.truncate(agent.transcript, _HOLE)
        agent.write(b"\n")
        agent.prompt()
        yield agent
