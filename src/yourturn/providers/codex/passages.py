"""The whole texts in the records of a Codex rollout."""

from __future__ import annotations

from collections.abc import Iterator

from yourturn.providers import records as read
from yourturn.providers.codex import calls, rollout
from yourturn.providers.codex.rollout import Rollout, content_of, prompt_in
from yourturn.providers.passages import Edited, Passage, Prompt, Questions, Text, text_id
from yourturn.providers.records import Record
from yourturn.structs import replace


def fold(old: Rollout, record: Record) -> Rollout:
    new = rollout.fold(old, record)
    if old.passages is None or record.get("type") not in ("response_item", "event_msg"):
        return new
    found = _passages(old, new, read.part(record, "payload"), read.timestamp(record))
    return replace(new, passages=(*old.passages, *found))


def _passages(old: Rollout, new: Rollout, payload: Record, at: float) -> Iterator[Passage]:
    def text(words: str) -> Text:
        return Text(text_id(at, words), words)

    name = read.string(payload, "type")
    item = read.part(payload, "item") if name == "item_completed" else payload
    if (prompt := prompt_in(name, payload)) is not None and new.prompted_at == at:
        yield Prompt(at, prompt, mid_turn=old.turn.prompted and not old.turn.over)
    match read.string(item, "type"):
        case "function_call" if item.get("name") == "request_user_input":
            yield Questions(calls.text_id_of(item, at), "", calls.arguments_of(item))
        case "function_call" | "custom_tool_call":
            yield calls.passage_of(item, at)
        case "AgentMessage" if read.parts(item, "questions"):
            yield Questions(text_id(at, read.string(item, "id")), "", item)
        case "AgentMessage":
            yield text(content_of(item))
        case "agent_message" if "message" in item:
            yield text(read.string(item, "message"))
        case "Plan":
            yield text(read.string(item, "text"))
        case "task_complete":
            yield text(read.string(item, "last_agent_message"))
            yield text(read.string(read.part(item, "error"), "message"))
        case "FileChange" | "patch_apply_end":
            if item.get("status") == "completed" or item.get("success"):
                yield Edited(tuple(_changed(read.part(item, "changes"))))


def _changed(changes: Record) -> Iterator[str]:
    for path in changes:
        yield path
        if moved_to := read.string(read.part(changes, path), "move_path"):
            yield moved_to
