"""The messages between the monitor and the island, one JSON object per line. It needs no Qt.

The monitor sends whole scenes, so repeating one is harmless. The island acknowledges each. It
passes on what the person asks for, and changes what it shows only when the next scene says so. A
need's full text can be large, so it is not part of a scene: it is sent when a page asks for it.
"""

from __future__ import annotations

from typing import Literal

import msgspec
from msgspec import Struct

from yourturn.model import WholeNeed
from yourturn.offers import Offer, Verdict
from yourturn.structs import replace
from yourturn.terms import Limit, NeedKind, State

Setting = Literal["enabled", "subagents", "sound"]


class Subject(Struct, frozen=True, kw_only=True):
    """The fields of a session that rows and cards share."""

    key: str  # An opaque session key, which is sent back in `OpenClicked`.
    agent: str
    project: str  # The project's display name, not its path.
    branch: str = ""
    host: str = ""  # Empty for this machine.
    title: str = ""
    action: str = ""  # The label of the return action; empty if there is none, or none known yet.
    since: float  # Seconds since the epoch.
    took: str = ""  # The turn's duration in words, such as "took 4m".
    preview: str = ""
    is_command: bool = False  # True if the preview is a command.
    label: str  # The need or the state in words, such as "needs approval".
    lease: str = ""
    folder: str = ""  # An opaque project key, which is sent back in `MuteClicked`.


class SceneSession(Subject, frozen=True, kw_only=True):
    state: State
    need: NeedKind | None = None
    blocked: bool = False
    unread: bool = False  # True if it can be dismissed. A dismissed dialog stays blocked.
    options: str = ""
    context: int | None = None  # How full the context window is, in percent.
    muted: bool = False  # True if the session's project is muted.
    is_read: bool = False  # True if the need can be marked unread.
    is_ended: bool = False  # True if the agent has exited, and nothing is unread or blocked.

    @property
    def counts_as_unread(self) -> bool:
        return self.unread and not self.blocked


class SceneActivity(Struct, frozen=True):
    text: str
    since: float | None  # When the activity began, if it is known to be running.


class SceneMember(Subject, frozen=True, kw_only=True):
    need: NeedKind
    remark: str = ""  # A detail that the label leaves out, such as "resets at 17:00".
    mutes: str  # What muting the folder would silence, in words.
    options: tuple[str, ...] = ()
    # True if the text is hidden, since it could be mistaken for that of the dialog in view.
    is_withheld: bool = False
    no_return_reason: str = ""  # A sentence that says why there is no return action.
    offer: Offer | None = None  # The offer that is shown. The island fills this in.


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
    """A problem, which is shown for as long as it lasts."""

    text: str
    in_settings: bool = False  # True if the fix is in the settings file.


class SceneMute(Struct, frozen=True):
    """A muted project."""

    folder: str  # An opaque project key, which is sent back in `MuteClicked`.
    name: str
    until: float | None = None


class Scene(Struct, frozen=True, kw_only=True, tag=str.lower):
    sessions: tuple[SceneSession, ...] = ()  # The most urgent first.
    # The activities by session key. They are separate because they change so often.
    activities: dict[str, SceneActivity] = {}
    cards: tuple[SceneCard, ...] = ()  # The most urgent first.
    notices: tuple[SceneNotice, ...] = ()
    limits: tuple[Limit, ...] = ()
    mutes: tuple[SceneMute, ...] = ()
    enabled: bool = True
    enabled_by_rule: bool = False  # True if alerts are off, but a rule enables some sessions.
    muted: bool = False
    quiet: str = ""  # Any other reason why new cards are held, such as "quiet hours".
    subagents: bool = False
    sound: bool = True
    peek: float = 0  # Seconds before a card of finished turns collapses. 0 keeps it open.
    theme: str = "auto"
    locked: bool = False
    away: bool = False
    show_requests: int = 0  # How many times a key binding has asked for the list.
    # The lease of the dialog that the person has returned to and is still at.
    returned_to: str = ""
    offers: dict[str, Offer] = {}  # The requests that can be answered here, by lease.
    note: SceneNote | None = None

    def is_same_but_for_activity(self, other: Scene) -> bool:
        return replace(self, activities=other.activities) == other


class PageContent(Struct, frozen=True, tag=str.lower):
    """The reply to `PageOpened`. It is sent again if the need or the settings change."""

    lease: str
    whole: WholeNeed


class _Request(Struct, frozen=True, tag=str.lower):
    pass


class Ready(_Request, frozen=True):
    """Sent once, when the island is able to show a window."""


class Received(_Request, frozen=True):
    """The window has taken in a scene. The next is sent only after this."""


class Painted(_Request, frozen=True):
    """A card, or a new interruption of one, has been painted for the first time."""

    card: str


class OpenClicked(_Request, frozen=True):
    key: str


class SnoozeClicked(_Request, frozen=True):
    """Asks to snooze the leases for `SNOOZE_SECONDS`."""

    leases: tuple[str, ...]


class DismissClicked(_Request, frozen=True):
    leases: tuple[str, ...]


class UnreadClicked(_Request, frozen=True):
    leases: tuple[str, ...]


class AnswerClicked(_Request, frozen=True):
    offer: str  # The id of the offer that was shown.
    verdict: Verdict


class MuteClicked(_Request, frozen=True):
    seconds: float | None  # 0 unmutes, and None mutes until the person unmutes.
    folder: str = ""  # Empty means every project.


class Toggle(_Request, frozen=True):
    setting: Setting  # A key in the [alerts] section.
    on: bool


class EditSettings(_Request, frozen=True):
    pass


class Diagnose(_Request, frozen=True):
    """Asks for the report of `doctor`."""


class Quit(_Request, frozen=True):
    pass


class Unfolded(_Request, frozen=True):
    """Says whether the list is open, in which case its sessions need their return actions."""

    is_open: bool


class PageOpened(_Request, frozen=True):
    """Asks for a need's full text."""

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
    """Returns one line, with its newline. Agents' text must already be sanitised by `text`."""
    return msgspec.json.encode(message) + b"\n"


def decode_update(line: bytes) -> Scene | PageContent:
    """Raises ValueError if the line is neither a scene nor a page's content."""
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
