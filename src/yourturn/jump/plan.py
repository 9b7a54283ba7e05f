"""The data types of a return: its target, and the plan of steps that leads there."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from yourturn.model import Process, Remote, Session
from yourturn.structs import replace
from yourturn.terms import LOCAL, Client, Driver, Liveness, SessionRef


class Precision(StrEnum):
    PANE = "pane"
    WINDOW = "window"
    APP = "app"
    LINK = "link"
    RESUME = "resume"
    NONE = "none"


class Target(Struct, frozen=True):
    """The fields of a session that a return needs."""

    host: str
    provider: str
    session: str
    project: str
    title: str = ""
    client: Client = Client.TERMINAL
    liveness: Liveness = Liveness.UNKNOWN
    process: Process | None = None
    profile: str = ""
    prompted_at: float = 0.0
    remote: Remote | None = None
    # The latest prompt time of any other session that the same terminal could be showing.
    other_prompted_at: float | None = None
    app_id: str = ""
    is_named: bool = True
    candidates: tuple[Process, ...] = ()
    shell: Process | None = None
    job: str = ""
    is_detached: bool = False
    in_daemon: bool = False
    has_dialog: bool = False
    is_contested: bool = False  # True if another session is bound to the same terminal processes.
    in_container: bool = False

    @property
    def name(self) -> str:
        """The title, or nothing if it may be a prompt, which no message should quote."""
        return self.title if self.is_named else ""

    @property
    def folder(self) -> str:
        """The project folder if it is local. A remote path must not pick a local window."""
        return self.project if self.host == LOCAL and not self.in_container else ""

    @classmethod
    def of(cls, s: Session, other_prompted_at: float | None = None) -> Target:
        return cls(
            *s.ref,
            s.project,
            s.title,
            s.client,
            s.liveness,
            s.process,
            s.profile,
            s.prompted_at,
            s.remote,
            other_prompted_at,
            s.app_id,
            s.is_named,
            s.candidates if s.liveness is Liveness.ALIVE or s.in_container else (),
            s.shell,
            s.job,
            s.is_detached,
            s.in_daemon,
            bool(s.need and s.need.dialog),
            in_container=s.in_container,
        )


class Targets:
    """Builds each session's `Target`, which also depends on sessions that share its terminal."""

    def __init__(self, sessions: Mapping[SessionRef, Session]) -> None:
        self._sessions = sessions
        self._terminal_keys: dict[SessionRef, object] = {}
        # The prompt time of each session, grouped by `_terminal_key`. No process tells the sessions
        # of one group apart.
        self._alike: defaultdict[object, dict[SessionRef, float]] = defaultdict(dict)
        self.update(sessions)

    def update(self, changed: Iterable[SessionRef]) -> None:
        for ref in changed:
            if old := self._terminal_keys.pop(ref, None):
                del self._alike[old][ref]
                if not self._alike[old]:
                    del self._alike[old]
            session = self._sessions.get(ref)
            if (
                session
                and session.liveness is not Liveness.ENDED
                and session.driver is Driver.PERSON
            ):
                self._terminal_keys[ref] = _terminal_key(session)
                self._alike[_terminal_key(session)][ref] = session.prompted_at

    def of(self, session: Session) -> Target:
        """Returns the session's target. A subagent gets the target of its parent."""
        session = self._sessions.get(session.ref._replace(session=session.parent or ""), session)
        alike, own = self._alike.get(_terminal_key(session), {}), session.ref
        other_prompted_at = max((at for ref, at in alike.items() if ref != own), default=None)
        others = (self._sessions.get(ref) for ref in alike if ref != own)
        is_contested = session.in_daemon and any(_share_terminal(session, each) for each in others)
        return replace(Target.of(session, other_prompted_at), is_contested=is_contested)


def _share_terminal(one: Session, other: Session | None) -> bool:
    own = {process.pid for process in one.candidates}
    return bool(own and other and own == {process.pid for process in other.candidates})


def _terminal_key(session: Session) -> object:
    # Each of a daemon's sessions has its own timestamp for the same terminal process, so only the
    # pid is compared.
    process = session.process.pid if session.process and session.in_daemon else session.process
    return session.host, session.provider, session.project, process


class Step(Struct, frozen=True):
    """One action of a plan.

    `run` waits for a program, and `launch` leaves it running. `script` writes `input` to a file and
    adds that file to the arguments. `select` starts no program: it asks a host to show a session,
    and `argv` names the host, the provider, the session and the login.
    """

    action: Literal["run", "launch", "script", "select"]
    argv: tuple[str, ...]
    input: str | None = None
    cwd: str | None = None
    env: tuple[tuple[str, str], ...] = ()


def run(*argv: str) -> Step:
    return Step("run", argv)


class Plan(Struct, frozen=True):
    precision: Precision
    label: str
    steps: tuple[Step, ...] = ()
    reason: str = ""  # Why the plan cannot be more precise.
    command: str = ""  # A command that the person can run instead.
    report: str = ""  # The message to show afterwards if the focus cannot be checked.
    caveat: str = ""  # Why even a focused terminal may be showing something else.
    focus_pid: int | None = None  # The process whose focus shows whether the return worked.
    remote_shell: int = 0  # If that process is an editor, the remote pid of the wanted terminal.
    exact: bool = False  # True if that focus also proves that the session is in view.
    app: str = ""  # On macOS, the bundle that must be in front for the session to be in view.
    # What holds the pane on a remote host, such as "tmux on build".
    remote_layer: str = ""

    def to_json(self) -> dict[str, object]:
        steps = [
            {name: value for name, value in (asdict(s) | {"env": dict(s.env)}).items() if value}
            for s in self.steps
        ]
        optional = {"reason": self.reason, "command": self.command}
        return {
            "precision": self.precision,
            "label": self.label,
            "steps": steps,
            **{name: value for name, value in optional.items() if value},
        }


def no_plan(reason: str, command: str = "") -> Plan:
    return Plan(Precision.NONE, "No way back", reason=reason, command=command)
