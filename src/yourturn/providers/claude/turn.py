"""Decides when a Claude Code turn has really ended, in any client and version.

A turn has ended when the model has answered, no Stop hook can send it back to work, and nothing
that it began will wake it. A status in the registry says all that at once. With no status, as in
Claude Desktop (reported) and in older versions, the transcript must show each part, and a timeout
settles what it leaves open.

The versions that were run differ as follows:

- 2.0.14, 2.0.76 and 2.1.50 have no registry and no `stop_reason`. Blocks are written as they
  arrive, and only a message's last block has its whole count of tokens.
- 2.1.104 and 2.1.118 have an entry with no status. They write `end_turn`, but no `turn_duration`
  after a short turn.
- 2.1.119 adds the status, which names the tool to approve, and stays `busy` while a shell is left
  running.
- 2.1.150 and 2.1.358 write `turn_duration`, but only in the terminal interface, and not after an
  error or Esc, or with teammates.

With no `stop_reason`, text with a whole count of tokens is an answer. With the count that a message
opens with, a call may still follow, so the answer is believed after a minute. In a session that
shows no counts it is believed after 2 s. Text that ends in a colon always waits the minute. So does
any text with no reason once a session later than 2.1.50 has shown one.

A session that has shown a `stop_hook_summary` waits for the next, and so does one with an unmet
`/goal`. Before the first summary, and with neither a status nor `turn_duration`, any other slow
Stop hook that blocks gives a card too early. That card goes when the turn resumes.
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
_FIRST_WITH_SHELL = (2, 1, 150)  # The first version with the status `shell`.
_TEAM_MESSAGE_DELAY = 2.0  # Seconds in which a lead hears that a teammate has gone idle.
_AUTOMATIC_MENU_WINDOW = 2.0  # Seconds after a turn in which Claude Code may open a menu by itself.


class Turn(NamedTuple):
    running: bool
    need: Need | None = None
    silence: float = 0.0  # Seconds of silence after which the need is believed.
    awaited_until: float = 0.0  # Until this time, background work holds the need back.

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
        status = None  # The status stays busy for as long as a teammate's pane or a shell lasts.
    running = status is State.WORKING if status else transcript.running
    need = transcript.ending or transcript.previous_ending
    if not need or (entry and _has_come_back(entry, need)):
        return Turn(running)
    if transcript.previous_ending and transcript.previous_ending.turn == need.turn:
        return Turn(running, replace(need, background=bool(transcript.background.shells)))
    if entry and status is State.WORKING:
        # The status turns busy before a timer's or a monitor's next turn is recorded.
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
        # The status is idle for an instant before a report wakes the session.
        counted = transcript.closed and transcript.background.counted_at > _started_at(evidence)
        need = replace(need, at=at, background=entry.background)
        return Turn(
            running, need, _NEXT_RECORD_TIMEOUT * counted, _awaited(evidence, team, trusting=True)
        )
    need = replace(need, at=at, background=bool(transcript.background.shells))
    silence = _unconfirmed(transcript, team)
    return Turn(running, need, silence, _awaited(evidence, team, trusting=False))


def _team_led(evidence: Evidence[Transcript], entry: Status | None) -> Team | None:
    """Returns the team that this session leads. After `/clear`, only the process links the two."""
    names = (evidence.id, entry.first_session) if entry else (evidence.id,)
    led = (
        team
        for team in evidence.side_file_values(TEAMS)
        if team.lead in names or (entry and team.lead_pid == entry.process.pid)
        if team.at >= _started_at(evidence)
    )
    return max(led, key=lambda team: team.at, default=None)


def _started_at(evidence: Evidence[Transcript]) -> float:
    """Returns when the process began. Background work from before then died with its process."""
    return evidence.claim.made_at if evidence.claim else 0.0


def _has_come_back(entry: Status, need: Need) -> bool:
    if entry.in_menu and need.kind is NeedKind.FINISHED:
        return entry.since > need.at + _AUTOMATIC_MENU_WINDOW
    # An idle status that is dated before its prompt means that the clock was set back.
    in_order = entry.state is State.WORKING or entry.prompted_at <= (
        entry.since or entry.prompted_at
    )
    return need.at < entry.prompted_at and in_order


def _awaited(evidence: Evidence[Transcript], team: Team | None, *, trusting: bool) -> float:
    """Returns the time until which the session's background work is awaited.

    With `trusting`, the registry's status is believed unless a subagent is seen to run. Each
    timeout runs from the work's own last record, so that work whose end was missed holds no later
    turn back.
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
        is_recorded = team and task.teammate and team.at >= task.at
        if team and is_recorded and team.at_work.get(task.id, False) is False:
            continue  # The teammate has since gone idle, or left the team.
        if not child or child.background.tasks:  # The task's work is in transcripts with other ids.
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
    # Only the terminal interface writes `turn_duration`, and not while it has teammates.
    leads = bool(team.at_work) if team else transcript.background.has_team
    closes = transcript.entrypoint in ("cli", "") and not (transcript.parent or leads)
    is_due = closes and release(transcript.version) >= FIRST_WITH_CLOSINGS
    return (
        _NEXT_RECORD_TIMEOUT
        if is_due or transcript.unsure
        else _NEXT_BLOCK_TIMEOUT * transcript.guessed
    )
