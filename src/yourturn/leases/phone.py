"""The ladder's second rung: when a card follows the person to their phone.

A card becomes a push once it has gone unanswered for `after`, or at once if the person is known to
be away. A lease leaves its push when it is answered, acknowledged or snoozed, but not when it
expires: the phone is where it waits for someone who is out for the afternoon.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

from yourturn.leases.values import Happened, Ladder, Lease, Showing


class Rung(NamedTuple):
    due: float
    name: Happened
    leases: Sequence[Lease]
    interrupts: bool


def next_rung(
    card: Showing,
    members: Sequence[Lease],
    fresh: Sequence[Lease],
    push: Showing | None,
    ladder: Ladder,
    *,
    away: bool,
) -> Rung | None:
    """`members` are on the card, and `fresh` are those of them that may still interrupt."""
    if waiting := [lease for lease in fresh if not lease.push]:
        due = -inf if away or push else card.arrived + ladder.after
        had_block = any(lease.push and lease.key.need.blocks for lease in members)
        has_block = any(lease.key.need.blocks for lease in waiting)
        return Rung(due, Happened.PUSHED, waiting, not push or (has_block and not had_block))
    blocked = [lease for lease in members if lease.push and lease.key.need.blocks]
    if push and blocked and push.interruptions <= ladder.reminders:
        return Rung(push.latest + ladder.remind_every, Happened.REMINDED, blocked, True)
    return None


def climbed(pushes: Mapping[str, Showing], card: str, rung: Rung, now: float) -> Showing:
    push = pushes.get(card, Showing(now))
    return push.interrupted(now) if rung.interrupts else push
