"""Stays connected to one Codex folder's daemon as it comes and goes."""

import asyncio
import contextlib
import json
import os
import re
import socket
import struct
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from enum import Enum, auto
from typing import TYPE_CHECKING

from yourturn.model import Process, Session
from yourturn.notices import Notices
from yourturn.providers.records import NotUnderstoodError
from yourturn.sources.codex_daemon import protocol
from yourturn.sources.codex_daemon.protocol import Threads, Wait
from yourturn.system import containers, processes

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

# These times are in seconds.
_RETRY_DELAYS = (0.05, 0.25, 1.0)  # The pause before each new attempt after a failure.
_STABLE_AFTER = 10.0  # A connection that lasts this long resets the count of failures.
_UNUSABLE_BACKOFF = 60.0  # The same unusable daemon is not tried again for this long.
TIMEOUT = 5.0  # The daemon has this long to say what its threads are doing.

MAX_MESSAGE_BYTES = 8 * 2**20
_TOO_BIG = 1009
_SOCKET = re.compile(r"/codex-daemon-\d+/[^/]+$|/app-server-control\.sock$")
_CREDENTIALS = struct.Struct("iII")  # A peer's pid, user and group.


class UnusableError(Exception):
    """The socket exists, but approvals cannot be read from it. The message says why."""


def socket_path(root: str) -> str:
    return os.path.join(root, "app-server-control", "app-server-control.sock")


def open_socket(root: str, contained: Process | None = None) -> socket.socket | None:
    """Connects without blocking, or returns None if no daemon listens.

    The socket's file proves nothing, since a killed daemon leaves it behind.
    """
    path = socket_path(root)
    try:
        if contained:
            return _connect_inside(contained)
        return _connect(path) if os.path.exists(path) else None
    except (ConnectionRefusedError, FileNotFoundError):
        return None
    except OSError as error:
        raise UnusableError(f"its socket cannot be opened ({error.strerror or error})") from None


def _connect(path: str) -> socket.socket:
    # The path is a link into /tmp, where any user can take a freed name.
    if sys.platform != "win32" and os.stat(path).st_uid != os.getuid():
        raise UnusableError("its socket belongs to another user")
    return _open(os.path.realpath(path))  # The link's own path may be too long for a socket.


def _connect_inside(daemon: Process) -> socket.socket | None:
    """Connects to a daemon in a container, through the socket that its process listens on.

    Each container has its own daemon, and the link in Codex's folder does not say which it means.
    """
    if sys.platform == "linux" and processes.is_alive(daemon):
        for path in filter(_SOCKET.search, containers.listening_sockets(daemon.pid)):
            with containers.reached(daemon.pid, path) as target, contextlib.ExitStack() as unused:
                sock = unused.enter_context(_open(target))
                peer = sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
                # The peer must be the daemon, in case the socket was replaced.
                if _CREDENTIALS.unpack(peer)[0] == daemon.pid:
                    unused.pop_all()
                    return sock
    return None


def _open(path: str) -> socket.socket:
    if sys.platform == "win32":
        from yourturn.system import winsock

        return winsock.connect(path)
    else:  # noqa: RET505 - type checkers skip only a branch.
        sock = socket.socket(socket.AF_UNIX)
        sock.setblocking(False)
        try:
            sock.connect(path)
        except OSError:
            sock.close()
            raise
        return sock


def websocket(sock: socket.socket) -> AbstractAsyncContextManager["ClientConnection"]:
    from websockets.asyncio.client import connect

    # `unix_connect` is not used, since the event loop has no Unix sockets on Windows.
    return connect(
        "ws://localhost/",
        sock=sock,
        proxy=None,
        compression=None,
        ping_interval=None,  # The kernel says when a local peer has gone.
        open_timeout=None,
        close_timeout=0.5,
        max_size=MAX_MESSAGE_BYTES,
    )


async def listen(sock: socket.socket, on_threads: Callable[[Threads], bool]) -> None:
    """Calls `on_threads` once all threads are known, and after each later message.

    Returns when `on_threads` returns False. Any other ending raises UnusableError.
    """
    from websockets.exceptions import ConnectionClosed, WebSocketException

    try:
        async with (
            asyncio.timeout(TIMEOUT) as timeout,
            websocket(sock) as daemon,
        ):
            threads, calls = Threads(), [protocol.handshake()]
            while not threads.complete or on_threads(threads):
                for call in calls:
                    await daemon.send(json.dumps(call))
                threads, calls = protocol.fold(threads, await daemon.recv(), time.time())
                if threads.complete and not timeout.expired():
                    timeout.reschedule(None)
    except NotUnderstoodError as error:
        raise UnusableError(f"its interface has changed ({error})") from None
    except TimeoutError:
        raise UnusableError("it does not answer") from None
    except ConnectionClosed as error:
        too_big = error.sent and error.sent.code == _TOO_BIG
        raise UnusableError("it sent too long a message" if too_big else "it hung up") from None
    except (WebSocketException, OSError, ValueError):
        raise UnusableError("it does not accept a WebSocket") from None
    finally:
        sock.close()


def contained_daemon(session: Session) -> Process | None:
    return session.daemon if session.in_container else None


class ConnectionState(Enum):
    ABSENT = auto()
    CONNECTING = auto()
    LISTENING = auto()
    UNUSABLE = auto()


class Listener:
    """The connection to one daemon, with retries.

    No timer runs while the daemon is absent, quiet or unusable. `connect_if_present` reconnects.
    """

    def __init__(
        self,
        root: str,
        notices: Notices,
        changed: Callable[[], None],
        contained: Process | None = None,
    ) -> None:
        """`contained` is the daemon, if it runs in a container."""
        self.root, self.contained = root, contained
        self.state = ConnectionState.ABSENT
        self.waiting: Mapping[str, Wait] = {}  # The waits that the daemon last reported, by thread.
        self.fault = ""
        self.decided = asyncio.Event()  # This is set unless the state is CONNECTING.
        self.decided.set()
        self.task: asyncio.Task[None] | None = None
        self._notices, self._changed = notices, changed
        self._backoff: tuple[object, float] = (None, 0.0)

    def connect_if_present(self) -> None:
        """Connects, if a daemon has appeared."""
        if self.task and not self.task.done():
            return
        unusable, until = self._backoff
        if time.monotonic() < until and self._daemon() == unusable:
            return
        try:
            sock = open_socket(self.root, self.contained)
        except UnusableError as error:
            self._give_up(str(error))
            return
        if not sock:
            self._set_state(ConnectionState.ABSENT, {})
            return
        if self.state is ConnectionState.ABSENT:
            self._set_state(ConnectionState.CONNECTING, {})
        unused = [sock]  # Only the first attempt uses this socket. A restarted task opens its own.
        self.task = asyncio.create_task(
            self._notices.supervise("Listening to Codex's daemon", lambda: self._follow(unused))
        )
        # The task may be cancelled before it starts, and would then leave the socket open.
        self.task.add_done_callback(lambda _: sock.close())

    async def _follow(self, unused: list[socket.socket]) -> None:
        failures = 0
        while True:
            began = time.monotonic()
            try:
                if not (sock := unused.pop() if unused else open_socket(self.root, self.contained)):
                    self._set_state(ConnectionState.ABSENT, {})
                    return
                await listen(sock, self._on_threads)
            except UnusableError as error:
                lasted = time.monotonic() - began
                if self.state is ConnectionState.LISTENING:
                    failures = 0 if lasted >= _STABLE_AFTER else failures
                    self._set_state(ConnectionState.CONNECTING, self.waiting)
                elif lasted >= TIMEOUT:
                    # The daemon timed out, so take its cards down rather than wait as long again.
                    self._set_state(ConnectionState.UNUSABLE, self.waiting, str(error))
                if failures == len(_RETRY_DELAYS):
                    self._give_up(str(error))
                    return
                await asyncio.sleep(_RETRY_DELAYS[failures])
                failures += 1
            except Exception:  # The last waits may be stale now, and must not keep a card up.
                self._set_state(ConnectionState.UNUSABLE, self.waiting)
                raise

    def _on_threads(self, threads: Threads) -> bool:
        self._set_state(ConnectionState.LISTENING, threads.waiting)
        return True

    def _give_up(self, fault: str) -> None:
        self._backoff = self._daemon(), time.monotonic() + _UNUSABLE_BACKOFF
        self._set_state(ConnectionState.UNUSABLE, self.waiting, fault)

    def _daemon(self) -> object:
        """Returns a value that tells this daemon from the next one at the same path."""
        if self.contained:
            return self.contained
        try:
            status = os.stat(socket_path(self.root))
        except OSError:
            return None
        return status.st_ino, status.st_ctime_ns

    def _set_state(
        self, state: ConnectionState, waiting: Mapping[str, Wait], fault: str = ""
    ) -> None:
        if (state, waiting, fault) != (self.state, self.waiting, self.fault):
            self.state, self.waiting, self.fault = state, waiting, fault
            (self.decided.clear if state is ConnectionState.CONNECTING else self.decided.set)()
            self._changed()
