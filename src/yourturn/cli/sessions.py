"""The sessions as a command sees them, and how it names them.

Status bars run this every few seconds, so what only a look of its own needs is loaded only then.
"""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from yourturn import wording
from yourturn.errors import Refusal
from yourturn.paths import Paths
from yourturn.state import snapshot
from yourturn.state.snapshot import SessionView, Snapshot
from yourturn.terms import Running
from yourturn.text import plain

if TYPE_CHECKING:
    from yourturn.notices import Notices
    from yourturn.settings import Settings
    from yourturn.sources.reports import Reports
    from yourturn.sources.tracker import Tracker

_MOST_NAMED = 10
_LEAST_ID = 4
_SILENCE = {
    Running.YES: "",
    Running.SUSPENDED: "The monitor is suspended, so nothing alerts. `fg` resumes it.",
    Running.NO: "No monitor is running, so nothing alerts. `yourturn start` starts one.",
}


class Onlooker:
    """It takes the monitor's word, or else has a look of its own."""

    def __init__(self, paths: Paths, *, lenient: bool = False) -> None:
        self.running = Running.NO
        self._paths, self._lenient = paths, lenient

    @property
    def silence(self) -> str:
        """Why nothing alerts, if nothing does."""
        return _SILENCE[self.running]

    def look(self) -> Snapshot:
        if published := snapshot.read(self._paths.snapshot):
            self.running = Running.SUSPENDED if published.is_suspended else Running.YES
            if published.snapshot:
                return published.snapshot
        from yourturn.state import instance, ledger
        from yourturn.state.listing import Listing

        if not published:
            self.running = Running.YES if instance.seems_running(self._paths) else Running.NO
        sessions, memory = self.tracker.survey(), ledger.read_memory(self._paths.ledger)
        listing = Listing(self.notices, sessions)
        listing.update(sessions, memory, self.settings, time.time())
        return listing.snapshot

    @functools.cached_property
    def settings(self) -> Settings:
        from yourturn import settings

        if self.running is Running.NO and not self._lenient:
            return settings.load(self._paths.settings)
        return settings.salvage(self._paths.settings)[0]  # The monitor goes on, and tells of it.

    @functools.cached_property
    def notices(self) -> Notices:
        from yourturn.notices import Notices

        return Notices()

    @functools.cached_property
    def tracker(self) -> Tracker:
        from yourturn.sources.repositories import Repositories
        from yourturn.sources.statuslines import StatusLines
        from yourturn.sources.tracker import Tracker

        tracker = Tracker(
            self.notices, [self._reports, StatusLines(self._paths.statuslines), Repositories()]
        )
        tracker.configure(self.settings)
        return tracker

    @property
    def reporting(self) -> set[str]:
        """The agents whose hooks the tracker has heard from."""
        return {ref.provider for ref in self._reports.sessions}

    @functools.cached_property
    def _reports(self) -> Reports:
        from yourturn.sources.reports import Reports

        return Reports(self._paths.reports)


def of_running_monitor() -> Paths:
    from yourturn.state.instance import is_running

    if not is_running(paths := Paths.of_user()):
        raise Refusal("no monitor is running. `yourturn start` starts one.")
    return paths


def named(rows: Sequence[SessionView], name: str, advice: str = "") -> list[SessionView]:
    """The sessions that SESSION may mean. Among a project's sessions, those that wait win."""
    wanted = (os.path.abspath(name) if name in (".", "..") else name).strip().casefold()
    host, _, rest = wanted.partition(":")
    if rest and (there := [row for row in rows if row.host.casefold() == host]):
        rows, wanted = there, rest
    folder = wanted.rstrip("/\\")
    if exact := [row for row in rows if row.session.casefold() == wanted]:
        return exact
    by_id = [row for row in rows if wanted and row.session.casefold().startswith(wanted)]
    found = [row for row in rows if folder and folder in (*_folder(row), row.repo.casefold())]
    # A few letters begin some id by chance.
    if not found and folder and (not by_id or (folder.isalpha() and len(folder) < _LEAST_ID)):
        found = [
            row
            for row in rows
            if any(each.startswith(folder) for each in (_folder(row)[0], row.repo.casefold()))
        ]
    found = [row for row in found if row.need] or found
    found = [row for row in found if folder in _folder(row)] or found
    found = [row for row in found if row.need or row.alive] or found or by_id
    if not found:
        raise Refusal(f'no session matches "{plain(name)}". `yourturn status` lists them.{advice}')
    return found


def pick(rows: Sequence[SessionView], name: str, advice: str = "") -> SessionView:
    if len(matches := named(rows, name, advice)) > 1:
        lines = [f"  {plain(row.session)}  {describe(row)}" for row in matches[:_MOST_NAMED]]
        heading = f'"{plain(name)}" is ambiguous: it fits {len(matches)} sessions. Give an id:'
        raise Refusal("\n".join([heading, *lines]))
    return matches[0]


def _folder(row: SessionView) -> list[str]:
    """Its folder's whole name, and the other ways to write it."""
    whole = row.project.replace("\\", "/").rstrip("/").rpartition("/")[2]
    return [x.casefold() for x in (whole, wording.project(row.project), row.project, row.place)]


def describe(row: SessionView) -> str:
    about = (plain(row.agent), plain(row.title, 60), wording.branch(row.branch))
    return f"{row.place} ({' · '.join(filter(None, about))})"
