"""Joins the agents' channels to the island, and checks each click against fresh evidence."""

from __future__ import annotations

import asyncio
import functools
import os
import secrets
import time
from collections.abc import Callable, Coroutine, Mapping, Set
from typing import Any, NamedTuple

from yourturn.answers import address, codex, trust
from yourturn.answers.asking import OpenRequest
from yourturn.answers.hooks import Hooks
from yourturn.answers.pending import MAX_SECONDS_BEFORE_DIALOG, OVERDUE, Dialog, Pending
from yourturn.leases.rules import Policy
from yourturn.leases.values import key_of
from yourturn.model import Session
from yourturn.notices import Notices
from yourturn.offers import Offer, Verdict
from yourturn.paths import Paths
from yourturn.system.desktop_state import ScreenLock
from yourturn.terms import LOCAL, Client, Driver, Notice, SessionRef, Severity, State, Topic

_TASK = "Passing on answers"
_RETRY_DELAY = 5.0  # Seconds before trying to listen again.
_RESTART = "Run `yourturn stop` and then `yourturn start` in a terminal of your own."
_UNTRUSTED = {
    trust.BY_AGENT: (
        "This monitor gives no answers, because an agent started it.",
        f"{_RESTART} If an agent ran `yourturn autostart on`, run that again too.",
    ),
    trust.BY_TAKEOVER: (
        "This monitor gives no answers, because it took over from another desktop that is in use.",
        _RESTART,
    ),
}


class Sent(NamedTuple):
    ref: SessionRef
    verdict: Verdict


class Answers:
    """Passes verdicts to agents. With answers off, it opens no socket and contacts no agent."""

    def __init__(
        self, paths: Paths, notices: Notices, lock: ScreenLock, wake: Callable[[], None]
    ) -> None:
        self._notices, self._lock, self._wake = notices, lock, wake
        self._hooks = Hooks(address.of(str(paths.state)), self.open)
        self._pending = Pending()
        self._requests: dict[str, OpenRequest] = {}  # By the id of their offer.
        self._subscriptions: dict[str, asyncio.Task[None]] = {}  # By lease.
        self._listening: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._clicks: list[tuple[str, Verdict]] = []
        self._to_reread: set[SessionRef] = set()
        self._waiting: set[SessionRef] = set()

    @property
    def offers(self) -> Mapping[str, Offer]:
        """By lease."""
        return self._pending.offers

    def open(self, open_request: OpenRequest) -> Callable[[], None]:
        """Registers a channel's request. Returns a function to call when the request is over."""
        offer = Offer(secrets.token_hex(16), open_request.request)
        self._requests[offer.id] = open_request
        self._pending.add(open_request.ref, offer, time.time(), open_request.lease)
        self._to_reread.add(open_request.ref)
        self._wake()
        # Wake up to drop the request if no dialog has come by then.
        asyncio.get_running_loop().call_later(MAX_SECONDS_BEFORE_DIALOG + 0.1, self._wake)
        return functools.partial(self._close, offer.id)

    def click(self, offer: str, verdict: Verdict) -> None:
        """Only the island may call this."""
        self._start(self._queue(offer, verdict))

    def forget_clicks(self) -> None:
        """A click that could not be checked at once must not take effect later."""
        self._clicks.clear()

    def take_rereads(self) -> set[SessionRef]:
        """The sessions to read again, just before the next `update`."""
        refs, self._to_reread = self._to_reread, set()
        return refs

    def update(
        self,
        sessions: Mapping[SessionRef, Session],
        changed: Set[SessionRef],
        policy: Policy,
        *,
        has_island: bool | None,
    ) -> list[Sent]:
        """Returns the verdicts that it has sent. `has_island` is None until that is decided."""
        self._waiting -= changed
        self._waiting |= {s.ref for s in filter(None, map(sessions.get, changed)) if _has_dialog(s)}
        is_on = self._switch(policy, has_island=has_island)
        found = filter(None, map(sessions.get, self._waiting)) if is_on else ()
        dialogs = {each.ref: dialog for each in found if (dialog := _dialog(each, policy))}
        for offer, open_request in list(self._requests.items()):
            if not (is_on and _is_from(sessions.get(open_request.ref), open_request)):
                self._close(offer)
        for offer in self._pending.match_dialogs(dialogs, now := time.time()):
            self._close(offer)
        self._subscribe({d.lease: sessions[ref] for ref, d in dialogs.items() if d.may_answer})
        clicks, self._clicks, sent = self._clicks, [], []
        for offer, verdict in clicks:
            if (clicked := self._requests.get(offer)) and self._pending.answer(offer, verdict, now):
                clicked.send(verdict)
                asyncio.get_running_loop().call_later(OVERDUE + 0.1, self._wake)
                sent.append(Sent(clicked.ref, verdict))
        return sent

    async def close(self) -> None:
        self._hooks.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _switch(self, policy: Policy, *, has_island: bool | None) -> bool:
        """Listens for hooks only while a verdict could be given, and returns whether one could."""
        mark = os.environ.get(trust.MARK)
        is_on = bool(policy.may_answer and has_island and mark is None)
        if not is_on:
            self._hooks.close()
            if self._listening:
                self._listening.cancel()
        elif not self._hooks.is_listening and (not self._listening or self._listening.done()):
            self._listening = self._start(self._listen())
        if is_on or not policy.may_answer:
            self._notices.clear(Topic.ANSWERS)
        elif mark is not None:
            cause, cure = _UNTRUSTED.get(mark, _UNTRUSTED[trust.BY_AGENT])
            self._notices.post(Notice(Topic.ANSWERS, Severity.WARNING, cause, cure))
        elif has_island is not None:
            cause = "Answers are on, but only the island can give them, and none is shown."
            cure = "`yourturn doctor` tries the island."
            self._notices.post(Notice(Topic.ANSWERS, Severity.INFO, cause, cure))
        if not is_on:
            self._notices.clear(Topic.ANSWERS, "hooks")
        return is_on

    async def _listen(self) -> None:
        try:
            await self._hooks.listen()
            self._notices.clear(Topic.ANSWERS, "hooks")
        except OSError as error:
            cause = f"Claude Code's hook cannot reach the monitor ({error.strerror or error})."
            cure = "Its dialogs still alert. Check that the state folder can be written."
            self._notices.post(Notice(Topic.ANSWERS, Severity.WARNING, cause, cure, "hooks"))
            await asyncio.sleep(_RETRY_DELAY)
            self._wake()

    def _subscribe(self, wanted: Mapping[str, Session]) -> None:
        for lease in self._subscriptions.keys() - wanted.keys():
            self._subscriptions.pop(lease).cancel()
        for lease, session in wanted.items():
            if lease not in self._subscriptions and codex.has_channel(session):
                self._subscriptions[lease] = self._start(codex.follow(session, lease, self.open))

    def _close(self, offer: str) -> None:
        self._pending.close(offer)
        if open_request := self._requests.pop(offer, None):
            open_request.release()
            self._wake()

    async def _queue(self, offer: str, verdict: Verdict) -> None:
        is_unlocked = await self._lock.check() and not self._lock.is_locked
        if is_unlocked and (open_request := self._requests.get(offer)):
            self._clicks.append((offer, verdict))
            self._to_reread.add(open_request.ref)
            self._wake()

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finish)
        return task

    def _finish(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self._notices.failed(_TASK, error)


def _has_dialog(session: Session) -> bool:
    is_waiting = session.state is State.WAITING and session.host == LOCAL
    return bool(is_waiting and session.need and session.need.dialog)


def _dialog(session: Session, policy: Policy) -> Dialog | None:
    if not (_has_dialog(session) and (need := session.need)):
        return None
    rules = policy.rules_for(session)
    # Only in a terminal do we know that the agent's own dialog stays open beside ours.
    is_in_terminal = session.client is Client.TERMINAL and session.driver is Driver.PERSON
    may_answer = rules.answers and rules.preview and is_in_terminal
    return Dialog(key_of(session, need).id, need.kind, need.at, may_answer)


def _is_from(session: Session | None, open_request: OpenRequest) -> bool:
    """True if the request came from the process that runs the session that it names."""
    if not session or session.driver is not Driver.PERSON or session.client is not Client.TERMINAL:
        return False
    if open_request.runners is None:
        return True
    return session.process is not None and session.process.pid in open_request.runners
