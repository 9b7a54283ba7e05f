"""The local connection between a hook and the monitor, and the pid at its other end.

It is a socket in the state folder or, on Windows, a named pipe. Any process of this user could take
that name, so the name proves nothing: each side asks the system for the other's pid.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import socket
import struct
import sys
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, BinaryIO

from yourturn.answers.address import MAX_LINE_BYTES

Serve = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]

if sys.platform == "win32":
    import ctypes
    import msvcrt

    def connect(address: str) -> tuple[BinaryIO, int]:
        """The connection, and the pid of the process that listens."""
        pipe = open(address, "r+b", buffering=0)  # noqa: SIM115 - the caller closes it.
        return pipe, _peer("Server", msvcrt.get_osfhandle(pipe.fileno()))

    def client_of(writer: asyncio.StreamWriter) -> int:
        return _peer("Client", writer.get_extra_info("pipe").handle)

    def _peer(side: str, handle: int) -> int:
        pid, ask = ctypes.c_ulong(), getattr(ctypes.windll.kernel32, f"GetNamedPipe{side}ProcessId")
        return pid.value if ask(ctypes.c_void_p(handle), ctypes.byref(pid)) else 0

    async def listen(address: str, serve: Serve) -> Any:
        """Returns something to `close`."""

        def protocol() -> asyncio.StreamReaderProtocol:
            return asyncio.StreamReaderProtocol(asyncio.StreamReader(MAX_LINE_BYTES), serve)

        loop: Any = asyncio.get_running_loop()
        return (await loop.start_serving_pipe(protocol, address))[0]

else:
    _SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # From macOS's <sys/un.h>.

    def connect(address: str) -> tuple[BinaryIO, int]:
        """The connection, and the pid of the process that listens."""
        with socket.socket(socket.AF_UNIX) as sock, _short(address) as path:
            sock.settimeout(1)  # A listener that never accepts must not hang the hook.
            sock.connect(path)
            sock.settimeout(None)
            stream: Any = sock.makefile("rwb")
            return stream, _peer(sock)

    def client_of(writer: asyncio.StreamWriter) -> int:
        return _peer(writer.get_extra_info("socket"))

    def _peer(sock: socket.socket) -> int:
        if sys.platform == "linux":
            credentials = sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            return int(struct.unpack("3i", credentials)[0])
        else:  # noqa: RET505 - type checkers skip only a branch.
            return sock.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)

    async def listen(address: str, serve: Serve) -> Any:
        """Returns something to `close`."""
        with contextlib.suppress(FileNotFoundError):
            os.unlink(address)
        with _short(address) as path:
            sock = socket.create_server(path, family=socket.AF_UNIX)
        return await asyncio.start_unix_server(serve, sock=sock, limit=MAX_LINE_BYTES)

    @contextlib.contextmanager
    def _short(address: str) -> Iterator[str]:
        """Yields a short path, as a socket's may have only about 100 bytes. Only Linux has one."""
        folder, name = os.path.split(address)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{descriptor}/{name}" if sys.platform == "linux" else address
        finally:
            os.close(descriptor)
