"""One connection to a daemon's control socket."""

from __future__ import annotations

import asyncio
import json
import os
import socket
import sys
import time
from collections.abc import Callable

from yourturn.providers.records import NotUnderstoodError
from yourturn.sources.codex_daemon import protocol
from yourturn.sources.codex_daemon.protocol import Threads

PATIENCE = 5.0  # Seconds for the daemon to say what its threads are doing.
LONGEST_MESSAGE = 8 * 2**20  # Bytes.
_TOO_BIG = 1009


class UnusableError(Exception):
    """Something is at the socket, but approvals cannot be had from it. The message says why."""


def socket_path(root: str) -> str:
    return os.path.join(root, "app-server-control", "app-server-control.sock")


def dial(root: str) -> socket.socket | None:
    """Returns at once, with nothing if no daemon listens. A killed one leaves its socket behind."""
    if sys.platform == "win32":
        return None
    else:  # noqa: RET505 - type checkers skip only a branch.
        try:
            owner = os.stat(socket_path(root)).st_uid
        except OSError:
            return None
        if owner != os.getuid():  # The link leads into /tmp, where anyone can take a freed name.
            raise UnusableError("its socket belongs to another user")
        line = socket.socket(socket.AF_UNIX)
        line.setblocking(False)
        try:
            line.connect(os.path.realpath(socket_path(root)))  # The link's own may be too long.
        except OSError as error:
            line.close()
            if isinstance(error, ConnectionRefusedError | FileNotFoundError):
                return None
            raise UnusableError(
                f"its socket cannot be opened ({error.strerror or error})"
            ) from None
        return line


async def listen(line: socket.socket, tell: Callable[[Threads], bool]) -> None:
    """Tells of the threads, once all are known and after each message, until `tell` says False.

    Any other ending raises UnusableError.
    """
    from websockets.asyncio.client import unix_connect
    from websockets.exceptions import ConnectionClosed, WebSocketException

    try:
        async with (
            asyncio.timeout(PATIENCE) as patience,
            unix_connect(
                sock=line,
                compression=None,
                ping_interval=None,  # The kernel says when a local peer has gone.
                open_timeout=None,
                close_timeout=0.5,
                max_size=LONGEST_MESSAGE,
            ) as daemon,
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
