"""Reads the list of sessions for a command, and finds the session that an argument names.

Status bars run this every few seconds, so the scanner is imported only if no monitor is running.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from yourturn import projects, wording
from yourturn.errors import UserError
from yourturn.paths import Paths
from yourturn.state import snapshot
from yourturn.state.snapshot import Published, SessionView, Snapshot
from yourturn.system import clock, desktops
from yourturn.terms import Running
from yourturn.text import plain

if TYPE_CHECKING:
    from yourturn.leases.values import Memory
    from yourturn.notices import Notices
    from yourturn.settings import Settings
    from yourturn.sources.reports import Reports
    from yourturn.sources.tracker import Tracker

_MAX_NAMED = 10
_MIN_ID = 4
_SCAN_INTERVAL = 0.5  # Seconds between scans, when no monitor is running.
_NO_ALERTS_REASONS = {
    Running.YES: "",
    Running.SUSPENDED: "The monitor is suspended, so nothing alerts. `fg` resumes it.",
    Running.NO_DESKTOP: "The monitor's desktop has ended. `yourturn start` moves it to yours.",
    Running.OUTDATED: "The monitor is from an earlier release. `yourturn start` replaces it.",
    Running.NO: "No monitor is running, so nothing alerts. `yourturn start` starts one.",
}


def import_packages() -> None:
    """Imports the packages that import their own modules, for a thread that will need them.

    Python reports a deadlock if one thread imports such a package while another begins with one of
    its modules. The dashboard reads and acts on several threads.
    """
    for name in ("yourturn.providers", "yourturn.settings"):
        importlib.import_module(name)


class SessionReader:
    """Reads the monitor's snapshot, or scans the agents' files if there is none."""

    def __init__(self, paths: Paths, *, lenient: bool = False) -> None:
        self.running = Running.NO
        self._paths, self._lenient = paths, lenient
        self._follower = snapshot.Follower(paths.snapshot)

    @property
    def no_alerts_reason(self) -> str:
        """Why nothing alerts, if nothing does."""
        return _NO_ALERTS_REASONS[self.running]

    def read(self) -> Snapshot:
        if published := self._follower.read():
            self.running = _monitor_status(published)
            if published.snapshot:
                return published.snapshot
        import_packages()
        from yourturn.state import instance
        from yourturn.state.listing import Listing

        if not published:
            self.running = Running.YES if instance.seems_running(self._paths) else Running.NO
        sessions = self.tracker.scan_once()
        listing = Listing(self.notices, sessions)
        listing.update(sessions, self.memory, self.settings, time.time())
        return listing.snapshot

    def changes(self, interval: float = _SCAN_INTERVAL) -> Iterator[Snapshot]:
        """The list now, and again after each change. `interval` applies while a monitor runs."""
        last, cache_key = None, self._cache_key()
        while True:
            clock.follow_time_zone()
            if cache_key != (cache_key := self._cache_key()):
                for cached in ("settings", "memory", "notices", "tracker"):
                    vars(self).pop(cached, None)
            listed = self.read().at(time.time())
            if last != (last := (listed, self.running)):
                yield listed
            self._lenient = True  # A later mistake in the settings must not end the loop.
            time.sleep(_SCAN_INTERVAL if "tracker" in vars(self) else interval)

    def _cache_key(self) -> object:
        """A value that changes when the settings do, or when a monitor starts or stops."""
        saved_at = None
        with contextlib.suppress(OSError):
            saved_at = self._paths.settings.stat().st_mtime_ns
        return saved_at, os.path.exists(self._paths.snapshot)

    @functools.cached_property
    def settings(self) -> Settings:
        from yourturn.settings import load
        from yourturn.settings.fallback import load_with_fallback

        found = load_with_fallback(self._paths.settings, self.memory.providers)
        if not found.is_whole and self.running is Running.NO and not self._lenient:
            load(self._paths.settings)  # Raise the mistake, since no monitor is there to report it.
        return found.settings

    @functools.cached_property
    def memory(self) -> Memory:
        from yourturn.state import ledger

        return ledger.read_memory(self._paths.ledger).restarted()

    @functools.cached_property
    def notices(self) -> Notices:
        from yourturn.notices import Notices

        return Notices()

    @functools.cached_property
    def tracker(self) -> Tracker:
        from yourturn.scan.stored_bindings import StoredBindings
        from yourturn.sources.repositories import Repositories
        from yourturn.sources.statuslines import StatusLines
        from yourturn.sources.tracker import Tracker

        tracker = Tracker(
            self.notices,
            [self._reports, StatusLines(self._paths.statuslines), Repositories()],
            bindings=StoredBindings(self._paths.bindings, read_only=True),
        )
        tracker.keep(self.memory.with_timers)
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


def _monitor_status(monitor: Published) -> Running:
    if monitor.is_suspended:
        return Running.SUSPENDED
    if not monitor.release:
        return Running.OUTDATED
    return Running.NO_DESKTOP if desktops.has_ended(monitor.desktop) else Running.YES


def of_running_monitor() -> Paths:
    from yourturn.state.instance import is_running

    if not is_running(paths := Paths.of_user()):
        raise UserError("no monitor is running. `yourturn start` starts one.")
    return paths


def as_path(typed: str) -> str:
    """A path from the current folder is made absolute. Anything else is left as a name."""
    parts = typed.replace(os.sep, "/").rstrip("/").split("/")
    is_path = parts[0] in (".", "..") or (len(parts) > 1 and os.path.isdir(typed))
    return os.path.abspath(typed) if is_path and not os.path.isabs(typed) else typed


def spellings(typed: str) -> list[str]:
    """What a typed project may mean, likeliest first. Agents record paths with links resolved."""
    path = as_path(typed)
    return [path, *([os.path.realpath(path)] if os.path.isabs(path) else []), typed]


def is_project_of(row: SessionView, name: str) -> bool:
    """Whether `name` means the session's own folder or its repository."""
    return projects.is_folder(name, row.location) or projects.is_checkout(name, row.location)


def named(
    rows: Sequence[SessionView], name: str, advice: str = "", *, one: bool = False
) -> list[SessionView]:
    """The sessions that SESSION may mean. Among a project's sessions, those that wait win.

    If only `one` is wanted, blocked and unread sessions win over those that have been read.
    """
    typed = os.path.expanduser(name.strip())
    ids = [(row, own) for row in rows for own in (row.session, f"{row.host}:{row.session}")]
    wanted, start = typed.casefold(), typed.rpartition(":")[2]
    if exact := [row for row, own in ids if own.casefold() == wanted]:
        return exact
    by_id = [
        row
        for row, own in ids
        if own.casefold().startswith(wanted)
        if len(wanted) > len(own) - len(row.session)
    ]
    fitting = (x for x in spellings(typed) if any(is_project_of(row, x) for row in rows))
    typed = next(fitting, as_path(typed) if typed in (".", "..") else typed)
    here = [row for row in rows if projects.is_folder(typed, row.location)]
    found = here + [
        row for row in rows if row not in here and projects.is_checkout(typed, row.location)
    ]
    found = (here if os.path.isabs(typed) else []) or found
    # A few letters may match the start of an id by chance, so a project's name is tried first.
    if not found and (not by_id or (start.isalpha() and len(start) < _MIN_ID)):
        found = [row for row in rows if projects.completions(typed, row.location)]
    found = [row for row in found if row.need] or found
    if one:
        found = [row for row in found if row.blocked or row.unread] or found
    found = [row for row in found if row in here] or found
    found = [row for row in found if row.need or row.alive] or found or by_id
    if not found:
        raise UserError(
            f'no session matches "{plain(name)}". `yourturn status` lists them.{advice}'
        )
    return found


def pick(rows: Sequence[SessionView], name: str, advice: str = "") -> SessionView:
    return only(named(rows, name, advice, one=True), name)


def only(matches: Sequence[SessionView], name: str) -> SessionView:
    if len(matches) > 1:
        lines = [f"  {plain(row.session)}  {describe(row)}" for row in matches[:_MAX_NAMED]]
        heading = f'"{plain(name)}" is ambiguous: it fits {len(matches)} sessions. Give an id:'
        raise UserError("\n".join([heading, *lines]))
    return matches[0]


def describe(row: SessionView) -> str:
    about = (plain(row.agent), plain(row.title, 60), wording.branch(row.branch))
    return f"{row.place} ({' · '.join(filter(None, about))})"
