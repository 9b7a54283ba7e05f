"""What the monitor and the island say to each other, as one JSON object a line. It needs no Qt.

The monitor sends whole scenes, so repeating one is harmless. The island acknowledges each. It
passes on what the person asks for, and changes what it shows only when the next scene says so.
A whole need can be large, so it is no part of a scene: it is sent once, when a page asks for it.
"""

from __future__ import annotations

from typing import Literal

import msgspec
from msgspec import Struct

from yourturn.model import WholeNeed
from yourturn.offers import Offer, Verdict
from yourturn.structs import replace
from yourturn.terms import Limit, NeedKind, State

SNOOZE_SECONDS = 600.0
MUTE_SECONDS = 3600.0

Setting = Literal["enabled", "subagents", "sound"]


class Subject(Struct, frozen=True, kw_only=True):
    """What is said of a session, in the list or on a card."""

    key: str  # Opaque. It comes back in `OpenClicked`.
    agent: str
    project: str  # As it should be shown: a name, not a path.
    branch: str = ""
    host: str = ""  # Empty for this machine.
    title: str = ""
    action: str = ""  # The label of the return action; empty if there is none, or none known yet.
    since: float  # Seconds since the epoch.
    took: str = ""  # "took 4m"
    preview: str = ""
    is_command: bool = False  # The preview is.
    label: str  # Its need or its state: "needs approval".
    lease: str = ""
    folder: str = ""  # Opaque. It comes back in `MuteClicked`.


class SceneSession(Subject, frozen=True, kw_only=True):
    state: State
    need: NeedKind | None = None
    blocked: bool = False
    unread: bool = False  # It can be dismissed. A dialog stays blocked all the same.
    options: str = ""
    context: int | None = None  # How full it is, in percent.
    muted: bool = False  # Its project is.
    is_read: bool = False  # It can be marked unread.
    is_ended: bool = False  # Its agent has exited, and has left nothing that is counted.

    @property
    def counts_as_unread(self) -> bool:
        return self.unread and not self.blocked


class SceneActivity(Struct, frozen=True):
    text: str
    since: float | None  # If it is known to be running.


# `rename` keeps the names that a monitor from before an upgrade sends.
class SceneMember(Subject, frozen=True, kw_only=True, rename={"no_return_reason": "no_way"}):
    need: NeedKind
    remark: str = ""  # What its label leaves out: "resets at 17:00".
    mutes: str  # What muting its folder would silence, in words.
    options: tuple[str, ...] = ()
    is_withheld: bool = False  # Its words could pass for those of the dialog that is in view.
    no_return_reason: str = ""  # A sentence on why it has no action.
    offer: Offer | None = None  # The island fills this in, with the one that it shows.


class SceneCard(Struct, frozen=True, kw_only=True):
    id: str
    interruptions: int
    members: tuple[SceneMember, ...]  # The first one leads.

    def __post_init__(self) -> None:
        if not self.members:
            raise ValueError("a card needs a member")


class SceneNote(Struct, frozen=True):
    """A short message, shown for a few seconds, once for each id."""

    id: str
    text: str


class SceneNotice(Struct, frozen=True):
    """Something that is wrong, for as long as it is."""

    text: str
    in_settings: bool = False  # That is where it is mended.


class SceneMute(Struct, frozen=True):
    """A muted project."""

    folder: str  # Opaque. It comes back in `MuteClicked`.
    name: str
    until: float | None = None


# `rename` keeps the names that a monitor from before an upgrade sends.
class Scene(Struct, frozen=True, kw_only=True, tag=str.lower, rename={"show_requests": "summons"}):
    sessions: tuple[SceneSession, ...] = ()  # The most urgent first.
    activities: dict[str, SceneActivity] = {}  # By key, and apart because they change so often.
    cards: tuple[SceneCard, ...] = ()  # The most urgent first.
    notices: tuple[SceneNotice, ...] = ()
    limits: tuple[Limit, ...] = ()
    mutes: tuple[SceneMute, ...] = ()
    enabled: bool = True
    enabled_by_rule: bool = False  # For some sessions, though not for all.
    muted: bool = False
    quiet: str = ""  # What else holds new cards back: "quiet hours".
    subagents: bool = False
    sound: bool = True
    peek: float = 0  # Seconds. 0 keeps a card of finished turns open.
    theme: str = "auto"
    locked: bool = False
    away: bool = False
    show_requests: int = 0  # How often a key binding has asked for the list.
    returned_to: str = ""  # The lease of the dialog that the person has gone to, and is still at.
    offers: dict[str, Offer] = {}  # By lease: the requests that can be answered here.
    note: SceneNote | None = None

    def is_same_but_for_activity(self, other: Scene) -> bool:
        return replace(self, activities=other.activities) == other


class PageContent(Struct, frozen=True, tag=str.lower):
    """The answer to `PageOpened`. It comes again if the need or the settings change."""

    lease: str
    whole: WholeNeed


class _Request(Struct, frozen=True, tag=str.lower):
    pass


class Ready(_Request, frozen=True):
    """A window can be shown. Sent once."""


class Received(_Request, frozen=True):
    """The window has taken in a scene. The next is sent only after this."""


class Painted(_Request, frozen=True):
    """A card, or a new interruption of one, has been painted for the first time."""

    card: str


class OpenClicked(_Request, frozen=True):
    key: str


class SnoozeClicked(_Request, frozen=True):
    """For `SNOOZE_SECONDS`."""

    leases: tuple[str, ...]


class DismissClicked(_Request, frozen=True):
    leases: tuple[str, ...]


class UnreadClicked(_Request, frozen=True):
    leases: tuple[str, ...]


class AnswerClicked(_Request, frozen=True):
    offer: str  # The id of the one that was on show.
    verdict: Verdict


class MuteClicked(_Request, frozen=True):
    seconds: float | None  # 0 unmutes, and None mutes until then.
    folder: str = ""  # By default, every project.


class Toggle(_Request, frozen=True):
    setting: Setting  # In [alerts].
    on: bool


class EditSettings(_Request, frozen=True):
    pass


class Diagnose(_Request, frozen=True):
    """Asks for the report of `doctor`."""


class Quit(_Request, frozen=True):
    pass


class Unfolded(_Request, frozen=True):
    """Whether sessions are listed, and so need their actions."""

    is_open: bool


class PageOpened(_Request, frozen=True):
    """Asks for a whole need."""

    key: str
    lease: str


class PageClosed(_Request, frozen=True):
    pass


Request = (
    Ready
    | Received
    | Painted
    | OpenClicked
    | SnoozeClicked
    | DismissClicked
    | UnreadClicked
    | AnswerClicked
    | MuteClicked
    | Toggle
    | EditSettings
    | Diagnose
    | Quit
    | Unfolded
    | PageOpened
    | PageClosed
)

_UPDATES: msgspec.json.Decoder[Scene | PageContent] = msgspec.json.Decoder(Scene | PageContent)
_REQUESTS: msgspec.json.Decoder[Request] = msgspec.json.Decoder(Request)


def encode(message: Scene | PageContent | Request) -> bytes:
    """One line, with its newline. Agents' text must have been made safe by `text`."""
    return msgspec.json.encode(message) + b"\n"


def decode_update(line: bytes) -> Scene | PageContent:
    """Raises ValueError if the line is neither."""
    try:
        return _UPDATES.decode(line)
    except msgspec.DecodeError as error:
        raise ValueError(f"not a scene: {error}") from error


def decode_request(line: bytes) -> Request:
    """Raises ValueError if the line is not a request."""
    try:
        return _REQUESTS.decode(line)
    except msgspec.DecodeError as error:
        raise ValueError(f"not a request: {error}") from error
