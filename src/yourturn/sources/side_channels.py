"""Asks the agents' side channels once, for a command that runs while no monitor listens to them."""

from __future__ import annotations

import asyncio
import tempfile
from pathlib import Path

from yourturn.model import Session
from yourturn.notices import Notices
from yourturn.settings import Settings
from yourturn.sources import Sessions
from yourturn.sources.registry import SIDE_CHANNELS
from yourturn.sources.tracker import roots_of_user
from yourturn.system import clock


def amendments(sessions: Sessions, settings: Settings) -> list[Session]:
    """Blocks, and returns the sessions that a side channel adds to, such as with an approval."""
    if not any(ref.provider in SIDE_CHANNELS for ref in sessions):
        return []
    # A temporary folder keeps the sources from changing the monitor's own files.
    with tempfile.TemporaryDirectory() as notes:
        return asyncio.run(_ask(sessions, settings, Path(notes)))


async def _ask(sessions: Sessions, settings: Settings, notes: Path) -> list[Session]:
    found: list[Session] = []
    for channel in SIDE_CHANNELS.values():
        source = channel.source(notes, Notices(), lambda: None)
        try:
            source.configure(settings, roots_of_user(settings), clock.now())
            await source.start()
            source.update(sessions, sessions.keys())
            found += source.sessions.values()
        finally:
            await source.close()
    return found
