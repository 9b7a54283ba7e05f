"""Decides whether a session is alive, and in which process and terminal it runs.

A claim answers that directly. Otherwise the session is bound to the process that the agent's files
name, or else to the processes with the agent's name in the session's folder. `binding.py` has the
rules.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, MutableMapping, Sequence
from math import inf
from typing import Any, NamedTuple

from yourturn.model import Process, Session
from yourturn.providers import PROVIDERS, editors, titles
from yourturn.providers.contract import Claim, Evidence, Owner, Provider, SessionOpened
from yourturn.providers.finalize import finalize
from yourturn.providers.program import Role
from yourturn.providers.titles import Title, TitlePatterns, TitleReading, TitleState
from yourturn.scan import binding as rules
from yourturn.scan import runs
from yourturn.scan.binding import Binding, Run
from yourturn.scan.placements import Placements
from yourturn.scan.runs import Found, ProcessTable
from yourturn.scan.shared_entries import SharedEntries
from yourturn.structs import replace
from yourturn.system import containers, processes
from yourturn.terms import Client, Driver, Instant, Liveness, State

# These times are in seconds.
_JUST_WRITTEN = 1.0  # The process that wrote a record is taken to exist for this long after.
_JUST_PROMPTED = 10.0
_JUST_OPENED = 5.0  # The terminal that opened a session is taken to exist for this long after.
# An editor's run is matched to a session only this soon after the session was last active.
_EDITOR_RUN_SECONDS = 20 * 60.0
_TITLE_LAG = 0.5
_CONFIRMED_AFTER = 3.0  # A dialog that `_shared_title` inferred counts as sure after this long.
_AMBIGUOUS_TITLE_INTERVAL = 1.0  # The time between readings of titles that may tell runs apart.

_MAX_OPENINGS = 256


class TitleRequest(NamedTuple):
    pids: tuple[int, ...]
    interval: float  # Seconds between readings.
    may_leave: bool  # True if a reading may end the card, so readings go on while there is one.


class SharedContext(NamedTuple):
    """What every profile shares."""

    table: ProcessTable
    titles: Mapping[int, TitleReading]  # The latest reading, by pid.


class LivenessTracker:
    def __init__(
        self,
        provider: Provider[Any],
        listed: Mapping[str, Session],
        context: SharedContext,
        stored: MutableMapping[str, Binding],
        placements: Placements,
    ) -> None:
        """`stored` gets the bindings that a later monitor could not work out again."""
        self.title_requests: dict[str, TitleRequest] = {}
        # Sessions to rebuild, because another session has changed their binding.
        self.unreported: set[str] = set()
        self._provider, self._listed, self._context = provider, listed, context
        self._stored, self._placements = stored, placements
        self._shared = SharedEntries(provider, listed, placements, self.unreported)
        self._bindings: dict[str, Binding] = {}
        # A cache, so that each process is inspected only once.
        self._named: dict[Process, Found | None] = {}
        # By session and opening, the pid of its terminal, or 0 if that is unclear.
        self._openings: dict[tuple[str, SessionOpened], int] = {}

    def note_contained(self, claims: Sequence[Claim], now: Instant) -> set[str]:
        """Takes the claims that were made in containers. Returns the sessions that they change."""
        self._shared.update(claims, now.wall)
        changed = set(self.unreported)
        self.unreported.clear()
        return changed

    def finalize(self, evidence: Evidence[Any], now: Instant) -> Session | None:
        """Builds a session from its evidence, its processes and their titles."""
        evidence = self._shared.amended(evidence, now.wall)
        if not (session := self._finalized(evidence, now)):
            return None
        binding = self._bindings.get(session.id)
        return self._placements.placed(session, evidence.claim, binding, now.wall)

    def _finalized(self, evidence: Evidence[Any], now: Instant) -> Session | None:
        if self._provider.opening and (opening := self._provider.opening(evidence)):
            self._note_opening(evidence.id, opening, now)
        old = self._bindings.get(evidence.id) or self._restored(evidence.id, now)
        if old:
            evidence = replace(evidence, in_editor=old.in_editor, ended_at=old.ended_at)
        if not (draft := self._provider.read(evidence)):
            return None
        if unregistered := self._shared.candidates(draft, evidence):
            evidence = replace(evidence, claim=None, unclaimed=False)
            draft = self._provider.read(evidence) or draft
        draft = self._shared.with_dialog(draft, evidence, unregistered, now.wall)
        binding = self._bound(old, draft, evidence, unregistered, now)
        if binding and unregistered:
            self._shared.resolve_candidate(draft.id, binding, now.wall)
        if bool(binding and binding.in_editor) != evidence.in_editor:
            evidence = replace(evidence, in_editor=not evidence.in_editor)
            draft = self._provider.read(evidence) or draft
        draft = replace(draft, process=evidence.claim.process if evidence.claim else None)
        self.title_requests.pop(draft.id, None)
        if not binding:
            self._bindings.pop(draft.id, None)
            self._stored.pop(draft.id, None)
            return finalize(draft, evidence)

        binding, titled = self._with_title(self._past_openings(binding, draft.id), draft, evidence)
        session = finalize(rules.apply_binding(titled, binding), evidence)
        has_exited = self._provider.has_exited
        # A leftover claim may belong to an earlier process that crashed, and not to this one.
        holder = evidence.claim and evidence.claim.process
        is_own = not binding.is_claimed or (holder and str(holder.pid) == binding.recorded_pids)
        if binding.has_crashed or (has_exited and is_own and not has_exited(evidence)):
            session = rules.crashed(session, draft, binding)
            # Remember the crash, as the agent's next start may delete the files that show it.
            is_sure = bool(session.shell) and now.wall > binding.ended_at + _JUST_WRITTEN
            binding = replace(binding, has_crashed=binding.has_crashed or is_sure)
        if session.liveness is not Liveness.ENDED:
            binding = replace(binding, was_busy=rules.is_busy(session))
        self._keep(draft.id, binding)
        return session

    def check_liveness(self, sessions: Collection[str], now: Instant) -> set[str]:
        """Checks the sessions' processes, and returns the sessions for which anything changed."""
        changed = self._shared.check_liveness(sessions)
        for name in sessions:
            if (old := self._bindings.get(name)) and old != (new := self._tested(old, name, now)):
                self._keep(name, new)
                changed.add(name)
        return changed

    def forget(self, session: str) -> None:
        # A session with no binding may not have been read yet, so its stored binding stays.
        if self._bindings.pop(session, None):
            self._stored.pop(session, None)
        self.title_requests.pop(session, None)
        self._shared.forget(session)
        self._placements.forget(session)

    def _keep(self, session: str, binding: Binding) -> None:
        self._bindings[session] = binding
        is_lasting = binding.shell or binding.title.dialogs or binding.left_at
        if is_lasting or (binding.is_proven and not binding.is_claimed):
            if self._stored.get(session) != binding:
                self._stored[session] = binding
        elif session in self._stored:
            del self._stored[session]

    def _restored(self, session: str, now: Instant) -> Binding | None:
        if not (stored := self._stored.get(session)):
            return None
        # An exit while no monitor ran must not count as a crash. Dropping the shell prevents that.
        tested = self._tested(stored, session, now)
        return tested if stored.ended_at else replace(tested, shell=None)

    def _tested(self, binding: Binding, session: str, now: Instant) -> Binding:
        if binding.daemon and processes.liveness(binding.daemon) is Liveness.ENDED:
            return replace(binding, runs=(), has_daemon=False, daemon=None, ended_at=now.wall)
        left = [runs.remaining(run, needs_terminal=not binding.is_claimed) for run in binding.runs]
        ended = [run for run, rest in zip(binding.runs, left, strict=True) if not rest]
        listed = self._listed.get(session)
        if listed and any(rules.is_one_shot(run, listed, now.wall) for run in ended):
            left = []
        binding = binding.with_runs([run for run in left if run], now.wall)
        if binding.shell and not runs.remaining(Run((binding.shell,)), needs_terminal=False):
            return replace(binding, shell=None)
        return binding

    # Binding.

    def _bound(
        self,
        old: Binding | None,
        draft: Session,
        evidence: Evidence[Any],
        unregistered: Sequence[Found],
        now: Instant,
    ) -> Binding | None:
        if draft.driver is Driver.PARENT or draft.client is not Client.TERMINAL:
            return None
        if draft.liveness is Liveness.ENDED:
            return old and self._tested(old, draft.id, now)
        claim = evidence.claim
        if claim and claim.liveness is not Liveness.ALIVE:
            # The claim's process is out of sight, so no visible process is the session's.
            return None
        owners = list(self._provider.owners(evidence)) if self._provider.owners else []
        recorded = claim.process.pid if claim and claim.process else [each[:2] for each in owners]
        is_live = 0 <= evidence.now - draft.active_at < _JUST_WRITTEN or (
            rules.is_busy(draft) and 0 <= evidence.now - draft.prompted_at < _JUST_PROMPTED
        )
        if old and not old.is_outdated(draft) and (old.is_proven or not is_live):
            if old.recorded_pids == str(recorded or "") and not (old.is_claimed and old.ended_at):
                return self._narrowed(replace(old, prompted_at=draft.prompted_at), draft)
        elif not (self._provider.program.name or unregistered or self._needs_claimed_run(draft)):
            return None

        new = Binding(draft.prompted_at, max(now.wall, draft.prompted_at), str(recorded or ""))
        if claim and claim.process:
            new = self._by_name(new, [self._inspect(claim.process)], draft, is_claimed=True)
        elif owners:
            new = self._by_owners(new, owners, draft, now)
        if not new.runs and (unregistered or self._provider.program.name):
            table = unregistered or self._beside(new.daemon, now)
            new = self._by_folder(new, table, draft, now, is_live=is_live, is_claimed=bool(claim))
        if not new.runs and old and old.ended_at and not old.is_outdated(draft):
            # No other process has resumed the session.
            return replace(old, recorded_pids=new.recorded_pids)
        if new.is_proven and draft.driver is Driver.PERSON:
            self._leave_others(new, draft)
        return new

    def _runs(self, now: Instant) -> list[Found]:
        """The agent's runs, without those in containers that keep their sessions elsewhere."""
        found = self._context.table.runs_of(self._provider.program, now)
        return list(filter(self._placements.can_write, found))

    def _beside(self, daemon: Process | None, now: Instant) -> list[Found]:
        """Returns the runs that `daemon` can serve. In a container, it serves only those there."""
        container = daemon and containers.container_of(daemon.pid)
        return [each for each in self._runs(now) if not container or each.container == container]

    def _needs_claimed_run(self, draft: Session) -> bool:
        """Whether the claim's process is worth inspecting. For an idle session it is not."""
        return draft.driver is Driver.PROGRAM or rules.is_busy(draft)

    def _inspect(self, process: Process) -> Found | None:
        if process not in self._named:
            self._named = {p: f for p, f in self._named.items() if processes.is_alive(p)}
            self._named[process] = runs.named(process, self._provider.program)
        return self._named[process]

    def _by_name(
        self, new: Binding, named: Sequence[Found | None], draft: Session, *, is_claimed: bool
    ) -> Binding:
        found = [each for each in named if each]
        if daemon := next((each for each in found if each.role is Role.DAEMON), None):
            new = replace(new, has_daemon=True, daemon=daemon.run.processes[0])
        own = [each for each in found if each.role is not Role.DAEMON]
        in_editor = draft.driver is Driver.PROGRAM and any(map(_is_driven, own))
        new = replace(new, runs=tuple(each.run for each in own), in_editor=in_editor)
        return replace(new, is_claimed=is_claimed, is_proven=True) if own else new

    def _by_owners(
        self, new: Binding, owners: Sequence[Owner], draft: Session, now: Instant
    ) -> Binding:
        found: list[Found | None] = []
        program, is_proven = self._provider.program, True
        for owner in owners:
            if owner.tty:
                found += runs.on_terminal(self._runs(now), owner.tty, owner.named_at)
                continue
            for pid in self._placements.pids_for(owner.pid, owner.named_at or None):
                found.append(each := runs.named(processes.identify(pid), program))
                is_agent = each and program.is_among([each.lineage[0].name, *each.lineage[0].argv])
                is_proven &= owner.is_sure or bool(is_agent)
        new = self._by_name(new, found, draft, is_claimed=False)
        return replace(new, is_proven=new.is_proven and is_proven)

    def _by_folder(
        self,
        new: Binding,
        table: Sequence[Found],
        draft: Session,
        now: Instant,
        *,
        is_live: bool,
        is_claimed: bool,
    ) -> Binding:
        program = self._provider.program
        found = runs.candidate_runs(table, draft, program)
        if not (found or is_claimed or new.has_daemon) and is_live:
            found = runs.one_shots(table, draft, program)
            new = replace(new, is_headless=bool(found))
        if is_claimed and not new.recorded_pids:  # A lock names no process on macOS and Windows.
            is_shared = any(not program.is_standalone(each.lineage[0].argv) for each in found)
            new = replace(new, has_daemon=is_shared and any(e.role is Role.DAEMON for e in table))
        elif runs.may_use_daemon(found, table, program):
            new = replace(new, has_daemon=True)
        if draft.driver is Driver.PROGRAM:
            found = [each for each in found if each.cwd]
            in_editor = _are_served(found) and draft.active_at > now.wall - _EDITOR_RUN_SECONDS
            new, is_live = replace(new, in_editor=in_editor), is_live or in_editor
        elif is_live:
            # The session's files do not tell an editor's turn from one typed in a terminal.
            new = replace(new, in_editor=_are_served([each for each in found if each.cwd]))
        # A terminal whose title shows one session at work is not running another.
        taken = [b.terminal for s, b in self._bindings.items() if s != draft.id and _is_taken(b)]
        free = [each.run for each in found if each.run.processes[0].pid not in _pids(taken)]
        chosen = free or [each.run for each in found]
        if len(chosen) > 1 and is_live and rules.is_busy(draft):
            if not (new.has_daemon and program.draws_all_turns):
                chosen = [replace(run, work=runs.work_of(run)) for run in chosen]
            new = replace(new, is_contested=self._mark_contested(draft))
        return replace(new, runs=tuple(chosen), is_proven=is_live)

    def _mark_contested(self, draft: Session) -> bool:
        """Marks the other busy sessions in the folder as contested, and returns whether any is.

        With two turns under way in one folder, a run's work could belong to either.
        """
        competitors = [
            name
            for name, other in self._bindings.items()
            if other.was_busy and other.runs and name != draft.id
            if (listed := self._listed.get(name))
            if self._placements.folder_of(listed) == draft.project
        ]
        for name in competitors:
            self._keep(name, replace(self._bindings[name], is_contested=True))
        return bool(competitors)

    def _narrowed(self, binding: Binding, draft: Session) -> Binding:
        if len(binding.runs) < 2:
            return binding
        kept: Sequence[Run] = binding.runs
        if draft.need and kept[0].work is not None:
            by_work = rules.by_work(
                binding, [runs.work_of(run) for run in kept], processes.IDLE_WORK
            )
            kept = [replace(run, work=None) for run in by_work]
        elif (patterns := self._patterns(binding, None)) and draft.state is State.WORKING:
            kept = rules.by_title(binding, [self._shown(run, binding, patterns) for run in kept])
        if self._provider.titles and self._provider.titles.session and draft.is_named:
            pids = [run.processes[0].pid for run in kept]
            shown = [each and each.text for each in map(self._context.titles.get, pids)]
            names = [s.title for s, other in self._sharing(draft.id, pids) if not other.left_at]
            kept = rules.by_name(kept, shown, draft.title, names)
        narrowed = replace(binding, runs=tuple(kept))
        if narrowed.is_proven and draft.driver is Driver.PERSON:
            self._leave_others(narrowed, draft)
        return narrowed

    def _sharing(self, session: str, pids: Collection[int]) -> list[tuple[Session, Binding]]:
        """Returns the other sessions that any of these processes may be running."""
        return [
            (listed, other)
            for name, other in self._bindings.items()
            if name != session and (listed := self._listed.get(name))
            if any(run.processes[0].pid in pids for run in other.runs)
        ]

    def _shown(self, run: Run, binding: Binding, patterns: TitlePatterns) -> TitleState | None:
        reading = self._context.titles.get(run.processes[0].pid)
        is_late_enough = reading and reading.at > binding.bound_at + _TITLE_LAG
        return patterns.state_in(reading.text) if reading and is_late_enough else None

    def _leave_others(self, binding: Binding, draft: Session) -> None:
        """Marks the earlier sessions of the terminal in which this prompt was typed as left."""
        if not (terminal := binding.terminal):
            return
        shell = _pids([binding.runs[0].shell])
        for name, other in list(self._bindings.items()):
            # The person typed in the terminal in which the other session crashed, so has seen that.
            if other.shell and other.shell.pid in shell:
                self._keep(name, replace(other, shell=None))
                self.unreported.add(name)
            is_there = other.terminal and other.terminal.pid == terminal.pid
            if is_there and name != draft.id and other.prompted_at < draft.prompted_at:
                self._keep(name, replace(other, left_at=draft.prompted_at))
                self.unreported.add(name)

    def _note_opening(self, session: str, opening: SessionOpened, now: Instant) -> None:
        """Records which terminal opened a session.

        The terminal is sought only once. A later search could pick the wrong one, if the right one
        has exited by then.
        """
        if (key := (session, opening)) in self._openings:
            return
        pid, program = opening.pid, self._provider.program
        if pid and self._placements.known_by(pid, opening.at):
            first, *others = self._placements.pids_for(pid, opening.at) or [0]
            pid = 0 if others else first
        elif not pid and abs(now.wall - opening.at) < _JUST_OPENED:
            sole = runs.sole_terminal(self._runs(now), opening.project, program)
            pid = sole.pid if sole else 0
        self._openings = dict([*self._openings.items(), (key, pid)][-_MAX_OPENINGS:])
        self.unreported.update(s for s, b in self._bindings.items() if pid in _pids([b.terminal]))

    def _past_openings(self, binding: Binding, session: str) -> Binding:
        own = _pids([binding.terminal])
        others = ((each, pid) for (name, each), pid in self._openings.items() if name != session)
        times = (each.at for each, pid in others if pid in own)
        left_at = max((at for at in times if at > binding.prompted_at), default=0.0)
        return replace(binding, left_at=left_at) if left_at > binding.left_at else binding

    # Titles.

    def _patterns(self, binding: Binding, evidence: Evidence[Any] | None) -> TitlePatterns | None:
        """Returns the title patterns that apply.

        States in a title are ignored if the registry entry has a state or a daemon runs the turn.
        """
        patterns, entry = (
            self._provider.titles,
            evidence and evidence.claim and evidence.claim.entry,
        )
        if not patterns or (entry and entry.state):
            return None
        return patterns.without_states() if binding.has_daemon else patterns

    def _with_title(
        self, binding: Binding, draft: Session, evidence: Evidence[Any]
    ) -> tuple[Binding, Session]:
        patterns = self._patterns(binding, evidence)
        pids = tuple(run.processes[0].pid for run in binding.runs if run.in_terminal)
        if not patterns or not pids or draft.liveness is Liveness.ENDED:
            return binding, draft
        child_at = max((child.active_at for child in evidence.children), default=0.0)
        if not binding.terminal:
            if not patterns.idle or draft.state is not State.WORKING or draft.need:
                # A later title may show the session's name, and so tell the terminals apart.
                if patterns.session and draft.is_named:
                    self.title_requests[draft.id] = TitleRequest(pids, inf, True)
                return binding, draft
            self.title_requests[draft.id] = TitleRequest(pids, _AMBIGUOUS_TITLE_INTERVAL, False)
            title = self._shared_title(binding, draft, pids, patterns)
            binding = replace(
                binding, title=title, is_proven=binding.is_proven or bool(title.dialog)
            )
            return binding, titles.apply_title(draft, title, patterns, evidence.now, child_at)
        if self._is_superseded(binding):
            return binding, draft
        title, reading = binding.title, self._context.titles.get(pids[0])
        # Shared titles are not read after the turn, so an earlier reading may still say "working".
        if reading and reading.at >= max(binding.bound_at - _TITLE_LAG, binding.sole_since):
            title = titles.fold(title, reading, patterns, draft)
        interval = titles.interval(draft, title, patterns, evidence.now)
        self.title_requests[draft.id] = TitleRequest(pids, interval, bool(patterns.no_session))
        if not self._shared.trusts_title(draft.id, has_worked=title.has_worked):
            untrusted = replace(title, dialog=None, dialogs=binding.title.dialogs)
            return replace(binding, title=untrusted), draft
        # A title that agrees with the transcript shows that the process is the session's.
        is_proven = binding.is_proven or bool(title.dialog or (title.has_worked and interval < inf))
        titled = titles.apply_title(draft, title, patterns, evidence.now, child_at)
        return replace(binding, title=title, is_proven=is_proven), titled

    def _shared_title(
        self, binding: Binding, draft: Session, pids: Sequence[int], patterns: TitlePatterns
    ) -> Title:
        """Returns the title state of a session that may be in any of several terminals.

        Only a dialog is inferred, and only if the terminals show as many dialogs as there are
        sessions that could have one.
        """
        readings = [reading for pid in pids if (reading := self._context.titles.get(pid))]
        if len(readings) < len(pids):
            return binding.title
        competitors = [each for each, _ in self._sharing(draft.id, pids) if rules.is_busy(each)]
        shown = [patterns.state_in(reading.text) for reading in readings]
        # A dialog that has lasted is kept while any of the terminals shows one. A new dialog is
        # counted again, since a competing session's call may not have been read yet.
        has_lasted = (
            binding.title.dialog and readings[0].at > binding.title.dialog.at + _CONFIRMED_AFTER
        )
        if TitleState.DIALOG in shown and (
            has_lasted or rules.all_show_dialogs(shown, [draft, *competitors])
        ):
            return titles.fold(
                binding.title, readings[shown.index(TitleState.DIALOG)], patterns, draft
            )
        return Title(dialogs=binding.title.dialogs)

    def _is_superseded(self, binding: Binding) -> bool:
        """Whether a later session has used the terminal, so that the title is that session's."""
        own = _pids([binding.terminal])
        later = (b for b in self._bindings.values() if b.prompted_at > binding.prompted_at)
        return any(_pids([other.terminal]) == own for other in later)


def _is_driven(found: Found) -> bool:
    return editors.drives(found.lineage, PROVIDERS)


def _are_served(found: Sequence[Found]) -> bool:
    return bool(found) and all(each.role is Role.SERVER and _is_driven(each) for each in found)


def _is_taken(binding: Binding) -> bool:
    return binding.was_busy and binding.title.state in (TitleState.WORKING, TitleState.DIALOG)


def _pids(found: Sequence[Process | None]) -> set[int]:
    return {process.pid for process in found if process}
