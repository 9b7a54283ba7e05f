"""Finds the runs of an agent among this machine's processes."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from yourturn.model import Ancestor, Process, Session
from yourturn.providers.program import Program, Role, is_called
from yourturn.scan.binding import ONE_SHOT_START, Run
from yourturn.structs import replace
from yourturn.system import containers, processes
from yourturn.terms import Driver, Instant, Liveness

_START_TOLERANCE = 2.0  # Seconds by which a process's start may be dated too late.


class Found(NamedTuple):
    run: Run
    role: Role
    lineage: tuple[Ancestor, ...]
    cwd: str  # Empty if the process's working folder cannot be read.
    container: str = ""  # The identity of the process's container, if it is in one.


class ProcessTable:
    """Lists the processes at most once for each reading of the clock."""

    def __init__(self) -> None:
        self._listed_at: Instant | None = None
        self._names: dict[int, list[str]] | None = None
        self._found: dict[Program, list[Found]] = {}
        self._contained: list[int] | None = None
        self._found_contained: dict[Program, list[Found]] = {}
        self._shared: dict[tuple[int, str], bool] = {}

    def runs_of(self, program: Program, now: Instant) -> list[Found]:
        if now is not self._listed_at:
            self.release()
            self._listed_at = now
        if program not in self._found:
            self._names = self._names or processes.names()
            own = [pid for pid, names in self._names.items() if program.is_among(names)]
            self._found[program] = _grouped(own, program)
        return self._found[program]

    def contained(self) -> list[int]:
        """Returns this user's pids in containers, which is quicker than listing every name."""
        if self._contained is None:
            self._contained = containers.contained()
        return self._contained

    def contained_runs(self, program: Program) -> list[Found]:
        if program not in self._found_contained:
            own = [pid for pid in self.contained() if program.is_among(processes.names_of(pid))]
            self._found_contained[program] = _grouped(own, program)
        return self._found_contained[program]

    def shares(self, pid: int, path: str) -> bool:
        if (pid, path) not in self._shared:
            self._shared[pid, path] = containers.shares(pid, path)
        return self._shared[pid, path]

    def release(self) -> None:
        self._names, self._found = None, {}
        self._contained, self._found_contained, self._shared = None, {}, {}


def is_agent(pid: int, program: Program) -> bool:
    """Whether `pid` is one of the agent's processes, and outside any container."""
    return program.is_among(processes.names_of(pid)) and not containers.container_of(pid)


def named(process: Process, program: Program) -> Found | None:
    """Returns the run of a process that the agent's files name, whatever its program's name."""
    details = processes.details(process.pid)
    return details and _found([process], details, program)


def candidate_runs(found: Iterable[Found], draft: Session, program: Program) -> list[Found]:
    """Returns the runs that could be running the session's latest turn."""
    roles = (Role.INTERACTIVE if draft.driver is Driver.PERSON else Role.HEADLESS, Role.SERVER)
    begun_by = (draft.prompted_at or draft.active_at) + _START_TOLERANCE
    possible = [each for each in found if each.role in roles and each.run.started_at <= begun_by]
    near = [each for each in possible if _is_near(each, draft, program)]
    # Servers and runs with an unknown folder may be working on any project. They keep a card up,
    # but count only if some run is in the project.
    others = [e for e in possible if e not in near and (e.role is Role.SERVER or not e.cwd)]
    return near and near + others


def one_shots(found: Sequence[Found], draft: Session, program: Program) -> list[Found]:
    """Returns the headless runs that began just before a turn that looks typed by a person.

    This is for a turn that no interactive run fits. Any server could have run it too, so there are
    none while a server runs.
    """
    if any(each.role is Role.SERVER for each in found):
        return []
    begun = (each for each in found if each.run.started_at > draft.prompted_at - ONE_SHOT_START)
    return candidate_runs(begun, replace(draft, driver=Driver.PROGRAM), program)


def may_use_daemon(own: Iterable[Found], table: Iterable[Found], program: Program) -> bool:
    """Whether a daemon runs that one of `own` may use. Another version's daemon does not count."""
    daemons = {each.lineage[0].exe for each in table if each.role is Role.DAEMON}
    users = (each.lineage[0] for each in own)
    return any(
        not program.is_standalone(user.argv) and (user.exe in daemons or "" in daemons)
        for user in users
    )


def sole_terminal(found: Iterable[Found], project: str, program: Program) -> Process | None:
    """The one run in a terminal that could be working in the project, if there is only one."""
    shown = [each for each in found if each.run.in_terminal]
    possible = [each for each in shown if not each.cwd or _is_in(each, project, program)]
    return possible[0].run.processes[0] if len(possible) == 1 and possible[0].cwd else None


def on_terminal(found: Iterable[Found], tty: str, named_at: float) -> list[Found]:
    """Returns the runs on `tty` that began by `named_at`, since tty numbers are reused."""
    names = (tty, containers.OWN_TERMINAL + tty)
    return [
        e for e in found if e.run.tty in names and e.run.started_at <= named_at + _START_TOLERANCE
    ]


def remaining(run: Run, *, needs_terminal: bool) -> Run | None:
    """Returns the run without its ended processes, or None if none is left.

    With `needs_terminal`, a process that lost its terminal has ended, as nobody can answer it.
    """
    left = tuple(p for p in run.processes if processes.liveness(p) is not Liveness.ENDED)
    if needs_terminal and run.tty:
        left = tuple(process for process in left if processes.tty(process.pid))
    return replace(run, processes=left) if left else None


def work_of(run: Run) -> float | None:
    counts = [processes.work(process.pid) for process in run.processes]
    return None if None in counts else sum(filter(None, counts))


def _is_near(found: Found, draft: Session, program: Program) -> bool:
    argv = found.lineage[0].argv
    # The run was started to resume the session.
    if any(word.endswith(draft.id) for word in argv[1:]):
        return True
    return _is_in(found, draft.project, program)


def _is_in(found: Found, project: str, program: Program) -> bool:
    folders = (os.path.join(found.cwd, each) for each in program.folders(found.lineage[0].argv))
    return bool(found.cwd and project) and _real(project) in map(_real, folders)


def _real(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def _role(process: Ancestor, program: Program) -> Role:
    is_editor = program.editor and is_called(process.name, program.editor)
    return Role.SERVER if is_editor else program.role(process.argv)


def _grouped(own: Sequence[int], program: Program) -> list[Found]:
    """Groups processes into runs. A launcher and its program are one run if on the same tty."""
    known = {pid: details for pid in own if (details := processes.details(pid)) and details.is_own}
    groups: dict[tuple[int, Role], list[processes.Details]] = {}
    for details in known.values():
        itself = details.lineage[0]
        around = [each for each in details.lineage if each.pid in known and each.tty == itself.tty]
        # An agent may start itself as a tool. Grouping by role keeps that a separate run.
        groups.setdefault((around[-1].pid, _role(itself, program)), []).append(details)
    found = []
    for group in groups.values():
        group.sort(key=lambda details: len(details.lineage), reverse=True)
        members = [processes.identify(details.lineage[0].pid) for details in group]
        found.append(_found(members, group[0], program, min(each.started_at for each in group)))
    return found


def _found(
    members: Sequence[Process], inner: processes.Details, program: Program, started_at: float = 0.0
) -> Found:
    itself, role = inner.lineage[0], _role(inner.lineage[0], program)
    in_terminal = role is Role.INTERACTIVE and bool(itself.tty or sys.platform == "win32")
    own = {process.pid for process in members}
    around = [each for each in inner.lineage if each.pid not in own and each.tty == itself.tty]
    # The outermost process on a tty holds it open. Without ttys, the nearest one must do.
    holder = (around[-1] if itself.tty else around[0]) if around and in_terminal else None
    shell = processes.identify(holder.pid) if holder else None
    run = Run(tuple(members), started_at or inner.started_at, itself.tty, in_terminal, shell)
    return Found(run, role, inner.lineage, inner.cwd, inner.container)
