"""One agent's folder, kept as a set of sessions."""

from __future__ import annotations

import heapq
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Generic

from yourturn.model import Client, Liveness, Session, State
from yourturn.providers.contract import D, Evidence, Provider
from yourturn.scan.claims import Claims
from yourturn.scan.lines import Skipped
from yourturn.scan.store import StoreIndex
from yourturn.scan.tail import Tail
from yourturn.scan.titles import TitleIndex
from yourturn.scan.tree import Change, Tree

RECENT = 12 * 3600  # Seconds for which a session that is not live stays listed.
_FIRST_LOOKS = 200  # New files read in one go, so that a restored history delays no live session.


class Profile(Generic[D]):
    """Methods note what has changed; `settle` then reads it and brings `sessions` up to date."""

    def __init__(
        self, provider: Provider[D], root: str, enter: Callable[[str], None], now: float
    ) -> None:
        self.provider, self.root, self.watched_since = provider, root, now
        self.sessions: dict[str, Session] = {}
        self.skipped = Skipped()
        self.tree = Tree(os.path.join(root, provider.transcripts.folder), enter)
        self.claims = provider.claims and Claims(root, provider.claims, self.skipped)
        self.backlog: dict[str, float] = {}  # Files not yet followed, and when they changed.
        self._titles = provider.titles and TitleIndex(root, provider.titles, self.skipped)
        self._store = provider.store and StoreIndex(provider.store)
        self._tails: dict[str, dict[str, Tail[D]]] = {}  # By session, then path.
        self._children: defaultdict[str, set[str]] = defaultdict(set)
        self._sought: set[str] = set()
        self._unread: dict[str, set[str]] = {}
        self._stale: set[str] = set()

    def rescan(self, now: float) -> None:
        self.watched_since = min(self.watched_since, now)  # The clock may have been set back.
        self._note(self.tree.walk(), now)
        self.recheck({*self._tails, *self.sessions}, now)

    def notice(self, path: str, now: float) -> None:
        if self.claims and os.path.dirname(path) == self.claims.folder:
            self._stale |= self.claims.notice([path], now)
        elif path.startswith(self.tree.top + os.sep):
            self._note(self.tree.notice(path), now)
            if (names := self._names(path)) and path in self._tails.get(names[0], ()):
                self._follow(path)  # It may have been rewritten at the same size.

    def poll(self, now: float) -> None:
        """Stands in for file events."""
        if self.claims:
            changed = self.claims.list(now)
            self._stale |= changed
            if changed & self.claims.alive() - self._tails.keys():
                self._note(self.tree.check(), now)  # Its transcript may be new, and anywhere.
        paths = [path for tails in self._tails.values() for path in tails]
        for path in paths:
            self._note(self.tree.notice(path), now)
        self._note(self.tree.poll(set(map(os.path.dirname, paths))), now)

    def recheck(self, sessions: Collection[str], now: float) -> None:
        """Reads everything about `sessions` afresh, whatever events did or did not say."""
        if self.claims:
            self._stale |= self.claims.list(now, reread=sessions)
            self._stale |= self.claims.pulse(self.claims.alive().intersection(sessions), now)
        self._stale.update(sessions)
        self._read_store(sessions)
        for session in sessions:
            for member in (session, *self._children.get(session, ())):
                for path in self._tails.get(member, ()):
                    self._follow(path)

    def pulse(self, sessions: Collection[str], now: float) -> None:
        if self.claims:
            self._stale |= self.claims.pulse(sessions, now)

    def tidy(self, now: float) -> None:
        """Finds what no event announces: killed processes, new titles, and old age."""
        self.pulse([s.id for s in self.sessions.values() if s.liveness is not Liveness.ENDED], now)
        self._stale |= {s.id for s in self.sessions.values() if _is_past(s, now)}
        self._read_titles()
        self._read_store(self._tails)

    def settle(self, now: float) -> bool:
        """Returns whether any session changed."""
        if not (self._stale or self._unread or self.backlog):
            return False
        self._seek_live_transcripts()
        for path in heapq.nlargest(_FIRST_LOOKS, self.backlog, key=self.backlog.__getitem__):
            self._follow(path)
        unread, self._unread = self._unread, {}
        for session, paths in unread.items():
            self._stale.add(session)
            for path in paths:
                self._read(session, path)
        self._read_titles()
        changed = False
        while self._stale:
            changed |= self._judge(self._stale.pop(), now)
        return changed

    def _names(self, path: str) -> tuple[str, str | None] | None:
        below = path[len(self.tree.top) + 1 :].replace(os.sep, "/")
        match = self.provider.transcripts.pattern.fullmatch(below)
        return (match["session"], match.groupdict().get("parent")) if match else None

    def _note(self, changes: Iterable[Change], now: float) -> None:
        for path, modified_at in changes:
            if 0 < modified_at < now - RECENT or not (names := self._names(path)):
                continue
            followed = path in self._tails.get(names[0], ())
            if followed or (modified_at and names[0] in self.sessions):
                self._follow(path)
            elif modified_at:
                self.backlog[path] = modified_at

    def _seek_live_transcripts(self) -> None:
        """However old its file, a session with a process is followed."""
        alive = self.claims.alive() if self.claims else set()
        for session in alive - self._sought - self._tails.keys():
            for path in self.tree.named(session):
                self._follow(path)
        self._sought = alive

    def _follow(self, path: str) -> None:
        self.backlog.pop(path, None)
        if names := self._names(path):
            tails = self._tails.setdefault(names[0], {})
            if path not in tails:
                tails[path] = Tail(path, self.provider, self.provider.begin(*names), self.skipped)
            self._unread.setdefault(names[0], set()).add(path)

    def _read(self, session: str, path: str) -> None:
        try:
            self._tails[session][path].read()
        except (FileNotFoundError, NotADirectoryError):
            del self._tails[session][path]
        except OSError as error:  # Often brief on Windows. The next look tries again.
            self.skipped.add(f"a transcript could not be read: {error.strerror}")

    def _read_titles(self) -> None:
        if self._titles and self._tails:
            self._stale |= self._titles.read() & self._tails.keys()

    def _read_store(self, sessions: Iterable[str]) -> None:
        if self._store and any(
            name in self._store.filed
            or ((s := self.sessions.get(name))
            and s.client is Client.DESKTOP)
            for name in sessions
        ):
            self._stale |= self._store.read() & self._tails.keys()

    def _newest(self, session: str) -> Tail[D] | None:
        tails = self._tails.get(session, {}).values()
        return max(tails, key=lambda tail: (tail.digest.active_at, tail.path), default=None)

    def _evidence(self, session: str, parent: str | None) -> Evidence[D]:
        tail = self._newest(session)
        digest = tail.digest if tail else self.provider.begin(session, None)
        claim = self.claims.of(session, digest.active_at) if self.claims else None
        filed = self._store.filed.get(session) if self._store else None
        indexed = self._titles.titles.get(session, "") if self._titles else ""
        children = map(self._newest, self._children.get(session, ()))
        return Evidence(
            id=session,
            digest=digest,
            transcript=tail.path if tail else "",
            claim=claim,
            unclaimed=bool(self.claims and self.claims.exists and not claim),
            title=filed.title if filed else indexed,
            parent=self.sessions.get(parent) if parent else None,
            children=[child.digest for child in children if child],
        )

    def _judge(self, name: str, now: float) -> bool:
        old = self.sessions.get(name)
        evidence = self._evidence(name, old.parent if old else None)
        new = self.provider.judge(evidence)
        if new and new.parent and not old:
            new = self.provider.judge(self._evidence(name, new.parent))
        if new and not old and new.client is Client.DESKTOP and self._store:
            self._stale |= self._store.read() & self._tails.keys()
        if new and not _is_past(new, now):
            new = self.sessions[name] = self._completed(new, evidence)
        else:
            new = None
            self._forget(name)
        if new == old:
            return False
        if new and new.parent:
            self._children[new.parent].add(name)
            self._stale.add(new.parent)
        if _as_parent(new) != _as_parent(old):
            self._stale |= self._children.get(name, set())
        return True

    def _completed(self, session: Session, evidence: Evidence[D]) -> Session:
        if self._store and (filed := self._store.filed.get(session.id)) and filed.archived:
            session = replace(session, state=State.IDLE, need=None)  # The person is done with it.
        return replace(
            session,
            agent=self.provider.label,
            process=evidence.claim.process if evidence.claim else None,
            profile=self.root,
            transcript=evidence.transcript,
            watched_since=self.watched_since,
        )

    def _forget(self, name: str) -> None:
        """The tree keeps its size, so it is followed again as soon as it grows."""
        old = self.sessions.pop(name, None)
        if old and old.parent and old.parent in self._children:
            self._children[old.parent].discard(name)
            if not self._children[old.parent]:
                del self._children[old.parent]
        self._tails.pop(name, None)
        if self.claims:
            self.claims.forget(name)


def _is_past(session: Session, now: float) -> bool:
    return session.liveness is not Liveness.ALIVE and session.active_at < now - RECENT


def _as_parent(session: Session | None) -> object:
    return session and (session.liveness, session.prompted_at, session.driver)
