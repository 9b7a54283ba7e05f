"""Pure rules for which process runs a session's latest turn, and what that means for it.

A session is bound again at each turn, since a resume moves it to another process. While several
runs could be the session's, all are kept, and the session ends only when the last of them has.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct, field

from yourturn.model import CRASH, Need, Process, Session
from yourturn.providers.titles import Title, TitleState
from yourturn.structs import replace
from yourturn.terms import Driver, Liveness, NeedKind, State

# In twelve measured turns, the process that ran the turn wrote at least ten times as much as its
# neighbour, even while someone typed there.
_WORK_RATIO = 5
_NAME_IN_TITLE = 24  # Characters that are compared, since agents shorten a longer name.

# These times are in seconds.
_STARTUP_SECONDS = 10.0  # A new process works hard for this long, even without a turn.
# A process that runs only one turn starts and exits within these times of that turn.
ONE_SHOT_START, _ONE_SHOT_EXIT = 30.0, 2.0
LATE_RECORD_TOLERANCE = 1.0  # A process's own records may be dated this long after its exit.
_CRASHED = "Its turn was cut short. Resume the session to go on."


class Run(Struct, frozen=True, omit_defaults=True):
    """One start of an agent: its process, and then any launchers around that."""

    processes: tuple[Process, ...]
    started_at: float = 0.0
    tty: str = ""
    in_terminal: bool = False  # This is separate from `tty`, as Windows has terminals but no tty.
    shell: Process | None = None  # The process that keeps the terminal open after the agent exits.
    work: float | None = None  # The run's total of `processes.work` when the turn began.


class Binding(Struct, frozen=True, omit_defaults=True, rename={"recorded_pids": "named"}):
    prompted_at: float
    bound_at: float
    recorded_pids: str = ""  # The processes that the agent's files named, kept to detect a change.
    runs: tuple[Run, ...] = ()  # The runs that have not ended.
    # True if the run holds the session's claim, which then decides liveness.
    is_claimed: bool = False
    is_proven: bool = False  # True if the agent named the run, or the run was seen during the turn.
    has_daemon: bool = False  # True if a daemon runs the turn, and the runs only display it.
    daemon: Process | None = None
    in_editor: bool = False
    # True if the command line shows a headless run, though the files do not.
    is_headless: bool = False
    was_busy: bool = False  # True if the session was working or in a dialog when last seen alive.
    is_contested: bool = False  # True if another session in the same folder was working meanwhile.
    sole_since: float = 0.0  # When the other runs had all ended, and left only one.
    ended_at: float = 0.0  # When the last run ended.
    shell: Process | None = None  # The last run's shell, while its terminal stays open.
    has_crashed: bool = False
    left_at: float = 0.0  # When the terminal switched to another session.
    title: Title = field(default_factory=Title)

    @property
    def terminal(self) -> Process | None:
        """The process whose terminal shows the session, if there is only one candidate."""
        is_sole = len(self.runs) == 1 and self.runs[0].in_terminal
        return self.runs[0].processes[0] if is_sole else None

    def is_outdated(self, draft: Session) -> bool:
        """Whether another turn has begun, or this one goes on in a process that is not bound."""
        if self.ended_at and draft.active_at > self.ended_at + LATE_RECORD_TOLERANCE:
            return True
        # Some agents give a prompt a new timestamp once they have answered it.
        is_later = draft.prompted_at > self.bound_at or not self.was_busy
        return draft.prompted_at != self.prompted_at and is_later

    def with_runs(self, runs: Sequence[Run], now: float) -> Binding:
        """Returns the binding with only `runs` left, marked as ended if the last has gone."""
        if len(runs) == 1 < len(self.runs):
            return replace(self, runs=tuple(runs), sole_since=now)
        if runs or not self.runs:
            return replace(self, runs=tuple(runs))
        shell = self.runs[0].shell if len(self.runs) == 1 and self.is_proven else None
        return replace(self, runs=(), ended_at=now, shell=shell)


def is_busy(session: Session) -> bool:
    return session.need.dialog if session.need else session.state is State.WORKING


def by_work(binding: Binding, totals: Sequence[float | None], idle: float) -> Sequence[Run]:
    """Returns the runs that worked during the turn, given each run's total work at its end.

    A very short turn may be over before it is first measured. Then no run has done more than the
    `idle` work that any might do, and all are kept.
    """
    pairs = list(zip(binding.runs, totals, strict=True))
    done = [now - run.work for run, now in pairs if now is not None and run.work is not None]
    if binding.is_contested or len(done) < len(pairs):
        return binding.runs
    pairs_done = list(zip(binding.runs, done, strict=True))
    after_startup = (
        work for run, work in pairs_done if run.started_at < binding.bound_at - _STARTUP_SECONDS
    )
    most = max(after_startup, default=0.0)
    return [run for run, work in pairs_done if most <= idle or work * _WORK_RATIO >= most]


def by_title(binding: Binding, shown: Sequence[TitleState | None]) -> Sequence[Run]:
    """Returns the runs that may be working on the turn, given what each one's title shows."""
    pairs = zip(binding.runs, shown, strict=True)
    kept = [run for run, state in pairs if state is not TitleState.IDLE]
    if not binding.is_contested and {TitleState.WORKING, TitleState.DIALOG}.intersection(shown):
        # A terminal shows the turn, so no server is running it.
        kept = [run for run in kept if run.in_terminal]
    return kept or binding.runs


def by_name(
    runs: Sequence[Run], titles: Sequence[str | None], name: str, other_names: Sequence[str]
) -> Sequence[Run]:
    """Drops the runs whose known title lacks the session's name, if another title has it.

    If another session's name reads the same, the title that has it may be that session's.
    """
    pairs, start = list(zip(runs, titles, strict=True)), name[:_NAME_IN_TITLE]
    is_shared = any(start in other for other in other_names)
    if is_shared or not any(title and start in title for title in titles):
        return runs
    return [run for run, title in pairs if not title or start in title]


def all_show_dialogs(shown: Sequence[TitleState | None], busy: Sequence[Session]) -> bool:
    """Whether the terminals show a dialog for every busy session that could have one."""
    busy_terminals = sum(state is not TitleState.IDLE for state in shown)
    possible_dialogs = sum(bool(session.calls or session.need) for session in busy)
    return busy_terminals <= len(busy) and shown.count(TitleState.DIALOG) >= possible_dialogs


def is_one_shot(run: Run, draft: Session, now: float) -> bool:
    """Whether a run that has just ended was started for this turn alone.

    `pi -p` runs like that, and nothing else shows that it is headless.
    """
    is_just_over = draft.need and not draft.need.dialog and now < draft.need.at + _ONE_SHOT_EXIT
    return bool(is_just_over) and run.started_at > draft.prompted_at - ONE_SHOT_START


def apply_binding(draft: Session, binding: Binding) -> Session:
    """Returns the draft with the binding's liveness and processes.

    If the terminal has switched to another session, the need of a finished turn is dropped.
    """
    if binding.is_headless:
        draft = replace(draft, driver=Driver.PROGRAM)
    if draft.liveness is Liveness.ENDED:
        return draft
    draft = replace(draft, in_daemon=binding.has_daemon, daemon=binding.daemon)
    if binding.ended_at and not binding.is_claimed:
        goes_on = binding.has_daemon and is_busy(draft)
        return draft if goes_on else replace(draft, liveness=Liveness.ENDED)
    candidates = tuple(process for run in binding.runs for process in run.processes)
    draft = replace(draft, candidates=candidates)
    if max(binding.left_at, binding.title.left_at) > draft.active_at and not is_busy(draft):
        draft = replace(draft, need=None)
        if not binding.recorded_pids or binding.has_daemon:
            return replace(draft, candidates=())
    if binding.is_claimed or not (binding.is_proven and binding.runs):
        return draft
    process = binding.runs[0].processes[0] if len(binding.runs) == 1 else draft.process
    return replace(draft, liveness=Liveness.ALIVE, process=process)


def crashed(session: Session, draft: Session, binding: Binding) -> Session:
    """Gives the session an error need if its agent died in the middle of a turn.

    Call this only for an agent that records an orderly exit and has not recorded one.
    """
    has_died = session.liveness is Liveness.ENDED and binding.ended_at and not binding.has_daemon
    was_cut_short = binding.was_busy and is_busy(draft) and session.driver is Driver.PERSON
    if not (has_died and was_cut_short and binding.shell):
        return session
    at = binding.ended_at
    need = Need(
        NeedKind.ERROR, f"{session.id[-36:]} {at:.3f}", at, CRASH, _CRASHED, answer_unseen=True
    )
    return replace(session, state=State.WAITING, since=at, need=need, shell=binding.shell)
