"""Keeps every timer at its true length when the wall clock is set.

The engine's timers are dates, since the ledger must carry them across a reboot. When the wall clock
is set, they all move by as much, here and nowhere else. Agents' own dates never move.
"""

from yourturn.leases.values import DeliveryHistory, Lease, Memory
from yourturn.model import Observation
from yourturn.structs import replace


def clock_step(memory: Memory, observation: Observation) -> float:
    """How far the wall clock has been set since the last step."""
    # Across a restart, only a clock that was set back can be detected.
    if memory.adjustment is None:
        return min(0.0, observation.time - memory.time)
    return observation.adjustment - memory.adjustment


def shifted(memory: Memory, step: float) -> Memory:
    def later(moment: float) -> float:
        return moment and moment + step  # Zero means that the timer is not set.

    def lease(old: Lease) -> Lease:
        return replace(
            old,
            fresh_from=later(old.fresh_from),
            due=later(old.due),
            viewed_since=old.viewed_since and later(old.viewed_since),
            kept_until=later(old.kept_until),
            ended=old.ended and later(old.ended),
        )

    def history(old: DeliveryHistory) -> DeliveryHistory:
        return replace(old, arrived=later(old.arrived), latest=later(old.latest))

    return replace(
        memory,
        live={ref: lease(each) for ref, each in memory.live.items()},
        ended={key: lease(each) for key, each in memory.ended.items()},
        cards={name: history(each) for name, each in memory.cards.items()},
        pushes={name: history(each) for name, each in memory.pushes.items()},
        shift=memory.shift + step,
        muted_until=later(memory.muted_until),
        muted_projects={name: later(end) for name, end in memory.muted_projects.items()},
        turns={ref: replace(t, seen_at=later(t.seen_at)) for ref, t in memory.turns.items()},
    )
