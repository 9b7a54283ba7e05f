"""Runs one channel's operations one at a time in a thread, and retries those that fail."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping
from math import inf
from typing import NamedTuple, TypeVar

from yourturn.notices import Notices
from yourturn.settings import Settings
from yourturn.sinks.phone import operations
from yourturn.sinks.phone.channel import (
    Channel,
    ChannelError,
    QuotaError,
    TooOldError,
    compose,
    wrapping_errors,
)
from yourturn.sinks.phone.operations import (
    DeliveryStatus,
    DesiredPush,
    Handle,
    Operation,
    OperationKind,
    leases_of,
)
from yourturn.structs import replace
from yourturn.system import clock
from yourturn.system.threads import in_thread
from yourturn.terms import Topic

# These times are in seconds.
RETRY_DELAYS = (1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0)  # The last repeats.
GIVE_UP_AFTER = 12 * 3600.0  # A deletion is retried this long. By then ntfy has dropped the push.
_SHUTDOWN_TIMEOUT = 2.0  # The time allowed for deletions at exit.
_T = TypeVar("_T")


class _Failures(NamedTuple):
    times: int
    first: float
    retry_at: float


class ChannelSender:
    def __init__(
        self,
        channel: Channel,
        handles: dict[str, Handle],
        record: Callable[[], None],
        notices: Notices,
    ) -> None:
        self._channel, self._handles = channel, handles
        self._record, self._notices = record, notices
        self._desired: Mapping[str, DesiredPush] = {}
        self._settings = Settings()
        self._failures: dict[tuple[OperationKind, str], _Failures] = {}
        self._paused_until = -inf
        self._error: ChannelError | None = None
        self._retired = self._closing = self._is_out_of_quota = False
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(
            notices.supervise(f"Pushing through {channel.name}", self._run)
        )

    @property
    def is_done(self) -> bool:
        return self._task.done()

    def want(
        self, channel: Channel, desired_pushes: Mapping[str, DesiredPush], settings: Settings
    ) -> None:
        if channel != self._channel:  # The token has changed, so retry at once.
            self._failures.clear()
            self._report(None)
        wanted = channel, desired_pushes, settings, False
        if wanted != (self._channel, self._desired, self._settings, self._retired):
            self._channel, self._desired, self._settings, self._retired = wanted
            self._changed.set()

    def retire(self) -> None:
        """Makes the sender delete what it has sent, and then stop."""
        if not self._retired:
            self._desired, self._retired = {}, True
            self._changed.set()

    async def close(self) -> None:
        self._closing = True
        self._changed.set()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._task, _SHUTDOWN_TIMEOUT)

    async def _run(self) -> None:
        try:
            await _in_thread(self._channel, self._channel.prepare)
        except ChannelError as error:
            self._report(error)
        while True:
            self._changed.clear()
            wait, operation = self._next()
            if operation and wait <= 0:
                await self._attempt(operation)
                continue
            # With nothing left to send, no success would ever show that an outage is over.
            if not operation and (self._retired or (self._error and self._error.transient)):
                self._report(None)
            if self._closing or (self._retired and not operation):
                return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait if operation else None):
                    await self._changed.wait()

    def _next(self) -> tuple[float, Operation | None]:
        """Returns the seconds until the next operation may run, and that operation."""
        now, withdraws = clock.steady(), self._channel.withdraws
        planned = operations.plan(self._desired, self._handles, now, withdraws=withdraws)
        waits, old, self._failures = [], self._failures, {}
        for operation in planned:
            ready = -inf if operation.kind is OperationKind.FORGET else self._paused_until
            if failures := old.get(name := (operation.kind, operation.handle.sequence)):
                self._failures[name], ready = failures, max(ready, failures.retry_at)
                if operation.kind is OperationKind.DELETE and now >= failures.first + GIVE_UP_AFTER:
                    operation, ready = Operation(OperationKind.FORGET, operation.handle), -inf
            if not self._closing or operation.kind is OperationKind.DELETE:
                waits.append((max(0.0, operation.due - now, ready - now), operation))
        # A ring that may not have arrived is queried and then sent again. Its failures are kept
        # meanwhile, so that its backoff does not start over.
        rings = {
            (OperationKind.RING, desired.handle.sequence) for desired in self._desired.values()
        }
        self._failures |= {name: old[name] for name in rings & old.keys()}
        return min(waits, key=lambda each: (each[0], each[1].kind), default=(inf, None))

    async def _attempt(self, operation: Operation) -> None:
        try:
            await self._perform(operation)
        except ChannelError as error:
            now, name = clock.steady(), (operation.kind, operation.handle.sequence)
            times, first, _ = self._failures.get(name, _Failures(0, now, now))
            wait = RETRY_DELAYS[min(times, len(RETRY_DELAYS) - 1) if error.transient else -1]
            self._failures[name] = _Failures(times + 1, first, now + wait)
            self._paused_until = now + error.pause
            self._is_out_of_quota = isinstance(error, QuotaError)
            self._report(error)

    async def _perform(self, operation: Operation) -> None:
        channel, handle, sequence = self._channel, operation.handle, operation.handle.sequence
        began = clock.steady()
        match operation.kind:
            case OperationKind.FORGET:
                self._keep(sequence, None)
            case OperationKind.DELETE:
                deleted = await _in_thread(channel, lambda: channel.delete(sequence))
                self._keep(sequence, operations.deleted(handle, began) if deleted else None)
                self._on_success(in_full=deleted)
            case OperationKind.ASK:
                there = await _in_thread(channel, lambda: channel.has(sequence))
                self._keep(sequence, operations.found(handle, there, began))
                if there is not False:
                    self._on_success(in_full=True)
            case OperationKind.RING | OperationKind.UPDATE:
                await self._publish(handle, rings=operation.kind is OperationKind.RING)

    async def _publish(self, handle: Handle, *, rings: bool) -> None:
        channel, sequence, cost = (
            self._channel,
            handle.sequence,
            operations.cost(handle, self._handles),
        )
        await _in_thread(channel, lambda: channel.check_quota(cost))
        self._is_out_of_quota, desired = False, self._desired.get(handle.push)
        # The push was withdrawn or lost its right to ring during the quota check.
        if not desired or (rings and not desired.push.may_ring):
            return
        push = desired.push.card
        details = self._settings.phone.details and not desired.push.private
        message = compose(push, time.time(), rings=rings, details=details)
        before, handle = self._handles.get(sequence), replace(handle, leases=leases_of(push))
        # The handle is stored before sending, so that a crash can neither make the push ring twice
        # nor leave it on the phone.
        self._keep(sequence, operations.in_flight(handle, clock.steady()))
        try:
            amendable = await _in_thread(channel, lambda: channel.publish(sequence, message))
        except ChannelError as error:
            self._keep(
                sequence,
                operations.in_flight(handle, clock.steady()) if error.may_have_arrived else before,
            )
            raise
        status = DeliveryStatus.ARRIVED if amendable else DeliveryStatus.FINAL
        self._keep(sequence, replace(handle, status=status, in_flight_until=0.0))
        self._on_success(in_full=amendable or not channel.withdraws)

    def _keep(self, sequence: str, handle: Handle | None) -> None:
        if handle:
            self._handles[sequence] = handle
        else:
            del self._handles[sequence]
        self._record()

    def _on_success(self, *, in_full: bool) -> None:
        if not in_full:
            self._report(TooOldError(self._channel.name))
        elif not self._is_out_of_quota:  # A deletion does not show that there is room for a push.
            self._report(None, say=f"{self._channel.name} works again.")

    def _report(self, error: ChannelError | None, say: str = "") -> None:
        self._error = error
        if error:
            self._notices.post(error.notice(self._channel))
        else:
            self._notices.clear(Topic.PHONE, self._channel.key, say=say)


async def _in_thread(channel: Channel, call: Callable[[], _T]) -> _T:
    return await in_thread(wrapping_errors(channel)(call))
