"""Kimi Code. Each agent of a session has a log of its own, which marks turns and dialogs.

Observed in 2.1.0. The files below `~/.kimi-code` are:

- `sessions/<folder>/<id>/agents/main/wire.jsonl`: the transcript, with turns, dialogs and
  background tasks.
- `sessions/<folder>/<id>/agents/agent-<n>/wire.jsonl`: a subagent, and its dialogs.
- `sessions/<folder>/<id>/state.json`: the project and the title.
- `user-history/<MD5 of the project>.jsonl`: whether the last line typed was `/new` or `/clear`.
  Only its time is kept.

No file names the process, so a session is bound to one by its folder. `/new` answers a finished
turn if the monitor is running and only one terminal runs Kimi Code in that folder. Otherwise the
card stays until the next turn in that terminal.

A session that begins in the mode `auto` and has no title is `kimi -p`, and so is headless.
"""

import hashlib
import re
from typing import NamedTuple

from yourturn.model import Session
from yourturn.providers import records as read
from yourturn.providers.contract import (
    Contents,
    Evidence,
    Provider,
    ReturnMethods,
    SessionOpened,
    SessionSwitch,
    SideFile,
    Transcripts,
)
from yourturn.providers.conversation import Conversation, Details, draft_of
from yourturn.providers.passages import Prompt
from yourturn.providers.program import Program
from yourturn.providers.records import Record
from yourturn.structs import replace
from yourturn.terms import Driver, NeedKind
from yourturn.text import plain


class Memo(NamedTuple):
    model_text: str = ""
    shells: frozenset[str] = frozenset()  # The ids of the commands that were left running.


AgentDigest = Conversation[Memo]

_BY_PERSON = {"user", "skill_activation", "plugin_command"}
_COMMANDS = {"context.clear", "context.undo", "forked", "plan_mode.enter", "plan_mode.cancel"}
_ARGUMENTS = {"before": "old_string", "after": "new_string"}
_NEW_SESSION_COMMANDS = ("/new", "/clear")
_BOOKKEEPING = re.compile(
    r"metadata|(agent|config|context|cron|file_history|full_compaction|goal|interruptionReminder"
    r"|llm|mcp|permission|plan|plugin|prompt|runtime|subagent|task|token_counting|tools|usage"
    r"|\w+_mode)\..+|turn\.(cancel|steer|step\..+)"
)


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(Memo(), parent=parent)


def fold(old: AgentDigest, record: Record) -> AgentDigest:
    kind = read.string(record, "type")
    if kind == "metadata":
        return old
    at = read.milliseconds(record, "time")
    match kind:
        case "turn.prompt":
            return _begun(old.with_memo(old.memo._replace(model_text="")), record, at)
        case "turn.steer" if read.optional(read.part, record, "origin").get("kind") == "user":
            return old.with_passage(
                Prompt(at, read.optional(read.words, record, "input"), mid_turn=True)
            )
        case "turn.ended":
            return _ended(old, record, at)
        case "context.append_loop_event":
            return _step(old, read.part(record, "event"), at)
        case "interaction.request":
            return _asked(old, record, at)
        case "interaction.resolved":
            return old.answered(read.string(record, "id"))
        case "task.started" | "task.terminated":
            return _task(old, read.part(record, "info"), runs=kind == "task.started")
        # `kimi -p` always begins in the mode `auto`.
        case "permission.set_mode" if not old.active_at:
            auto = read.string(record, "mode") == "auto"
            return replace(old, driver=Driver.PROGRAM if auto else Driver.PERSON)
        case "profile.bind":
            project = read.string(read.part(record, "environmentDisclosure"), "cwd")
            return replace(old, project=project)
    if _is_command(kind, record):
        return old.commanded(at)
    if not _BOOKKEEPING.fullmatch(kind):
        raise read.unknown(kind)
    return old


def _is_command(kind: str, record: Record) -> bool:
    match kind:
        case "context.append_message":
            return read.part(read.part(record, "message"), "origin").get("kind") == "shell_command"
        case "full_compaction.begin":
            return record.get("source") == "manual"
        case "config.update":
            return "modelAlias" in record
    return kind in _COMMANDS or kind == "permission.set_mode"


def _begun(old: AgentDigest, record: Record, at: float) -> AgentDigest:
    origin = read.string(read.part(record, "origin"), "kind")
    if origin in _BY_PERSON or old.parent:
        return old.prompted(at, read.words(record, "input"))
    new = replace(old, dialogs=())  # A dialog that a kill left open is never resolved.
    return new.timer_prompted(at) if origin.startswith("cron_") else new.working(at)


def _ended(old: AgentDigest, record: Record, at: float) -> AgentDigest:
    match reason := read.string(record, "reason"):
        case "completed":
            return old.ended(NeedKind.FINISHED, "", at, old.memo.model_text)
        case "failed":
            return old.ended(
                NeedKind.ERROR, "", at, read.string(read.part(record, "error"), "message")
            )
        case "cancelled" | "blocked":  # `blocked` means that a hook refused the prompt.
            return old.stopped(at)
    raise read.unknown(f"turn.ended {reason}")


def _step(old: AgentDigest, event: Record, at: float) -> AgentDigest:
    if old.active_at and not old.running:
        return old  # The rest of a step can be written after its turn's end.
    new, call = old.working(at), read.string(event, "toolCallId")
    match read.string(event, "type"):
        case "step.begin":
            return new.with_memo(old.memo._replace(model_text=""))
        case "content.part":
            model_text = old.memo.model_text + read.string(read.part(event, "part"), "text")
            return new.with_memo(old.memo._replace(model_text=old.excerpt_of(model_text)))
        case "tool.call":
            arguments = read.optional(read.part, event, "args")
            return new.called(call, at, read.string(event, "name"), arguments, runs=True)
        case "tool.result":
            has_failed = read.optional(read.part, event, "result").get("isError")
            return new.answered(call, succeeded=not has_failed)
    return new


def _asked(old: AgentDigest, record: Record, at: float) -> AgentDigest:
    name, request = read.string(record, "id"), read.part(record, "request")
    shown = read.part(request, "display")
    match kind := read.string(record, "kind"):
        case "question":
            return old.asked(NeedKind.QUESTION, name, at, read.questions(request), request)
        case "approval" if shown.get("kind") == "plan_review":
            return old.asked(NeedKind.APPROVAL, name, at, read.string(shown, "plan"), {})
        case "approval":
            return old.asked_to_call(name, at, read.string(request, "toolName"), _call(shown))
        case "user_tool":  # The program that hosts Kimi Code answers this, and not a person.
            return old
    raise read.unknown(f"interaction {kind}")


def _call(shown: Record) -> Record:
    """The arguments of a call, from what its dialog shows. The call is recorded only later."""
    given = (name for name in shown if name not in ("kind", "operation"))
    return {_ARGUMENTS.get(name, name): shown[name] for name in given}


def _task(old: AgentDigest, task: Record, *, runs: bool) -> AgentDigest:
    name, kind = read.string(task, "taskId"), read.string(task, "kind")
    background, shells = old.background - {name}, old.memo.shells - {name}
    if runs and kind == "agent":
        background |= {name}
    elif runs and kind == "process":
        shells |= {name}
    return replace(old, background=background, memo=old.memo._replace(shells=shells))


def _state(contents: Contents, previous: Details | None) -> Details:
    state = read.document(contents.text)
    title = plain(read.string(state, "title"))
    attended = title or state.get("lastPrompt")  # A headless run has neither.
    original = read.optional(read.string, state, "forkedFrom")
    forked_at = read.optional(read.number, state, "createdAt") / 1000
    return Details(
        project=read.string(state, "cwd"),
        title=title,
        driver=Driver.PERSON if attended else None,
        fork_of=SessionSwitch(original, forked_at) if original else None,
    )


_STATE = SideFile("{folder}/state.json", _state)


def _details(evidence: Evidence[AgentDigest]) -> Details:
    """Reads `state.json`. A subagent shares its parent's, so it does not take the title."""
    details = evidence.side_file(_STATE) or Details()
    return details._replace(title="") if evidence.digest.parent else details


def _history_path(evidence: Evidence[AgentDigest]) -> str:
    """Returns the path of the project's input history, if the session has no prompt yet."""
    if evidence.digest.active_at or not (project := _details(evidence).project):
        return ""
    name = hashlib.md5(project.encode(errors="replace"), usedforsecurity=False).hexdigest()
    return f"../user-history/{name}.jsonl"


def _new_session_at(contents: Contents, previous: float | None) -> float:
    """Returns when `/new` was typed, if it is the last line. No other line can be dated."""
    last = read.document(contents.text.rstrip().rpartition("\n")[2])
    return (
        contents.written_at
        if read.string(last, "content").strip() in _NEW_SESSION_COMMANDS
        else 0.0
    )


_HISTORY = SideFile(_history_path, _new_session_at, end_only=True)


def _opening(evidence: Evidence[AgentDigest]) -> SessionOpened | None:
    """Detects `/new`, which in 2.1 makes a session at once but names no process or old session.

    A script or a server makes such a session too, but adds nothing to the input history.
    """
    at = evidence.side_file(_HISTORY)
    return SessionOpened(at, project=_details(evidence).project) if at else None


def _read(evidence: Evidence[AgentDigest]) -> Session | None:
    digest = evidence.digest
    if digest.memo.shells and digest.ending and digest.ending.kind is NeedKind.FINISHED:
        digest = replace(digest, ending=replace(digest.ending, background=True))
    return draft_of(
        PROVIDER.name, replace(evidence, digest=digest), _details(evidence), names_sessions=False
    )


PROVIDER: Provider[AgentDigest] = Provider(
    name="kimi",
    label="Kimi Code",
    root=".kimi-code",
    root_variable="KIMI_CODE_HOME",
    transcripts=Transcripts(
        "sessions",
        # Subagents are numbered afresh in each session, so the id of one is its path.
        re.compile(
            r"(?=(?P<folder>[^/]+/[^/]+)/)[^/]+/"
            r"(?P<session>[^/]+(?=/agents/main/)|(?P<parent>[^/]+)/agents/[^/]+)"
            r"(?:/agents/main)?/wire\.jsonl"
        ),
        has_header=True,
        header_records=4,
        subfolders=re.compile(r"[^/]+(?:/[^/]+(?:/agents(?:/[^/]+)?)?)?"),
        session_folders=re.compile(r"[^/]+/(?P<session>[^/]+)"),
    ),
    begin=begin,
    fold=fold,
    read=_read,
    fork_of=lambda evidence: _details(evidence).fork_of,
    opening=_opening,
    side_files=(_STATE, _HISTORY),
    program=Program(
        "kimi-code",  # Kimi Code renames its process to this.
        package="kimi",  # On Windows the process keeps this name.
        headless=frozenset({"-p", "--prompt"}),
        server=frozenset({"acp", "web", "server"}),
    ),
    return_methods=ReturnMethods(lambda session: ("kimi", f"--session={session}")),
)
