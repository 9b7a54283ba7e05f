"""OpenCode. Both major versions keep their sessions in one SQLite file, in tables of their own."""

from __future__ import annotations

from functools import partial

from yourturn.model import Blind, Session
from yourturn.providers.contract import Database, Evidence, Provider, WayBack
from yourturn.providers.conversation import Conversation, draft_of, fork_of
from yourturn.providers.opencode import version1, version2
from yourturn.providers.opencode.digest import ModelCall, Talk
from yourturn.providers.program import Program
from yourturn.providers.records import Record
from yourturn.providers.titles import Titles
from yourturn.structs import replace
from yourturn.terms import Driver

_UNSEEN = {
    1: Blind("approval of anything but a shell command"),
    2: Blind("approval, which looks like a slow tool"),
}
# In 2.2.5 a session of `opencode acp` has the same rows as one of `opencode run`.
_EDITORS = Blind("whether a person drives it", "If an editor does, set headless = true.")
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
    return Conversation(ModelCall())


def fold(old: Talk, row: Record) -> Talk:
    return (version2.fold if row.get("generation") == 2 else version1.fold)(old, row)


def draft(provider: str, evidence: Evidence[Talk]) -> Session | None:
    talk = evidence.digest
    if talk.memo.set_aside:
        talk = talk.stopped(talk.active_at)
    elif talk.ending and any(
        child.running and child.prompted_at >= talk.prompted_at for child in evidence.children
    ):
        talk = replace(talk, awaits=frozenset({"a background task"}))
    may_be_editor = talk.memo.generation == 2 and talk.driver is Driver.PROGRAM
    blind = (_EDITORS if may_be_editor else _UNSEEN[talk.memo.generation],)
    return draft_of(provider, replace(evidence, digest=talk), blind=blind)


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
    program=Program(
        "opencode",
        headless=frozenset({"run", "service", "api", "github"}),
        server=frozenset({"serve", "web", "acp"}),
        takes_name=frozenset({"--agent", "--prompt"}),
    ),
    titles=Titles(session=r"^OC \| ", no_session="^OpenCode$"),  # As in 1.19.
    way_back=WayBack(lambda session: ("opencode", f"--session={session}")),
)
