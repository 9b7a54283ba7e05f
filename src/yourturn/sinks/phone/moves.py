"""What one channel must do to match the wanted pushes. Pure.

Each ring has a sequence id of its own, since an app that updates in place may do so in silence.
The ring before it is deleted once it has arrived.

Other apps show every update as one more alert. So a push is updated only when its members change,
and only once they have settled: answering a burst one by one ends in a single deletion.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from math import inf
from typing import NamedTuple

from yourturn.leases.values import Rules
from yourturn.model import Card

SETTLE = 30.0  # Seconds for which a push must stop shrinking before it is updated.


class Fate(StrEnum):
    TRIED = "tried"  # Recorded before it is sent. It stays so after a crash or a timeout.
    ABSENT = "absent"  # The server does not have it, though it might yet turn up.
    ARRIVED = "arrived"
    FINAL = "final"  # It arrived where it can be neither updated nor deleted.


@dataclass(frozen=True, slots=True)
class Handle:
    """One ring of one push, as the ledger keeps it."""

    push: str
    ring: int
    leases: frozenset[str]
    fate: Fate

    @property
    def sequence(self) -> str:
        return f"{self.push}-{self.ring}"


@dataclass(frozen=True, slots=True)
class Wish:
    push: Card
    changed_at: float  # When its members last did.
    may_ring: bool  # A ring that was kept waiting must not break a mute.

    @property
    def handle(self) -> Handle:
        return Handle(self.push.id, self.push.interruptions, leases_of(self.push), Fate.TRIED)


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
    rules: Rules,
    now: float,
    *,
    withdraws: bool,
) -> Iterator[Move]:
    """`wishes` are by push, and `handles` by sequence id."""
    for wish in wishes.values():
        sent, rang = handles.get(wish.handle.sequence), wish.push.interrupted_at
        if not wish.may_ring or now >= rang + rules.fresh_for:
            continue
        if not sent or sent.fate is Fate.ABSENT:
            # What cannot be amended waits until its burst is complete.
            yield Move(Verb.RING, wish.handle, -inf if withdraws else rang + rules.burst_window)
        elif sent.fate is Fate.TRIED and withdraws:
            yield Move(Verb.ASK, sent)
    for handle in handles.values():
        outdone = any(
            other.push == handle.push and other.ring > handle.ring
            for other in handles.values()
            if other.fate in (Fate.ARRIVED, Fate.FINAL)
        )
        if outdone or handle.push not in wishes:
            deletable = withdraws and handle.fate is not Fate.FINAL
            yield Move(Verb.DELETE if deletable else Verb.FORGET, handle)
        elif handle.fate is Fate.ARRIVED:
            wish = wishes[handle.push]
            if (leases := leases_of(wish.push)) != handle.leases:
                wait = SETTLE if leases < handle.leases else rules.burst_window
                yield Move(Verb.UPDATE, handle, wish.changed_at + wait)
