"""The tables of OpenCode 1 and Kilo: `session`, `message` and `part`, as observed in 1.19.5.

Rows change in place, so only a session's latest prompt and latest step are read. A turn ends with a
completed step that answers the latest prompt and calls no tool. An approval is a running `bash`
call that has no `metadata` yet, or another running call for which the log has an `asking` line.
"""

from __future__ import annotations

from yourturn.providers import records as read
from yourturn.providers.contract import Layout, SessionSwitch
from yourturn.providers.opencode.digest import (
    EDITING_TOOLS,
    FOLLOWED,
    UNTIL,
    AgentDigest,
    completed,
    described,
    may_wait,
    seconds,
)
from yourturn.providers.opencode.log import RunningCall, checksum
from yourturn.providers.passages import Prompt
from yourturn.providers.records import Record
from yourturn.structs import replace
from yourturn.terms import Driver, NeedKind
from yourturn.text import plain

_PLAN = r"(^|/)plans/[^/]+\.md$"  # In 1.19.5, the plan agent may edit no other file.
_REFUSALS = ("The user rejected permission to use this specific tool call.", "The user dismissed")
_OTHER_PARTS = {
    *("agent", "compaction", "file", "patch", "reasoning", "retry", "snapshot", "step-finish"),
    *("subtask", "tool"),
}


def _latest(role: str, condition: str = "1") -> str:
    """Returns SQL for the id of the latest message with this role.

    A message that is too large to read is a prompt, which gains its turn's diffs (reported).
    """
    return f"""(
        SELECT id FROM message
        WHERE session_id = :session AND {condition} AND CASE
            WHEN NOT fits('message', rowid) THEN '{role}' = 'user'
            WHEN json_valid(data) THEN json_extract(data, '$.role') = '{role}'
            ELSE 1 END
        ORDER BY time_created DESC, id DESC LIMIT 1
    )"""


# A session's own time moves with each prompt and step, but not with each change inside a step.
# Headless runs beyond the latest 500 are left out, with their subagents.
_SESSIONS = f"""
    SELECT id, time_updated / 1000.0, title, time_archived, revert IS NULL, (
        SELECT group_concat(m.id || m.time_updated || (
            SELECT count(*) || ':' || total(time_updated) FROM (
                SELECT p.time_updated FROM part p WHERE p.message_id = m.id
                ORDER BY p.id DESC LIMIT 1000
            )
        ))
        FROM message m WHERE m.id IN (
            SELECT n.id FROM message n WHERE n.session_id = session.id
            ORDER BY n.time_created DESC, n.id DESC LIMIT 8
        )
    )
    FROM session WHERE {FOLLOWED}
    AND coalesce(parent_id, id) NOT IN (
        SELECT id FROM session WHERE time_updated >= :since * 1000 AND parent_id IS NULL
            AND permission LIKE '%"question"%' AND permission LIKE '%"deny"%'
        ORDER BY time_updated DESC LIMIT -1 OFFSET 500
    )
"""
_RECORDS = (
    """SELECT 'session' AS kind, parent_id, directory, title, version, permission, time_created,
        time_archived, revert IS NOT NULL AS undone
    FROM session WHERE id = :session""",
    # A fork does not name its original, but the copied messages keep their times. Messages are
    # indexed by session first, so each followed session is searched in turn, and only for a fork.
    f"""SELECT 'original' AS kind, (
        SELECT id FROM session other
        WHERE {FOLLOWED} AND time_created < fork.time_created AND EXISTS (
            SELECT 1 FROM message WHERE session_id = other.id AND time_created = (
                SELECT max(time_created) FROM message
                WHERE session_id = :session AND time_created < fork.time_created
            )
        )
        ORDER BY time_created LIMIT 1
    ) AS id FROM session fork WHERE fork.id = :session AND title LIKE '%(fork #%'""",
    """SELECT 'opening' AS kind, data FROM part WHERE message_id = (
        SELECT id FROM message WHERE session_id = :session ORDER BY time_created, id LIMIT 1
    ) AND fits('part', rowid) ORDER BY id LIMIT 1""",
    f"SELECT 'prompt' AS kind, id, time_created FROM message WHERE id = {_latest('user')}",
    f"""SELECT 'part' AS kind, id, time_updated, data FROM part
    WHERE message_id = {_latest("assistant")} AND fits('part', rowid) ORDER BY id""",
    f"SELECT 'step' AS kind, id, data FROM message WHERE id = {_latest('assistant')}",
    """SELECT 'unknown_role' AS kind, role FROM (
        SELECT CASE WHEN NOT fits('message', rowid) THEN NULL
            WHEN json_valid(data) THEN json_extract(data, '$.role') END AS role
        FROM message WHERE session_id = :session ORDER BY time_created DESC, id DESC LIMIT 1
    ) WHERE role NOT IN ('user', 'assistant')""",
)
# A part that is too large or damaged reads as empty.
_PART = "CASE WHEN NOT fits('part', p.rowid) THEN '{}' WHEN json_valid(p.data) THEN p.data END"
_PROMPTED = f"(SELECT time_created FROM message WHERE id = {_latest('user', UNTIL)})"


def _edits(messages: str) -> str:
    return f"""SELECT 'edit' AS kind, json_extract({_PART}, '$.tool') AS tool,
        json_extract({_PART}, '$.state.input') AS data
    FROM (SELECT id, time_created FROM message WHERE session_id = :session AND {messages}) m
    CROSS JOIN part p ON p.message_id = m.id
    WHERE tool IN {EDITING_TOOLS} AND json_extract({_PART}, '$.state.status') = 'completed'
    ORDER BY m.time_created, m.id, p.id"""


_PASSAGES = (
    # In 1.19.5, dismissing a plan ends the turn, so a revised plan can begin in an earlier one.
    _edits(f"""time_created < {_PROMPTED} AND EXISTS (
        SELECT 1 FROM part p WHERE p.message_id = {_latest("assistant", UNTIL)}
            AND json_extract({_PART}, '$.tool') = 'plan_exit'
    ) ORDER BY time_created DESC LIMIT 500"""),
    f"""SELECT 'typed' AS kind, m.time_created, (
        SELECT group_concat(json_extract({_PART}, '$.text'), char(10, 10)) FROM part p
        WHERE p.message_id = m.id AND json_extract({_PART}, '$.type') = 'text'
            AND json_extract({_PART}, '$.synthetic') IS NOT 1
    ) AS text FROM message m WHERE m.id = {_latest("user", UNTIL)}""",
    _edits(f"{UNTIL} AND time_created >= {_PROMPTED}"),
)
LAYOUT = Layout(frozenset({"session", "message", "part"}), _SESSIONS, _RECORDS, _PASSAGES)


def fold(old: AgentDigest, row: Record) -> AgentDigest:
    data = read.part(row, "data")
    match row.get("kind"):
        case "session":
            return _described(old, row)
        case "original":
            original = read.string(row, "id")
            return replace(
                old, fork_of=SessionSwitch(original, old.created_at) if original else None
            )
        case "unknown_role":
            raise read.unknown(f"role {row.get('role')}")
        case "typed":
            return old.with_passage(Prompt(seconds(row, "time_created"), read.string(row, "text")))
        case "edit":
            return completed(old, read.string(row, "tool"), data)
        case "opening":
            return replace(old, first_prompt=plain(read.string(data, "text")))
        case "prompt":
            memo = old.memo._replace(prompt=read.string(row, "id"))
            return old.prompted(seconds(row, "time_created"), None).with_memo(memo)
        case "part":
            at = seconds(row, "time_updated")
            return _part(old.working(max(at, old.active_at)), read.string(row, "id"), data)
    return _step(old, read.string(row, "id"), data)


def _described(old: AgentDigest, row: Record) -> AgentDigest:
    rules = read.parts(read.loads(read.string(row, "permission") or "[]"), "value")
    # `opencode run` forbids questions, since nobody is there to answer them.
    headless = any((r.get("permission"), r.get("action")) == ("question", "deny") for r in rules)
    return replace(described(old, row), driver=Driver.PROGRAM if headless else Driver.PERSON)


def _part(old: AgentDigest, name: str, part: Record) -> AgentDigest:
    match kind := read.string(part, "type"):
        case "step-start":
            return old.with_memo(old.memo._replace(by_model=True))
        case "text":
            model_text = old.excerpt_of(read.string(part, "text")) or old.memo.model_text
            return old.with_memo(old.memo._replace(model_text=model_text))
        case "tool" if not read.part(part, "metadata").get("providerExecuted"):
            return _tool(old, name, read.string(part, "tool"), read.part(part, "state"))
    if kind not in _OTHER_PARTS:
        raise read.unknown(f"part {kind}")
    return old


def _tool(old: AgentDigest, name: str, tool: str, state: Record) -> AgentDigest:
    refused = old.memo.refused or read.string(state, "error").startswith(_REFUSALS)
    new = old.with_memo(old.memo._replace(calls_tools=True, refused=refused))
    if read.string(state, "status") != "running" or not old.memo.by_model:
        return new
    arguments, at = read.part(state, "input"), seconds(read.part(state, "time"), "start")
    if tool == "plan_exit":
        return new.proposed(name, at, "", _PLAN)
    if tool == "question":
        return new.asked(NeedKind.QUESTION, name, at, read.questions(arguments), arguments)
    # A call gains `metadata` as soon as it is allowed to run.
    if tool == "bash" and "metadata" not in state:
        return new.asked(NeedKind.APPROVAL, name, at, read.string(arguments, "command"))
    runs = tool in ("bash", "task") and "metadata" in state
    new = new.called(name, at, tool, arguments, runs=runs)
    file = read.optional(read.string, arguments, "filePath")
    return new if runs else may_wait(new, RunningCall(name, at, tool, checksum(file)))


def _step(old: AgentDigest, name: str, message: Record) -> AgentDigest:
    times, step = read.part(message, "time"), old.memo
    error, finish = read.part(message, "error"), read.string(message, "finish")
    if not (at := seconds(times, "completed")):
        return old.working(max(seconds(times, "created"), old.active_at))
    if read.string(error, "name") == "MessageAbortedError" and at >= old.prompted_at:
        return old.stopped(at)
    over = replace(old, dialogs=(), calls=())
    if read.string(message, "parentID") != step.prompt:
        # The step answers an earlier prompt, and the latest one is still to be answered.
        return over.working(max(at, old.active_at))
    if error:
        text = read.string(read.part(error, "data"), "message") or read.string(error, "name")
        return over.ended(NeedKind.ERROR, name, at, text)
    if step.refused or not finish or message.get("summary"):  # A `summary` is a compaction.
        return over.stopped(at)
    if step.calls_tools or finish in ("tool-calls", "unknown"):
        return over.working(at)
    return over.ended(NeedKind.FINISHED, name, at, step.model_text)
