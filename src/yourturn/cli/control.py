"""`yourturn ack`, `snooze` and `stop`, which send a command to the running monitor."""

import contextlib
import time
from argparse import Namespace

from yourturn import durations, wording
from yourturn.cli.sessions import (
    SessionReader,
    describe,
    is_project_of,
    named,
    of_running_monitor,
    only,
    pick,
)
from yourturn.errors import UserError
from yourturn.leases.values import Acknowledge, MarkUnread, Snooze
from yourturn.paths import Paths
from yourturn.state import inbox
from yourturn.state.instance import is_running
from yourturn.state.snapshot import SessionView
from yourturn.terms import Phase

_STOP_TIMEOUT = 10.0
_SHORT_ID = 8


def ack(arguments: Namespace) -> None:
    if arguments.undo:
        _undo(arguments)
        return
    paths = of_running_monitor()
    rows = list(SessionReader(paths).read().sessions)
    if arguments.session is not None:
        rows = [pick(rows, arguments.session)]
    else:
        rows = [row for row in rows if arguments.all or row.phase != Phase.SNOOZED]
    print(dismiss(paths, alerts(rows)[: None if arguments.all else 1]))


def dismiss(paths: Paths, rows: list[SessionView]) -> str:
    inbox.send(paths, Acknowledge(_leases(rows)))
    return (
        "\n".join(f"Dismissed {describe(row)}." for row in rows) or "There is nothing to dismiss."
    )


def _undo(arguments: Namespace) -> None:
    if arguments.session is None:
        arguments.error("--undo needs a SESSION")
    paths = of_running_monitor()
    rows = named(SessionReader(paths).read().sessions, arguments.session)
    # If a project has several sessions, prefer one that has been read.
    row = only([row for row in rows if row.lease and not row.unread] or rows, arguments.session)
    print(mark_unread(paths, row))


def mark_unread(paths: Paths, row: SessionView) -> str:
    if not row.lease:
        raise UserError(f"{describe(row)} is {row.state}, so there is nothing to mark unread.")
    if row.silenced:
        raise UserError(f"a rule silences {describe(row)}, so it is never unread.")
    inbox.send(paths, MarkUnread((row.lease,)))
    name = describe(row)
    return f"{name} is unread already." if row.unread else f"Marked {name} unread."


def snooze(arguments: Namespace) -> None:
    name, duration = _session_and_duration(arguments)
    paths = of_running_monitor()
    rows = SessionReader(paths).read().sessions
    # A lone argument is the duration, unless it names a session in the way that `status` does.
    if name and duration is None and not any(_is_called(row, name) for row in rows):
        with contextlib.suppress(ValueError):
            name, duration = None, durations.parse(name)
    if name is not None:
        may_be_a_time = duration is None and name[:1].isdigit()
        row = pick(rows, name, f" A duration is {durations.ALLOWED}." if may_be_a_time else "")
    elif awake := alerts([row for row in rows if row.phase != Phase.SNOOZED]):
        row = awake[0]
    else:
        raise UserError("there is no alert to snooze.")
    print(snooze_one(paths, row, durations.SNOOZE_SECONDS if duration is None else duration))


def snooze_one(paths: Paths, row: SessionView, duration: float = durations.SNOOZE_SECONDS) -> str:
    if not row.lease:
        raise UserError(f"{describe(row)} is {row.state}, so there is nothing to snooze.")
    inbox.send(paths, Snooze(_leases([row]), duration))
    return f"Snoozed {describe(row)}. It comes back {after(duration)}, if it still waits."


def _session_and_duration(arguments: Namespace) -> tuple[str | None, float | None]:
    """Takes the session and the duration in either order, as `mute` does."""
    first, second = arguments.session, arguments.duration
    for name, text in ((first, second), (second, first)) if second is not None else ():
        with contextlib.suppress(ValueError):
            return name, durations.parse(text)
    if second is not None:
        arguments.error(f"{second!r} is no duration. Allowed: {durations.ALLOWED}")
    return first, None


def stop(arguments: Namespace) -> None:
    paths = Paths.of_user()
    if not is_running(paths):
        print("No monitor is running.")
        return
    inbox.send(paths, inbox.Stop())
    deadline = time.monotonic() + _STOP_TIMEOUT
    while is_running(paths):
        if time.monotonic() > deadline:
            raise UserError("the monitor was told to stop, but is still running.")
    print("Stopped.")


def alerts(rows: list[SessionView]) -> list[SessionView]:
    """Returns the rows that have an alert to dismiss, the most urgent first."""
    rows = [
        row for row in rows if row.lease and (row.phase != Phase.QUIET or row.unread or row.pushed)
    ]
    return sorted(rows, key=lambda row: (row.phase != Phase.SHOWN, not row.unread))


def _is_called(row: SessionView, name: str) -> bool:
    is_id = len(name) >= _SHORT_ID and row.session.startswith(name)
    return is_id or name == row.session or is_project_of(row, name)


def _leases(rows: list[SessionView]) -> tuple[str, ...]:
    return tuple(row.lease for row in rows if row.lease)


def after(duration: float) -> str:
    now = time.time()
    return f"in {durations.format_short(duration)}, {wording.moment(now + duration, now)}"
