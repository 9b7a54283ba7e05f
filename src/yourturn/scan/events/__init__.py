"""File events, as hints: something at or below a path may have changed."""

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
    lags: bool = False  # A change may become readable only after its last event.


class Watcher:
    """This one hears nothing, as suits a single look. The walker enters, leaves and traces."""

    needs_no_polling = True  # Whether its events can do without polling while an agent is live.
    has_remote_folders = False  # Some may raise no events at all.
    watches_each_folder = False  # Each that is entered uses up one of the system's watches.

    @property
    def fault(self) -> str:
        """Why events are incomplete for now, if they are."""
        return ""

    def watch(self, watches: Sequence[Watch]) -> None:
        """Makes these the watched ones."""

    def enter(self, folder: str) -> None:
        """Called for each folder of a recursive watch, just before it is listed."""

    def leave(self, folders: Set[str]) -> None:
        """Undoes `enter`."""

    def trace(self, link: str) -> None:
        """Called for each link that is met there."""

    def catch_up(self) -> None:
        """Gives the hints that are waiting for the event loop, if it can."""

    def retry(self) -> None:
        """Tries to get over its fault."""

    def close(self) -> None:
        """Ends what it started."""


def system_watcher(hint: Callable[[str], None], notices: Notices) -> Watcher:
    """`hint` is called on the running event loop."""
    if sys.platform == "linux":
        from yourturn.scan.events.linux import InotifyWatcher

        return InotifyWatcher(hint, notices)
    else:  # noqa: RET505 - type checkers skip only a branch.
        from yourturn.scan.events.portable import WatchdogWatcher

        return WatchdogWatcher(hint)
