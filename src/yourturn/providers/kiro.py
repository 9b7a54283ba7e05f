"""Kiro. CLI 2 writes messages with no times; CLI 3 and the editor mark turns and dialogs.

None was run, so all of this is reported. The sources are the public recordings of about CLI 2.5.1
in ingo-eichhorst/Irrlicht, and public readers, among them vshulcz/deja-vu#3103 (the lock) and
chattymin/PokeTokenBar#238 (CLI 3's paths). The files below `~/.kiro/sessions` are:

- `cli/<id>.jsonl`: CLI 2's transcript. An answer has no time, and is dated by the file.
- `cli/<id>.json`: its description, with the project, title, parent and context, and whether its
  turn failed or was cut short.
- `cli/<id>.lock`: its process.
- `<folder>/<id>/messages.jsonl`: the transcript of CLI 3 and the editor, with turns, dialogs and
  the context.
- `<folder>/<id>/session.json`: their description, with the project and the title.

In CLI 2, a message that calls no tool ends the turn, and an approval looks like a slow tool. A
rewind is a new session, and the turns that it copied are history. Going back looks only for the
CLI. A headless run looks like any other, and alerts unless it has exited.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from yourturn.model import DetectionGap, Process, Session
from yourturn.providers import records as read
from yourturn.providers import undated, usage
from yourturn.providers.contract import (
    Documents,
    Entry,
    Evidence,
    Provider,
    Registry,
    ReturnMethods,
    SessionSwitch,
)
from yourturn.providers.conversation import Conversation, draft_of, fork_of
from yourturn.providers.program import Program
from yourturn.providers.records import NotUnderstoodError, Record
from yourturn.structs import replace
from yourturn.terms import NeedKind
from yourturn.text import plain


class Memo(NamedTuple):
    is_description: bool = False
    marks_turns: bool = False
    model_text: str = ""
    # The id of the latest prompt, or in a description that of its last turn's prompt.
    prompts: tuple[str, ...] = ()
    typed_at: float = 0.0
    failure: str = ""


AgentDigest = Conversation[Memo]

# After Esc, CLI 2 writes one of these as if the model had said it.
_INTERRUPTED = ("Response was interrupted by the user", "Tool uses were interrupted, waiting for")
_BOOKKEEPING = re.compile(
    r"ResetTo|CancelledPrompt|ContextualHookInvoked|agent_note|system|tombstone"
    r"|(session|steering|sub_agent|usage)_\w+"
)
_AUTOMATIC_WITHIN = 4.0  # Seconds after a turn in which a compaction is taken for Kiro's own.
_APPROVALS = DetectionGap("approval, which looks like a slow tool", "CLI 3 records them.")
_EXITS = DetectionGap("exit or kill", effect="a card may outlast an exit")


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(Memo())


def fold(old: AgentDigest, record: Record) -> AgentDigest:
    if description := read.part(record, "description of the session"):
        return _described(old, description, read.written(record).at)
    if payload := read.part(record, "payload"):
        marked = old.with_memo(old.memo._replace(marks_turns=True))
        return _event(marked, payload, read.timestamp(record))
    return _message(old, record, read.part(record, "data"))


def _event(old: AgentDigest, event: Record, at: float) -> AgentDigest:
    call = read.string(event, "toolCallId")
    match kind := read.string(event, "type"):
        case "user":
            return old.prompted(at, read.words(event, "content"))
        case "turn_start":
            return old.working(at).with_memo(old.memo._replace(model_text="", failure=""))
        case "session_metadata":
            return _noted(old, read.string(event, "key"), read.optional(read.part, event, "value"))
        case "turn_end":
            return _ended(old, read.string(event, "stopReason"), at)
        case "pending_interaction":
            return _asked(old, event, call, at)
        case "interaction_resolved":
            return old.dialog_closed(call)
        case "assistant" | "tool_call" | "tool_result" if old.active_at and not old.running:
            return old
        case "assistant" if event.get("operationType", "Say") == "Say":
            model_text = old.excerpt_of(read.words(event, "content"))
            return old.working(at).with_memo(old.memo._replace(model_text=model_text))
        case "tool_call" if event.get("status") not in ("completed", "failed", "denied"):
            tool, arguments = (
                read.string(event, "toolName"),
                read.optional(read.part, event, "args"),
            )
            tool = "shell" if tool.startswith("execute_") else tool
            return old.working(at).called(call, at, tool, arguments, runs=True)
        case "assistant" | "tool_call" | "tool_result":
            succeeded = event.get("success") is True or event.get("status") == "completed"
            return old.working(at).answered(call, succeeded=succeeded)
    return _other(old, kind)


def _noted(old: AgentDigest, key: str, value: Record) -> AgentDigest:
    if key == "displayError":
        return old.with_memo(
            old.memo._replace(failure=old.excerpt_of(read.string(value, "message")))
        )
    if key == "contextUsage":
        return replace(old, context=usage.fill(read.number(value, "usagePercentage"), 100))
    return old


def _ended(old: AgentDigest, reason: str, at: float) -> AgentDigest:
    match reason:
        case "" | "end_turn" | "max_tokens" | "max_turn_requests" | "refusal":
            return old.ended(NeedKind.FINISHED, "", at, old.memo.model_text)
        case "error" | "failed":
            return old.ended(NeedKind.ERROR, "", at, old.memo.failure)
        case "cancelled" | "aborted":
            return old.stopped(at)
    raise read.unknown(f"stopReason {reason}")


def _asked(old: AgentDigest, event: Record, call: str, at: float) -> AgentDigest:
    if not call:
        raise NotUnderstoodError("a dialog has no id")
    question, subject = read.string(event, "question"), dict(old.calls).get(call)
    if read.string(event, "interactionType") in ("", "tool_approval"):
        if subject:
            return old.asked_to_allow(call, at, subject)
        return old.asked(NeedKind.APPROVAL, call, at, question)
    return old.asked(NeedKind.QUESTION, call, at, question, event)


def _message(old: AgentDigest, record: Record, data: Record) -> AgentDigest:
    written, blocks = read.written(record), read.parts(data, "content")
    text = " ".join(read.string(b, "data") for b in blocks if b.get("kind") == "text").strip()
    calls = [read.part(block, "data") for block in blocks if block.get("kind") == "toolUse"]
    name = read.string(data, "message_id")
    match kind := read.string(record, "kind"):
        case "Prompt":
            typed_at = read.unix_time(read.part(data, "meta"), "timestamp") or 0
            memo = Memo(prompts=(name,), typed_at=typed_at or written.at)
            new = undated.prompted(old, written, typed_at, text).with_memo(memo)
            return replace(new, began_at=min(memo.typed_at, written.at))
        case "AssistantMessage" if text.startswith(_INTERRUPTED):
            return old.stopped(written.at)
        case "AssistantMessage" if not calls:
            return old.ended(NeedKind.FINISHED, name or str(written.place), written.at, text)
        case "AssistantMessage" | "ToolResults":
            digest = replace(old.working(written.at), calls=())
            for result in (read.part(b, "data") for b in blocks if b.get("kind") == "toolResult"):
                succeeded = result.get("status") == "success"
                digest = digest.answered(str(result.get("toolUseId")), succeeded=succeeded)
            for call in calls:
                tool, arguments = read.string(call, "name"), read.optional(read.part, call, "input")
                digest = digest.called(
                    str(call.get("toolUseId")), written.at, tool, arguments, runs=False
                )
            return digest
        case "Compaction":  # An automatic compaction comes in the middle of a turn.
            is_new = (
                not (written.with_file or written.again)
                and written.at > old.active_at + _AUTOMATIC_WITHIN
            )
            return old.commanded(written.at) if is_new else old
        case "Clear":
            return old.stopped(written.at)
    return _other(old, kind)


def _other(old: AgentDigest, kind: str) -> AgentDigest:
    if not _BOOKKEEPING.fullmatch(kind):
        raise read.unknown(kind)
    return old


def _described(blank: AgentDigest, session: Record, written_at: float) -> AgentDigest:
    """Folds a description, which is CLI 2's only record that a turn failed or was cut short."""
    folders = session.get("workspacePaths")
    folder = folders[0] if isinstance(folders, list) and folders else ""
    state = read.part(session, "session_state")
    turns = read.parts(read.part(state, "conversation_metadata"), "user_turn_metadatas")
    turn = turns[-1] if turns else {}
    prompts, parent = turn.get("message_ids"), read.string(session, "parent_session_id")
    # A rewind names a parent too, and many sessions with no parent give the reason `subagent`.
    is_subagent = read.string(session, "session_created_reason") in ("", "subagent")
    filled = read.number(read.part(state, "rts_model_state"), "context_usage_percentage")
    rewound_at = read.timestamp(session, "created_at") if parent and not is_subagent else 0
    digest = replace(
        blank,
        memo=Memo(True, prompts=tuple(map(str, prompts[:1])) if isinstance(prompts, list) else ()),
        parent=parent if parent and is_subagent else None,
        created_at=rewound_at,
        fork_of=SessionSwitch(parent, rewound_at) if rewound_at else None,
        context=usage.fill(filled, 100),
        project=read.string(session, "cwd") or str(folder),
        title=plain(read.string(session, "title")),
    )
    if (reason := read.string(turn, "end_reason")) not in ("Error", "Cancelled", "ToolUseRejected"):
        return digest
    is_dated = bool(turn.get("end_timestamp"))
    at = read.timestamp(turn, "end_timestamp") if is_dated else written_at
    if reason != "Error":
        return digest.stopped(at)
    return digest.ended(NeedKind.ERROR, "" if is_dated else f"turn {len(turns)}", at, "")


def _join(files: Sequence[AgentDigest]) -> AgentDigest:
    about = next((each for each in files if each.memo.is_description), begin("", None))
    digest = next((each for each in files if each.active_at and each is not about), begin("", None))
    # A prompt's time is in whole seconds, so a queued prompt can seem older than the last turn's
    # end.
    is_this_turn = about.active_at >= digest.memo.typed_at + 1 or (
        about.active_at >= digest.memo.typed_at and about.memo.prompts in ((), digest.memo.prompts)
    )
    # A first prompt that failed is not in the transcript.
    is_unwritten = not digest.active_at and about.ending
    if about.active_at and is_this_turn and (digest.running or digest.ending or is_unwritten):
        digest = replace(
            digest.stopped(max(digest.active_at, about.active_at)), ending=about.ending
        )
    if (ending := digest.ending) and 0 < digest.memo.typed_at < int(about.created_at):
        # A rewind copied this ending. If the transcript was read before the description, the ending
        # passed for a new one, so it gets another id.
        digest = replace(digest, ending=replace(ending, turn=f"copy {ending.turn}", inherited=True))
    digest = replace(digest, context=digest.context or about.context, fork_of=about.fork_of)
    return replace(digest, parent=about.parent, project=about.project, title=about.title)


def _lock(record: Record, previous: Entry | None) -> Entry:
    if not (pid := int(read.number(record, "pid"))):
        raise NotUnderstoodError("a lock names no process")
    started = read.timestamp(record, "started_at") if "started_at" in record else None
    return Entry(read.string(record, "session"), Process(pid, started_by=started))


def _read(evidence: Evidence[AgentDigest]) -> Session | None:
    detection_gaps = _EXITS if evidence.digest.memo.marks_turns else _APPROVALS
    return draft_of(PROVIDER.name, evidence, detection_gaps=(detection_gaps,), names_sessions=False)


PROVIDER: Provider[AgentDigest] = Provider(
    name="kiro",
    label="Kiro",
    root=".kiro",
    root_variable="KIRO_HOME",
    transcripts=Documents(
        "sessions",
        re.compile(
            r"(?:(?P<cli>cli)|[^/]+)/(?P<session>[^/.]+)"
            r"(?(cli)\.jsonl?|/(?:messages\.jsonl|session\.json))"
        ),
        suffix=(".json", ".jsonl"),
        subfolders=re.compile(r"[^/]+|(?!cli/)[^/]+/[^/]+"),
        records=lambda document: ({"description of the session": document},),
        undated=True,
        join=_join,
        session_folders=re.compile(r"(?!cli/)[^/]+/(?P<session>[^/]+)"),
    ),
    begin=begin,
    fold=fold,
    read=_read,
    claims=Registry("sessions/cli", re.compile(r"(?P<session>[^.]+)\.lock"), _lock),
    fork_of=fork_of,
    program=Program(
        "kiro-cli",
        editor="kiro",
        headless=frozenset({"--no-interactive"}),
        server=frozenset({"acp"}),
    ),
    return_methods=ReturnMethods(lambda session: ("kiro-cli", "chat", f"--resume-id={session}")),
    is_reported=True,
)
