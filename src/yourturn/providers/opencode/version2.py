"""The tables of OpenCode 2: `session_v2` and `session_message`, as observed in 2.2.5.

A session is a sequence of typed messages, of which only the latest of each type matters. A step
holds its own text and calls, and changes in place. A turn ends with a message of the type `idle`,
or with an aborted step after a refusal.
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

_BOOKKEEPING = {"agent-switched", "location-switched", "model-switched", "skill", "system"}
_DATA = "CASE WHEN fits('session_message', rowid) THEN data END AS data"


def _seq(function: str, condition: str) -> str:
    return f"(SELECT {function}(seq) FROM session_message WHERE session_id = :session {condition})"


def _latest(kind: str) -> str:
    return _seq("max", f"AND type = '{kind}'")


# `/redo` and `/compact` write an `idle` too, so the turn's own is the first after its last step.
_TURN = f"max(coalesce({_latest('user')}, -1), coalesce({_latest('assistant')}, -1))"
_WANTED = (
    *map(_latest, ("user", "assistant", "shell", "compaction", "synthetic", "idle")),
    _seq("min", f"AND type = 'idle' AND seq > {_TURN}"),
    _seq("max", ""),  # The very last message is read too, so that an unknown type is counted.
)
# The terminal interface always names an agent. Sessions that name none are left out beyond the
# latest 500.
_SESSIONS = f"""
    SELECT id, time_updated / 1000.0, title, directory, time_archived, revert IS NULL, time_busy,
        time_idle, (
            SELECT group_concat(seq || ':' || time_updated) FROM (
                SELECT m.seq, m.time_updated FROM session_message m
                WHERE m.session_id = session_v2.id ORDER BY m.seq DESC LIMIT 8
            )
        )
    FROM session_v2 WHERE {FOLLOWED} AND coalesce(parent_id, id) NOT IN (
        SELECT id FROM session_v2
        WHERE time_updated >= :since * 1000 AND parent_id IS NULL AND agent IS NULL
        ORDER BY time_updated DESC LIMIT -1 OFFSET 500
    )
"""
_RECORDS = (
    """SELECT 2 AS generation, 'session' AS kind, parent_id, fork_session_id, directory, title,
        version, time_created, time_archived, revert IS NOT NULL AS undone
    FROM session_v2 WHERE id = :session""",
    f"""SELECT 2 AS generation, 'opening' AS kind, {_DATA} FROM session_message
    WHERE session_id = :session AND seq = {_seq("min", "AND type = 'user'")}""",
    f"""SELECT 2 AS generation, 'message' AS kind, type, id, time_created, time_updated, {_DATA}
    FROM session_message WHERE session_id = :session AND seq IN ({", ".join(_WANTED)})
    ORDER BY seq""",
    """SELECT 2 AS generation, 'status' AS kind, time_busy, time_idle
    FROM session_v2 WHERE id = :session""",
)
_PROMPT = _seq("max", f"AND type = 'user' AND {UNTIL}")
_MAY_EDIT = " OR ".join(f"""instr(data, '"{tool}"')""" for tool in EDITING_TOOLS)
_PASSAGES = (
    f"""SELECT 2 AS generation, 'turn' AS kind, type, time_created, data FROM session_message
    WHERE session_id = :session AND seq >= {_PROMPT} AND {UNTIL} AND CASE
        WHEN fits('session_message', rowid)
        THEN type = 'user' OR type = 'assistant' AND ({_MAY_EDIT}) END
    ORDER BY seq""",
)
LAYOUT = Layout(frozenset({"session_v2", "session_message"}), _SESSIONS, _RECORDS, _PASSAGES)


def fold(old: AgentDigest, row: Record) -> AgentDigest:
    match row.get("kind"):
        case "session":
            new, original = described(old, row), read.string(row, "fork_session_id")
            new = new.with_memo(new.memo._replace(generation=2))
            return replace(
                new, fork_of=SessionSwitch(original, new.created_at) if original else None
            )
        case "opening":
            return replace(old, first_prompt=plain(read.string(read.part(row, "data"), "text")))
        case "turn":
            return _quoted(old, row, read.part(row, "data"))
        case "status":
            return _status(old, seconds(row, "time_busy"), seconds(row, "time_idle"))
    return _message(old, row, read.part(row, "data"))


def _quoted(old: AgentDigest, row: Record, data: Record) -> AgentDigest:
    if row.get("type") == "user":
        return old.with_passage(Prompt(seconds(row, "time_created"), read.string(data, "text")))
    for item in read.parts(data, "content"):
        if item.get("type") == "tool" and read.part(item, "state").get("status") == "completed":
            old = completed(old, read.string(item, "name"), read.part(item["state"], "input"))
    return old


def _status(old: AgentDigest, busy_at: float, idle_at: float) -> AgentDigest:
    if not busy_at and old.running and not old.memo.is_open:
        # The session was copied from version 1, which writes no `idle`.
        return old.stopped(old.active_at)
    if busy_at > idle_at and old.memo.notified_at > old.active_at:
        # Background work has woken the session. The step is not written until the model's first
        # byte.
        return old.working(old.memo.notified_at)
    return old


def _message(old: AgentDigest, row: Record, data: Record) -> AgentDigest:
    at = seconds(row, "time_created")
    match kind := read.string(row, "type"):
        case "user":
            new = old.prompted(at, None).with_memo(old.memo._replace(model_text="", is_open=False))
            return replace(new, driver=_driver(data))
        case "assistant":
            return _step(
                old.with_memo(old.memo._replace(began_at=at)), seconds(row, "time_updated"), data
            )
        case "idle":
            return _idle(old, read.string(row, "id"), at, data)
        case "synthetic":
            return old.with_memo(old.memo._replace(notified_at=at))
        case "shell":  # The person ran a command with `!`.
            return old.commanded(at)
        case "compaction":
            return old.commanded(at) if read.string(data, "reason") == "manual" else old
    if kind not in _BOOKKEEPING:
        raise read.unknown(f"message {kind}")
    return old


def _driver(prompt: Record) -> Driver:
    """Tells `opencode run`, whose prompt lists `files` but no `agents`, from the interface."""
    return Driver.PROGRAM if "files" in prompt and "agents" not in prompt else Driver.PERSON


def _step(old: AgentDigest, updated_at: float, step: Record) -> AgentDigest:
    completed_at = seconds(read.part(step, "time"), "completed")
    if read.string(read.part(step, "error"), "type") == "aborted":
        # No `idle` follows a refused approval or a dismissed question.
        return old.stopped(completed_at or updated_at)
    model_text, new = "", old.working(completed_at or updated_at)
    for item in read.parts(step, "content"):
        if item.get("type") == "text":
            model_text = old.excerpt_of(read.string(item, "text")) or model_text
        elif item.get("type") == "tool" and not completed_at:
            new = _call(new, item)
    return new.with_memo(new.memo._replace(model_text=model_text, is_open=not completed_at))


def _call(old: AgentDigest, call: Record) -> AgentDigest:
    state, times = read.part(call, "state"), read.part(call, "time")
    if read.string(state, "status") != "running":
        return old
    tool, arguments = read.string(call, "name"), read.part(state, "input")
    at = seconds(times, "ran") or seconds(times, "created")
    name = f"{read.string(call, 'id')}@{at}"  # Some models give the same id to every call.
    if tool == "question":
        return old.asked(NeedKind.QUESTION, name, at, read.questions(arguments), arguments)
    # A call looks the same while it awaits approval, so a long silence may yet be a stall.
    new = old.called(name, at, tool, arguments, runs=tool == "subagent")
    if tool != "shell":
        return new
    line = read.optional(read.string, arguments, "command")
    return may_wait(new, RunningCall(name, at, tool, checksum(line)))


def _idle(old: AgentDigest, name: str, at: float, data: Record) -> AgentDigest:
    match outcome := read.string(data, "outcome"):
        case "succeeded":
            return (
                old.ended(NeedKind.FINISHED, name, at, old.memo.model_text) if old.running else old
            )
        case "failed":
            error = read.part(data, "error")
            text = read.string(error, "message") or read.string(error, "type")
            return old.ended(NeedKind.ERROR, name, at, text)
        case "interrupted":
            return old.stopped(at)
    raise read.unknown(f"outcome {outcome}")
