"""Follows the dialog that the person has gone back to, until they answer it or leave it.

Meanwhile the island shows no other agent's command, since it is easy to read one command and
approve another. Times are by the steady clock.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from yourturn.leases.rules import Presence
from yourturn.state.snapshot import SessionView
from yourturn.structs import replace
from yourturn.terms import NeedKind, SessionRef

# Seconds without seeing the pane in view, after which the person counts as having left.
TIMEOUT = 60.0
_DIALOGS = (NeedKind.APPROVAL, NeedKind.QUESTION)


class Dialog(Struct, frozen=True):
    ref: SessionRef
    lease: str
    until: float
    was_in_view: bool = False


def arrived_at(lease: str, views: Sequence[SessionView], now: float) -> Dialog | None:
    """Returns the dialog of that lease, or None if its need is not a dialog."""
    view = next((each for each in views if each.lease == lease and each.need in _DIALOGS), None)
    return Dialog(view.ref, lease, now + TIMEOUT) if view else None


def followed(
    dialog: Dialog, views: Sequence[SessionView], presence: Presence, now: float
) -> Dialog | None:
    if all(view.lease != dialog.lease for view in views):
        return None
    if dialog.ref in presence.focused:
        return replace(dialog, until=now + TIMEOUT, was_in_view=True)
    # The focus is not checked while there is no input, and an idle person may be reading.
    has_left = dialog.was_in_view and presence.is_active
    return None if has_left or now >= dialog.until else dialog
