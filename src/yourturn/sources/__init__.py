"""What is known of sessions besides their files. Each source lays its own over the scanner's."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Set

from yourturn.model import Session
from yourturn.scan.events import Watch
from yourturn.scan.profile import Root
from yourturn.settings import Settings
from yourturn.terms import Instant, SessionRef

Sessions = Mapping[SessionRef, Session]


class Source:
    """Every plain method returns at once. One that hears something by itself wakes the monitor."""

    task: str  # What it does, as the start of a sentence.
    sessions: dict[SessionRef, Session]  # Those that it adds or replaces.

    def configure(self, settings: Settings, roots: Collection[Root], now: Instant) -> None:
        """Called at the start, and whenever the settings change."""

    async def start(self) -> None:
        """May wait, briefly, for what the first look must not lack. It follows `configure`."""

    def watches(self) -> Iterable[Watch]:
        return ()

    def hint(self, paths: Collection[str] | None, now: Instant) -> None:
        """Something changed at `paths`, in anyone's folders. None means anywhere."""

    def keep(self, refs: Set[SessionRef], now: Instant) -> None:
        """These must stay listed, however old they are."""

    def check_liveness(self, refs: Collection[SessionRef], now: Instant) -> None:
        """Time to check the processes behind `refs`."""

    def recheck(self, refs: Collection[SessionRef], now: Instant) -> None:
        """`refs` are about to interrupt someone."""

    def answered(self) -> Iterable[SessionRef]:
        """Another host's sessions whose fresh read has come back since the last call."""
        return ()

    def awaited(self) -> Iterable[str]:
        """The hosts that have neither answered nor failed yet."""
        return ()

    def update(self, below: Sessions, changed: Set[SessionRef]) -> Set[SessionRef]:
        """Told what `changed` among the sessions `below`, it returns which of its own did."""
        raise NotImplementedError

    async def close(self) -> None:
        """Ends whatever it started."""
