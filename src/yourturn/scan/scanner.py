"""Joins all providers' profiles into one set of sessions. A failure costs one profile at most."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from math import inf
from pathlib import Path
from typing import Any, TypeVarTuple

from yourturn.model import Session
from yourturn.notices import Notices, describe_error, log_failure
from yourturn.providers import BROKEN, PROVIDERS
from yourturn.providers.contract import Database
from yourturn.providers.program import Role
from yourturn.providers.titles import TitleReading
from yourturn.scan.events import Watch, Watcher
from yourturn.scan.liveness import SharedContext, TitleRequest
from yourturn.scan.profile import Profile, Root
from yourturn.scan.runs import ProcessTable
from yourturn.scan.storage import cure_for
from yourturn.scan.stored_bindings import StoredBindings
from yourturn.scan.unrecognized import Symptom, notice_of
from yourturn.scan.walker import Walker
from yourturn.terms import LOCAL, Instant, Notice, SessionRef, Severity, Topic
from yourturn.text import plain

# Seconds before a profile that failed is tried again, unless something else wakes us.
_RETRY_DELAY = 0.5
_Ts = TypeVarTuple("_Ts")


def find_roots(environ: Mapping[str, str], extra: Mapping[str, Sequence[Path]]) -> list[Root]:
    """Returns the folders to watch for every provider.

    The usual folder is included even if a variable overrides it, as other shells may not set that.
    """
    roots = []
    for name, provider in PROVIDERS.items():
        usual = _absolute("~", provider.root)
        override = environ.get(provider.root_variable, "").strip()
        override = override and _absolute(override, provider.below_variable)
        paths = [usual, *(_absolute("~", root) for root in provider.other_roots), override]
        paths += [_absolute(str(path)) for path in extra.get(name, ())]
        roots += [Root(name, path) for path in paths if path]
        root, storage_spec = override or usual, provider.transcripts
        base, variables = (
            (root, {storage_spec.variable: ""})
            if isinstance(storage_spec, Database)
            else ("~", storage_spec.variables)
        )
        for variable, below in variables.items():
            if moved := os.path.expanduser(environ.get(variable, "").strip()):
                roots.append(Root(name, root, _absolute(base, moved, below)))
    return roots


def _absolute(*parts: str) -> str:
    return os.path.abspath(os.path.expanduser(os.path.join(*parts)))


class Scanner:
    """Methods note where to look; `refresh` looks, and brings `sessions` up to date."""

    def __init__(self, notices: Notices, watcher: Watcher, stored: StoredBindings) -> None:
        self.sessions: dict[SessionRef, Session] = {}
        self.profiles: dict[Root, Profile[Any]] = {}
        self.watches: list[Watch] = []
        self.walker = Walker()
        self._notices, self._watcher = notices, watcher
        self._titles: dict[int, TitleReading] = {}
        self._context, self._stored = SharedContext(ProcessTable(), self._titles), stored
        # The paths of each profile's watches.
        self._watched_paths: dict[Root, tuple[str, ...]] = {}
        # Only these profiles are refreshed, since most belong to agents that are not installed.
        self._dirty: set[Root] = set()
        self._retries: dict[Root, float] = {}  # When to retry each profile whose refresh failed.
        self._changed: set[SessionRef] = set()
        self._faults: dict[Root, dict[str, str]] = {}  # The faults that were last reported.
        self._unrecognized: set[Root] = set()  # The profiles for which a symptom has been reported.
        for name, error in BROKEN.items():
            log_failure(f"Loading the provider {name}", error)
            cause = (
                f"The provider {name} failed to load ({describe_error(error)}), and cannot alert."
            )
            cure = "Install yourturn again. The other agents are still watched."
            notices.post(Notice(Topic.PROVIDER, Severity.ERROR, cause, cure, name))

    def set_roots(self, roots: Iterable[Root], now: Instant) -> list[Profile[Any]]:
        """Returns the new profiles, which are empty until they are rescanned."""
        old, self.profiles, self.watches, seen = self.profiles, {}, [], set()
        for root in roots:
            profile = old.get(root) or self._profile(root, now)
            # A duplicate root is watched too, since the link that makes it one may change.
            self.watches += profile.watches
            real = root.provider, *map(os.path.realpath, (root.path, profile.storage.path))
            if real not in seen:
                seen.add(real)
                self.profiles[root] = profile
        for root in old.keys() - self.profiles.keys():
            self._changed.update(session.ref for session in old[root].sessions.values())
            self._report(old[root], root, {})
            self._report_symptom(old[root], root, None)
        for profile in self.profiles.values():
            profile.misplaced.foreign = {p.storage.path for p in self.profiles.values()}
        self._watched_paths = {
            root: tuple(w.path for w in p.watches) for root, p in self.profiles.items()
        }
        self._dirty, self._retries = set(self.profiles), {}
        return [profile for root, profile in self.profiles.items() if root not in old]

    def _profile(self, root: Root, now: Instant) -> Profile[Any]:
        provider, stored = PROVIDERS[root.provider], self._stored
        return Profile(provider, root, self.walker, self._watcher, self._context, stored, now)

    @property
    def title_requests(self) -> dict[SessionRef, TitleRequest]:
        return {
            SessionRef(LOCAL, root.provider, name): request
            for root, profile in self.profiles.items()
            for name, request in profile.liveness.title_requests.items()
        }

    def take_titles(self, asked: Set[int], readings: Mapping[int, TitleReading]) -> None:
        """Takes the titles that could be read, and rebuilds the sessions of the `asked` pids."""
        self._titles.clear()
        self._titles.update(readings)
        for root, profile in self.profiles.items():
            requests = profile.liveness.title_requests.items()
            if names := [name for name, each in requests if not asked.isdisjoint(each.pids)]:
                self._act(root, Profile.invalidate, names)

    @property
    def is_behind(self) -> bool:
        return any(p.storage.is_behind for r, p in self.profiles.items() if r not in self._retries)

    @property
    def has_faults(self) -> bool:
        return any(self._faults.values())

    @property
    def failing(self) -> set[SessionRef]:
        """The sessions of every profile whose last refresh failed."""
        return {s.ref for root in self._retries for s in self.profiles[root].sessions.values()}

    @property
    def deadline(self) -> float:
        if self.walker.has_results:
            return -inf
        deadlines = (self._retries.get(r) or self.profiles[r].deadline for r in self._dirty)
        return min(deadlines, default=inf)

    def is_any_agent_running(self, now: Instant) -> bool:
        """Whether any agent runs, even without a session. Daemons never exit, so do not count."""
        programs = {p.provider.program for p in self.profiles.values() if os.path.isdir(p.root)}
        runs = (
            run for each in programs if each.name for run in self._context.table.runs_of(each, now)
        )
        return any(run.role is not Role.DAEMON for run in runs)

    def for_each_profile(self, act: Callable[[Profile[Any]], object]) -> None:
        for root in self.profiles:
            self._act(root, act)

    def for_profiles_of(
        self, refs: Collection[SessionRef], act: Callable[[Profile[Any], set[str]], None]
    ) -> set[SessionRef]:
        """Calls `act` on each profile that has some of `refs`. Returns the refs that failed."""
        failed: set[SessionRef] = set()
        for root, profile in self.profiles.items():
            if profile.sessions:
                ours = {ref.session for ref in refs if ref[:2] == (LOCAL, root.provider)}
                if (names := ours & profile.sessions.keys()) and not self._act(root, act, names):
                    failed.update(profile.sessions[name].ref for name in names)
        return failed

    def keep(self, refs: Collection[SessionRef], now: Instant) -> None:
        """Keeps `refs` listed, however old they are."""
        for root, profile in self.profiles.items():
            names = {ref.session for ref in refs if ref[:2] == (LOCAL, root.provider)}
            if names != profile.kept:
                self._act(root, Profile.keep, names, now)

    def hint(self, paths: Iterable[str], now: Instant) -> None:
        for path in paths:
            for root, tops in self._watched_paths.items():
                if path.startswith(tops):
                    self._act(root, Profile.hint, path, now)

    def refresh(self, now: Instant) -> set[SessionRef]:
        """Returns the sessions that changed."""
        self.walker.finish()
        if self.walker.has_results:
            self.walker.has_results = False
            self._dirty.update(self.profiles)
        while self.walker.errors:
            self._notices.failed("Walking the agents' folders", self.walker.errors.popleft())
        self._retries = {}
        for root in sorted(self._dirty):
            if not self._act(root, self._refresh, now):
                self._retries[root] = now.steady + _RETRY_DELAY
            self._report(profile := self.profiles[root], root, profile.faults)
            self._report_symptom(profile, root, profile.symptom)
            if profile.deadline == inf:
                self._dirty.remove(root)
        self._context.table.release()
        self._stored.save()
        changed, self._changed = self._changed, set()
        for ref in changed:
            # A sync tool's copy in another profile is the same session.
            alike = (p for p in self.profiles.values() if p.provider.name == ref.provider)
            copies = [p.sessions[ref.session] for p in alike if ref.session in p.sessions]
            if copies:
                self.sessions[ref] = max(copies, key=lambda session: session.active_at)
            else:
                self.sessions.pop(ref, None)
        return changed

    def _act(
        self, root: Root, act: Callable[[Profile[Any], *_Ts], object], *arguments: *_Ts
    ) -> bool:
        """Calls `act` on the profile, reports any exception, and returns whether there was none."""
        self._dirty.add(root)
        try:
            act(self.profiles[root], *arguments)
        except Exception as error:
            self._notices.failed(f"Reading {self.profiles[root].storage.path}", error)
            return False
        return True

    def _refresh(self, profile: Profile[Any], now: Instant) -> None:
        if profile.deadline <= now.steady and (names := profile.refresh(now)):
            self._changed.update(SessionRef(LOCAL, profile.provider.name, name) for name in names)
            self._notices.recovered(f"Reading {profile.storage.path}")

    def _report_symptom(self, profile: Profile[Any], root: Root, symptom: Symptom | None) -> None:
        """Posts or clears the profile's notice.

        Its text is never updated, or each new kind of record would be announced again.
        """
        if bool(symptom) == (root in self._unrecognized):
            return
        self._unrecognized ^= {root}
        path = profile.storage.path
        if symptom:
            self._notices.post(notice_of(symptom, profile.provider.label, path))
        else:
            self._notices.clear(Topic.AGENT_FORMAT, path)

    def _report(self, profile: Profile[Any], root: Root, faults: dict[str, str]) -> None:
        if faults == self._faults.get(root, {}):
            return
        self._faults[root], path = faults, profile.storage.path
        if not faults:
            self._notices.clear(Topic.AGENT_FILES, path)
            return
        first = min(faults)
        more = f", nor {len(faults) - 1} more" if len(faults) > 1 else ""
        message = f"Cannot read {plain(first, 400)} ({faults[first]}){more}."
        loss = f"Alerts from {profile.provider.label} may be missed."
        cure = cure_for(faults[first])
        notice = Notice(Topic.AGENT_FILES, Severity.ERROR, f"{message} {loss}", cure, path)
        self._notices.post(notice)
