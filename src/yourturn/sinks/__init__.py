"""The sinks, which deliver cards and events, and the interface that they share.

Each sink is given the wanted state and works towards it, so repeating a step is harmless.
"""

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
    # The ids of cards from before a restart. Sinks leave these cards as they are.
    undecided: frozenset[str] = frozenset()
    pushes: Sequence[Push] | None = None  # None means that the phone is left as it is.
    snapshot: Snapshot = field(default_factory=Snapshot)
    # The label of each session's return action.
    labels: Mapping[SessionRef, str] = field(default_factory=dict)
    locked: bool = False
    away: bool = False
    returning: frozenset[str] = frozenset()  # The leases whose return is still in progress.
    # The lease of the dialog that the person has returned to and is still at.
    returned_to: str = ""
    # The offers by lease. Only the island shows them.
    offers: Mapping[str, Offer] = field(default_factory=dict)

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
    token: str = ""  # The activation token that came with the click, if any.


class Read(Struct, frozen=True):
    """Asks for a need's full text for the island's page. With no `ref`, the page has closed."""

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
    """The base of all sinks. Once a sink has started, it does slow work in its own tasks."""

    task: str  # What the sink does, as the subject of an error message, such as "Showing cards".

    def ready(self) -> None:
        """Called once watching has begun."""

    async def start(self) -> None:
        """Does any brief preparation that the sink needs before it shows anything."""

    def show(self, wanted: Wanted) -> None:
        """Takes the state that the sink should now show."""

    def on_events(self, events: Sequence[Event], wanted: Wanted) -> None:
        """Takes the events that have just led to `wanted`."""

    def note(self, message: str) -> None:
        """Shows a short-lived message, such as what a return reached."""

    async def close(self) -> None:
        """Stops the sink's tasks and child processes."""


class Sinks:
    """Forwards each call to every sink. A sink that fails does not stop the others."""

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
