"""When a Claude Code turn has really ended, whatever the client, the version and the registry.

It has once the model has answered, no Stop hook can send it back to work, and nothing that it began
will wake it. A registry status says all that at once. Otherwise the transcript must show each, and
what it leaves open is settled by silence.
"""

from __future__ import annotations

from typing import NamedTuple

from yourturn.model import Need
from yourturn.providers.claude.registry import Status
from yourturn.providers.claude.teams import TEAMS, Team
from yourturn.providers.claude.transcript import FIRST_WITH_CLOSINGS, Goal, Transcript
from yourturn.providers.contract import Evidence
from yourturn.providers.conversation import BACKGROUND_WORK_TIMEOUT
from yourturn.providers.records import release
from yourturn.structs import replace
from yourturn.terms import NeedKind, State

_NEXT_RECORD_TIMEOUT = 60.0  # Seconds for which a record that is due at any moment is awaited.
_NEXT_BLOCK_TIMEOUT = 2.0  # Seconds in which most calls follow the words before them.
_FIRST_WITH_SHELL = (2, 1, 150)  # As a status of its own.
_TEAM_MESSAGE_DELAY = 2.0  # Seconds in which a lead hears that a teammate has come to rest.
_AUTOMATIC_MENU_WINDOW = 2.0  # Seconds after a turn in which Claude Code may open a menu by itself.


class Turn(NamedTuple):
    running: bool
    need: Need | None = None
    silence: float = 0.0  # Seconds of it after which the need is believed,
    awaited_until: float = 0.0  # but not before its background work is given up.

    def need_deferred_until(self, active_at: float) -> float:
        if not self.need:
            return 0
        silent_at = max(active_at, self.need.at) + self.silence if self.silence else 0
        return max(silent_at, self.awaited_until if self.awaited_until > self.need.at else 0)


def latest(evidence: Evidence[Transcript], entry: Status | None) -> Turn:
    transcript, team = evidence.digest, _team_led(evidence, entry)
    has_panes = team.has_panes if team else transcript.background.has_panes
    status = entry.state if entry else None
    has_shell = transcript.background.shells and release(transcript.version) < _FIRST_WITH_SHELL
    if status is State.WORKING and (has_panes or has_shell):
        status = None  # It reads busy for as long as that pane or that command lasts.
    running = status is State.WORKING if status else transcript.running
    need = transcript.ending or transcript.previous_ending
    if not need or (entry and _has_come_back(entry, need)):
        return Turn(running)
    if transcript.previous_ending and transcript.previous_ending.turn == need.turn:
        return Turn(running, replace(need, background=bool(transcript.background.shells)))
    if entry and status is State.WORKING:
        # A timer's or a monitor's next turn reads busy before it is recorded.
        background = transcript.background
        is_watching = bool(background.monitors) and not background.tasks
        stands = (need.recurs or is_watching) and need.at < entry.since
        return Turn(running, replace(need, background=bool(background.shells)) if stands else None)
    if need.kind is NeedKind.ERROR:
        return Turn(running, replace(need, resumes=need.is_limit and transcript.resumes))

    at = max(need.at, team.changed_at if team and team.at_work else 0)
    if entry and status:
        if not transcript.closed and need.at > (entry.process.started_by or 0):
            at = max(at, entry.since)  # Stop hooks may have run long after the last message.
        # It reads idle for an instant before a report wakes it.
        counted = transcript.closed and transcript.background.counted_at > _started_at(evidence)
        need = replace(need, at=at, background=entry.background)
        return Turn(
            running, need, _NEXT_RECORD_TIMEOUT * counted, _awaited(evidence, team, trusting=True)
        )
    need = replace(need, at=at, background=bool(transcript.background.shells))
    silence = _unconfirmed(transcript, team)
    return Turn(running, need, silence, _awaited(evidence, team, trusting=False))


def _team_led(evidence: Evidence[Transcript], entry: Status | None) -> Team | None:
    """After `/clear` only the process is the same."""
    names = (evidence.id, entry.first_session) if entry else (evidence.id,)
    led = (
        team
        for team in evidence.side_file_values(TEAMS)
        if team.lead in names or (entry and team.lead_pid == entry.process.pid)
        if team.at >= _started_at(evidence)
    )
    return max(led, key=lambda team: team.at, default=None)


def _started_at(evidence: Evidence[Transcript]) -> float:
    """Background work dies with the process that began it."""
    return evidence.claim.made_at if evidence.claim else 0.0


def _has_come_back(entry: Status, need: Need) -> bool:
    if entry.in_menu and need.kind is NeedKind.FINISHED:
        return entry.since > need.at + _AUTOMATIC_MENU_WINDOW
    # If it went idle before its prompt, the clock was set back.
    in_order = entry.state is State.WORKING or entry.prompted_at <= (
        entry.since or entry.prompted_at
    )
    return need.at < entry.prompted_at and in_order


def _awaited(evidence: Evidence[Transcript], team: Team | None, *, trusting: bool) -> float:
    """When its background work is given up. A registry is trusted on what is not seen.

    The time runs from the work's own last sign, so that what was lost holds no later turn back.
    """
    children = {child.id: child for child in evidence.children}
    child_active_at = max((child.active_at for child in evidence.children), default=0.0)
    ends = [0.0]
    if team and any(team.at_work.values()):
        ends.append(max(team.at, child_active_at) + BACKGROUND_WORK_TIMEOUT)
    elif team and team.at_work and team.changed_at > evidence.digest.active_at:
        ends.append(team.changed_at + _TEAM_MESSAGE_DELAY)
    for task in evidence.digest.background.tasks:
        child = children.get(task.id)
        if task.at < _started_at(evidence) or (trusting and not (child and child.running)):
            continue
        is_filed = team and task.teammate and team.at >= task.at
        if team and is_filed and team.at_work.get(task.id, False) is False:
            continue  # It has since rested, or left.
        if not child or child.background.tasks:  # Its work is in transcripts with other names.
            ends.append(max(task.at, child_active_at) + BACKGROUND_WORK_TIMEOUT)
        elif child.active_at < task.at or child.running or child.unsure or child.guessed:
            ends.append(max(task.at, child.active_at) + BACKGROUND_WORK_TIMEOUT)
        else:
            ends.append(child.active_at + _NEXT_RECORD_TIMEOUT)
    return max(ends)


def _unconfirmed(transcript: Transcript, team: Team | None) -> float:
    """How long to wait for a record that would confirm the ending, if one is to be expected."""
    if transcript.closed and not transcript.unsure:
        return BACKGROUND_WORK_TIMEOUT if transcript.background.counted_at else 0.0
    if transcript.has_stop_hooks or transcript.goal is Goal.UNMET:
        return _NEXT_RECORD_TIMEOUT
    # Only the terminal interface closes a turn, and not while it has teammates.
    leads = bool(team.at_work) if team else transcript.background.has_team
    closes = transcript.entrypoint in ("cli", "") and not (transcript.parent or leads)
    is_due = closes and release(transcript.version) >= FIRST_WITH_CLOSINGS
    return (
        _NEXT_RECORD_TIMEOUT
        if is_due or transcript.unsure
        else _NEXT_BLOCK_TIMEOUT * transcript.guessed
    )
