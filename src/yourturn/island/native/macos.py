"""macOS, through the Objective-C runtime. Qt has already loaded AppKit."""

from __future__ import annotations

import ctypes
import platform
from ctypes import c_bool, c_char_p, c_double, c_long, c_ulong, c_void_p
from typing import Any

from yourturn.island.geometry import Rect
from yourturn.island.native.system import System

_ACCESSORY = 1  # NSApplicationActivationPolicy: no Dock icon and no menu bar.
_STATUS_LEVEL = 25
# NSWindowCollectionBehavior
_ALL_SPACES, _STATIONARY, _IGNORES_CYCLE, _FULL_SCREEN_AUXILIARY = 1, 1 << 4, 1 << 6, 1 << 8


class _Four(ctypes.Structure):
    """NSRect (x, y, width, height) or NSEdgeInsets (top, left, bottom, right)."""

    _fields_ = tuple((name, c_double) for name in "abcd")


class _Runtime:
    def __init__(self) -> None:
        self._objc = objc = ctypes.CDLL("/usr/lib/libobjc.A.dylib")
        for lookup in (objc.objc_getClass, objc.sel_registerName):
            lookup.restype, lookup.argtypes = c_void_p, [c_char_p]

    def named(self, name: str) -> int:
        return int(self._objc.objc_getClass(name.encode()))

    def send(self, target: int, selector: str, *arguments: Any, returns: Any = c_void_p) -> Any:
        """objc_msgSend must be called with each method's exact signature."""
        large = returns is _Four and platform.machine() == "x86_64"
        entry = "objc_msgSend_stret" if large else "objc_msgSend"
        signature = ctypes.CFUNCTYPE(returns, c_void_p, c_void_p, *map(type, arguments))
        return signature((entry, self._objc))(target, self._selector(selector), *arguments)

    def answers(self, target: int, selector: str) -> bool:
        asked = c_void_p(self._selector(selector))
        return bool(self.send(target, "respondsToSelector:", asked, returns=c_bool))

    def _selector(self, name: str) -> int:
        return int(self._objc.sel_registerName(name.encode()))


class MacOS(System):
    def __init__(self) -> None:
        self._runtime = runtime = _Runtime()
        application = runtime.send(runtime.named("NSApplication"), "sharedApplication")
        runtime.send(application, "setActivationPolicy:", c_long(_ACCESSORY), returns=c_bool)

    def animates(self) -> bool:
        send = self._runtime.send
        workspace = send(self._runtime.named("NSWorkspace"), "sharedWorkspace")
        return not send(workspace, "accessibilityDisplayShouldReduceMotion", returns=c_bool)

    def notch(self, screen: Rect) -> float:
        send = self._runtime.send
        screens = send(self._runtime.named("NSScreen"), "screens")
        primary_height = 0.0
        for index in range(send(screens, "count", returns=c_ulong)):
            candidate = send(screens, "objectAtIndex:", c_ulong(index))
            frame = send(candidate, "frame", returns=_Four)
            primary_height = primary_height or frame.d
            # AppKit measures up from the bottom of the first screen, and Qt down from its top.
            same = screen.contains(frame.a + frame.c / 2, primary_height - frame.b - frame.d / 2)
            if same and self._runtime.answers(candidate, "safeAreaInsets"):  # Since macOS 12.
                return float(send(candidate, "safeAreaInsets", returns=_Four).a)
        return 0

    def keep_on_top(self, window: int) -> None:
        send = self._runtime.send
        panel = send(window, "window")  # Qt's handle is the NSView.
        if not panel:
            return
        behaviour = _ALL_SPACES | _STATIONARY | _IGNORES_CYCLE | _FULL_SCREEN_AUXILIARY
        send(panel, "setCollectionBehavior:", c_ulong(behaviour), returns=None)
        send(panel, "setLevel:", c_long(_STATUS_LEVEL), returns=None)
        send(panel, "setHidesOnDeactivate:", c_bool(False), returns=None)
        # Private, but the public style counts only when a panel is created, which Qt does.
        if self._runtime.answers(panel, "_setPreventsActivation:"):
            send(panel, "_setPreventsActivation:", c_bool(True), returns=None)
        send(panel, "orderFrontRegardless", returns=None)
