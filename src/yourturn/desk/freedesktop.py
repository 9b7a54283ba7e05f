"""Idle time and the screen's lock on Linux: from GNOME, KDE or logind, and from X11."""

from __future__ import annotations

import asyncio
import contextlib
import ctypes
import functools
import os
from typing import Any

from dbus_fast import BusType, Message, MessageFlag, MessageType
from dbus_fast.aio import MessageBus

from yourturn.desk.session_bus import address

_PATIENCE = 1.0
_MUTTER = "org.gnome.Mutter.IdleMonitor"
_SAVERS = ("org.gnome.ScreenSaver", "org.freedesktop.ScreenSaver", "org.cinnamon.ScreenSaver")
_SAVER_ON = 1


def look() -> tuple[float | None, bool | None]:
    idle, locked = asyncio.run(_from_buses())
    # XWayland sees only the input that goes to its own windows.
    if (
        os.environ.get("DISPLAY")
        and not os.environ.get("WAYLAND_DISPLAY")
        and (info := _from_x11())
    ):
        idle, locked = info.idle / 1000, True if info.state == _SAVER_ON else locked
    return idle, locked


async def _from_buses() -> tuple[float | None, bool | None]:
    idle, answers = None, []
    if session := address():
        calls = [Message(name, _path(name), name, "GetActive") for name in _SAVERS]
        calls.append(Message(_MUTTER, _path(_MUTTER) + "/Core", _MUTTER, "GetIdletime"))
        *answers, idle = await _ask(calls, bus_address=session)
    if os.environ.get("XDG_SESSION_ID"):
        call = Message(
            "org.freedesktop.login1",
            "/org/freedesktop/login1/session/auto",
            "org.freedesktop.DBus.Properties",
            "Get",
            signature="ss",
            body=["org.freedesktop.login1.Session", "LockedHint"],
        )
        answers += [hint and hint.value for hint in await _ask([call], bus_type=BusType.SYSTEM)]
    known = [answer for answer in answers if answer is not None]
    return None if idle is None else idle / 1000, any(known) if known else None


def _path(name: str) -> str:
    return "/" + name.replace(".", "/")


async def _ask(calls: list[Message], **bus: Any) -> list[Any]:
    """Each call's first value, or None. No service is started to answer."""
    answers: list[Any] = [None] * len(calls)
    with contextlib.suppress(Exception):  # dbus-fast raises a dozen unrelated kinds.
        async with asyncio.timeout(_PATIENCE):
            connection = await MessageBus(**bus).connect()
            try:
                for index, call in enumerate(calls):
                    call.flags = MessageFlag.NO_AUTOSTART
                    reply = await connection.call(call)
                    if reply.message_type is MessageType.METHOD_RETURN:
                        answers[index] = reply.body[0]
            finally:
                connection.disconnect()
                await connection.wait_for_disconnect()  # type: ignore[no-untyped-call]
    return answers


class _SaverInfo(ctypes.Structure):
    _fields_ = (
        ("window", ctypes.c_ulong),
        ("state", ctypes.c_int),
        ("kind", ctypes.c_int),
        ("til_or_since", ctypes.c_ulong),
        ("idle", ctypes.c_ulong),
        ("event_mask", ctypes.c_ulong),
    )


@functools.cache
def _libxss() -> ctypes.CDLL | None:
    try:
        library = ctypes.CDLL("libXss.so.1")  # It brings Xlib's functions with it.
    except OSError:
        return None
    library.XOpenDisplay.restype = ctypes.c_void_p
    library.XDefaultRootWindow.restype = ctypes.c_ulong
    return library


def _from_x11() -> _SaverInfo | None:
    # A connection for each look: Xlib ends the process if the server goes while one is in use.
    if not (x := _libxss()) or not (display := ctypes.c_void_p(x.XOpenDisplay(None))):
        return None
    try:
        root, info = ctypes.c_ulong(x.XDefaultRootWindow(display)), _SaverInfo()
        return info if x.XScreenSaverQueryInfo(display, root, ctypes.byref(info)) else None
    finally:
        x.XCloseDisplay(display)
