"""What the two generations of OpenCode's tables have in common."""

from __future__ import annotations

from typing import NamedTuple

from yourturn.providers import records as read
from yourturn.providers.conversation import Conversation
from yourturn.providers.opencode.log import RunningCall
from yourturn.providers.passages import Succeeded, ToolCall
from yourturn.providers.records import Record
from yourturn.structs import replace
from yourturn.text import plain

FOLLOWED = "(time_updated >= :since * 1000 OR instr(:kept, id))"  # A condition on a session's row.
EDITING_TOOLS = ("apply_patch", "edit", "multiedit", "patch", "write")
UNTIL = "time_created <= :until * 1000 + 1"  # A condition on a message's row.
_PLACEHOLDERS = ("New session - ", "Child session - ")


class ModelCall(NamedTuple):
    """One assistant message: a call to the model, and the tools that it asks for."""

    session: str = ""
    prompt: str = ""  # The id of the latest prompt, which this step may or may not answer.
    model_text: str = ""
    by_model: bool = False  # False for a `!` command, which version 1 records as a step too.
    calls_tools: bool = False
    refused: bool = False
    is_open: bool = False
    began_at: float = 0.0
    notified_at: float = 0.0  # When OpenCode itself last sent the model a message.
    may_wait: tuple[RunningCall, ...] = ()  # Only the log can tell whether these await approval.
    # True if the person has archived the session, or undone its last turn.
    is_archived_or_undone: bool = False
    generation: int = 1  # The major version from whose tables the session was read.


AgentDigest = Conversation[ModelCall]


def seconds(record: Record, name: str) -> float:
    return read.number(record, name) / 1000


def described(old: AgentDigest, row: Record) -> AgentDigest:
    """Folds a session's own row."""
    title = read.string(row, "title")
    return replace(
        old,
        memo=old.memo._replace(
            is_archived_or_undone=bool(row.get("time_archived") or row.get("undone"))
        ),
        parent=read.string(row, "parent_id") or None,
        project=read.string(row, "directory"),
        title="" if title.startswith(_PLACEHOLDERS) else plain(title),
        version=read.version(row, "version"),
        created_at=seconds(row, "time_created"),
    )


def completed(old: AgentDigest, tool: str, arguments: Record) -> AgentDigest:
    """Folds a call of this turn that succeeded. Such rows are read only for a whole need."""
    return old.with_passage(ToolCall("", "", tool, arguments)).with_passage(Succeeded(""))


def may_wait(old: AgentDigest, call: RunningCall) -> AgentDigest:
    return old.with_memo(old.memo._replace(may_wait=(*old.memo.may_wait, call)))
