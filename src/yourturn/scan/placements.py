"""Tracks which sessions run in containers, and maps their pids and projects to this machine's."""

from __future__ import annotations

from collections.abc import MutableMapping, Sequence
from typing import Any

from msgspec import Struct

from yourturn.model import Need, Process, Session
from yourturn.providers.contract import Claim, Provider
from yourturn.providers.program import Program
from yourturn.scan import runs
from yourturn.scan.binding import Binding
from yourturn.scan.runs import Found, ProcessTable
from yourturn.structs import replace
from yourturn.system import containers, pids, processes
from yourturn.terms import Liveness

# This domain marks a pid that matches an agent in each of several containers.
_UNDECIDED = "linux:container:pid:[0]"
# Seconds for which a session's placement or binding is kept after it was last seen.
KEPT_FOR = 7 * 86_400.0


class Placement(Struct, frozen=True, omit_defaults=True):
    """Records that a session is in a container.

    It is stored, since nothing else shows that once the session has ended.
    """

    seen_at: float
    folder: str = ""  # The project's path inside the container.
    project: str = ""  # The project's path on this machine, if the folder is shared.
    process: Process | None = None
    named: Process | None = None  # The same process, as its registry entry names it.
    # The remaining fields are used by `shared_entries.py`.
    started_at: float = 0.0
    is_shared: bool = False  # True if another container's agent has written to the same entry.
    # True if the title of the process's terminal has shown it working.
    has_live_title: bool = False
    left_at: float = 0.0  # When the process ended, or went on to another session.
    dialog: Need | None = None  # The open dialog, without its preview and options.
    call_at: float = 0.0  # When the call that the dialog is about was made.


class Placements:
    def __init__(
        self,
        provider: Provider[Any],
        transcripts: str,
        table: ProcessTable,
        stored: MutableMapping[str, Placement],
    ) -> None:
        self.stored = stored
        self._program, self._transcripts, self._table = known_as(provider), transcripts, table
        # By session, the inputs from which its project was last mapped, so that it is done once.
        self._mapped: dict[str, object] = {}

    def agents(self) -> list[Found]:
        """The agent's runs in the containers that share this profile."""
        return [each for each in self._table.contained_runs(self._program) if self.can_write(each)]

    def can_write(self, found: Found) -> bool:
        """Whether the run can write to this profile. One that cannot be inspected counts too."""
        is_hidden = found.container and found.cwd
        return not is_hidden or self._table.shares(found.lineage[0].pid, self._transcripts)

    def known_by(self, pid: int, started_by: float | None) -> list[Process]:
        """Returns the agents that have `pid` inside a container and started by `started_by`."""
        members = (process for found in self.agents() for process in found.run.processes)
        return [
            Process(each.pid, each.start_ticks)
            for each in members
            if containers.inner_pid(each.pid) == pid
            if processes.liveness(Process(each.pid, started_by=started_by)) is Liveness.ALIVE
        ]

    def pids_for(self, pid: int, started_by: float | None) -> list[int]:
        """Returns the live processes that an agent may mean by `pid`, here or in a container."""
        inside = [process.pid for process in self.known_by(pid, started_by)] if pid else []
        is_here = pid and processes.is_alive(Process(pid, started_by=started_by))
        if is_here and (not inside or runs.is_agent(pid, self._program)):
            return list(dict.fromkeys([pid, *inside]))
        return inside

    def locate(self, named: Process) -> Process:
        """The process that an agent's files name, under our pid for it if that can be found."""
        if processes.is_local(named.domain) and (
            named.domain or (named.start_ticks and named.start_ticks == pids.start_ticks(named.pid))
        ):
            return named
        if known := next((p.process for p in self.stored.values() if p.named == named), None):
            return known
        if named.start_ticks:
            fitting = [
                Process(pid, named.start_ticks)
                for pid in self._table.contained()
                if pids.start_ticks(pid) == named.start_ticks
                if containers.inner_pid(pid) == named.pid
                if not named.domain or named.domain.endswith(containers.pid_namespace(pid))
            ]
        else:
            fitting = self.known_by(named.pid, named.started_by)
            if fitting and runs.is_agent(named.pid, self._program):
                return named
        if len(fitting) > 1:
            return replace(named, domain=_UNDECIDED)
        return fitting[0] if fitting else named

    def folder_of(self, session: Session) -> str:
        """Returns the session's project as its agent names it, which differs in a container."""
        placement = self.stored.get(session.id)
        return placement.folder if placement else session.project

    def placed(
        self, session: Session, claim: Claim | None, binding: Binding | None, now: float
    ) -> Session:
        """Marks a session that is in a container, and maps its project to this machine's path."""
        if claim and claim.process and claim.liveness is Liveness.ALIVE:
            self._note(session, [claim.process], now, is_proven=True)
            if claim.entry and is_contained(claim) and (known := self.stored.get(session.id)):
                named = claim.entry.process
                self.stored[session.id] = replace(known, process=claim.process, named=named)
        elif binding and (own := [run.processes[0] for run in binding.runs]):
            self._note(session, own, now, is_proven=binding.is_proven)
        elif claim and is_contained(claim) and session.id not in self.stored:
            self.stored[session.id] = Placement(now)
        if not (placement := self.stored.get(session.id) or self.stored.get(session.parent or "")):
            return session
        here = placement.project if placement.folder == session.project else ""
        project = here or session.project
        return replace(session, project=project, in_container=True, is_project_foreign=not here)

    def forget(self, session: str) -> None:
        self._mapped.pop(session, None)

    def _note(
        self, session: Session, own: Sequence[Process], now: float, *, is_proven: bool
    ) -> None:
        key = (*own, session.project, is_proven)
        if self._mapped.get(session.id) == key:
            return
        self._mapped[session.id] = key
        found = [containers.container_of(process.pid) for process in own]
        if not any(found):
            is_moved = session.id in self.stored and is_proven and None not in found
            # The person has resumed the session outside the container.
            if is_moved and runs.is_agent(own[0].pid, self._program):
                del self.stored[session.id]
            return
        names = {
            containers.path_here(process.pid, session.project) if container else session.project
            for process, container in zip(own, found, strict=True)
        }
        for name, each in list(self.stored.items()):
            if each.seen_at < now - KEPT_FOR and name not in self._mapped:
                del self.stored[name]
        old = self.stored.get(session.id) or Placement(now)
        here = names.pop() if len(names) == 1 else ""
        here = here or (old.project if old.folder == session.project else "")
        self.stored[session.id] = replace(old, seen_at=now, folder=session.project, project=here)


def known_as(provider: Provider[Any]) -> Program:
    """Returns the provider's program, with its resume command as the name if it has none.

    An agent whose entries identify its processes is otherwise never sought by name.
    """
    program = provider.program
    return program if program.name else replace(program, name=provider.return_methods.resume("")[0])


def is_contained(claim: Claim) -> bool:
    """Whether the claim's entry names a process by a container's pid."""
    if not claim.entry:
        return False
    named = claim.entry.process
    return claim.process != named or processes.is_container(named.domain)
