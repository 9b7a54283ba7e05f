"""Sources add what sessions' files do not show. Each overlays the scanner's sessions."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Set

from yourturn.model import Session
from yourturn.scan.events import Watch
from yourturn.scan.profile import Root
from yourturn.settings import Settings
from yourturn.terms import Instant, SessionRef

Sessions = Mapping[SessionRef, Session]


class Source:
    """The base of all sources. Methods that are not async must return at once.

    A source that learns something on its own wakes the monitor.
    """

    task: str  # What the source does, worded to begin a sentence in a notice.
    sessions: dict[SessionRef, Session]  # The sessions that the source adds or replaces.

    def configure(self, settings: Settings, roots: Collection[Root], now: Instant) -> None:
        """Called at the start, and whenever the settings change."""

    async def start(self) -> None:
        """Called after `configure`. It may wait briefly for what the first observation needs."""

    def watches(self) -> Iterable[Watch]:
        return ()

    def hint(self, paths: Collection[str] | None, now: Instant) -> None:
        """Called when `paths` changed, in any watched folder. None means that anything may have."""

    def keep(self, refs: Set[SessionRef], now: Instant) -> None:
        """Keeps `refs` listed, however old they are."""

    def check_liveness(self, refs: Collection[SessionRef], now: Instant) -> None:
        """Called when it is time to check the processes of `refs`."""

    def recheck(self, refs: Collection[SessionRef], now: Instant) -> None:
        """Reads `refs` again, because they are about to alert."""

    def answered(self) -> Iterable[SessionRef]:
        """Returns the remote sessions whose fresh read has come back since the last call."""
        return ()

    def awaited(self) -> Iterable[str]:
        """Returns the hosts that have neither answered nor failed yet."""
        return ()

    def update(self, below: Sessions, changed: Set[SessionRef]) -> Set[SessionRef]:
        """Updates `sessions`, and returns those that changed.

        `below` has the sessions of the scanner and the earlier sources, of which `changed` changed.
        """
        raise NotImplementedError

    async def close(self) -> None:
        """Ends whatever the source started."""
