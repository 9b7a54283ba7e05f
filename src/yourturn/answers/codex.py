"""Subscribes to a thread in Codex's daemon, on a connection that lasts as long as its dialog."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Callable

from yourturn.answers import links
from yourturn.answers.asking import OpenRequest
from yourturn.model import Session
from yourturn.offers import AgentRequest, Verdict
from yourturn.providers.codex import requests
from yourturn.providers.records import NotUnderstoodError, Record
from yourturn.sources.codex_daemon import connection, dialogs, protocol
from yourturn.system.threads import in_thread
from yourturn.terms import LOCAL, NeedKind


def has_channel(session: Session) -> bool:
    return (session.host, session.provider) == (LOCAL, dialogs.PROVIDER)


async def follow(
    session: Session, lease: str, opened: Callable[[OpenRequest], Callable[[], None]]
) -> None:
    """Passes the dialog's requests to `opened`, until it is cancelled or the daemon exits.

    `opened` returns a function to call when that request is over.
    """
    from websockets.asyncio.server import broadcast
    from websockets.exceptions import WebSocketException

    assert session.need
    # For an approval, `turn` is the id of the thread that asks, which may be a subagent's.
    thread = session.need.turn if session.need.kind is NeedKind.APPROVAL else session.id
    expected = (connection.UnusableError, NotUnderstoodError, WebSocketException)
    with (
        contextlib.suppress(*expected, OSError, ValueError, RecursionError),
        contextlib.ExitStack() as current,
    ):
        if not (
            sock := connection.open_socket(session.profile, connection.contained_daemon(session))
        ):
            return
        with sock:
            async with connection.websocket(sock) as daemon:

                def send(message: Record, request: AgentRequest, verdict: Verdict) -> None:
                    reply = json.dumps(requests.reply(message, request, verdict))
                    broadcast([daemon], reply)  # Unlike `send`, this writes before it returns.

                state, calls = requests.Subscription(thread), [requests.handshake(protocol.CLIENT)]
                shown = None
                while not state.is_over:
                    for call in calls:
                        await daemon.send(json.dumps(call))
                    state, calls = requests.fold(state, protocol.decode(await daemon.recv()))
                    if shown != (shown := state.first):
                        current.close()
                        if shown:
                            answer = functools.partial(send, *shown)
                            request = await _with_links(shown[1], session)
                            open_request = OpenRequest(session.ref, request, answer, lease=lease)
                            current.callback(opened(open_request))


async def _with_links(request: AgentRequest, session: Session) -> AgentRequest:
    if session.in_container:  # The paths are the container's, so we cannot resolve them.
        return request
    return await in_thread(lambda: links.followed(request, session.project))
