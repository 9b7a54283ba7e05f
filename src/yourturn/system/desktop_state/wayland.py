"""Idle time under Wayland, through ext-idle-notify, which KWin and most other compositors offer.

Idle time cannot be queried. The compositor sends an event when a set time has passed without input,
and another when input resumes. Those events wait in the socket until `idle` is called, so they
cause no wake-up.
"""

import contextlib
import os
import socket
import struct
import sys
import threading
import time
from collections.abc import Iterator

_MARKS = (30, 180)  # Seconds. These are the only idle times that any decision depends on.
_TIMEOUT, _PROBE_TIMEOUT = 1.0, 0.25  # Seconds.
_NOTIFIER_NAME, _SEAT_NAME = b"ext_idle_notifier_v1", b"wl_seat"
# The ids of our Wayland objects. One id for each mark follows, and then the probe's.
_DISPLAY, _REGISTRY, _SYNC, _SEAT, _NOTIFIER, _FIRST_MARK = range(1, 7)
_PROBE = _FIRST_MARK + len(_MARKS)
_IDLED = 0  # The opcode of the idle event. The only other event says that input has resumed.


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
        # Version 2 adds a request that ignores idle inhibitors, such as a playing video.
        version = min(2, *struct.unpack("I", offered[_NOTIFIER_NAME][-4:]))
        self._send(_REGISTRY, 0, 1, _SEAT, before=offered[_SEAT_NAME][:-4])
        self._send(_REGISTRY, 0, version, _NOTIFIER, before=offered[_NOTIFIER_NAME][:-4])
        self._request = version
        for number, seconds in enumerate(_MARKS, _FIRST_MARK):
            self._send(_NOTIFIER, self._request, number, seconds * 1000, _SEAT)

    def idle(self) -> float | None:
        # While idling is inhibited, the marks prove nothing. A 1 ms timer detects that, as it then
        # does not fire.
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
        """Yields each event's sender, opcode and body, until one matches `last`."""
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
_lock = threading.Lock()


def watch() -> bool:
    """Starts to watch idle time, unless it has. Returns whether the compositor supports that."""
    with _lock:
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
    """Blocks, and returns the highest mark that the idle time has passed, or 0.

    The result is None while idling is inhibited, and until the first mark could have been reached.
    """
    watch()
    with _lock:
        for display, (link, each) in [*_watches.items()]:
            try:
                return each.idle()
            except OSError:
                link.close()
                del _watches[display]
    return None
