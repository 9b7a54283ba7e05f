"""Turns a machine's sessions into the lines of its feed."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping

from msgspec.structs import asdict

from yourturn.model import (
    MAX_OPTIONS,
    OPTION_LENGTH,
    Call,
    Login,
    Need,
    Remote,
    Session,
    UsageReading,
    WholeNeed,
)
from yourturn.sources.hosts import wire
from yourturn.sources.hosts.wire import (
    Gone,
    Name,
    WireCall,
    WireLogin,
    WireNeed,
    WireSession,
    WireUsage,
    WireWindow,
)
from yourturn.structs import replace
from yourturn.terms import Driver, Liveness
from yourturn.text import plain, summarize, visible

# Seconds by which the last activity that was sent may lag. A working agent writes all the time, and
# that alone is not worth a line.
_ACTIVITY_LAG = 30.0


def chosen(sessions: Iterable[Session]) -> dict[Name, Session]:
    """Returns the sessions to send. Over the limit, dialogs and then a person's own come first."""
    fit = list(filter(_is_named, sessions))
    if len(fit) > wire.MAX_SESSIONS:
        fit.sort(key=_importance, reverse=True)
    return {Name(s.provider, s.id): s for s in fit[: wire.MAX_SESSIONS]}


def _is_named(s: Session) -> bool:
    return bool(s.provider and s.id) and all(map(wire.is_id, (s.provider, s.id, s.parent or "")))


def _importance(s: Session) -> tuple[bool, bool, bool, bool, float]:
    dialog, is_persons = bool(s.need and s.need.dialog), s.driver is Driver.PERSON
    return dialog, is_persons, bool(s.need), s.liveness is Liveness.ALIVE, s.active_at


def changes(
    sent: Mapping[Name, Session], sessions: Mapping[Name, Session], now: float
) -> tuple[list[Gone], dict[Name, Session]]:
    gone = [Gone(*name) for name in sent if name not in sessions]
    return gone, {name: s for name, s in sessions.items() if _has_changed(sent.get(name), s, now)}


def _has_changed(old: Session | None, new: Session, now: float) -> bool:
    if old is new or old == new:
        return False
    if old is None or old.process != new.process:
        return True
    before, after = (
        wire_session(s, now, began=0) for s in (replace(old, active_at=new.active_at), new)
    )
    if before != after:
        return True
    return abs(now - old.active_at) >= _ACTIVITY_LAG


def wire_session(session: Session, now: float, *, began: float) -> WireSession:
    """Converts a session for the wire. `began` is when the feed started."""
    remote = session.remote or Remote()
    return WireSession(
        provider=session.provider,
        session=session.id,
        project=visible(session.project[: wire.MAX_PATH_LENGTH]),
        state=session.state,
        state_age=_age(session.since, now),
        active_age=_age(session.active_at, now),
        need=_wire_need(session.need, now) if session.need else None,
        title=plain(session.title, wire.MAX_TEXT_LENGTH),
        agent=plain(session.agent, wire.MAX_TEXT_LENGTH),
        liveness=session.liveness,
        driver=session.driver,
        parent=session.parent,
        client=session.client,
        in_tmux=remote.in_tmux,
        watched_age=_age(session.watched_since, now) if session.watched_since > began else None,
        activity=_wire_call(session.activity, now) if session.activity else None,
        repo=visible(session.repo[: wire.MAX_TEXT_LENGTH]),
        branch=plain(session.branch, wire.MAX_TEXT_LENGTH),
        main_path=visible(session.main_path[: wire.MAX_PATH_LENGTH]),
        home=visible(session.home[: wire.MAX_PATH_LENGTH]),
        is_named=session.is_named,
        context=session.context,
        readings=tuple(_wire_usage(reading, now) for reading in session.readings),
        logins=tuple(_wire_login(login, now) for login in remote.logins),
    )


def parts(whole: WholeNeed) -> list[wire.Part]:
    # A lone surrogate cannot be sent, so it becomes a question mark.
    text = json.dumps(asdict(whole), ensure_ascii=False).encode(errors="replace").decode()
    starts = range(0, len(text), wire.PART_LENGTH)
    return [wire.Part(text[start : start + wire.PART_LENGTH]) for start in starts]


def _wire_login(login: Login, now: float) -> WireLogin:
    return WireLogin(
        login.id,
        login.transport,
        _age(login.at, now),
        login.ports,
        login.mark if wire.is_id(login.mark) else "",
        login.layer,
        login.in_front,
        plain(login.caveat),
    )


def _wire_call(call: Call, now: float) -> WireCall:
    return WireCall(_age(call.at, now), plain(call.preview, wire.MAX_TEXT_LENGTH), call.runs)


def _wire_usage(reading: UsageReading, now: float) -> WireUsage:
    kept = (w for w in reading.windows[: wire.MAX_WINDOWS] if 1 <= w.length <= wire.MAX_AGE)
    windows = tuple(WireWindow(w.length, w.used, _time(w.resets_at)) for w in kept)
    return WireUsage(_age(reading.at, now), windows, reading.allowance)


def _time(moment: float | None) -> float | None:
    return moment if moment and wire.EARLIEST <= moment <= wire.LATEST else None


def _wire_need(need: Need, now: float) -> WireNeed:
    return WireNeed(
        kind=need.kind,
        turn=need.turn if wire.is_id(need.turn) else _digest(need.turn),
        age=_age(need.at, now),
        stamp=_digest(need.kind.value, need.turn, need.request, need.at),
        request=need.request if wire.is_id(need.request) else _digest(need.request),
        preview=(summarize if need.is_prose else plain)(need.preview, wire.MAX_TEXT_LENGTH),
        dialog=need.dialog,
        inherited=need.inherited,
        background=need.background,
        recurs=need.recurs,
        resets_at=_time(need.resets_at),
        answer_unseen=need.answer_unseen,
        took=None if need.took is None else _age(0, need.took),
        options=tuple(plain(option, OPTION_LENGTH) for option in need.options[:MAX_OPTIONS]),
        is_plan=need.is_plan,
        is_limit=need.is_limit,
        resumes=need.resumes,
    )


def _age(moment: float, now: float) -> float:
    return round(max(0.0, min(wire.MAX_AGE, now - moment)), 3)


def _digest(*parts: str | float) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
