"""What the dashboard asks of the rest of the program."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from yourturn.model import WholeNeed
from yourturn.state.snapshot import SessionView, Snapshot


class Status(NamedTuple):
    snapshot: Snapshot
    warning: str = ""  # Why there are no alerts, if the monitor is the reason.


class Backend(Protocol):
    """Any call may block or raise `UserError`. An action returns a sentence on what it did."""

    def next_status(self) -> Status:
        """Returns the current status on the first call, and later waits for a change."""

    def whole_need(self, row: SessionView) -> WholeNeed: ...

    def go(self, row: SessionView, rows: Sequence[SessionView]) -> str: ...

    def dismiss(self, row: SessionView) -> str: ...

    def snooze(self, row: SessionView) -> str: ...

    def toggle_mute(self, row: SessionView) -> str: ...

    def mark_unread(self, row: SessionView) -> str: ...
