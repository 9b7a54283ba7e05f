"""Decides which requests one channel needs in order to match the wanted pushes.

The functions are pure, and all times are by the steady clock.

A ring is one audible alert for a push: the first, or a reminder. Each ring has its own sequence id,
since some apps update a notification silently. The previous ring is deleted once the new one has
arrived.

Other apps show every update as one more alert. So a push is updated only when its members have
changed and then stayed the same for a while. Answering several sessions one by one then ends in a
single deletion.

A request that timed out may still reach the server. Until it does, or `IN_FLIGHT_TIMEOUT` has
passed, nothing else is published under its sequence id, its absence proves nothing, and its handle
is kept.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import IntEnum, StrEnum
from math import inf
from typing import NamedTuple

from msgspec import Struct

from yourturn.model import Card, Push
from yourturn.structs import replace

SHRINK_DEBOUNCE = 30.0  # Seconds for which a push must stop shrinking before it is updated.
# Seconds for which a request that timed out may still arrive. This is a proxy's usual limit.
IN_FLIGHT_TIMEOUT = 60.0
QUERY_INTERVAL = 5.0  # Seconds. The pace at which ntfy allows requests.


class DeliveryStatus(StrEnum):
    TRIED = "tried"  # Recorded before sending. A crash or a timeout leaves this status.
    ABSENT = "absent"  # The server does not have the push, though it may still arrive.
    ARRIVED = "arrived"
    FINAL = "final"  # The push arrived on a service that can neither update nor delete it.


# `rename` keeps the names that the ledger stores.
class Handle(Struct, frozen=True, rename={"status": "fate", "in_flight_until": "lands_by"}):
    """One ring of one push, as the ledger keeps it."""

    push: str
    ring: int
    leases: frozenset[str]
    status: DeliveryStatus
    in_flight_until: float = 0.0  # Until this time, a request for the ring may still arrive.
    absent_at: float = 0.0  # When the server last said that it did not have the ring.

    @property
    def sequence(self) -> str:
        return f"{self.push}-{self.ring}"


class DesiredPush(Struct, frozen=True):
    push: Push
    changed_at: float  # When the push's members last changed.
    rang_at: float  # When the push's latest ring was first wanted.

    @property
    def handle(self) -> Handle:
        card = self.push.card
        return Handle(card.id, card.interruptions, leases_of(card), DeliveryStatus.TRIED)


class OperationKind(IntEnum):
    """The kinds of operation, most urgent first."""

    FORGET = 0
    RING = 1
    ASK = 2
    DELETE = 3
    UPDATE = 4


class Operation(NamedTuple):
    kind: OperationKind
    handle: Handle
    due: float = -inf


def leases_of(push: Card) -> frozenset[str]:
    return frozenset(member.lease for member in push.members)


def plan(
    desired_pushes: Mapping[str, DesiredPush],
    handles: Mapping[str, Handle],
    now: float,
    *,
    withdraws: bool,
) -> Iterator[Operation]:
    """Yields the operations needed. `desired_pushes` is by card id, `handles` by sequence id."""
    for desired in desired_pushes.values():
        sent, push = handles.get(desired.handle.sequence), desired.push
        if not push.may_ring:
            continue
        if sent and sent.status is DeliveryStatus.ABSENT and sent.absent_at < sent.in_flight_until:
            yield _ask_again(sent)
        elif not sent or sent.status is DeliveryStatus.ABSENT:
            # A channel that cannot update a push waits until the whole burst of needs has gathered.
            yield Operation(
                OperationKind.RING,
                desired.handle,
                -inf if withdraws else desired.rang_at + push.gathers_for,
            )
        elif sent.status is DeliveryStatus.TRIED and withdraws:
            yield Operation(OperationKind.ASK, sent)
    for handle in handles.values():
        is_superseded = any(
            other.push == handle.push and other.ring > handle.ring
            for other in handles.values()
            if other.status in (DeliveryStatus.ARRIVED, DeliveryStatus.FINAL)
        )
        if is_superseded or handle.push not in desired_pushes:
            if not withdraws or handle.status is DeliveryStatus.FINAL:
                yield Operation(OperationKind.FORGET, handle)
            elif handle.status is DeliveryStatus.ABSENT and now < handle.in_flight_until:
                yield _ask_again(handle)
            else:
                yield Operation(OperationKind.DELETE, handle)
        elif handle.status is DeliveryStatus.ARRIVED:
            desired = desired_pushes[handle.push]
            if (leases := leases_of(desired.push.card)) != handle.leases:
                wait = SHRINK_DEBOUNCE if leases < handle.leases else desired.push.gathers_for
                yield Operation(
                    OperationKind.UPDATE,
                    handle,
                    max(desired.changed_at + wait, handle.in_flight_until),
                )


def cost(handle: Handle, handles: Mapping[str, Handle]) -> int:
    """Returns how many messages it takes to publish the ring and then delete every live ring."""
    deletable = {
        name for name, other in handles.items() if other.status is not DeliveryStatus.FINAL
    }
    return 1 + len(deletable | {handle.sequence})


def _ask_again(handle: Handle) -> Operation:
    return Operation(
        OperationKind.ASK, handle, min(handle.absent_at + QUERY_INTERVAL, handle.in_flight_until)
    )


def found(handle: Handle, there: bool | None, asked_at: float) -> Handle:
    """Returns the handle, updated with the server's answer to whether it has the push.

    If the server cannot say, assume that the push was delivered, so that it never rings twice. Its
    request may then still be in flight.
    """
    if there is False:
        return replace(handle, status=DeliveryStatus.ABSENT, absent_at=asked_at)
    return replace(
        handle,
        status=DeliveryStatus.ARRIVED,
        in_flight_until=0.0 if there else handle.in_flight_until,
    )


def deleted(handle: Handle, asked_at: float) -> Handle | None:
    """Returns the handle to keep after a deletion, or None if it can be forgotten.

    It is kept while a request is in flight, since that request would bring the push back.
    """
    return found(handle, False, asked_at) if asked_at < handle.in_flight_until else None


def in_flight(handle: Handle, now: float) -> Handle:
    return replace(handle, in_flight_until=now + IN_FLIGHT_TIMEOUT, absent_at=0.0)


def restored(handle: Handle, now: float) -> Handle:
    """Adapts a stored handle, whose times are by an earlier process's clock.

    If those times lie too far ahead for this clock, the in-flight period starts again from now.
    """
    too_late = (
        handle.in_flight_until > now + IN_FLIGHT_TIMEOUT
        or now < handle.absent_at < handle.in_flight_until
    )
    return in_flight(handle, now) if too_late else handle
