"""Handles sessions that share a registry entry, as agents in two containers can have one pid.

In Claude Code 2.1.358, the later agent takes over `sessions/<pid>.json`. Both then write their
statuses into it, and their new ids after `/clear`, beside the pid and start time of the later one.
The first to exit deletes it, and the other writes no more. So such an entry is believed only when
it is new. From then on a session lives as long as its process does, its transcript says whether a
turn is running, and each dialog that the entry shows goes to the session whose call awaits it.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple

from yourturn.model import DetectionGap, Need, Process, Session
from yourturn.providers.contract import Claim, Entry, Evidence, Provider, Registry
from yourturn.scan import runs
from yourturn.scan.binding import LATE_RECORD_TOLERANCE, Binding
from yourturn.scan.placements import Placement, Placements
from yourturn.scan.runs import Found
from yourturn.structs import replace
from yourturn.system import containers, processes
from yourturn.terms import Liveness, State

# These times are in seconds.
# For this long, an entry is taken to name the session that its process began with.
_NEW_ENTRY_SECONDS = 10.0
_FASTEST_ANSWER = 0.5  # A call that begins sooner than this after a dialog was not waiting for it.
_CALL_TO_DIALOG = 1.5

_MAX_DIALOGS = 32
_DELETED = (
    "An agent with the same pid in another container has deleted its registry entry. Restart it, "
    "or share a separate folder with each container, and add those under [folders]."
)


class Dialog(NamedTuple):
    at: float
    pid: int  # The pid in the name of the registry entry.


class Turn(NamedTuple):
    """What is needed of a running turn to tell whether a dialog can belong to it."""

    pids: frozenset[int]
    call_at: float = inf  # When the turn's next call was made, if that call has not begun.
    ready_at: float = 0.0  # When that call became the next one to run.
    # The latest time at which a dialog can belong to that call. A subagent does not record a call's
    # start, so its call may be running after this.
    until: float = inf
    is_running: bool = False  # True if one of the turn's calls is running.


def owners(
    dialogs: Collection[Dialog], latest: Collection[Dialog], turns: Mapping[str, Turn]
) -> dict[str, Dialog]:
    """Returns each session's dialog. `latest` are the dialogs that the entries still show."""
    found: dict[str, Dialog] = {}
    for dialog in sorted(dialogs):
        free = {s: turn for s, turn in turns.items() if dialog.pid in turn.pids and s not in found}
        waiting = [s for s, turn in free.items() if turn.call_at <= dialog.at <= turn.until]
        if waiting:
            found[max(waiting, key=lambda s: min(free[s].ready_at, dialog.at))] = dialog
        elif dialog in latest and [turn.is_running for turn in free.values()] == [True]:
            # A running call can also open a dialog, such as a form.
            found[next(iter(free))] = dialog
    return found


class SharedEntries:
    def __init__(
        self,
        provider: Provider[Any],
        listed: Mapping[str, Session],
        placements: Placements,
        unreported: set[str],
    ) -> None:
        """The sessions that must be rebuilt are added to `unreported`."""
        self.unregistered: set[str] = set()  # The live sessions that have no reliable entry.
        self._unreported = unreported
        self._provider, self._listed, self._placements = provider, listed, placements
        self._stored = placements.stored
        self._can_collide = isinstance(provider.claims, Registry) and provider.claims.can_collide
        self._claims: Sequence[Claim] = ()
        self._shared = {p.process for p in self._stored.values() if p.is_shared and p.process}
        self._dialogs: dict[Dialog, Entry] = {}
        self._turns: dict[str, Turn] = {}
        self._owners: dict[str, Dialog] = {}

    def update(self, claims: Sequence[Claim], now: float) -> None:
        """Takes in `claims`, which must be all the claims that were made in containers."""
        if claims == self._claims or not self._can_collide:
            return
        old, self._claims = self._claims, claims
        for claim in claims:
            if not (claim.entry and claim.process):
                continue
            process, entry = claim.process, claim.entry
            if is_first := all(each.process != process for each in old):
                same_pid = set(self._placements.known_by(entry.process.pid, None)) - {process}
                self._share({process, *same_pid} if same_pid else set())
            is_own = process not in self._shared
            if claim.liveness is Liveness.ALIVE:
                if is_own or (
                    is_first and now < claim.made_at + _NEW_ENTRY_SECONDS and not self._has(process)
                ):
                    self._assign(claim.session, process, claim.made_at, now, entry.process)
                self._stored.setdefault(claim.session, Placement(now))
            dialog = _dialog_of(entry)
            if is_own:  # The entry is not shared, so the process's earlier dialogs have closed.
                self._dialogs = {d: e for d, e in self._dialogs.items() if d.pid != dialog.pid}
            if entry.dialog and (is_own or dialog not in _latest(old)):
                effective = entry if is_own else replace(entry, session="")
                self._dialogs = dict([*self._dialogs.items(), (dialog, effective)][-_MAX_DIALOGS:])
        self._unreported |= self.unregistered
        self._assign_dialogs()

    def check_liveness(self, sessions: Collection[str]) -> set[str]:
        """Returns those of `sessions` whose process has ended."""
        held = ((name, self._process_of(name)) for name in self.unregistered.intersection(sessions))
        return {name for name, process in held if process and not processes.is_alive(process)}

    def forget(self, session: str) -> None:
        self.unregistered.discard(session)
        if self._turns.pop(session, None):
            self._assign_dialogs()

    # Which process has a session.

    def amended(self, evidence: Evidence[Any], now: float) -> Evidence[Any]:
        """Drops a claim that may be another session's, and adds one if a live process has none."""
        name, claim = evidence.id, evidence.claim
        self.unregistered.discard(name)
        is_sure = claim and claim.process and claim.process not in self._shared
        if not self._can_collide or (claim and is_sure and claim.liveness is Liveness.ALIVE):
            return evidence
        if process := self._process_of(name):
            if processes.is_alive(process):
                self.unregistered.add(name)
                claim = Claim(name, Liveness.ALIVE, self._stored[name].started_at, None, process)
                return replace(evidence, claim=claim, unclaimed=False)
            self._leave(name, max(now, evidence.digest.active_at))
        if not claim or claim.process not in self._shared:
            return evidence
        # The entry of a process that was killed is kept, as it shows a crash.
        was_own = name in self._stored and self._stored[name].process == claim.process
        was_killed = was_own and claim.liveness is Liveness.ENDED
        return evidence if was_killed else replace(evidence, claim=None, unclaimed=True)

    def candidates(self, draft: Session, evidence: Evidence[Any]) -> list[Found]:
        """For a session that seems to have ended, the agents that may run it unregistered."""
        placement = self._stored.get(draft.id)
        has_ended = draft.liveness is Liveness.ENDED
        if not (self._can_collide and has_ended and (evidence.unclaimed or placement)):
            return []
        has_left = placement and draft.active_at < placement.left_at + LATE_RECORD_TOLERANCE
        if has_left or self._process_of(draft.id):
            return []
        alone = (claim.process for claim in self._claims if claim.process not in self._shared)
        registered = {process.pid for process in alone if process}
        agents = [
            each
            for each in self._placements.agents()
            if all(containers.inner_pid(p.pid) != p.pid for p in each.run.processes)
            if registered.isdisjoint(process.pid for process in each.run.processes)
        ]
        if found := runs.candidate_runs(agents, draft, self._provider.program):
            self.unregistered.add(draft.id)
        return found

    def resolve_candidate(self, session: str, binding: Binding, now: float) -> None:
        """Assigns the session to its process, once only one candidate is left."""
        if binding.is_proven and len(binding.runs) == 1:
            run = binding.runs[0]
            process = Process(run.processes[0].pid, run.processes[0].start_ticks)
            self._assign(session, process, run.started_at, now, None)

    def trusts_title(self, session: str, *, has_worked: bool) -> bool:
        """Whether a dialog in the session's title can be believed.

        In tmux, Claude Code 2.1.358 always has the title that elsewhere means a dialog. So a title
        counts only once it has shown the process working. A dialog can open before the turn's title
        is first read, so earlier turns count too.
        """
        if session not in self.unregistered:
            return True
        if not (process := self._process_of(session)):
            return has_worked
        if has_worked:
            self._stored[session] = replace(self._stored[session], has_live_title=True)
        return any(each.has_live_title for each in self._stored.values() if each.process == process)

    def _process_of(self, session: str) -> Process | None:
        placement = self._stored.get(session)
        return placement.process if placement and not placement.left_at else None

    def _has(self, process: Process) -> list[str]:
        return [name for name in self._stored if self._process_of(name) == process]

    def _assign(
        self, session: str, process: Process, started_at: float, now: float, named: Process | None
    ) -> None:
        if (earlier := self._has(process)) == [session]:
            return
        for name in earlier:
            self._leave(name, now)
        old, is_shared = self._stored.get(session) or Placement(now), process in self._shared
        self._stored[session] = Placement(
            now, old.folder, old.project, process, named, started_at, is_shared
        )
        self._unreported.update((session, *earlier))

    def _leave(self, session: str, at: float) -> None:
        self._stored[session] = replace(self._stored[session], left_at=at, dialog=None)

    def _share(self, same_pid: set[Process]) -> None:
        self._shared |= same_pid
        for name in (name for process in same_pid for name in self._has(process)):
            self._stored[name] = replace(self._stored[name], is_shared=True)
            self._unreported.add(name)

    # Which session has a dialog.

    def with_dialog(
        self, draft: Session, evidence: Evidence[Any], candidates: Sequence[Found], now: float
    ) -> Session:
        if draft.id not in self.unregistered:
            self.forget(draft.id)
            return draft
        process = self._process_of(draft.id)
        own = [process] if process else [p for each in candidates for p in each.run.processes]
        pids = frozenset(containers.inner_pid(each.pid) for each in own)
        turn = self._turn_of(draft, pids)
        self._note_turn(draft.id, turn, now)
        draft = replace(draft, detection_gaps=self._detection_gaps(draft, pids))
        placement = self._stored.setdefault(draft.id, Placement(now))
        need, effective = None, {dialog.at for dialog in self._dialogs}
        earlier = (
            placement.dialog if placement.dialog and placement.dialog.at not in effective else None
        )
        if turn and (dialog := self._owners.get(draft.id)):
            need = self._need_of(self._dialogs[dialog], evidence, placement)
            need = need and replace(need, answer_unseen=turn.until < inf)
        elif turn and earlier and placement.call_at == turn.call_at:
            # An earlier monitor saw the dialog open, and the entry has been overwritten since.
            said = draft.need or next(iter(draft.calls), None)
            options = draft.need.options if draft.need else ()
            need = replace(earlier, preview=said.preview if said else "", options=options)
        kept = replace(placement, dialog=None, call_at=0.0)
        if need and turn and turn.call_at < inf:
            kept = replace(kept, dialog=replace(need, preview="", options=()), call_at=turn.call_at)
        self._stored[draft.id] = kept
        return replace(draft, need=need, need_deferred_until=0.0) if need else draft

    def _need_of(self, entry: Entry, evidence: Evidence[Any], placement: Placement) -> Need | None:
        claim = Claim(evidence.id, Liveness.ALIVE, placement.started_at, entry)
        read = self._provider.read(replace(evidence, claim=claim))
        if not (read and (need := read.need) and need.dialog):
            return None
        if placement.dialog and placement.dialog.at == need.at:
            return replace(need, turn=placement.dialog.turn)
        # The dialog may have been assigned to another session until this call was written. A turn
        # id of its own keeps this need from being taken for a copy of that one.
        return need if entry.session == evidence.id else replace(need, turn=evidence.id[-36:])

    def _detection_gaps(self, draft: Session, pids: frozenset[int]) -> tuple[DetectionGap, ...]:
        """Corrects the provider's detection gaps, since it does not know why no status came."""
        entries = [c.entry for c in self._claims if c.entry and c.entry.process.pid in pids]
        if any(entry.state for entry in entries):
            return tuple(each for each in draft.detection_gaps if not each.is_in_title)
        return tuple(replace(each, cure=_DELETED) for each in draft.detection_gaps)

    def _turn_of(self, draft: Session, pids: frozenset[int]) -> Turn | None:
        if draft.need and draft.need.dialog:  # The transcript shows a question without any entry.
            return Turn(pids, draft.need.at, draft.need.at)
        if draft.calls and not (draft.activity and draft.activity.runs):
            return Turn(pids, draft.calls[0].at, draft.active_at)
        children = (each for each in self._listed.values() if each.parent == draft.id)
        if at := max((call.at for child in children for call in child.calls), default=0.0):
            return Turn(pids, at, at, at + _CALL_TO_DIALOG)
        is_running = bool(draft.activity and draft.activity.runs)
        return Turn(pids, is_running=is_running) if draft.state is State.WORKING else None

    def _note_turn(self, session: str, turn: Turn | None, now: float) -> None:
        old, dialog = self._turns.pop(session, None), self._owners.get(session)
        if turn:
            self._turns[session] = turn
        has_gone_on = old and old.call_at < inf and not (turn and turn.call_at == old.call_at)
        if dialog and has_gone_on and now > dialog.at + _FASTEST_ANSWER:
            self._dialogs.pop(dialog, None)
        self._assign_dialogs()
        self._unreported.discard(session)

    def _assign_dialogs(self) -> None:
        old, self._owners = self._owners, owners(self._dialogs, _latest(self._claims), self._turns)
        self._unreported.update(name for name, _ in old.items() ^ self._owners.items())


def _dialog_of(entry: Entry) -> Dialog:
    return Dialog(entry.since, entry.process.pid)


def _latest(claims: Sequence[Claim]) -> set[Dialog]:
    return {_dialog_of(claim.entry) for claim in claims if claim.entry and claim.entry.dialog}
