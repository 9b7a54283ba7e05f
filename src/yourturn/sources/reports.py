"""Reads the files that `yourturn report` leaves in the state folder, one for each session."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Collection, Iterable, Set
from math import inf
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Struct

from yourturn.model import Need, Process, Session
from yourturn.providers import PROVIDERS
from yourturn.providers.records import LATEST
from yourturn.scan.events import Watch
from yourturn.scan.profile import Root
from yourturn.scan.storage import RECENT_SECONDS
from yourturn.settings import Settings
from yourturn.sources import Sessions, Source
from yourturn.structs import replace
from yourturn.system import files, processes
from yourturn.terms import LOCAL, Instant, Liveness, NeedKind, SessionRef, State
from yourturn.text import plain

_SUFFIX = ".json"
_MAX_BYTES = 2**17
_LAG = 0.5  # Seconds after a hook in which the agent may still be recording the same event.
_NEEDS = {kind.value: kind for kind in NeedKind}
_Time = Annotated[float, msgspec.Meta(ge=0, lt=LATEST)]


class Report(Struct, frozen=True):
    version: Literal[1]
    provider: str
    session: str
    state: Literal["working", "finished", "approval", "question", "error", "closed"]
    project: str
    at: _Time
    since: _Time  # This is earlier than `at` if the same state was reported twice.
    title: str = ""
    process: Process | None = None
    began: _Time | None = None  # When `working` was first reported in this turn.

    def __post_init__(self) -> None:
        if self.process and not 0 <= (self.process.started_by or 0) < LATEST:
            raise ValueError("its process has an impossible start")

    @property
    def ref(self) -> SessionRef:
        return SessionRef(LOCAL, self.provider, self.session)


def as_session(report: Report, liveness: Liveness, watched_since: float) -> Session:
    liveness = Liveness.ENDED if report.state == "closed" else liveness
    need, state = None, State.WORKING
    if liveness is Liveness.ENDED:
        state = State.IDLE
    elif kind := _NEEDS.get(report.state):
        dialog = kind in (NeedKind.APPROVAL, NeedKind.QUESTION)
        need, state = (
            Need(kind, "report", report.since, str(report.since), dialog=dialog),
            State.WAITING,
        )
    if need and not need.dialog and report.began:
        need = replace(need, took=max(0.0, report.since - report.began))
    provider = PROVIDERS.get(report.provider)
    if need and provider and provider.hooks_miss_answers:
        need = replace(need, answer_unseen=need.dialog)
    return Session(
        provider=report.provider,
        id=report.session,
        project=report.project,
        title=plain(report.title),
        is_named=True,
        state=state,
        since=report.began if report.began and state is State.WORKING else report.since,
        active_at=report.at,
        need=need,
        liveness=liveness,
        agent=provider.label if provider else plain(report.provider),
        process=report.process,
        watched_since=watched_since,
    )


def merged(watched: Session, reported: Session, ended_at: float = -inf) -> Session:
    """Merges a session from the agent's files with its report. The newer evidence wins.

    If both show the same need, the one from the files is used, so that it alerts only once.
    `ended_at` is when the reported process was seen to end.
    """
    if watched.liveness is Liveness.UNKNOWN and reported.liveness is Liveness.ALIVE:
        watched = replace(watched, liveness=reported.liveness, process=reported.process)
    elif watched.liveness is Liveness.UNKNOWN and watched.active_at < ended_at + _LAG:
        # The process has ended, and no later write shows that the session was resumed.
        ended = replace(watched, liveness=Liveness.ENDED, since=watched.active_at)
        return replace(ended, state=State.IDLE, need=None, activity=None)
    if not watched.title:
        watched = replace(watched, title=reported.title, is_named=True)
    said_at, need = reported.active_at, watched.need
    if watched.active_at > said_at + _LAG or watched.prompted_at > said_at:
        return watched
    if watched.liveness is Liveness.ENDED:
        return watched
    if watched.has_live_title and reported.need and reported.need.kind is NeedKind.APPROVAL:
        return watched  # Unlike a hook, the title also shows the answer.
    if need and reported.need:
        if need.kind.blocks or not reported.need.kind.blocks or need.at > said_at:
            return watched
    elif not reported.need and watched.active_at >= said_at:
        return watched
    liveness = Liveness.ENDED if reported.liveness is Liveness.ENDED else watched.liveness
    need, since = reported.need, reported.since
    if need and watched.active_at > since + _LAG:
        # If the files changed between two reports of the same state, those are two needs.
        need, since = replace(need, at=said_at, request=str(watched.active_at)), said_at
    # With several calls open, or a subagent that wrote since, nothing says which call waits.
    calls = watched.calls
    if need and need.is_command and len(calls) == 1 and watched.active_at <= calls[0].at:
        need = replace(need, preview=calls[0].preview, text_id=calls[0].text_id)
    if watched.state is State.WORKING:  # The files show best when this turn began.
        if reported.state is State.WORKING:
            since = watched.since
        elif need and not need.dialog and watched.prompted_at:
            need = replace(need, took=max(0.0, need.at - watched.since))
    return replace(watched, state=reported.state, need=need, since=since, liveness=liveness)


class _File(NamedTuple):
    stamp: tuple[int, int]
    report: Report
    liveness: Liveness
    expires_at: float  # By the steady clock.


class Reports(Source):
    task = "Reading reports"

    def __init__(self, folder: Path) -> None:
        self.sessions = {}
        self._folder = str(folder)
        self._files: dict[str, _File] = {}
        self._reported: dict[SessionRef, Session] = {}
        self._ended_at: dict[SessionRef, float] = {}
        self._began: Instant | None = None
        self._kept: Set[SessionRef] | None = None  # No file is deleted until this is known.
        self._changed: set[SessionRef] = set()

    def configure(self, settings: Settings, roots: Collection[Root], now: Instant) -> None:
        self._began = self._began or now

    def keep(self, refs: Set[SessionRef], now: Instant) -> None:
        is_first, self._kept = self._kept is None, refs
        if is_first:
            self.hint(None, now)

    def watches(self) -> Iterable[Watch]:
        return [Watch(self._folder, _SUFFIX)]

    def hint(self, paths: Collection[str] | None, now: Instant) -> None:
        if paths is None or self._folder in paths:
            paths = set(self._files)
            with contextlib.suppress(OSError):
                paths |= {os.path.join(self._folder, name) for name in os.listdir(self._folder)}
        for path in paths:
            if os.path.dirname(path) == self._folder and path.endswith(_SUFFIX):
                self._read(path, now)

    def check_liveness(self, refs: Collection[SessionRef], now: Instant) -> None:
        for path in [path for path, file in self._files.items() if file.report.ref in refs]:
            self._read(path, now, test=True)

    def recheck(self, refs: Collection[SessionRef], now: Instant) -> None:
        self.check_liveness(refs, now)

    def update(self, below: Sessions, changed: Set[SessionRef]) -> Set[SessionRef]:
        refs, self._changed = self._changed.union(filter(self._reported.get, changed)), set()
        for ref in refs:
            if reported := self._reported.get(ref):
                ended_at = self._ended_at.get(ref, -inf)
                self.sessions[ref] = (
                    merged(below[ref], reported, ended_at) if ref in below else reported
                )
            else:
                self.sessions.pop(ref, None)
        return refs

    def _read(self, path: str, now: Instant, *, test: bool = False) -> None:
        old, new = self._files.pop(path, None), None
        self._began = now.earliest_since(self._began or now)
        with contextlib.suppress(OSError, ValueError, RecursionError, msgspec.ValidationError):
            status = os.stat(path)
            stamp = status.st_ino, status.st_mtime_ns
            if old and old.stamp == stamp:
                new = old._replace(liveness=_liveness(old.report)) if test else old
            else:
                report = msgspec.convert(json.loads(files.read(path, _MAX_BYTES)), Report)
                new = _File(
                    stamp, report, _liveness(report), report.at + RECENT_SECONDS - now.adjustment
                )
        if new and self._is_too_old(new, now):
            new = None
            if self._kept is not None:
                with contextlib.suppress(OSError):
                    os.unlink(path)
        if old and old != new:
            self._reported.pop(old.report.ref, None)
            self._ended_at.pop(old.report.ref, None)
            self._changed.add(old.report.ref)
        if new:
            self._files[path] = new
        if new and old != new:
            if new.liveness is Liveness.ENDED:
                # An ended process that was never seen alive proves nothing, since the pid may be a
                # hook's or a container's.
                was_seen = old and old.liveness is Liveness.ALIVE
                self._ended_at[new.report.ref] = now.wall if was_seen else -inf
            self._reported[new.report.ref] = as_session(new.report, new.liveness, self._began.wall)
            self._changed.add(new.report.ref)

    def _is_too_old(self, file: _File, now: Instant) -> bool:
        is_wanted = file.liveness is Liveness.ALIVE or file.report.ref in (self._kept or ())
        return not is_wanted and file.expires_at < now.steady


def _liveness(report: Report) -> Liveness:
    return processes.liveness(report.process) if report.process else Liveness.UNKNOWN
