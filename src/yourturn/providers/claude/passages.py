"""The whole texts in the records of a Claude Code transcript."""

from __future__ import annotations

from collections.abc import Iterator

from yourturn.providers import records as read
from yourturn.providers.claude import transcript
from yourturn.providers.claude.calls import passage_of
from yourturn.providers.claude.transcript import Cause, Transcript, blocks_of, typed_command
from yourturn.providers.passages import Passage, Prompt, Succeeded, Text
from yourturn.providers.records import Record
from yourturn.structs import replace


def fold(old: Transcript, record: Record) -> Transcript:
    new = transcript.fold(old, record)
    if old.passages is None or (record.get("isSidechain") and not old.parent):
        return new
    return replace(new, passages=(*old.passages, *_passages(old, new, record)))


def _passages(old: Transcript, new: Transcript, record: Record) -> Iterator[Passage]:
    match record.get("type"):
        case "assistant":
            yield from _assistant_passages(old, new, record)
        case "user":
            yield from _user_passages(old, new, record)
        case "attachment" if text := transcript.steering(old, record):
            yield Prompt(old.active_at, text, mid_turn=True)


def _assistant_passages(old: Transcript, new: Transcript, record: Record) -> Iterator[Passage]:
    blocks, at = blocks_of(record), read.timestamp(record)
    if read.string(read.part(record, "message"), "id") == new.message:
        text, continues = "\n\n".join(_texts(blocks)), new.model_text_id == old.model_text_id
        gap = "\n\n" if text and continues and old.model_text else ""
        yield Text(new.model_text_id, gap + text, continues)
    yield from (passage_of(block, at) for block in blocks if block.get("type") == "tool_use")


def _user_passages(old: Transcript, new: Transcript, record: Record) -> Iterator[Passage]:
    blocks = blocks_of(record)
    for block in blocks:
        if block.get("type") == "tool_result" and not block.get("is_error"):
            yield Succeeded(read.string(block, "tool_use_id"))
    texts = _texts(blocks)
    began = new.was_prompted and new.running and new.prompted_at != old.prompted_at
    came_late = new.ending and new.has_prompt and not old.has_prompt
    if began and new.cause is Cause.COMMAND:
        yield Prompt(new.prompted_at, _command("".join(texts)))
    elif began or (came_late and not record.get("isMeta")):
        typed = [text for text in texts if not text.startswith("<")]  # Editors add notes in tags.
        yield Prompt(read.timestamp(record), "\n\n".join(typed or texts))


def _command(text: str) -> str:
    """Returns a command as it was typed, with its slash or exclamation mark."""
    shell = text.partition("<bash-input>")[2].partition("</bash-input>")[0]
    return typed_command(text) or (shell and f"!{shell}")


def _texts(blocks: list[Record]) -> list[str]:
    return [text for b in blocks if b.get("type") == "text" and (text := read.string(b, "text"))]
