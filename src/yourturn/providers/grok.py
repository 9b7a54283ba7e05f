"""Grok Build. One file has a session's states and no text, and another has the text."""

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
    Left,
    Log,
    Provider,
    Roster,
    SideFile,
    Transcripts,
    WayBack,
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
    is_text: bool = False  # Which of the two files this is.
    said: str = ""
    said_id: str = ""
    # Ids and tools: of the latest calls in the text, and of the latest that ended in the states.
    tools: tuple[tuple[str, str], ...] = ()
    spawned: tuple[str, ...] = ()
    commanded_at: float = 0.0
    timer_fired: bool = False
    compacts_itself: bool = False


Talk = Conversation[Memo]

_DIALOGS = {"ask_user_question": NeedKind.QUESTION, "exit_plan_mode": NeedKind.APPROVAL}
_SIGNS_OF_WORK = {"first_token", "loop_started", "phase_changed"}
_COMMANDS = {"model_changed", "rewind_marker", "yolo_toggled"}
_BOOKKEEPING = re.compile(
    r"interjected|plan|(agent_thought|auto|available_commands|background|compaction|config|current"
    r"|diff|feedback|goal|hooks?|image|last_turn|laziness|mcp|memory|model|monitor|plugins?|relay"
    r"|retry|scheduled_task|session|subagent|task|todo|tool_call|usage|workflow)_\w+"
)
_REWIND = "shell.cancel.rewind_decision"
_NEWS_AFTER = 10.0  # Seconds. Each streamed word is an event, and not each is worth a change.
_MOST_KEPT = 32
_LONGEST_SAID = 2**12  # Characters.
_PLAN = r"/sessions/.+/plan\.md$"


def begin(session: str, parent: str | None) -> Talk:
    return Conversation(Memo())


def fold(old: Talk, record: Record) -> Talk:
    if params := read.part(record, "params"):
        at = read.number(read.part(params, "_meta"), "agentTimestampMs") / 1000
        text = old.noting(old.memo._replace(is_text=True))
        return _update(text, read.part(params, "update"), at or read.number(record, "timestamp"))
    return _event(old, record, read.timestamp(record, "ts"))


def _event(old: Talk, event: Record, at: float) -> Talk:
    """A dialog has no id, so it is known by its tool and its time."""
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
            done = (*old.memo.tools[-_MOST_KEPT:], (read.string(event, "tool_call_id"), tool))
            new = old.noting(old.memo._replace(tools=done))
            new = _closed(new, tool, 0) if tool in _DIALOGS else new
            return new.working(at) if old.running else new
        case "tool_started" | "permission_requested" | "permission_resolved":
            return old
    if kind in _SIGNS_OF_WORK:
        is_news = at > old.active_at + _NEWS_AFTER and (old.running or not old.active_at)
        return old.working(at) if is_news else old
    return _other(old, kind, at)


def _ended(old: Talk, outcome: str, at: float) -> Talk:
    if outcome in ("cancelled", "interrupted"):  # A resume writes the second, after a crash.
        return old.stopped(at)
    if outcome not in ("completed", "error"):
        raise read.unknown(f"outcome {outcome}")
    return old.ended(NeedKind.ERROR if outcome == "error" else NeedKind.FINISHED, "", at, "")


def _closed(old: Talk, tool: str, opened_at: float) -> Talk:
    dialogs = [dialog for dialog in old.dialogs if _tool_of(dialog) == tool]
    nearest = min(dialogs, key=lambda dialog: abs(dialog.at - opened_at), default=None)
    return old.answered(nearest.turn) if nearest else old


def _tool_of(dialog: Need) -> str:
    return dialog.turn.rpartition(" ")[0]


def _update(old: Talk, update: Record, at: float) -> Talk:
    memo, call = old.memo, read.string(update, "toolCallId")
    child = read.string(update, "child_session_id")
    match kind := read.string(update, "sessionUpdate"):
        case "user_message_chunk":
            new = old.noting(memo._replace(said="", timer_fired=False))
            if memo.timer_fired:
                return new.ticked(at)
            if read.part(update, "_meta").get("hideFromScrollback"):  # As when a subagent wakes it.
                return new.working(at)
            return new.prompted(at, read.string(read.part(update, "content"), "text"))
        case "agent_message_chunk":
            return _said(old, read.string(read.part(update, "content"), "text"), at, memo.said)
        case "tool_call":
            tool, arguments = (
                read.string(update, "title"),
                read.optional(read.part, update, "rawInput"),
            )
            new = old.noting(
                memo._replace(said="", tools=(*memo.tools[-_MOST_KEPT:], (call, tool)))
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
            said = (
                read.string(update, "agent_result") if update.get("stop_reason") == "error" else ""
            )
            return replace(_said(old, said, at) if said else old, calls=())
        case "retry_state" if update.get("type") != "retrying":  # A limit's cause is only here.
            return _said(old, read.string(update, "reason"), at)
        case "auto_compact_started":
            return old.noting(memo._replace(compacts_itself=True))
        case "compaction_checkpoint":
            commanded_at = memo.commanded_at if memo.compacts_itself else at
            return old.noting(memo._replace(commanded_at=commanded_at, compacts_itself=False))
        case "subagent_spawned":
            spawned = (*memo.spawned[-_MOST_KEPT:], child)
            return replace(old, awaits=old.awaits | {child}, memo=memo._replace(spawned=spawned))
        case "subagent_finished":
            return replace(old, awaits=old.awaits - {child})
        case "scheduled_task_fired":
            return old.noting(memo._replace(timer_fired=not update.get("subagent_id")))
    return _other(old, kind, at)


def _said(old: Talk, words: str, at: float, before: str = "") -> Talk:
    """`before` is what is kept of the chunks that these words continue."""
    said, name = before + words, old.memo.said_id if before else text_id(at, words)
    memo = old.memo._replace(
        said=said if len(said) < _LONGEST_SAID else excerpt(said), said_id=name
    )
    return old.quoting(Text(name, words, continues=bool(before))).noting(memo)


def _other(old: Talk, kind: str, at: float) -> Talk:
    if kind in _COMMANDS:
        return old.noting(old.memo._replace(commanded_at=at))
    if not _BOOKKEEPING.fullmatch(kind):
        raise read.unknown(kind)
    return old


def _join(files: Sequence[Talk]) -> Talk:
    """The states decide. The text lags, and a fork copies it."""
    states = next((each for each in files if not each.memo.is_text), begin("", None))
    text = next((each for each in files if each.memo.is_text), begin("", None))
    calls = tuple(call for call in text.calls if call[0] not in dict(states.memo.tools))
    text = replace(text, calls=calls)
    said, said_id = excerpt(text.memo.said), text.memo.said and text.memo.said_id
    ending = states.ending and replace(states.ending, preview=said, text_id=said_id)
    if ending and text.timed:  # A timer's turns are one need.
        ending = replace(ending, turn=f"timer {text.prompted_at}", recurs=True)
    talk = replace(
        states,
        memo=text.memo,
        first_prompt=text.first_prompt,
        active_at=states.active_at or text.active_at,
        prompted_at=text.prompted_at or states.prompted_at,
        began_at=text.began_at if text.prompted_at else states.began_at,
        ending=ending,
        dialogs=tuple(_described(dialog, text) for dialog in states.dialogs),
        calls=calls if states.running else (),
        awaits=text.awaits if states.running or ending else frozenset(),
    )
    back_at = max(text.prompted_at, text.memo.commanded_at, states.memo.commanded_at)
    return talk.commanded(back_at) if back_at > talk.active_at else talk


def _described(dialog: Need, text: Talk) -> Need:
    """If several calls could be its subject, none is shown."""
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
        fork_of=Left(read.string(summary, "parent_session_id"), forked_at)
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


def _read(evidence: Evidence[Talk]) -> Session | None:
    details = (evidence.side(_SUMMARY) or Details())._replace(context=evidence.side(_CONTEXT))
    talk, rewound_at = evidence.digest, (evidence.side(_REWINDS) or {}).get(evidence.id, 0)
    if talk.running and rewound_at >= talk.active_at:  # Ctrl+C came before the first byte.
        evidence = replace(evidence, digest=talk.stopped(rewound_at))
    return draft_of(PROVIDER.name, evidence, details, writes_claims=True)


def _entry(item: Record) -> Entry:
    session, pid = read.string(item, "session_id"), int(read.number(item, "pid"))
    if not session or not pid:
        raise NotUnderstoodError("a registry entry names no session or no process")
    opened_at = read.timestamp(item, "opened_at")
    return Entry(session, Process(pid, started_by=opened_at), since=opened_at)


PROVIDER: Provider[Talk] = Provider(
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
    claims=Roster("active_sessions.json", _entry),
    spawned=lambda talk: talk.memo.spawned,
    fork_of=lambda evidence: (evidence.side(_SUMMARY) or Details()).fork_of,
    side_files=(_SUMMARY, _CONTEXT, _REWINDS),
    program=Program("grok", headless=frozenset({"-p", "--single"}), server=frozenset({"agent"})),
    has_exited=has_removed_claim,
    way_back=WayBack(lambda session: ("grok", f"--resume={session}")),
)
