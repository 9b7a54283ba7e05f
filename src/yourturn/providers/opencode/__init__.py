"""OpenCode. Both major versions keep their sessions in one SQLite file, in tables of their own."""

from __future__ import annotations

from functools import partial

from yourturn.model import Blind, Session
from yourturn.providers.contract import Database, Evidence, Provider, WayBack
from yourturn.providers.conversation import Conversation, draft_of, fork_of
from yourturn.providers.opencode import log, version1, version2
from yourturn.providers.opencode.digest import ModelCall, Talk
from yourturn.providers.program import Program
from yourturn.providers.records import Record
from yourturn.providers.titles import Titles
from yourturn.structs import replace
from yourturn.terms import Driver, NeedKind

_NO_LOG = Blind(
    "approval of anything but a shell command",
    "Only its log shows that, at the level INFO.",
    effect="approvals alert only for a shell command",
)
_NOT_LOGGED = Blind(
    "approval of anything but a shell command in a git repository",
    "OpenCode 2 does not record that it asks.",
    effect="approvals alert only for a shell command in a git repository",
)
# In 2.2.5 a session of `opencode acp` has the same rows as one of `opencode run`.
_EDITORS = Blind(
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


def begin(session: str, parent: str | None) -> Talk:
    return Conversation(ModelCall(session))


def fold(old: Talk, row: Record) -> Talk:
    return (version2.fold if row.get("generation") == 2 else version1.fold)(old, row)


def draft(provider: str, evidence: Evidence[Talk]) -> Session | None:
    talk = _with_approvals(evidence.digest, evidence)
    children = [_with_approvals(child, evidence) for child in evidence.children]
    if talk.memo.set_aside:
        talk = talk.stopped(talk.active_at)
    elif talk.ending and any(
        child.running and child.prompted_at >= talk.prompted_at for child in children
    ):
        talk = replace(talk, awaits=frozenset({"a background task"}))
    completed = replace(evidence, digest=talk, children=children)
    session = draft_of(provider, completed, blind=_blind(evidence))
    need = session.need if session and talk.memo.generation == 2 else None
    if session and need and need.kind is NeedKind.APPROVAL:
        # The line that says that the command has started may still be on its way.
        return replace(session, doubted_until=need.at + log.FLUSH)
    return session


def _with_approvals(talk: Talk, evidence: Evidence[Talk]) -> Talk:
    """Makes a dialog of each running call that the log shows to be waiting."""
    calls = dict(talk.calls)
    for call in talk.memo.may_wait:
        if call.id in calls and (at := _waits_since(call, talk.memo, evidence)):
            talk = talk.answered(call.id).asked_to_allow(call.id, at, calls[call.id])
    return talk


def _waits_since(call: log.RunningCall, step: ModelCall, evidence: Evidence[Talk]) -> float | None:
    if step.generation == 2:
        starts = [start for file in evidence.sides(log.STARTS) for start in file]
        is_logged = log.records_starts(starts, step.began_at, call.at)
        return call.at if is_logged and not log.has_started(call, starts) else None
    if evidence.digest.driver is Driver.PROGRAM:
        return None  # `opencode run` logs its requests too, and then answers them itself.
    logged = (evidence.side(log.STEPS) or {}).get(step.session)
    return log.requested_at(call, logged) if logged else None


def _blind(evidence: Evidence[Talk]) -> tuple[Blind, ...]:
    if evidence.digest.memo.generation == 1:
        return () if evidence.side(log.STEPS) else (_NO_LOG,)
    may_be_editor = evidence.digest.driver is Driver.PROGRAM and not evidence.in_editor
    return (_EDITORS if may_be_editor else _NOT_LOGGED,)


PROVIDER: Provider[Talk] = Provider(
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
        daemon=frozenset({"--service"}),  # In 2.2.5 it runs every turn, and outlives terminals.
        standalone=frozenset({"--standalone"}),
        takes_name=frozenset({"--agent", "--prompt"}),
    ),
    titles=Titles(session=r"^OC \| ", no_session="^OpenCode$"),  # As in 1.19.
    way_back=WayBack(lambda session: ("opencode", f"--session={session}")),
)
