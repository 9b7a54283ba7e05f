"""The messages to and from Codex's daemon, as pure functions that touch no socket.

The daemon tells every client when a thread's status changes, so the listener lists the loaded
threads once and then only listens. It never answers a request, since the first answer from any
client would close the person's dialog.
"""

import json
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, field

from yourturn.providers import records as read
from yourturn.providers.records import NotUnderstoodError, Record
from yourturn.structs import replace

# The daemon puts a client's name in the User-Agent of every session's model requests, and makes
# the first client their originator. It exempts this name, which its own status probe uses.
CLIENT = {"name": "codex_app_server_daemon", "title": "yourturn", "version": "1"}
_INITIALIZE, _LIST = "initialize", "thread/loaded/list"
_READ, _UNSUBSCRIBE = "thread/read", "thread/unsubscribe"
_FOR_SUBSCRIBERS = ("turn/", "item/")
_NO_SUCH_CALL = (-32601, -32602)
_OVERLOADED = -32001


class Wait(NamedTuple):
    """One thread's wait for an approval."""

    received_at: float
    found: bool = False  # True if the wait began before this connection.


class Threads(Struct, frozen=True):
    """What one connection has learnt about the daemon's threads."""

    loaded: frozenset[str] = frozenset()
    waiting: Mapping[str, Wait] = field(default_factory=dict)
    listed: bool = False
    unread: frozenset[str] = frozenset()
    leaving: frozenset[str] = frozenset()  # The threads whose unsubscribe request has no reply yet.

    @property
    def complete(self) -> bool:
        return self.listed and not self.unread


_Folded = tuple[Threads, list[Record]]  # The new state, and the messages to send.


def handshake() -> Record:
    return _call(_INITIALIZE, clientInfo=CLIENT)


def decode(data: str | bytes) -> Record:
    try:
        message = json.loads(data)
    except (ValueError, RecursionError):
        raise NotUnderstoodError("a message is not JSON") from None
    if not isinstance(message, dict):
        raise NotUnderstoodError("a message is not an object")
    return message


def fold(old: Threads, data: str | bytes, now: float) -> _Folded:
    """Applies one message. Raises NotUnderstoodError if a part that we rely on has changed."""
    message = decode(data)
    method = read.string(message, "method")
    if not method:
        return _replied(old, message, now)
    if method == "thread/status/changed":
        return _status_changed(old, message, now)
    params = message.get("params")
    thread = params.get("threadId") if isinstance(params, dict) else None
    if isinstance(thread, str) and method == "thread/closed":
        return _unloaded(old, thread), []
    if isinstance(thread, str) and method.startswith(_FOR_SUBSCRIBERS):
        return _leave(old, thread)
    return old, []


def _call(method: str, subject: str = "", **params: object) -> Record:
    """Builds a request. Its id names the method and subject, which the reply then carries."""
    return {"id": f"{method} {subject}", "method": method, "params": params}


def _replied(old: Threads, reply: Record, now: float) -> _Folded:
    method, _, subject = str(reply.get("id")).partition(" ")
    error = read.part(reply, "error")
    if method == _UNSUBSCRIBE:
        # Staying subscribed would keep the thread loaded, so give up the connection.
        if error and _is_refusal(error):
            raise NotUnderstoodError(f"{method} was refused")
        return replace(old, leaving=old.leaving - {subject}), []
    if method not in (_INITIALIZE, _LIST, _READ):
        return old, []
    if error and (method != _READ or _is_refusal(error)):
        raise NotUnderstoodError(f"{method} was refused")
    if method == _INITIALIZE:
        return old, [{"method": "initialized"}, _call(_LIST)]
    result = read.part(reply, "result")
    if method == _LIST:
        return _listed(old, result, subject)
    if subject not in old.unread:
        return old, []  # A notification overtook this reply, and is the newer of the two.
    if error:
        return _unloaded(old, subject), []
    status = read.part(read.part(result, "thread"), "status")
    return _with_status(old, subject, status, Wait(now, found=True)), []


def _is_refusal(error: Record) -> bool:
    """Whether the call itself failed, and not just for one thread, which may have gone."""
    malformed = read.string(error, "message").startswith("Invalid request")
    return malformed or error.get("code") in (*_NO_SUCH_CALL, _OVERLOADED)


def _listed(old: Threads, page: Record, cursor: str) -> _Folded:
    threads, following = page.get("data"), read.string(page, "nextCursor")
    if not isinstance(threads, list) or not all(isinstance(each, str) for each in threads):
        raise NotUnderstoodError("the loaded threads are not a list of ids")
    if following and following == cursor:
        raise NotUnderstoodError("the list of loaded threads has no end")
    new = sorted(set(threads) - old.loaded - old.unread)
    calls = [_call(_READ, thread, threadId=thread) for thread in new]
    if following:
        calls.append(_call(_LIST, following, cursor=following))
    return replace(old, listed=not following, unread=old.unread.union(new)), calls


def _status_changed(old: Threads, message: Record, now: float) -> _Folded:
    params = read.part(message, "params")
    thread, status = read.string(params, "threadId"), read.part(params, "status")
    if not thread:
        raise NotUnderstoodError("a status names no thread")
    is_new = thread not in old.loaded
    at = min(read.number(message, "emittedAtMs") / 1000 or now, now)
    new = _with_status(old, thread, status, Wait(at, found=is_new and not old.complete))
    # We may have been subscribed to a newly loaded child. It may never get a turn whose events
    # would reveal that, so unsubscribe now.
    return _leave(new, thread) if is_new and status["type"] == "idle" else (new, [])


def _with_status(old: Threads, thread: str, status: Record, wait: Wait) -> Threads:
    kind, flags = read.string(status, "type"), status.get("activeFlags")
    if not kind or (kind == "active" and not isinstance(flags, list)):
        raise NotUnderstoodError("a thread's status has another shape")
    new = _unloaded(old, thread)
    if kind == "notLoaded":
        return new
    if kind == "active" and "waitingOnApproval" in (flags or ()):
        new = replace(new, waiting={**new.waiting, thread: old.waiting.get(thread, wait)})
    return replace(new, loaded=old.loaded | {thread})


def _unloaded(old: Threads, thread: str) -> Threads:
    waiting = {other: wait for other, wait in old.waiting.items() if other != thread}
    return replace(old, loaded=old.loaded - {thread}, unread=old.unread - {thread}, waiting=waiting)


def _leave(old: Threads, thread: str) -> _Folded:
    """Unsubscribes from a thread.

    The daemon subscribes every client to a new child thread, and never unloads a subscribed one.
    """
    if thread in old.leaving:
        return old, []
    call = _call(_UNSUBSCRIBE, thread, threadId=thread)
    return replace(old, leaving=old.leaving | {thread}), [call]
