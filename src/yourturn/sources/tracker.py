"""Every session that can be seen from here: what has changed, and when to look again."""

from __future__ import annotations

import os
import time
from collections import ChainMap
from collections.abc import Callable, Collection, Sequence, Set
from math import inf
from typing import TypeVar

from yourturn.model import Look, Session
from yourturn.notices import Notices
from yourturn.scan.events import Watch, Watcher, system_watcher
from yourturn.scan.profile import Root
from yourturn.scan.scanner import Scanner, find_roots
from yourturn.scan.storage import RECENT
from yourturn.settings import Settings
from yourturn.sources import Sessions, Source
from yourturn.terms import LOCAL, Liveness, SessionRef

# Seconds between looks that no event prompts.
POLL = 0.5  # At files, where events cannot be trusted.
PULSE = 1.25  # At the processes behind a card.
TIDY = 10.0  # At everything else that is live.
_OVERSLEPT = 5.0
_UNNOTICED = 60.0  # For which agents may have been writing by a clock that was set back.

FindRoots = Callable[[Settings], Sequence[Root]]
_T = TypeVar("_T")


def roots_of_user(settings: Settings) -> Sequence[Root]:
    return find_roots(os.environ, settings.folders)


class Tracker:
    """Given `wake`, it hears file events and walks on a thread. Without, it works when asked.

    `wake` must be safe on any thread. A change in one of the `own` watches only wakes.
    """

    def __init__(
        self,
        notices: Notices,
        sources: Sequence[Source] = (),
        wake: Callable[[], None] | None = None,
        own: Sequence[Watch] = (),
        find: FindRoots = roots_of_user,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.sessions: dict[SessionRef, Session] = {}
        self.is_walking = True  # Through the history, for the first time.
        self.watcher = system_watcher(self.hint, notices) if wake else Watcher()
        self.scanner = Scanner(notices, self.watcher)
        self._notices, self._sources, self._wake = notices, sources, wake
        self._own, self._find, self._clock = own, find, clock
        self._roots: Sequence[Root] = ()
        self._hints: set[str] = set()
        self._is_hinted = False  # Since the last look. A recheck takes the hints, but leaves this.
        self._failed: set[Source] = set()
        self._is_asked_to_poll = self._is_polling = False
        self._urgent: Collection[SessionRef] = ()
        self._attended: Collection[SessionRef] = ()
        self._live_until: dict[SessionRef, float] = {}
        self._oldest = inf
        self._looked_at = self._polled_at = self._pulsed_at = self._tidied_at = clock()
        self._expected_at = inf
        self._told_walking = True

    def configure(self, settings: Settings) -> None:
        now = self._clock()
        self._roots, self._is_asked_to_poll = self._find(settings), settings.watch.poll
        self._each(lambda source: source.configure(settings, self._roots, now))
        self._set_roots(now)
        self._each(lambda source: source.hint(None, now))

    async def start(self) -> None:
        if self._wake:
            self.scanner.walker.start(self._wake)
        for source in self._sources:
            with self._notices.guard(source.task):
                await source.start()

    async def aclose(self) -> None:
        self.scanner.walker.close()
        self.watcher.close()
        for source in self._sources:
            with self._notices.guard(source.task):
                await source.close()

    def hint(self, path: str) -> None:
        """Something at or below `path` may have changed."""
        self._hints.add(path)
        self._is_hinted = True
        if self._wake:
            self._wake()

    @property
    def is_stirred(self) -> bool:
        """Whether any watched file, the `own` among them, may have changed since the last look."""
        return self._is_hinted or self._is_polling

    def look(self) -> Look:
        now, self._is_hinted = self._present(), False
        self._keep_up(now)
        return self._settled(set().union(*self._each(lambda source: source.answered())))

    def recheck(self, refs: Set[SessionRef]) -> Look:
        """Reads `refs` afresh. Those on other hosts are `fresh` in a later look.

        One whose reading fails is not `fresh`.
        """
        now = self._present()
        # The tick may have been long, and the card may name others that have ended meanwhile.
        self.watcher.catch_up()
        self._keep_up(now)
        read = {ref for ref in refs if ref.host == LOCAL} - self._reread(refs, now)
        return self._settled(read)

    def survey(self) -> Sessions:
        """Everything as it is now, for a command that has no loop to wait in."""
        if not self.is_walking:
            self._poll(now := self._present())
            self._tidy(now)
        while self.look().awaited or self.scanner.is_behind:
            self._expected_at = inf  # However long that took, it was no sleep.
        self._expected_at = inf
        return self.sessions

    def attend(self, urgent: Collection[SessionRef], others: Collection[SessionRef] = ()) -> None:
        """`urgent` may be on a card. For the `others` some timer runs."""
        self._urgent = [ref for ref in urgent if ref.host == LOCAL]
        self._attended = {*urgent, *others}

    def next_look(self, at_latest: float = inf) -> float:
        """Call it last before sleeping. To wake much later is then taken for a machine's sleep."""
        deadline = min(
            -inf if self._hints or self._told_walking != self.is_walking else at_latest,
            self.scanner.deadline,
            self._polled_at + POLL if self._is_polling else inf,
            self._pulsed_at + PULSE if self._urgent else self._tidy_at,  # One wake-up serves both.
        )
        self._expected_at = max(deadline, self._clock())
        return deadline

    # Time.

    def _present(self) -> float:
        now, then = self._clock(), self._looked_at
        expected_at, self._looked_at, self._expected_at = self._expected_at, now, now
        if now < then - _OVERSLEPT:
            for profile in self.scanner.profiles.values():
                profile.watched_since = min(profile.watched_since, now - _UNNOTICED)
        if not then - _OVERSLEPT <= now <= expected_at + _OVERSLEPT:
            # We slept, or the clock was set. No deadline may fire on what we knew before.
            self._reread({ref for ref in self._attended if ref.host == LOCAL}, now)
            self.scanner.each(lambda profile: profile.rescan(now))
            self._polled_at = self._pulsed_at = now
            self._tidy(now)
        return now

    @property
    def _tidy_at(self) -> float:
        """Timers stand still while the machine sleeps, so those that matter must be short."""
        soon = self._tidied_at + TIDY
        awake = self._attended or self._live_until or self.watcher.fault
        return soon if awake else max(soon, self._oldest + RECENT + 1)

    def _tidy(self, now: float) -> None:
        self._tidied_at = now
        self.watcher.retry()
        self.scanner.each(lambda profile: profile.tidy(now))
        self._each(lambda source: source.pulse(self.sessions, now))
        self._live_until = {ref: until for ref, until in self._live_until.items() if until > now}
        local = (session.active_at for session in self.sessions.values() if session.host == LOCAL)
        self._oldest = min((at for at in local if at >= now - RECENT), default=inf)

    # Where to look.

    def _set_roots(self, now: float) -> None:
        new = self.scanner.set_roots(self._roots, now)
        others = [watch for each in self._each(lambda source: source.watches()) for watch in each]
        self.watcher.watch([*self.scanner.watches, *others, *self._own])  # Watch first, then look.
        self.scanner.each(lambda profile: profile.rescan(now) if profile in new else None)

    def _keep_up(self, now: float) -> None:
        if self._hints:
            self._take_hints(now)
        self._check_events()
        if self._is_polling and now >= self._polled_at + POLL:
            self._poll(now)
        if self._urgent and now >= self._pulsed_at + PULSE:
            self._pulsed_at = now
            self.scanner.among(self._urgent, lambda profile, ids: profile.pulse(ids, now))
            self._each(lambda source: source.pulse(self._urgent, now))
        if now >= self._tidy_at:
            self._tidy(now)

    def _take_hints(self, now: float) -> None:
        paths, self._hints = self._hints, set()
        if any(watch.path in paths for watch in self.scanner.watches):
            self._set_roots(now)  # A new link may have made two roots one, or one two.
        self.scanner.hint(paths, now)
        self._each(lambda source: source.hint(paths, now))

    def _check_events(self) -> None:
        if fault := self.watcher.fault:
            self._notices.post("events", f"File events are incomplete ({fault}). Polling as well.")
        else:
            self._notices.clear("events", "File events are complete again.")
        self._is_polling = self._is_asked_to_poll or bool(fault) or not self.watcher.is_enough

    def _poll(self, now: float) -> None:
        self._polled_at = now
        self.scanner.each(lambda profile: profile.poll(now))
        self._each(lambda source: source.hint(None, now))

    def _reread(self, refs: Collection[SessionRef], now: float) -> set[SessionRef]:
        """Returns those whose need comes from a profile or a source that failed."""
        failed = self.scanner.among(refs, lambda profile, ids: profile.recheck(ids, now))
        below = ChainMap(self.scanner.sessions)
        for source in self._sources:
            with self._notices.guard(task := f"{source.task} before an alert"):
                source.recheck(refs, now)
            if task in self._notices.current:
                for ref, session in source.sessions.items():
                    if ref not in below or session.need != below[ref].need:
                        failed.add(ref)
            below = below.new_child(source.sessions)
        return failed

    # What was found.

    def _settled(self, fresh: Set[SessionRef]) -> Look:
        changed = self._settle(began := self._looked_at)
        if self.is_walking and (waiting := list(filter(self._may_have_card, changed))):
            self._reread(waiting, began)  # They get theirs at once, with no delay to be read in.
            changed |= self._settle(began)
        if abs(self._present() - began) > _OVERSLEPT:  # What was read may be dated by either.
            changed |= self._settle(began := self._looked_at)
        awaited = set().union(*self._each(lambda source: source.awaited()))
        # The look that brings the last of the history still belongs to the walk.
        awaited |= {LOCAL} if self.is_walking else set()
        self._told_walking = self.is_walking
        self.is_walking = self.is_walking and self.scanner.is_behind
        return Look(began, self.sessions, changed, fresh - self.scanner.failing, awaited)

    def _may_have_card(self, ref: SessionRef) -> bool:
        """For an open dialog, or from before a restart."""
        if ref.host != LOCAL or not (session := self.sessions.get(ref)) or not session.need:
            return False
        return bool(session.need.dialog) or session.liveness is Liveness.ALIVE

    def _settle(self, now: float) -> set[SessionRef]:
        changed, layers = self.scanner.settle(now), ChainMap(self.scanner.sessions)
        for source in self._sources:
            if source in self._failed:
                changed.update(source.sessions)
            try:
                changed |= source.update(layers, changed)
            except Exception as error:  # What it last said may no longer be true.
                self._notices.failed(source.task, error)
                self._failed.add(source)
                changed.update(source.sessions)
                continue
            if source in self._failed:
                self._failed.remove(source)
                self._notices.clear(source.task)
            layers = layers.new_child(source.sessions)
        return {ref for ref in changed if self._keep(ref, layers.get(ref), now)}

    def _keep(self, ref: SessionRef, session: Session | None, now: float) -> bool:
        """Returns whether that is a change."""
        if session == self.sessions.get(ref):
            return False
        self._live_until.pop(ref, None)
        if not session:
            del self.sessions[ref]
            return True
        self.sessions[ref] = session
        if ref.host == LOCAL:
            self._oldest = min(self._oldest, session.active_at)
            if session.liveness is Liveness.ALIVE:
                self._live_until[ref] = inf
            elif now < session.stalls_at < inf:
                self._live_until[ref] = session.stalls_at
        return True

    def _each(self, act: Callable[[Source], _T]) -> list[_T]:
        results = []
        for source in self._sources:
            try:
                results.append(act(source))
            except Exception as error:
                self._notices.failed(source.task, error)
        return results
