"""Mistral Vibe. Its journal goes on in a new file at each turn's end, and only two are kept.

Observed in 3.0.2. The files below `~/.vibe/logs/session` are:

- `unified/<id>/journal/<n>.jsonl`: the transcript. A new file can also begin in the middle of a
  turn. `yourturn show` may then lack the prompt and the earlier edits, and says so.
- `unified/<id>/meta.json`: the project.
- `active/<id>.lock.json`: the process. The lock beside it is never touched.

A subagent's end does not wake its parent, so a turn is finished even if a subagent works on. The
subagent's dialogs still alert. A session whose prompt was not queued, and whose process has gone,
is `vibe -p`, and so is headless.
"""

import re
from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from yourturn.model import Process, Session
from yourturn.providers import records as read
from yourturn.providers.contract import (
    Contents,
    Entry,
    Evidence,
    OldLayout,
    Provider,
    Registry,
    ReturnMethods,
    SideFile,
    Transcripts,
    has_removed_claim,
)
from yourturn.providers.conversation import Conversation, Details, draft_of
from yourturn.providers.passages import Prompt, Text
from yourturn.providers.program import Program
from yourturn.providers.records import NotUnderstoodError, Record
from yourturn.structs import replace
from yourturn.terms import Driver, Liveness, NeedKind
from yourturn.text import plain


class Memo(NamedTuple):
    turn: str = ""
    model_text: str = ""
    # The ids of dialogs and calls that have ended. They may have begun in the previous file.
    settled: tuple[str, ...] = ()
    # True if the prompt was not queued. The terminal interface queues its prompts, and other
    # clients do not.
    unqueued: bool = False
    # When the person last ran a command. It is applied last, since each later record repeats the
    # last turn's end.
    commanded_at: float = 0.0


AgentDigest = Conversation[Memo]

_BOOKKEEPING = re.compile(r"(action|core|process|receipt|session)_\w+")
_MAX_SETTLED = 32


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(Memo())


def fold(old: AgentDigest, record: Record) -> AgentDigest:
    payload = read.part(record, "payload")
    match kind := read.string(record, "type"):
        case "projection_delta":
            changes = read.parts(payload, "delta")
            states = [read.part(c, "state") for c in changes if c.get("op") == "set_envelope"]
            return _advanced(old, states[-1] if states else {}, changes)
        case "projection_advanced":
            return _advanced(old, read.part(payload, "snapshot"), ())
        case "callback_registered":
            return _asked(old, payload, read.part(payload, "routing"))
        case "callback_resolved":
            return _settled(old, read.string(payload, "callback_id"))
        case "command_reserved" if payload.get("method") == "turn/start":
            return old.with_memo(
                old.memo._replace(unqueued="message" in read.part(payload, "params"))
            )
    if kind != "command_reserved" and not _BOOKKEEPING.fullmatch(kind):
        raise read.unknown(kind)
    return old


def _advanced(digest: AgentDigest, state: Record, changes: Sequence[Record]) -> AgentDigest:
    """Folds an update. `state` is a full snapshot, but only `changes` have calls and text."""
    turn, session = read.part(state, "latestTurn"), read.part(state, "session")
    if turn and (name := read.string(turn, "id")) != digest.memo.turn:
        at = read.milliseconds(turn, "startedAt")
        dialogs = tuple(dialog for dialog in digest.dialogs if dialog.at >= at)
        first_prompt = digest.first_prompt or plain(read.string(session, "preview"))
        new = replace(digest.prompted(at, None), first_prompt=first_prompt)
        digest = replace(new, dialogs=dialogs, memo=digest.memo._replace(turn=name, model_text=""))
    for change in changes:
        digest = _entry(digest, read.part(change, "entry"))
    if not turn:
        return digest
    title, parent = plain(read.string(session, "title")), read.string(session, "parentSessionId")
    digest = replace(digest, title=title, parent=parent or None)
    if (status := read.string(turn, "status")) == "in_progress":
        return digest.working(read.milliseconds(session, "updatedAt"))
    at = read.milliseconds(turn, "completedAt")
    match status:
        case "completed":
            return digest.ended(NeedKind.FINISHED, digest.memo.turn, at, digest.memo.model_text)
        case "failed":
            message = read.string(read.part(turn, "error"), "message")
            short_message = re.sub(r"\nFor more information check: \S+?(?=:\s|$)", "", message)
            return digest.ended(NeedKind.ERROR, digest.memo.turn, at, short_message)
        case "interrupted":
            return digest.stopped(at)
    raise read.unknown(f"turn {status}")


def _entry(old: AgentDigest, entry: Record) -> AgentDigest:
    if (entry.get("type"), entry.get("role")) == ("message", "assistant"):
        model_text = read.words(entry, "content")  # The turn's end may be in the next file.
        new = old.with_passage(Text(read.string(entry, "turnId"), model_text))
        return new.with_memo(old.memo._replace(model_text=old.excerpt_of(model_text)))
    if (entry.get("type"), entry.get("role")) == ("message", "user"):
        at, text = read.number(entry, "createdAt") / 1000, read.words(entry, "content")
        return old.with_passage(Prompt(at, text, mid_turn=entry.get("source") != "turn_start"))
    is_effect, details = entry.get("type") == "effect", read.optional(read.part, entry, "details")
    if entry.get("turnId", "") is None and (is_effect or details.get("trigger") == "manual"):
        return old.with_memo(old.memo._replace(commanded_at=read.milliseconds(entry, "createdAt")))
    if not is_effect:
        return old
    if (status := read.part(entry, "state").get("status")) != "running":
        name = read.string(entry, "id")
        return _settled(old.answered(name, succeeded=status == "completed"), name)
    at, call = read.milliseconds(entry, "createdAt"), _call(read.part(entry, "detail"))
    return old.called(read.string(entry, "id"), at, *call, runs=True)


def _call(effect: Record) -> tuple[str, Record]:
    tool = read.string(effect, "toolName").removeprefix("file_system.")
    return tool, read.optional(read.part, effect, "input")


def _asked(old: AgentDigest, callback: Record, routing: Record) -> AgentDigest:
    name, detail = read.string(callback, "callback_id"), read.part(routing, "detail")
    match read.string(callback, "kind"):
        case "approval":
            at = read.milliseconds(routing, "createdAt")
            return old.asked_to_call(name, at, *_call(read.part(detail, "effect")))
        case "user_input":
            at, asks = read.milliseconds(routing, "createdAt"), read.part(detail, "request")
            return old.asked(NeedKind.QUESTION, name, at, read.questions(asks), asks)
    return old  # A program answers any other kind of callback.


def _settled(old: AgentDigest, name: str) -> AgentDigest:
    settled = (*old.memo.settled[-_MAX_SETTLED:], name)
    return old.answered(name).with_memo(old.memo._replace(settled=settled))


def _continued(earlier: AgentDigest, later: AgentDigest) -> AgentDigest:
    if later.memo.turn not in ("", earlier.memo.turn) and earlier.memo.turn:
        return later
    left = reduce(Conversation.answered, later.memo.settled, earlier)
    digest = later if later.memo.turn else earlier
    memo = digest.memo._replace(
        model_text=later.memo.model_text or earlier.memo.model_text,
        unqueued=earlier.memo.unqueued or later.memo.unqueued,
        commanded_at=max(earlier.memo.commanded_at, later.memo.commanded_at),
    )
    # The ending is written again, without its text, when the title arrives.
    if digest.ending and not digest.ending.preview:
        digest = replace(digest, ending=replace(digest.ending, preview=memo.model_text))
    if not digest.running and digest.memo.turn:
        return digest.with_memo(memo)
    return replace(
        digest,
        memo=memo,
        active_at=max(earlier.active_at, later.active_at),
        dialogs=tuple(
            each for each in left.dialogs + later.dialogs if each.at >= digest.prompted_at
        ),
        calls=left.calls + later.calls,
    )


def _meta(contents: Contents, previous: Details | None) -> Details:
    meta = read.document(contents.text)
    project = read.string(read.part(meta, "environment"), "working_directory")
    return Details(project, plain(read.string(meta, "title")))


_META = SideFile("{session}/meta.json", _meta)


def _lock(record: Record, previous: Entry | None) -> Entry:
    session, pid = read.string(record, "session_id"), int(read.number(record, "process_id"))
    if not session or not pid:
        raise NotUnderstoodError("a lock names no session or no process")
    acquired_at = read.timestamp(record, "acquired_at")
    return Entry(session, Process(pid, started_by=acquired_at), since=acquired_at)


def _read(evidence: Evidence[AgentDigest]) -> Session | None:
    digest = evidence.digest
    if digest.memo.commanded_at > digest.active_at:
        digest = digest.commanded(digest.memo.commanded_at)
    if digest.memo.unqueued and evidence.liveness(writes_claims=True) is Liveness.ENDED:
        # An editor's process would still be running.
        digest = replace(digest, driver=Driver.PROGRAM, closed=True)
    elif any(d.at >= digest.prompted_at for child in evidence.children for d in child.dialogs):
        # A subagent is awaited only while it has a dialog, since its end does not wake the parent.
        digest = replace(digest, background=frozenset({"a subagent"}))
    evidence = replace(evidence, digest=digest)
    return draft_of(PROVIDER.name, evidence, evidence.side_file(_META), writes_claims=True)


PROVIDER: Provider[AgentDigest] = Provider(
    name="vibe",
    label="Mistral Vibe",
    root=".vibe",
    root_variable="VIBE_HOME",
    transcripts=Transcripts(
        "logs/session/unified",
        re.compile(r"(?P<session>[^/]+)/journal/\d+\.jsonl"),
        subfolders=re.compile(r"[^/]+(?:/journal)?"),
        is_pruned=True,  # It can delete the start of a running turn, as when it uses a subagent.
        join=partial(reduce, _continued),
        session_folders=re.compile(r"(?P<session>[^/]+)"),
    ),
    # The pattern follows `session_logger.py` of version 2: a configurable prefix, the time and a
    # short id.
    old_layouts=(
        OldLayout(
            "version 2", "logs/session", re.compile(r"[^/]+_\d{8}_\d{6}_[^/]+/messages\.jsonl")
        ),
    ),
    begin=begin,
    fold=fold,
    read=_read,
    claims=Registry(
        "logs/session/active", re.compile(r"(?!process-output-cleanup).+\.lock\.json"), _lock
    ),
    side_files=(_META,),
    program=Program("vibe", headless=frozenset({"-p", "--prompt"})),
    has_exited=has_removed_claim,
    return_methods=ReturnMethods(lambda session: ("vibe", f"--resume={session}")),
)
