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

SETTLE = 30.0  # Seconds for which a push must stop shrinking before it is updated.
LANDING = 60.0  # Seconds after we gave up on a request in which it may land: a proxy's usual limit.
ASK_AGAIN = 5.0  # Seconds. The pace at which ntfy allows requests.


class Fate(StrEnum):
    TRIED = "tried"  # Recorded before it is sent. It stays so after a crash or a timeout.
    ABSENT = "absent"  # The server does not have it, though it might yet turn up.
    ARRIVED = "arrived"
    FINAL = "final"  # It arrived where it can be neither updated nor deleted.


class Handle(Struct, frozen=True):
    """One ring of one push, as the ledger keeps it."""

    push: str
    ring: int
    leases: frozenset[str]
    fate: Fate
    lands_by: float = 0.0  # Until when a request for it may still land.
    absent_at: float = 0.0  # When the server last did not have it.

    @property
    def sequence(self) -> str:
        return f"{self.push}-{self.ring}"


class Wish(Struct, frozen=True):
    push: Push
    changed_at: float  # When its members last did.
    rang_at: float  # When its latest ring was first wished for.

    @property
    def handle(self) -> Handle:
        card = self.push.card
        return Handle(card.id, card.interruptions, leases_of(card), Fate.TRIED)


class Verb(IntEnum):
    """In order of urgency."""

    FORGET = 0
    RING = 1
    ASK = 2
    DELETE = 3
    UPDATE = 4


class Move(NamedTuple):
    verb: Verb
    handle: Handle
    due: float = -inf


def leases_of(push: Card) -> frozenset[str]:
    return frozenset(member.lease for member in push.members)


def plan(
    wishes: Mapping[str, Wish],
    handles: Mapping[str, Handle],
    now: float,
    *,
    withdraws: bool,
) -> Iterator[Move]:
    """`wishes` are by push, and `handles` by sequence id."""
    for wish in wishes.values():
        sent, push = handles.get(wish.handle.sequence), wish.push
        if not push.may_ring:
            continue
        if sent and sent.fate is Fate.ABSENT and sent.absent_at < sent.lands_by:
            yield _ask_again(sent)
        elif not sent or sent.fate is Fate.ABSENT:
            # What cannot be amended waits until its burst is complete.
            yield Move(
                Verb.RING, wish.handle, -inf if withdraws else wish.rang_at + push.gathers_for
            )
        elif sent.fate is Fate.TRIED and withdraws:
            yield Move(Verb.ASK, sent)
    for handle in handles.values():
        outdone = any(
            other.push == handle.push and other.ring > handle.ring
            for other in handles.values()
            if other.fate in (Fate.ARRIVED, Fate.FINAL)
        )
        if outdone or handle.push not in wishes:
            if not withdraws or handle.fate is Fate.FINAL:
                yield Move(Verb.FORGET, handle)
            elif handle.fate is Fate.ABSENT and now < handle.lands_by:
                yield _ask_again(handle)
            else:
                yield Move(Verb.DELETE, handle)
        elif handle.fate is Fate.ARRIVED:
            wish = wishes[handle.push]
            if (leases := leases_of(wish.push.card)) != handle.leases:
                wait = SETTLE if leases < handle.leases else wish.push.gathers_for
                yield Move(Verb.UPDATE, handle, max(wish.changed_at + wait, handle.lands_by))


def cost(handle: Handle, handles: Mapping[str, Handle]) -> int:
    """The messages needed to publish it, and then to delete it and all else that may be there."""
    owed = {name for name, other in handles.items() if other.fate is not Fate.FINAL}
    return 1 + len(owed | {handle.sequence})


def _ask_again(handle: Handle) -> Move:
    return Move(Verb.ASK, handle, min(handle.absent_at + ASK_AGAIN, handle.lands_by))


def found(handle: Handle, there: bool | None, asked_at: float) -> Handle:
    """What cannot be found out arrived, so that it never rings twice, and may still be landing."""
    if there is False:
        return replace(handle, fate=Fate.ABSENT, absent_at=asked_at)
    return replace(handle, fate=Fate.ARRIVED, lands_by=0.0 if there else handle.lands_by)


def deleted(handle: Handle, asked_at: float) -> Handle | None:
    """What is left to remember. A request that lands after the deletion brings the push back."""
    return found(handle, False, asked_at) if asked_at < handle.lands_by else None


def in_flight(handle: Handle, now: float) -> Handle:
    return replace(handle, lands_by=now + LANDING, absent_at=0.0)


def restored(handle: Handle, now: float) -> Handle:
    """The ledger's times are by an earlier process's clock, so they only bound the doubt."""
    too_late = handle.lands_by > now + LANDING or now < handle.absent_at < handle.lands_by
    return in_flight(handle, now) if too_late else handle
