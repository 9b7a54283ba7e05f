"""Sessions, needs and cards, as frozen values. Times are seconds since the epoch."""

from __future__ import annotations

from collections.abc import Mapping, Set
from math import inf
from typing import NamedTuple

from msgspec import Struct

from yourturn.projects import Project
from yourturn.structs import replace
from yourturn.terms import LOCAL, Client, Driver, Liveness, NeedKind, SessionRef, State, Transport

HISTORY_TOLERANCE = 2.0  # Seconds before watching began in which an ending still counts as new.
STALLED_AFTER = 5 * 60.0  # Seconds of silence at work.
MAX_CALL_SECONDS = 60 * 60.0  # Seconds for which a call is believed to run if no process is seen.
MAX_READINGS = 4  # Of one session.
MAX_LOGINS = 8  # Through which one session is seen.
RESET = "reset"  # The request of the need that a usage limit leaves once its reset is due.
CRASH = "crash"  # That of the need that an agent leaves by dying in the middle of a turn.
MAX_OPTIONS, OPTION_LENGTH = 8, 60  # Of a question, and in characters.
MAX_WHOLE_LENGTH = 2**20  # Characters in the text, or in the diff, of a whole need.


class Process(Struct, frozen=True):
    """A pid, with what tells it from a later process or another machine's."""

    pid: int
    start_ticks: str = ""
    domain: str = ""
    started_by: float | None = None


class Ancestor(NamedTuple):
    """A process on the way from an agent's own up to the first."""

    pid: int
    name: str
    tty: str = ""
    exe: str = ""
    argv: tuple[str, ...] = ()


# `rename` keeps the names that the snapshot stores.
class Login(Struct, frozen=True, rename={"caveat": "doubt"}):
    """A terminal on a host that can show a session, with the clues to its other end."""

    id: str
    transport: Transport
    at: float  # When it began.
    ports: tuple[int, int] | None = None  # Of its connection: the client's, then the server's.
    mark: str = ""  # A variable that came with it, such as LC_YOURTURN, or an editor's shell's pid.
    layer: str = ""  # The innermost multiplexer or editor between it and the session.
    in_front: bool = False  # It is showing the session now.
    caveat: str = ""  # Why it may be showing something else all the same.


class Remote(Struct, frozen=True):
    """How a session on another host can be reached."""

    ssh: str = ""  # From our own settings, never from the host.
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
    is_limit: bool = False  # The error is a usage limit,
    resets_at: float | None = None  # which ends then,
    resumes: bool = False  # and the agent has said that it will go on by itself.
    answer_unseen: bool = False  # Nothing will say that it was answered until some time after.
    took: float | None = None  # Seconds from the turn's start, if that is known.
    options: tuple[str, ...] = ()  # A question's.
    is_plan: bool = False  # What is to be approved is prose, and no command.
    recurs: bool = False  # A timer's turn raised it. Later ones renew it, under the same identity.
    text_id: str = ""  # It names the text behind the preview. See `providers/passages.py`.

    @property
    def is_reset(self) -> bool:
        return self.kind is NeedKind.ERROR and self.request == RESET

    @property
    def is_crash(self) -> bool:
        return self.kind is NeedKind.ERROR and self.request == CRASH

    @property
    def is_prose(self) -> bool:
        """Its preview is what the model said, and neither a command nor an error's message."""
        return self.is_plan or self.kind in (NeedKind.FINISHED, NeedKind.QUESTION)

    @property
    def is_command(self) -> bool:
        """Its preview is a call that awaits approval, whose end matters as much as its start."""
        return self.kind is NeedKind.APPROVAL and not self.is_plan

    @property
    def ends_when_seen(self) -> bool:
        """Looking at a dialog does not answer it, unless looking is all that we can know of."""
        return not self.kind.blocks or self.answer_unseen


class WholeNeed(Struct, frozen=True):
    """All that a session waits with. It is read when somebody asks for it, and stored nowhere."""

    kind: NeedKind
    text: str = ""  # The command, plan, questions, error or answer, as it was written.
    is_markdown: bool = False  # Otherwise `text` is a command or a message, and is shown verbatim.
    diff: str = ""  # Unified, for an edit that awaits approval.
    prompt: str = ""  # The latest.
    files: tuple[str, ...] = ()  # Those that this turn edited.
    cut: bool = False  # It was longer than `MAX_WHOLE_LENGTH`, or its turn too long to read.
    reason: str = ""  # Why `text` is only the preview, or is hidden.


class Call(Struct, frozen=True):
    """A tool call that has not ended."""

    at: float
    preview: str = ""  # Empty unless what it will do is certain.
    runs: bool = False  # It is known not to be waiting on a dialog that cannot be seen.
    text_id: str = ""  # As for a need.


class SessionFiles(Struct, frozen=True, array_like=True):
    """Where one session is stored, so that it can be read again without a scan."""

    session: str
    parent: str | None  # The one that its path names.
    paths: tuple[str, ...]


class UsageWindow(Struct, frozen=True):
    length: int  # Seconds.
    used: float  # Percent.
    resets_at: float | None = None


class UsageReading(Struct, frozen=True):
    """How much of an allowance was used, as an agent was last told."""

    at: float
    windows: tuple[UsageWindow, ...]
    allowance: str = ""  # Empty for the usual one.


class DetectionGap(Struct, frozen=True):
    """Something that a session's files cannot show."""

    what: str
    cure: str = ""
    hook: str = ""  # The agent's settings file, below its root, if a hook there is the cure.
    is_in_title: bool = False  # The terminal's title shows it, wherever that can be read.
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
    is_named: bool = False  # Its title is known to be a name, and not one of its prompts.
    liveness: Liveness = Liveness.UNKNOWN
    driver: Driver = Driver.PERSON
    parent: str | None = None
    prompted_at: float = 0.0  # When a person last spoke to it.
    client: Client = Client.TERMINAL
    calls: tuple[Call, ...] = ()  # Open ones, for whatever hears of a dialog but not its subject.
    activity: Call | None = None  # The call that it is at work on.
    context: int | None = None  # How full it is, in percent, if its size is recorded.
    readings: tuple[UsageReading, ...] = ()
    detection_gaps: tuple[DetectionGap, ...] = ()
    need_deferred_until: float = 0.0  # It has a need from then on, if nothing more is written.
    job: str = ""  # What its agent calls it, if it runs in the background with no terminal.
    is_detached: bool = False  # Its agent says that no terminal shows that job.
    # The rest is filled in by the scanner.
    agent: str = ""  # The provider's name as people write it.
    process: Process | None = None
    candidates: tuple[Process, ...] = ()  # All that may be its own, launchers included.
    in_daemon: bool = False  # A daemon runs it, and those processes only show it.
    shell: Process | None = None  # That of the terminal in which it has crashed.
    is_title_read: bool = False  # Its terminal's title shows its state.
    has_live_title: bool = False  # Its terminal's title is telling whether a call waits.
    daemon: Process | None = None  # The one that runs it, if that is known.
    in_container: bool = False  # Its agent runs in one, or last did.
    is_project_foreign: bool = False  # That is a path in its container, and none of ours.
    remote: Remote | None = None
    app_id: str = ""  # What its desktop app calls it.
    profile: str = ""
    transcript: str = ""
    files: tuple[SessionFiles, ...] = ()  # Its own, then those of a subagent whose dialog it shows.
    partial: bool = False  # Its transcript is absent, empty, or shorter than it was.
    watched_since: float = 0.0
    host: str = LOCAL
    version: str = ""  # The agent's, if it records one.
    repo: str = ""  # The main checkout's name, also from a worktree.
    branch: str = ""
    main_path: str = ""  # Its folder in the main checkout, if that is elsewhere.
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
    changed: Set[SessionRef] = frozenset()  # New, different or gone.
    fresh: Set[SessionRef] = frozenset()  # Read afresh on request.
    awaited: Set[str] = frozenset()  # Hosts whose sessions are not all known yet.
    adjustment: float = 0.0  # How far the wall clock has been set. See `Instant`.


class Member(Struct, frozen=True):
    """One lease on a card."""

    lease: str
    session: Session
    need: Need
    action: str = ""  # The label of its return, where there is one.
    no_return_reason: str = ""  # Or else why there is none, once that is known.
    sound: bool | str = True  # Or the person's own file.

    def redacted(self) -> Member:
        """With nothing that tells of the work, for a locked screen or another's server."""
        need = replace(self.need, preview="", options=(), took=None)
        session = replace(self.session, title="", branch="", need=need, activity=None)
        session = replace(session, files=())
        return replace(self, session=session, need=need, no_return_reason="")


class Card(Struct, frozen=True):
    """What a person should see. The first member leads."""

    id: str
    members: tuple[Member, ...]
    interruptions: int  # Since the monitor started. For a push, since it was made.


class Push(Struct, frozen=True):
    """A card on the phone."""

    card: Card
    gathers_for: float  # Seconds in which more of its burst may join it.
    may_ring: bool  # If it has not reached the phone yet.
    private: bool = False  # An update of it must have no title or preview.
