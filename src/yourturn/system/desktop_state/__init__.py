"""Reads idle time, the screen lock, the focus and do-not-disturb. Each may be unknown."""

from yourturn.system.desktop_state.presence import prepare, read_desktop_state
from yourturn.system.desktop_state.quiet import desktop_is, do_not_disturb
from yourturn.system.desktop_state.screen_lock import ScreenLock
from yourturn.system.desktop_state.values import DesktopState, Foreground

__all__ = [
    "DesktopState",
    "Foreground",
    "ScreenLock",
    "desktop_is",
    "do_not_disturb",
    "prepare",
    "read_desktop_state",
]
