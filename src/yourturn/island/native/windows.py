"""Windows, through user32."""

from __future__ import annotations

import ctypes
import sys
from ctypes import c_int, c_long, c_uint, c_void_p

from yourturn.island.native.system import System

_GWL_EXSTYLE = -20
_WS_EX_TOOLWINDOW = 0x80  # Out of the taskbar and Alt+Tab.
_WS_EX_NOACTIVATE = 0x0800_0000
_HWND_TOPMOST = -1
_SWP_NOSIZE, _SWP_NOMOVE, _SWP_NOACTIVATE = 0x1, 0x2, 0x10
_SPI_GETCLIENTAREAANIMATION = 0x1042


class Windows(System):
    def __init__(self) -> None:
        self._user32 = user32 = _user32()
        user32.GetWindowLongW.argtypes = [c_void_p, c_int]
        user32.SetWindowLongW.argtypes = [c_void_p, c_int, c_long]
        user32.SetWindowPos.argtypes = [c_void_p, c_void_p, c_int, c_int, c_int, c_int, c_uint]
        user32.SystemParametersInfoW.argtypes = [c_uint, c_uint, c_void_p, c_uint]

    def animates(self) -> bool:
        wanted = c_int(1)
        self._user32.SystemParametersInfoW(_SPI_GETCLIENTAREAANIMATION, 0, ctypes.byref(wanted), 0)
        return bool(wanted.value)

    def keep_on_top(self, window: int) -> None:
        style = self._user32.GetWindowLongW(window, _GWL_EXSTYLE)
        self._user32.SetWindowLongW(
            window, _GWL_EXSTYLE, style | _WS_EX_TOOLWINDOW | _WS_EX_NOACTIVATE
        )
        # Among topmost windows, the last to ask is in front.
        flags = _SWP_NOSIZE | _SWP_NOMOVE | _SWP_NOACTIVATE
        self._user32.SetWindowPos(window, _HWND_TOPMOST, 0, 0, 0, 0, flags)


def _user32() -> ctypes.CDLL:
    if sys.platform == "win32":
        return ctypes.WinDLL("user32")
    raise OSError("user32 is part of Windows")
