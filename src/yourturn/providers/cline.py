"""Cline CLI. A session is two documents: its state, which has no time, and its messages.

Observed in 3.0.76. The editor extension was not run. The files below `~/.cline/data` are:

- `sessions/<id>/<id>.json`: the state, with the status, the project, the title and a pid.
- `sessions/<id>/<id>.messages.json`: what the need is. Only its last MiB is read.
- `sessions/<id>/<id>.compaction.json`: the time of a `/compact`, which answers a need.
- `sessions/<id>/agent_<id>.messages.json`: a subagent.
- `logs/cline.log`: `session.started`, with the pid of the session's terminal.
- `logs/hub-daemon.log`: `session.detach`, which is `/clear` or an exit.

A session's files are rewritten in place. Until one is whole again, what it last said stands. A
state that was only touched or copied is dated by its messages, so that an old dialog stays quiet.

The status `pending` is an approval. If several calls are open, the card names none. `idle` is a
finished turn or an error if the model spoke last, and Esc otherwise. If the last message alone is
over 1 MiB, the state decides. The card then has no preview, and Esc looks like a finished turn.

The first run starts a hub. Later sessions live in it, and their state has its pid. The end of a
terminal answers a finished turn, but a running turn or a dialog goes on in the hub. A detach
answers a finished turn after 1 s, unless the session is opened again by then. No title is needed
for that. A resume in another terminal answers it too.

Reading begins in the last 256 KiB of each log, and only ids, pids and times are kept. A session
that the logs do not name is bound to a process by its folder.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from math import inf
from typing import NamedTuple

from yourturn.model import Session
from yourturn.providers import records as read
from yourturn.providers.contract import (
    Contents,
    Documents,
    Evidence,
    Log,
    Owner,
    Provider,
    ReturnMethods,
)
from yourturn.providers.conversation import Conversation, draft_of
from yourturn.providers.program import Program
from yourturn.providers.records import NotUnderstoodError, Record, Written
from yourturn.providers.titles import TitlePatterns
from yourturn.structs import replace
from yourturn.terms import Driver, NeedKind
from yourturn.text import plain


class Status(NamedTuple):
    name: str = ""  # The status, which is empty in the digest of any file but the state.
    pid: int = 0
    compacted_at: float = 0.0
    # When the state was written, or the messages if they are too long to read.
    written: Written = Written(0, 0)


class Attachment(NamedTuple):
    """What the hub's log says of a session's terminal."""

    client: str = ""  # The last client that opened the session or gave it a prompt.
    # The times of the last two detaches. A quick reattach cancels the later one.
    detached_at: tuple[float, ...] = ()


AgentDigest = Conversation[Status]
Starts = Mapping[str, tuple[Owner, ...]]
Attachments = Mapping[str, Attachment]

_STATUSES = {"running", "pending", "idle", "completed", "cancelled", "failed"}
_ATTACHING = ("session.create", "session.attach", "run.start")
# Seconds. To toggle auto-approve, 3.0 detaches and starts the same session again, 0.02 s later.
_REATTACH = 1.0
_MAX_OWNERS = 8
_RESULT_END = 100  # Characters.
_WRAPPER = re.compile(r"</?user_(?:input|command)\b[^>]*>")
# Matches the start of a message. A quote inside a string is escaped, so nothing there matches.
_MESSAGE = re.compile(r'\{\s*(?:"id":\s*"[^"]*",\s*)?"role":')
_MAX_FALSE_STARTS = 8  # A tool's arguments may look like messages.
# Seconds after a message within which its dialog opens. With several calls, each dialog waits for
# the one before.
_ASKS_WITHIN, _ASKS_NEXT_WITHIN = 60.0, 3600.0


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(Status(), parent=parent)


def _last_messages(end: str) -> Record:
    if not end.rstrip().endswith("}"):
        raise NotUnderstoodError("messages that are half written")
    starts = [found.start() for found in islice(_MESSAGE.finditer(end), _MAX_FALSE_STARTS)]
    for start in starts:
        with suppress(NotUnderstoodError):
            return read.document('{"messages": [' + end[start:])
    if starts:
        raise NotUnderstoodError("messages that are half written")
    return {"is_too_long": True}


def _records(document: Record) -> Iterator[Record]:
    """Yields a document's records. Of the messages, only the first and the last turn's matter."""
    if "source_message_count" in document:
        yield {"compaction": document}
        return
    if "is_too_long" in document:
        yield document
        return
    if "messages" not in document:
        yield {"state": document}
        return
    messages = read.parts(document, "messages")
    start = next((n for n in range(len(messages) - 1, 0, -1) if _is_prompt(messages[n])), 0)
    yield from (*messages[: min(start, 1)], *messages[start:])


def _is_prompt(message: Record) -> bool:
    """Whether a person wrote the message. Results, hooks and reminders have the role `user` too."""
    if message.get("role") != "user" or read.part(message, "metadata").get("userRunSpan") == 0:
        return False
    content = message.get("content")
    return isinstance(content, str) or not _blocks(message, "tool_result")


def _blocks(message: Record, kind: str) -> list[Record]:
    blocks = [] if isinstance(message.get("content"), str) else read.parts(message, "content")
    return [block for block in blocks if block.get("type") == kind]


def fold(old: AgentDigest, record: Record) -> AgentDigest:
    if state := read.part(record, "state"):
        return _state(old, state, read.written(record))
    if "is_too_long" in record:
        written = read.written(record)
        return replace(old, memo=Status(written=written), active_at=written.since)
    if compaction := read.part(record, "compaction"):
        return old.with_memo(Status(compacted_at=read.timestamp(compaction, "updated_at")))
    at, text = read.milliseconds(record, "ts"), read.words(record, "content")
    shown_as, name = read.part(record, "metadata").get("displayRole"), read.string(record, "id")
    match read.string(record, "role"):
        case "user" if _is_prompt(record):
            return old.prompted(at, _WRAPPER.sub("", text))
        case "user":
            return _results(old, record, at) if _blocks(record, "tool_result") else old
        case "assistant" if shown_as == "error":
            return old.ended(NeedKind.ERROR, name, at, text)
        case "assistant" if calls := _blocks(record, "tool_use"):
            return _calls(replace(old.working(at), calls=(), dialogs=()), calls, at)
        case "assistant":
            return old if shown_as else old.ended(NeedKind.FINISHED, name, at, text)
    raise read.unknown(f"message {record.get('role')}")


def _state(old: AgentDigest, state: Record, written: Written) -> AgentDigest:
    if (status := read.string(state, "status")) not in _STATUSES:
        raise read.unknown(f"status {status}")
    metadata = read.part(state, "metadata")
    return replace(
        old,
        memo=Status(status, int(read.number(state, "pid")), written=written),
        driver=Driver.PROGRAM if state.get("interactive") is False else Driver.PERSON,
        project=read.string(state, "cwd"),
        title=plain(read.string(metadata, "title")),
        version=read.version(read.part(metadata, "sessionHistoryOrigin"), "version"),
        active_at=written.since,
        closed=bool(state.get("ended_at")) and status not in ("running", "pending"),
    )


def _calls(digest: AgentDigest, calls: Sequence[Record], at: float) -> AgentDigest:
    for call in calls:
        name, tool = read.string(call, "id"), read.string(call, "name")
        arguments = read.optional(read.part, call, "input")
        if tool == "ask_question":
            question = read.string(arguments, "question")
            digest = digest.asked(NeedKind.QUESTION, name, at, question, arguments)
            continue
        if isinstance(lines := arguments.get("commands"), list):
            tool, arguments = "shell", {"command": "\n".join(map(str, lines))}
        digest = digest.called(name, at, tool, arguments, runs=True)
    return digest


def _results(old: AgentDigest, message: Record, at: float) -> AgentDigest:
    new = old.working(at)
    for result in _blocks(message, "tool_result"):
        if result.get("name") == "submit_and_exit" and not result.get("is_error"):
            model_text = read.optional(read.string, result, "content").partition(": ")[2]
            return old.ended(NeedKind.FINISHED, read.string(message, "id"), at, model_text)
        new = new.answered(read.string(result, "tool_use_id"), succeeded=_has_succeeded(result))
    return new


def _has_succeeded(result: Record) -> bool:
    """Whether a call worked. In 3.0 the editing tool reports failure only in its result's JSON."""
    content = result.get("content")
    has_failed = isinstance(content, str) and '"success":false' in content[-_RESULT_END:]
    return not (result.get("is_error") or has_failed)


def _by_state_alone(history: AgentDigest, state: AgentDigest) -> AgentDigest:
    """Reads the turn from the state alone, because the last message is too long to read.

    Nothing then tells Esc from an answer.
    """
    if state.memo.name == "running":
        return history.working(history.active_at)
    found_so = state.memo.written.with_file and history.memo.written.with_file
    history = replace(history, created_at=inf if found_so else 0)
    if state.memo.name == "pending":
        return history.working(history.active_at).called(
            str(state.active_at), 0, "", {}, runs=False
        )
    if state.memo.name == "cancelled":
        return history
    kind = NeedKind.ERROR if state.memo.name == "failed" else NeedKind.FINISHED
    return history.ended(kind, "", history.active_at, "")


def _join(files: Sequence[AgentDigest]) -> AgentDigest:
    """The messages say what the need is, and the state whether the agent has stopped for it."""
    state = next((each for each in files if each.memo.name), None)
    history = next(
        (each for each in files if each.active_at and each is not state), begin("", None)
    )
    if not state:  # A subagent has no state file.
        return (
            history if history.parent else replace(history, running=False, ending=None, dialogs=())
        )
    if history.memo.written.at:
        history = _by_state_alone(history, state)
    several = len(history.calls) > 1 or any(
        c.preview.startswith("spawn_agent") for _, c in history.calls
    )
    is_asking = history.dialogs or (history.calls and state.memo.name == "pending")
    is_late = state.active_at > history.active_at + (_ASKS_NEXT_WITHIN if several else _ASKS_WITHIN)
    # The state file was only touched or copied.
    if is_asking and is_late and state.memo.written.with_file:
        state = replace(state, active_at=history.active_at)
    digest = replace(
        history,
        memo=state.memo,
        driver=state.driver,
        project=state.project,
        title=state.title,
        version=state.version,
        active_at=history.active_at or state.active_at,
    )
    if state.memo.name not in ("running", "pending"):
        over = digest if digest.ending else digest.stopped(digest.active_at)
        # Cline's own compactions come during a turn, so a later one is the person's.
        compacted_at = max(each.memo.compacted_at for each in files)
        over = over.commanded(compacted_at) if compacted_at > over.active_at else over
        return replace(over, closed=state.closed)
    at = max(digest.active_at, state.active_at)
    if not history.running or not (
        history.calls or history.dialogs or history.active_at > state.active_at
    ):
        # A prompt is written only with its first reply.
        digest = digest.prompted(state.active_at, "")
    if state.memo.name == "pending" and digest.calls:
        name, call = digest.calls[0]
        # With several calls, or a subagent's, nothing says which one waits, or when the next dialog
        # opens.
        if several:
            # Between two dialogs, the state may say `running` too briefly to be seen.
            again = state.memo.written.at
            asked_at = again if at < again < at + _ASKS_NEXT_WITHIN else state.active_at
            asking = digest.asked(NeedKind.APPROVAL, f"{name} {asked_at}", max(at, asked_at), "")
            return replace(asking, active_at=at)
        return digest.asked_to_allow(name, at, call)
    return digest.working(at)


def _starts(contents: Contents, previous: Starts | None) -> Starts:
    """The processes that have opened each session, and when each first did."""
    found = dict(previous or {})
    for line in read.json_lines(contents.text, containing='"session.started"'):
        with suppress(NotUnderstoodError):
            session = read.string(read.part(line, "properties"), "sessionId")
            pid, at = int(read.number(line, "pid")), read.timestamp(line, "time")
            is_known = any(owner.pid == pid for owner in found.get(session, ()))
            if line.get("event") == "session.started" and not is_known:
                owner = Owner(pid, named_at=at, is_sure=False)  # It may be a container's pid.
                found[session] = (*found.pop(session, ()), owner)[-_MAX_OWNERS:]
    return read.newest(found)


def _attachments(contents: Contents, previous: Attachments | None) -> Attachments:
    found = dict(previous or {})
    text = re.sub(r"(?m)^\[hub\] ", "", contents.text)
    for line in read.json_lines(text, containing='"sessionId"'):
        with suppress(NotUnderstoodError):
            if (command := read.string(line, "command")) in (*_ATTACHING, "session.detach"):
                session, at = read.string(line, "sessionId"), read.timestamp(line, "ts")
                client, old = read.string(line, "clientId"), found.pop(session, Attachment())
                if command in _ATTACHING:
                    kept = tuple(each for each in old.detached_at if each + _REATTACH < at)
                    found[session] = Attachment(client, kept)
                elif line.get("message") == "command.start" and old.client in ("", client):
                    found[session] = old._replace(detached_at=(*old.detached_at[-1:], at))
                # This line is the end of the same command, or comes from a client that only
                # watched.
                else:
                    found[session] = old
    return read.newest(found)


_STARTS = Log("../logs/cline.log", _starts)
_HUB = Log("../logs/hub-daemon.log", _attachments)


def _started_by(evidence: Evidence[AgentDigest]) -> tuple[Owner, ...]:
    return (evidence.side_file(_STARTS) or {}).get(evidence.id, ())


def _detached_at(evidence: Evidence[AgentDigest]) -> tuple[float, ...]:
    return (evidence.side_file(_HUB) or {}).get(evidence.id, Attachment()).detached_at


def _owners(evidence: Evidence[AgentDigest]) -> list[Owner]:
    """Returns the session's possible processes.

    In 3.0 the state's pid is the hub's, if there is one, and a resume does not update it.
    """
    logged, pid = _started_by(evidence), evidence.digest.memo.pid
    is_logged = any(owner.pid == pid for owner in logged)
    return [*logged] if is_logged else [*logged, Owner(pid, is_sure=False)]


def _read(evidence: Evidence[AgentDigest]) -> Session | None:
    if evidence.digest.driver is Driver.PERSON:  # A headless run detaches by itself.
        left = (at for at in _detached_at(evidence) if at + _REATTACH <= evidence.now)
        resumed = (owner.named_at for owner in _started_by(evidence)[1:])
        evidence = replace(evidence, left_at=max([evidence.left_at, *left, *resumed]))
    return draft_of(PROVIDER.name, evidence, names_sessions=False)


PROVIDER: Provider[AgentDigest] = Provider(
    name="cline",
    label="Cline CLI",
    root=".cline",
    root_variable="CLINE_DIR",
    transcripts=Documents(
        "data/sessions",
        # A session's files bear its folder's name, and any other messages there are a subagent's.
        re.compile(
            r"(?:(?P<own>[^/]+)/(?=(?P=own)\.)|(?P<parent>[^/]+)/(?=[^/.]+\.messages\.))"
            r"(?P<session>[^/.]+)(?:\.messages|\.compaction)?\.json"
        ),
        subfolders=re.compile(r"[^/]+"),
        variables={"CLINE_DATA_DIR": "sessions", "CLINE_SESSION_DATA_DIR": ""},
        records=_records,
        abridge={".messages.json": _last_messages},
        undated=True,
        join=_join,
        session_folders=re.compile(r"(?P<session>[^/]+)"),
    ),
    begin=begin,
    fold=fold,
    read=_read,
    due_at=lambda evidence: max(_detached_at(evidence), default=0) + _REATTACH,
    side_files=(_STARTS, _HUB),
    program=Program(
        "cline",
        headless=frozenset({"--json"}),
        server=frozenset({"--acp"}),
        daemon=frozenset({"--cline-hub-daemon", "hub"}),
        takes_folder=frozenset({"-c", "--cwd"}),
    ),
    owners=_owners,
    titles=TitlePatterns(session="^> ", no_session="^Cline$"),
    return_methods=ReturnMethods(lambda session: ("cline", f"--id={session}")),
)
