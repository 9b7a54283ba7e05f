"""Turns the bytes of one link into batches, and enforces the limits in `wire.py`."""

import io
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from yourturn.sources.hosts import link_errors, wire
from yourturn.sources.hosts.wire import Gone, Heartbeat, Hello, Name, Part, WireSession
from yourturn.text import plain


class Dated(NamedTuple):
    listed: WireSession
    at: float  # The time, by our clock, from which the session's ages count back.


class Batch(NamedTuple):
    changes: Mapping[Name, Dated | None]  # The value is None for a session that has gone.
    is_first: bool = False  # A link's first batch names every session there is.
    answers: int = 0
    notices: tuple[str, ...] = ()
    harmless: bool = False
    shown: str = ""  # The JSON of a whole need, if one was asked for.


class FeedReader:
    """Parses a feed. The first batch waits for an answered read, which proves both directions."""

    def __init__(self) -> None:
        self.hello: Hello | None = None
        self.banner = ""  # The first line that the login printed before the hello.
        self._rest = b""
        self._skipped = 0
        self._names: set[Name] = set()
        # The sessions as of the last batch, or None before one.
        self._known: set[Name] | None = None
        self._changes: dict[Name, Dated | None] = {}
        self._began: float | None = None
        self._shown = io.StringIO()

    def take(self, data: bytes, now: float) -> Iterator[Batch]:
        """Yields the batches that `data` completes. After a LinkError, do not call it again."""
        *lines, self._rest = (self._rest + data).split(b"\n")
        for line in lines:
            self._measure(line)
            if not self.hello:
                self._await_hello(line)
            elif batch := self._take_line(line, now):
                yield batch
        self._measure(self._rest)

    def _measure(self, line: bytes) -> None:
        if len(line) > wire.MAX_LINE_BYTES:
            raise link_errors.invalid("a line is too long")

    def _await_hello(self, line: bytes) -> None:
        hello = wire.decode_hello(line)
        said = line.partition(wire.GREETING)[0] if hello else line
        self.banner = self.banner or plain(said.decode(errors="replace"), 80)
        self._skipped += len(said) + 1
        if hello and hello.format != wire.FORMAT:
            raise link_errors.other_format(hello)
        if not hello and self._skipped > wire.MAX_LINE_BYTES:
            raise link_errors.no_feed(self.banner)
        self.hello = hello

    def _take_line(self, text: bytes, now: float) -> Batch | None:
        try:
            line = wire.decode(text)
        except ValueError as error:
            # Skipping a bad line could leave up a card that the line would have ended.
            raise link_errors.invalid(str(error)) from None
        match line:
            case WireSession():
                self._list(line, now)
            case Gone(provider, session):
                self._drop(Name(provider, session))
            case Part(piece):
                if self._shown.tell() + self._shown.write(piece) > wire.MAX_SHOWN_LENGTH:
                    raise link_errors.invalid("a need is too long")
            case Heartbeat():
                return self._close(line)
        return None

    def _list(self, line: WireSession, now: float) -> None:
        name = Name(line.provider, line.session)
        self._names.add(name)
        if len(self._names) > wire.MAX_SESSIONS:
            raise link_errors.invalid(f"it has over {wire.MAX_SESSIONS} sessions")
        # All of a batch's lines share one time, since they were written together.
        self._began = self._began or now
        self._changes[name] = Dated(line, self._began)

    def _drop(self, name: Name) -> None:
        self._names.discard(name)
        if name in (self._known or ()):
            self._changes[name] = None
        else:
            self._changes.pop(name, None)

    def _close(self, heartbeat: Heartbeat) -> Batch | None:
        self._began = None
        is_first = self._known is None
        if is_first and not heartbeat.answers:
            return None
        changes, self._changes = self._changes, {}
        known = self._known or set()
        for name, dated in changes.items():
            (known.add if dated else known.discard)(name)
        self._known = known
        notices, shown, self._shown = map(plain, heartbeat.notices), self._shown, io.StringIO()
        return Batch(
            changes, is_first, heartbeat.answers, (*notices,), heartbeat.harmless, shown.getvalue()
        )
