"""Keeps the sessions of one agent's folder up to date."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Set
from math import inf
from typing import Generic, NamedTuple

from yourturn.model import Session, SessionFiles
from yourturn.providers.contract import D, Database, Evidence, Provider, SessionSwitch
from yourturn.scan.claims import claims_of
from yourturn.scan.database import DatabaseStorage
from yourturn.scan.delegation import Delegations
from yourturn.scan.events import Watch, Watcher
from yourturn.scan.lines import Skipped
from yourturn.scan.liveness import LivenessTracker, SharedContext
from yourturn.scan.misplaced import MisplacedTranscriptSearch
from yourturn.scan.placements import Placements
from yourturn.scan.sidefiles import SideFiles
from yourturn.scan.storage import RECENT_SECONDS, Storage, report_internal_error
from yourturn.scan.stored_bindings import StoredBindings
from yourturn.scan.transcripts import TranscriptStorage
from yourturn.scan.tree import Tree
from yourturn.scan.unrecognized import FormatHealth, RejectedRecords, Symptom, symptom_of_records
from yourturn.scan.walker import Walker
from yourturn.structs import replace
from yourturn.terms import Driver, Instant, Liveness, State


class Root(NamedTuple):
    provider: str
    path: str
    transcripts: str = ""  # The transcripts' folder or database, if not the usual one below `path`.


class Profile(Generic[D]):
    """Methods note what has changed; `refresh` then reads it and brings `sessions` up to date."""

    def __init__(
        self,
        provider: Provider[D],
        root: Root,
        walker: Walker,
        watcher: Watcher,
        context: SharedContext,
        stored: StoredBindings,
        now: Instant,
    ) -> None:
        self.provider, self.root, self._began = provider, root.path, now
        self.sessions: dict[str, Session] = {}
        self.skipped = Skipped()
        self.storage: Storage[D]
        if isinstance(storage_spec := provider.transcripts, Database):
            path = root.transcripts or os.path.normpath(os.path.join(root.path, storage_spec.file))
            self.storage = DatabaseStorage(path, provider, storage_spec, self.skipped)
        else:
            path = root.transcripts or os.path.normpath(
                os.path.join(root.path, storage_spec.folder)
            )
            tree = Tree(path, storage_spec, walker, watcher)
            self.storage = TranscriptStorage(
                tree, provider, storage_spec, self.skipped, self._is_wanted
            )
        key = " ".join(root)
        placements = Placements(provider, path, context.table, stored.placements.by_profile[key])
        self.claims = provider.claims and claims_of(
            root.path, provider.claims, self.skipped, placements.locate
        )
        folder = os.path.dirname(path) if isinstance(storage_spec, Database) else path
        self._side_files = SideFiles(
            provider.side_files, root.path, folder, self.sessions, watcher, self.skipped
        )
        bindings = stored.bindings.by_profile[key]
        self.liveness = LivenessTracker(provider, self.sessions, context, bindings, placements)
        # When each session must be rebuilt even without a write, by the steady clock.
        self._deferred: dict[str, float] = {}
        self._written: dict[str, Instant] = {}  # When each session last wrote.
        self.kept: Set[str] = frozenset()
        self._children: defaultdict[str, set[str]] = defaultdict(set)
        self._spawners: dict[str, str] = {}  # The session that spawned each subagent.
        self._delegations = Delegations()
        # When the person went on from each session to a fork of it.
        self._left: dict[str, float] = {}
        self._alive: set[str] = set()
        self._stale: set[str] = set()
        self._hinted: set[str] = set()  # The claim files for which an event has come.
        # The sessions on which our own code failed, with the error.
        self._broken: dict[str, str] = {}
        self.symptom: Symptom | None = None  # Set while the agent is in use and not understood.
        self.misplaced = MisplacedTranscriptSearch(provider, root.path, path, self.sessions, walker)
        self._format_health, self._diagnosis_at = FormatHealth(), inf
        self.watches = [
            *self.storage.watches,
            *self.misplaced.watches,
            *([Watch(self.claims.folder)] if self.claims else []),
            *self._side_files.watches,
        ]

    @property
    def faults(self) -> dict[str, str]:
        """Why each unreadable path or session cannot be read."""
        faults = {f"session {name}": fault for name, fault in self._broken.items()}
        faults.update(self.storage.faults)
        faults.update(self.claims.faults if self.claims else ())
        faults.update(self._side_files.faults)
        return faults

    @property
    def deadline(self) -> float:
        if self._stale or self._hinted:
            return -inf
        diagnosis_at = (
            inf if self.storage.is_behind else min(self._diagnosis_at, self.misplaced.due_at)
        )
        return min(self.storage.deadline, diagnosis_at, *self._deferred.values())

    def rescan(self, now: Instant) -> None:
        if self.storage.followed:
            self.poll(now)  # Live sessions must not wait for the walk.
        self.storage.rescan(now)
        self.misplaced.search(now)
        self._stale |= self._side_files.poll(enter=True)
        if self.claims:
            self._stale |= self.claims.list(now.wall, reread=self._alive)

    def hint(self, path: str, now: Instant) -> None:
        self.misplaced.on_event(now, self._format_health.understood_at)
        if path == self.storage.path:
            self.rescan(now)
        elif self.claims and path == self.claims.folder:
            self._stale |= self.claims.list(now.wall, reread=self._alive) | self.sessions.keys()
            self.storage.hint(path, now)  # The claims' folder may hold transcripts too.
        elif self.claims and self.claims.has(path):
            # Claim files are read in one batch, since each read ranks all the claims again.
            self._hinted.add(path)
        elif (concerned := self._side_files.hint(path)) is not None:
            self._stale |= concerned
        else:
            self.storage.hint(path, now)

    def poll(self, now: Instant) -> None:
        """Looks for the changes that file events would report."""
        changed = self.claims.list(now.wall) if self.claims else set()
        self._stale |= changed | self._side_files.poll()
        alive = self.claims.alive() if self.claims else set()
        # The transcript of a session that has just come alive may be new, and anywhere.
        arrived = any(name not in self.storage.followed for name in changed & alive)
        busy = (name for name, s in self.sessions.items() if s.state is not State.IDLE)
        self.storage.poll(alive.union(busy), now, everywhere=arrived)
        self.misplaced.search_if_due(now, self._format_health.understood_at, everywhere=True)

    def recheck(self, sessions: Collection[str], now: Instant) -> None:
        """Reads everything about `sessions` afresh, whatever events did or did not say."""
        if self.claims:
            self._stale |= self.claims.list(now.wall, reread=sessions)
            self._stale |= self.claims.check_liveness(sessions, now.wall)
        self._stale.update(sessions)
        self._stale |= self._side_files.reread(sessions, now) | self.liveness.check_liveness(
            sessions, now
        )
        for session in sessions:
            for member in (session, *self._children.get(session, ())):
                self.storage.reread(member)

    def check_liveness(self, sessions: Collection[str], now: Instant) -> None:
        if self.claims:
            self._stale |= self.claims.check_liveness(sessions, now.wall)
        self._stale |= self.storage.check_liveness(sessions, now) | self.liveness.check_liveness(
            sessions, now
        )
        self._stale |= self._side_files.read(sessions, now, skip_fresh=True)

    def keep(self, sessions: Set[str], now: Instant) -> None:
        """Keeps `sessions` listed however old they grow, and searches for any that are not."""
        self.kept = sessions
        self.storage.keep(sessions, now)

    def run_maintenance(self, now: Instant) -> None:
        """Finds what no event announces: killed processes, new titles and expired sessions."""
        live = (s for s in self.sessions.values() if s.liveness is not Liveness.ENDED or s.shell)
        self.check_liveness({session.id for session in live}, now)
        self._stale |= {s.id for s in self.sessions.values() if self._is_too_old(s, now)}
        self._left = {
            name: at for name, at in self._left.items() if at >= now.wall - RECENT_SECONDS
        }
        self.misplaced.search_if_due(now, self._format_health.understood_at, everywhere=False)

    def invalidate(self, sessions: Iterable[str]) -> None:
        self._stale.update(sessions)

    def refresh(self, now: Instant) -> set[str]:
        """Returns the sessions that changed."""
        self._began = now.earliest_since(self._began)
        if self.claims:
            hinted, self._hinted = self._hinted, set()
            self._stale |= self.claims.read(hinted, now.wall) if hinted else set()
            self._stale |= self.liveness.note_contained(self.claims.contained, now)
        sought, self._alive = self._alive, self.claims.alive() if self.claims else set()
        written = self.storage.read(now)
        self._stale |= self._side_files.read(written, now)
        for name in written:
            self._note_write(name, now)
            # A subagent's dialog is its parent's need, and may close with no other change.
            parent = session.parent if (session := self.sessions.get(name)) else None
            self._stale |= {name, parent or name}
        for name in self._alive - sought:  # However old its file, a live session is followed.
            if name not in self.storage.followed:
                self.storage.find_session(name, now)
        due = {name for name, until in self._deferred.items() if until <= now.steady}
        # A side file may now hold what a deferred session was waiting for.
        self._stale |= due | self._side_files.read(due, now)
        changed = set()
        while self._stale:
            if self._update(name := self._stale.pop(), now):
                changed.add(name)
            for concerned in (self._side_files.unreported, self.liveness.unreported):
                self._stale |= concerned
                concerned.clear()
        self._update_symptom(now)
        return changed

    def _update_symptom(self, now: Instant) -> None:
        health = self._format_health
        while self.storage.unrecognized:
            key, news = self.storage.unrecognized.popitem()
            if isinstance(news, RejectedRecords):
                news = symptom_of_records(news, self.sessions.get(news.session))
            health.note(key, news)
        if self.storage.is_behind:  # The records that are still unread may disprove a symptom.
            self._diagnosis_at = -inf
            return
        for path, symptom in self.misplaced.take(health.symptoms, now, health.understood_at):
            health.note(path, symptom)
        self.symptom, at = health.diagnose(now.wall)
        self._diagnosis_at = at - now.adjustment

    def _is_wanted(self, session: str) -> bool:
        return session in self.sessions or session in self._alive or session in self.kept

    def _note_write(self, name: str, now: Instant) -> None:
        if (evidence := self.storage.evidence(name)) and (
            name not in self._written or self._written[name].wall != evidence.digest.active_at
        ):
            self._written[name] = Instant(evidence.digest.active_at, now.adjustment)
            self._format_health.note_progress(name, min(evidence.digest.active_at, now.wall))

    def _date(self, name: str, now: Instant) -> float:
        """Returns the time by the wall clock as it was set when the session last wrote.

        The session's silence is then measured correctly even if the clock has been set since.
        """
        return now.steady + self._written.get(name, now).adjustment

    def _is_too_old(self, session: Session, now: Instant) -> bool:
        is_wanted = session.liveness is Liveness.ALIVE or session.id in self.kept
        return not is_wanted and session.active_at < self._date(session.id, now) - RECENT_SECONDS

    def _leave(self, left: SessionSwitch) -> None:
        if left.at > self._left.get(left.session, 0):
            self._left[left.session] = left.at
            self._stale |= self.sessions.keys() & {left.session}

    def _update(self, name: str, now: Instant) -> bool:
        old, error = self.sessions.get(name), self.storage.errors.get(name)
        due_at = 0.0
        try:
            new, due_at = (None, 0.0) if error else self._build_session(name, old, now)
        except Exception as raised:
            error = raised
        if error:
            if name not in self._broken:
                self._broken[name] = report_internal_error(f"session {name}", error)
            new = self._unknown(name, old, now)
        else:
            self._broken.pop(name, None)
        if new and not self._is_too_old(new, now):
            self.sessions[name] = new
        else:
            new = None
            self._forget(name)
        self._deferred.pop(name, None)
        date, times = self._date(name, now), (new.need_deferred_until, due_at) if new else ()
        if waits := [at - date for at in times if at > date]:
            self._deferred[name] = now.steady + min(waits)
        if new == old:
            return False
        if new and old and old.parent and old.parent != new.parent:
            self._children[old.parent].discard(name)
            self._stale |= self.sessions.keys() & {old.parent}
        if new and new.parent:
            self._children[new.parent].add(name)
            self._stale.add(new.parent)
        if _as_parent(new) != _as_parent(old):
            self._stale |= self._children.get(name, set())
        return True

    def _build_session(
        self, name: str, old: Session | None, now: Instant
    ) -> tuple[Session | None, float]:
        """Returns the session, and when it must be rebuilt even if nothing is written."""
        evidence = self._evidence(name, old.parent if old else None, now)
        new = self.liveness.finalize(evidence, now)
        has_more = new and not old and self._side_files.read_for_new(new, now)
        if new and (has_more or new.parent != (old and old.parent)):
            new = self.liveness.finalize(evidence := self._evidence(name, new.parent, now), now)
        if not new:
            return None, 0.0
        for child in self.provider.spawned(evidence.digest) if self.provider.spawned else ():
            if child != name and child not in self._spawners:
                self._spawners[child] = name
                self._stale |= self.sessions.keys() & {child}
        if self.provider.tasks:
            tasks = self.provider.tasks(evidence)
            self._stale |= self._delegations.note(name, tasks, evidence.names.get("parent"))
        if self.provider.count_turns and new.driver is Driver.PERSON:
            self._format_health.note_turns(new, self.provider.count_turns(evidence.digest))
        original = self.provider.fork_of(evidence) if self.provider.fork_of else None
        if original and new.driver is Driver.PERSON:
            self._leave(original)
        is_unread = bool(self.claims and name in self.claims.unread)
        session = replace(
            new,
            agent=self.provider.label,
            profile=self.root,
            transcript=evidence.transcript,
            files=self._files_of(new, evidence),
            partial=evidence.was_truncated or is_unread or not evidence.digest.active_at,
            watched_since=self._began.wall,
        )
        return session, self.provider.due_at(evidence) if self.provider.due_at else 0.0

    def _files_of(self, session: Session, evidence: Evidence[D]) -> tuple[SessionFiles, ...]:
        """Returns the session's files, and those of the subagent whose dialog it shows."""
        stored, need = [evidence] if evidence.paths else [], session.need
        if need and need.dialog and not evidence.digest.awaits_answer_to(need.text_id):
            children = filter(None, map(self.storage.evidence, self._children.get(session.id, ())))
            stored += [each for each in children if each.digest.awaits_answer_to(need.text_id)][:1]
        return tuple(SessionFiles(e.id, e.names.get("parent") or None, e.paths) for e in stored)

    def _evidence(self, session: str, parent: str | None, now: Instant) -> Evidence[D]:
        read = self.storage.evidence(session)
        evidence = read or Evidence(session, self.provider.begin(session, None))
        if self.claims:
            claim = self.claims.of(session, evidence.digest.active_at)
            evidence = replace(evidence, claim=claim, unclaimed=self.claims.exists and not claim)
        children = map(self.storage.evidence, self._children.get(session, ()))
        return replace(
            self._side_files.added_to(evidence),
            now=self._date(session, now),
            left_at=self._left.get(session, 0.0),
            spawned_by=self._spawners.get(session) or self._delegations.parents.get(session),
            parent=self.sessions.get(parent) if parent else None,
            children=[child.digest for child in children if child],
        )

    def _unknown(self, name: str, old: Session | None, now: Instant) -> Session:
        """Returns the session as unknown and without a need, whose end we could not see."""
        label, blank = (
            self.provider.label,
            Session(self.provider.name, name, "", State.IDLE, now.wall, now.wall),
        )
        unknown = replace(old or blank, state=State.UNKNOWN, liveness=Liveness.UNKNOWN, need=None)
        return replace(unknown, agent=label, partial=True)

    def _forget(self, name: str) -> None:
        old = self.sessions.pop(name, None)
        if old and old.parent and old.parent in self._children:
            self._children[old.parent].discard(name)
            if not self._children[old.parent]:
                del self._children[old.parent]
        if old and self._spawners:
            self._spawners = {child: by for child, by in self._spawners.items() if by != name}
        self._delegations.forget(name)
        self._broken.pop(name, None)
        self._written.pop(name, None)
        self._format_health.forget(name)
        self.liveness.forget(name)
        self._side_files.forget(name)
        self.storage.forget(name)
        if self.claims:
            self.claims.forget(name)


def _as_parent(session: Session | None) -> object:
    return session and (session.liveness, session.prompted_at, session.driver)
