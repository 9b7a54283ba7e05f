"""What a terminal's title adds to a session's files.

Anything can set a title, and it outlives the process that set it. So a title is read only for a
session whose process lives, and a dialog in it counts only while the transcript has an open call.
The card shows that call, unless there are several. A title that says "working" holds back a
finished turn for up to 2 minutes, since a hook may yet send the agent back to work.
"""

from __future__ import annotations

import re
from enum import StrEnum
from math import inf
from typing import NamedTuple

from msgspec import Struct

from yourturn.model import Need, Session
from yourturn.structs import replace
from yourturn.terms import NeedKind, State

# These times are in seconds.
# How long "working" can hold back a finished turn. Hooks time out sooner.
_MAX_HOLD_SECONDS = 120.0
_LAG = 1.5  # How far a title and the files may lag behind each other.
# The pauses between two readings of a title.
_CHANGING_INTERVAL, _WAITING_INTERVAL, _WORKING_INTERVAL = 0.2, 1.0, 2.0
_MAX_TITLE_LENGTH = 512  # Characters.
# The cures for a title that cannot be read: for an agent with `fallback_hooks`, and for one
# without.
KNOWN_HOOK = "As a last resort, paste the hook that `yourturn setup` prints."
HOOK = "As a last resort, have a hook run `yourturn report`, which `--help` explains."


class TitlePatterns(NamedTuple):
    """Patterns to search for in the title. `dialog`, `working` and `idle` are tried in order."""

    dialog: str = ""
    working: str = ""
    idle: str = ""
    session: str = ""  # Matches while the terminal shows a session.
    no_session: str = ""  # Matches while it shows none, as after `/new`.
    # True if the dialog's title stays until the allowed call has ended.
    misses_answers: bool = False
    turned_off_by: str = ""  # The agent's settings that keep its state out of the title.
    # For a terminal with no readable title: pairs of a hook event and the arguments for `yourturn
    # report`.
    fallback_hooks: tuple[tuple[str, str], ...] = ()

    def without_states(self) -> TitlePatterns:
        return TitlePatterns(session=self.session, no_session=self.no_session)

    def state_in(self, text: str) -> TitleState | None:
        patterns = {
            TitleState.DIALOG: self.dialog,
            TitleState.WORKING: self.working,
            TitleState.IDLE: self.idle,
        }
        return next((state for state, pattern in patterns.items() if _has(text, pattern)), None)


class TitleState(StrEnum):
    DIALOG = "dialog"
    WORKING = "working"
    IDLE = "idle"


class TitleReading(NamedTuple):
    text: str
    at: float


class Dialog(Struct, frozen=True):
    """A dialog seen in a title, which names no request. The latest call and a count identify it."""

    call_at: float
    number: int
    at: float


class Title(Struct, frozen=True, omit_defaults=True):
    """What the readings of one terminal's title have shown since its turn began."""

    state: TitleState | None = None
    dialog: Dialog | None = None
    dialogs: int = 0
    has_worked: bool = False
    stopped_at: float = 0.0  # When the title was first found idle after it had shown work.
    had_session: bool = False
    left_at: float = 0.0


def fold(old: Title, reading: TitleReading, titles: TitlePatterns, draft: Session) -> Title:
    state, at = titles.state_in(reading.text), reading.at
    new = replace(old, state=state, has_worked=old.has_worked or state is TitleState.WORKING)
    if state is not TitleState.IDLE or not new.has_worked:
        new = replace(new, stopped_at=0.0)
    elif at > draft.active_at + _LAG and not old.stopped_at > draft.active_at:
        new = replace(new, stopped_at=at)
    if _has(reading.text, titles.session):
        new = replace(new, had_session=True)
    elif old.had_session and _has(reading.text, titles.no_session):
        new = replace(new, had_session=False, left_at=at)

    call_at = max((call.at for call in draft.calls), default=None)
    if state is not TitleState.DIALOG or call_at is None or at < call_at:
        return replace(new, dialog=None)
    if old.dialog and call_at <= old.dialog.call_at:
        return new
    # A dialog that is there at the first reading may have been open for hours.
    opened_at = at if old.state else call_at
    return replace(new, dialog=Dialog(call_at, old.dialogs + 1, opened_at), dialogs=old.dialogs + 1)


def apply_title(
    draft: Session, title: Title, titles: TitlePatterns, now: float, child_at: float
) -> Session:
    """Returns the draft as the title amends it. `child_at` is when a subagent last wrote."""
    # With its states turned off, an agent's title may look idle throughout.
    is_telling = title.has_worked or title.state is TitleState.DIALOG
    if not title.state or (draft.state is State.WORKING and not is_telling):
        return draft
    detection_gaps = tuple(each for each in draft.detection_gaps if not each.is_in_title)
    has_live_title = is_telling and detection_gaps != draft.detection_gaps
    draft = replace(
        draft, detection_gaps=detection_gaps, is_title_read=True, has_live_title=has_live_title
    )
    if draft.need:
        return (
            replace(draft, need=None, state=State.WORKING) if _holds(draft, title, now) else draft
        )
    if draft.state is not State.WORKING:
        return draft
    if title.stopped_at > draft.active_at:  # Some agents record no Esc before the first byte.
        return replace(draft, state=State.IDLE)
    if not (dialog := title.dialog) or not draft.calls:
        return draft
    # With several open calls, or an active subagent, nothing says which call waits.
    is_certain = len(draft.calls) == 1 and child_at < draft.calls[0].at
    need = Need(
        NeedKind.APPROVAL,
        # The id keeps two sessions' simultaneous dialogs from being taken for copies.
        turn=f"{draft.id[-36:]} {dialog.call_at:.3f}",
        at=dialog.at,
        request=str(dialog.number),
        preview=draft.calls[0].preview if is_certain else "",
        text_id=draft.calls[0].text_id if is_certain else "",
        dialog=True,
        answer_unseen=titles.misses_answers,
    )
    return replace(draft, need=need)


def interval(draft: Session, title: Title, titles: TitlePatterns, now: float) -> float:
    """Returns the seconds until the title should be read again, not counting checks for `/new`."""
    if not titles.working:
        return inf
    if draft.need and _holds(draft, title, now):
        return _CHANGING_INTERVAL if now < draft.need.at + _LAG else _WAITING_INTERVAL
    if draft.need or draft.state is not State.WORKING or title.stopped_at > draft.active_at:
        return inf
    if not title.has_worked and now < draft.prompted_at + _WORKING_INTERVAL:
        return _CHANGING_INTERVAL  # Only a title that has shown work can show that Esc ended it.
    return _WAITING_INTERVAL if draft.calls or title.state is TitleState.IDLE else _WORKING_INTERVAL


def _holds(draft: Session, title: Title, now: float) -> bool:
    """Whether the title holds back a finished turn, since a hook may resume the work."""
    need = draft.need
    is_recent = need and need.kind is NeedKind.FINISHED and now < need.at + _MAX_HOLD_SECONDS
    return bool(is_recent) and title.state is TitleState.WORKING


def _has(text: str, pattern: str) -> bool:
    return bool(pattern and re.search(pattern, text[:_MAX_TITLE_LENGTH].strip()))
