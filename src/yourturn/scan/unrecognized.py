"""Decides whether an agent is in use while we understand nothing of what it writes.

Each indication of that is a `Symptom`: refused records, turns with no end, a transcript in another
place (`misplaced.py`), or unknown tables (`unknown_tables.py`). A symptom counts while it is
recent, and later than everything that was understood. A false notice is as bad as a false alert, so
each rule here ignores what a harmless new kind of bookkeeping record could also cause.
"""

from __future__ import annotations

import re
from math import inf
from typing import NamedTuple

from yourturn.model import Session
from yourturn.providers.contract import TurnCount
from yourturn.providers.records import NotUnderstoodError, Record, UnknownRecordError
from yourturn.terms import Notice, Severity, State, Topic
from yourturn.text import plain

# These times are in seconds.
IN_USE_SECONDS = 600.0  # An agent counts as in use for this long after a write.
SAME_WRITE_SECONDS = 10.0  # A write this soon after an understood write counts as part of it.
# After one marked end of a turn, that version is trusted to mark them for this long.
_VERSION_TRUST_SECONDS = 12 * 3600.0
_ROUNDING = 0.001  # This is added to a deadline, so that it has passed by both clocks.
_SILENCE = 30.0  # After this much silence, the missing end of a turn is no longer expected.

_CURE = "Upgrade yourturn. If it is the newest, report this with `yourturn doctor --json`."
_FORGOTTEN = "/"  # This key stands for every session that is no longer listed.
_MAX_KINDS = 3
_ENOUGH_CHANGED = 3
_ENOUGH_UNENDED = 2
_TEXT_FIELDS = frozenset({"content", "text", "message", "parts", "payload", "data"})
_ROLE_FIELDS = ("role", "type", "kind", "source", "author", "speaker")
_ROLES = {
    "person": re.compile(r"(?i)(?<![a-z])(user|human)(?![a-z])"),
    "model": re.compile(r"(?i)(?<![a-z])(assistant|model|gemini)(?![a-z])"),
}
_TURN_END = re.compile(r"(?i)turn[\W_]?(end|complet|finish|done)")


class Symptom(NamedTuple):
    what: str  # This completes "The agent is in use, but". It never quotes a conversation.
    at: float  # When the agent last wrote something that shows the symptom.
    cure: str = _CURE
    session: str = ""
    wait: float = 0.0  # Seconds of silence before the symptom counts.
    margin: float = 0.0  # Seconds by which the symptom must follow everything that was understood.


class Streak(NamedTuple):
    """Counts a transcript's records since the last one that advanced the conversation."""

    refused: int = 0
    changed: int = 0  # The refused records that are malformed, and not merely of a new kind.
    with_text: int = 0  # The refused records that could hold a message.
    accepted: int = 0  # The records that were accepted as bookkeeping.
    kinds: tuple[str, ...] = ()  # The latest kinds of fault, the newest last.
    roles: frozenset[str] = frozenset()

    def accepting(self) -> Streak:
        return self._replace(accepted=self.accepted + 1)

    def refusing(self, record: Record, fault: NotUnderstoodError) -> Streak:
        kind = str(fault)
        is_new_kind = isinstance(fault, UnknownRecordError) and not kind.endswith("''")
        return Streak(
            self.refused + 1,
            self.changed + (not is_new_kind),
            self.with_text + (not _TEXT_FIELDS.isdisjoint(record)),
            self.accepted,
            (*(each for each in self.kinds if each != kind), kind)[-_MAX_KINDS:],
            self.roles | roles_in(record),
        )

    def undecoded(self, lines: int) -> Streak:
        if lines <= 0:
            return self
        kinds = self.kinds or ("lines that are no JSON objects",)
        return self._replace(
            refused=self.refused + lines, changed=self.changed + lines, kinds=kinds
        )

    def lost(self, fault: NotUnderstoodError) -> Streak:
        """Returns the streak after a fault that makes the whole session unreadable."""
        return self.refusing({}, fault)._replace(changed=_ENOUGH_CHANGED)


NO_STREAK = Streak()


class RejectedRecords(NamedTuple):
    """A storage's report on the refused records of one transcript."""

    session: str
    streak: Streak
    at: float
    is_understood: bool  # True if some earlier part of the transcript was understood.


def roles_in(record: Record) -> frozenset[str]:
    """Guesses who speaks in a record of any format, from commonly used field names."""
    if _TEXT_FIELDS.isdisjoint(record):
        return frozenset()
    layers = [
        record,
        *(each for name in _TEXT_FIELDS if isinstance(each := record.get(name), dict)),
    ]
    values = (layer.get(name) for layer in layers for name in _ROLE_FIELDS)
    words = " ".join(value[:40] for value in values if isinstance(value, str))
    return frozenset(role for role, pattern in _ROLES.items() if pattern.search(words))


def is_dialogue(roles: frozenset[str]) -> bool:
    return len(roles) == len(_ROLES)


def symptom_of_records(rejected: RejectedRecords, session: Session | None) -> Symptom | None:
    name, streak, at, is_understood = rejected
    if not streak.refused:
        return None
    is_working = bool(session and session.state is State.WORKING)
    is_in_turn = is_working or bool(session and session.need and session.need.dialog)
    kinds = plain("; ".join(streak.kinds))
    if _is_another_format(streak, is_understood=is_understood, is_in_turn=is_in_turn):
        return Symptom(f"its records are not understood ({kinds})", at, session=name)
    if session and is_working and not session.calls and _TURN_END.search(kinds):
        what = f"the end of its turn is not understood ({kinds})"
        return Symptom(what, at, session=name, wait=_SILENCE)
    return None


def _is_another_format(streak: Streak, *, is_understood: bool, is_in_turn: bool) -> bool:
    if not is_understood:
        # A session that has had no prompt yet holds a little bookkeeping, some of which may be new.
        is_all = streak.refused >= (8 if streak.accepted else 3)
        return is_all or streak.changed >= 2 or is_dialogue(streak.roles)
    if streak.changed >= _ENOUGH_CHANGED or (streak.refused >= 4 and is_dialogue(streak.roles)):
        return True
    # A turn may stream progress of a new kind or two, and an idle agent may write heartbeats.
    is_varied = len(streak.kinds) >= _MAX_KINDS
    return streak.refused >= 10 and (is_varied or (not is_in_turn and streak.with_text >= 5))


class FormatHealth:
    """One profile's symptoms, and the evidence against them. Times are by the wall clock."""

    def __init__(self) -> None:
        self.symptoms: dict[str, Symptom] = {}  # By the path or the session that shows each.
        self._understood: dict[str, float] = {}  # When each session's conversation last advanced.
        # For each session with unended turns: its version, their count and its last activity.
        self._unended: dict[str, tuple[str, int, float]] = {}
        self._ended: dict[str, float] = {}  # When each version was last seen to end a turn.
        self.understood_at = -inf

    def note(self, key: str, symptom: Symptom | None) -> None:
        if symptom:
            self.symptoms[key] = symptom
        else:
            self.symptoms.pop(key, None)

    def note_progress(self, session: str, at: float) -> None:
        self._understood[session] = at
        self.understood_at = max(self.understood_at, at)

    def note_turns(self, session: Session, count: TurnCount) -> None:
        self._unended.pop(session.id, None)
        if count.has_ended:
            latest = self._ended.get(session.version, 0)
            self._ended[session.version] = max(latest, session.active_at)
        elif count.unended:
            unended = _ENOUGH_UNENDED if count.is_sure else count.unended
            self._unended[session.id] = session.version, unended, session.active_at

    def forget(self, session: str) -> None:
        at = self._understood.pop(session, -inf)
        self._understood[_FORGOTTEN] = max(at, self._understood.get(_FORGOTTEN, -inf))
        self._unended.pop(session, None)

    def diagnose(self, now: float) -> tuple[Symptom | None, float]:
        """Returns the symptom to report, and when that may change even without a write."""
        if not self.symptoms and not self._unended:
            return None, inf
        self.symptoms = {key: s for key, s in self.symptoms.items() if now < s.at + IN_USE_SECONDS}
        self.symptoms = {
            key: s for key, s in self.symptoms.items() if not self._is_outdated(s, now)
        }
        symptoms = [*self.symptoms.values(), *self._symptoms_of_turns(now)]
        due = [
            symptom for symptom in symptoms if not symptom.wait or now >= symptom.at + symptom.wait
        ]
        changes = (
            symptom.at + (IN_USE_SECONDS if symptom in due else symptom.wait) + _ROUNDING
            for symptom in symptoms
        )
        return max(due, key=lambda symptom: symptom.at, default=None), min(changes, default=inf)

    def _is_outdated(self, symptom: Symptom, now: float) -> bool:
        """Whether something was understood after the symptom.

        A write to the same session soon after does not count, since its files are written together.
        """
        return any(
            symptom.at + SAME_WRITE_SECONDS * (name == symptom.session) < at + symptom.margin
            for name, at in self._understood.items()
            if at <= now  # A time in the future dates from before the clock was set back.
        )

    def _symptoms_of_turns(self, now: float) -> list[Symptom]:
        """Returns a symptom if several turns lack an end and their versions marked none lately.

        A single unended turn proves nothing, since it may have been cut short.
        """
        suspect = [
            (count, at)
            for version, count, at in self._unended.values()
            if self._ended.get(version, 0) < now - _VERSION_TRUST_SECONDS
        ]
        latest = max((at for _, at in suspect), default=-inf)
        if sum(count for count, _ in suspect) < _ENOUGH_UNENDED or now >= latest + IN_USE_SECONDS:
            return []
        what = "it marks the end of no turn, so it may be too old"
        return [
            Symptom(what, latest, "Upgrade it, and if that does not help, yourturn.", "", _SILENCE)
        ]


def notice_of(symptom: Symptom, agent: str, path: str) -> Notice:
    cause = f"{agent} is in use, but {symptom.what}. Alerts from it may be missed."
    return Notice(Topic.AGENT_FORMAT, Severity.WARNING, cause, symptom.cure, path)
