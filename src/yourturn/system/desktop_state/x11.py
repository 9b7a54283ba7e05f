"""Idle time and the screen saver's state, from X11's MIT-SCREEN-SAVER extension.

It goes through libxcb, since Xlib ends the process if the server goes during a call.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import struct
import weakref
from ctypes import POINTER, byref, c_int, c_size_t, c_uint, c_uint8, c_uint32, c_void_p
from typing import NamedTuple

_EXTENSION = b"MIT-SCREEN-SAVER"
_QUERY_INFO, _SELECT_INPUT = 1, 2
_ON = _NOTIFY_MASK = 1
_REPLY_SIZE = 32  # Bytes.


class Saver(NamedTuple):
    is_on: bool
    idle: float  # Seconds.


class _Screens(ctypes.Structure):  # xcb_screen_iterator_t. A screen begins with its root window.
    _fields_ = (("root", POINTER(c_uint32)), ("left", c_int), ("index", c_int))


class _Request(ctypes.Structure):  # xcb_protocol_request_t
    _fields_ = (("parts", c_size_t), ("extension", c_void_p), ("code", c_uint8), ("void", c_uint8))


@functools.cache
def _xcb() -> ctypes.CDLL | None:
    try:
        xcb = ctypes.CDLL("libxcb.so.1")
    except OSError:
        return None
    xcb.xcb_connect.restype = xcb.xcb_get_setup.restype = xcb.xcb_wait_for_reply.restype = c_void_p
    xcb.xcb_poll_for_event.restype = c_void_p
    xcb.xcb_setup_roots_iterator.restype = _Screens
    return xcb


def saver() -> Saver | None:
    """Blocks, and returns the saver's state, or None without a server, library or extension."""
    if not (xcb := _xcb()):
        return None
    with contextlib.closing(_Connection(xcb)) as connection:
        info = connection.reply(connection.send(_QUERY_INFO, has_reply=True))
    if not info:
        return None
    state, idle = struct.unpack_from("=xB14xI", info)
    return Saver(state == _ON, idle / 1000)


def saver_events() -> SaverEvents | None:
    """Blocks, and returns a listener for the saver's events, or None without libxcb."""
    return SaverEvents(xcb) if (xcb := _xcb()) else None


class _Connection:
    """A connection to the extension. If the server lacks it, nothing is sent or received."""

    def __init__(self, xcb: ctypes.CDLL) -> None:
        self._xcb, self._link = xcb, c_void_p(xcb.xcb_connect(None, None))
        # A finalizer also closes a connection whose caller has stopped waiting for it.
        self.close = weakref.finalize(self, xcb.xcb_disconnect, self._link)
        self.close.atexit = False  # At exit, a thread may still be using the connection.
        found = self.reply(xcb.xcb_query_extension(self._link, len(_EXTENSION), _EXTENSION))
        self._code = found[9] if found and found[8] else 0

    def send(self, minor: int, *numbers: int, has_reply: bool) -> int:
        """Sends a request about the root window, and returns its number."""
        if not self._code:
            return 0
        xcb = self._xcb
        root = xcb.xcb_setup_roots_iterator(c_void_p(xcb.xcb_get_setup(self._link))).root[0]
        packed = struct.pack(f"=xBxxI{len(numbers)}I", minor, root, *numbers)
        body = ctypes.create_string_buffer(packed, len(packed))
        # xcb_send_request needs two spare iovecs before ours.
        parts = (c_size_t * 6)(0, 0, 0, 0, ctypes.addressof(body), len(body))
        request = _Request(1, None, self._code, not has_reply)
        first = byref(parts, 4 * ctypes.sizeof(c_size_t))
        return int(xcb.xcb_send_request(self._link, 0, first, byref(request)))

    def reply(self, request: int) -> bytes:
        address = request and self._xcb.xcb_wait_for_reply(self._link, c_uint(request), None)
        if not address:
            return b""
        try:
            return ctypes.string_at(address, _REPLY_SIZE)
        finally:
            self._xcb.free(c_void_p(address))


class SaverEvents(_Connection):
    """Receives an event when the screen saver goes on or off."""

    def __init__(self, xcb: ctypes.CDLL) -> None:
        super().__init__(xcb)
        self.send(_SELECT_INPUT, _NOTIFY_MASK, has_reply=False)
        # This round trip ensures that the server has processed the subscription.
        self.reply(self.send(_QUERY_INFO, has_reply=True))

    def has_any(self) -> bool:
        """Whether an event has come, or the server has gone. It does not block."""
        if event := self._xcb.xcb_poll_for_event(self._link):
            self._xcb.free(c_void_p(event))
        return bool(event or self._xcb.xcb_connection_has_error(self._link))
