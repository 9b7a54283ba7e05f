"""Antigravity's editor and its CLI, `agy`. Each step is a line, and none names the project.

Neither was run, so all of this is reported. The sources are the public recordings of about CLI
1.0.10 in ingo-eichhorst/Irrlicht, and other public readers. The transcript is
`brain/<id>/.system_generated/logs/transcript.jsonl`.

- A model's step that calls no tool ends the turn. It bears the time at which it began, so one that
  is seen to arrive is dated by the file.
- Approvals and Esc leave no record (Irrlicht; aashutoshrathi/toki#124), so the session stays
  `working` and then `stalled`. Only a call of `ask_permission` alerts.
- A slow command goes on in the background and is awaited like a subagent, unless its call says
  `IsDaemon`.
- Nothing says that a failure is the last, so only a used-up quota alerts at once.
- The project comes from the CLI's `history.jsonl`, or else from the folder in which commands run.
  With neither, the card says "no project" and shows the title.
- A subagent is known by its parent's record of it. A headless run looks like any other, and alerts.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from yourturn.model import DetectionGap, Session
from yourturn.providers import failures
from yourturn.providers import records as read
from yourturn.providers.contract import (
    App,
    Contents,
    Evidence,
    Log,
    Provider,
    ReturnMethods,
    Transcripts,
)
from yourturn.providers.conversation import Conversation, draft_of
from yourturn.providers.program import Program
from yourturn.providers.records import NotUnderstoodError, Record, Written
from yourturn.structs import replace
from yourturn.terms import Client, NeedKind
from yourturn.text import plain


class Memo(NamedTuple):
    subagents: tuple[str, ...] = ()  # The ids of the latest subagents.
    servers: tuple[str, ...] = ()  # The calls of the latest step that are not meant to end.


AgentDigest = Conversation[Memo]

_EDITOR_ROOTS = ("antigravity", "antigravity-ide")
_BOOKKEEPING = ("CONVERSATION_HISTORY", "DIRECTORY_RULES", "EPHEMERAL_MESSAGE", "KNOWLEDGE_")
_RETRY_WITHIN = 5 * 60.0  # Seconds. Nothing says that a failure is the last.
_MAX_STEP_SECONDS = 15 * 60.0
_FOUND_WITHIN = 10.0  # Seconds. A file that turns up with an older answer in it is a copy.
_MAX_SUBAGENTS = 32
_TASK_BEGUN = (
    r"background task with task id: *([\w/-]+)(?![\w/-]|\s*Task Description: (?:Timer|Cron))"
)
_TASK_OVER = (
    r'(?i)\bTask(?: id|:)? "?([\w/-]+)"?\s+(?:finished|(?:was )?cancel|Status: (?!RUNNING))'
)
_DETECTION_GAP = DetectionGap(
    "approval, interruption, exit or kill",
    effect="approvals will not alert, and a card may outlast an interruption or an exit",
)


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(Memo())


def fold(old: AgentDigest, step: Record) -> AgentDigest:
    at, text = read.timestamp(step, "created_at"), read.string(step, "content")
    name = f"{step.get('step_index')} {at}"  # A rewind uses the same numbers again.
    match kind := read.string(step, "type"):
        case "USER_INPUT":
            request = text.partition("<USER_REQUEST>")[2].partition("</USER_REQUEST>")[0]
            return old.prompted(at, request or text)
        case "PLANNER_RESPONSE":
            return _dated(old, step, name, at, read.written(step))
        case "ERROR_MESSAGE":
            message = read.optional(read.string, step, "error") or text
            wait = 0 if failures.is_limit(message) else _RETRY_WITHIN
            return old.failed(name, at, message, retries_within=wait)
        case "INVOKE_SUBAGENT":
            children = re.findall(r'"conversationId":\s*"([\w-]+)"', text)
            memo = Memo((*old.memo.subagents, *children)[-_MAX_SUBAGENTS:])
            new = replace(old.working(max(at, old.active_at)), memo=memo, calls=())
            return replace(new, background=old.background.union(children))
        case "SYSTEM_MESSAGE":
            senders = old.background.intersection(
                re.findall(r"\bsender=([\w/-]+)", text) + re.findall(_TASK_OVER, text)
            )
            return replace(old.working(at), background=old.background - senders) if senders else old
        case "CHECKPOINT":
            objective = re.search(r"# USER Objective:\n[# ]*(.+)", text)
            return replace(old, title=plain(objective[1])) if objective else old
    match read.string(step, "source"):
        # This is a tool's result. A background command's result can follow the turn's end.
        case "MODEL":
            return old if old.ending else _result(old.working(max(at, old.active_at)), step)
        case "USER_EXPLICIT":
            return old.commanded(at)
    if not kind.startswith(_BOOKKEEPING):
        raise read.unknown(kind)
    return old


def _result(old: AgentDigest, step: Record) -> AgentDigest:
    """Folds a tool's result. A slow command goes on in the background, and is awaited."""
    call, text = old.calls[0][0] if old.calls else "", read.string(step, "content")
    begun = [] if call in old.memo.servers else re.findall(_TASK_BEGUN, text)[:1]
    background = old.background.union(begun).difference(re.findall(_TASK_OVER, text))
    return replace(
        old.answered(call, succeeded=step.get("status") == "DONE"), background=background
    )


def _dated(
    old: AgentDigest, step: Record, name: str, began_at: float, written: Written
) -> AgentDigest:
    """Folds a model's step, which bears its start time but is written only when it is whole."""
    is_new = not (written.with_file or written.again) and written.at < began_at + _MAX_STEP_SECONDS
    new = _response(old, step, name, max(began_at, written.at) if is_new else began_at)
    if new.ending and written.with_file and written.at > began_at + _FOUND_WITHIN:
        return replace(new, ending=replace(new.ending, inherited=True))
    return new


def _response(old: AgentDigest, step: Record, name: str, at: float) -> AgentDigest:
    calls, status = read.parts(step, "tool_calls"), read.string(step, "status")
    if status == "CANCELED":
        return old.stopped(at)
    if status == "DONE" and not calls:
        return old.ended(NeedKind.FINISHED, name, at, read.string(step, "content"))
    digest = replace(old.working(at), calls=(), dialogs=(), memo=Memo(old.memo.subagents))
    for place, call in enumerate(calls):
        arguments, tool = read.optional(read.part, call, "args"), read.string(call, "name")
        line, folder = _argument(arguments, "CommandLine"), _argument(arguments, "Cwd")
        path = _argument(arguments, "AbsolutePath") or _argument(arguments, "TargetFile")
        about = {"command": line} if line else {"path": path}
        request = f"{name} {place}"
        digest = digest.called(request, at, "shell" if line else tool, about, runs=False)
        if _decoded(arguments.get("IsDaemon")) is True:
            digest = digest.with_memo(digest.memo._replace(servers=(*digest.memo.servers, request)))
        if tool == "ask_permission":
            subject = _argument(arguments, "Target") or _argument(arguments, "Reason")
            digest = digest.asked(NeedKind.APPROVAL, request, at, subject)
        if tool == "ask_question":
            # A long argument is cut short in the file, and is then not valid JSON.
            given = {"questions": _decoded(arguments.get("questions"))}
            asks = {"questions": read.optional(read.parts, given, "questions")}
            digest = digest.asked(NeedKind.QUESTION, request, at, read.questions(asks), asks)
        # With no workspace, Antigravity runs commands in a folder of its own.
        if folder and ".gemini" not in folder and (digest.project or folder).startswith(folder):
            digest = replace(digest, project=folder)
    return digest


def _argument(arguments: Record, name: str) -> str:
    return value if isinstance(value := _decoded(arguments.get(name)), str) else ""


def _decoded(argument: object) -> object:
    """Decodes an argument. Most arguments are JSON inside a string."""
    with suppress(NotUnderstoodError):
        return read.loads(argument)["value"] if isinstance(argument, str) else argument
    return argument


def _workspaces(contents: Contents, previous: Mapping[str, str] | None) -> Mapping[str, str]:
    """Reads each session's workspace from the CLI's list of prompts."""
    return read.latest_by_session(contents.text, previous, "conversationId", "workspace")


_WORKSPACES = Log("../history.jsonl", _workspaces)


def _read(evidence: Evidence[AgentDigest]) -> Session | None:
    if not (draft := draft_of(PROVIDER.name, evidence, detection_gaps=(_DETECTION_GAP,))):
        return None
    in_editor = any(root in PurePath(evidence.transcript).parts[-6:-5] for root in _EDITOR_ROOTS)
    client = Client.DESKTOP if in_editor else Client.TERMINAL
    project = (evidence.side_file(_WORKSPACES) or {}).get(evidence.id)
    return replace(draft, project=project or draft.project, client=client)


PROVIDER: Provider[AgentDigest] = Provider(
    name="antigravity",
    label="Antigravity",
    root=".gemini/antigravity-cli",
    other_roots=tuple(f".gemini/{root}" for root in _EDITOR_ROOTS),
    root_variable="",
    transcripts=Transcripts(
        "brain",
        re.compile(r"(?P<session>[^/]+)/\.system_generated/logs/transcript\.jsonl"),
        has_header=True,
        undated=True,
        of_header=Conversation.header_facts,
        subfolders=re.compile(r"[^/]+(?:/\.system_generated(?:/logs)?)?"),
        session_folders=re.compile(r"(?P<session>[^/]+)"),
    ),
    begin=begin,
    fold=fold,
    read=_read,
    spawned=lambda digest: digest.memo.subagents,
    side_files=(_WORKSPACES,),
    program=Program("agy", headless=frozenset({"-p", "--print"})),
    return_methods=ReturnMethods(
        lambda session: ("agy", f"--conversation={session}"),
        app=App("Antigravity", "com.google.antigravity", "antigravity"),
    ),
    is_reported=True,
)
