"""What one channel must do to match the wanted pushes. Pure, and timed by the steady clock.

Each ring has a sequence id of its own, since an app that updates in place may do so in silence.
The ring before it is deleted once it has arrived.

Other apps show every update as one more alert. So a push is updated only when its members change,
and only once they have settled: answering a burst one by one ends in a single deletion.

A request that we gave up on may still land. Until it has, or its time is over, nothing else is
published under its sequence id, its absence proves nothing, and its handle is kept.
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
# Seconds after we gave up on a request in which it may land: a proxy's usual limit.
IN_FLIGHT_TIMEOUT = 60.0
QUERY_INTERVAL = 5.0  # Seconds. The pace at which ntfy allows requests.


class DeliveryStatus(StrEnum):
    TRIED = "tried"  # Recorded before it is sent. It stays so after a crash or a timeout.
    ABSENT = "absent"  # The server does not have it, though it might yet turn up.
    ARRIVED = "arrived"
    FINAL = "final"  # It arrived where it can be neither updated nor deleted.


# `rename` keeps the names that the ledger stores.
class Handle(Struct, frozen=True, rename={"status": "fate", "in_flight_until": "lands_by"}):
    """One ring of one push, as the ledger keeps it."""

    push: str
    ring: int
    leases: frozenset[str]
    status: DeliveryStatus
    in_flight_until: float = 0.0  # Until when a request for it may still land.
    absent_at: float = 0.0  # When the server last did not have it.

    @property
    def sequence(self) -> str:
        return f"{self.push}-{self.ring}"


class DesiredPush(Struct, frozen=True):
    push: Push
    changed_at: float  # When its members last did.
    rang_at: float  # When its latest ring was first wanted.

    @property
    def handle(self) -> Handle:
        card = self.push.card
        return Handle(card.id, card.interruptions, leases_of(card), DeliveryStatus.TRIED)


class OperationKind(IntEnum):
    """In order of urgency."""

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
    """`desired_pushes` are by push, and `handles` by sequence id."""
    for desired in desired_pushes.values():
        sent, push = handles.get(desired.handle.sequence), desired.push
        if not push.may_ring:
            continue
        if sent and sent.status is DeliveryStatus.ABSENT and sent.absent_at < sent.in_flight_until:
            yield _ask_again(sent)
        elif not sent or sent.status is DeliveryStatus.ABSENT:
            # What cannot be amended waits until its burst is complete.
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
    """The messages needed to publish it, and then to delete it and all else that may be there."""
    deletable = {
        name for name, other in handles.items() if other.status is not DeliveryStatus.FINAL
    }
    return 1 + len(deletable | {handle.sequence})


def _ask_again(handle: Handle) -> Operation:
    return Operation(
        OperationKind.ASK, handle, min(handle.absent_at + QUERY_INTERVAL, handle.in_flight_until)
    )


def found(handle: Handle, there: bool | None, asked_at: float) -> Handle:
    """What cannot be found out arrived, so that it never rings twice, and may still be landing."""
    if there is False:
        return replace(handle, status=DeliveryStatus.ABSENT, absent_at=asked_at)
    return replace(
        handle,
        status=DeliveryStatus.ARRIVED,
        in_flight_until=0.0 if there else handle.in_flight_until,
    )


def deleted(handle: Handle, asked_at: float) -> Handle | None:
    """What is left to remember. A request that lands after the deletion brings the push back."""
    return found(handle, False, asked_at) if asked_at < handle.in_flight_until else None


def in_flight(handle: Handle, now: float) -> Handle:
    return replace(handle, in_flight_until=now + IN_FLIGHT_TIMEOUT, absent_at=0.0)


def restored(handle: Handle, now: float) -> Handle:
    """The ledger's times are by an earlier process's clock, so they only bound the doubt."""
    too_late = (
        handle.in_flight_until > now + IN_FLIGHT_TIMEOUT
        or now < handle.absent_at < handle.in_flight_until
    )
    return in_flight(handle, now) if too_late else handle
