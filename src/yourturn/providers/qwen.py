"""Qwen Code. The transcript says whose turn it is; the registry, only that a process runs.

Observed in 0.24.4. The files below `~/.qwen` are:

- `projects/<folder>/chats/<id>.jsonl`: the transcript, with telemetry that holds the errors.
- `projects/<folder>/chats/<id>.runtime.json`: a session with neither this nor an entry is headless.
- `projects/<folder>/subagents/<id>/agent-<id>.jsonl`: a subagent.
- `tmp/<hash of the project>/logs.json`: what was typed, which alone shows a `!` command.
- `sessions/<pid>.json`: the registry entry. The `ipcToken` in it is never kept.

On disk, a command that waits for approval looks exactly like a slow one, and only the terminal's
title tells. Plans are reported, and so is the subtype `cron` for a timer's prompt.

- An answer cut off by Esc differs from a whole one only by its missing usage and telemetry.
- A failure that will be retried is recorded just like the last. A refusal alerts at once, a server
  error or a lost connection at its seventh attempt (reported), and a full context at its second. A
  rate limit alerts once the retries have fallen silent, and so does a retry that Esc ended.
- An entry of the kind `headless` belongs to a program that hosts the agent. Its session alerts if
  that is a known editor, or Qwen Code's own extension or app, which pass `--channel` (reported).
- A turn that began a background agent is not finished until that agent has reported back.
"""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from typing import NamedTuple

from yourturn.model import DetectionGap, Process, Session
from yourturn.providers import input_log
from yourturn.providers import records as read
from yourturn.providers.contract import (
    Contents,
    Entry,
    Evidence,
    Provider,
    Registry,
    ReturnMethods,
    SideFile,
    Transcripts,
    has_removed_claim,
)
from yourturn.providers.conversation import Conversation, Details, draft_of
from yourturn.providers.failures import is_overflow, is_transient
from yourturn.providers.program import Program
from yourturn.providers.records import NotUnderstoodError, Record
from yourturn.providers.titles import KNOWN_HOOK, TitlePatterns
from yourturn.structs import replace
from yourturn.terms import Driver, NeedKind
from yourturn.text import plain


class Request(NamedTuple):
    whole: bool = False  # True if the model's latest response arrived whole.
    failures: int = 0  # Failures in a row, not counting rate limits.
    overflowed: bool = False  # True if the context was full, and has been compacted.


AgentDigest = Conversation[Request]

_FIRST_WITH_REGISTRY = (0, 24, 4)
_DIALOGS = {"ask_user_question": NeedKind.QUESTION, "exit_plan_mode": NeedKind.APPROVAL}
# A request's id has this in it, unless a subagent or a side job made the request.
_OWN_PROMPT = "########"
_ATTEMPTS = 7  # The attempts for any failure but a rate limit, which is retried for much longer.
_RATE_LIMITS = (429, 503, 529)
_RETRY_WITHIN = 6 * 60.0  # Seconds: the longest pause before a retry, plus a minute.
_TYPED_TO_SENT = 2.0  # Seconds, at most, from Enter to the record of a prompt.
_BOOKKEEPING = re.compile(
    r"(agent|goal|managed_session|session)_\w+|(attribution|file_history)_snapshot|at_command"
    r"|background_task_completed|branch_checkpoint|chat_compression|notification|omni_recall"
    r"|parent_session|realtime_message|turn_result|user_text_elements"
)
_APPROVALS = DetectionGap("approval", KNOWN_HOOK, hook="settings.json", is_in_title=True)


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(Request(), parent)


def fold(old: AgentDigest, record: Record) -> AgentDigest:
    kind, at = read.string(record, "type"), read.timestamp(record)
    project, version = read.string(record, "cwd"), read.version(record, "version")
    old = replace(old, project=old.project or project, version=version or old.version)
    match kind:
        case "user":
            new = _input(old, record, at).with_memo(Request())
        case "assistant":
            new = _output(old, record, at).with_memo(Request())
        case "tool_result":
            new = _result(old, read.part(record, "toolCallResult"), at)
        case "system":
            new = _system(old, record, at)
        case _:
            raise read.unknown(kind)
    copied = "forkedFrom" in record and new.active_at == at
    return new.stopped(at) if copied else new


def _input(old: AgentDigest, record: Record, at: float) -> AgentDigest:
    text = read.words(read.part(record, "message"), "parts")
    if read.string(record, "subtype") == "mid_turn_user_message":
        shown = read.optional(read.part, record, "systemPayload").get("displayText")
        return old.steered(at, shown if isinstance(shown, str) else text)
    if read.string(record, "subtype") == "cron":
        return old.timer_prompted(at)
    if read.string(record, "provenance") in ("", "real_user"):
        shown = read.string(read.part(record, "systemPayload"), "displayText")
        return old.prompted(at, shown or text)
    # A notification names the call that began its background agent.
    background = frozenset(call for call in old.background if f">{call}<" not in text)
    return replace(old.working(at), background=background)


def _output(old: AgentDigest, record: Record, at: float) -> AgentDigest:
    message = read.part(record, "message")
    calls = [read.part(part, "functionCall") for part in read.parts(message, "parts")]
    if not any(calls):
        if not old.memo.whole and not read.part(record, "usageMetadata"):
            return old.stopped(at)  # Esc cut the answer off.
        text = read.words(message, "parts")
        return old.ended(NeedKind.FINISHED, read.string(record, "uuid"), at, text)
    new = old.working(at)
    for call in filter(None, calls):
        request, tool = read.string(call, "id"), read.string(call, "name")
        arguments = read.optional(read.part, call, "args")
        if kind := _DIALOGS.get(tool):
            preview = read.questions(arguments) or read.string(arguments, "plan")
            new = new.asked(kind, request, at, preview, arguments)
        elif tool == "propose_goal":  # In 0.24 no rule or approval mode can skip its dialog.
            goal = read.optional(read.string, arguments, "objective")
            new = new.asked(NeedKind.APPROVAL, request, at, f"Goal: {goal}" if goal else tool)
        else:
            new = new.called(request, at, tool, arguments, runs=False)
    return new


def _result(old: AgentDigest, result: Record, at: float) -> AgentDigest:
    if read.string(result, "status") == "cancelled":
        return old.stopped(at)
    call, shown = read.string(result, "callId"), result.get("resultDisplay")
    new = old.answered(call, succeeded=result.get("status") == "success").working(at)
    detached = isinstance(shown, dict) and shown.get("status") == "background"
    return replace(new, background=new.background | {call}) if detached else new


def _system(old: AgentDigest, record: Record, at: float) -> AgentDigest:
    match subtype := read.string(record, "subtype"):
        case "custom_title":
            title = read.string(read.part(record, "systemPayload"), "customTitle")
            return replace(old, title=plain(title))
        case "rewind":
            return old.stopped(at)
        case "slash_command":
            return old.commanded(at)
        case "ui_telemetry":
            event = read.part(read.part(record, "systemPayload"), "uiEvent")
            own = _OWN_PROMPT in read.string(event, "prompt_id") and not event.get("subagent_name")
            return _telemetry(old, read.string(record, "uuid"), event, at) if own else old
    if not _BOOKKEEPING.fullmatch(subtype):
        raise read.unknown(f"system {subtype}")
    return old


def _telemetry(old: AgentDigest, turn: str, event: Record, at: float) -> AgentDigest:
    at_work = old.running or old.retries_within
    match read.string(event, "event.name"):
        case "qwen-code.api_response" if at_work:
            return (old if old.running else old.working(at)).with_memo(Request(whole=True))
        # This event comes as soon as the call ends, while its result waits for the other calls.
        case "qwen-code.tool_call":
            return old.answered(read.string(event, "call_id"))
        case "qwen-code.api_error" if at_work or old.failure is not None:
            message = read.string(event, "error_message")
            retried, memo = _will_retry(old.memo, int(read.number(event, "status_code")), message)
            failed = old.failed(turn, at, message, retries_within=_RETRY_WITHIN * retried)
            return failed.with_memo(memo)
    return old


def _will_retry(before: Request, status: int, message: str) -> tuple[bool, Request]:
    """Predicts whether a failure will be retried, which its record does not say."""
    if status in _RATE_LIMITS:
        return True, before._replace(whole=False)
    if is_overflow(f"{status} {message}" if status else message):
        return not before.overflowed, Request(overflowed=True)
    failures = before.failures + 1
    transient = status >= 500 or status in (408, 409) if status else is_transient(message)
    retried = failures < _ATTEMPTS and (transient or (not status and failures > 1))
    return retried, before._replace(whole=False, failures=failures)


def _entry(record: Record, previous: Entry | None) -> Entry:
    """Parses a registry entry. The file also holds a token for a socket, which is never kept."""
    session, pid = read.string(record, "sessionId"), int(read.number(record, "pid"))
    if not session or not pid:
        raise NotUnderstoodError("a registry entry names no session or no process")
    boot, _, ticks = read.string(record, "procStart").rpartition(":")
    domain = f"linux:{boot}:pid:[{int(read.number(record, 'pidNs'))}]" if boot else ""
    started = read.number(record, "startedAt") / 1000
    driver = Driver.PROGRAM if record.get("kind") == "headless" else Driver.PERSON
    process = Process(pid, ticks, domain, started or None)
    return Entry(session, process, driver=driver, since=started)


def _attended(contents: Contents, previous: Details | None) -> Details:
    project = previous.project if previous else ""
    # The file's existence is what shows a person, so its content may be unreadable.
    with suppress(NotUnderstoodError):
        project = read.string(read.document(contents.text), "work_dir") or project
    return Details(project, driver=Driver.PERSON)


def _typed_path(evidence: Evidence[AgentDigest]) -> str:
    project = (evidence.side_file(_RUNTIME) or Details()).project
    # On Windows, Qwen Code hashes the path in lower case.
    project = project.lower() if project[1:2] == ":" else project
    name = hashlib.sha256(project.encode(errors="replace")).hexdigest()
    return project and f"../tmp/{name}/logs.json"


_RUNTIME = SideFile("{folder}/chats/{session}.runtime.json", _attended)
_TYPED = SideFile(_typed_path, input_log.parse, end_only=True)


def _was_taken_back(digest: AgentDigest, removed: input_log.InputLine, session: str) -> bool:
    """Detects Esc before the first byte, which in 0.24 only removes the prompt from `logs.json`."""
    is_unanswered = digest.running and digest.active_at == digest.prompted_at
    is_its_prompt = abs(digest.prompted_at - removed.at) < _TYPED_TO_SENT
    return is_unanswered and is_its_prompt and removed.terminal == session


def _read(evidence: Evidence[AgentDigest]) -> Session | None:
    lines = evidence.side_file(_TYPED)
    digest = input_log.after(evidence.digest, lines.latest if lines else (), evidence.id)
    if lines and lines.removed and _was_taken_back(digest, lines.removed, evidence.id):
        digest = digest.stopped(digest.active_at)
    evidence = replace(evidence, digest=digest)
    registers = read.release(evidence.digest.version) >= _FIRST_WITH_REGISTRY
    entry = evidence.claim.entry if evidence.claim else None
    # `qwen -p` leaves neither an entry nor a `.runtime.json`.
    if entry.driver is Driver.PROGRAM if entry else registers:
        evidence = replace(evidence, digest=replace(evidence.digest, driver=Driver.PROGRAM))
    details = evidence.side_file(_RUNTIME)
    return draft_of(
        PROVIDER.name, evidence, details, writes_claims=registers, detection_gaps=(_APPROVALS,)
    )


PROVIDER: Provider[AgentDigest] = Provider(
    name="qwen",
    label="Qwen Code",
    root=".qwen",
    root_variable="QWEN_HOME",
    transcripts=Transcripts(
        "projects",
        re.compile(
            r"(?P<folder>[^/]+)/(?:chats/|subagents/(?P<parent>[^/]+)/agent-)"
            r"(?P<session>[^/.]+)\.jsonl"
        ),
        subfolders=re.compile(r"[^/]+(?:/chats|/subagents(?:/[^/]+)?)?"),
        variables={"QWEN_RUNTIME_DIR": "projects"},
        subagent_folders=re.compile(r"[^/]+/subagents/(?P<session>[^/]+)"),
    ),
    claims=Registry("sessions", re.compile(r"\d+(?:-[0-9a-f]{8})?\.json"), _entry),
    begin=begin,
    fold=fold,
    read=_read,
    side_files=(_RUNTIME, _TYPED),
    program=Program(
        "qwen",
        package="qwen-code",
        child_variables=frozenset({"QWEN_CODE"}),
        headless=frozenset({"-p", "-yp", "--prompt"}),
        server=frozenset({"--acp", "--experimental-acp", "serve"}),
    ),
    has_exited=has_removed_claim,
    # As in 0.24.
    titles=TitlePatterns(
        dialog="^✳",
        working="^[◐◓◑◒]",
        idle="^Qwen - ",
        turned_off_by="`showStatusInTitle` is off or `hideWindowTitle` is on",
        fallback_hooks=(
            ("PermissionRequest", "--session $QWEN_CODE_SESSION_ID --state approval"),
            ("PreToolUse", "--session $QWEN_CODE_SESSION_ID --state working"),
        ),
    ),
    return_methods=ReturnMethods(lambda session: ("qwen", f"--resume={session}")),
)
