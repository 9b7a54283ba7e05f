"""Cline CLI. A session is its state, which has no time, and its messages, each a document."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from yourturn.providers import records as read
from yourturn.providers.contract import Documents, Owner, Provider, WayBack
from yourturn.providers.conversation import Conversation, draft_of
from yourturn.providers.program import Program
from yourturn.providers.records import Record
from yourturn.providers.titles import Titles
from yourturn.structs import replace
from yourturn.terms import Driver, NeedKind
from yourturn.text import plain


class Status(NamedTuple):
    name: str = ""  # Only the state has one.
    pid: int = 0
    compacted_at: float = 0.0


Talk = Conversation[Status]

_STATUSES = {"running", "pending", "idle", "completed", "cancelled", "failed"}
_WRAPPER = re.compile(r"</?user_(?:input|command)\b[^>]*>")


def begin(session: str, parent: str | None) -> Talk:
    return Conversation(Status(), parent=parent)


def _records(document: Record) -> Iterator[Record]:
    """Of all the messages, only the first and the last turn's are worth folding."""
    if "source_message_count" in document:
        yield {"compaction": document}
        return
    if "messages" not in document:
        yield {"state": document}
        return
    messages = read.parts(document, "messages")
    start = next((n for n in range(len(messages) - 1, 0, -1) if _is_prompt(messages[n])), 0)
    yield from (*messages[: min(start, 1)], *messages[start:])


def _is_prompt(message: Record) -> bool:
    """Results, hooks and reminders speak as the user too."""
    if message.get("role") != "user" or read.part(message, "metadata").get("userRunSpan") == 0:
        return False
    content = message.get("content")
    return isinstance(content, str) or not _blocks(message, "tool_result")


def _blocks(message: Record, kind: str) -> list[Record]:
    blocks = [] if isinstance(message.get("content"), str) else read.parts(message, "content")
    return [block for block in blocks if block.get("type") == kind]


def fold(old: Talk, record: Record) -> Talk:
    if state := read.part(record, "state"):
        return _state(old, state, read.written(record).at)
    if compaction := read.part(record, "compaction"):
        return old.noting(Status(compacted_at=read.timestamp(compaction, "updated_at")))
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


def _state(old: Talk, state: Record, at: float) -> Talk:
    if (status := read.string(state, "status")) not in _STATUSES:
        raise read.unknown(f"status {status}")
    metadata = read.part(state, "metadata")
    return replace(
        old,
        memo=Status(status, int(read.number(state, "pid"))),
        driver=Driver.PROGRAM if state.get("interactive") is False else Driver.PERSON,
        project=read.string(state, "cwd"),
        title=plain(read.string(metadata, "title")),
        version=read.version(read.part(metadata, "sessionHistoryOrigin"), "version"),
        active_at=at,
        closed=bool(state.get("ended_at")) and status not in ("running", "pending"),
    )


def _calls(talk: Talk, calls: Sequence[Record], at: float) -> Talk:
    for call in calls:
        name, tool = read.string(call, "id"), read.string(call, "name")
        arguments = read.optional(read.part, call, "input")
        if tool == "ask_question":
            question = read.string(arguments, "question")
            talk = talk.asked(NeedKind.QUESTION, name, at, question, arguments)
            continue
        if isinstance(lines := arguments.get("commands"), list):
            tool, arguments = "shell", {"command": "\n".join(map(str, lines))}
        talk = talk.called(name, at, tool, arguments, runs=True)
    return talk


def _results(old: Talk, message: Record, at: float) -> Talk:
    new = old.working(at)
    for result in _blocks(message, "tool_result"):
        if result.get("name") == "submit_and_exit" and not result.get("is_error"):
            said = read.optional(read.string, result, "content").partition(": ")[2]
            return old.ended(NeedKind.FINISHED, read.string(message, "id"), at, said)
        new = new.answered(read.string(result, "tool_use_id"))
    return new


def _join(files: Sequence[Talk]) -> Talk:
    """The messages say what the need is, and the state whether the agent has stopped for it."""
    state = next((each for each in files if each.memo.name), None)
    said = next((each for each in files if each.active_at and each is not state), begin("", None))
    if not state:  # A subagent has none.
        return said if said.parent else replace(said, running=False, ending=None, dialogs=())
    talk = replace(
        said,
        memo=state.memo,
        driver=state.driver,
        project=state.project,
        title=state.title,
        version=state.version,
        active_at=said.active_at or state.active_at,
    )
    if state.memo.name not in ("running", "pending"):
        over = talk if talk.ending else talk.stopped(talk.active_at)
        compacted_at = max(each.memo.compacted_at for each in files)  # It does so itself in a turn.
        over = over.commanded(compacted_at) if compacted_at > over.active_at else over
        return replace(over, closed=state.closed)
    at = max(talk.active_at, state.active_at)
    if not said.running or not (said.calls or said.dialogs or said.active_at > state.active_at):
        talk = talk.prompted(state.active_at, "")  # A prompt is written only with its first reply.
    if state.memo.name == "pending" and talk.calls:
        (name, call), *others = talk.calls
        # Of several calls, or a subagent's, nothing says which waits, nor that it is another.
        if others or call.preview.startswith("spawn_agent"):
            return talk.asked(NeedKind.APPROVAL, f"{name} {state.active_at}", at, "")
        return talk.asked(NeedKind.APPROVAL, name, at, call.preview)
    return talk.working(at)


PROVIDER: Provider[Talk] = Provider(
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
        undated=True,
        join=_join,
    ),
    begin=begin,
    fold=fold,
    read=partial(draft_of, "cline", names_sessions=False),
    program=Program(
        "cline",
        headless=frozenset({"--json"}),
        server=frozenset({"--acp"}),
        daemon=frozenset({"--cline-hub-daemon", "hub"}),
        takes_folder=frozenset({"-c", "--cwd"}),
    ),
    # In 3.0 the pid is the hub's, if there is one, and a resume leaves it as it was.
    owners=lambda evidence: [Owner(evidence.digest.memo.pid, is_sure=False)],
    titles=Titles(session="^> ", no_session="^Cline$"),
    way_back=WayBack(lambda session: ("cline", f"--id={session}")),
)
