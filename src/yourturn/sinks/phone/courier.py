"""Makes one channel's moves, one at a time and off the loop, and retries those that fail."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping
from math import inf
from typing import NamedTuple, TypeVar

from yourturn.notices import Notices
from yourturn.settings import Settings
from yourturn.sinks.phone import moves
from yourturn.sinks.phone.channel import (
    Channel,
    ChannelError,
    QuotaError,
    TooOldError,
    compose,
    contained,
)
from yourturn.sinks.phone.moves import Fate, Handle, Move, Verb, Wish, leases_of
from yourturn.structs import replace
from yourturn.system import clock
from yourturn.system.threads import in_thread
from yourturn.terms import Topic

# Seconds.
RETRIES = (1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0)  # The last repeats.
GIVE_UP = 12 * 3600.0  # On a deletion. By then ntfy has forgotten the push.
_FAREWELL = 2.0  # For deletions on the way out.
_T = TypeVar("_T")


class _Failures(NamedTuple):
    times: int
    first: float
    retry_at: float


class Courier:
    def __init__(
        self,
        channel: Channel,
        handles: dict[str, Handle],
        record: Callable[[], None],
        notices: Notices,
    ) -> None:
        self._channel, self._handles = channel, handles
        self._record, self._notices = record, notices
        self._wishes: Mapping[str, Wish] = {}
        self._settings = Settings()
        self._failures: dict[tuple[Verb, str], _Failures] = {}
        self._paused_until = -inf
        self._trouble: ChannelError | None = None
        self._retired = self._closing = self._is_short = False
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(
            notices.supervise(f"Pushing through {channel.name}", self._run)
        )

    @property
    def is_done(self) -> bool:
        return self._task.done()

    def want(self, channel: Channel, wishes: Mapping[str, Wish], settings: Settings) -> None:
        if channel != self._channel:  # A new token deserves a try at once.
            self._failures.clear()
            self._report(None)
        wanted = channel, wishes, settings, False
        if wanted != (self._channel, self._wishes, self._settings, self._retired):
            self._channel, self._wishes, self._settings, self._retired = wanted
            self._changed.set()

    def retire(self) -> None:
        """It deletes what it sent, and ends."""
        if not self._retired:
            self._wishes, self._retired = {}, True
            self._changed.set()

    async def close(self) -> None:
        self._closing = True
        self._changed.set()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._task, _FAREWELL)

    async def _run(self) -> None:
        try:
            await _in_thread(self._channel, self._channel.prepare)
        except ChannelError as trouble:
            self._report(trouble)
        while True:
            self._changed.clear()
            wait, move = self._next()
            if move and wait <= 0:
                await self._attempt(move)
                continue
            # With nothing left to send, no success would ever show that an outage is over.
            if not move and (self._retired or (self._trouble and self._trouble.passing)):
                self._report(None)
            if self._closing or (self._retired and not move):
                return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait if move else None):
                    await self._changed.wait()

    def _next(self) -> tuple[float, Move | None]:
        """The most urgent move, and the seconds until it may be made."""
        now, withdraws = clock.steady(), self._channel.withdraws
        planned = moves.plan(self._wishes, self._handles, now, withdraws=withdraws)
        waits, old, self._failures = [], self._failures, {}
        for move in planned:
            ready = -inf if move.verb is Verb.FORGET else self._paused_until
            if failures := old.get(name := (move.verb, move.handle.sequence)):
                self._failures[name], ready = failures, max(ready, failures.retry_at)
                if move.verb is Verb.DELETE and now >= failures.first + GIVE_UP:
                    move, ready = Move(Verb.FORGET, move.handle), -inf
            if not self._closing or move.verb is Verb.DELETE:
                waits.append((max(0.0, move.due - now, ready - now), move))
        # A ring in doubt is asked about and made again, which must not start its retries afresh.
        rings = {(Verb.RING, wish.handle.sequence) for wish in self._wishes.values()}
        self._failures |= {name: old[name] for name in rings & old.keys()}
        return min(waits, key=lambda each: (each[0], each[1].verb), default=(inf, None))

    async def _attempt(self, move: Move) -> None:
        try:
            await self._make(move)
        except ChannelError as trouble:
            now, name = clock.steady(), (move.verb, move.handle.sequence)
            times, first, _ = self._failures.get(name, _Failures(0, now, now))
            wait = RETRIES[min(times, len(RETRIES) - 1) if trouble.passing else -1]
            self._failures[name] = _Failures(times + 1, first, now + wait)
            self._paused_until = now + trouble.pause
            self._is_short = isinstance(trouble, QuotaError)
            self._report(trouble)

    async def _make(self, move: Move) -> None:
        channel, handle, sequence = self._channel, move.handle, move.handle.sequence
        began = clock.steady()
        match move.verb:
            case Verb.FORGET:
                self._keep(sequence, None)
            case Verb.DELETE:
                deleted = await _in_thread(channel, lambda: channel.delete(sequence))
                self._keep(sequence, moves.deleted(handle, began) if deleted else None)
                self._went_through(in_full=deleted)
            case Verb.ASK:
                there = await _in_thread(channel, lambda: channel.has(sequence))
                self._keep(sequence, moves.found(handle, there, began))
                if there is not False:
                    self._went_through(in_full=True)
            case Verb.RING | Verb.UPDATE:
                await self._publish(handle, rings=move.verb is Verb.RING)

    async def _publish(self, handle: Handle, *, rings: bool) -> None:
        channel, sequence, cost = self._channel, handle.sequence, moves.cost(handle, self._handles)
        await _in_thread(channel, lambda: channel.afford(cost))
        self._is_short, wish = False, self._wishes.get(handle.push)
        if not wish or (rings and not wish.push.may_ring):  # It ended while we asked.
            return
        push = wish.push.card
        details = self._settings.phone.details and not wish.push.private
        message = compose(push, time.time(), rings=rings, details=details)
        before, handle = self._handles.get(sequence), replace(handle, leases=leases_of(push))
        # First, so that a crash can neither make it ring twice nor leave it behind.
        self._keep(sequence, moves.in_flight(handle, clock.steady()))
        try:
            amendable = await _in_thread(channel, lambda: channel.publish(sequence, message))
        except ChannelError as trouble:
            self._keep(
                sequence, moves.in_flight(handle, clock.steady()) if trouble.doubt else before
            )
            raise
        fate = Fate.ARRIVED if amendable else Fate.FINAL
        self._keep(sequence, replace(handle, fate=fate, lands_by=0.0))
        self._went_through(in_full=amendable or not channel.withdraws)

    def _keep(self, sequence: str, handle: Handle | None) -> None:
        if handle:
            self._handles[sequence] = handle
        else:
            del self._handles[sequence]
        self._record()

    def _went_through(self, *, in_full: bool) -> None:
        if not in_full:
            self._report(TooOldError(self._channel.name))
        elif not self._is_short:  # A deletion does not show that there is room for a push.
            self._report(None, say=f"{self._channel.name} works again.")

    def _report(self, trouble: ChannelError | None, say: str = "") -> None:
        self._trouble = trouble
        if trouble:
            self._notices.post(trouble.notice(self._channel))
        else:
            self._notices.clear(Topic.PHONE, self._channel.key, say=say)


async def _in_thread(channel: Channel, call: Callable[[], _T]) -> _T:
    return await in_thread(contained(channel)(call))
