"""Every profile of every provider, as one list of sessions."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from yourturn.model import Ref, Session
from yourturn.providers import PROVIDERS
from yourturn.scan.events import Folder
from yourturn.scan.profile import Profile
from yourturn.scan.tree import SUFFIX


class Root(NamedTuple):
    provider: str
    path: str


def find_roots(environ: Mapping[str, str], extra: Mapping[str, Sequence[Path]]) -> list[Root]:
    """The usual folder stays watched beside an override: other shells may not have it set."""
    roots = []
    for name, provider in PROVIDERS.items():
        override = environ.get(provider.root_variable, "").strip()
        paths = [os.path.join("~", provider.root), override, *map(str, extra.get(name, ()))]
        roots += [Root(name, os.path.abspath(os.path.expanduser(path))) for path in paths if path]
    return roots


class Scanner:
    """Methods note where to look; `settle` looks, and brings `sessions` up to date."""

    def __init__(self, enter: Callable[[str], None] = lambda folder: None) -> None:
        """`enter` is told of each folder just before it is listed, so that it can be watched."""
        self._enter = enter
        self.sessions: dict[Ref, Session] = {}
        self.profiles: dict[Root, Profile[Any]] = {}
        self._regrouped = False

    def set_roots(self, roots: Iterable[Root], now: float) -> list[Profile[Any]]:
        """Returns the new profiles, which are empty until they are rescanned."""
        old, self.profiles, seen = self.profiles, {}, set()
        for root in roots:
            if (real := (root.provider, os.path.realpath(root.path))) not in seen:
                seen.add(real)
                self.profiles[root] = old.get(root) or Profile(
                    PROVIDERS[root.provider], root.path, self._enter, now
                )
        self._regrouped = True
        return [profile for root, profile in self.profiles.items() if root not in old]

    def folders(self) -> Iterator[Folder]:
        for profile in self.profiles.values():
            yield Folder(profile.tree.top, SUFFIX, recursive=True)
            if profile.claims:
                yield Folder(profile.claims.folder)

    @property
    def behind(self) -> bool:
        return any(profile.backlog for profile in self.profiles.values())

    def notice(self, paths: Iterable[str], now: float) -> None:
        """A path may be a file, or a whole folder that was created or replaced."""
        for path in paths:
            for profile in self.profiles.values():
                if path == profile.tree.top:
                    profile.rescan(now)
                elif profile.claims and path == profile.claims.folder:
                    profile.recheck(list(profile.sessions), now)
                else:
                    profile.notice(path, now)

    def rescan(self, now: float) -> None:
        for profile in self.profiles.values():
            profile.rescan(now)

    def poll(self, now: float) -> None:
        for profile in self.profiles.values():
            profile.poll(now)

    def tidy(self, now: float) -> None:
        for profile in self.profiles.values():
            profile.tidy(now)

    def recheck(self, refs: Collection[Ref], now: float) -> None:
        for profile, sessions in self._spread(refs):
            profile.recheck(sessions, now)

    def pulse(self, refs: Collection[Ref], now: float) -> None:
        for profile, sessions in self._spread(refs):
            profile.pulse(sessions, now)

    def settle(self, now: float) -> bool:
        """Returns whether `sessions` changed."""
        changes = [profile.settle(now) for profile in self.profiles.values()]
        if not any(changes) and not self._regrouped:
            return False
        self._regrouped = False
        self.sessions = {}
        for profile in self.profiles.values():
            for session in profile.sessions.values():
                ref = session.ref
                twin = self.sessions.get(ref)  # A sync tool's copy, in another profile.
                if not twin or session.active_at > twin.active_at:
                    self.sessions[ref] = session
        return True

    def _spread(self, refs: Collection[Ref]) -> Iterator[tuple[Profile[Any], set[str]]]:
        for root, profile in self.profiles.items():
            sessions = {ref.session for ref in refs if ref.provider == root.provider}
            if sessions := sessions & profile.sessions.keys():
                yield profile, sessions
