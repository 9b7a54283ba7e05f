"""Connects to a Unix socket on Windows, which has them although Python does not support them."""

import ctypes
import errno
import socket
import struct
import sys

_UNIX = 1
_MAX_PATH_BYTES = 107


def connect(path: str) -> socket.socket:
    """Connects to `path`. It succeeds or fails at once, as the other end is on this machine."""
    if len(name := path.encode()) > _MAX_PATH_BYTES:
        raise OSError(errno.ENAMETOOLONG, "its path is too long")
    sock = socket.socket(_UNIX)
    try:
        _connect(sock.fileno(), struct.pack("=H108s", _UNIX, name))
    except OSError:
        sock.close()
        raise
    sock.setblocking(False)
    return sock


def _connect(handle: int, address: bytes) -> None:
    if sys.platform == "win32":
        library = ctypes.WinDLL("ws2_32", use_last_error=True)
        if library.connect(ctypes.c_size_t(handle), address, len(address)):
            raise ctypes.WinError(ctypes.get_last_error())
