"""The sessions as a command sees them: the monitor's snapshot, or else a look of its own."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from yourturn import wording
from yourturn.control import snapshot
from yourturn.control.snapshot import Row, Snapshot
from yourturn.errors import Refusal
from yourturn.paths import Paths
from yourturn.text import plain

if TYPE_CHECKING:
    from yourturn.scan.scanner import Scanner

_MOST_NAMED = 10


class View:
    def __init__(self, paths: Paths) -> None:
        self.monitored = False
        self._paths = paths
        self._scanner: Scanner | None = None

    def look(self) -> Snapshot:
        found = snapshot.read(self._paths.snapshot)
        self.monitored = found is not None
        return found or self._scan()

    def _scan(self) -> Snapshot:
        from yourturn import listing, settings
        from yourturn.leases.values import Memory
        from yourturn.scan.scanner import Scanner, find_roots

        now, current = time.time(), settings.load(self._paths.settings)
        scanner = self._scanner = self._scanner or Scanner()
        scanner.poll(now)
        scanner.tidy(now)
        for profile in scanner.set_roots(find_roots(os.environ, current.folders), now):
            profile.rescan(now)
        scanner.settle(now)
        while scanner.behind:
            scanner.settle(now)
        return listing.snapshot(scanner.sessions, Memory(), current.alerts, now)


def pick(rows: Sequence[Row], name: str) -> Row:
    """The session that SESSION means. Among a project's sessions, one that waits wins."""
    wanted = name.strip().casefold()
    exact = [row for row in rows if row["session"].casefold() == wanted]
    in_project = [
        row
        for row in rows
        if wanted.rstrip("/\\")
        in (wording.project(row["project"]).casefold(), row["project"].casefold())
    ]
    begun = [row for row in rows if wanted and row["session"].casefold().startswith(wanted)]
    waiting = [row for row in in_project if row["need"]]
    alive = [row for row in in_project if row["alive"]]
    matches = exact or waiting or alive or in_project or begun
    if not matches:
        raise Refusal(f'no session matches "{plain(name)}". `yourturn status` lists them.')
    if len(matches) > 1:
        lines = [f"  {plain(row['session'])}  {describe(row)}" for row in matches[:_MOST_NAMED]]
        heading = f'"{plain(name)}" is ambiguous: it fits {len(matches)} sessions. Give an id:'
        raise Refusal("\n".join([heading, *lines]))
    return matches[0]


def describe(row: Row) -> str:
    title = f" · {plain(row['title'], 60)}" if row["title"] else ""
    return f"{wording.place(row['project'], row['host'])} ({plain(row['agent'])}{title})"
