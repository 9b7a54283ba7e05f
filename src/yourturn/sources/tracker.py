"""Joins the scanner and the sources into one set of sessions, and decides when to read again."""

from __future__ import annotations

import os
from collections import ChainMap
from collections.abc import Callable, Collection, Sequence, Set
from math import inf
from typing import TypeVar

from yourturn.model import Observation, Session
from yourturn.notices import Notices
from yourturn.providers import PROVIDERS
from yourturn.scan.events import Watch, Watcher, system_watcher
from yourturn.scan.events.exits import ExitWatcher
from yourturn.scan.profile import Root
from yourturn.scan.scanner import Scanner, find_roots
from yourturn.scan.storage import RECENT_SECONDS
from yourturn.scan.stored_bindings import StoredBindings
from yourturn.settings import Settings
from yourturn.sources import Sessions, Source
from yourturn.sources.titles import ReadTitles, TerminalTitles, TitleReader
from yourturn.system import clock
from yourturn.terms import LOCAL, Instant, Liveness, Notice, SessionRef, Severity, State, Topic

# Seconds between checks that no event triggers.
POLL_INTERVAL = 0.5  # Files are polled this often where events cannot be trusted.
LIVENESS_INTERVAL = 1.25  # The processes behind a card are checked this often.
MAINTENANCE_INTERVAL = 10.0  # Everything else that is live is checked this often.
POLL_GRACE = 5.0  # Seconds for which polling goes on after the last sign of an agent.
_SUSPEND_THRESHOLD = 5.0
_POLLING_CURE = "Alerts still come, up to half a second later. `yourturn doctor` says more."

FindRoots = Callable[[Settings], Sequence[Root]]
_T = TypeVar("_T")


def roots_of_user(settings: Settings) -> Sequence[Root]:
    return find_roots(os.environ, settings.folders)


class Tracker:
    """Tracks every session that this machine can see.

    With `wake`, which must be safe to call from any thread, it receives file events and walks on a
    thread. Without, it works only when called. A change in one of the `own` watches only calls
    `wake`. Deadlines are by the steady clock.
    """

    def __init__(
        self,
        notices: Notices,
        sources: Sequence[Source] = (),
        wake: Callable[[], None] | None = None,
        own: Sequence[Watch] = (),
        find: FindRoots = roots_of_user,
        clock: Callable[[], Instant] = clock.now,
        bindings: StoredBindings | None = None,
        read_titles: ReadTitles | None = None,
    ) -> None:
        self.sessions: dict[SessionRef, Session] = {}
        self.is_walking = True  # True during the first walk through the history.
        self.watcher = system_watcher(self.hint, notices) if wake else Watcher()
        self.scanner = Scanner(notices, self.watcher, bindings or StoredBindings())
        self._titles = TitleReader(read_titles or TerminalTitles(), wake)
        self._exits = ExitWatcher(self._on_exit) if wake else None
        self._exited: set[SessionRef] = set()
        self._notices, self._sources, self._wake = notices, sources, wake
        self._own, self._find, self._clock = own, find, clock
        self._roots: Sequence[Root] = ()
        self._hints: set[str] = set()
        # True if a hint has come since the last observation. A recheck does not clear this.
        self._is_hinted = False
        self._failed: set[Source] = set()
        self._is_asked_to_poll = self._always_polls = False
        # When to ask again whether any agent is live. It is None while none is.
        self._poll_grace_until: float | None = -inf
        self._urgent: Collection[SessionRef] = ()
        self._kept: Set[SessionRef] | None = None
        self._live_until: dict[SessionRef, float] = {}
        self._unfinished: set[SessionRef] = set()  # Sessions in mid-turn with no known process.
        self._oldest = inf
        self._observed_at = clock()
        self._polled_at = self._liveness_checked_at = self._maintained_at = self._observed_at.steady
        self._expected_at = inf
        self._reported_walking = True

    def configure(self, settings: Settings, since: float | None = None) -> None:
        """Applies the settings. `since` is when the monitor that we replace was last watching."""
        now = self._clock()
        now = now._replace(wall=min(since or inf, now.wall))
        self._roots, self._is_asked_to_poll = self._find(settings), settings.watch.poll
        self._each(lambda source: source.configure(settings, self._roots, now))
        self._set_roots(now)
        self._each(lambda source: source.hint(None, now))
        self._propagate_kept()

    async def start(self) -> None:
        if self._wake:
            self.scanner.walker.start(self._wake)
        for source in self._sources:
            try:
                await source.start()
            except Exception as error:
                self._notices.failed(source.task, error)

    async def aclose(self) -> None:
        self.scanner.walker.close()
        self.watcher.close()
        if self._exits:
            self._exits.close()
        for source in self._sources:
            with self._notices.guard(source.task):
                await source.close()

    def hint(self, path: str) -> None:
        """Something at or below `path` may have changed."""
        self._hints.add(path)
        self._is_hinted = True
        if self._wake:
            self._wake()

    def _on_exit(self, refs: Set[SessionRef]) -> None:
        self._exited |= refs
        if self._wake:
            self._wake()

    @property
    def has_file_events(self) -> bool:
        """Whether any watched file, even in `own`, may have changed since the last observation."""
        return self._is_hinted or self._is_polling

    @property
    def _is_polling(self) -> bool:
        """Whether to poll. If events miss only a running agent's writes, only while one is live."""
        is_live = self._urgent or self._live_until or self._poll_grace_until is not None
        return self._always_polls or (not self.watcher.needs_no_polling and bool(is_live))

    def observe(self) -> Observation:
        now, self._is_hinted = self._now_after_sleep_check(), False
        self._run_due_work(now)
        return self._observation(set().union(*self._each(lambda source: source.answered())))

    def recheck(self, refs: Set[SessionRef]) -> Observation:
        """Reads `refs` again. Those on other hosts become `fresh` in a later observation.

        A session whose read fails is not `fresh`.
        """
        now = self._now_after_sleep_check()
        # Take pending events first. The tick may have been long, and the card may list other
        # sessions whose needs have ended meanwhile.
        self.watcher.catch_up()
        self._run_due_work(now)
        read = {ref for ref in refs if ref.host == LOCAL} - self._reread(refs, now)
        return self._observation(read)

    def scan_once(self) -> Sessions:
        """Returns every session as it is now, for a command that has no event loop."""
        if not self.is_walking:
            self._poll(now := self._now_after_sleep_check())
            self._run_maintenance(now)
        while self.observe().awaited or self.scanner.is_behind:
            self._expected_at = inf  # A slow scan must not be taken for a suspend.
        self._read_titles(self.scanner.title_requests.keys(), self._now_after_sleep_check())
        self.observe()
        self._expected_at = inf
        return self.sessions

    def set_urgent(self, urgent: Collection[SessionRef]) -> None:
        """Sets the sessions that may be on a card, whose processes are checked often."""
        self._urgent = [ref for ref in urgent if ref.host == LOCAL]

    def keep(self, refs: Set[SessionRef]) -> None:
        """Keeps `refs` listed however old they are, because a timer runs for each."""
        if refs != self._kept:
            released = filter(None, map(self.sessions.get, (self._kept or refs) - refs))
            self._oldest = min([self._oldest, *(session.active_at for session in released)])
            self._kept = refs
            self._propagate_kept()

    def _propagate_kept(self) -> None:
        if (refs := self._kept) is not None:
            now = self._clock()
            self.scanner.keep(refs, now)
            self._each(lambda source: source.keep(refs, now))

    def next_deadline(self, at_latest: float = inf) -> float:
        """Returns when to wake. Call it just before sleeping, as waking late implies a suspend."""
        deadline = min(
            -inf if self._hints or self._reported_walking != self.is_walking else at_latest,
            self.scanner.deadline,
            self._titles.due_at(self._title_intervals()),
            self._polled_at + POLL_INTERVAL if self._is_polling else inf,
            # While there are urgent sessions, maintenance shares their wake-ups.
            self._liveness_checked_at + LIVENESS_INTERVAL if self._urgent else self._maintenance_at,
        )
        self._expected_at = max(deadline, self._clock().steady)
        return deadline

    # Time.

    def _now_after_sleep_check(self) -> Instant:
        """Reads the clock. After a suspend it also rescans, before any deadline can fire."""
        now, then, expected_at = self._clock(), self._observed_at, self._expected_at
        self._observed_at, self._expected_at = now, now.steady
        # To a paused virtual machine, the pause looks like the clock being set.
        was_set = abs(now.adjustment - then.adjustment) > _SUSPEND_THRESHOLD
        if was_set or now.steady > expected_at + _SUSPEND_THRESHOLD:
            timed = (*self._urgent, *(self._kept or ()))
            self._reread({ref for ref in timed if ref.host == LOCAL}, now)
            self.scanner.for_each_profile(lambda profile: profile.rescan(now))
            self._polled_at = self._liveness_checked_at = now.steady
            self._poll_grace_until = now.steady + POLL_GRACE
            self._run_maintenance(now)
        return now

    @property
    def _maintenance_at(self) -> float:
        """When maintenance is next due.

        Timers stand still while the machine sleeps, so the wait is short whenever it matters.
        """
        soon = self._maintained_at + MAINTENANCE_INTERVAL
        awake = self._urgent or self._kept or self._live_until or self.watcher.fault
        if not self.watcher.needs_no_polling and (self._unfinished or self.scanner.has_faults):
            return soon
        return (
            soon
            if awake
            else max(soon, self._oldest + RECENT_SECONDS + 1 - self._observed_at.adjustment)
        )

    def _run_maintenance(self, now: Instant) -> None:
        self._maintained_at = now.steady
        self.watcher.retry()
        if not (self.watcher.needs_no_polling or self._is_polling):
            self._poll(now)  # An agent in a container may be writing to a file that it holds open.
        self.scanner.for_each_profile(lambda profile: profile.run_maintenance(now))
        self._each(lambda source: source.check_liveness(self.sessions, now))
        self._live_until = {
            ref: until for ref, until in self._live_until.items() if until > now.wall
        }
        local = (session.active_at for session in self.sessions.values() if session.host == LOCAL)
        self._oldest = min((at for at in local if at >= now.wall - RECENT_SECONDS), default=inf)

    # Where to look.

    def _set_roots(self, now: Instant) -> None:
        new = self.scanner.set_roots(self._roots, now)
        self._poll_grace_until = (
            now.steady if self._poll_grace_until is None else self._poll_grace_until
        )
        others = [watch for each in self._each(lambda source: source.watches()) for watch in each]
        # Watch before reading, so that no change is missed.
        self.watcher.watch([*self.scanner.watches, *others, *self._own])
        self.scanner.for_each_profile(
            lambda profile: profile.rescan(now) if profile in new else None
        )

    def _run_due_work(self, now: Instant) -> None:
        if self._hints:
            self._take_hints(now)
        self._check_events()
        self._stop_polling_if_idle(now)
        if self._is_polling and now.steady >= self._polled_at + POLL_INTERVAL:
            self._poll(now)
        if self._exited:
            exited, self._exited = self._exited, set()
            self._check_liveness(exited, now)
        if self._urgent and now.steady >= self._liveness_checked_at + LIVENESS_INTERVAL:
            self._liveness_checked_at = now.steady
            self._check_liveness(self._urgent, now)
        if now.steady >= self._maintenance_at:
            self._run_maintenance(now)
        if self._titles.due_at(intervals := self._title_intervals()) <= now.steady:
            self._titles.begin(intervals, now)
            self._take_titles()

    def _check_liveness(self, refs: Collection[SessionRef], now: Instant) -> None:
        self.scanner.for_profiles_of(refs, lambda profile, ids: profile.check_liveness(ids, now))
        self._each(lambda source: source.check_liveness(refs, now))

    def _title_intervals(self) -> dict[int, float]:
        """Returns the seconds between readings, by pid, of each title that can matter now."""
        intervals: dict[int, float] = {}
        for ref, (pids, interval, may_leave) in self.scanner.title_requests.items():
            seconds = (
                min(interval, LIVENESS_INTERVAL) if may_leave and ref in self._urgent else interval
            )
            for pid in pids if seconds < inf else ():
                intervals[pid] = min(seconds, intervals.get(pid, inf))
        return intervals

    def _read_titles(self, refs: Collection[SessionRef], now: Instant) -> None:
        requests = self.scanner.title_requests
        if pids := {pid for ref in refs if ref in requests for pid in requests[ref].pids}:
            self._titles.begin(pids, now, urgent=True)
            self._take_titles()

    def _take_titles(self) -> None:
        with self._notices.guard("Reading terminals' titles"):
            if result := self._titles.result():
                self.scanner.take_titles(*result)

    def _take_hints(self, now: Instant) -> None:
        paths, self._hints = self._hints, set()
        if any(watch.path in paths for watch in self.scanner.watches):
            self._set_roots(now)  # A changed link may have merged two roots, or split one.
            self._propagate_kept()
        if not self.watcher.needs_no_polling:
            tops = tuple(watch.path for watch in self.scanner.watches)
            if any(path.startswith(tops) for path in paths):
                self._poll_grace_until = now.steady + POLL_GRACE
        self.scanner.hint(paths, now)
        self._each(lambda source: source.hint(paths, now))

    def _check_events(self) -> None:
        if fault := self.watcher.fault:
            cause = f"File events are incomplete ({fault}). Polling as well."
            self._notices.post(Notice(Topic.FILE_EVENTS, Severity.INFO, cause, _POLLING_CURE))
        else:
            self._notices.clear(Topic.FILE_EVENTS, say="File events are complete again.")
        self._always_polls = bool(
            self._is_asked_to_poll or fault or self.watcher.has_remote_folders
        )

    def _stop_polling_if_idle(self, now: Instant) -> None:
        if self.watcher.needs_no_polling or self._always_polls or self._urgent or self._live_until:
            self._poll_grace_until = now.steady + POLL_GRACE
        elif self._poll_grace_until is not None and now.steady >= self._poll_grace_until:
            self._poll_grace_until = now.steady + MAINTENANCE_INTERVAL
            with self._notices.guard("Looking for running agents"):
                # An agent with no session yet may already hold its database open.
                if not self.scanner.is_any_agent_running(now):
                    self._poll_grace_until = None
                    self._poll(now)

    def _poll(self, now: Instant) -> None:
        self._polled_at = now.steady
        self.scanner.for_each_profile(lambda profile: profile.poll(now))
        self._each(lambda source: source.hint(None, now))

    def _reread(self, refs: Collection[SessionRef], now: Instant) -> set[SessionRef]:
        """Rereads `refs`. Returns the sessions whose need is from a failed profile or source."""
        self._read_titles(refs, now)
        failed = self.scanner.for_profiles_of(refs, lambda profile, ids: profile.recheck(ids, now))
        below = ChainMap(self.scanner.sessions)
        for source in self._sources:
            task = f"{source.task} before an alert"
            try:
                source.recheck(refs, now)
                self._notices.recovered(task)
            except Exception as error:
                self._notices.failed(task, error)
                for ref, session in source.sessions.items():
                    if ref not in below or session.need != below[ref].need:
                        failed.add(ref)
            below = below.new_child(source.sessions)
        return failed

    # What was found.

    def _observation(self, fresh: Set[SessionRef]) -> Observation:
        changed = self._refresh(began := self._observed_at)
        if self.is_walking and (waiting := list(filter(self._may_have_card, changed))):
            # These cards skip the delay, so read their sessions again now.
            self._reread(waiting, began)
            changed |= self._refresh(began)
        now = self._now_after_sleep_check()
        if now.adjustment != began.adjustment or now.steady > began.steady + _SUSPEND_THRESHOLD:
            # The clock was set or the machine slept during the read, so refresh with the new time.
            changed |= self._refresh(began := self._observed_at)
        awaited = set().union(*self._each(lambda source: source.awaited()))
        # The observation that brings the last of the history still counts as part of the walk.
        awaited |= {LOCAL} if self.is_walking else set()
        self._reported_walking = self.is_walking
        self.is_walking = self.is_walking and self.scanner.is_behind
        fresh = fresh - self.scanner.failing
        return Observation(began.wall, self.sessions, changed, fresh, awaited, began.adjustment)

    def _may_have_card(self, ref: SessionRef) -> bool:
        """Whether a session may get a card at once: for a dialog, or from before a restart."""
        if ref.host != LOCAL or not (session := self.sessions.get(ref)) or not session.need:
            return False
        return bool(session.need.dialog) or session.liveness is Liveness.ALIVE

    def _refresh(self, now: Instant) -> set[SessionRef]:
        changed, layers = self.scanner.refresh(now), ChainMap(self.scanner.sessions)
        for source in self._sources:
            if source in self._failed:
                changed.update(source.sessions)
            try:
                changed |= source.update(layers, changed)
            except Exception as error:
                # The source's last sessions may be stale, so they are left out.
                self._notices.failed(source.task, error, lasts=None)
                self._failed.add(source)
                changed.update(source.sessions)
                continue
            if source in self._failed:
                self._failed.remove(source)
                self._notices.recovered(source.task)
            layers = layers.new_child(source.sessions)
        return {ref for ref in changed if self._store(ref, layers.get(ref), now)}

    def _store(self, ref: SessionRef, session: Session | None, now: Instant) -> bool:
        """Stores or removes the session, and returns whether that changed anything."""
        if session == self.sessions.get(ref):
            return False
        self._live_until.pop(ref, None)
        self._unfinished.discard(ref)
        if self._exits:
            self._exits.watch(ref, _pids_of(session))
        if not session:
            del self.sessions[ref]
            return True
        self.sessions[ref] = session
        if ref.host == LOCAL:
            self._oldest = min(self._oldest, session.active_at)
            if session.liveness is Liveness.ALIVE and not self._needs_no_checks(session):
                self._live_until[ref] = inf
            elif now.wall < session.stalls_at < inf:
                self._live_until[ref] = session.stalls_at
            is_in_turn = session.state is State.WORKING or (session.need and session.need.dialog)
            if is_in_turn and session.liveness is Liveness.UNKNOWN:
                self._unfinished.add(ref)
        return True

    def _needs_no_checks(self, session: Session) -> bool:
        """Whether only a write or its process's exit can change the session. Both raise events."""
        provider = PROVIDERS.get(session.provider)
        if not provider or provider.claims or session.state is State.WORKING:
            return False
        return bool(self._exits and self._exits.covers(session.ref))

    def _each(self, act: Callable[[Source], _T]) -> list[_T]:
        results = []
        for source in self._sources:
            try:
                results.append(act(source))
            except Exception as error:
                self._notices.failed(source.task, error)
        return results


def _pids_of(session: Session | None) -> set[int]:
    """Returns the pids whose exit would change the session."""
    if not session:
        return set()
    own = session.process if session.liveness is Liveness.ALIVE else None
    return {process.pid for process in (own, *session.candidates, session.shell) if process}
