"""Idle time and the screen saver's state, from X11's MIT-SCREEN-SAVER extension.

It goes through libxcb, since Xlib ends the process if the server goes during a call.
"""

import ctypes
import functools
import struct
from ctypes import POINTER, byref, c_int, c_size_t, c_uint, c_uint8, c_uint32, c_void_p
from typing import NamedTuple

_EXTENSION = b"MIT-SCREEN-SAVER"
_QUERY_INFO, _ON = 1, 1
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
    xcb.xcb_setup_roots_iterator.restype = _Screens
    return xcb


def saver() -> Saver | None:
    """Blocks. None if there is no such server, library or extension."""
    if not (xcb := _xcb()):
        return None
    link = c_void_p(xcb.xcb_connect(None, None))

    def reply(request: int) -> bytes:
        if not (address := xcb.xcb_wait_for_reply(link, c_uint(request), None)):
            return b""
        try:
            return ctypes.string_at(address, _REPLY_SIZE)
        finally:
            xcb.free(c_void_p(address))

    try:
        if not (found := reply(xcb.xcb_query_extension(link, len(_EXTENSION), _EXTENSION))):
            return None
        is_present, code = found[8:10]
        root = xcb.xcb_setup_roots_iterator(c_void_p(xcb.xcb_get_setup(link))).root[0]
        body = ctypes.create_string_buffer(struct.pack("=xBxxI", _QUERY_INFO, root), 8)
        parts = (c_size_t * 6)(0, 0, 0, 0, ctypes.addressof(body), len(body))  # xcb uses two more.
        request = byref(parts, 4 * ctypes.sizeof(c_size_t)), byref(_Request(1, None, code, 0))
        info = reply(xcb.xcb_send_request(link, 0, *request)) if is_present else b""
    finally:
        xcb.xcb_disconnect(link)
    if not info:
        return None
    state, idle = struct.unpack_from("=xB14xI", info)
    return Saver(state == _ON, idle / 1000)
