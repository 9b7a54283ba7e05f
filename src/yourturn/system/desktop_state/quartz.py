"""Reads input times, the lock and the front windows from macOS. None of this needs consent.

PyObjC is slow to load, so this module is imported only when the desktop's state is first read.
"""

from typing import Any

import AppKit
import objc
import Quartz

from yourturn.system.desktop_state.values import DesktopState, Foreground

_ORDINARY = 0  # The layer of an app's own windows.
_MENU_BAR = 50  # Points. Every menu bar is shorter than this, and every terminal is taller.


def read_desktop_state() -> DesktopState:
    with objc.autorelease_pool():  # Our threads have no run loop that would drain a pool.
        if (locked := is_locked()) is None:
            return DesktopState()
        since_navigation = _seconds_since(
            Quartz.kCGEventLeftMouseUp, Quartz.kCGEventRightMouseUp, Quartz.kCGEventFlagsChanged
        )
        pressed = min(since_navigation, _seconds_since(Quartz.kCGEventKeyDown))
        windows = _front_windows()
        front = Foreground(tuple(windows), pressed, since_navigation, frozenset(windows.values()))
        return DesktopState(_seconds_since(Quartz.kCGAnyInputEventType), locked, front)


def is_locked() -> bool | None:
    """Whether the screen is locked, or None outside a desktop session."""
    with objc.autorelease_pool():
        session = Quartz.CGSessionCopyCurrentDictionary()
        return None if session is None else bool(session.get("CGSSessionScreenIsLocked"))


def _seconds_since(*kinds: int) -> float:
    """Returns the seconds since the latest input of any of these kinds."""
    hardware = Quartz.kCGEventSourceStateHIDSystemState
    return float(min(Quartz.CGEventSourceSecondsSinceLastEventType(hardware, k) for k in kinds))


def _front_windows() -> dict[int, str]:
    """The bundle of each window that may have the keyboard, by number. Empty if that is unknown.

    The topmost window need not be the one: a border tool keeps its own above it, and a drop-down
    terminal floats. So all count, down to the first ordinary window of an app in the Dock.
    """
    on_screen = Quartz.kCGWindowListOptionOnScreenOnly | Quartz.kCGWindowListExcludeDesktopElements
    found = {}
    listed = Quartz.CGWindowListCopyWindowInfo(on_screen, Quartz.kCGNullWindowID) or ()
    for window in filter(_could_be_typed_in, listed):
        pid = window[Quartz.kCGWindowOwnerPID]
        app = AppKit.NSRunningApplication.runningApplicationWithProcessIdentifier_(pid)
        if app is not None and (bundle := app.bundleIdentifier()):
            found[int(window[Quartz.kCGWindowNumber])] = str(bundle)
            is_in_dock = app.activationPolicy() == AppKit.NSApplicationActivationPolicyRegular
            if is_in_dock and window[Quartz.kCGWindowLayer] == _ORDINARY:
                return found
    return {}


def _could_be_typed_in(window: Any) -> bool:
    is_visible = window[Quartz.kCGWindowAlpha] > 0
    return bool(is_visible and window[Quartz.kCGWindowBounds]["Height"] > _MENU_BAR)
