"""One run of a host's command, from its start to the error that ends it."""

import asyncio
import os
from collections.abc import Callable, Iterable
from typing import NamedTuple, cast

from yourturn.jump import ssh
from yourturn.settings import Host
from yourturn.sources.hosts import link_errors, wire
from yourturn.sources.hosts.link_errors import LinkError
from yourturn.sources.hosts.reader import Batch, FeedReader
from yourturn.state import release
from yourturn.system import clock
from yourturn.system.programs import STDERR, STDOUT, Child, StartError
from yourturn.terms import Instant, Notice
from yourturn.text import plain

_DRAIN_TIMEOUT = 0.5  # Seconds to wait for the rest of a command's output once it is ending.
_MAX_STDERR_BYTES = 4096
_THROTTLE_BYTES = 4096  # After a read of this size or more, the next read is delayed.
_MAX_BYTES_PER_SECOND = 2**20  # This stops one host from monopolizing the event loop.


class Timeouts(NamedTuple):
    """A link's timeouts, in seconds."""

    start: float = 45.0  # This covers the login and the first list of sessions.
    heartbeat: float = 4 * wire.HEARTBEAT_INTERVAL
    answer: float = 10.0


class Link(Child[LinkError]):
    def __init__(self, host: Host, receive: Callable[[Batch], None], timeouts: Timeouts) -> None:
        self.reader = FeedReader()
        self.is_up = False
        self.keep: tuple[wire.Name, ...] = ()  # Both of these are sent with each request.
        self.show: wire.Name | None = None
        self._host, self._receive, self._timeouts = host, receive, timeouts
        self._errors = b""
        self._asked = 0
        self._received_at = 0.0

    async def run(self) -> LinkError:
        """Runs until the link fails, and returns why. That, or cancelling, ends the command."""
        argv = ssh.unattended(self._host.ssh, "feed") if self._host.ssh else self._host.command
        try:
            return await self.communicate(argv, os.environ | dict(ssh.NO_PROMPTS))
        except StartError as error:
            return link_errors.not_started(argv[0], str(error))

    def ask(self, names: Iterable[wire.Name]) -> int:
        """Requests a fresh read and returns its number. Only one may be unanswered at a time."""
        self._asked += 1
        self.write(wire.encode(wire.Read(self._asked, tuple(names), self.keep, self.show)))
        if self.is_up:
            self.after("answer", self._timeouts.answer, self._give_up)
        return self._asked

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.after("heartbeat", self._timeouts.start, self._give_up)

    def on_output(self, fd: int, data: bytes) -> None:
        if fd == STDERR:
            self._errors = (self._errors + data)[-_MAX_STDERR_BYTES:]
        else:
            self._read(data, clock.now())
        if len(data) >= _THROTTLE_BYTES and self.transport:
            pipe = cast(asyncio.ReadTransport, self.transport.get_pipe_transport(fd))
            pipe.pause_reading()
            self.after(f"pace {fd}", len(data) / _MAX_BYTES_PER_SECOND, pipe.resume_reading)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == STDOUT:
            self.after("end", _DRAIN_TIMEOUT, self._explain_end)

    def process_exited(self) -> None:
        super().process_exited()
        # The pipes may never close, since a child of the command may hold them.
        self.after("end", _DRAIN_TIMEOUT, self._explain_end)

    def connection_lost(self, exc: Exception | None) -> None:
        self._explain_end()

    def _read(self, data: bytes, now: Instant) -> None:
        if self.is_up and now.steady > self._received_at + self._timeouts.heartbeat:
            # This machine slept, so the heartbeat timer did not fire. The ages in this data may be
            # hours out of date.
            self.finish(link_errors.LOST)
            return
        try:
            for batch in self.reader.take(data, now.wall):
                self.is_up, self._received_at = True, now.steady
                self.after("heartbeat", self._timeouts.heartbeat, self._give_up)
                if batch.answers == self._asked:
                    self.cancel_timer("answer")
                self._receive(batch)
        except LinkError as error:
            self.finish(error)
        if self.reader.hello and not self._asked:
            self.ask([self.show] if self.show else ())

    def _give_up(self) -> None:
        self.finish(
            link_errors.SILENT if self.reader.hello else link_errors.no_feed(self.reader.banner)
        )

    def _explain_end(self) -> None:
        if self.is_up:
            self.finish(link_errors.LOST)
            return
        code = self.transport.get_returncode() if self.transport else None
        errors = self._errors.decode(errors="replace")
        greeted, banner = bool(self.reader.hello), self.reader.banner
        self.finish(link_errors.ended(self._host, code, errors, greeted=greeted, banner=banner))


async def once(
    host: Host, timeout: float, show: wire.Name | None = None
) -> tuple[Batch, FeedReader]:
    """Returns the first batch of a new link and its reader, and ends the link.

    Raises LinkError if no batch comes.
    """
    batches: list[Batch] = []

    def receive(batch: Batch) -> None:
        if not batches:
            running.cancel()
        batches.append(batch)

    link = Link(host, receive, Timeouts(start=timeout))
    link.show, link.keep = show, (show,) if show else ()
    running = asyncio.create_task(link.run())
    await asyncio.wait([running])
    if not batches:
        raise running.result()
    return batches[0], link.reader


async def check(host: Host, timeout: float = 20.0) -> str | Notice:
    """Tries a host once, and returns a summary of it or a notice of what is wrong."""
    try:
        batch, reader = await once(host, timeout)
    except LinkError as error:
        return error.notice(host)
    count, version = len(batch.changes), plain(reader.hello.version if reader.hello else "", 20)
    sentences = [
        f"{host.name} runs yourturn {version},",
        f"and has {count} session{'' if count == 1 else 's'}.",
        *([link_errors.skipped(reader.banner)] if reader.banner else []),
        *([link_errors.OLDER] if release.is_earlier(version) else []),
        *batch.notices,
    ]
    return " ".join(sentences)
