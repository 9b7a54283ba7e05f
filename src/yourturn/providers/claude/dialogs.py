"""Whether a Claude Code session shows a dialog, and what that is about."""

from __future__ import annotations

from yourturn.model import Need
from yourturn.providers.claude.calls import ToolUse
from yourturn.providers.claude.registry import FORM, GOAL, Status
from yourturn.providers.claude.transcript import Transcript
from yourturn.providers.contract import Evidence
from yourturn.structs import replace
from yourturn.terms import NeedKind
from yourturn.text import plain

_CALL_TO_DIALOG = 1.5  # Seconds between a call's record and the opening of its dialog.


def latest(evidence: Evidence[Transcript], status: Status | None) -> Need | None:
    transcript = evidence.digest
    if not status:
        # A teammate's or a subagent's dialog opens in the lead's pane, whose status names it.
        for call in () if transcript.teammate or transcript.parent else transcript.calls:
            if call.asks and not call.has_begun:
                return call.shown_on(Need(call.asks, call.id, call.at, dialog=True))
        return None
    kind = NeedKind.APPROVAL if status.in_menu and _holds_call(evidence, status) else status.dialog
    if not kind:
        return None
    # A dialog can open seconds before its call is written, so its id comes from the registry alone.
    # The card gains the command later.
    need = Need(kind, str(status.process.pid), status.since, str(status.since), dialog=True)
    if status.reason == GOAL:
        if not (proposal := transcript.proposal):
            return need
        return replace(need, preview=f"Goal: {proposal.goal}", text_id=proposal.text_id)
    if asked := _asked_for(evidence, kind, status.since):
        return asked.shown_on(need)
    if asked := next((c for c in transcript.calls if c.asks and not c.has_begun), None):
        # 2.1.150 calls a question a permission prompt.
        return asked.shown_on(replace(need, kind=asked.asks or kind))
    if status.unknown_dialog:
        return replace(need, preview=plain(status.reason))
    return replace(need, preview=_form(evidence)) if status.reason == FORM else need


def _holds_call(evidence: Evidence[Transcript], status: Status) -> bool:
    """Whether an open menu is really a dialog that holds up a call.

    In 2.1.358 a menu that the person opens during a turn leaves the status `busy`. So a menu that
    shows in the status while a call waits is Claude Code's own, as when auto mode cannot check the
    call.
    """
    transcript = evidence.digest
    started_at = evidence.claim.made_at if evidence.claim else 0.0  # A crash leaves calls open.
    if transcript.running and any(not c.has_begun and c.at >= started_at for c in transcript.calls):
        return True
    theirs = (call for child in evidence.children for call in child.calls if not call.has_begun)
    return any(abs(call.at - status.since) < _CALL_TO_DIALOG for call in theirs)


def _asked_for(evidence: Evidence[Transcript], kind: NeedKind, since: float) -> ToolUse | None:
    """Returns the call that a dialog is about, or None if it could be either of two subagents'."""

    def fitting(transcript: Transcript) -> list[ToolUse]:
        return [
            c
            for c in transcript.calls
            if not (c.has_begun or c.delegates) and (c.asks or NeedKind.APPROVAL) is kind
        ]

    if own := fitting(evidence.digest):
        return own[0]
    # A subagent does not record that a call has begun, so an older one may simply be running.
    theirs = [c for t in evidence.children for c in fitting(t) if c.at > since - _CALL_TO_DIALOG]
    return theirs[0] if len(theirs) == 1 else None


def _form(evidence: Evidence[Transcript]) -> str:
    """Names the MCP tool that asks. In 2.1.358 the words of its form are in no file."""
    transcripts = (evidence.digest, *evidence.children)
    names = {call.mcp for each in transcripts for call in each.calls if call.mcp}
    if len(names) > 1:
        return "An MCP server asks for input."
    return f"The MCP tool {names.pop()} asks for input." if names else ""
