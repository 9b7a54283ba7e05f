"""`yourturn open`."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Sequence

from yourturn.cli.sessions import SessionReader, describe, pick
from yourturn.errors import UserError
from yourturn.jump.execute import Arrival, Visits
from yourturn.jump.plan import Plan, Precision, Target, Targets, no_plan
from yourturn.jump.system import System
from yourturn.jump.terminals import tmux
from yourturn.leases.values import Acknowledge
from yourturn.paths import Paths
from yourturn.providers import PROVIDERS
from yourturn.settings.fallback import load_with_fallback
from yourturn.state import inbox, instance, selection, snapshot
from yourturn.state.listing import origin_of
from yourturn.state.snapshot import SessionView
from yourturn.structs import replace
from yourturn.terms import LOCAL, NeedKind, SessionRef
from yourturn.text import plain


class _NotReachedError(UserError):
    def __init__(self, row: SessionView, arrival: Arrival) -> None:
        super().__init__(f"{describe(row)}: {arrival.describe()}")
        self.short_message = f"{row.place}: {arrival.message}"


def open(arguments: Namespace) -> None:  # noqa: A001 - commands are found by their names.
    try:
        _open(Paths.of_user(), arguments)
    except UserError as error:
        # When a key binding fails, tmux covers the pane with the exit code and drops the reason.
        said = error.short_message if isinstance(error, _NotReachedError) else str(error)
        if arguments.json or not tmux.show_in_status_line(f"yourturn: {said}", System()):
            raise


def _open(paths: Paths, arguments: Namespace) -> None:
    if arguments.island:
        _show_island(paths, arguments)
        return
    try:
        if arguments.pick:
            from yourturn.cli import dashboard

            if not (choice := dashboard.pick(paths, arguments.session or "")):
                return
            (row, rows), visits = choice, _visits(paths)
        else:
            rows, visits = SessionReader(paths).read().sessions, _visits(paths)
            row = (
                _next(rows, visits) if arguments.session is None else pick(rows, arguments.session)
            )
    except UserError as error:
        if arguments.json:
            reached = {} if arguments.dry_run else {"reached": "none", "message": str(error)}
            print(json.dumps(no_plan(str(error)).to_json() | reached))
        raise
    named = row.ref._asdict()
    # A key binding shows no output, so the person would not learn that something was copied.
    may_copy = bool(arguments.session or arguments.json or sys.stdout.isatty())
    target = _target(paths, row, rows)
    if arguments.dry_run:
        plan = visits.plan(target)
        print(json.dumps(named | plan.to_json()) if arguments.json else _explained(plan, row))
        sys.exit(1 if plan.precision is Precision.NONE else 0)

    # A launcher or a shortcut passes a new token. One that a shell has inherited is used up.
    token = "" if os.isatty(0) else os.environ.get("XDG_ACTIVATION_TOKEN", "")
    plan, arrival = visits.go(target, row.lease, token, by_key=True, may_copy=may_copy)
    _acknowledge(paths, row, arrival)
    if arguments.json:
        result = {"reached": arrival.reached, "message": arrival.message}
        print(json.dumps(named | plan.to_json() | result))
    if arrival.reached is Precision.NONE:
        raise _NotReachedError(row, arrival)
    if not arguments.json:
        print(f"{describe(row)}: {arrival.describe()}")


def go_to(paths: Paths, row: SessionView, rows: Sequence[SessionView]) -> str:
    """Goes to a session for the dashboard, and says what was reached."""
    _, arrival = _visits(paths).go(_target(paths, row, rows), row.lease, by_key=True)
    _acknowledge(paths, row, arrival)
    if arrival.reached is Precision.NONE:
        raise _NotReachedError(row, arrival)
    return f"{row.place}: {arrival.describe()}"


def _visits(paths: Paths) -> Visits:
    return Visits(paths.visits, _terminal(paths), functools.partial(selection.select, paths))


def _target(paths: Paths, row: SessionView, rows: Sequence[SessionView]) -> Target:
    sessions = {each.ref: origin_of(each) for each in (*rows, row)}
    # The list keeps only the kind of a need, so the dialog is inferred from that.
    has_dialog = row.need in (NeedKind.APPROVAL, NeedKind.QUESTION)
    target = replace(Targets(sessions).of(sessions[row.ref]), has_dialog=has_dialog)
    return _with_title(target, rows, SessionReader(paths, lenient=True))


def _acknowledge(paths: Paths, row: SessionView, arrival: Arrival) -> None:
    if row.lease and arrival.arrived and instance.seems_running(paths):
        with contextlib.suppress(UserError):
            inbox.send(paths, Acknowledge((row.lease,)))


def _with_title(target: Target, rows: Sequence[SessionView], reader: SessionReader) -> Target:
    """Reads a title that the list hides, where the title can help to find the terminal."""
    ref, provider = (
        SessionRef(LOCAL, target.provider, target.session),
        PROVIDERS.get(target.provider),
    )
    is_sought = target.host == LOCAL and provider and (provider.program.name or target.job)
    is_hidden = any(row.hides_title for row in rows if row.ref == ref)
    if is_sought and is_hidden and (session := reader.tracker.scan_once().get(ref)):
        return replace(target, title=session.title)
    return target


def _show_island(paths: Paths, arguments: Namespace) -> None:
    if arguments.session or arguments.pick or arguments.dry_run or arguments.json:
        raise UserError("--island lists every session, and takes no other argument.")
    if not snapshot.read(paths.snapshot):
        raise UserError("no monitor is running. `yourturn start` starts one.")
    inbox.send(paths, inbox.ShowIsland())


def _terminal(paths: Paths) -> tuple[str, ...]:
    """Reads the terminal setting despite any mistake in the file, as a running monitor does."""
    found = load_with_fallback(paths.settings)
    if found.mistakes:
        print(f"yourturn: {found.message}", file=sys.stderr)
    return found.settings.open.terminal


def _next(rows: Sequence[SessionView], visits: Visits) -> SessionView:
    """Returns the most urgent session not yet visited, or else the one visited longest ago."""
    if not (waiting := [row for row in rows if row.lease]):
        raise UserError("no session is waiting. Name one, such as `yourturn open shop`.")
    return min(waiting, key=lambda row: visits.last(row.lease or ""))


def _explained(plan: Plan, row: SessionView) -> str:
    lines = [f"{describe(row)}: {plan.label} (precision: {plan.precision})"]
    lines += [f"  {step.action}: {plain(shlex.join(step.argv), 2000)}" for step in plan.steps]
    lines += [f"  because {plain(plan.reason, 400)}"] if plan.reason else []
    lines += [f"  by hand: {plain(plan.command, 2000)}"] if plan.command else []
    return "\n".join(lines)
