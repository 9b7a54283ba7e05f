"""pi. Each model message carries the reason that it stopped.

Observed in 1.10.0 and 0.73.1. The transcript is `sessions/<folder>/<time>_<id>.jsonl`, below
`~/.pi/agent`. The title is the session's name, or its first prompt.

- 1.10 marks a failure that it will retry. 0.73 does not, and retries only overloads, rate limits,
  server errors and lost connections, three times (reported). Such a failure alerts if it is the
  fourth in a row, or if no retry comes. Any other alerts at once, with or without an HTTP status.
- A full context is an error only if it is still full after compacting.
- A `!` command answers a need when it ends. A compaction, a new name or a new model does so if it
  comes more than 4 s after the turn. A compaction of 100,000 tokens or more is taken for pi's own
  for 3 minutes.
- An extension's dialog looks like a slow tool.
- `pi -p` looks like any other session, but exits within the delay. It alerts only if its process
  was not seen, as in a virtual machine.
"""

from __future__ import annotations

import re
from functools import partial

from yourturn.model import DetectionGap
from yourturn.providers import records as read
from yourturn.providers.contract import Provider, ReturnMethods, SessionSwitch, Transcripts
from yourturn.providers.conversation import Conversation, draft_of, fork_of
from yourturn.providers.failures import is_overflow, is_transient
from yourturn.providers.program import Program
from yourturn.providers.records import Record
from yourturn.structs import replace
from yourturn.terms import NeedKind
from yourturn.text import plain

AgentDigest = Conversation[int]  # The memo counts failures in a row.

_RETRIES = 3  # This is pi's default.
_RETRY_WITHIN = 5 * 60.0  # Seconds for pi's pause before a retry, and all of the next answer.
_COMMANDS = {"branch_summary", "label", "model_change", "session_info", "thinking_level_change"}
_BOOKKEEPING = {"custom", "custom_message", "usage"}
_OTHER_ROLES = {"branchSummary", "compactionSummary", "custom", "hookMessage", "system"}
# Nothing says whether pi, an extension or the person made an entry. The first two act at once.
_AUTOMATIC_WITHIN = 4.0  # Seconds.
_COMPACTION_TIMEOUT = 3 * 60.0  # Seconds that pi's own compaction may take.
_NEARLY_FULL = 100_000  # pi compacts by itself only with about this many tokens or more.
_EXTENSIONS = DetectionGap(
    "approval or question in an extension's dialog", effect="an extension's dialog will not alert"
)


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(0)


def fold(old: AgentDigest, record: Record) -> AgentDigest:
    match kind := read.string(record, "type"):
        case "session":
            project, at = read.string(record, "cwd"), read.timestamp(record)
            original = session_in(read.optional(read.string, record, "parentSession"))
            left = SessionSwitch(original, at) if original else None
            return replace(old, project=project, created_at=at, fork_of=left)
        case "session_info":
            old = replace(old, title=plain(read.string(record, "name")))
        case "compaction":
            full = read.number(record, "tokensBefore") >= _NEARLY_FULL
            return _command(
                old, read.timestamp(record), _COMPACTION_TIMEOUT if full else _AUTOMATIC_WITHIN
            )
        case "message":
            message = read.part(record, "message")
            return _message(old, read.string(record, "id"), message, read.timestamp(record))
        case "context_edit":  # A failure is taken out of the context when it is to be retried.
            failure = old.ending if old.ending and old.ending.kind is NeedKind.ERROR else None
            retried = failure and failure.turn == read.string(record, "targetId")
            return old.working(read.timestamp(record)) if retried else old
    if kind in _COMMANDS:
        return _command(old, read.timestamp(record), _AUTOMATIC_WITHIN)
    if kind not in _BOOKKEEPING:
        raise read.unknown(kind)
    return old


def session_in(path: str) -> str:
    """Returns the id in a transcript's path. A bare id is returned as it is."""
    return path.removesuffix(".jsonl").rpartition("_")[2]


def _command(old: AgentDigest, at: float, own_for: float) -> AgentDigest:
    return old.commanded(at) if at > old.active_at + own_for else old


def _message(old: AgentDigest, entry: str, message: Record, at: float) -> AgentDigest:
    role = read.string(message, "role")
    if role == "user":
        return old.prompted(at, read.words(message, "content")).with_memo(0)
    if role == "toolResult":
        request = read.optional(read.string, message, "toolCallId")
        return old.working(at).answered(request, succeeded=not message.get("isError"))
    # A command that ran during a turn is written after the turn, so its own time is used.
    if role == "bashExecution":
        return _command(old, read.number(message, "timestamp") / 1000 or at, 0)
    if role in _OTHER_ROLES:
        return old
    if role != "assistant":
        raise read.unknown(f"message {role}")
    calls = [part for part in read.parts(message, "content") if part.get("type") == "toolCall"]
    match reason := read.string(message, "stopReason"):
        case "aborted":
            return old.stopped(at)
        case "error":
            return _failed(old.with_memo(old.memo + 1), entry, message, at)
        case "stop" | "length" if not calls:
            return old.ended(
                NeedKind.FINISHED, entry, at, read.words(message, "content")
            ).with_memo(0)
        case "stop" | "length" | "toolUse" | "deferred" | "pending":
            new = replace(old.working(at), calls=()).with_memo(0)
            for call in calls:
                tool, arguments = str(call.get("name")), read.optional(read.part, call, "arguments")
                new = new.called(str(call.get("id")), at, tool, arguments, runs=True)
            return new
    raise read.unknown(f"stopReason {reason}")


def _failed(old: AgentDigest, entry: str, message: Record, at: float) -> AgentDigest:
    text = read.string(message, "errorMessage")
    if "durationMs" in message:
        # The releases that write `durationMs` also mark each retry, which then withdraws the error.
        final = True
    elif is_overflow(text):
        final = is_overflow(old.failure or "")  # pi compacts the context and tries once more.
        old = old.with_memo(0)
    else:
        # If pi retried a failure that did not look transient, it may retry this one too.
        was_retried = old.memo > 1 and not is_transient(old.failure or "")
        final = old.memo > _RETRIES or not (is_transient(text) or was_retried)
    return old.failed(entry, at, text, retries_within=0 if final else _RETRY_WITHIN)


PROVIDER: Provider[AgentDigest] = Provider(
    name="pi",
    label="pi",
    root=".pi/agent",
    root_variable="PI_CODING_AGENT_DIR",
    transcripts=Transcripts(
        "sessions",
        re.compile(r"(?:[^/]+/)?[\d-]{10}T[\d-]+Z_(?P<session>[^/]+)\.jsonl"),
        has_header=True,
        # A file that begins with a title is oh-my-pi's.
        is_foreign=lambda first, path: first.get("type") == "title",
        subfolders=re.compile(r"[^/]+"),
        variables={"PI_CODING_AGENT_SESSION_DIR": ""},
    ),
    begin=begin,
    fold=fold,
    read=partial(draft_of, "pi", detection_gaps=(_EXTENSIONS,)),
    fork_of=fork_of,
    program=Program(
        "pi",
        package="pi-coding-agent",
        headless=frozenset({"-p", "--print", "--export"}),
        server=frozenset({"--mode"}),
    ),
    # pi takes the next argument whatever that begins with, and does not know `--session=`.
    return_methods=ReturnMethods(lambda session: ("pi", "--session", session)),
)
