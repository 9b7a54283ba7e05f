"""Runs the island as a child process, since Qt can abort the process that it is in."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import json
import sys
import time
from collections.abc import Callable
from math import inf
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import msgspec
import psutil

from yourturn import projects, wording
from yourturn.durations import SNOOZE_SECONDS
from yourturn.island import protocol as p
from yourturn.leases.values import Acknowledge, MarkUnread, Mute, Snooze
from yourturn.model import Member, WholeNeed
from yourturn.notices import Notices
from yourturn.offers import Offer, Verdict
from yourturn.sinks import Open, Read, Request, Stop, Wanted
from yourturn.state.snapshot import SessionView
from yourturn.structs import replace
from yourturn.system.desktop_state import ScreenLock
from yourturn.system.programs import STDERR, STDOUT, Child, StartError
from yourturn.system.threads import in_thread
from yourturn.terms import LOCAL, NeedKind, SessionRef, Topic
from yourturn.text import (
    abridged_command,
    plain,
    summarize,
    visible,
    visible_lines,
    without_invisibles,
)

# Seconds that the island may take to start, to confirm a scene and to paint a card.
_START_TIMEOUT = 20.0
_RECEIVE_TIMEOUT = 4.0
_PAINT_TIMEOUT = 10.0
# The timeouts are counted in watchdog ticks, so that time spent suspended does not count.
_WATCHDOG_INTERVAL = 0.5
_BUSY_WEIGHT = 0.25  # The share of a tick that counts while the island is running or doing I/O.
_MAX_STARTS = 2  # If our own exceptions end this many starts, notifications take over.
_MAX_LISTED = 200
_MAX_PREVIEW_LENGTH = 240  # Characters. This is more than a card has room for.
_MAX_LINE_BYTES = 2**20


# Answers have their own callback, so that only the island can send one. The inbox and the
# notifications can call `on_request` too.
Answer = Callable[[str, Verdict], None]


def command(place: str) -> list[str]:
    # -P keeps Python from importing anything from the current folder.
    return [sys.executable, "-P", "-m", "yourturn.island", "--place", place]


class Island(Child[str]):
    """The island's process. It calls `failed` once if it can no longer show or remove cards."""

    def __init__(
        self,
        place: Path,
        notices: Notices,
        on_request: Callable[[Request], None],
        failed: Callable[[str], None],
        ready: Callable[[], None] = lambda: None,
        lock: ScreenLock | None = None,
        answer: Answer = lambda offer, verdict: None,
    ) -> None:
        self._answer = answer
        self._place, self._notices, self._on_request, self._failed = (
            place,
            notices,
            on_request,
            failed,
        )
        self._ready, self._lock = ready, lock or ScreenLock()
        self._checking: asyncio.Task[None] | None = None
        self._wanted: Wanted | None = None
        self.on_screen: set[str] = set()  # The ids of the cards that the island has painted.
        self._note: p.SceneNote | None = None
        self._starts = self._show_requests = 0
        self._task = asyncio.create_task(notices.supervise("The island", self._run))

    def show(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._send()

    def note(self, message: str) -> None:
        self._note = p.SceneNote(str(time.time_ns()), plain(message, 400))
        self._send()

    def show_list(self) -> None:
        self._show_requests += 1
        self._send()

    async def fill_page(self, lease: str, whole: WholeNeed) -> None:
        line = await in_thread(lambda: p.encode(p.PageContent(lease, _safe(whole))))
        await self._lock.check()
        # If the screen is locked, the next scene closes the page.
        if self.is_running and not self._lock.is_locked:
            self.write(line)

    def dismiss(self) -> None:
        self._task.cancel()
        if self._checking:
            self._checking.cancel()

    async def close(self) -> None:
        self.dismiss()
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        self._sent: p.Scene | None = None
        self._unfinished = {STDOUT: b"", STDERR: b""}
        self._last_error = ""
        # The replies that the island owes, each with the seconds left until its timeout.
        self._awaited_replies: dict[p.Request, float] = {p.Ready(): _START_TIMEOUT}
        self._is_watchdog_running, self._show_requests = False, 0
        self._starts += 1
        why = "it keeps failing, and `yourturn logs` has the details"
        if self._starts <= _MAX_STARTS:
            try:
                why = await self.communicate(command(str(self._place)))
            except StartError as error:
                why = str(error)
        with self._notices.guard("Replacing the island"):
            self._failed(why)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._update_watchdog()

    def on_output(self, fd: int, data: bytes) -> None:
        *lines, rest = (self._unfinished[fd] + data).split(b"\n")
        self._unfinished[fd] = rest[-_MAX_LINE_BYTES:]
        for line in lines:
            if fd == STDERR:
                self._note_stderr(line)
                continue
            try:
                request = p.decode_request(line)
            except ValueError:  # A library may print lines that are not ours.
                continue
            self._receive(request)

    def connection_lost(self, exc: Exception | None) -> None:
        code = (self.transport and self.transport.get_returncode()) or 0
        ending = f"it was ended by signal {-code}" if code < 0 else f"it exited with code {code}"
        self.finish(f"{ending} ({self._last_error})" if self._last_error else ending)

    def _note_stderr(self, line: bytes) -> None:
        """Keeps the line most likely to explain a crash. During start-up, that is Qt's first."""
        ready = p.Ready() not in self._awaited_replies
        if line.strip() and (ready or not self._last_error or b"Error" in line):
            self._last_error = plain(line.decode(errors="replace"))

    def _receive(self, request: p.Request) -> None:
        match request:
            case p.Ready() | p.Received() | p.Painted():
                if request == p.Ready():
                    self._last_error = ""
                    self._ready()
                self._note_cards(request)
                self._awaited_replies.pop(request, None)
                self._send()
            case p.OpenClicked(key):
                self._on_request(Open(SessionRef(*json.loads(key))))
            case p.SnoozeClicked(leases):
                self._on_request(Snooze(leases, SNOOZE_SECONDS))
            case p.DismissClicked(leases):
                self._on_request(Acknowledge(leases))
            case p.AnswerClicked(offer, verdict):
                self._answer(offer, verdict)
            case p.UnreadClicked(leases):
                self._on_request(MarkUnread(leases))
            case p.PageOpened(key, lease):
                self._on_request(Read(SessionRef(*json.loads(key)), lease))
            case p.PageClosed():
                self._on_request(Read())
            case p.MuteClicked(seconds, folder):
                folder = unquote(folder, errors="surrogatepass")
                self._on_request(Mute(inf if seconds is None else seconds, folder))
            case p.Quit():
                self._on_request(Stop())
            case _:
                self._on_request(request)

    def _note_cards(self, answer: p.Request) -> None:
        if isinstance(answer, p.Painted):
            self.on_screen.add(answer.card)
        else:
            self.on_screen &= {card.id for card in (self._sent or p.Scene()).cards}

    def _send(self, *, is_checked: bool = False) -> None:
        """Sends the newest scene once the last is confirmed, so a slow island gets no backlog."""
        if not self.is_running:
            return
        if self._wanted and not self._awaited_replies.keys() & {p.Ready(), p.Received()}:
            wanted = replace(self._wanted, locked=self._wanted.locked or self._lock.is_locked)
            new = scene(wanted, self._note, self._show_requests, time.time())
            old = self._sent or p.Scene()
            if _shows_more(old, new) and not is_checked:
                self._checking = self._checking or asyncio.create_task(self._check_lock())
            elif new != self._sent:
                self.write(p.encode(new))
                self._sent, self._awaited_replies[p.Received()] = new, _RECEIVE_TIMEOUT
                before, after = ({p.Painted(card.id) for card in s.cards} for s in (old, new))
                self._awaited_replies.update(dict.fromkeys(after - before, _PAINT_TIMEOUT))
                for gone in before - after:
                    self._awaited_replies.pop(gone, None)
        self._update_watchdog()

    async def _check_lock(self) -> None:
        with self._notices.guard("Asking whether the screen is locked"):
            await self._lock.check()
        self._checking = None
        self._send(is_checked=True)

    def _update_watchdog(self) -> None:
        """Runs the watchdog while a reply is due, since a frozen island would hide every alert."""
        # While the screen is locked, the island may be hidden or suspended.
        locked = self._wanted and self._wanted.locked
        was_running, self._is_watchdog_running = (
            self._is_watchdog_running,
            bool(self._awaited_replies and not locked),
        )
        if not self._is_watchdog_running:
            self.cancel_timer("watchdog")
        elif not was_running:
            self.after("watchdog", _WATCHDOG_INTERVAL, self._watchdog_tick)

    def _watchdog_tick(self) -> None:
        busy = self.transport and _is_busy(self.transport.get_pid())
        spent = _WATCHDOG_INTERVAL * (_BUSY_WEIGHT if busy else 1)
        self._awaited_replies = {what: left - spent for what, left in self._awaited_replies.items()}
        if any(left <= 0 for left in self._awaited_replies.values()):
            self.finish("it does not answer")
        self.after("watchdog", _WATCHDOG_INTERVAL, self._watchdog_tick)


def _shows_more(old: p.Scene, new: p.Scene) -> bool:
    """Returns whether the new scene shows text from an agent that is not on screen yet."""

    def words(scene: p.Scene) -> set[object]:
        shown = {(m.lease, m.title, m.preview) for card in scene.cards for m in card.members}
        return {*shown, *(offer.id for offer in scene.offers.values())}

    is_more = old.locked or new.show_requests != old.show_requests or not words(new) <= words(old)
    return is_more and not new.locked


def _is_busy(pid: int) -> bool:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return False


def scene(wanted: Wanted, note: p.SceneNote | None, show_requests: int, now: float) -> p.Scene:
    alerts, snapshot = wanted.settings.alerts, wanted.snapshot
    listed = snapshot.sessions[:_MAX_LISTED]
    muted = snapshot.muted_projects
    sessions = [_session(view, wanted.labels.get(view.ref, "")) for view in listed]
    preview = not wanted.locked
    activities = {
        session.key: p.SceneActivity(plain(view.activity), view.activity_since)
        for session, view in zip(sessions, listed, strict=True)
        if view.activity and preview
    }
    notices = [
        p.SceneNotice(plain(notice.message, 600), in_settings=notice.topic is Topic.SETTINGS)
        for notice in snapshot.notices
    ]
    cards = [
        p.SceneCard(
            id=card.id,
            interruptions=card.interruptions,
            members=tuple(_member(member, now, preview=preview) for member in card.members),
        )
        for card in wanted.cards
    ]
    return p.Scene(
        sessions=tuple(sessions),
        activities=activities,
        cards=tuple(cards),
        notices=tuple(notices),
        limits=tuple(snapshot.limits),
        mutes=tuple(
            p.SceneMute(_opaque(at), wording.short_mute(at), end) for at, end in muted.items()
        ),
        enabled=alerts.enabled,
        enabled_by_rule=snapshot.enabled and not alerts.enabled,
        muted=snapshot.muted,
        quiet="quiet hours"
        if snapshot.at(now).quiet_hours
        else "do not disturb"
        if snapshot.do_not_disturb
        else "",
        subagents=alerts.subagents,
        sound=alerts.sound,
        peek=wanted.settings.island.peek,
        theme=wanted.settings.island.theme,
        locked=wanted.locked,
        away=wanted.away,
        show_requests=show_requests,
        returned_to=wanted.returned_to,
        offers={lease: _safe_offer(offer) for lease, offer in wanted.offers.items() if preview},
        note=note,
    )


@functools.lru_cache(2 * _MAX_LISTED)
def _session(view: SessionView, action: str) -> p.SceneSession:
    # As in the table, an error's preview begins with our own summary, which says when a usage limit
    # resets.
    lead = view.detail if view.need is NeedKind.ERROR else ""
    cut = abridged_command if view.is_command else summarize if view.is_prose else plain
    preview = cut(view.preview, _MAX_PREVIEW_LENGTH)
    return p.SceneSession(
        key=json.dumps(view.ref),
        agent=plain(view.agent),
        project=wording.project(view.project, view.repo),
        branch=wording.branch(view.branch),
        host=_host(view.ref),
        title=plain(view.title),
        state=view.state,
        need=view.need,
        lease=view.lease or "",
        blocked=view.blocked,
        unread=view.unread,
        label=view.status_label,
        since=view.since,
        took="" if lead else wording.took(view.took),
        preview=f"{lead} {preview}".strip(),
        is_command=view.is_command,
        options=plain(view.options),
        context=view.context,
        muted=view.muted,
        folder=_opaque(projects.exact_name(view.location)),
        is_read=bool(view.lease) and not (view.unread or view.silenced),
        is_ended=view.alive is False and not (view.unread or view.blocked),
        action=action,
    )


def _member(member: Member, now: float, *, preview: bool) -> p.SceneMember:
    session, need = member.session, member.need
    return p.SceneMember(
        lease=member.lease,
        key=json.dumps(session.ref),
        agent=wording.agent(session),
        project=wording.project(session.project, session.repo),
        folder=_opaque(projects.exact_name(session.location)),
        mutes=wording.short_mute(projects.exact_name(session.location)),
        branch=wording.branch(session.branch),
        host=_host(session.ref),
        title=plain(session.title),
        need=need.kind,
        remark=wording.remark(need, now),
        preview=wording.preview_of(need, _MAX_PREVIEW_LENGTH) if preview else "",
        options=tuple(map(plain, need.options)) if preview else (),
        is_command=need.is_command,
        label=wording.words(need).label,
        since=need.at,
        took=wording.took(need.took),
        action=member.action,
        no_return_reason=wording.no_return_reason(member),
    )


def _safe(whole: WholeNeed) -> WholeNeed:
    text, diff, prompt = map(visible_lines, (whole.text, whole.diff, whole.prompt))
    files, reason = tuple(map(visible, whole.files)), visible(whole.reason)
    return replace(whole, text=text, diff=diff, prompt=prompt, files=files, reason=reason)


@functools.lru_cache(64)
def _safe_offer(offer: Offer) -> Offer:
    def safe(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: safe(each) for name, each in value.items()}
        if isinstance(value, tuple):
            return tuple(map(safe, value))
        return visible_lines(without_invisibles(value)) if isinstance(value, str) else value

    return msgspec.convert(safe(msgspec.to_builtins(offer)), Offer)


def _opaque(folder: str) -> str:
    """Percent-encodes a folder's name, which need not be valid UTF-8, as a scene must be."""
    return quote(folder, errors="surrogatepass")


def _host(ref: SessionRef) -> str:
    return "" if ref.host == LOCAL else plain(ref.host)
