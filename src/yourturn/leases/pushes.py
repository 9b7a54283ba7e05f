"""Decides when a card is pushed to the phone, and when reminders follow.

A card becomes a push once it has gone unanswered for `after`, or at once if the person is known to
be away. A lease leaves its push when it is answered, acknowledged or snoozed, but not when it
expires, so that someone who is away for hours still finds it on the phone.

A push has its own name, because a mute takes the card down and leaves the push. It rings once, and
after that only as a reminder.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

from yourturn.leases.cards import blocked, name_for
from yourturn.leases.rules import PushPolicy
from yourturn.leases.values import DeliveryHistory, EventKind, Lease


class DuePush(NamedTuple):
    due: float
    name: EventKind
    leases: Sequence[Lease]
    push: str | None = None  # The push to join, or None to make a new one.
    replaces: Sequence[Lease] = ()  # The members of the push that it replaces.


def first_push(
    card: DeliveryHistory,
    members: Sequence[Lease],
    waiting: Sequence[Lease],
    pushes: Mapping[str, DeliveryHistory],
    after: float,
) -> DuePush:
    """`members` are on the card, and `waiting` are those of them that are still to be pushed."""
    # What was pushed from an earlier card is no part of this burst.
    own = {name for name, push in pushes.items() if push.arrived >= card.arrived}
    pushed = [lease for lease in members if lease.push in own]
    if not pushed:
        return DuePush(card.arrived + after, EventKind.PUSHED, waiting)
    if blocked(waiting) and not blocked(pushed):
        return DuePush(-inf, EventKind.PUSHED, waiting, replaces=pushed)
    return DuePush(-inf, EventKind.PUSHED, waiting, pushed[0].push)


def reminders(
    shown: Sequence[Lease], pushes: Mapping[str, DeliveryHistory], push_policy: PushPolicy
) -> Iterator[DuePush]:
    for name, push in pushes.items():
        blocking = blocked(lease for lease in shown if lease.push == name)
        if blocking and push.interruptions <= push_policy.reminders:
            yield DuePush(
                push.latest + push_policy.remind_every, EventKind.REMINDED, blocking, name
            )


def record_push(
    pushes: Mapping[str, DeliveryHistory], due_push: DuePush, leader: Lease, now: float
) -> tuple[str, DeliveryHistory]:
    if not due_push.push:
        return name_for(leader, now), DeliveryHistory(now).interrupted(now)
    push = pushes[due_push.push]
    return due_push.push, push.interrupted(now) if due_push.name is EventKind.REMINDED else push
