"""What the lookout is asked to find out, as a value that is safe to hand to its thread."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from yourturn import listing
from yourturn.control.snapshot import Row
from yourturn.jump.plan import Target
from yourturn.leases.values import Key, Outcome, Phase
from yourturn.model import Liveness, Ref, Session
from yourturn.settings import Settings

_MOST_LABELLED = 30


@dataclass(frozen=True, slots=True)
class Watched:
    target: Target
    shown: bool
    alone: bool  # No other session could be the one that its terminal shows.


@dataclass(frozen=True, slots=True)
class Brief:
    settings: Settings = field(default_factory=Settings)
    leases: Mapping[Key, Watched] = field(default_factory=dict)
    listed: Mapping[Ref, Target] = field(default_factory=dict)  # These need only a label.
    minds_lock: bool = False


def watched(outcome: Outcome, sessions: Mapping[Ref, Session]) -> dict[Key, Watched]:
    # With two live sessions in a folder, a terminal found by its folder could show either.
    crowds = Counter(
        (s.host, s.provider, s.project, s.process)
        for s in (sessions.values() if outcome.probe else ())
        if s.liveness is not Liveness.ENDED and not s.parent
    )
    leases = {}
    for key in outcome.probe:
        if session := sessions.get(key.ref):
            target = listing.target(session, sessions)
            alone = crowds[target.host, target.provider, target.project, target.process] <= 1
            leases[key] = Watched(target, outcome.memory.live[key].phase is Phase.SHOWN, alone)
    return leases


def listed(rows: Sequence[Row], sessions: Mapping[Ref, Session]) -> dict[Ref, Target]:
    refs = [Ref(row["host"], row["provider"], row["session"]) for row in rows[:_MOST_LABELLED]]
    return {ref: listing.target(sessions[ref], sessions) for ref in refs if ref in sessions}
