"""Claude Code. The registry says whether a turn is running; the transcript says how it ended.

Observed in 2.1.358, and in the older versions that `turn.py` lists. The files below `~/.claude`
are:

- `sessions/<pid>.json`: the registry, with a status for each process (`registry.py`).
- `projects/<folder>/<id>.jsonl`: the transcript, with endings, previews and titles
  (`transcript.py`).
- `projects/<folder>/<id>/subagents/agent-<id>.jsonl`: a subagent, and the command that it wants
  approved.
- `teams/<name>/config.json`: a team's lead, and `isActive` for each teammate in a pane
  (`teams.py`).
- `jobs/<id>/state.json`: a background session (`jobs.py`).

The agent view continues a conversation in a background session with a new id. The old session ends
at `parkedJobId` in its entry or `continued-in` in its transcript, and the copied ending raises no
alert. A `spare` process is not listed.
"""

from __future__ import annotations

import re
from pathlib import PurePath

from yourturn.model import Call, DetectionGap, Need, Session
from yourturn.providers.claude import attach, desktop, dialogs, jobs, registry, teams, turn
from yourturn.providers.claude.passages import fold
from yourturn.providers.claude.registry import Status
from yourturn.providers.claude.transcript import FIRST_WITH_STATUS, Cause, Transcript, begin
from yourturn.providers.contract import (
    App,
    Evidence,
    Provider,
    Registry,
    ReturnMethods,
    Transcripts,
    has_removed_claim,
)
from yourturn.providers.program import Program
from yourturn.providers.records import release
from yourturn.providers.titles import HOOK, TitlePatterns
from yourturn.structs import replace
from yourturn.terms import Client, Driver, Liveness, State
from yourturn.text import is_name

_FIRST_WITH_REGISTRY = (2, 1, 150)
_NEW_DIALOG = DetectionGap(
    "what its open dialog is for",
    "It is of an unknown kind. Upgrade yourturn.",
    effect="a card cannot say what its dialog is for",
)
_STATUS_ONLY = "Only a status in Claude Code's registry shows that"


def _read(evidence: Evidence[Transcript]) -> Session | None:
    transcript = evidence.digest
    claimed = evidence.claim and evidence.claim.entry
    entry = claimed if isinstance(claimed, Status) else None
    registers = release(transcript.version) >= _FIRST_WITH_REGISTRY
    liveness = evidence.liveness(writes_claims=registers and not transcript.teammate)
    driver = entry.driver if entry else registry.driver_of(transcript.entrypoint)
    if transcript.parent:
        liveness, driver = Liveness.UNKNOWN, Driver.PARENT
    elif transcript.teammate and transcript.prompted_at < transcript.turn_at:
        # A teammate is a subagent, unless the person began this turn in its own pane.
        driver = Driver.PARENT
    if liveness is not Liveness.ALIVE:
        entry = None  # The entry of a dead process, or of another machine's, proves nothing.
    job = jobs.job_of(evidence)
    if job and job.dialog and not entry and job.dialog.at > transcript.active_at:
        return _blocked_at_start(evidence, job, job.dialog)
    if not transcript.active_at and (not entry or (entry.is_spare and not entry.prompted_at)):
        return None

    status = entry if entry and entry.state else None
    dialog, latest = dialogs.latest(evidence, status), turn.latest(evidence, entry)
    # The ending was copied when the conversation moved to the background.
    if job and latest.need and latest.need.at < job.created_at:
        latest = latest._replace(need=replace(latest.need, inherited=True))
    times = [each.active_at for each in (transcript, *evidence.children)]
    active_at = max(*times, entry.since if entry else 0)
    desktop_record = desktop.record_for(evidence)
    draft = Session(
        provider=PROVIDER.name,
        id=evidence.id,
        need=dialog or latest.need,
        need_deferred_until=0 if dialog else latest.need_deferred_until(active_at),
        state=State.WORKING if latest.running else State.IDLE,
        since=_began_at(transcript, entry),
        activity=_activity(transcript, status),
        project=(entry and entry.project) or _project(transcript.cwd, evidence.transcript),
        title=(
            title := (desktop_record and desktop_record.title)
            or (entry and entry.title)
            or transcript.title
        ),
        is_named=_is_named(title, transcript, job),
        active_at=active_at,
        liveness=liveness,
        driver=driver,
        parent=transcript.parent or _lead(evidence),
        client=entry.client if entry else registry.client_of(transcript.entrypoint),
        prompted_at=max(transcript.prompted_at, entry.prompted_at if entry else 0),
        version=(entry and entry.version) or transcript.version,
        detection_gaps=() if driver is Driver.PARENT else _detection_gaps(evidence, entry),
        calls=() if status else _waiting_calls(transcript),
        app_id=desktop_record.app_id if desktop_record else "",
        job=entry.job if entry else "",
        is_detached=bool(entry and entry.is_unwatched),
    )
    if _has_moved(evidence, entry):
        return replace(draft, state=State.IDLE, need=None, liveness=Liveness.ENDED)
    # The person is done with a session that they have archived.
    return (
        replace(draft, state=State.IDLE, need=None)
        if desktop_record and desktop_record.archived
        else draft
    )


def _blocked_at_start(evidence: Evidence[Transcript], job: jobs.Job, dialog: Need) -> Session:
    """Drafts a job that is blocked before it has an entry, so a missing entry is no exit."""
    title = job.name or evidence.digest.title or job.prompt
    return Session(
        provider=PROVIDER.name,
        id=evidence.id,
        project=job.project,
        state=State.IDLE,
        since=dialog.at,
        active_at=dialog.at,
        need=dialog,
        title=title,
        is_named=_is_named(title, evidence.digest, job),
        job=job.id,
    )


def _has_moved(evidence: Evidence[Transcript], entry: Status | None) -> bool:
    """Whether the conversation has gone on under a new id, as the agent view does in 2.1.358.

    The first process lives on, with the status that it had. The old id can still be resumed.
    """
    transcript = evidence.digest
    moved_at = max(transcript.continued_at, entry.parked_at if entry else 0)
    made_at = evidence.claim.made_at if entry and evidence.claim and not entry.parked_at else 0
    return moved_at > 0 and moved_at >= max(
        transcript.prompted_at, entry.prompted_at if entry else 0, made_at
    )


def _is_named(title: str, transcript: Transcript, job: jobs.Job | None) -> bool:
    """Whether the title is a name. A background session's may be its unrecorded first prompt."""
    prompts = (transcript.first_prompt, transcript.last_prompt, job.prompt if job else "")
    return all(is_name(title, prompt) for prompt in prompts)


def _waiting_calls(transcript: Transcript) -> tuple[Call, ...]:
    waiting = (call for call in transcript.calls if not (call.has_begun or call.asks))
    return tuple(Call(call.at, call.preview, text_id=call.text_id) for call in waiting)


def _detection_gaps(
    evidence: Evidence[Transcript], entry: Status | None
) -> tuple[DetectionGap, ...]:
    if entry and entry.state:
        return (_NEW_DIALOG,) if entry.unknown_dialog else ()
    version = (entry and entry.version) or evidence.digest.version
    if release(version) < FIRST_WITH_STATUS:
        why = "this version writes none. Upgrade to 2.1.119 or later."
    elif entry:
        why = "the app that runs it writes none. A terminal does."
    else:
        why = "no entry of this machine has it. If it runs elsewhere, watch that as a host."
    cure = f"{_STATUS_ONLY}, and {why} {HOOK}"
    return (DetectionGap("approval of a tool", cure, hook="settings.json", is_in_title=True),)


def _began_at(transcript: Transcript, entry: Status | None) -> float:
    """Returns when the turn began. The status's time is a last resort, as each dialog renews it."""
    unasked = transcript.cause in (Cause.TIMER, Cause.PEER)
    recorded = transcript.turn_at if unasked else transcript.prompted_at
    if not entry or (recorded and entry.prompted_at <= transcript.active_at):
        return recorded or transcript.turn_at
    return entry.prompted_at or (entry.since if entry.state is State.WORKING else 0)


def _activity(transcript: Transcript, status: Status | None) -> Call | None:
    """Returns the current call. A busy status shows that it runs, and when its dialog closed."""
    calls = [call for call in transcript.calls if not call.asks]
    if not (call := max(calls, key=lambda call: call.has_begun, default=None)):
        return None
    if status and status.state is State.WORKING:
        return Call(max(call.at, status.since), call.preview, runs=True)
    return Call(call.at, call.preview, runs=call.has_begun)


def _lead(evidence: Evidence[Transcript]) -> str | None:
    team = evidence.digest.team if evidence.digest.teammate else None
    leads = (each.lead for each in evidence.side_file_values(teams.TEAMS) if each.name == team)
    return next((lead for lead in leads if lead and lead != evidence.id), None)


def _project(cwd: str, transcript: str) -> str:
    """Returns the folder in which the session began.

    Records follow the agent's `cd`, but the transcript's folder is named after the first folder.
    """
    dashed = re.sub(r"[^A-Za-z0-9]", "-", cwd)
    for name in sorted(filter(dashed.startswith, PurePath(transcript).parts), key=len)[::-1]:
        folder, below = cwd[: len(name)], cwd[len(name) :]
        # Both separators count, because a monitor in WSL can watch agents on Windows.
        if not below or {folder[-1], below[0]} & {"/", "\\"}:
            return folder
    return cwd


def _resume(session: str) -> tuple[str, ...]:
    if session.startswith("-"):
        return "claude", f"--resume={session}"
    return "claude", "--resume", session


PROVIDER: Provider[Transcript] = Provider(
    name="claude",
    label="Claude Code",
    root=".claude",
    root_variable="CLAUDE_CONFIG_DIR",
    transcripts=Transcripts(
        "projects",
        re.compile(
            r"[^/]+/(?:(?P<parent>[^/]+)/subagents/(?:.+/)?agent-|(?!agent-))"
            r"(?P<session>[^/.]+)\.jsonl"
        ),
        subagent_folders=re.compile(r"[^/]+/(?P<session>[^/]+)"),
    ),
    # The folder also holds key files, which the pattern keeps from being opened.
    claims=Registry("sessions", re.compile(r"\d+\.json"), registry.parse, can_collide=True),
    program=Program(child_variables=frozenset({"CLAUDECODE"})),
    begin=begin,
    fold=fold,
    read=_read,
    side_files=(teams.TEAMS, jobs.JOBS, *desktop.CATALOGS),
    has_exited=has_removed_claim,
    # The title is needed in 2.1.118, which writes no status. While a call is open, the idle title
    # means a dialog.
    titles=TitlePatterns(
        dialog="^✳", working="^[⠀-⣿◐◑]", turned_off_by="`CLAUDE_CODE_DISABLE_TERMINAL_TITLE` is set"
    ),
    return_methods=ReturnMethods(
        _resume,
        app=App(
            "Claude",
            "com.anthropic.claudefordesktop",
            "claude-desktop",
            scheme="claude",
            link="claude://code/continue?session={id}",  # `claude://resume` would import a copy.
        ),
        links={Client.EDITOR: "{editor}://anthropic.claude-code/open?session={id}"},
        background=attach.BACKGROUND,
    ),
)
