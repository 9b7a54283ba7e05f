"""Grok Build. One file has a session's states and no text, and another has the text.

Observed in 1.0.41. The files below `~/.grok` are:

- `sessions/<folder>/<id>/events.jsonl`: the states, which decide turns and dialogs.
- `sessions/<folder>/<id>/updates.jsonl`: the text, with previews, calls, subagents and the person's
  commands.
- `sessions/<folder>/<id>/summary.json`: the project, the title, and whether the session is a
  subagent or headless.
- `sessions/<folder>/<id>/signals.json`: how full the context is.
- `active_sessions.json`: the process of each session in a terminal.
- `logs/unified.jsonl`: Ctrl+C before the first byte. Only the session's id and the time are kept.

A session in an editor is never listed in `active_sessions.json`. It counts as open once it is seen
to write, so its exit is not seen, and its card does not outlast a restart of the monitor.

If the line for a Ctrl+C is no longer in the log's last 256 KiB when the monitor starts, the session
is listed as `working`. Refusing a dialog ends the turn and needs nobody. A turn that began a
background subagent is not finished until that has reported back.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from yourturn.model import Need, Process, Session
from yourturn.providers import records as read
from yourturn.providers import usage
from yourturn.providers.contract import (
    Contents,
    Entry,
    Evidence,
    Log,
    Provider,
    RegistryList,
    ReturnMethods,
    SessionSwitch,
    SideFile,
    Transcripts,
    has_removed_claim,
)
from yourturn.providers.conversation import Conversation, Details, draft_of
from yourturn.providers.markdown import excerpt
from yourturn.providers.passages import Text, text_id
from yourturn.providers.program import Program
from yourturn.providers.records import NotUnderstoodError, Record
from yourturn.structs import replace
from yourturn.terms import Driver, NeedKind
from yourturn.text import plain


class Memo(NamedTuple):
    # True in the digest of `updates.jsonl`, and false in that of `events.jsonl`.
    is_text: bool = False
    model_text: str = ""
    model_text_id: str = ""
    # Pairs of a call's id and its tool. The text has the latest calls, and the states have the
    # latest that ended.
    tools: tuple[tuple[str, str], ...] = ()
    spawned: tuple[str, ...] = ()
    commanded_at: float = 0.0
    timer_fired: bool = False
    compacts_itself: bool = False


AgentDigest = Conversation[Memo]

_DIALOGS = {"ask_user_question": NeedKind.QUESTION, "exit_plan_mode": NeedKind.APPROVAL}
_SIGNS_OF_WORK = {"first_token", "loop_started", "phase_changed"}
_COMMANDS = {"model_changed", "rewind_marker", "yolo_toggled"}
_BOOKKEEPING = re.compile(
    r"interjected|plan|(agent_thought|auto|available_commands|background|compaction|config|current"
    r"|diff|feedback|goal|hooks?|image|last_turn|laziness|mcp|memory|model|monitor|plugins?|relay"
    r"|retry|scheduled_task|session|subagent|task|todo|tool_call|usage|workflow)_\w+"
)
_REWIND = "shell.cancel.rewind_decision"
# Seconds between updates of the session's activity. Each streamed word is an event, which would be
# too many.
_ACTIVITY_INTERVAL = 10.0
_MAX_KEPT = 32
_MAX_MODEL_TEXT_LENGTH = 2**12  # Characters.
_PLAN = r"/sessions/.+/plan\.md$"


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(Memo())


def fold(old: AgentDigest, record: Record) -> AgentDigest:
    if params := read.part(record, "params"):
        at = read.number(read.part(params, "_meta"), "agentTimestampMs") / 1000
        text = old.with_memo(old.memo._replace(is_text=True))
        return _update(text, read.part(params, "update"), at or read.number(record, "timestamp"))
    return _event(old, record, read.timestamp(record, "ts"))


def _event(old: AgentDigest, event: Record, at: float) -> AgentDigest:
    """Folds a line of `events.jsonl`. A dialog has no id, so its tool and its time identify it."""
    tool = read.string(event, "tool_name")
    match kind := read.string(event, "type"):
        case "turn_started":
            return old.prompted(at, None)
        case "turn_ended":
            return _ended(old, read.string(event, "outcome"), at)
        case "tool_started" if tool in _DIALOGS:
            return old.working(at).asked(_DIALOGS[tool], f"{tool} {at}", at, "", {})
        case "permission_requested" if tool not in _DIALOGS:  # An allowed call is resolved at once.
            return old.working(at).asked(NeedKind.APPROVAL, f"{tool} {at}", at, tool)
        case "permission_resolved" if tool not in _DIALOGS:
            return _closed(old, tool, at - read.number(event, "wait_ms") / 1000)
        case "tool_completed":
            done = (*old.memo.tools[-_MAX_KEPT:], (read.string(event, "tool_call_id"), tool))
            new = old.with_memo(old.memo._replace(tools=done))
            new = _closed(new, tool, 0) if tool in _DIALOGS else new
            return new.working(at) if old.running else new
        case "tool_started" | "permission_requested" | "permission_resolved":
            return old
    if kind in _SIGNS_OF_WORK:
        is_new = at > old.active_at + _ACTIVITY_INTERVAL and (old.running or not old.active_at)
        return old.working(at) if is_new else old
    return _other(old, kind, at)


def _ended(old: AgentDigest, outcome: str, at: float) -> AgentDigest:
    if outcome in ("cancelled", "interrupted"):  # A resume after a crash writes `interrupted`.
        return old.stopped(at)
    if outcome not in ("completed", "error"):
        raise read.unknown(f"outcome {outcome}")
    return old.ended(NeedKind.ERROR if outcome == "error" else NeedKind.FINISHED, "", at, "")


def _closed(old: AgentDigest, tool: str, opened_at: float) -> AgentDigest:
    dialogs = [dialog for dialog in old.dialogs if _tool_of(dialog) == tool]
    nearest = min(dialogs, key=lambda dialog: abs(dialog.at - opened_at), default=None)
    return old.answered(nearest.turn) if nearest else old


def _tool_of(dialog: Need) -> str:
    return dialog.turn.rpartition(" ")[0]


def _update(old: AgentDigest, update: Record, at: float) -> AgentDigest:
    memo, call = old.memo, read.string(update, "toolCallId")
    child = read.string(update, "child_session_id")
    match kind := read.string(update, "sessionUpdate"):
        case "user_message_chunk":
            new = old.with_memo(memo._replace(model_text="", timer_fired=False))
            if memo.timer_fired:
                return new.timer_prompted(at)
            # A hidden prompt is not the person's, as when a subagent wakes the session.
            if read.part(update, "_meta").get("hideFromScrollback"):
                return new.working(at)
            return new.prompted(at, read.string(read.part(update, "content"), "text"))
        case "agent_message_chunk":
            return _with_model_text(
                old, read.string(read.part(update, "content"), "text"), at, memo.model_text
            )
        case "tool_call":
            tool, arguments = (
                read.string(update, "title"),
                read.optional(read.part, update, "rawInput"),
            )
            new = old.with_memo(
                memo._replace(model_text="", tools=(*memo.tools[-_MAX_KEPT:], (call, tool)))
            )
            if _DIALOGS.get(tool) is NeedKind.QUESTION:
                new = replace(new, dialogs=())
                return new.asked(NeedKind.QUESTION, call, at, read.questions(arguments), arguments)
            if tool in _DIALOGS:
                return replace(new, dialogs=()).proposed(call, at, "", _PLAN)
            return new.called(call, at, tool, arguments, runs=True)
        case "tool_call_update":
            succeeded = update.get("status") == "completed"
            has_ended = succeeded or update.get("status") == "failed"
            return old.answered(call, succeeded=succeeded) if has_ended else old
        case "turn_completed":
            model_text = (
                read.string(update, "agent_result") if update.get("stop_reason") == "error" else ""
            )
            return replace(_with_model_text(old, model_text, at) if model_text else old, calls=())
        # Only this record gives the cause of a limit.
        case "retry_state" if update.get("type") != "retrying":
            return _with_model_text(old, read.string(update, "reason"), at)
        case "auto_compact_started":
            return old.with_memo(memo._replace(compacts_itself=True))
        case "compaction_checkpoint":
            commanded_at = memo.commanded_at if memo.compacts_itself else at
            return old.with_memo(memo._replace(commanded_at=commanded_at, compacts_itself=False))
        case "subagent_spawned":
            spawned = (*memo.spawned[-_MAX_KEPT:], child)
            new = old.with_memo(memo._replace(spawned=spawned))
            return replace(new, background=old.background | {child})
        case "subagent_finished":
            return replace(old, background=old.background - {child})
        case "scheduled_task_fired":
            return old.with_memo(memo._replace(timer_fired=not update.get("subagent_id")))
    return _other(old, kind, at)


def _with_model_text(old: AgentDigest, words: str, at: float, before: str = "") -> AgentDigest:
    """Adds a chunk of the model's text. `before` is what was kept of the earlier chunks."""
    model_text, name = before + words, old.memo.model_text_id if before else text_id(at, words)
    memo = old.memo._replace(
        model_text=model_text if len(model_text) < _MAX_MODEL_TEXT_LENGTH else excerpt(model_text),
        model_text_id=name,
    )
    return old.with_passage(Text(name, words, continues=bool(before))).with_memo(memo)


def _other(old: AgentDigest, kind: str, at: float) -> AgentDigest:
    if kind in _COMMANDS:
        return old.with_memo(old.memo._replace(commanded_at=at))
    if not _BOOKKEEPING.fullmatch(kind):
        raise read.unknown(kind)
    return old


def _join(files: Sequence[AgentDigest]) -> AgentDigest:
    """Merges the two files. The states decide, because the text lags and a fork copies it."""
    states = next((each for each in files if not each.memo.is_text), begin("", None))
    text = next((each for each in files if each.memo.is_text), begin("", None))
    calls = tuple(call for call in text.calls if call[0] not in dict(states.memo.tools))
    text = replace(text, calls=calls)
    model_text, model_text_id = (
        excerpt(text.memo.model_text),
        text.memo.model_text and text.memo.model_text_id,
    )
    ending = states.ending and replace(states.ending, preview=model_text, text_id=model_text_id)
    if ending and text.is_timer_turn:  # A timer's turns are one need.
        ending = replace(ending, turn=f"timer {text.prompted_at}", recurs=True)
    digest = replace(
        states,
        memo=text.memo,
        first_prompt=text.first_prompt,
        active_at=states.active_at or text.active_at,
        prompted_at=text.prompted_at or states.prompted_at,
        began_at=text.began_at if text.prompted_at else states.began_at,
        ending=ending,
        dialogs=tuple(_described(dialog, text) for dialog in states.dialogs),
        calls=calls if states.running else (),
        background=text.background if states.running or ending else frozenset(),
    )
    back_at = max(text.prompted_at, text.memo.commanded_at, states.memo.commanded_at)
    return digest.commanded(back_at) if back_at > digest.active_at else digest


def _described(dialog: Need, text: AgentDigest) -> Need:
    """Adds the dialog's text. If several calls could be its subject, none is shown."""
    if dialog.is_prose and text.dialogs and (own := text.dialogs[-1]).kind is dialog.kind:
        return replace(dialog, preview=own.preview, options=own.options, text_id=own.text_id)
    calls = [call for name, call in text.calls if (name, _tool_of(dialog)) in text.memo.tools]
    if len(calls) != 1 or dialog.is_prose:
        return replace(dialog, text_id="")
    return replace(dialog, preview=calls[0].preview, text_id=calls[0].text_id)


def _summary(contents: Contents, previous: Details | None) -> Details:
    summary = read.document(contents.text)
    kind = read.string(summary, "session_kind").partition("_")[0]
    forked_at = read.timestamp(summary, "forked_at") if summary.get("forked_at") else 0
    return Details(
        project=read.string(read.part(summary, "info"), "cwd"),
        title=plain(read.string(summary, "generated_title")),
        driver={"subagent": Driver.PARENT, "headless": Driver.PROGRAM}.get(kind),
        fork_of=SessionSwitch(read.string(summary, "parent_session_id"), forked_at)
        if kind == "fork"
        else None,
    )


def _context(contents: Contents, previous: int | None) -> int | None:
    signals = read.document(contents.text)
    used, size = (read.number(signals, f"context{name}") for name in ("TokensUsed", "WindowTokens"))
    return usage.fill(used, size)


def _rewinds(contents: Contents, previous: Mapping[str, float] | None) -> Mapping[str, float]:
    """When each session last took a prompt back, which in 1.0.41 only its log says."""
    found = dict(previous or {})
    for line in read.json_lines(contents.text, containing=_REWIND):
        with suppress(NotUnderstoodError):
            outcome = read.part(line, "ctx").get("rewind_disposition")
            if line.get("msg") == _REWIND and outcome == "rewound":
                session, at = read.string(line, "sid"), read.timestamp(line, "ts")
                found[session] = max(at, found.pop(session, 0))
    return read.newest(found)


_REWINDS = Log("{root}/logs/unified.jsonl", _rewinds, watched=True)
_SUMMARY = SideFile("{folder}/summary.json", _summary)
_CONTEXT = SideFile("{folder}/signals.json", _context)


def _read(evidence: Evidence[AgentDigest]) -> Session | None:
    details = (evidence.side_file(_SUMMARY) or Details())._replace(
        context=evidence.side_file(_CONTEXT)
    )
    digest, rewound_at = evidence.digest, (evidence.side_file(_REWINDS) or {}).get(evidence.id, 0)
    if digest.running and rewound_at >= digest.active_at:  # Ctrl+C came before the first byte.
        evidence = replace(evidence, digest=digest.stopped(rewound_at))
    return draft_of(PROVIDER.name, evidence, details, writes_claims=True)


def _entry(item: Record) -> Entry:
    session, pid = read.string(item, "session_id"), int(read.number(item, "pid"))
    if not session or not pid:
        raise NotUnderstoodError("a registry entry names no session or no process")
    opened_at = read.timestamp(item, "opened_at")
    return Entry(session, Process(pid, started_by=opened_at), since=opened_at)


PROVIDER: Provider[AgentDigest] = Provider(
    name="grok",
    label="Grok Build",
    root=".grok",
    root_variable="GROK_HOME",
    transcripts=Transcripts(
        "sessions",
        re.compile(r"(?P<folder>[^/]+/(?P<session>[^/]+))/(?:events|updates)\.jsonl"),
        subfolders=re.compile(r"[^/]+(?:/[^/]+)?"),
        join=_join,
        session_folders=re.compile(r"[^/]+/(?P<session>[^/]+)"),
    ),
    begin=begin,
    fold=fold,
    read=_read,
    claims=RegistryList("active_sessions.json", _entry),
    spawned=lambda digest: digest.memo.spawned,
    fork_of=lambda evidence: (evidence.side_file(_SUMMARY) or Details()).fork_of,
    side_files=(_SUMMARY, _CONTEXT, _REWINDS),
    program=Program("grok", headless=frozenset({"-p", "--single"}), server=frozenset({"agent"})),
    has_exited=has_removed_claim,
    return_methods=ReturnMethods(lambda session: ("grok", f"--resume={session}")),
)
