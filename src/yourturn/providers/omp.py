"""oh-my-pi. Its transcript is pi's, with titles, questions, subagents and an exit added.

Observed in 18.2.3. The transcript is `sessions/<folder>/<time>_<id>.jsonl`, below `~/.omp/agent`. A
title on its first line tells it from pi's in a folder that they share.

- Only the terminal's title shows an approval, and it stays until the allowed tool has ended. So
  that card also goes once the person has seen it.
- A failure of a kind that is retried alerts once the agent says that it has given up, or falls
  silent. A used-up quota alerts at once, and the card goes again if another account takes over.
- A subagent's file lies in a folder named after its parent's. The parent is not finished until the
  subagent has reported back.
- A session with no title that exits within half a second of its answer is `omp -p`, and so is
  headless.
- `terminal-sessions/<terminal>` names the session that a terminal shows, and so its process. `/new`
  answers the session that was left.
"""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import NamedTuple

from yourturn.model import DetectionGap, Session
from yourturn.providers import failures, pi
from yourturn.providers import records as read
from yourturn.providers.contract import (
    Contents,
    Evidence,
    Owner,
    Provider,
    ReturnMethods,
    SideFile,
    Transcripts,
)
from yourturn.providers.conversation import Conversation, draft_of, fork_of, is_closed
from yourturn.providers.pi import AgentDigest
from yourturn.providers.program import Program
from yourturn.providers.records import Record
from yourturn.providers.titles import HOOK, TitlePatterns
from yourturn.structs import replace
from yourturn.terms import Driver, NeedKind
from yourturn.text import plain

_BOOKKEEPING = {"credential_pin", "mode_change", "model_usage", "session_init", "ttsr_injection"}
_COMMANDS = {"reset_boundary", "service_tier_change"}
# The bits of `errorId` after which oh-my-pi tries again: transient faults, limits and a full
# context.
_RETRIED = 0x00FB_2000
_USED_UP = 0x0008_0000  # The bit for a used-up quota, whose wait is usually too long for a retry.
# Seconds after a failure in which a change of model is an automatic fallback.
_FALLS_BACK_WITHIN = 2.0
_GOES_ON_WITHIN = 5 * 60.0  # Seconds.
_HEADLESS_EXIT = 0.5  # Seconds from an answer to the exit, which is quicker than any person.
_APPROVALS = DetectionGap("approval, which looks like a slow tool", HOOK, is_in_title=True)
_MAX_SHOWN = 8


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(0, parent=parent)


def fold(old: AgentDigest, record: Record) -> AgentDigest:
    kind = read.string(record, "type")
    match kind, read.string(record, "customType"):
        case ("title" | "title_change", _):
            named = replace(old, title=plain(read.string(record, "title")))
            by_person = kind == "title_change" and record.get("source") == "user"
            return named.commanded(read.timestamp(record)) if by_person else named
        case ("custom", "session_exit"):
            headless = not old.title and read.timestamp(record) < old.active_at + _HEADLESS_EXIT
            return replace(old, closed=True, driver=Driver.PROGRAM if headless else old.driver)
        case ("custom_message", "async-result"):
            return _reported(old, read.part(record, "details")).working(read.timestamp(record))
        # A skill's prompt is written like this.
        case ("custom_message", _) if record.get("attribution") == "user":
            return old.prompted(read.timestamp(record), "")
        case ("model_change", _) if old.failure and _is_at_once(old, record):
            return replace(old, retries_within=_GOES_ON_WITHIN)
        case ("message", _):
            return _message(old, record, read.part(record, "message"), read.timestamp(record))
    if kind in _COMMANDS:
        return old.commanded(read.timestamp(record))
    return old if kind in _BOOKKEEPING else pi.fold(old, record)


def _is_at_once(old: AgentDigest, record: Record) -> bool:
    return read.timestamp(record) < old.active_at + _FALLS_BACK_WITHIN


def _message(old: AgentDigest, record: Record, message: Record, at: float) -> AgentDigest:
    match read.string(message, "role"):
        case "user" if message.get("attribution") == "agent" and not old.parent:
            return old.working(at)
        case "user":
            return replace(pi.fold(old, record), driver=Driver.PERSON)
        case "developer":  # This is a reminder, which usually sends the agent back to work.
            return replace(old, retries_within=_GOES_ON_WITHIN) if old.ending else old
        case "fileMention":
            return old
        case "pythonExecution":
            return old.commanded(at)
        case "toolResult":
            return _result(pi.fold(old, record), read.string(record, "id"), message, at)
        case "assistant" if message.get("stopReason") == "error":
            text = read.string(message, "errorMessage").partition("\nraw-http-request=")[0]
            retried = int(read.number(message, "errorId")) & _RETRIED
            retried &= ~_USED_UP if failures.is_limit(text) else _RETRIED
            wait = _GOES_ON_WITHIN if retried and not text.startswith("Retry budget") else 0
            return old.failed(read.string(record, "id"), at, text, retries_within=wait)
    new = pi.fold(old, record)
    for call in read.parts(message, "content") if new.running else ():
        if (call.get("type"), call.get("name")) == ("toolCall", "ask"):
            asks = read.part(call, "arguments")
            new = new.asked(
                NeedKind.QUESTION, read.string(call, "id"), at, read.questions(asks), asks
            )
    return new


def _result(old: AgentDigest, entry: str, message: Record, at: float) -> AgentDigest:
    details = read.optional(read.part, message, "details")
    if old.parent and message.get("toolName") == "yield" and not message.get("isError"):
        return old.ended(NeedKind.FINISHED, entry, at, "")
    job = read.optional(read.part, details, "async")
    if (job.get("type"), job.get("state")) != ("task", "running"):
        return _reported(old, details)
    tasks = {read.string(task, "id") for task in read.parts(details, "progress")}
    return replace(old, background=old.background | (tasks or {read.string(job, "jobId")}))


def _reported(old: AgentDigest, details: Record) -> AgentDigest:
    jobs = read.optional(read.parts, details, "jobs")
    over = {
        str(job.get("jobId") or job.get("id")) for job in jobs if job.get("status") != "running"
    }
    return replace(old, background=old.background - over)


class _TerminalUse(NamedTuple):
    """A session's use of a terminal, and when the terminal left it for another."""

    owner: Owner
    left_at: float = 0.0


def _shown(
    contents: Contents, previous: Mapping[str, _TerminalUse] | None
) -> Mapping[str, _TerminalUse]:
    """Parses a terminal's file, named like `pts-11`, whose second line is a transcript's path."""
    path = "".join(contents.text.splitlines()[1:2])
    if not path.endswith(".jsonl"):
        return previous or {}
    at, tty = contents.written_at, f"/dev/{contents.name.replace('-', '/')}"
    earlier = list((previous or {}).items())[-_MAX_SHOWN:]
    left = {session: each._replace(left_at=each.left_at or at) for session, each in earlier}
    return left | {pi.session_in(path): _TerminalUse(Owner(tty=tty, named_at=at))}


_TERMINALS = SideFile("{root}/terminal-sessions/*", _shown, watched=True)


def _terminals(evidence: Evidence[AgentDigest]) -> list[_TerminalUse]:
    return [
        each[evidence.id] for each in evidence.side_file_values(_TERMINALS) if evidence.id in each
    ]


def _read(evidence: Evidence[AgentDigest]) -> Session | None:
    left_at = max([evidence.left_at, *(each.left_at for each in _terminals(evidence))])
    return draft_of(PROVIDER.name, replace(evidence, left_at=left_at), detection_gaps=(_APPROVALS,))


PROVIDER: Provider[AgentDigest] = Provider(
    name="omp",
    label="oh-my-pi",
    root=".omp/agent",
    root_variable="PI_CODING_AGENT_DIR",
    transcripts=Transcripts(
        "sessions",
        re.compile(
            r"(?:[^/]+/)?[\d-]{10}T[\d-]+Z_(?P<session>(?:(?P<parent>[^/]+)/(?:[^/]+/)*)?[^/]+)\.jsonl"
        ),
        has_header=True,
        header_records=2,
        variables={"PI_CONFIG_DIR": "agent/sessions", "XDG_DATA_HOME": "omp/sessions"},
        # pi uses the same variable, so the folder that it names may hold the files of both.
        is_foreign=lambda first, path: (
            first.get("type") != "title" and ".omp" not in PurePath(path).parts
        ),
        subagent_folders=re.compile(r"(?:[^/]+/)?[\d-]{10}T[\d-]+Z_(?P<session>[^/]+)"),
    ),
    begin=begin,
    fold=fold,
    read=_read,
    fork_of=fork_of,
    side_files=(_TERMINALS,),
    program=Program(
        "omp",
        headless=frozenset({"-p", "--print", "--export"}),
        server=frozenset({"--mode", "acp"}),
    ),
    owners=lambda evidence: (each.owner for each in _terminals(evidence) if not each.left_at),
    has_exited=is_closed,
    # As in 18.2.
    titles=TitlePatterns(
        dialog="^π !",
        working="^π [⠀-⣿]",
        idle="^π >",
        misses_answers=True,
        turned_off_by="`tui.titleState` is off",
    ),
    return_methods=ReturnMethods(lambda session: ("omp", f"--resume={session}")),
)
