"""X11. Qt 6 does not say whether a compositor runs, so Xlib is asked."""

from __future__ import annotations

import ctypes
from ctypes import c_char_p, c_int, c_ulong, c_void_p

from yourturn.island.native.system import System


class X11(System):
    bypasses = True

    def __init__(self) -> None:
        self._xlib = xlib = ctypes.CDLL("libX11.so.6")  # Qt has already loaded it.
        xlib.XOpenDisplay.restype = c_void_p
        xlib.XInternAtom.restype = xlib.XGetSelectionOwner.restype = c_ulong
        xlib.XInternAtom.argtypes = [c_void_p, c_char_p, c_int]
        self._display = c_void_p(xlib.XOpenDisplay(None))
        if self._display:
            name = b"_NET_WM_CM_S%d" % xlib.XDefaultScreen(self._display)
            self._compositor = c_ulong(xlib.XInternAtom(self._display, name, False))

    def blends(self) -> bool:
        if not self._display:
            return False
        return bool(self._xlib.XGetSelectionOwner(self._display, self._compositor))
