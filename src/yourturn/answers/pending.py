"""Decides which requests may be answered now, each at most once. It does no I/O."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Set
from typing import NamedTuple

from msgspec import Struct

from yourturn import offers
from yourturn.offers import Offer, Verdict
from yourturn.structs import replace
from yourturn.terms import NeedKind, SessionRef

# A hook's input does not name its dialog, so the two are matched by time.
MAX_SECONDS_BEFORE_DIALOG = 1.0  # A request may come this long before its dialog.
_MAX_SECONDS_AFTER_DIALOG = 10.0  # A request may come this long after its dialog.
OVERDUE = 3.0  # Seconds after a verdict by which the agent should have moved on.


class Dialog(NamedTuple):
    """The dialog that a session shows now, according to the agent's own evidence."""

    lease: str
    kind: NeedKind
    at: float
    may_answer: bool  # True if it may be answered on the island.


class _Entry(Struct, frozen=True):
    ref: SessionRef
    offer: Offer
    at: float  # When the request came or, once it is answered, when it was answered.
    lease: str  # Empty until its dialog has been seen. It never changes after that.


class Pending:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}  # By the id of their offer.
        # Each session's lease for which two requests came.
        self._ambiguous: dict[SessionRef, str] = {}

    @property
    def offers(self) -> dict[str, Offer]:
        """The offers by lease. An answered offer stays until its dialog has closed."""
        return {entry.lease: entry.offer for entry in self._entries.values() if entry.lease}

    def add(self, ref: SessionRef, offer: Offer, now: float, lease: str = "") -> None:
        """Adds a request. A channel that knows the request's dialog passes its `lease`."""
        self._entries[offer.id] = _Entry(ref, offer, now, lease)

    def close(self, offer: str) -> None:
        """Forgets an unanswered request whose channel has ended it or has closed."""
        if offer in self._entries and not self._entries[offer].offer.is_sent:
            del self._entries[offer]

    def match_dialogs(self, dialogs: Mapping[SessionRef, Dialog], now: float) -> set[str]:
        """Matches requests with their dialogs. Returns those that will never get a verdict."""
        before = set(self._entries)
        leases = {ref: dialog.lease for ref, dialog in dialogs.items()}
        self._ambiguous = dict(self._ambiguous.items() & leases.items())
        known, asked = self._entries.values(), self.offers.keys()
        matched = (_matched(each, dialogs.get(each.ref), asked, now) for each in known)
        by_session: defaultdict[SessionRef, list[_Entry]] = defaultdict(list)
        for entry in filter(None, matched):
            by_session[entry.ref].append(entry)
        self._entries = {}
        for ref, entries in by_session.items():
            unsent = [entry for entry in entries if not entry.offer.is_sent]
            if len(unsent) > 1 and ref in leases:  # We cannot tell which one is for the dialog.
                self._ambiguous[ref] = leases[ref]
            if ref not in self._ambiguous:
                self._entries |= {entry.offer.id: entry for entry in unsent or entries}
        return before - self._entries.keys()

    def answer(self, offer: str, verdict: Verdict, now: float) -> str | None:
        """Returns the lease if the verdict is to be sent. Call `match_dialogs` just before."""
        entry = self._entries.get(offer)
        if not (entry and entry.lease) or entry.offer.is_sent:
            return None
        if not offers.is_valid_answer(verdict, entry.offer.request):
            return None
        self._entries[offer] = replace(entry, offer=replace(entry.offer, is_sent=True), at=now)
        return entry.lease


def _matched(entry: _Entry, dialog: Dialog | None, asked: Set[str], now: float) -> _Entry | None:
    """Returns the entry with its lease, unchanged if its dialog may still come, or else None.

    `asked` has the leases that have a request already. Where one dialog follows another at once,
    an agent may show no gap between them, so one lease can stand for several in turn.
    """
    if not dialog:
        return (
            entry if not entry.lease and abs(now - entry.at) < MAX_SECONDS_BEFORE_DIALOG else None
        )
    if not dialog.may_answer or dialog.kind is not entry.offer.request.kind:
        return None
    if entry.lease:
        if entry.offer.is_sent and now - entry.at >= OVERDUE:
            entry = replace(entry, offer=replace(entry.offer, is_overdue=True))
        return entry if entry.lease == dialog.lease else None
    is_its_own = (
        dialog.lease in asked
        or -MAX_SECONDS_BEFORE_DIALOG < entry.at - dialog.at < _MAX_SECONDS_AFTER_DIALOG
    )
    return replace(entry, lease=dialog.lease) if is_its_own else None
