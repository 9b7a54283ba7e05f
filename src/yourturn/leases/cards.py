"""Decides which leases share a card, and which of them interrupts.

Needs that come due close together are a burst, and share one card.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from yourturn.leases.values import DeliveryHistory, Lease, LeaseKey


def rank(lease: Lease) -> tuple[bool, float, LeaseKey]:
    """A blocking need outranks a finished one, and a newer turn an older."""
    return lease.key.need.blocks, lease.arose, lease.key


def urgency(members: Sequence[Lease]) -> tuple[bool, float]:
    """A sort key that puts the longest blocked card first, then the longest finished one."""
    return min((not lease.key.need.blocks, lease.arose) for lease in members)


def grouped(
    leases: Iterable[Lease], place: Callable[[Lease], str | None]
) -> dict[str, list[Lease]]:
    """The members of each card or push, the leader first."""
    members = defaultdict(list)
    for lease in sorted(leases, key=rank, reverse=True):
        if name := place(lease):
            members[name].append(lease)
    return dict(members)


def newest(
    cards: Mapping[str, DeliveryHistory], fits: Callable[[DeliveryHistory], bool]
) -> str | None:
    fitting = [name for name, history in cards.items() if fits(history)]
    return max(fitting, key=lambda name: (cards[name].arrived, name), default=None)


def choose_leader(eligible: Sequence[Lease], members: Sequence[Lease]) -> Lease | None:
    """Returns the lease that interrupts, if any, as `eligible` join a card with `members`.

    A new card may always interrupt. A card that is already up does so only for its first blocking
    need.
    """
    leader = max(eligible, key=rank, default=None)
    if not members or (leader and blocked([leader]) and not blocked(members)):
        return leader
    return None


def blocked(leases: Iterable[Lease]) -> list[Lease]:
    return [lease for lease in leases if lease.key.need.blocks]


def name_for(leader: Lease, now: float) -> str:
    return f"{leader.key.id[:8]}-{int(now * 1000):x}"
