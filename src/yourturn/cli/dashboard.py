"""Opens the dashboard, and carries out what is asked for there."""

from __future__ import annotations

import os
import queue
import sys
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from yourturn.cli.sessions import SessionReader, import_packages, of_running_monitor
from yourturn.dashboard.app import Choice, Dashboard
from yourturn.dashboard.backend import Status
from yourturn.durations import MUTE_SECONDS
from yourturn.errors import UserError
from yourturn.paths import Paths
from yourturn.state.snapshot import SessionView

if TYPE_CHECKING:
    from yourturn.model import WholeNeed

_POLL_INTERVAL = 0.1  # Seconds.


def watch(paths: Paths) -> None:
    """Runs the dashboard. In a tmux popup it closes on a return, or it would cover the pane."""
    is_popup = "TMUX" in os.environ and "TMUX_PANE" not in os.environ
    backend = _Backend(paths)
    if choice := _run(Dashboard(backend, closes_on_go=is_popup), sys.stdout):
        print(backend.go(*choice))


def pick(paths: Paths, typed: str) -> Choice | None:
    """Returns the person's choice, or None. It draws on standard error, to leave `--json` clean."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise UserError("--pick needs a terminal. `yourturn open SESSION` does without.")
    return _run(Dashboard(_Backend(paths), pick=typed, closes_on_go=True), sys.stderr)


def _run(app: Dashboard, terminal: TextIO) -> Choice | None:
    # Textual measures `__stdout__`, and draws there on Windows but on `__stderr__` elsewhere.
    originals = {name: getattr(sys, name) for name in ("__stdout__", "__stderr__")}
    vars(sys).update(dict.fromkeys(originals, terminal))
    try:
        choice = app.run()
    finally:
        vars(sys).update(originals)
    if app.return_code:
        sys.exit(app.return_code)
    return choice


class _Backend:
    """Carries out the dashboard's commands, and imports each only when it is first used."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._statuses: queue.Queue[Status | Exception] = queue.Queue(1)
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        """Reads every snapshot on one thread, because an SQLite connection cannot move."""
        reader = SessionReader(self._paths)
        try:
            for snapshot in reader.changes(_POLL_INTERVAL):
                self._statuses.put(Status(snapshot, reader.no_alerts_reason))
        except Exception as error:
            self._statuses.put(error)

    def next_status(self) -> Status:
        if isinstance(status := self._statuses.get(), Exception):
            raise status
        return status

    def whole_need(self, row: SessionView) -> WholeNeed:
        import_packages()
        from yourturn.sources.whole import of_row

        return of_row(row, SessionReader(self._paths, lenient=True).settings)

    def go(self, row: SessionView, rows: Sequence[SessionView]) -> str:
        import_packages()
        from yourturn.cli.open import go_to

        return go_to(self._paths, row, rows)

    def dismiss(self, row: SessionView) -> str:
        from yourturn.cli.control import alerts, dismiss

        return dismiss(of_running_monitor(), alerts([row]))

    def snooze(self, row: SessionView) -> str:
        from yourturn.cli.control import snooze_one

        return snooze_one(of_running_monitor(), row)

    def mark_unread(self, row: SessionView) -> str:
        from yourturn.cli.control import mark_unread

        return mark_unread(of_running_monitor(), row)

    def toggle_mute(self, row: SessionView) -> str:
        from yourturn.cli.mute import toggle

        return toggle(of_running_monitor(), row, MUTE_SECONDS)
