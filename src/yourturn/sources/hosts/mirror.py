"""Keeps one host's sessions for the engine: dated by our clock, and unknown during an outage."""

from __future__ import annotations

from collections.abc import Iterable

from yourturn.model import (
    HISTORY_TOLERANCE,
    MAX_OPTIONS,
    MAX_READINGS,
    OPTION_LENGTH,
    Call,
    Login,
    Need,
    Remote,
    Session,
    UsageReading,
    UsageWindow,
)
from yourturn.providers import PROVIDERS
from yourturn.settings import Host
from yourturn.sources.hosts import wire
from yourturn.sources.hosts.reader import Batch, Dated
from yourturn.structs import replace
from yourturn.terms import Instant, Liveness, SessionRef, State
from yourturn.text import plain, visible

_JITTER = 1.0  # Seconds by which two reports of the same moment may differ.
_MAX_STAMPS = 2 * wire.MAX_SESSIONS


class Mirror:
    def __init__(self, host: Host, last_known: Iterable[Session], now: Instant) -> None:
        """`last_known` are sessions from before a restart, used if the first connection fails."""
        self.host = host
        self.sessions: dict[SessionRef, Session] = {}
        # The caller clears this when it has taken the changes.
        self.changed: set[SessionRef] = set()
        self.is_awaited = True
        self._last_known = [session for session in last_known if session.host == host.name]
        self._began = now
        self._watched_since: Instant | None = None
        # Each need's time, by stamp, so that it is dated only once.
        self._times: dict[str, float] = {}

    def apply(self, batch: Batch, now: Instant) -> None:
        # A turn that ended before we began must not alert, however soon the host answers.
        wait = max(0.0, self._began.steady + HISTORY_TOLERANCE - now.steady)
        self._watched_since = self._watched_since or now._replace(wall=now.wall + wait)
        watched_since = now.earliest_since(self._watched_since).wall
        old, self.is_awaited = self.sessions, False
        if batch.is_first:
            self.sessions = {}
            self.changed.update(old)
        for name, dated in batch.changes.items():
            self.changed.add(ref := SessionRef(self.host.name, *name))
            if dated:
                self.sessions[ref] = self._session(dated, old.get(ref), watched_since)
            else:
                self.sessions.pop(ref, None)

    def lose(self) -> None:
        """Marks every session unknown. Needs are kept, as nothing shows that they were met."""
        for session in self._last_known if self.is_awaited else ():
            agent, remote = _label(session.provider), Remote(self.host.ssh)
            self.sessions[session.ref] = replace(session, agent=agent, remote=remote)
        self.is_awaited = False
        self.changed.update(self.sessions)
        for ref, session in self.sessions.items():
            remote = session.remote or Remote()
            logins = tuple(replace(login, in_front=False) for login in remote.logins)
            self.sessions[ref] = replace(
                session,
                state=State.UNKNOWN,
                liveness=Liveness.UNKNOWN,
                remote=replace(remote, logins=logins),
            )

    def _session(self, dated: Dated, old: Session | None, watched_since: float) -> Session:
        line, at = dated
        since = at - line.state_age
        is_same = (
            old and old.state in (line.state, State.UNKNOWN) and abs(old.since - since) < _JITTER
        )
        if line.watched_age is not None:
            watched_since = max(watched_since, at - line.watched_age)
        return Session(
            provider=line.provider,
            id=line.session,
            project=plain(line.project, wire.MAX_PATH_LENGTH),
            state=State.UNKNOWN if line.state is State.WAITING and not line.need else line.state,
            since=old.since if old and is_same else since,
            active_at=at - line.active_age,
            need=self._need(line.need, at) if line.need else None,
            title=plain(line.title, wire.MAX_TEXT_LENGTH),
            liveness=line.liveness,
            driver=line.driver,
            parent=line.parent,
            client=line.client,
            agent=plain(line.agent, 40) or _label(line.provider),
            remote=Remote(self.host.ssh, line.in_tmux, _logins(line, at, old)),
            watched_since=watched_since,
            host=self.host.name,
            activity=_call(line.activity, at) if line.activity else None,
            repo=visible(line.repo[: wire.MAX_TEXT_LENGTH]),
            branch=plain(line.branch, wire.MAX_TEXT_LENGTH),
            main_path=plain(line.main_path, wire.MAX_PATH_LENGTH),
            home=plain(line.home, wire.MAX_PATH_LENGTH),
            is_named=line.is_named,
            context=None if line.context is None else round(line.context),
            readings=tuple(_reading(each, at) for each in line.readings[:MAX_READINGS]),
        )

    def _need(self, need: wire.WireNeed, at: float) -> Need:
        arose = self._times[need.stamp] = self._times.pop(need.stamp, at - need.age)
        if len(self._times) > _MAX_STAMPS:
            del self._times[next(iter(self._times))]
        return Need(
            kind=need.kind,
            turn=need.turn,
            at=arose,
            request=need.request,
            preview=plain(need.preview, wire.MAX_TEXT_LENGTH),
            dialog=need.dialog,
            inherited=need.inherited,
            background=need.background,
            recurs=need.recurs,
            resets_at=need.resets_at,
            answer_unseen=need.answer_unseen,
            took=need.took,
            options=tuple(plain(option, OPTION_LENGTH) for option in need.options[:MAX_OPTIONS]),
            is_plan=need.is_plan,
            is_limit=need.is_limit,
            resumes=need.resumes,
        )


def _logins(line: wire.WireSession, at: float, old: Session | None) -> tuple[Login, ...]:
    """Converts a session's logins. Each keeps its first date, or network delay would change it."""
    began = {login.id: login.at for login in old.remote.logins} if old and old.remote else {}
    return tuple(
        Login(
            each.id,
            each.transport,
            began.get(each.id, at - each.age),
            each.ports,
            each.mark,
            plain(each.layer, 40),
            each.in_front,
            plain(each.caveat),
        )
        for each in line.logins
    )


def _call(call: wire.WireCall, at: float) -> Call:
    return Call(at - call.age, plain(call.preview, wire.MAX_TEXT_LENGTH), call.runs)


def _reading(usage: wire.WireUsage, at: float) -> UsageReading:
    windows = tuple(UsageWindow(w.length, w.used, w.resets_at) for w in usage.windows)
    return UsageReading(at - usage.age, windows, plain(usage.allowance, 40))


def _label(provider: str) -> str:
    return PROVIDERS[provider].label if provider in PROVIDERS else plain(provider, 40)
