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
from yourturn.terms import NeedKind, NeedVariant, Phase, SessionRef, State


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
    ALREADY_WAITING = "already_waiting"  # The need was there when watching began.
    COPIED = "copied"
    NOT_OPTED_IN = "not_opted_in"
    SHORT_TURN = "short_turn"
    ANSWERED = "answered"
    RESET_DUE = "reset_due"
    CLOSED = "closed"
    GONE = "gone"  # The session's files are gone.
    EXPIRED = "expired"
    ACKNOWLEDGED = "acknowledged"
    ALLOWED = "allowed"  # This and the next two say how it was answered on the island.
    DENIED = "denied"
    CHOSEN = "chosen"
    SNOOZED = "snoozed"
    MUTED = "muted"
    DISABLED = "disabled"
    SILENCED = "silenced"  # A rule turned the session's alerts off.
    QUIET_HOURS = "quiet_hours"
    DO_NOT_DISTURB = "do_not_disturb"
    IN_VIEW = "in_view"
    SEEN = "seen"
    AWAY = "away"
    RESTARTED = "restarted"
    STOPPED = "stopped"  # The monitor has stopped.


# `rename` keeps the names that the ledger stores.
class Lease(Struct, frozen=True, rename={"has_interrupted": "told", "was_missed": "lapsed"}):
    """One need and what has been done about it. The package's docstring explains each field."""

    key: LeaseKey
    project: str
    phase: Phase
    arose: float  # The need's date in the agent's record.
    fresh_from: float
    due: float = 0.0  # When its delay or its snooze is over.
    card: str | None = None
    push: str | None = None
    has_interrupted: bool = False  # If true, the lease can be shown again only silently.
    viewed_since: float | None = None
    kept_until: float = 0.0  # A stale card stays until this time, for a person who was away.
    ended: float | None = None
    postponed: bool = False  # True while a mute, quiet hours or do-not-disturb holds it.
    was_missed: bool = False  # True if it expired, or arose while no monitor ran.
    marked_unread: bool = False  # True if the person marked it unread.
    variant: NeedVariant | None = None  # Only `history` and `explain` use it, to name the need.

    @property
    def is_unread(self) -> bool:
        return self.phase is not Phase.QUIET or self.was_missed or self.marked_unread

    @property
    def is_active(self) -> bool:
        """True if time or presence can still change the lease, so each step must visit it."""
        return self.is_unread or bool(self.push)

    @property
    def placeholder_session(self) -> Session:
        """A session made from the lease alone, for use until the real one has been read."""
        key, at = self.key, self.arose
        need = Need(key.need, key.turn, at, key.request, dialog=key.need.blocks)
        return Session(
            key.provider, key.session, self.project, State.UNKNOWN, at, at, need, host=key.host
        )


class DeliveryHistory(Struct, frozen=True):
    """A card's or a push's own history. Its members are the leases that name it."""

    arrived: float
    interruptions: int = 0
    latest: float = 0.0  # The time of the last interruption.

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
    # Each project's name, and when its mute ends.
    muted_projects: Mapping[str, float] = field(default_factory=dict)
    # When each session's usage limit is due to reset.
    resets: Mapping[SessionRef, float] = field(default_factory=dict)
    turns: Mapping[SessionRef, Turn] = field(default_factory=dict)
    # Every provider ever seen, since `yourturn report` can name any.
    providers: frozenset[str] = frozenset()
    time: float = 0.0  # The time of the latest step.
    shift: float = 0.0  # How far the wall clock has been set in all, under every monitor so far.
    # These are not stored.
    adjustment: float | None = None  # The latest observation's, or None after a restart.
    active: frozenset[SessionRef] = frozenset()
    # Restored leases whose sessions have not been read yet.
    unconfirmed: frozenset[SessionRef] = frozenset()

    @property
    def with_timers(self) -> set[SessionRef]:
        """The sessions for which a delay, a snooze, a mute, a card or a coming reset is pending."""
        return {ref for ref in self.active if self.live[ref].phase is not Phase.QUIET}.union(
            self.resets
        )

    def saw_turn_begin(self, session: Session) -> bool:
        """True if a monitor saw the session's latest turn running, and has not seen it end."""
        turn = self.turns.get(session.ref)
        return bool(turn and session.prompted_at <= turn.prompted_at)

    def restarted(self) -> Memory:
        """Returns the memory as a new monitor starts with it.

        An interruption that was recorded counts as made, even if a crash prevented it.
        """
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
    duration: float  # Zero ends a mute. An infinite mute lasts until it is ended.
    project: str = ""  # The project, as a rule would name it. Empty means all projects.


Command = Acknowledge | MarkUnread | Snooze | Mute


class Inputs(Struct, frozen=True):
    policy: Policy
    commands: Sequence[Command] = ()
    presence: Presence = field(default_factory=Presence)
    utc_offset: float = 0.0  # The local time zone's offset in seconds, for quiet hours.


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
    rule: int | None = None  # The number of the rule that caused the event, if one did.
    cards: int = 0  # The number of cards that are up after the event.
    shift: float = 0.0  # `Memory.shift` at the time, so that two events' times can be compared.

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
    recheck: frozenset[SessionRef]  # Sessions to read again, as they are about to be shown.
    probe: frozenset[SessionRef]  # Sessions whose alerts depend on the person's presence.
    # Other unread sessions, which become read if their pane is in view.
    clear_if_seen: frozenset[SessionRef]
    deadline: float
