"""The lines that a feed and a monitor exchange, and the limits on them.

A feed says `Hello`, then sends batches: any number of `Gone`, `WireSession` and `Part`, closed by a
`Heartbeat`. New fields and types of line may be added freely. Any other change needs a new
`FORMAT`.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct

from yourturn.model import MAX_LOGINS
from yourturn.terms import Client, Driver, Liveness, NeedKind, State, Transport
from yourturn.text import visible

FORMAT = 1
HEARTBEAT_INTERVAL = 5.0  # Seconds.
GREETING = b'{"type":"hello"'  # The first line begins with this in every format.

MAX_LINE_BYTES = 2**16
MAX_REQUEST_BYTES = 2**22
PART_LENGTH = 2**13  # Characters. A part of this length fits in a line, whichever they are.
MAX_SHOWN_LENGTH = 2**24  # Characters in all the parts of a batch.
MAX_SESSIONS = 2000
MAX_NOTICES = 3
MAX_WINDOWS = 8
MAX_ID_LENGTH = 200  # Characters.
MAX_TEXT_LENGTH = 400
MAX_PATH_LENGTH = 1024
MAX_AGE = 10 * 365 * 86400.0  # Seconds.
EARLIEST, LATEST = 1e9, 4e9  # Every system can format the times in this range.

Age = Annotated[float, Meta(ge=0, le=MAX_AGE)]
Time = Annotated[float, Meta(ge=EARLIEST, le=LATEST)]
Percent = Annotated[float, Meta(ge=0, le=100)]
Count = Annotated[int, Meta(ge=0, lt=2**53)]
_T = TypeVar("_T")


class Name(NamedTuple):
    """Identifies a session within one host."""

    provider: str
    session: str


def is_id(text: str) -> bool:
    """Whether `text` is safe as an id. Ids are compared and stored, so cannot be sanitized."""
    return len(text) <= MAX_ID_LENGTH and visible(text) == text


def _require_ids(*texts: str) -> None:
    if not all(map(is_id, texts)):
        raise ValueError("an id is too long or not printable")


class Hello(Struct, frozen=True, tag="hello"):
    format: Count
    version: str = ""


class WireNeed(Struct, frozen=True, omit_defaults=True):
    kind: NeedKind
    turn: str
    age: Age
    stamp: str  # Identifies the need and its time. A copy of the need has the same stamp.
    request: str = ""
    preview: str = ""
    dialog: bool = False
    inherited: bool = False
    background: bool = False
    recurs: bool = False
    # This is a time and not an age, since it comes from the agent's server, not the host's clock.
    resets_at: Time | None = None
    answer_unseen: bool = False
    took: Age | None = None
    options: tuple[str, ...] = ()
    is_plan: bool = False
    is_limit: bool = False
    resumes: bool = False

    def __post_init__(self) -> None:
        _require_ids(self.turn, self.stamp, self.request)


class WireCall(Struct, frozen=True, omit_defaults=True):
    age: Age
    preview: str = ""
    runs: bool = False


class WireWindow(Struct, frozen=True, omit_defaults=True):
    length: Annotated[int, Meta(ge=1, le=int(MAX_AGE))]
    used: Percent
    resets_at: Time | None = None


class WireUsage(Struct, frozen=True, omit_defaults=True):
    age: Age
    windows: Annotated[tuple[WireWindow, ...], Meta(max_length=MAX_WINDOWS)]
    allowance: str = ""


# `rename` keeps the names that other releases send and read.
class WireLogin(Struct, frozen=True, omit_defaults=True, rename={"caveat": "doubt"}):
    id: str
    transport: Transport
    age: Age
    ports: tuple[Count, Count] | None = None
    mark: str = ""
    layer: str = ""
    in_front: bool = False
    caveat: str = ""

    def __post_init__(self) -> None:
        _require_ids(self.id, self.mark)


class WireSession(Struct, frozen=True, omit_defaults=True, tag="session"):
    """A session that is new or has changed. It has no pid, and no transcript's path."""

    provider: str
    session: str
    project: str
    state: State
    state_age: Age
    active_age: Age
    need: WireNeed | None = None
    title: str = ""
    agent: str = ""
    liveness: Liveness = Liveness.UNKNOWN
    driver: Driver = Driver.PERSON
    parent: str | None = None
    client: Client = Client.TERMINAL
    in_tmux: bool = False
    # How long the session's folder has been watched, if it was added after the feed began.
    watched_age: Age | None = None
    activity: WireCall | None = None
    repo: str = ""
    branch: str = ""
    context: Percent | None = None
    readings: tuple[WireUsage, ...] = ()
    main_path: str = ""
    home: str = ""
    is_named: bool = False
    logins: Annotated[tuple[WireLogin, ...], Meta(max_length=MAX_LOGINS)] = ()

    def __post_init__(self) -> None:
        _require_ids(self.provider, self.session, self.parent or "")
        if not (self.provider and self.session):
            raise ValueError("a session has no name")


class Gone(Struct, frozen=True, tag="gone"):
    provider: str
    session: str


class Part(Struct, frozen=True, tag="part"):
    """A piece of the whole need that was asked for. Together, a batch's pieces are its JSON."""

    text: str


class Heartbeat(Struct, frozen=True, omit_defaults=True, tag="heartbeat"):
    answers: Count = 0  # The number of the `Read` that this batch answers.
    notices: Annotated[tuple[str, ...], Meta(max_length=MAX_NOTICES)] = ()
    harmless: bool = False  # True if there are notices and none of them can cost an alert.


class Read(Struct, frozen=True, omit_defaults=True, tag="read"):
    """The monitor's request to read `sessions` again."""

    number: Count
    sessions: tuple[Name, ...] = ()
    keep: tuple[Name, ...] = ()  # These sessions stay listed, however old, until the next request.
    show: Name | None = None  # The answer includes this session's whole need.


class Select(Struct, frozen=True, tag="select"):
    """The monitor's request to put a session in front on one of its logins. It gets no answer."""

    provider: str
    session: str
    login: str


Request = Read | Select
Line = WireSession | Gone | Part | Heartbeat


class _Typed(Struct):
    type: str


_TYPES = ("session", "gone", "part", "heartbeat")
_LINES: msgspec.json.Decoder[Line] = msgspec.json.Decoder(Line)
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


def encode(*lines: Hello | Line | Request) -> bytes:
    return msgspec.json.Encoder().encode_lines(lines)


def decode(line: bytes) -> Line | None:
    """Returns None for a line that is not ours, and raises ValueError for a malformed one."""
    try:
        return _LINES.decode(line)
    except _UNREADABLE as error:
        typed = _attempt(line, _Typed)
        if (typed and typed.type in _TYPES) or (not typed and b'{"type":"' in line):
            raise ValueError(str(error)) from None
        return None


def decode_hello(line: bytes) -> Hello | None:
    """Finds the hello anywhere in the line, as a login's banner may not end in a newline."""
    start = line.find(GREETING)
    return _attempt(line[start:], Hello) if start >= 0 else None


def decode_request(line: bytes) -> Request | None:
    return _attempt(line, Read) or _attempt(line, Select)


def _attempt(line: bytes, kind: type[_T]) -> _T | None:
    try:
        return msgspec.json.decode(line, type=kind)
    except _UNREADABLE:
        return None
