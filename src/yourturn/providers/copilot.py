"""GitHub Copilot CLI. Its events name every dialog, and its "turn" is one call to the model.

Observed in 1.0.102. The files below `~/.copilot` are:

- `session-state/<id>/events.jsonl`: the transcript, with turns, dialogs, errors and subagents.
- `session-state/<id>/workspace.yaml`: the title.
- `session-state/<id>/inuse.<pid>.lock`: the process. A pid that was never seen alive may be another
  machine's, and proves nothing.
- `open-sessions-state.json`: which sessions are open, and whether each is still `working`.

`assistant.turn_end` closes one call to the model. It ends the person's turn only after a message
that asks for no tool, and once `working` is false. A shell left running keeps that flag set, so
such a turn alerts at once and its card mentions the shell.

- Esc before the first byte cuts the file back to the previous turn, which is not announced. About
  one time in five, `working` then stays true.
- Subagents share the file and are not listed. Their dialogs alert under the session, and a turn is
  not finished while one of its own subagents runs.
- A `!` command, `/compact` and choosing a model (reported) answer a need. `/rename` leaves no
  trace. A prompt whose source is a schedule is a timer's (reported).
- `/new` keeps the old session open, and gives a newer one a lock with the same pid. That answers
  the old one's finished turn. Its dialog keeps its card, and a turn that it finishes later alerts.
  Switching to an open session in the Sessions tab is not seen until a prompt is given there.
- `copilot -p` looks like a session that was closed at once. It is silent even with `headless =
  true`.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from yourturn.model import Session
from yourturn.providers import records as read
from yourturn.providers import usage
from yourturn.providers.contract import (
    Contents,
    Evidence,
    Owner,
    Provider,
    ReturnMethods,
    SessionOpened,
    SideFile,
    Transcripts,
)
from yourturn.providers.conversation import Conversation, Details, draft_of
from yourturn.providers.program import Program
from yourturn.providers.records import Record
from yourturn.structs import replace
from yourturn.terms import NeedKind
from yourturn.text import command, plain


class Round(NamedTuple):
    """One call to the model, and the tools that it asks for."""

    model_text: str | None = None
    calls_tools: bool = False
    shell_calls: frozenset[str] = frozenset()
    left_shell: bool = False  # True if this round or an earlier one left a shell running.

    def next(self) -> Round:
        return Round(left_shell=self.left_shell)


AgentDigest = Conversation[Round]

_FIRST_WITH_PID_FILES = (1, 0, 102)
_DIALOGS = {"ask_user": NeedKind.QUESTION, "exit_plan_mode": NeedKind.APPROVAL}
_PLAN = r"/session-state/[^/]+/plan\.md$"
_SHELLS = ("bash", "powershell")
_FLAG_TOLERANCE = 2.0  # Seconds by which `working` may be raised before its prompt is recorded.
_SUBJECTS = ("fullCommandText", "fileName", "path", "url", "toolName", "intention", "kind")
_CHOSEN = ("model_command", "settings_command", "config_command", "model_picker")
_KNOWN = re.compile(
    r"(blob|external_tool|hook|mcp|model|permission|skill|subagent|tool_search)\..+"
    r"|assistant\.(fusion_\w+|intent|message|reasoning|turn_(end|start)|usage)"
    r"|abort|human_response\.recorded|tool\.user_requested|user\.message"
    r"|session\.(context_cleared|resume|shutdown|start)"
    r"|system\.(message|notification)|tool\.execution_(complete|partial_result|progress|start)"
    r"|session\.((canvas|compaction|fusion|mode|model|schedule|usage)[._]\w+|\w+_changed"
    r"|auto_mode_resolved|binary_asset|completion_receipt|error|handoff|idle|import_legacy|info"
    r"|permission_recovery|request_body_compression_disabled|task_complete|truncation|warning)"
)


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(Round())


def fold(old: AgentDigest, record: Record) -> AgentDigest:
    kind, data, at = read.string(record, "type"), read.part(record, "data"), read.timestamp(record)
    if not _KNOWN.fullmatch(kind):
        raise read.unknown(kind)
    new = _dialog(old, kind, data, at)
    if agent := read.string(record, "agentId"):
        return _subagent(new, agent, kind, data, at)
    match kind:
        case "session.start":
            project = read.string(read.part(data, "context"), "cwd")
            version = read.version(data, "copilotVersion")
            return replace(old, project=project, version=version, created_at=at)
        case "session.usage_record":
            return _measured(old, read.optional(read.part, data, "usage"))
        case "session.resume":
            return old.stopped(at).with_memo(Round())
        case "session.context_cleared" | "abort":
            return old.stopped(at).with_memo(old.memo.next())
        case "session.shutdown":
            return replace(old.stopped(at), closed=True)
        case "tool.user_requested":
            return old.commanded(at)
        case "session.compaction_start" if _is_asked(old, data, at):
            return old.commanded(at)
        case "session.model_change" if data.get("source") in _CHOSEN:
            return old.commanded(at)
        case "user.message" if read.string(data, "source").startswith("schedule"):
            return old.timer_prompted(at)
        case "user.message":
            typed = not read.string(data, "source") and not data.get("isAutopilotContinuation")
            if typed and read.string(data, "delivery") != "steering":
                return old.prompted(at, read.string(data, "content")).with_memo(old.memo.next())
            return old.steered(at, read.string(data, "content")) if typed else old.working(at)
        case "assistant.turn_start":
            return old.working(at).with_memo(old.memo.next())
        case "assistant.message":
            model_text = old.excerpt_of(read.string(data, "content")) or old.memo.model_text or ""
            calls_tools = old.memo.calls_tools or bool(read.parts(data, "toolRequests"))
            return old.working(at).with_memo(
                old.memo._replace(model_text=model_text, calls_tools=calls_tools)
            )
        case "session.task_complete" if read.string(data, "outcome") != "continue":
            model_text = old.excerpt_of(read.string(data, "summary"))  # This is how autopilot ends.
            return old.with_memo(old.memo._replace(model_text=model_text, calls_tools=False))
        case "tool.execution_start" if read.string(data, "toolName") in _SHELLS:
            calls = old.memo.shell_calls | {read.string(data, "toolCallId")}
            return new.with_memo(old.memo._replace(shell_calls=calls))
        case "tool.execution_complete" if read.string(data, "toolCallId") in old.memo.shell_calls:
            exited = "exitCode" in read.part(data, "shellExecution")
            left = old.memo.left_shell or (read.flag(data, "success") and not exited)
            return new.with_memo(old.memo._replace(left_shell=left))
        case "assistant.turn_end" if old.memo.model_text is not None and not old.memo.calls_tools:
            return old.ended(NeedKind.FINISHED, read.string(record, "id"), at, old.memo.model_text)
        case "session.error" if old.running:
            message = read.string(data, "message")
            return old.ended(NeedKind.ERROR, read.string(record, "id"), at, message)
    return new


def _measured(old: AgentDigest, request: Record) -> AgentDigest:
    if request.get("interactionType") != "conversation-agent":
        return old  # The request was a subagent's or a side job's.
    used, size = read.number(request, "inputTokens"), read.number(request, "maxPromptTokens")
    return replace(old, context=usage.fill(used, size))


def _is_asked(old: AgentDigest, compaction: Record, at: float) -> bool:
    """Whether the person asked for a compaction.

    Older versions name no trigger, but their automatic compactions begin while they are at work.
    """
    trigger = read.string(compaction, "trigger")
    return trigger == "manual" if trigger else at > old.active_at + _FLAG_TOLERANCE


def _dialog(old: AgentDigest, kind: str, data: Record, at: float) -> AgentDigest:
    """Folds dialogs and calls, whether the main agent or a subagent opened them."""
    match kind:
        case "permission.requested" if not read.flag(data, "resolvedByHook"):
            name, request = read.string(data, "requestId"), read.part(data, "permissionRequest")
            return _permission(old, name, request, at)
        case "permission.completed":
            new, call = old.answered(read.string(data, "requestId")), data.get("toolCallId")
            calls = tuple((n, replace(c, at=at) if n == call else c) for n, c in new.calls)
            # The call's time restarts, so that it does not include the wait for the person.
            return replace(new, calls=calls)
        case "tool.execution_start" if asks := _DIALOGS.get(read.string(data, "toolName")):
            arguments = read.part(data, "arguments")
            texts = (read.string(arguments, name) for name in ("message", "question", "summary"))
            call, text = read.string(data, "toolCallId"), " ".join(filter(None, texts))
            if asks is NeedKind.APPROVAL:
                return old.proposed(call, at, text, _PLAN)
            return old.asked(asks, call, at, text, arguments)
        case "tool.execution_start":
            tool, given = read.string(data, "toolName"), data.get("arguments")
            arguments = read.optional(read.part, data, "arguments")
            arguments = {"patch": given} if tool == "apply_patch" and not arguments else arguments
            return old.called(read.string(data, "toolCallId"), at, tool, arguments, runs=True)
        case "human_response.recorded" | "tool.execution_complete":
            call = read.string(data, "toolCallId")
            return old.answered(call, succeeded=data.get("success") is True)
    return old


def _permission(old: AgentDigest, name: str, request: Record, at: float) -> AgentDigest:
    """Opens an approval. A request spells out a command or a diff; otherwise its call says more."""
    subject = next(filter(None, (read.string(request, field) for field in _SUBJECTS)), "")
    if diff := read.optional(read.string, request, "diff"):
        return old.asked_to_call(name, at, "edit", {"path": subject, "diff": diff.lstrip("\n")})
    call = dict(old.calls).get(read.optional(read.string, request, "toolCallId"))
    if call and not request.get("fullCommandText"):
        return old.asked_to_allow(name, at, replace(call, preview=command(subject)))
    return old.asked(NeedKind.APPROVAL, name, at, subject)


def _subagent(old: AgentDigest, agent: str, kind: str, data: Record, at: float) -> AgentDigest:
    """Folds a record of a subagent, which shares the file and has its own prompts and answers."""
    if kind == "subagent.started":
        return replace(old, active_at=at, background=old.background | {agent})
    if agent not in old.background:
        return old
    # A subagent that can be given more work goes idle after its answer, and never completes.
    answered = kind == "assistant.message" and not read.parts(data, "toolRequests")
    if not answered and kind not in ("subagent.completed", "subagent.failed"):
        return replace(old, active_at=at)
    ending = old.ending and replace(old.ending, at=at)  # It was not the person's turn until now.
    return replace(old, active_at=at, background=old.background - {agent}, ending=ending)


def _workspace(contents: Contents, previous: Details | None) -> Details:
    known, text = previous or Details(), contents.text
    return Details(
        _scalar(text, "cwd") or known.project, plain(_scalar(text, "name")) or known.title
    )


def _working(contents: Contents, previous: Mapping[str, float] | None) -> Mapping[str, float]:
    """Returns since when each open session has been `working`, or 0 for one that is not."""
    states, known = read.document(contents.text), previous or {}
    return {
        session: (known.get(session) or read.timestamp(state, "refreshedAt"))
        if read.flag(state, "working")
        else 0
        for session, state in states.items()
        # The id becomes a folder's name.
        if isinstance(state, dict) and re.fullmatch(r"[\w-]+", session)
    }


def _in_use(contents: Contents, previous: Owner | None) -> Owner:
    if not (named := re.fullmatch(r"inuse\.(\d{1,10})\.lock", contents.name)):
        raise read.NotUnderstoodError("a lock names no process")
    return Owner(int(named[1]), named_at=contents.written_at)


_WORKSPACE = SideFile("{session}/workspace.yaml", _workspace)
_WORKING = SideFile("../open-sessions-state.json", _working, watched=True, introduces=True)
_IN_USE = SideFile("{session}/inuse.*.lock", _in_use)


def _scalar(yaml: str, key: str) -> str:
    """Reads one value of a flat YAML mapping, as one line. A YAML library would cost too much."""
    match = re.search(rf"^{key}: (.*(?:\n+ .*)*)", yaml, re.MULTILINE)
    value = re.sub(r"\n\s*", " ", re.sub(r"^[|>][-+\d]*\n", "", match[1])).strip() if match else ""
    if value.startswith('"'):
        return read.string(read.loads(value), "value")
    return value[1:-1].replace("''", "'") if value.startswith("'") else value


def _opening(evidence: Evidence[AgentDigest]) -> SessionOpened | None:
    """Detects `/new`, which in 1.0.102 keeps the old lock and takes another with the same pid."""
    is_open = evidence.id in (evidence.side_file(_WORKING) or {})
    locks = (
        SessionOpened(owner.named_at, owner.pid) for owner in evidence.side_file_values(_IN_USE)
    )
    return max(locks, default=None) if is_open else None


def _working_since(evidence: Evidence[AgentDigest]) -> float:
    return (evidence.side_file(_WORKING) or {}).get(evidence.id, 0)


def _with_flag(digest: AgentDigest, working_since: float, alive_until: float) -> AgentDigest:
    """Amends a finished turn by the `working` flag."""
    if not (working_since and digest.ending and digest.ending.kind is NeedKind.FINISHED):
        return digest
    if digest.memo.left_shell:  # The flag stays up for as long as any shell runs.
        return replace(digest, ending=replace(digest.ending, background=True))
    if working_since < digest.prompted_at - _FLAG_TOLERANCE:
        return digest
    if working_since <= digest.active_at:  # A hook may yet send the agent back to work.
        return digest.working(digest.active_at)
    # The person has typed another prompt. If Copilot had time to record it, Esc took it back.
    if alive_until >= working_since + _FLAG_TOLERANCE:
        return digest.stopped(digest.active_at)
    return replace(digest.working(digest.active_at), began_at=working_since)


def _read(evidence: Evidence[AgentDigest]) -> Session | None:
    alive_until = evidence.ended_at or evidence.now
    digest = _with_flag(evidence.digest, _working_since(evidence), alive_until)
    writes_claims = read.release(digest.version) >= _FIRST_WITH_PID_FILES
    return draft_of(
        PROVIDER.name,
        replace(evidence, digest=digest, unclaimed=not evidence.side_file_values(_IN_USE)),
        evidence.side_file(_WORKSPACE),
        writes_claims=writes_claims,
        names_sessions=False,
    )


PROVIDER: Provider[AgentDigest] = Provider(
    name="copilot",
    label="Copilot CLI",
    root=".copilot",
    root_variable="COPILOT_HOME",
    transcripts=Transcripts(
        "session-state",
        re.compile(r"(?P<session>[^/]+)/events\.jsonl"),
        has_header=True,
        subfolders=re.compile(r"[^/]+"),
        session_folders=re.compile(r"(?P<session>[^/]+)"),
    ),
    begin=begin,
    fold=fold,
    read=_read,
    side_files=(_WORKSPACE, _WORKING, _IN_USE),
    program=Program(
        "copilot",
        headless=frozenset({"-p", "--prompt"}),
        server=frozenset({"--acp", "--server", "--headless"}),
    ),
    owners=lambda evidence: evidence.side_file_values(_IN_USE),
    opening=_opening,
    due_at=lambda evidence: _working_since(evidence) + _FLAG_TOLERANCE,
    has_exited=lambda evidence: evidence.digest.closed or not evidence.side_file_values(_IN_USE),
    return_methods=ReturnMethods(lambda session: ("copilot", f"--resume={session}")),
)
