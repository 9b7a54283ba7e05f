"""Listens for Claude Code's hooks. Each connection is one request, and ends with it."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import json
import os
import sys
from collections.abc import Callable
from typing import Any

from yourturn.answers import channel, links, trust
from yourturn.answers.asking import OpenRequest
from yourturn.offers import Verdict
from yourturn.providers.claude import hook
from yourturn.system.threads import in_thread
from yourturn.terms import LOCAL, SessionRef

_PROVIDER = "claude"
_TIMEOUT = 10.0  # Seconds for a hook to send its request.
_MAX_HOOKS = 64


class Hooks:
    def __init__(self, address: str, opened: Callable[[OpenRequest], Callable[[], None]]) -> None:
        """`opened` returns what to call when that request's connection has closed."""
        self._address, self._opened = address, opened
        self._server: Any = None
        self._identity: object = None
        self._writers: set[asyncio.StreamWriter] = set()

    @property
    def is_listening(self) -> bool:
        """False if the socket has been deleted or replaced."""
        return bool(self._server) and self._identity == self._identify()

    async def listen(self) -> None:
        """Raises OSError."""
        if self._server:
            self._server.close()
        self._server = await channel.listen(self._address, self._serve)
        self._identity = self._identify()

    def close(self) -> None:
        """Stops listening. Every waiting hook then ends with no verdict."""
        if self.is_listening and sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.unlink(self._address)
        for each in filter(None, (self._server, *self._writers)):
            each.close()
        self._server = None

    def _identify(self) -> object:
        if sys.platform != "win32":  # On Windows, nobody can take the name while we listen.
            with contextlib.suppress(OSError):
                status = os.lstat(self._address)
                return status.st_ino, status.st_mtime_ns
        return None

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writers.add(writer)
        try:
            with contextlib.suppress(OSError, ValueError, RecursionError):
                if len(self._writers) <= _MAX_HOOKS and (
                    open_request := await _read(reader, writer)
                ):
                    closed = self._opened(open_request)
                    try:
                        # A hook sends nothing more, so this returns when it exits.
                        await reader.read(1)
                    finally:
                        closed()
        finally:
            self._writers.discard(writer)
            writer.close()


async def _read(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> OpenRequest | None:
    pid = channel.client_of(writer)
    async with asyncio.timeout(_TIMEOUT):
        if not (runners := await in_thread(lambda: trust.hook_runners(pid))):
            return None
        given = json.loads(await reader.readline())
    if not (isinstance(given, dict) and (request := hook.request_of(given))):
        return None
    request = await in_thread(functools.partial(links.followed, request, str(given.get("cwd"))))

    def send(verdict: Verdict) -> None:
        writer.write(json.dumps(hook.output(given, request, verdict)).encode() + b"\n")
        writer.close()

    ref = SessionRef(LOCAL, _PROVIDER, str(given.get("session_id")))
    return OpenRequest(ref, request, send, writer.close, runners=frozenset(runners))
