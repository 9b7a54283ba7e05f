"""OpenCode. Both major versions keep their sessions in one SQLite file, in tables of their own.

Observed in 1.19.5 (`version1.py`) and 2.2.5 (`version2.py`). The file is `opencode.db`, and
`log/opencode.log` adds which calls await approval (`log.py`).

- A subagent is a session with a parent, under which its dialogs alert.
- Retries leave the step open. Only the last failure is recorded.
- Version 2 runs its turns in a background service, which keeps a dialog waiting after its terminal
  has gone.
- Version 2 copies the old sessions at its first start. Each is listed once, from the tables in
  which it was last used, and the copy raises no alert.

The scanner opens the file read-only when it or its `-wal` file has changed, and closes it again. An
authorizer refuses every table but those of the layouts, so accounts and credentials cannot be read.
The sessions of the last 12 hours are followed, but of headless runs only the latest 500.

- A row over 8 MiB is never loaded. Its turn still alerts, perhaps with no text.
- While the file is locked, what was last read stands. If it is damaged, its sessions and cards go,
  and the fault is reported.
- A session whose rows cannot be read, or cost too much, is `unknown` and is reported. The others go
  on.
- A file with none of the layouts' tables is reported once it is written, or if it was written in
  the 10 minutes before the start.
- Writes to unknown tables alone are reported, once they span a second and come over 10 s after the
  last write to a known table. Of an unknown table, only row ids and dates are read.
"""

from __future__ import annotations

from functools import partial

from yourturn.model import DetectionGap, Session
from yourturn.providers.contract import Database, Evidence, Provider, ReturnMethods
from yourturn.providers.conversation import Conversation, draft_of, fork_of
from yourturn.providers.opencode import log, version1, version2
from yourturn.providers.opencode.digest import AgentDigest, ModelCall
from yourturn.providers.program import Program
from yourturn.providers.records import Record
from yourturn.providers.titles import TitlePatterns
from yourturn.structs import replace
from yourturn.terms import Driver, NeedKind

_NO_LOG = DetectionGap(
    "approval of anything but a shell command",
    "Only its log shows that, at the level INFO.",
    effect="approvals alert only for a shell command",
)
_NOT_LOGGED = DetectionGap(
    "approval of anything but a shell command in a git repository",
    "OpenCode 2 does not record that it asks.",
    effect="approvals alert only for a shell command in a git repository",
)
# In 2.2.5 a session of `opencode acp` has the same rows as one of `opencode run`.
_EDITORS = DetectionGap(
    "whether a person drives it",
    "If an editor does, set headless = true.",
    effect="an editor's turns may not alert",
)
# The rest of the tables of 1.19.5 and 2.2.5.
_OTHER_TABLES = {
    *("account", "account_state", "blob", "blob_ref", "control_account", "credential"),
    *("data_migration", "event", "event_sequence", "instruction_blob", "instruction_entry"),
    *("instruction_state", "job", "kv", "migration", "permission", "project", "project_directory"),
    *("schedule", "session_context_epoch", "session_inbox", "session_input", "session_share"),
    *("todo", "workspace", "worktree"),
}
DATABASE = Database(
    "opencode.db",
    "OPENCODE_DB",
    # 2.2.5 copies every old session with its id and times, and version 1 can still go on with it.
    layouts=(version1.LAYOUT, version2.LAYOUT),
    other_tables=frozenset(_OTHER_TABLES),
    date_columns=frozenset({"time_created", "time_updated"}),
)


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(ModelCall(session))


def fold(old: AgentDigest, row: Record) -> AgentDigest:
    return (version2.fold if row.get("generation") == 2 else version1.fold)(old, row)


def draft(provider: str, evidence: Evidence[AgentDigest]) -> Session | None:
    digest = _with_approvals(evidence.digest, evidence)
    children = [_with_approvals(child, evidence) for child in evidence.children]
    if digest.memo.is_archived_or_undone:
        digest = digest.stopped(digest.active_at)
    elif digest.ending and any(
        child.running and child.prompted_at >= digest.prompted_at for child in children
    ):
        digest = replace(digest, background=frozenset({"a background task"}))
    completed = replace(evidence, digest=digest, children=children)
    session = draft_of(provider, completed, detection_gaps=_detection_gaps(evidence))
    need = session.need if session and digest.memo.generation == 2 else None
    if session and need and need.kind is NeedKind.APPROVAL:
        # The line that says that the command has started may still be on its way.
        return replace(session, need_deferred_until=need.at + log.FLUSH_DELAY)
    return session


def _with_approvals(digest: AgentDigest, evidence: Evidence[AgentDigest]) -> AgentDigest:
    """Makes a dialog of each running call that the log shows to be waiting."""
    calls = dict(digest.calls)
    for call in digest.memo.may_wait:
        if call.id in calls and (at := _waits_since(call, digest.memo, evidence)):
            digest = digest.answered(call.id).asked_to_allow(call.id, at, calls[call.id])
    return digest


def _waits_since(
    call: log.RunningCall, step: ModelCall, evidence: Evidence[AgentDigest]
) -> float | None:
    if step.generation == 2:
        starts = [start for file in evidence.side_file_values(log.STARTS) for start in file]
        is_logged = log.records_starts(starts, step.began_at, call.at)
        return call.at if is_logged and not log.has_started(call, starts) else None
    if evidence.digest.driver is Driver.PROGRAM:
        return None  # `opencode run` logs its requests too, and then answers them itself.
    logged = (evidence.side_file(log.STEPS) or {}).get(step.session)
    return log.requested_at(call, logged) if logged else None


def _detection_gaps(evidence: Evidence[AgentDigest]) -> tuple[DetectionGap, ...]:
    if evidence.digest.memo.generation == 1:
        return () if evidence.side_file(log.STEPS) else (_NO_LOG,)
    may_be_editor = evidence.digest.driver is Driver.PROGRAM and not evidence.in_editor
    return (_EDITORS if may_be_editor else _NOT_LOGGED,)


PROVIDER: Provider[AgentDigest] = Provider(
    name="opencode",
    label="OpenCode",
    root=".local/share/opencode",
    root_variable="XDG_DATA_HOME",
    below_variable="opencode",
    transcripts=DATABASE,
    begin=begin,
    fold=fold,
    read=partial(draft, "opencode"),
    fork_of=fork_of,
    side_files=(log.STEPS, log.STARTS),
    program=Program(
        "opencode",
        child_variables=frozenset({"OPENCODE"}),
        headless=frozenset({"run", "service", "api", "github"}),
        server=frozenset({"serve", "web", "acp"}),
        # In 2.2.5 the service runs every turn, and outlives terminals.
        daemon=frozenset({"--service"}),
        standalone=frozenset({"--standalone"}),
        draws_all_turns=True,  # In 2.2.5 every terminal animates a tab for each session at work.
        takes_name=frozenset({"--agent", "--prompt"}),
    ),
    titles=TitlePatterns(session=r"^OC \| ", no_session="^OpenCode$"),  # As in 1.19.
    return_methods=ReturnMethods(lambda session: ("opencode", f"--session={session}")),
)
