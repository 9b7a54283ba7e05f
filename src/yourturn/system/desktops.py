"""Finds which desktop a process is on, so that a monitor can be moved to the one in use.

A desktop is identified by its display and bus servers. After a new login these often have the old
addresses, so a server's socket tells it from its successor. Status bars load this module, so it
imports little.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import NamedTuple

_TIMEOUT = 1.0  # Seconds.
_X11_PORT = 6000
_SESSION = "session"  # This replaces the address on macOS and Windows.


class Kind(StrEnum):
    DISPLAY = "display"
    REMOTE_DISPLAY = "remote display"  # A display on another machine, as with `ssh -X`.
    BUS = "bus"


class Server(NamedTuple):
    kind: Kind
    address: str  # A socket's path, "@name" for an abstract one, or "host:port".
    run: str  # An id that tells this run of the server from the next.


def current() -> tuple[Server, ...]:
    """Returns those of this process's servers that answer."""
    if sys.platform in ("darwin", "win32"):
        return tuple(Server(Kind.DISPLAY, _SESSION, run) for run in [_session()] if run)
    found = (Server(kind, address, _run_of(address)) for kind, address in _addresses())
    return tuple(server for server in found if server.run)


def is_live(server: Server) -> bool:
    return server.address == _SESSION or _run_of(server.address) == server.run


def has_ended(servers: Collection[Server]) -> bool:
    """Whether there were displays and all have ended. It only checks files, and so is quick."""
    displays = [server for server in servers if server.kind is Kind.DISPLAY]
    return bool(displays) and all(
        each.address.startswith("/") and _stamp(each.address) != each.run for each in displays
    )


def should_move(monitor: Collection[Server], caller: Collection[Server]) -> bool:
    """Whether the monitor should move to the caller's desktop. Each is given as live servers.

    A login over SSH has the person's bus too, but must not take the cards from their screen.
    """
    if not set(caller) - set(monitor):
        return False
    return any(each.kind is Kind.DISPLAY for each in caller) or not any(
        each.kind is Kind.DISPLAY for each in monitor
    )


def _addresses() -> Iterator[tuple[Kind, str]]:
    import re
    from urllib.parse import unquote

    from yourturn.system import bus

    if name := os.environ.get("WAYLAND_DISPLAY"):
        yield Kind.DISPLAY, os.path.join(os.environ.get("XDG_RUNTIME_DIR", ""), name)
    if x11 := re.fullmatch(r"(?:unix)?(.*):(\d{1,4})(?:\.\d+)?", os.environ.get("DISPLAY", "")):
        path = f"/tmp/.X11-unix/X{x11[2]}"
        if x11[1]:
            yield Kind.REMOTE_DISPLAY, f"{x11[1]}:{_X11_PORT + int(x11[2])}"
        else:
            yield Kind.DISPLAY, path if os.path.exists(path) else f"@{path}"
    if found := re.search(r"unix:(?:[^;]*,)?(path|abstract)=([^,;]+)", bus.session() or ""):
        yield Kind.BUS, ("@" if found[1] == "abstract" else "") + unquote(found[2])


def _run_of(address: str) -> str:
    """Returns an id for this run of the server at `address`, or an empty string if none answers."""
    import socket

    with contextlib.suppress(OSError, ValueError):
        if sys.platform == "win32" or not address.startswith(("/", "@")):
            host, _, port = address.rpartition(":")
            socket.create_connection((host, int(port)), _TIMEOUT).close()
            return address
        with socket.socket(socket.AF_UNIX) as link:
            link.settimeout(_TIMEOUT)
            link.connect(address if address.startswith("/") else f"\0{address[1:]}")
            if sys.platform == "linux" and address.startswith("@"):
                return link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12).hex()
            return _stamp(address)
    return ""


def _stamp(path: str) -> str:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return f"{status.st_ino}-{status.st_mtime_ns}"
    return ""


def _session() -> str:
    """Returns the id of this login, or an empty string if it has no screen, as over SSH."""
    if sys.platform == "win32":
        import ctypes

        session = ctypes.c_uint32()
        ctypes.windll.kernel32.ProcessIdToSessionId(os.getpid(), ctypes.byref(session))
        return str(session.value or "")  # Services and SSH logins are in session 0.
    else:  # noqa: RET505 - type checkers skip only a branch.
        from yourturn.system import darwin

        return str(darwin.graphical_session() or "")
