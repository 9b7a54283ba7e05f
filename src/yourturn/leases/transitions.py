"""Every change of phase that a lease can make, and the events that each one raises.

A need that the tracker reports gets a lease, which lasts exactly as long as the report does:

    new ──▶ PENDING ───── delay, burst, fresh read ─────▶ SHOWN ──▶ and a push: see `pushes`
     │        ▲  └─▶ HELD (muted, quiet, in view) ◀─ mute ─┤
     │        └───── SNOOZED ◀───────────────── snooze ────┤
     └─ history ─▶ QUIET ◀── acknowledged, seen, expired ──┘

Only a snooze or a timer's next turn leads out of QUIET, and a lease that has ended keeps its phase
in case its need comes back. Hence one need, one interruption.
`engine` decides when each move is made.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto

from yourturn.leases.values import EventKind
from yourturn.terms import Phase


class Move(Enum):
    IGNORE = auto()  # Its kind of session does not alert.
    BASELINE = auto()  # It is history.
    FIND_BLOCKED = auto()  # It is history, but its agent is still blocked.
    START_DELAY = auto()  # Its delay begins.
    HOLD = auto()
    RELEASE = auto()
    DELIVER = auto()
    FOLD = auto()
    RESTORE = auto()
    SNOOZE = auto()
    # It is too old to show, unless its host says that the dialog is still open.
    HOLD_EXPIRED = auto()
    DROP = auto()  # The need goes on, but it is no longer worth showing.
    END = auto()  # The need is over.
    FILES_GONE = auto()  # Its files are gone, and may only be passing through a sync tool.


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
