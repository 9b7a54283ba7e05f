"""`yourturn show`."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Sequence

from yourturn.cli.sessions import Onlooker, describe, pick
from yourturn.errors import Refusal
from yourturn.model import WholeNeed
from yourturn.paths import Paths
from yourturn.sources import whole as whole_needs
from yourturn.state.snapshot import SessionView
from yourturn.wording import whole as wording

_PUBLIC = ("prompt", "text", "diff", "files", "cut", "reason")


def show(arguments: Namespace) -> None:
    onlooker = Onlooker(Paths.of_user())
    row = _chosen(onlooker.look().sessions, arguments.session)
    whole = whole_needs.of_row(row, onlooker.settings)
    if arguments.json:
        fields = {name: getattr(whole, name) for name in _PUBLIC}
        print(json.dumps(row.ref._asdict() | {"need": whole.kind} | fields))
    elif sys.stdout.isatty():
        _draw(row, whole)
    else:
        print(f"{_heading(row)}\n\n{wording.as_text(whole)}")


def _chosen(rows: Sequence[SessionView], name: str | None) -> SessionView:
    if name is None:
        if not (waiting := next((row for row in rows if row.need), None)):
            raise Refusal("no session is waiting for you.")
        return waiting
    if not (row := pick(rows, name)).need:
        raise Refusal(f"{describe(row)} is not waiting for you. It is {row.standing}.")
    return row


def _heading(row: SessionView) -> str:
    return f"{describe(row)}: {row.label}" + (f". {row.detail}" if row.detail else "")


def _draw(row: SessionView, whole: WholeNeed) -> None:
    from yourturn.sinks.terminal.table import console
    from yourturn.sinks.terminal.whole import render

    terminal = console()
    terminal.print(_heading(row), style="bold", end="\n\n")
    terminal.print(render(whole))
