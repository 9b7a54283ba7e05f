"""The X display as the island's measurements see it, and a bare Qt window to compare with."""

import contextlib
import ctypes
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from ctypes import c_char_p, c_int, c_uint, c_ulong, c_void_p

IN_THE_BARE_WINDOW = (100, 500)
_TIMEOUT = 30  # Seconds.
_BARE_WINDOW = """
import os
from PySide6.QtCore import QSocketNotifier, Qt
from PySide6.QtWidgets import QApplication, QWidget

application = QApplication([])
application.setQuitOnLastWindowClosed(False)
window = QWidget(None, Qt.WindowType.X11BypassWindowManagerHint)
window.setGeometry(0, 400, 440, 220)
lines = QSocketNotifier(0, QSocketNotifier.Type.Read)
lines.activated.connect(
    lambda: window.setVisible(window.isHidden()) if os.read(0, 1) else application.quit()
)
print(flush=True)
application.exec()
"""


@contextlib.contextmanager
def bare_window(env: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    command, pipe = [sys.executable, "-c", _BARE_WINDOW], subprocess.PIPE
    with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, bufsize=0) as process:
        assert process.stdout
        assert process.stdout.readline(), "Qt could not start"
        yield process


class Display:
    """Reads pixels through Xlib: starting a program for each look would take too long."""

    def __init__(self, name: str) -> None:
        self._xlib = xlib = ctypes.CDLL("libX11.so.6")
        xlib.XOpenDisplay.restype = xlib.XGetImage.restype = c_void_p
        xlib.XDefaultRootWindow.restype = xlib.XGetPixel.restype = c_ulong
        xlib.XGetImage.argtypes = [c_void_p, c_ulong, c_int, c_int, c_uint, c_uint, c_ulong, c_int]
        self._display = c_void_p(xlib.XOpenDisplay(c_char_p(name.encode())))
        assert self._display, f"cannot open the display {name}"
        self._root = xlib.XDefaultRootWindow(self._display)

    def close(self) -> None:
        self._xlib.XCloseDisplay(self._display)

    def pixel(self, x: int, y: int) -> int:
        planes, z_pixmap = 0xFFFFFF, 2
        image = self._xlib.XGetImage(self._display, self._root, x, y, 1, 1, planes, z_pixmap)
        try:
            return int(self._xlib.XGetPixel(c_void_p(image), 0, 0))
        finally:
            self._xlib.XDestroyImage(c_void_p(image))

    def click(self, x: int, y: int) -> None:
        xtest, now = ctypes.CDLL("libXtst.so.6"), c_ulong(0)
        xtest.XTestFakeMotionEvent(self._display, -1, x, y, now)
        for is_down in (True, False):
            xtest.XTestFakeButtonEvent(self._display, 1, is_down, now)
        self._xlib.XFlush(self._display)

    def changed_after(self, act: Callable[[], object], point: tuple[int, int]) -> float:
        """Acts, and returns the time at which a window covered or bared that point of the root."""
        covered = bool(self.pixel(*point))
        act()
        return self.seen(point, lambda colour: bool(colour) != covered)

    def seen(self, point: tuple[int, int], is_wanted: Callable[[int], bool]) -> float:
        """Returns the time at which that point had a wanted colour."""
        deadline = time.monotonic() + _TIMEOUT
        while not is_wanted(self.pixel(*point)):
            assert time.monotonic() < deadline, f"nothing changed at {point}"
            time.sleep(0.001)
        return time.time()
