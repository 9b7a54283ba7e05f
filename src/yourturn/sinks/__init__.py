"""Where cards appear. Each sink works towards what is wanted; repeating a step is harmless."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from yourturn.island.protocol import Diagnose, EditSettings, Toggle, Unfolded
from yourturn.leases.rules import Presence
from yourturn.leases.values import Command, Event, EventKind, Outcome
from yourturn.model import Card, Push
from yourturn.notices import Notices, log
from yourturn.offers import Offer
from yourturn.settings import Settings
from yourturn.state.inbox import ReportPermissions, Select, ShowIsland, Stop
from yourturn.state.snapshot import Snapshot
from yourturn.structs import replace
from yourturn.terms import SessionRef
from yourturn.text import plain

__all__ = [
    "Diagnose",
    "EditSettings",
    "Open",
    "Read",
    "Request",
    "ShowIsland",
    "Sink",
    "Sinks",
    "Stop",
    "Toggle",
    "Unfolded",
    "Wanted",
]


class Wanted(Struct, frozen=True):
    settings: Settings
    cards: Sequence[Card] = ()
    undecided: frozenset[str] = frozenset()  # Cards from before a restart, to be left as they are.
    pushes: Sequence[Push] | None = None  # None leaves them as they are.
    snapshot: Snapshot = field(default_factory=Snapshot)
    labels: Mapping[SessionRef, str] = field(default_factory=dict)  # Of the ways back.
    locked: bool = False
    away: bool = False
    returning: frozenset[str] = frozenset()  # Leases whose click is still being acted on.
    returned_to: str = ""  # The lease of the dialog that the person has gone to, and is still at.
    offers: Mapping[str, Offer] = field(default_factory=dict)  # By lease. Only for the island.

    @classmethod
    def of(
        cls,
        settings: Settings,
        outcome: Outcome,
        snapshot: Snapshot,
        labels: Mapping[SessionRef, str],
        presence: Presence,
        no_return_reasons: Mapping[SessionRef, str] = {},
    ) -> Wanted:
        def labelled(card: Card) -> Card:
            members = (
                replace(
                    m,
                    action=labels.get(m.session.ref, ""),
                    no_return_reason=no_return_reasons.get(m.session.ref, ""),
                )
                for m in card.members
            )
            return replace(card, members=tuple(members))

        cards = [labelled(card) for card in outcome.cards]
        locked_and_away = presence.locked, settings.alerts.presence and presence.is_away
        return cls(
            settings, cards, outcome.undecided, outcome.pushes, snapshot, labels, *locked_and_away
        )


class Open(Struct, frozen=True):
    ref: SessionRef
    token: str = ""  # The desktop's leave to take the focus, if the click brought it.


class Read(Struct, frozen=True):
    """Asks for the whole need of the island's page, or with no session, says that it has closed."""

    ref: SessionRef | None = None
    lease: str = ""


Request = (
    Command
    | Open
    | Read
    | Toggle
    | EditSettings
    | Diagnose
    | Unfolded
    | ReportPermissions
    | Select
    | ShowIsland
    | Stop
)


class Sink:
    """Once started, its methods return at once; it does its work in tasks of its own."""

    task: str  # What it does, as the start of a sentence.

    def ready(self) -> None:
        """Watching has begun."""

    async def start(self) -> None:
        """Finds out, briefly, what it must know before it shows anything."""

    def show(self, wanted: Wanted) -> None:
        """How things should be now."""

    def on_events(self, events: Sequence[Event], wanted: Wanted) -> None:
        """What has just led there."""

    def note(self, message: str) -> None:
        """Says something in passing, such as what a return reached."""

    async def close(self) -> None:
        """Ends what it started."""


class Sinks:
    """Tells them all. One that fails stops no other."""

    def __init__(self, sinks: Sequence[Sink], notices: Notices) -> None:
        self._sinks, self._notices = sinks, notices

    def ready(self) -> None:
        for sink in self._sinks:
            sink.ready()

    async def start(self) -> None:
        for sink in self._sinks:
            with self._notices.guard(sink.task):
                await sink.start()

    def show(self, wanted: Wanted) -> None:
        for sink in self._sinks:
            with self._notices.guard(sink.task):
                sink.show(wanted)

    def on_events(self, events: Sequence[Event], wanted: Wanted) -> None:
        for sink in self._sinks if events else ():
            try:
                sink.on_events(events, wanted)
            except Exception as error:
                self._notices.failed(f"{sink.task} for an event", error)
        for event in (event for event in events if event.name is not EventKind.BASELINED):
            key, why = event.lease.key, f" ({event.reason})" if event.reason else ""
            whose = plain(f"{key.provider} session {key.session}")
            log.info("%s %s of %s: %s%s.", key.need, key.id, whose, event.name, why)

    def note(self, message: str) -> None:
        for sink in self._sinks:
            try:
                sink.note(message)
            except Exception as error:
                self._notices.failed(sink.task, error)

    async def close(self, but: Sink) -> None:
        for sink in (sink for sink in self._sinks if sink is not but):
            with self._notices.guard(sink.task):
                await sink.close()
