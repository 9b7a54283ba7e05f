"""Enumerations and small tuples. Status bars import these without the slower `model`."""

from enum import StrEnum
from typing import NamedTuple

LOCAL = "local"  # The machine's name is not used, as it can change while a lease is live.


class State(StrEnum):
    WORKING = "working"
    WAITING = "waiting"
    STALLED = "stalled"
    IDLE = "idle"
    UNKNOWN = "unknown"


class NeedKind(StrEnum):
    FINISHED = "finished"
    APPROVAL = "approval"
    QUESTION = "question"
    ERROR = "error"

    @property
    def blocks(self) -> bool:
        return self is not NeedKind.FINISHED


class NeedVariant(StrEnum):
    """An approval or an error that a person knows by another name."""

    PLAN = "plan"
    CRASH = "crash"
    LIMIT = "limit"
    RESET = "reset"


class Liveness(StrEnum):
    ALIVE = "alive"
    ENDED = "ended"
    UNKNOWN = "unknown"


class Driver(StrEnum):
    """Who gives a session its prompts."""

    PERSON = "person"
    PARENT = "parent"  # A subagent.
    PROGRAM = "program"  # A headless run.


class Client(StrEnum):
    """Where a person sees a session."""

    TERMINAL = "terminal"
    EDITOR = "editor"
    DESKTOP = "desktop"


class Transport(StrEnum):
    """What connects a local terminal to a login on a host."""

    SSH = "ssh"
    MOSH = "mosh"
    WSL = "wsl"
    EDITOR = "editor"  # A Remote-SSH window of VS Code or its family.


class Phase(StrEnum):
    """The phase of a lease. The `leases` package describes each one."""

    PENDING = "pending"  # It waits for its delay, its burst or a fresh read.
    SNOOZED = "snoozed"
    HELD = "held"  # It is due, but a mute, a quiet time or the like holds it back.
    SHOWN = "shown"
    QUIET = "quiet"  # It will not be shown unless the person asks.


class Running(StrEnum):
    """Whether a monitor is running, in the words that a status bar shows."""

    YES = "running"
    SUSPENDED = "suspended"
    NO = "no monitor"
    NO_DESKTOP = "no desktop"  # It runs, but the desktop that it was started on has ended.
    OUTDATED = "old monitor"  # It runs, but is of an earlier release.


class Instant(NamedTuple):
    """One reading of both clocks, in seconds since the epoch.

    Dates, such as those of an agent's records, go by the wall clock, which can be set. Durations go
    by the steady clock, which cannot. The two agree until the wall clock is set.
    """

    wall: float
    adjustment: float = 0.0  # How far the wall clock has been set since this process began.

    @property
    def steady(self) -> float:
        return self.wall - self.adjustment

    def earliest_since(self, start: "Instant") -> "Instant":
        """Returns the earliest date that a record written since `start` can have.

        That is `start`, moved back by as much as the wall clock has been set back since.
        """
        shift = min(0.0, self.adjustment - start.adjustment)
        return Instant(start.wall + shift, start.adjustment + shift)


class SessionRef(NamedTuple):
    host: str
    provider: str
    session: str


class Limit(NamedTuple):
    """The latest that is known of one window of an agent's usage."""

    host: str
    provider: str
    agent: str
    allowance: str  # The name of the allowance, or empty for the default one.
    window: int  # Seconds.
    used: float  # Percent.
    resets_at: float | None
    as_of: float

    def holds_at(self, now: float) -> bool:
        """False once the window has reset. Its usage is then unknown, and not zero."""
        return now < (self.resets_at or self.as_of + self.window)


class Hours(NamedTuple):
    """A stretch of every day, in minutes after midnight. It may run past midnight."""

    start: int
    end: int

    def holds(self, minute: float) -> bool:
        if self.start <= self.end:
            return self.start <= minute < self.end
        return minute >= self.start or minute < self.end

    def __str__(self) -> str:
        return "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in self)


class Severity(StrEnum):
    INFO = "info"  # No alert is lost, so the notice is only listed.
    WARNING = "warning"  # An alert may be lost. The notice is announced if the fault lasts.
    ERROR = "error"  # An alert may be lost. The notice is announced at once.


class Topic(StrEnum):
    """The part of the product that a notice is about."""

    SETTINGS = "settings"
    INSTALLATION = "installation"
    AGENT_FILES = "agent_files"
    AGENT_FORMAT = "agent_format"  # An agent is in use, and what it writes is not understood.
    PROVIDER = "provider"  # A provider failed to load.
    FILE_EVENTS = "file_events"
    CODEX_DAEMON = "codex_daemon"
    HOST = "host"
    NOTIFICATIONS = "notifications"
    ISLAND = "island"
    ANSWERS = "answers"
    SOUND = "sound"
    PHONE = "phone"
    SCRIPT = "script"
    LEDGER = "ledger"
    STATE_FOLDER = "state_folder"
    BUG = "bug"  # An exception in our own code.


class Notice(NamedTuple):
    """Something that is wrong. It ends when whoever posted it clears it, or when it expires."""

    topic: Topic
    severity: Severity
    cause: str
    cure: str
    subject: str = ""  # Which host, folder or script it is about, where a topic has several.
    expires_after: float | None = None  # Seconds, for a fault whose end nothing would report.

    @property
    def message(self) -> str:
        return f"{self.cause} {self.cure}".strip()
