"""Keeps the sorted list of sessions, and rebuilds only the rows that changed."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from math import inf

import msgspec

from yourturn import projects, wording
from yourturn.leases import resets
from yourturn.leases.rules import Policy
from yourturn.leases.values import Memory, key_of
from yourturn.model import Need, Session, SessionFiles
from yourturn.notices import Notices
from yourturn.settings import Settings
from yourturn.state.limits import Limits
from yourturn.state.snapshot import SessionView, Snapshot, SortedViews
from yourturn.structs import replace
from yourturn.terms import LOCAL, Liveness, SessionRef, State

_ALIVE = {Liveness.ALIVE: True, Liveness.ENDED: False, Liveness.UNKNOWN: None}


def view_of(session: Session, memory: Memory, now: float, policy: Policy) -> SessionView:
    session = resets.as_of(now, session)
    title, is_silenced = session.title, policy.is_silenced(session)
    session = (rules := policy.rules_for(session)).shown(session)
    origin = replace(
        session, since=0, active_at=0, need=None, calls=(), activity=None, transcript=""
    )
    mutes = (name for name, end in memory.muted_projects.items() if now < end)
    state = session.state_at(now)
    need = session.need if state is State.WAITING else None
    last_known = session.need if state is State.UNKNOWN and session.host != LOCAL else None
    key = key_of(session, need) if need else None
    lease = memory.live.get(session.ref)
    lease = lease if lease and lease.key == key else None
    # A dismissed dialog is still open, so its session counts as blocked until it is answered.
    is_open = bool(need and need.dialog) and session.liveness is Liveness.ALIVE and not is_silenced
    was_missed = bool(need) and memory.saw_turn_begin(session) and not policy.is_too_short(session)
    unread = (lease.is_unread if lease else is_open or was_missed) and not is_silenced
    call = session.activity if state in (State.WORKING, State.STALLED) else None
    return SessionView(
        *session.ref,
        project=session.project,
        state=state,
        since=round(session.active_at if state is State.STALLED else session.since, 3),
        agent=session.agent,
        place=wording.place(session.project, session.host, session.repo),
        title=session.title,
        need=need.kind if need else None,
        alive=_ALIVE[session.liveness],
        lease=key.id if key else None,
        phase=lease.phase if lease else None,
        pushed=bool(lease and lease.push),
        unread=unread,
        blocked=is_open or bool(unread and need and need.kind.blocks),
        repo=session.repo,
        branch=session.branch,
        activity=call.preview if call else "",
        activity_since=round(call.at, 3) if call and call.runs and state is State.WORKING else None,
        preview=need.preview if need else "",
        is_prose=bool(need and need.is_prose),
        options=wording.options(need) if need else "",
        took=need.took if need else None,
        label=wording.words(need).label if need else state,
        detail=wording.detail(need, now) if need else wording.last_known(last_known),
        context=session.context,
        origin=json.dumps(msgspec.to_builtins(replace(origin, readings=(), home="", files=()))),
        main_path=session.main_path,
        home=session.home,
        muted=any(projects.covers(name, session.location) for name in mutes),
        silenced=is_silenced,
        was_shown=bool(lease and lease.has_interrupted),
        hides_title=title != session.title,
        whole=_whole(need, last_known, session) if rules.preview else "",
    )


def _whole(need: Need | None, last_known: Need | None, session: Session) -> str:
    """Encodes `SessionView.whole`.

    The preview is left out as the view has it, except for the need of an unreachable host.
    """
    kept = replace(need, preview="") if need else last_known
    return json.dumps(msgspec.to_builtins((kept, session.files))) if kept else ""


def origin_of(view: SessionView) -> Session:
    return replace(msgspec.convert(json.loads(view.origin), Session), home=view.home)


def waiting_session_of(view: SessionView) -> Session | None:
    """Like `origin_of`, with the need and the files. None if it has no need that may be shown."""
    if not view.whole:
        return None
    need, files = msgspec.convert(json.loads(view.whole), tuple[Need, tuple[SessionFiles, ...]])
    need = replace(need, preview=view.preview or need.preview)
    return replace(origin_of(view), need=need, files=files)


class Listing:
    def __init__(self, notices: Notices, sessions: Mapping[SessionRef, Session]) -> None:
        self.snapshot = Snapshot()
        self.deadline = inf  # When a session may next stall.
        self._notices, self._sessions = notices, sessions
        self._limits = Limits(sessions)
        self._sorted = SortedViews()
        self.views: Mapping[SessionRef, SessionView] = self._sorted.by_ref
        self._stalls: dict[SessionRef, float] = {}

    def update(
        self,
        changed: Iterable[SessionRef],
        memory: Memory,
        settings: Settings,
        now: float,
        *,
        do_not_disturb: bool = False,
    ) -> dict[SessionRef, SessionView | None]:
        """Returns the views that changed."""
        refs, changes = set(changed), {}
        self._limits.update(refs)
        ends = memory.muted_projects.items()
        mutes = {name: end if end < inf else None for name, end in ends if end > now}
        if mutes.keys() != self.snapshot.muted_projects.keys():
            refs.update(self._sessions)
        if now >= self.deadline:
            refs.update(ref for ref, at in self._stalls.items() if at <= now)
            self.deadline = min((at for at in self._stalls.values() if at > now), default=inf)
        for ref in refs:
            if (view := self._view(ref, memory, settings, now)) != self.views.get(ref):
                changes[ref] = view
        self._sorted.update(changes)
        self.deadline = self.deadline if self._stalls else inf
        muted = memory.muted_until > now
        until = memory.muted_until if muted and memory.muted_until < inf else None
        notices = self._notices.current
        enabled, quiet = settings.policy.is_enabled, settings.policy.quiet_hours
        self.snapshot = Snapshot(
            self._sorted.sessions,
            self._sorted.ids,
            enabled,
            muted,
            until,
            notices,
            mutes,
            self._limits.latest,
            quiet,
            do_not_disturb,
        )
        return changes

    def _view(
        self, ref: SessionRef, memory: Memory, settings: Settings, now: float
    ) -> SessionView | None:
        self._stalls.pop(ref, None)
        if not (session := self._sessions.get(ref)) or not settings.policy.is_opted_in(session):
            return None
        if now < session.stalls_at < inf:
            self._stalls[ref] = session.stalls_at
            self.deadline = min(self.deadline, session.stalls_at)
        try:
            return view_of(session, memory, now, settings.policy)
        except Exception as error:
            self._notices.failed("Listing a session", error)
            return None
