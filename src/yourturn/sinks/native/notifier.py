"""What the sink asks of a system's notifications."""

import sys
from typing import NamedTuple, Protocol


class NotifierError(Exception):
    """Its message says why, and the cure if there is one."""


class Note(NamedTuple):
    """A card in words."""

    card: str
    heading: str
    lines: tuple[str, ...]
    session: str  # Where a click leads.


class Notifier(Protocol):
    """Notes are known by their card's id, also to a later process. Each call has a timeout."""

    async def post(self, note: Note) -> None:
        """Shows it without a sound, in place of the card's earlier note."""

    async def amend(self, note: Note) -> bool:
        """Rewords it if it is still there, and returns whether it was."""

    async def remove(self, card: str) -> None:
        """Harmless if it has gone."""


def open_command(session: str) -> list[str]:
    return [sys.executable, "-P", "-m", "yourturn", "open", "--", session]
