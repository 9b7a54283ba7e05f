"""The interface for file events. Each is only a hint that something below a path has changed."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence, Set
from typing import NamedTuple

from yourturn.notices import Notices


class Watch(NamedTuple):
    """A file, or a folder in which changes to files with `suffix` matter. It need not exist."""

    path: str
    suffix: str | tuple[str, ...] = ""
    recursive: bool = False
    lags: bool = False  # True if a change may become readable only after its last event.


class Watcher:
    """The base watcher, which reports no events and so suits a single scan.

    `enter`, `leave` and `trace` are called from the walker's thread.
    """

    needs_no_polling = True  # False if files must also be polled while an agent is live.
    has_remote_folders = False  # True if some watched folders may raise no events at all.
    watches_each_folder = False  # True if each entered folder uses up one of the system's watches.

    @property
    def fault(self) -> str:
        """Why events are currently incomplete, or an empty string."""
        return ""

    def watch(self, watches: Sequence[Watch]) -> None:
        """Replaces the current watches with `watches`."""

    def enter(self, folder: str) -> None:
        """Called for each folder of a recursive watch, just before it is listed."""

    def leave(self, folders: Set[str]) -> None:
        """Undoes `enter`."""

    def trace(self, link: str) -> None:
        """Called for each symbolic link that is found inside a recursive watch."""

    def catch_up(self) -> None:
        """Delivers any pending hints now, without waiting for the event loop, if possible."""

    def retry(self) -> None:
        """Tries to recover from the current `fault`."""

    def close(self) -> None:
        """Stops watching and releases all resources."""


def system_watcher(hint: Callable[[str], None], notices: Notices) -> Watcher:
    """Returns this system's watcher, which calls `hint` on the running event loop."""
    if sys.platform == "linux":
        from yourturn.scan.events.linux import InotifyWatcher

        return InotifyWatcher(hint, notices)
    else:  # noqa: RET505 - type checkers skip only a branch.
        from yourturn.scan.events.portable import WatchdogWatcher

        return WatchdogWatcher(hint)
