"""Where a profile's conversations come from: a tree of transcripts, or a database."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Set
from typing import Protocol

from yourturn.providers.contract import D, Evidence
from yourturn.scan.events import Folder

RECENT = 12 * 3600  # Seconds for which a session that is not live stays listed.


class Location(Protocol):
    top: str  # A folder.
    error: OSError | None  # Why it cannot be read. Being absent is no error.


class Storage(Protocol[D]):
    """Methods note what may have changed; `read` then reads it."""

    path: str
    folders: list[Folder]  # What to watch.

    @property
    def location(self) -> Location: ...

    @property
    def backlog(self) -> Mapping[str, float]:
        """Files not yet followed, and when they changed."""

    @property
    def followed(self) -> Set[str]:
        """The sessions that it has evidence of."""

    @property
    def has_unread(self) -> bool: ...

    def rescan(self, now: float) -> None: ...

    def notice(self, path: str, now: float) -> None: ...

    def poll(self, now: float, *, everywhere: bool) -> None: ...

    def seek(self, session: str) -> None:
        """Follows a session however old it is."""

    def reread(self, session: str) -> None: ...

    def pulse(self, sessions: Collection[str], now: float) -> set[str]:
        """Looks for what no event announces, and returns the sessions that it changed."""

    def read(self, now: float) -> set[str]:
        """Returns the sessions whose evidence may have changed."""

    def evidence(self, session: str) -> Evidence[D] | None: ...

    def forget(self, session: str) -> None:
        """It is followed again as soon as it changes."""
