"""How long the person has been idle, and whether the screen is locked. None means unknown."""

from __future__ import annotations

import asyncio
import ctypes
import os
import sys

from yourturn.system import bus
from yourturn.system.bus import Method, Question
from yourturn.system.desktop_state import wayland, x11
from yourturn.system.desktop_state.lockers import Lockers
from yourturn.system.desktop_state.values import DesktopState, Foreground
from yourturn.system.threads import in_thread

LOGIND = "org.freedesktop.login1"
_MUTTER = "org.gnome.Mutter.IdleMonitor"
SAVERS = [
    f"org.{name}.ScreenSaver" for name in ("gnome", "freedesktop", "cinnamon", "mate", "xfce")
]
_IDLE = Question(Method(_MUTTER, "/org/gnome/Mutter/IdleMonitor/Core", _MUTTER, "GetIdletime"))
_LOCKED = [Question(Method.of(name, "GetActive")) for name in SAVERS]
_LOCKED_HINT = Question.property(
    LOGIND, "/org/freedesktop/login1/session/auto", f"{LOGIND}.Session", "LockedHint"
)
_LOCKERS = Lockers()


async def read_desktop_state() -> DesktopState:
    if sys.platform == "darwin":
        return await in_thread(_macos)
    elif sys.platform == "win32":  # noqa: RET505 - type checkers skip only a branch.
        return await in_thread(_windows)
    else:
        return await _freedesktop()


async def is_locked() -> bool | None:
    """Reads only the lock. `read_desktop_state` is slower, as on Wayland it waits for idle time."""
    if sys.platform == "darwin":
        return await in_thread(_is_macos_locked)
    elif sys.platform == "win32":  # noqa: RET505 - type checkers skip only a branch.
        return (await read_desktop_state()).locked
    else:
        return (await _lock_and_x11())[0]


async def _freedesktop() -> DesktopState:
    """Reads the state from GNOME, KDE or logind, and from X11 or Wayland."""
    (idle,), (locked, info) = await asyncio.gather(bus.ask(bus.session(), [_IDLE]), _lock_and_x11())
    if info:
        return DesktopState(info.idle, locked)
    if idle is None and os.environ.get("WAYLAND_DISPLAY"):
        return DesktopState(await in_thread(wayland.idle), locked)
    return DesktopState(None if idle is None else idle / 1000, locked)


def is_on_x11() -> bool:
    """Whether the desktop is X11. XWayland is not, as it sees only its own windows' input."""
    return bool(os.environ.get("DISPLAY")) and not os.environ.get("WAYLAND_DISPLAY")


def logind_bus() -> str | None:
    return bus.system() if os.environ.get("XDG_SESSION_ID") else None


async def _lock_and_x11() -> tuple[bool | None, x11.Saver | None]:
    def ask_system() -> tuple[bool, x11.Saver | None]:
        has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        return bool(has_display) and _LOCKERS.is_running(), x11.saver() if is_on_x11() else None

    savers, hints, (has_locker, info) = await asyncio.gather(
        bus.ask(bus.session(), _LOCKED),
        bus.ask(logind_bus(), [_LOCKED_HINT]),
        in_thread(ask_system),
    )
    if has_locker or (info and info.is_on):
        return True, info
    known = [answer for answer in (*savers, *hints) if answer is not None]
    return any(known) if known else None, info


async def prepare() -> bool:
    """Starts to watch idle time on Wayland, which reports it only to a listener.

    Returns whether it is being watched.
    """
    return bool(os.environ.get("WAYLAND_DISPLAY")) and await in_thread(wayland.watch)


def _macos() -> DesktopState:
    from yourturn.system.desktop_state import quartz

    return quartz.read_desktop_state()


def _is_macos_locked() -> bool | None:
    from yourturn.system.desktop_state import quartz

    return quartz.is_locked()


if sys.platform == "win32":

    def _windows() -> DesktopState:
        dll, idle, locked = ctypes.windll, None, None
        # LASTINPUTINFO holds its own size and a tick count.
        last_input = (ctypes.c_uint32 * 2)(8, 0)
        if dll.user32.GetLastInputInfo(last_input):
            idle = (dll.kernel32.GetTickCount() - last_input[1]) % 2**32 / 1000
        info, size = ctypes.POINTER(ctypes.c_int32)(), ctypes.c_uint32()
        this_session, extended_info = -1, 25
        if dll.wtsapi32.WTSQuerySessionInformationW(
            None, this_session, extended_info, ctypes.byref(info), ctypes.byref(size)
        ):
            # The fields are level, padding, id, state and flags.
            locked = {0: True, 1: False}.get(info[4])
            dll.wtsapi32.WTSFreeMemory(info)
        window, title = dll.user32.GetForegroundWindow(), ctypes.create_unicode_buffer(256)
        dll.user32.GetWindowTextW(window, title, len(title))
        return DesktopState(idle, locked, Foreground((window, title.value), idle or 0))
