"""`yourturn show`."""

from __future__ import annotations

import json
import sys
import time
from argparse import Namespace
from collections.abc import Sequence

from yourturn.cli.sessions import SessionReader, describe, pick
from yourturn.errors import UserError
from yourturn.model import WholeNeed
from yourturn.paths import Paths
from yourturn.sources import whole as whole_needs
from yourturn.state.listing import view_of
from yourturn.state.snapshot import SessionView
from yourturn.terms import Running, State
from yourturn.wording import whole as wording

_PUBLIC = ("prompt", "text", "diff", "files", "cut", "reason")


def show(arguments: Namespace) -> None:
    reader = SessionReader(Paths.of_user())
    row = _chosen(_rows(reader), arguments.session)
    whole = whole_needs.of_row(row, reader.settings)
    if arguments.json:
        fields = {name: getattr(whole, name) for name in _PUBLIC}
        print(json.dumps(row.ref._asdict() | {"need": whole.kind} | fields))
    elif sys.stdout.isatty():
        _draw(row, whole)
    else:
        print(f"{_heading(row)}\n\n{wording.as_text(whole)}")


def _rows(reader: SessionReader) -> Sequence[SessionView]:
    """Lists the sessions. With no monitor, it asks side channels for approvals in no file."""
    rows = reader.read().sessions
    if reader.running is not Running.NO:
        return rows
    from yourturn.sources.side_channels import amendments

    by_ref, settings = {row.ref: row for row in rows}, reader.settings
    for session in amendments(reader.tracker.sessions, settings):
        if session.state is State.WAITING:
            by_ref[session.ref] = view_of(session, reader.memory, time.time(), settings.policy)
    return sorted(by_ref.values(), key=lambda row: row.urgency)


def _chosen(rows: Sequence[SessionView], name: str | None) -> SessionView:
    if name is None:
        if not (waiting := next((row for row in rows if row.has_whole_need), None)):
            is_uncertain = any(row.state is State.UNKNOWN for row in rows)
            raise UserError(f"no session is {'known to be ' * is_uncertain}waiting for you.")
        return waiting
    if (row := pick(rows, name)).has_whole_need:
        return row
    if row.state is State.UNKNOWN:
        raise UserError(f"it is not known whether {describe(row)} is waiting for you.")
    raise UserError(f"{describe(row)} is not waiting for you. It is {row.status_label}.")


def _heading(row: SessionView) -> str:
    return f"{describe(row)}: {row.label}" + (f". {row.detail}" if row.detail else "")


def _draw(row: SessionView, whole: WholeNeed) -> None:
    from yourturn.sinks.terminal.whole import render
    from yourturn.table import console

    terminal = console()
    terminal.print(_heading(row), style="bold", end="\n\n")
    terminal.print(render(whole))
