"""Idle time under Wayland, through ext-idle-notify, which KWin and most other compositors offer.

It cannot be asked for. The compositor says when a set time has passed without input, and when input
follows. Those events wait in the socket until the next look, so they wake nothing.
"""

import contextlib
import os
import socket
import struct
import sys
import threading
import time
from collections.abc import Iterator

_MARKS = (30, 180)  # Seconds: the only idle times on which anything hangs.
_TIMEOUT, _PROBE_TIMEOUT = 1.0, 0.25  # Seconds.
_NOTIFIER_NAME, _SEAT_NAME = b"ext_idle_notifier_v1", b"wl_seat"
# The numbers of our objects. One for each mark follows, and then the probe.
_DISPLAY, _REGISTRY, _SYNC, _SEAT, _NOTIFIER, _FIRST_MARK = range(1, 7)
_PROBE = _FIRST_MARK + len(_MARKS)
_IDLED = 0  # An event. The other is that input has followed.


class _Watch:
    def __init__(self, link: socket.socket) -> None:
        self._link, self._unread = link, b""
        self._began, self._idled = time.monotonic(), dict[int, bool]()
        self._send(_DISPLAY, 1, _REGISTRY)
        self._send(_DISPLAY, 0, _SYNC)
        offered = {}
        for sender, event, body in self._events((_SYNC, 0), _TIMEOUT):
            if (sender, event) == (_REGISTRY, 0):
                offered[body[8:].partition(b"\0")[0]] = body
        if not {_SEAT_NAME, _NOTIFIER_NAME} <= offered.keys():
            raise OSError("not offered")
        # From version 2 there is a request that a playing video does not hold back.
        version = min(2, *struct.unpack("I", offered[_NOTIFIER_NAME][-4:]))
        self._send(_REGISTRY, 0, 1, _SEAT, before=offered[_SEAT_NAME][:-4])
        self._send(_REGISTRY, 0, version, _NOTIFIER, before=offered[_NOTIFIER_NAME][:-4])
        self._request = version
        for number, seconds in enumerate(_MARKS, _FIRST_MARK):
            self._send(_NOTIFIER, self._request, number, seconds * 1000, _SEAT)

    def idle(self) -> float | None:
        # While the timers are held back they prove nothing, and then a short one does not run out.
        self._send(_NOTIFIER, self._request, _PROBE, 1, _SEAT)
        running = False
        with contextlib.suppress(TimeoutError):
            self._take((_PROBE, _IDLED), _PROBE_TIMEOUT)
            running = True
        self._send(_PROBE, 0)
        self._send(_DISPLAY, 0, _SYNC)
        self._take((_SYNC, 0), _TIMEOUT)
        passed = [mark for n, mark in enumerate(_MARKS, _FIRST_MARK) if self._idled.get(n)]
        known = running and time.monotonic() > self._began + _MARKS[0] + _TIMEOUT
        return max(passed, default=0) if known else None

    def _take(self, last: tuple[int, int], seconds: float) -> None:
        for sender, event, _ in self._events(last, seconds):
            self._idled[sender] = event == _IDLED

    def _send(self, to: int, request: int, *numbers: int, before: bytes = b"") -> None:
        body = before + struct.pack(f"{len(numbers)}I", *numbers)
        self._link.sendall(struct.pack("II", to, len(body) + 8 << 16 | request) + body)

    def _events(self, last: tuple[int, int], seconds: float) -> Iterator[tuple[int, int, bytes]]:
        """Each one's sender, kind and body, up to the first with the sender and kind `last`."""
        self._link.settimeout(seconds)
        while True:
            sender, word = struct.unpack_from("II", self._unread.ljust(8, b"\0"))
            if len(self._unread) < (size := max(8, word >> 16)):
                if not (more := self._link.recv(65536)):
                    raise ConnectionError("the compositor has gone")
                self._unread += more
                continue
            body, self._unread = self._unread[8:size], self._unread[size:]
            if (sender, word & 0xFFFF) == last:
                return
            yield sender, word & 0xFFFF, body


_watches: dict[str, tuple[socket.socket, _Watch]] = {}
_turn = threading.Lock()


def watch() -> bool:
    """Begins to, unless it has. Returns whether the compositor offers it."""
    with _turn:
        if (
            sys.platform == "linux"
            and not _watches
            and (display := os.environ.get("WAYLAND_DISPLAY"))
        ):
            link = socket.socket(socket.AF_UNIX)
            try:
                link.settimeout(_TIMEOUT)
                link.connect(os.path.join(os.environ.get("XDG_RUNTIME_DIR", ""), display))
                _watches[display] = link, _Watch(link)
            except OSError:
                link.close()
        return bool(_watches)


def idle() -> float | None:
    """Blocks. The last mark that was passed, or 0; unknown for as long as the first takes."""
    watch()
    with _turn:
        for display, (link, each) in [*_watches.items()]:
            try:
                return each.idle()
            except OSError:
                link.close()
                del _watches[display]
    return None
