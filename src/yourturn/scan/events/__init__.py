"""File events, as hints. Each system's watcher knows whether its events can be relied on."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol


class Folder(NamedTuple):
    """A folder in which changes to files with `suffix` matter."""

    path: str
    suffix: str | tuple[str, ...] = ""
    recursive: bool = False
    lags: bool = False  # A change may become readable only after its last event.


class Hint(NamedTuple):
    path: str
    whole: bool = False  # Anything at or below `path` may have changed, or been replaced.


class Watcher(Protocol):
    fault: str  # What has gone wrong, if anything has.

    @property
    def reliable(self) -> bool:
        """Whether polling can be done without."""

    def watch(self, folders: Sequence[Folder]) -> None:
        """Makes `folders` the watched ones. They need not exist."""

    def enter(self, folder: str) -> None:
        """Called for each folder of a recursive one, just before it is listed."""

    def close(self) -> None: ...


def system_watcher(hint: Callable[[Hint], None]) -> Watcher:
    """`hint` is called on the running event loop."""
    if sys.platform == "linux":
        from yourturn.scan.events.linux import InotifyWatcher

        return InotifyWatcher(hint)
    else:  # noqa: RET505 - type checkers skip only a branch.
        from yourturn.scan.events.portable import WatchdogWatcher

        return WatchdogWatcher(hint)
