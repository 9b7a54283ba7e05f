"""Reads a profile's registry entries or locks, to tell which sessions have a live process."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable
from math import inf
from stat import S_ISREG

from yourturn.model import Process
from yourturn.providers.contract import Claim, Entry, Locks, Registry, RegistryList
from yourturn.providers.records import NotUnderstoodError, loads, parts
from yourturn.scan.binding import LATE_RECORD_TOLERANCE
from yourturn.scan.lines import Skipped, decode
from yourturn.scan.locks import IS_PROVEN, LockProbe
from yourturn.scan.placements import is_contained
from yourturn.scan.storage import (
    COARSE_TIME,
    may_change_unseen,
    report_internal_error,
    status_of,
    why_unreadable,
)
from yourturn.structs import replace
from yourturn.system import files, pids, processes
from yourturn.terms import Liveness, State

_MAX_ENTRY_BYTES = 2**16
_MAX_LIST_BYTES = 2**20

# Maps the process that an entry names, perhaps by a container's pid, to the process as we see it.
Locate = Callable[[Process], Process]


class Claims:
    """One profile's claims. Methods that read the disk return the sessions whose claim changed."""

    def __init__(self, path: str, locate: Locate) -> None:
        self.folder = os.path.normpath(path)
        # The claims whose entries were written in containers.
        self.contained: tuple[Claim, ...] = ()
        self._locate = locate
        self.exists = False
        self.faults: dict[str, str] = {}
        self.unread: set[str] = set()  # The sessions whose entry cannot be read.
        self._probe = LockProbe()
        self._by_path: dict[str, Claim] = {}
        self._by_session: dict[str, Claim] = {}
        self._ended_at: dict[str, float] = {}
        self._just_ended: set[str] = set()
        # By path, a `made_at` that was in the future when it was read.
        self._postdated: dict[str, float] = {}

    def of(self, session: str, active_at: float) -> Claim | None:
        claim = self._by_session.get(session)
        if session not in self._ended_at:
            return claim
        if active_at and session in self._just_ended:
            # Records from before we saw the process end are its own, even if the clock was set
            # back.
            self._just_ended.remove(session)
            self._ended_at[session] = max(self._ended_at[session], active_at)
        if active_at > self._ended_at[session] + LATE_RECORD_TOLERANCE:
            # The session continues in a process that we cannot see. If it has no claim, the
            # provider decides what that means, by whether that version writes claims.
            return claim and Claim(session, Liveness.UNKNOWN)
        return claim or Claim(session, Liveness.ENDED)

    def has(self, path: str) -> bool:
        """Whether `path` is a single claim's file, which `read` can read on its own."""
        return False

    def list(self, now: float, *, reread: Collection[str] = ()) -> set[str]:
        raise NotImplementedError

    def read(self, paths: Iterable[str], now: float) -> set[str]:
        return self.list(now)

    def alive(self) -> set[str]:
        return {s for s, claim in self._by_session.items() if claim.liveness is Liveness.ALIVE}

    def forget(self, session: str) -> None:
        if session not in self._by_session:
            self._ended_at.pop(session, None)
            self._just_ended.discard(session)

    def check_liveness(self, sessions: Collection[str], now: float) -> set[str]:
        """Checks the sessions' processes, since a killed process leaves its files unchanged."""
        paths = [
            path
            for path, claim in self._by_path.items()
            if claim.session in sessions
            and (claim.liveness is not Liveness.ENDED or not claim.entry)
        ]
        changed = self._index(now) if paths and self._test(paths) else set()
        return changed | self.list(now) if self.faults else changed

    def _test(self, paths: Collection[str]) -> bool:
        """Checks the processes of the claims at `paths`, and returns whether anything changed."""
        before = dict(self._by_path)
        try:
            locks = [path for path in paths if not self._by_path[path].entry]
            held = self._probe.held(locks) if locks else {}
        except OSError as error:
            self.faults |= dict.fromkeys(paths, why_unreadable(error))
            return True
        for path in paths:
            claim = self._by_path[path]
            if claim.entry and claim.process:
                liveness = processes.liveness(claim.process)
            elif path in held:
                liveness = Liveness.ALIVE
                if (pid := held[path]) and (not claim.process or claim.process.pid != pid):
                    holder = Process(pid, pids.start_ticks(pid))
                    claim = self._by_path[path] = replace(claim, process=holder)
            else:
                # A new lock never seen held may be held from a container, or not be taken yet.
                liveness = Liveness.ENDED if claim.liveness is Liveness.ALIVE else claim.liveness
            if liveness is not claim.liveness:
                self._by_path[path] = replace(claim, liveness=liveness)
        return self._by_path != before

    def _claim_of(self, entry: Entry, old: Claim | None = None) -> Claim:
        is_known = old and old.entry and old.entry.process == entry.process != old.process
        process = old.process if old and is_known else self._locate(entry.process)
        return Claim(entry.session, Liveness.UNKNOWN, entry.process.started_by or 0, entry, process)

    def _dated(self, path: str, now: float) -> Claim:
        """Returns the claim at `path`, with `made_at` cleared if that was ever in the future.

        Once the clock is set back, the process's own records would seem older than its claim.
        """
        claim = self._by_path[path]
        # A dialog that is dated before its own process shows that the clock was set back.
        earliest = min(now, claim.entry.since) if claim.entry and claim.entry.dialog else now
        if claim.made_at > earliest + COARSE_TIME:
            self._postdated[path] = claim.made_at
        return replace(claim, made_at=0) if self._postdated.get(path) == claim.made_at else claim

    def _index(self, now: float) -> set[str]:
        self._by_path = {path: self._dated(path, now) for path in self._by_path}
        # An unreadable entry's state may be stale, so it is dropped. Its process is still checked.
        unread = {
            path: replace(claim, entry=replace(claim.entry, state=None, dialog=None))
            for path, claim in self._by_path.items()
            if claim.entry and (path in self.faults or self.folder in self.faults)
        }
        self.unread = {claim.session for claim in unread.values()}
        old, claims = self._by_session, sorted((self._by_path | unread).values(), key=_priority)
        new = self._by_session = {claim.session: claim for claim in claims}
        self.contained = tuple(filter(is_contained, claims))
        changed = {s for s in old.keys() | new.keys() if old.get(s) != new.get(s)}
        for session in changed:
            if session in new and new[session].liveness is not Liveness.ENDED:
                self._ended_at.pop(session, None)
            elif session not in self._ended_at:
                self._ended_at[session] = now
                self._just_ended.add(session)
        return changed


class FolderClaims(Claims):
    """A folder with an entry for each process, or a lock for each session."""

    def __init__(self, root: str, kind: Registry | Locks, skipped: Skipped, locate: Locate) -> None:
        super().__init__(os.path.join(root, kind.folder), locate)
        self._kind, self._skipped, self._listed = kind, skipped, False
        self._stamps: dict[str, tuple[int, int]] = {}

    def has(self, path: str) -> bool:
        folder, name = os.path.split(path)
        return folder == self.folder and bool(self._kind.pattern.fullmatch(name))

    def list(self, now: float, *, reread: Collection[str] = ()) -> set[str]:
        """Lists the folder and reads the changed files, and always those of `reread`'s sessions."""
        retried, self.faults = self.faults, {}
        try:
            paths = {os.path.join(self.folder, name) for name in os.listdir(self.folder)}
        except OSError as error:
            # An unreadable folder does not mean that any session has ended.
            if why := why_unreadable(error):
                self.faults = retried | {self.folder: why}
                return self._index(now)
            paths, self.exists = set(), False
        else:
            self.exists = True
        for path, claim in self._by_path.items():
            if claim.entry and claim.session in reread:
                self._stamps.pop(path, None)
        paths |= self._by_path.keys()
        changed = [path for path in paths if path in retried or self._may_differ(path, now)]
        sessions, self._listed = self.read(changed, now), True
        return sessions

    def read(self, paths: Iterable[str], now: float) -> set[str]:
        present = [path for path in paths if self._read(path)]
        self.exists = self.exists or bool(present)
        self._test(present)
        return self._index(now)

    def _may_differ(self, path: str, now: float) -> bool:
        try:
            stamp = self._stamp(path)
        except OSError:
            return True
        if stamp and isinstance(self._kind, Registry) and may_change_unseen(stamp[0] / 1e9, now):
            # "busy" and "idle" have the same length, so a rewrite may change neither the size nor
            # the modification time.
            return True
        return stamp != self._stamps.get(path)

    def _stamp(self, path: str) -> tuple[int, int] | None:
        status = self._kind.pattern.fullmatch(os.path.basename(path)) and status_of(path)
        return (status.st_mtime_ns, status.st_size) if status and S_ISREG(status.st_mode) else None

    def _read(self, path: str) -> bool:
        try:
            stamp, old = self._stamp(path), self._by_path.get(path)
        except OSError as error:
            self.faults[path] = why_unreadable(error)
            return False
        match = self._kind.pattern.fullmatch(os.path.basename(path))
        self.faults.pop(path, None)
        if not stamp or not match:
            self._by_path.pop(path, None)
            self._stamps.pop(path, None)
            self._postdated.pop(path, None)
            return False
        self._stamps[path] = stamp
        if isinstance(self._kind, Locks):
            # A lock found unheld at the start was left by a crash, unless its session goes on.
            fresh = Liveness.ENDED if IS_PROVEN and not self._listed else Liveness.UNKNOWN
            liveness = old.liveness if old else fresh
            self._by_path[path] = Claim(match["session"], liveness, stamp[0] / 1e9)
            return True
        try:
            with files.open_regular(path) as file:
                record = decode(file.read(_MAX_ENTRY_BYTES))
            entry = self._kind.parse({**record, **match.groupdict()}, old.entry if old else None)
        except NotUnderstoodError as fault:
            if stamp[1]:
                self._skipped.add(fault)
            # Entries are rewritten in place, so keep the last complete one until the new one
            # parses.
            return False
        except Exception as error:
            why = (
                why_unreadable(error)
                if isinstance(error, OSError)
                else report_internal_error(path, error)
            )
            self.faults |= {path: why} if why else {}
            return False
        self._by_path[path] = self._claim_of(entry, old)
        return True


class ListClaims(Claims):
    """A single file with an entry for each process."""

    def __init__(self, root: str, entries: RegistryList, locate: Locate) -> None:
        super().__init__(os.path.join(root, entries.file), locate)
        self._parse, self._text, self._since = entries.parse, "", inf

    def of(self, session: str, active_at: float) -> Claim | None:
        """Returns the session's claim, or one of unknown liveness if it writes while unlisted.

        The list may leave out some clients, so such a session has not ended.
        """
        unlisted = Claim(session, Liveness.UNKNOWN) if active_at > self._since else None
        return super().of(session, active_at) or unlisted

    def list(self, now: float, *, reread: Collection[str] = ()) -> set[str]:
        self._since = min(self._since, now)
        try:
            text, self.faults = files.read(self.folder, _MAX_LIST_BYTES).decode("utf-8-sig"), {}
        except UnicodeError:
            return set()
        except OSError as error:
            self.faults = {self.folder: why} if (why := why_unreadable(error)) else {}
            # The file may be about to come back. Keep the claims, whose processes are still
            # checked.
            return set()
        if text == self._text:
            return set()
        self._text = text
        try:
            entries = [self._parse(item) for item in parts(loads(text), "value")]
        except NotUnderstoodError:
            return set()  # The file may be half written, so keep its last entries.
        self.exists = True
        keyed, old = {f"{e.session} {e.process.pid}": e for e in entries}, self._by_path
        self._by_path = {key: self._claim_of(entry, old.get(key)) for key, entry in keyed.items()}
        self._test(tuple(self._by_path))
        return self._index(now)


def claims_of(
    root: str, kind: Registry | RegistryList | Locks, skipped: Skipped, locate: Locate
) -> Claims:
    if isinstance(kind, RegistryList):
        return ListClaims(root, kind, locate)
    return FolderClaims(root, kind, skipped, locate)


def _priority(claim: Claim) -> tuple[bool, bool, bool, bool, float]:
    """Ranks the claims of several processes on one session. The highest one is used."""
    entry = claim.entry
    return (
        claim.liveness is Liveness.ALIVE,
        claim.liveness is Liveness.UNKNOWN,
        bool(entry and entry.dialog),
        bool(entry and entry.state is State.WORKING),
        entry.since if entry else 0,
    )
