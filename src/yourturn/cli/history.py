"""`yourturn history`."""

import json
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from math import inf
from typing import Any

from rich.cells import cell_len, set_cell_size

from yourturn import durations, wording
from yourturn.cli.sessions import SessionReader
from yourturn.leases.values import EventKind, Memory, Reason
from yourturn.paths import Paths
from yourturn.providers import PROVIDERS
from yourturn.state import ledger
from yourturn.state.snapshot import SessionView
from yourturn.terms import SessionRef
from yourturn.text import plain
from yourturn.wording import explanation

_NAMED = ("host", "provider", "session", "project", "need")
_ENDINGS = (EventKind.WITHDRAWN, EventKind.CANCELLED)
_STOPPED = "waiting when the monitor stopped"


def history(arguments: Namespace) -> None:
    paths, now = Paths.of_user(), time.time()
    journal, memory = ledger.read_journal(paths.ledger), ledger.read_memory(paths.ledger)
    since = -inf if arguments.since is None else now - arguments.since
    needs = {name: need for name, need in _needs(journal, memory).items() if need["arose"] >= since}
    if arguments.json:
        print(json.dumps({"needs": list(needs.values())}))
    elif needs:
        live = {lease.key.id: "still waiting" for lease in memory.live.values()}
        latest = {entry["lease"]: entry for entry in journal}
        stopped = (name for name, entry in latest.items() if entry.get("reason") == Reason.STOPPED)
        live |= {name: _STOPPED for name in stopped if name in live}
        listed = {row.ref: row for row in SessionReader(paths, lenient=True).read().sessions}
        rows = [("AROSE", "PROJECT", "AGENT", "NEED", "OUTCOME", "TITLE")]
        for name, need in needs.items():
            session = listed.get(SessionRef(need["host"], need["provider"], need["session"]))
            label = explanation.recorded_words(latest[name]).label
            rows.append(_row(need, label, session, live.get(name, "ended"), now))
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        print("\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows))
    else:
        print("No need is on record" + ("." if arguments.since is None else " in that time."))
    if len(journal) >= ledger.JOURNAL_LENGTH and since < (oldest := journal[0]["time"]):
        kept = f"only the last {ledger.JOURNAL_LENGTH:,} events are kept"
        print(
            f"yourturn: {kept}, which go back to {explanation.clock(oldest, now)}.", file=sys.stderr
        )


def _needs(journal: Sequence[explanation.Entry], memory: Memory) -> dict[str, dict[str, Any]]:
    """Returns the needs by lease, oldest first.

    A need's last event is enough, since its first may have been dropped from the journal.
    """
    ends = {key.id: lease.ended or 0 for key, lease in memory.ended.items()}
    needs: dict[str, dict[str, Any]] = {}
    order: dict[str, float] = {}
    for entry, began, event_at in explanation.on_one_clock(journal):
        lease, reason = entry["lease"], entry.get("reason")
        if reason == Reason.COPIED:
            continue
        ended = lasted = outcome = None
        # A card goes down with the monitor, but its need goes on.
        if entry["event"] in _ENDINGS and reason != Reason.STOPPED:
            ended, lasted, outcome = entry["time"], event_at - began, reason
        elif lease in ends:  # The engine has shifted this date each time that the clock was set.
            ended, lasted = round(ends[lease], 3), ends[lease] - memory.shift - began
        order[lease] = began
        earlier = needs.get(lease, {}).get("answered")
        needs[lease] = {name: entry[name] for name in _NAMED} | {
            "arose": round(entry.get("arose", entry["time"]), 3),
            "ended": ended,
            "lasted": None if lasted is None else round(max(0.0, lasted), 3),
            "outcome": outcome,
            "answered": reason if entry["event"] == EventKind.ANSWERED else earlier,
        }
    return {lease: needs[lease] for lease in sorted(needs, key=order.__getitem__)}


def _row(
    need: dict[str, Any], label: str, session: SessionView | None, outcome: str, now: float
) -> tuple[str, str, str, str, str, str]:
    """`outcome` is what to say if no end is on record.

    The ledger holds no conversation, so only a `session` that is still listed has a title.
    """
    if need["ended"]:
        what = wording.reason(need["outcome"] or "ended")
        what = f"{need['answered']} on the island" if need["answered"] else what
        outcome = f"{what} after {durations.format_short(need['lasted'])}"
    provider = PROVIDERS.get(need["provider"])
    agent = provider.label if provider else plain(need["provider"], 40)
    place = session.place if session else wording.place(need["project"], need["host"])
    title = plain(session.title, 60) if session else ""
    return explanation.clock(need["arose"], now), place, agent, label, outcome, title
