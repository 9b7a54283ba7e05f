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

# Seconds.
_PAUSES = (0.05, 0.25, 1.0)  # Before each new attempt after a failure.
_STEADY_AFTER = 10.0  # Of listening, which earns a new round of attempts.
_SHUNNED_FOR = 60.0  # Until a hint may lead back to the same unusable daemon.
PATIENCE = 5.0  # For the daemon to say what its threads are doing.

LONGEST_MESSAGE = 8 * 2**20  # Bytes.
_TOO_BIG = 1009
_SOCKET = re.compile(r"/codex-daemon-\d+/[^/]+$|/app-server-control\.sock$")
_CREDENTIALS = struct.Struct("iII")  # A peer's pid, user and group.


class UnusableError(Exception):
    """Something is at the socket, but approvals cannot be had from it. The message says why."""


def socket_path(root: str) -> str:
    return os.path.join(root, "app-server-control", "app-server-control.sock")


def dial(root: str, contained: Process | None = None) -> socket.socket | None:
    """Returns at once, with nothing if no daemon listens. A killed one leaves its socket behind."""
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
    # The link leads into /tmp, where anyone can take a freed name.
    if sys.platform != "win32" and os.stat(path).st_uid != os.getuid():
        raise UnusableError("its socket belongs to another user")
    return _open(os.path.realpath(path))  # The link's own path may be too long.


def _connect_inside(daemon: Process) -> socket.socket | None:
    """Each container has a daemon of its own, and the folder's one link names no container."""
    if sys.platform == "linux" and processes.is_alive(daemon):
        for path in filter(_SOCKET.search, containers.listening_sockets(daemon.pid)):
            with containers.reached(daemon.pid, path) as target, contextlib.ExitStack() as unused:
                line = unused.enter_context(_open(target))
                peer = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
                if _CREDENTIALS.unpack(peer)[0] == daemon.pid:  # No other was put in its place.
                    unused.pop_all()
                    return line
    return None


def _open(path: str) -> socket.socket:
    if sys.platform == "win32":
        from yourturn.system import winsock

        return winsock.dial(path)
    else:  # noqa: RET505 - type checkers skip only a branch.
        line = socket.socket(socket.AF_UNIX)
        line.setblocking(False)
        try:
            line.connect(path)
        except OSError:
            line.close()
            raise
        return line


def websocket(line: socket.socket) -> AbstractAsyncContextManager["ClientConnection"]:
    from websockets.asyncio.client import connect

    return connect(  # Not `unix_connect`, which the loop lacks on Windows.
        "ws://localhost/",
        sock=line,
        proxy=None,
        compression=None,
        ping_interval=None,  # The kernel says when a local peer has gone.
        open_timeout=None,
        close_timeout=0.5,
        max_size=LONGEST_MESSAGE,
    )


async def listen(line: socket.socket, tell: Callable[[Threads], bool]) -> None:
    """Tells of the threads, once all are known and after each message, until `tell` says False.

    Any other ending raises UnusableError.
    """
    from websockets.exceptions import ConnectionClosed, WebSocketException

    try:
        async with (
            asyncio.timeout(PATIENCE) as patience,
            websocket(line) as daemon,
        ):
            threads, calls = Threads(), [protocol.greeting()]
            while not threads.complete or tell(threads):
                for call in calls:
                    await daemon.send(json.dumps(call))
                threads, calls = protocol.fold(threads, await daemon.recv(), time.time())
                if threads.complete and not patience.expired():
                    patience.reschedule(None)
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
        line.close()


def contained_daemon(session: Session) -> Process | None:
    return session.daemon if session.in_container else None


class Contact(Enum):
    ABSENT = auto()
    CONNECTING = auto()
    LISTENING = auto()
    UNUSABLE = auto()


class Listener:
    """It keeps no timer while the daemon is absent, quiet or unusable: `look` starts it again."""

    def __init__(
        self,
        root: str,
        notices: Notices,
        changed: Callable[[], None],
        contained: Process | None = None,
    ) -> None:
        """`contained` is the daemon, if it runs in a container."""
        self.root, self.contained = root, contained
        self.contact = Contact.ABSENT
        self.waiting: Mapping[str, Wait] = {}  # As last heard.
        self.fault = ""
        self.decided = asyncio.Event()  # Set unless it is connecting.
        self.decided.set()
        self.task: asyncio.Task[None] | None = None
        self._notices, self._changed = notices, changed
        self._shunned: tuple[object, float] = (None, 0.0)

    def look(self) -> None:
        """Connects, if a daemon has appeared."""
        if self.task and not self.task.done():
            return
        shunned, until = self._shunned
        if time.monotonic() < until and self._daemon() == shunned:
            return
        try:
            line = dial(self.root, self.contained)
        except UnusableError as error:
            self._give_up(str(error))
            return
        if not line:
            self._become(Contact.ABSENT, {})
            return
        if self.contact is Contact.ABSENT:
            self._become(Contact.CONNECTING, {})
        unused = [line]  # After a failure of ours, it dials again.
        self.task = asyncio.create_task(
            self._notices.supervise("Listening to Codex's daemon", lambda: self._follow(unused))
        )
        self.task.add_done_callback(lambda _: line.close())  # It may be cancelled unstarted.

    async def _follow(self, unused: list[socket.socket]) -> None:
        failures = 0
        while True:
            began = time.monotonic()
            try:
                if not (line := unused.pop() if unused else dial(self.root, self.contained)):
                    self._become(Contact.ABSENT, {})
                    return
                await listen(line, self._hear)
            except UnusableError as error:
                lasted = time.monotonic() - began
                if self.contact is Contact.LISTENING:
                    failures = 0 if lasted >= _STEADY_AFTER else failures
                    self._become(Contact.CONNECTING, self.waiting)
                elif lasted >= PATIENCE:  # No card may hang on a second such wait.
                    self._become(Contact.UNUSABLE, self.waiting, str(error))
                if failures == len(_PAUSES):
                    self._give_up(str(error))
                    return
                await asyncio.sleep(_PAUSES[failures])
                failures += 1
            except Exception:  # What was last heard must not keep a card up.
                self._become(Contact.UNUSABLE, self.waiting)
                raise

    def _hear(self, threads: Threads) -> bool:
        self._become(Contact.LISTENING, threads.waiting)
        return True

    def _give_up(self, fault: str) -> None:
        self._shunned = self._daemon(), time.monotonic() + _SHUNNED_FOR
        self._become(Contact.UNUSABLE, self.waiting, fault)

    def _daemon(self) -> object:
        """Tells one daemon's socket from the next one's."""
        if self.contained:
            return self.contained
        try:
            status = os.stat(socket_path(self.root))
        except OSError:
            return None
        return status.st_ino, status.st_ctime_ns

    def _become(self, contact: Contact, waiting: Mapping[str, Wait], fault: str = "") -> None:
        if (contact, waiting, fault) != (self.contact, self.waiting, self.fault):
            self.contact, self.waiting, self.fault = contact, waiting, fault
            (self.decided.clear if contact is Contact.CONNECTING else self.decided.set)()
            self._changed()
