"""Whether the system's do-not-disturb is on."""

from __future__ import annotations

import functools
import json
import os
import sys
from pathlib import Path

from yourturn.system import bus, programs
from yourturn.system.bus import Method, Question
from yourturn.system.threads import in_thread

_TIMEOUT = 2.0  # Seconds.
_SERVER = ("org.freedesktop.Notifications", "/org/freedesktop/Notifications")
# The notification specification has no common query, so each server has its own.
_QUESTIONS = (
    Question.property(*_SERVER, "org.dunstproject.cmd0", "paused"),
    Question.property(*_SERVER, _SERVER[0], "Inhibited"),  # KDE Plasma.
    Question(Method.of("org.erikreider.swaync.cc", "GetDnd")),
    Question(Method(_SERVER[0], "/fr/emersion/Mako", "fr.emersion.Mako", "ListModes")),
)
# People name mako's modes themselves. Its manual suggests the first of these.
_MAKO_MODES = {"do-not-disturb", "dnd"}
_WHICH_SERVER = Question(Method.of(_SERVER[0], "GetServerInformation"))
_XFCE = Question(Method.of("org.xfce.Xfconf", "GetProperty"), ("xfce4-notifyd", "/do-not-disturb"))

# These are values of QUERY_USER_NOTIFICATION_STATE.
_FULL_SCREEN = 2
_HOLDING = (3, 4, 6)  # A game, presentation mode, the first hour after an upgrade.
_QUIET_HOURS_PROFILE = 0x0D83063EA3BF1C75  # WNF_SHEL_QUIETHOURS_ACTIVE_PROFILE_CHANGED


async def do_not_disturb() -> bool | None:
    """Whether do-not-disturb is on, or None if that cannot be read."""
    try:
        if sys.platform == "win32":
            return await in_thread(
                lambda: on_windows(_notification_state(), _quiet_hours_profile())
            )
        if sys.platform == "darwin":
            return await in_thread(lambda: on_macos(Path.home()))
        server, xfce, *answers = await bus.ask(bus.session(), (_WHICH_SERVER, _XFCE, *_QUESTIONS))
        for answer in answers:
            if answer is not None:
                return bool(_MAKO_MODES & {*answer}) if isinstance(answer, list) else answer is True
        # Xfce's setting remains when another server is in use, so check which runs. No server may
        # be running, as Xfce's exits when it has long been idle.
        if server == "Xfce Notify Daemon" or (not server and desktop_is("XFCE")):
            return xfce is True
        return await in_thread(_ask_gnome)
    except Exception:  # Each system fails in its own ways, and they all mean "unknown".
        return None


def on_macos(home: Path) -> bool | None:
    """Whether a Focus was switched on. A scheduled one is missed. May need Full Disk Access."""
    try:
        stores = json.loads((home / "Library/DoNotDisturb/DB/Assertions.json").read_bytes())["data"]
        return any(store.get("storeAssertionRecords") for store in stores)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def on_windows(state: int | None, profile: int | None) -> bool | None:
    """Combines both values, since only the profile follows the Do Not Disturb switch."""
    if state in _HOLDING:
        return True
    if profile is not None:  # The profile also follows the person's rule for full-screen apps.
        return profile != 0
    return None if state is None else state == _FULL_SCREEN


if sys.platform == "win32":
    import ctypes

    def _notification_state() -> int | None:
        state = ctypes.c_int()
        failed = ctypes.windll.shell32.SHQueryUserNotificationState(ctypes.byref(state))
        return None if failed else state.value

    def _quiet_hours_profile() -> int | None:
        """Reads the active profile through an undocumented call, which may disappear."""
        if not (query := getattr(ctypes.windll.ntdll, "NtQueryWnfStateData", None)):
            return None
        name = ctypes.c_uint64(_QUIET_HOURS_PROFILE)
        stamp, profile, size = ctypes.c_uint32(), ctypes.c_uint32(), ctypes.c_uint32(4)
        failed = query(ctypes.byref(name), None, None, *map(ctypes.byref, (stamp, profile, size)))
        return None if failed else profile.value


def desktop_is(name: str) -> bool:
    return name in os.environ.get("XDG_CURRENT_DESKTOP", "").upper().split(":")


def _ask_gnome() -> bool | None:
    """Reads GNOME's setting from dconf, which cannot be read over the bus."""
    if not desktop_is("GNOME"):
        return None
    import platformdirs

    database = platformdirs.user_config_path("dconf") / "user"
    stat = database.stat() if database.exists() else None
    return _banners_hidden(database, stat and (stat.st_ino, stat.st_mtime_ns))


@functools.lru_cache(maxsize=1)
def _banners_hidden(*_edition: object) -> bool | None:
    """Runs `gsettings`. The arguments are only a cache key, which changes with dconf's file."""
    command = ["gsettings", "get", "org.gnome.desktop.notifications", "show-banners"]
    if (ending := programs.run(command, _TIMEOUT)).code is None:
        raise TimeoutError  # Raising keeps a timeout out of the cache.
    return {"false": True, "true": False}.get(ending.output.strip())
