"""Why a session did or did not alert, in plain words."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from yourturn import durations
from yourturn.model import Session
from yourturn.terms import Driver, Liveness, NeedKind, State
from yourturn.text import plain
from yourturn.wording import NEEDS, Words, words

Entry = Mapping[str, Any]  # An event from the ledger's journal.

_DECISIONS = {
    "baselined": "listed, but not announced",
    "pending": "waiting out the delay",
    "held": "held back",
    "delivered": "it still needed you on a fresh read, so the alert was raised",
    "folded": "it still needed you, and joined another session's card in silence",
    "restored": "put on a card without a sound",
    "cancelled": "cancelled",
    "withdrawn": "the alert was withdrawn",
    "answered": "the answer was sent to the agent",
    "pushed": "sent to the phone",
    "reminded": "sent to the phone again",
}
_REASONS = {
    "already_waiting": "it was waiting before watching began",
    "copied": "that ending was copied from another session, or left by an earlier run",
    "not_opted_in": "alerts for its kind of session were turned off",
    "short_turn": "the turn was shorter than min_turn in {rule}",
    "answered": "you replied, or it carried on, {later} later",
    "reset_due": "its usage limit was due to reset",
    "closed": "the session closed {later} later",
    "gone": "its files went away",
    "expired": "it was older than [alerts] fresh_for",
    "acknowledged": "you dismissed or opened it",
    "allowed": "you allowed it once on the island",
    "denied": "you denied it on the island",
    "chosen": "you chose an option on the island",
    "snoozed": "you snoozed it",
    "muted": "alerts were muted",
    "disabled": "alerts were off in the settings",
    "silenced": "{rule} silences it",
    "quiet_hours": "it was within the quiet hours",
    "do_not_disturb": "the system's do-not-disturb was on",
    "in_view": "its pane was in view",
    "seen": "it stayed in view, so you had seen it",
    "away": "you were away",
    "restarted": "the monitor restarted",
    "stopped": "the monitor stopped",
}
_OPT_IN = {
    Driver.PARENT: ("a subagent", "subagents"),
    Driver.PROGRAM: ("a headless run", "headless"),
}
_LIVENESS = {
    Liveness.ALIVE: "a process is behind it",
    Liveness.ENDED: "its process has ended",
    Liveness.UNKNOWN: "it is not known whether its process runs",
}


def recorded_words(entry: Entry) -> Words:
    return NEEDS[entry.get("variant", entry["need"])]


def on_one_clock(entries: Sequence[Entry]) -> Iterator[tuple[Entry, float, float]]:
    """Yields each entry, when its need arose and when it happened, corrected for clock changes."""
    # The clock's shift at each need's first event, which applies to the need's date too.
    shifts: dict[tuple[str, float], float] = {}
    for entry in entries:
        arose, shift = entry.get("arose", entry["time"]), entry.get("shift", 0.0)
        yield (
            entry,
            arose - shifts.setdefault((entry["lease"], arose), shift),
            entry["time"] - shift,
        )


def timeline(entries: Sequence[Entry]) -> list[tuple[float, str]]:
    """Returns a line for when each need arose, and one for each decision about it."""
    lines: list[tuple[float, str]] = []
    seen = set()
    # A dialog may be seen before the record that shows it to be a plan.
    latest = {entry["lease"]: entry for entry in entries}
    reset_at = None  # A reset's need begins as the limit's ends, and gets no line of its own.
    for entry, began, event_at in on_one_clock(entries):
        arose = entry.get("arose", entry["time"])
        if entry["lease"] not in seen:
            seen.add(entry["lease"])
            if entry["time"] != reset_at:
                lines.append((arose, recorded_words(latest[entry["lease"]]).arose))
        if entry.get("reason") == "reset_due":
            reset_at = entry["time"]
        gap = event_at - began
        later = f"{max(gap, 0):.1f} s" if gap < 60 else durations.format_short(gap)
        rule = f"[[rules]] entry {entry['rule']}" if "rule" in entry else "[alerts]"
        reason = _REASONS.get(entry.get("reason", ""), "").format(later=later, rule=rule)
        lines.append((entry["time"], "; ".join(filter(None, [reason, _DECISIONS[entry["event"]]]))))
    return lines


def current_status(
    session: Session, state: State, *, opted_in: bool, silence: str, now: float
) -> str:
    """What the evidence shows now, and anything that will keep it quiet."""
    what = words(session.need).arose if session.need else f"it has been {state}"
    when = f"{'at' if session.need else 'since'} {clock(session.since, now)}"
    parts = [f"{what.capitalize()} {when}, and {_LIVENESS[session.liveness]}."]
    if state is State.STALLED:
        parts.append("Silence is never taken for a need.")
    if session.need_deferred_until:
        until = clock(session.need_deferred_until, now)
        parts.append(f"Its turn may yet go on, and will count as over at {until} if it does not.")
    if session.need and session.need.recurs:
        parts.append("No person began that turn, and more like it will make no sound.")
    if not opted_in:
        kind, setting = _OPT_IN[session.driver]
        parts.append(f"It is {kind}, so only its dialogs alert without [alerts] {setting} = true.")
    return " ".join(filter(None, [*parts, silence]))


def rule(number: int, matches: Mapping[str, Sequence[str]], sets: Mapping[str, object]) -> str:
    def written(values: Mapping[str, object]) -> str:
        return ", ".join(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in values.items())

    scope = written({key: values[0] for key, values in matches.items() if values})
    return plain(
        f"[[rules]] entry {number} ({scope or 'every session'}) sets {written(sets)}.", 400
    )


def precaution(number: int, sets: Mapping[str, object]) -> str:
    what = {"preview": "previewed", "phone": "sent to the phone", "answers": "answered here"}
    where = f"[[rules]] entry {number}" if number else "The settings file"
    return f"{where} has a mistake, so it is not {' or '.join(what[key] for key in sets)}."


def listed(state: State, need: NeedKind | None, since: float, now: float) -> str:
    """Describes a session from the monitor's list alone, when local files cannot."""
    if not need:
        return f"Its state is {state}."
    what = NEEDS[need].arose.capitalize()
    return f"{what} at {clock(since, now)}, as the monitor last heard."


def clock(moment: float, now: float) -> str:
    then = datetime.fromtimestamp(moment)
    return (
        f"{then:%H:%M:%S}"
        if then.date() == datetime.fromtimestamp(now).date()
        else f"{then:%d %b %H:%M:%S}"
    )
