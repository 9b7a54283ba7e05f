"""The table of every change of phase that a lease can make, and the events that each raises.

The package's docstring describes the phases, and `engine` decides when each move is made.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto

from yourturn.leases.values import EventKind
from yourturn.terms import Phase


class Move(Enum):
    IGNORE = auto()  # This kind of session is not opted in to alerts.
    BASELINE = auto()  # The need is history, a copy, too short or too old, so it does not alert.
    FIND_BLOCKED = auto()  # The need is history, but its agent is still blocked.
    START_DELAY = auto()
    HOLD = auto()
    RELEASE = auto()
    DELIVER = auto()  # The lease is shown, and interrupts.
    FOLD = auto()  # The lease joins a card without an interruption of its own.
    RESTORE = auto()  # The lease is shown silently.
    SNOOZE = auto()
    # The lease is too old to show, but its unreachable host may yet say that the dialog is open.
    HOLD_EXPIRED = auto()
    DROP = auto()  # The need goes on, but it is no longer worth showing.
    END = auto()  # The need is over.
    FILES_GONE = auto()  # The session's files are gone, perhaps only while a sync tool moves them.


NEW = None
PENDING, SNOOZED, HELD = Phase.PENDING, Phase.SNOOZED, Phase.HELD
SHOWN, QUIET = Phase.SHOWN, Phase.QUIET
_CANCELLED, _WITHDRAWN = (EventKind.CANCELLED,), (EventKind.WITHDRAWN,)
_Row = Mapping[Phase | None, tuple[Phase, tuple[EventKind, ...]]]  # From, to, and the events.

_ENDING: _Row = {
    PENDING: (PENDING, _CANCELLED),
    SNOOZED: (SNOOZED, _CANCELLED),
    HELD: (HELD, _CANCELLED),
    QUIET: (QUIET, ()),
}
TRANSITIONS: Mapping[Move, _Row] = {
    Move.IGNORE: {NEW: (QUIET, ())},
    Move.BASELINE: {NEW: (QUIET, (EventKind.BASELINED,))},
    Move.FIND_BLOCKED: {NEW: (PENDING, ())},
    Move.START_DELAY: dict.fromkeys((NEW, PENDING), (PENDING, (EventKind.PENDING,))),
    Move.HOLD: {
        **dict.fromkeys((PENDING, SNOOZED), (HELD, (EventKind.HELD,))),
        HELD: (HELD, ()),
        SHOWN: (HELD, (EventKind.WITHDRAWN, EventKind.HELD)),
    },
    Move.RELEASE: dict.fromkeys((HELD, SNOOZED), (PENDING, ())),
    Move.DELIVER: {PENDING: (SHOWN, (EventKind.DELIVERED,))},
    Move.FOLD: {PENDING: (SHOWN, (EventKind.FOLDED,))},
    Move.RESTORE: dict.fromkeys((PENDING, SHOWN), (SHOWN, (EventKind.RESTORED,))),
    Move.SNOOZE: {
        **dict.fromkeys((PENDING, SNOOZED, HELD, QUIET), (SNOOZED, ())),
        SHOWN: (SNOOZED, _WITHDRAWN),
    },
    Move.HOLD_EXPIRED: {
        **dict.fromkeys((PENDING, SNOOZED, HELD), (HELD, ())),
        SHOWN: (HELD, _WITHDRAWN),
    },
    Move.DROP: {
        **dict.fromkeys((PENDING, SNOOZED, HELD), (QUIET, _CANCELLED)),
        SHOWN: (QUIET, _WITHDRAWN),
        QUIET: (QUIET, ()),
    },
    Move.END: {**_ENDING, SHOWN: (QUIET, _WITHDRAWN)},
    Move.FILES_GONE: {**_ENDING, SHOWN: (HELD, _WITHDRAWN)},
}
