"""`yourturn explain`."""

from __future__ import annotations

import json
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from yourturn import projects, wording
from yourturn.cli import sessions
from yourturn.cli.sessions import SessionReader
from yourturn.doctor import detection_gaps
from yourturn.errors import UserError
from yourturn.leases.rules import Policy
from yourturn.model import Need, Session
from yourturn.paths import Paths
from yourturn.state import ledger
from yourturn.state.listing import origin_of, view_of
from yourturn.state.snapshot import SessionView
from yourturn.structs import replace
from yourturn.terms import SessionRef, State
from yourturn.text import plain
from yourturn.wording import explanation

_MAX_SESSIONS = 5
_MAX_EVENTS = 40


def explain(arguments: Namespace) -> None:
    paths, now = Paths.of_user(), time.time()
    reader = SessionReader(paths)
    listed = (snapshot := reader.read()).sessions
    found, policy = reader.tracker.scan_once(), reader.settings.policy
    try:
        journal = ledger.read_journal(paths.ledger)
    except UserError as error:  # The current state is still worth printing.
        print(f"yourturn: {error} Past decisions are left out.", file=sys.stderr)
        journal = []
    rows = {_ref(entry): _forgotten(entry) for entry in journal}
    rows |= {ref: view_of(session, reader.memory, now, policy) for ref, session in found.items()}
    rows |= {row.ref: row for row in listed}
    if arguments.session is not None:
        chosen = sessions.named(list(rows.values()), arguments.session)[:_MAX_SESSIONS]
    else:
        latest = {row.ref: row.since for row in listed} | {_ref(e): e["time"] for e in journal}
        chosen = [rows[ref] for ref in sorted(latest, key=latest.__getitem__)[-_MAX_SESSIONS:]]

    descriptions = []
    for row in chosen:
        entries = [entry for entry in journal if _ref(entry) == row.ref][-_MAX_EVENTS:]
        described: dict[str, Any] = dict(row.ref._asdict(), project=row.project, state=row.state)
        described |= {
            "summary": explanation.listed(row.state, row.need, row.since, now),
            "transcript": None,
            "rules": [],
        }
        session = found.get(row.ref)
        # If the states differ, the monitor knows more than this scan.
        if session and session.state_at(now) == row.state:
            opted_in, silence = policy.is_opted_in(session), reader.no_alerts_reason
            described["transcript"] = session.transcript or None
            described["summary"] = explanation.current_status(
                session, row.state, opted_in=opted_in, silence=silence, now=now
            )
        if known := session or (origin_of(row) if row.origin else None):
            described["rules"] = list(_rules(known, row, policy))
            muted = [p for p in snapshot.muted_projects if projects.covers(p, known.location)]
            described["summary"] += "".join(
                f" {wording.muted(project)} is muted." for project in muted
            )
        gaps = detection_gaps.with_side_channel(session, reader.reporting) if session else []
        described["unseen"] = [{"what": s.what, "effect": s.effect, "cure": s.cure} for s in gaps]
        described["timeline"] = [
            {"time": at, "text": text} for at, text in explanation.timeline(entries)
        ]
        described["events"] = list(map(ledger.as_printed, entries))
        descriptions.append(described)
    if arguments.json:
        print(json.dumps({"sessions": descriptions}))
    else:
        pages = [
            _page(row, described, now) for row, described in zip(chosen, descriptions, strict=True)
        ]
        print(
            "\n\n".join(pages) or "No session has been seen. `yourturn doctor` says where it looks."
        )


def _rules(session: Session, row: SessionView, policy: Policy) -> Iterator[str]:
    """Describes each rule that decides one of the session's settings."""
    session = replace(session, need=Need(row.need, "", row.since) if row.need else None)
    set_by_rule = policy.rules_for(session).set_by_rule
    for rule in policy.overrides:
        if rule.is_precaution:
            if rule.matches(session):
                yield explanation.precaution(rule.number, rule.sets)
        elif sets := {
            key: value for key, value in rule.sets.items() if set_by_rule.get(key) == rule.number
        }:
            matches = {key: getattr(rule, key) for key in ("project", "provider", "host", "need")}
            yield explanation.rule(rule.number, matches, sets)


def _ref(named: explanation.Entry) -> SessionRef:
    return SessionRef(named["host"], named["provider"], named["session"])


def _forgotten(entry: explanation.Entry) -> SessionView:
    """A session that only the journal still knows."""
    project, place = entry["project"], wording.place(entry["project"], entry["host"])
    return SessionView(
        *_ref(entry), project, State.UNKNOWN, entry["time"], entry["provider"], place
    )


def _page(row: SessionView, described: dict[str, Any], now: float) -> str:
    lines = [f"{sessions.describe(row)}, session {plain(row.session)}"]
    lines += [
        f"  {explanation.clock(line['time'], now)}  {line['text']}"
        for line in described["timeline"]
    ]
    lines += [] if described["timeline"] else ["  No decision about it is on record."]
    lines.append(f"  Now: {described['summary']}")
    lines += [f"  Rule: {rule}" for rule in described["rules"]]
    lines += [
        f"  In this session, {x['effect']}. {x['cure']}".rstrip() for x in described["unseen"]
    ]
    lines += (
        [f"  Evidence: {plain(described['transcript'], 1000)}"] if described["transcript"] else []
    )
    return "\n".join(lines)
