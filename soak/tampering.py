"""What sync tools and backups do to a transcript. None of it changes what its agent needs."""

from __future__ import annotations

import asyncio
import shutil
from pathlib import Path

from soak.agents import Agent
from soak.record import DELAY


async def truncated(agent: Agent) -> None:
    content = agent.transcript.read_bytes()
    with agent.transcript.open("wb", buffering=0) as file:
        file.write(content[:40])
        await asyncio.sleep(DELAY)
        file.write(content[40:])
    agent.date(agent.transcript)


async def replaced(agent: Agent) -> None:
    copy = agent.transcript.with_suffix(".copy")
    copy.write_bytes(agent.transcript.read_bytes())
    agent.date(copy)
    copy.replace(agent.transcript)


async def moved(agent: Agent) -> None:
    folder = agent.transcript.parent
    name = folder.name.removesuffix("-moved") if "-moved" in folder.name else f"{folder.name}-moved"
    folder.with_name(name).mkdir(exist_ok=True)
    agent.transcript = agent.transcript.rename(folder.with_name(name) / agent.transcript.name)


async def linked(agent: Agent) -> None:
    (target := Path(agent.project, "transcript")).parent.mkdir(parents=True, exist_ok=True)
    if not agent.transcript.is_symlink():
        shutil.copy2(agent.transcript, target)
        (link := agent.transcript.with_suffix(".link")).symlink_to(target)
        link.replace(agent.transcript)


async def touched(agent: Agent) -> None:
    agent.date(agent.transcript)


KINDS = (truncated, replaced, moved, linked, touched)
