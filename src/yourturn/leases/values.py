"""What goes into the lease engine and what comes out.

The fields of `LeaseKey`, `Lease`, `DeliveryHistory` and `Turn` are the ledger's format.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from enum import StrEnum
from hashlib import blake2b
from typing import NamedTuple

from msgspec import Struct, field

from yourturn.leases.rules import Policy, Presence
from yourturn.model import Card, Need, Push, Session
from yourturn.structs import replace
from yourturn.terms import NeedKind, Phase, SessionRef, State


class LeaseKey(NamedTuple):
    """One need of one turn. It has no path, so that a moved file keeps its lease."""

    host: str
    provider: str
    session: str
    turn: str
    need: NeedKind
    request: str

    @property
    def ref(self) -> SessionRef:
        return SessionRef(self.host, self.provider, self.session)

    @property
    def id(self) -> str:
        return blake2b(json.dumps(self).encode(), digest_size=8).hexdigest()


def key_of(session: Session, need: Need) -> LeaseKey:
    return LeaseKey(session.host, session.provider, session.id, need.turn, need.kind, need.request)


class Reason(StrEnum):
    ALREADY_WAITING = "already_waiting"  # When watching began.
    COPIED = "copied"
    NOT_OPTED_IN = "not_opted_in"
    SHORT_TURN = "short_turn"
    ANSWERED = "answered"
    RESET_DUE = "reset_due"
    CLOSED = "closed"
    GONE = "gone"  # Its files are.
    EXPIRED = "expired"
    ACKNOWLEDGED = "acknowledged"
    ALLOWED = "allowed"  # This and the next two say how it was answered on the island.
    DENIED = "denied"
    CHOSEN = "chosen"
    SNOOZED = "snoozed"
    MUTED = "muted"
    DISABLED = "disabled"
    SILENCED = "silenced"  # By a rule.
    QUIET_HOURS = "quiet_hours"
    DO_NOT_DISTURB = "do_not_disturb"
    IN_VIEW = "in_view"
    SEEN = "seen"
    AWAY = "away"
    RESTARTED = "restarted"
    STOPPED = "stopped"  # The monitor has.


# `rename` keeps the names that the ledger stores.
class Lease(Struct, frozen=True, rename={"has_interrupted": "told", "was_missed": "lapsed"}):
    key: LeaseKey
    project: str
    phase: Phase
    arose: float  # By the agent's record.
    fresh_from: float
    due: float = 0.0  # When its delay or its snooze is over.
    card: str | None = None
    push: str | None = None
    has_interrupted: bool = False  # It has had its interruption, and can come back only in silence.
    viewed_since: float | None = None
    kept_until: float = 0.0  # Past its freshness, for a person who was away.
    ended: float | None = None
    postponed: bool = False  # Held by a mute or a quiet time, at whose end it is fresh again.
    was_missed: bool = False  # It expired, or arose while no monitor ran, and so is still unread.
    marked_unread: bool = False  # The person asked for that, so only they can clear it.

    @property
    def is_unread(self) -> bool:
        return self.phase is not Phase.QUIET or self.was_missed or self.marked_unread

    @property
    def is_active(self) -> bool:
        """Something may yet happen to it while its session stays as it is."""
        return self.is_unread or bool(self.push)

    @property
    def placeholder_session(self) -> Session:
        """As much of its session as a lease can tell, for while the evidence is out of reach."""
        key, at = self.key, self.arose
        need = Need(key.need, key.turn, at, key.request, dialog=key.need.blocks)
        return Session(
            key.provider, key.session, self.project, State.UNKNOWN, at, at, need, host=key.host
        )


class DeliveryHistory(Struct, frozen=True):
    """A card's or a push's own history. Its members are the leases that name it."""

    arrived: float
    interruptions: int = 0
    latest: float = 0.0  # Its last interruption.

    def interrupted(self, now: float) -> DeliveryHistory:
        return DeliveryHistory(self.arrived, self.interruptions + 1, now)


class Turn(Struct, frozen=True, array_like=True):
    """A turn that was seen under way."""

    prompted_at: float
    seen_at: float


class Memory(Struct, frozen=True):
    """All that the engine knows between steps. A session has one need, so one live lease."""

    live: Mapping[SessionRef, Lease] = field(default_factory=dict)
    ended: Mapping[LeaseKey, Lease] = field(default_factory=dict)  # Oldest first.
    cards: Mapping[str, DeliveryHistory] = field(default_factory=dict)
    pushes: Mapping[str, DeliveryHistory] = field(default_factory=dict)
    muted_until: float = 0.0
    muted_projects: Mapping[str, float] = field(default_factory=dict)  # Until when.
    resets: Mapping[SessionRef, float] = field(default_factory=dict)  # When due.
    turns: Mapping[SessionRef, Turn] = field(default_factory=dict)
    providers: frozenset[str] = frozenset()  # All that were ever seen, since a report can name any.
    time: float = 0.0  # Of the latest step.
    shift: float = 0.0  # How far the wall clock has been set in all, under every monitor so far.
    # These are not stored.
    adjustment: float | None = (
        None  # The wall clock's at that step, unless another process took it.
    )
    active: frozenset[SessionRef] = frozenset()
    unconfirmed: frozenset[SessionRef] = frozenset()  # Since a restart.

    @property
    def with_timers(self) -> set[SessionRef]:
        """The sessions for which a delay, a snooze, a mute, a card or a coming reset is pending."""
        return {ref for ref in self.active if self.live[ref].phase is not Phase.QUIET}.union(
            self.resets
        )

    def saw_turn_begin(self, session: Session) -> bool:
        """Whether a monitor saw its latest turn under way, and has not seen that end."""
        turn = self.turns.get(session.ref)
        return bool(turn and session.prompted_at <= turn.prompted_at)

    def restarted(self) -> Memory:
        """An interruption recorded before a restart counts as made, whether or not it was."""
        cards = {name: replace(history, interruptions=0) for name, history in self.cards.items()}
        active = frozenset(ref for ref, lease in self.live.items() if lease.is_active)
        unconfirmed = frozenset(self.live)
        return replace(self, cards=cards, active=active, unconfirmed=unconfirmed, adjustment=None)


class Acknowledge(Struct, frozen=True):
    leases: tuple[str, ...]


class MarkUnread(Struct, frozen=True):
    """Puts needs that have been read back in the count. It raises no card and no push."""

    leases: tuple[str, ...]


class Snooze(Struct, frozen=True):
    leases: tuple[str, ...]
    duration: float


class Mute(Struct, frozen=True):
    duration: float  # 0 ends a mute; infinity lasts until then.
    project: str = ""  # As a rule would name it. By default, all.


Command = Acknowledge | MarkUnread | Snooze | Mute


class Inputs(Struct, frozen=True):
    policy: Policy
    commands: Sequence[Command] = ()
    presence: Presence = field(default_factory=Presence)
    utc_offset: float = 0.0  # Of the person's clock, for quiet hours.


class EventKind(StrEnum):
    BASELINED = "baselined"
    PENDING = "pending"
    HELD = "held"
    DELIVERED = "delivered"
    FOLDED = "folded"
    RESTORED = "restored"
    CANCELLED = "cancelled"
    WITHDRAWN = "withdrawn"
    ANSWERED = "answered"
    PUSHED = "pushed"
    REMINDED = "reminded"


class Event(Struct, frozen=True):
    name: EventKind
    time: float
    lease: Lease
    reason: Reason | None = None
    rule: int | None = None  # The one that gave the reason.
    cards: int = 0  # How many are up after it.
    shift: float = 0.0  # The memory's, by which two events can be put on one clock.

    def to_json(self) -> dict[str, object]:
        key = self.lease.key
        optional = {"card": self.lease.card, "reason": self.reason, "rule": self.rule}
        return {
            "event": self.name,
            "time": round(self.time, 3),
            "lease": key.id,
            "host": key.host,
            "provider": key.provider,
            "session": key.session,
            "project": self.lease.project,
            "need": key.need,
            "cards": self.cards,
            **{name: value for name, value in optional.items() if value},
        }


def ready_event(time: float) -> dict[str, object]:
    """The one event that is about no lease."""
    return {"event": "ready", "time": round(time, 3)}


class Outcome(Struct, frozen=True):
    memory: Memory
    cards: tuple[Card, ...]  # The most urgent first.
    undecided: frozenset[str]  # Cards from before a restart, to be left as they are for now.
    pushes: tuple[Push, ...]
    events: tuple[Event, ...]
    touched: frozenset[LeaseKey]  # The leases that changed, ended or were forgotten.
    recheck: frozenset[SessionRef]  # To be read afresh: they are about to be shown.
    probe: frozenset[SessionRef]  # Those for which the person's whereabouts matter.
    clear_if_seen: frozenset[SessionRef]  # Others that are unread, and that a look would clear.
    deadline: float
