"""Sessions, needs and cards, as frozen values. Times are seconds since the epoch."""

from __future__ import annotations

from collections.abc import Mapping, Set
from math import inf
from typing import NamedTuple

from msgspec import Struct

from yourturn.projects import Project
from yourturn.structs import replace
from yourturn.terms import (
    LOCAL,
    Client,
    Driver,
    Liveness,
    NeedKind,
    NeedVariant,
    SessionRef,
    State,
    Transport,
)

HISTORY_TOLERANCE = 2.0  # Seconds before watching began in which an ending still counts as new.
STALLED_AFTER = 5 * 60.0  # Seconds of silence after which a working session is stalled.
MAX_CALL_SECONDS = 60 * 60.0  # Seconds for which a call is believed to run if no process is seen.
MAX_READINGS = 4  # The most usage readings that one session keeps.
MAX_LOGINS = 8  # The most logins that are listed for one session.
RESET = "reset"  # The `Need.request` of a usage limit whose reset is due.
CRASH = "crash"  # The `Need.request` of an agent that died in the middle of a turn.
MAX_OPTIONS, OPTION_LENGTH = 8, 60  # A question's most options, and the most characters in each.
MAX_WHOLE_LENGTH = 2**20  # Characters in the text, or in the diff, of a whole need.


class Process(Struct, frozen=True):
    """A pid, with the details that tell it from a later process or one on another machine."""

    pid: int
    start_ticks: str = ""
    domain: str = ""
    started_by: float | None = None


class Ancestor(NamedTuple):
    """A process in the chain of parents from an agent up to the first process."""

    pid: int
    name: str
    tty: str = ""
    exe: str = ""
    argv: tuple[str, ...] = ()


# `rename` keeps the names that the snapshot stores.
class Login(Struct, frozen=True, rename={"caveat": "doubt"}):
    """A terminal on a host that can show a session, with clues for finding its local end."""

    id: str
    transport: Transport
    at: float  # When the login began.
    ports: tuple[int, int] | None = None  # The connection's client port and server port.
    # A variable that came with the login, such as LC_YOURTURN, or the pid of an editor's shell.
    mark: str = ""
    layer: str = ""  # The innermost multiplexer or editor between it and the session.
    in_front: bool = False  # True if it is showing the session now.
    caveat: str = ""  # Why it might be showing something else despite `in_front`.


class Remote(Struct, frozen=True):
    """How a session on another host can be reached."""

    ssh: str = ""  # The destination. It comes from our own settings, never from the host.
    in_tmux: bool = False
    logins: tuple[Login, ...] = ()


class Need(Struct, frozen=True, omit_defaults=True):
    """Why a person is wanted. `kind`, `turn` and `request` never change while it lasts."""

    kind: NeedKind
    turn: str
    at: float
    request: str = ""
    preview: str = ""
    dialog: bool = False  # The agent shows a dialog, and its closing will be seen.
    inherited: bool = False  # Copied from another session, or left by an earlier process.
    background: bool = False  # A command that the turn started is still running.
    is_limit: bool = False  # True if the error is a usage limit.
    resets_at: float | None = None  # When that limit resets.
    # True if the agent has said that it will resume by itself after the reset.
    resumes: bool = False
    # True if the agent records the answer only some time after it is given.
    answer_unseen: bool = False
    took: float | None = None  # Seconds from the turn's start, if that is known.
    options: tuple[str, ...] = ()  # The options of a question.
    is_plan: bool = False  # True if the approval is for a plan in prose, and not for a command.
    # True if a timer's turn raised the need. The timer's later turns renew the same need.
    recurs: bool = False
    text_id: str = ""  # Identifies the full text of the preview. See `providers/passages.py`.

    @property
    def is_reset(self) -> bool:
        return self.kind is NeedKind.ERROR and self.request == RESET

    @property
    def is_crash(self) -> bool:
        return self.kind is NeedKind.ERROR and self.request == CRASH

    @property
    def variant(self) -> NeedVariant | None:
        if self.is_limit or self.is_reset:
            return NeedVariant.RESET if self.is_reset else NeedVariant.LIMIT
        if self.is_crash:
            return NeedVariant.CRASH
        return NeedVariant.PLAN if self.is_plan else None

    @property
    def is_prose(self) -> bool:
        """True if the preview is the model's own words, and not a command or an error message."""
        return self.is_plan or self.kind in (NeedKind.FINISHED, NeedKind.QUESTION)

    @property
    def is_command(self) -> bool:
        """True if the preview is a call to approve, whose end matters as much as its start."""
        return self.kind is NeedKind.APPROVAL and not self.is_plan

    @property
    def ends_when_seen(self) -> bool:
        """True if seeing the pane settles the need.

        A dialog stays, unless its answer is not recorded promptly.
        """
        return not self.kind.blocks or self.answer_unseen


class WholeNeed(Struct, frozen=True):
    """The full text of a need. It is read on request and never stored."""

    kind: NeedKind
    text: str = ""  # The command, plan, questions, error or answer, as it was written.
    is_markdown: bool = False  # If false, `text` is a command or a message, and is shown verbatim.
    diff: str = ""  # The unified diff of an edit that awaits approval.
    prompt: str = ""  # The latest prompt.
    files: tuple[str, ...] = ()  # The files that this turn edited.
    cut: bool = False  # True if the text was over `MAX_WHOLE_LENGTH`, or the turn too long to read.
    reason: str = ""  # Why `text` is only the preview, or is hidden.


class Call(Struct, frozen=True):
    """A tool call that has not ended."""

    at: float
    preview: str = ""  # It is empty unless we are certain what the call will do.
    # True if the call is known to be running, and not waiting on an unseen dialog.
    runs: bool = False
    text_id: str = ""  # See `Need.text_id`.


class SessionFiles(Struct, frozen=True, array_like=True):
    """Where one session is stored, so that it can be read again without a scan."""

    session: str
    parent: str | None  # The parent session that the path names, if any.
    paths: tuple[str, ...]


class UsageWindow(Struct, frozen=True):
    length: int  # Seconds.
    used: float  # Percent.
    resets_at: float | None = None


class UsageReading(Struct, frozen=True):
    """How much of an allowance was used, as an agent was last told."""

    at: float
    windows: tuple[UsageWindow, ...]
    allowance: str = ""  # The name of the allowance, or empty for the default one.


class DetectionGap(Struct, frozen=True):
    """Something that a session's files cannot show."""

    what: str
    cure: str = ""
    # The agent's settings file, relative to its root, if a hook there closes the gap.
    hook: str = ""
    is_in_title: bool = False  # True if the terminal's title shows what the files do not.
    effect: str = "approvals will not alert"  # What the person will miss.


# `rename` keeps the names that the snapshot stores.
class Session(
    Struct, frozen=True, rename={"detection_gaps": "blind", "need_deferred_until": "doubted_until"}
):
    """One conversation, as the latest evidence shows it. It is `waiting` if it has a need."""

    provider: str
    id: str
    project: str
    state: State
    since: float
    active_at: float
    need: Need | None = None
    title: str = ""
    is_named: bool = False  # True if the title is known to be a name, and not one of the prompts.
    liveness: Liveness = Liveness.UNKNOWN
    driver: Driver = Driver.PERSON
    parent: str | None = None
    prompted_at: float = 0.0  # When a person last sent a prompt.
    client: Client = Client.TERMINAL
    # The open calls, for a source that learns of a dialog but not of what it asks.
    calls: tuple[Call, ...] = ()
    activity: Call | None = None  # The call that the agent is working on.
    # How full the context window is, in percent, if its size is recorded.
    context: int | None = None
    readings: tuple[UsageReading, ...] = ()
    detection_gaps: tuple[DetectionGap, ...] = ()
    need_deferred_until: float = 0.0  # A need arises at this time, if nothing more is written.
    # The agent's id for the session, if it runs as a background job with no terminal.
    job: str = ""
    is_detached: bool = False  # True if the agent says that no terminal shows that job.
    # The rest is filled in by the scanner.
    agent: str = ""  # The provider's name as people write it.
    process: Process | None = None
    # Every process that may be running the session, launchers included.
    candidates: tuple[Process, ...] = ()
    # True if a daemon runs the session, and the candidates only display it.
    in_daemon: bool = False
    shell: Process | None = None  # The shell of the terminal in which the agent crashed.
    is_title_read: bool = False  # True if the terminal's title shows the session's state.
    # True if the terminal's title now shows whether a call is waiting.
    has_live_title: bool = False
    daemon: Process | None = None  # The daemon that runs the session, if it is known.
    in_container: bool = False  # True if the agent runs in a container, or last did.
    # True if `project` is a path in the container with no local equivalent.
    is_project_foreign: bool = False
    remote: Remote | None = None
    app_id: str = ""  # The session's id in its desktop app.
    profile: str = ""
    transcript: str = ""
    # The session's own files, then those of a subagent whose dialog it shows.
    files: tuple[SessionFiles, ...] = ()
    partial: bool = False  # True if the transcript is absent, empty, or shorter than it was.
    watched_since: float = 0.0
    host: str = LOCAL
    version: str = ""  # The agent's version, if it records one.
    repo: str = ""  # The name of the main checkout, even if the session is in a worktree.
    branch: str = ""
    main_path: str = ""  # The matching folder in the main checkout, if the session is elsewhere.
    home: str = ""  # The person's home folder on its host.

    @property
    def ref(self) -> SessionRef:
        return SessionRef(self.host, self.provider, self.id)

    @property
    def location(self) -> Project:
        return Project(self.project, self.host, self.repo, self.main_path, self.home)

    @property
    def stalls_at(self) -> float:
        if self.state is not State.WORKING:
            return inf
        if self.activity and self.activity.runs:
            return inf if self.liveness is Liveness.ALIVE else self.active_at + MAX_CALL_SECONDS
        return self.active_at + STALLED_AFTER

    def state_at(self, now: float) -> State:
        return State.STALLED if now >= self.stalls_at else self.state


class Observation(Struct, frozen=True):
    """What the tracker knows at one moment, and what is new since its last observation."""

    time: float
    sessions: Mapping[SessionRef, Session]
    changed: Set[SessionRef] = frozenset()  # Sessions that are new, different or gone.
    fresh: Set[SessionRef] = frozenset()  # Sessions that were just read again on request.
    awaited: Set[str] = frozenset()  # Hosts whose sessions are not all known yet.
    adjustment: float = 0.0  # How far the wall clock has been set. See `Instant`.


class Member(Struct, frozen=True):
    """One lease on a card."""

    lease: str
    session: Session
    need: Need
    action: str = ""  # The label of the button that returns to the session, if there is a way.
    no_return_reason: str = ""  # Why there is no way to return, once that is known.
    sound: bool | str = True  # A string is the path of a sound file.

    def redacted(self) -> Member:
        """Returns a copy with no details of the work, for a locked screen or a push server."""
        need = replace(self.need, preview="", options=(), took=None)
        session = replace(self.session, title="", branch="", need=need, activity=None)
        session = replace(session, files=())
        return replace(self, session=session, need=need, no_return_reason="")


class Card(Struct, frozen=True):
    """What a person should see. The first member leads."""

    id: str
    members: tuple[Member, ...]
    interruptions: int  # A card counts from the monitor's start, and a push from its creation.


class Push(Struct, frozen=True):
    """A card on the phone."""

    card: Card
    gathers_for: float  # Seconds in which more of its burst may join it.
    may_ring: bool  # True if the push may still ring, should it not have reached the phone yet.
    private: bool = False  # True if an update must leave out titles and previews.
