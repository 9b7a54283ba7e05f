"""Turns what a provider read into a session, by the same rules for every agent."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from yourturn.model import Need, Session
from yourturn.providers.markdown import prose
from yourturn.structs import replace
from yourturn.terms import Client, Driver, Liveness, State
from yourturn.text import plain

if TYPE_CHECKING:
    from yourturn.providers.contract import Evidence

_CLOCK_TOLERANCE = 2.0  # Seconds by which an agent's own clocks and a file's time may disagree.


def finalize(draft: Session, evidence: Evidence[Any]) -> Session:
    """Decides whether the draft's need still stands, and what the session's state is.

    `draft` has the need that the provider read, and the state that its turn would have without that
    need. Its `since` is the start of that turn, and the model's text is still a Markdown `excerpt`.
    """
    if evidence.in_editor and draft.driver is not Driver.PARENT:
        draft = replace(draft, driver=Driver.PERSON, client=Client.EDITOR)
    if draft.liveness is Liveness.ENDED and draft.detection_gaps:
        draft = replace(draft, detection_gaps=())
    draft = _ignore_desktop_exit(_apply_silence_timeout(_with_duration(draft), evidence))
    if need := _remaining_need(draft, evidence):
        need = replace(need, preview=prose(need.preview) if need.is_prose else plain(need.preview))
        return replace(draft, state=State.WAITING, since=need.at, need=need, activity=None)
    # A crash leaves a turn open in the transcript, and resuming does not close it.
    is_over = draft.liveness is Liveness.ENDED or _before_claim(evidence, draft.active_at)
    state = State.IDLE if is_over else draft.state
    if state is not State.WORKING:
        return replace(draft, state=state, since=draft.active_at, need=None, activity=None)
    return replace(draft, since=draft.since or draft.active_at, need=None)


def _with_duration(draft: Session) -> Session:
    """Adds the turn's duration. If its prompt was not read, the agent's own figure is kept."""
    need = draft.need
    if not need or need.dialog or not draft.prompted_at or not 0 < draft.since <= need.at:
        return draft
    return replace(draft, need=replace(need, took=max(need.at - draft.since, need.took or 0)))


def _apply_silence_timeout(draft: Session, evidence: Evidence[Any]) -> Session:
    """Holds a deferred need back until the session has been silent for long enough."""
    need, until = draft.need, draft.need_deferred_until
    undeferred = replace(draft, need_deferred_until=0.0)
    if not need or not until:
        return undeferred
    if _before_claim(evidence, need.at):
        return undeferred
    if draft.liveness is Liveness.ENDED and draft.driver is Driver.PROGRAM:
        return undeferred  # Nothing more will be written.
    # After an exit the need is marked as inherited. It then raises no new card, but a card that it
    # already raised may stay.
    if draft.liveness is Liveness.ENDED:
        kept = replace(need, at=until, inherited=True) if evidence.now >= until else None
        return replace(undeferred, need=kept)
    if evidence.now < until:
        return replace(draft, need=None, state=State.WORKING)
    return replace(undeferred, need=replace(need, at=until))


def _ignore_desktop_exit(draft: Session) -> Session:
    """Keeps a need whose process a desktop app has ended.

    Such an app ends a hidden session's process by itself (reported), so the exit is no answer.
    """
    ended = draft.client is Client.DESKTOP and draft.liveness is Liveness.ENDED
    if ended and draft.need and not draft.need.dialog:
        return replace(draft, liveness=Liveness.UNKNOWN)
    return draft


def _remaining_need(draft: Session, evidence: Evidence[Any]) -> Need | None:
    """The need that a transcript shows, unless what happened elsewhere has ended it."""
    if not (need := draft.need):
        return None
    if draft.driver is Driver.PARENT and (parent := evidence.parent):
        watched = parent.driver is not Driver.PROGRAM and parent.liveness is not Liveness.ENDED
        return need if watched and parent.prompted_at <= need.at else None
    if draft.liveness is Liveness.ENDED:
        # A headless run exits by itself. Anywhere else, the exit is the person's answer.
        return need if draft.driver is not Driver.PERSON and not need.dialog else None
    if evidence.was_truncated or _before_claim(evidence, need.at):
        return replace(need, inherited=True, dialog=False)
    return need


def _before_claim(evidence: Evidence[Any], moment: float) -> bool:
    return bool(evidence.claim and moment < evidence.claim.made_at - _CLOCK_TOLERANCE)
