"""Cursor's editor and CLI. A line marks each turn's end, but none has a time, an id or a result.

Neither was run, so all of this is reported by public readers, among them momhq/mom#140 (paths),
caura-ai/caura#612 (lines), tuo-lei/vibe-replay#577 (`turn_ended`) and cristicretu/diri#156
(titles). The transcript is `projects/<folder>/agent-transcripts/<id>/<id>.jsonl`. Subagents are in
`subagents/` beside it, or in folders of their own like any chat.

- A line is dated by its file, and an ending is known by its place there. A file that is rewritten
  keeps its card. If it comes back longer than it was, its last turn is new.
- A file that turns up with several turns in it, or with a prompt over an hour old, is history. So
  is one that was cut back. A first turn alerts if it was seen to begin, or if its prompt bears a
  recent date, as in newer releases. An undated one that is written all at once looks like a copy,
  and is only listed.
- A chat is a subagent if a `Task` call in the same project gave its first prompt and its latest.
  Each call explains one chat. A foreground call is written only when it has ended, so its subagent
  alerts if that takes longer than the delay, as it may when several run together.
- A parent is not finished while a background subagent works, unless a person has prompted it since.
  If nothing wakes it, it alerts 2 minutes after the subagent's end, or after 15 minutes of silence.
  If the subagent has no file, it alerts after 10 seconds.
- The folder's name is the project's path with dashes. The project is the one existing folder that
  fits, unless `.workspace-trusted` or a tool's path names it. Failing all that, the name is shown
  as it is.
- The title is in the CLI's `chats/<hash of the project>/<id>/meta.json`, or else is the first
  prompt.
- Nothing tells the editor's sessions from the CLI's, so going back looks only for the CLI. A
  headless run looks like any other, and alerts.
"""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import accumulate, groupby
from typing import NamedTuple

from yourturn.model import DetectionGap, Session
from yourturn.providers import records as read
from yourturn.providers import undated
from yourturn.providers.contract import (
    Contents,
    Evidence,
    Provider,
    ReturnMethods,
    SideFile,
    TaskFingerprints,
    Transcripts,
    TurnCount,
)
from yourturn.providers.conversation import BACKGROUND_WORK_TIMEOUT, Conversation, Details, draft_of
from yourturn.providers.failures import is_transient
from yourturn.providers.markdown import excerpt
from yourturn.providers.passages import Succeeded, text_id
from yourturn.providers.program import Program
from yourturn.providers.records import Record, Written
from yourturn.structs import replace
from yourturn.terms import NeedKind, State
from yourturn.text import plain


class Task(NamedTuple):
    """A call that handed work to a subagent. Only its prompt identifies that subagent."""

    fingerprint: str
    in_background: bool
    prompts_since: int = 0
    may_be_superseded: bool = False  # True if a prompt since the call may have been a person's.


class Memo(NamedTuple):
    model_text: str = ""
    # The latest paths that tools were given, which may reveal the project.
    paths: tuple[str, ...] = ()
    prompts: tuple[str, ...] = ()  # The fingerprints of the first and the latest prompt.
    tasks: tuple[Task, ...] = ()  # The latest calls that began subagents.
    unended: int = 0  # Turns in a row that gave an answer, but no `turn_ended`.


AgentDigest = Conversation[Memo]

_TYPED_AT = (
    r"<timestamp>\w+, (\w{3})\w* (\d+), (\d+), (\d+):(\d+)\s([AP])M "
    r"\(UTC(?:([-+])(\d+)(?::(\d+))?)?\)"
)
_PATH_ARGUMENTS = ("path", "file_path", "target_directory", "working_directory")
# Cursor writes these prompts itself when background work ends, as seen in public chats of 2026.
_WAKING = (
    "Perform any necessary follow-up actions in response to",
    "Briefly inform the user about the task result",
)
_MAX_TASKS = 64

# These times are in seconds.
_BEGINS_WITHIN = 10.0  # The time for a subagent's file to appear. A subagent in the cloud has none.
_WAKES_WITHIN = 120.0  # The time for a parent to write again after its subagent has ended.
_DETECTION_GAP = DetectionGap(
    "approval, question, exit or kill",
    effect="approvals and questions will not alert, and a card may outlast an exit",
)


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(Memo(), parent=parent)


def fold(old: AgentDigest, record: Record) -> AgentDigest:
    written, message = read.written(record), read.part(record, "message")
    match kind := read.string(record, "role") or read.string(record, "type"):
        case "user":
            return _prompted(old, read.words(message, "content"), written)
        case "assistant":
            return _output(replace(old.working(written.at), calls=()), message)
        case "turn_ended":
            return _ended(old, record, written)
        case "progress":
            return old
    raise read.unknown(kind)


def _prompted(old: AgentDigest, text: str, written: Written) -> AgentDigest:
    query = text.partition("<user_query>")[2].partition("</user_query>")[0] or text
    new = undated.prompted(old, written, _typed_at(text), query)
    is_waking = query.lstrip().startswith(_WAKING)
    tasks = tuple(
        task._replace(
            prompts_since=task.prompts_since + 1,
            may_be_superseded=task.may_be_superseded or not is_waking,
        )
        for task in old.memo.tasks
    )
    memo = old.memo._replace(model_text="", tasks=tasks)
    if is_waking:  # The person's turn goes on, so reading must go further back to find its calls.
        new = replace(new, has_turn_start=old.has_turn_start, prompted_at=old.prompted_at)
        new = replace(new, passages=old.passages)
        return replace(new, memo=memo, began_at=old.began_at or written.at)
    memo = memo._replace(unended=_count_turns(old).unended)
    return new.with_memo(memo._replace(prompts=(*memo.prompts[:1], _fingerprint(query))))


def _fingerprint(prompt: str) -> str:
    words = " ".join(prompt.split()).encode(errors="replace")
    return hashlib.blake2b(words, digest_size=8).hexdigest()


def _count_turns(digest: AgentDigest) -> TurnCount:
    """Counts unmarked turns.

    Earlier releases are reported to write no `turn_ended`, and no line has the version.
    """
    if not digest.running:
        return TurnCount(bool(digest.active_at), 0)
    return TurnCount(False, digest.memo.unended + bool(digest.memo.model_text and not digest.calls))


def _typed_at(text: str) -> float:
    """Returns the time that newer releases put in a prompt, to the minute, or else 0."""
    if found := re.search(_TYPED_AT, text):
        month, day, year, hour, minute, half, sign, hours, minutes = found.groups("0")
        offset = (int(hours[:2]) * 3600 + int(minutes[:2]) * 60) * (-1 if sign == "-" else 1)
        with suppress(ValueError, OverflowError):
            clock = int(hour) % 12 + 12 * (half == "P"), int(minute)
            date = int(year), read.MONTHS.index(month) + 1, int(day)
            return datetime(*date, *clock, tzinfo=UTC).timestamp() - offset
    return 0.0


def _output(digest: AgentDigest, message: Record) -> AgentDigest:
    model_text, paths = read.words(message, "content").replace("[REDACTED]", ""), digest.memo.paths
    tasks = digest.memo.tasks
    for place, block in enumerate(read.optional(read.parts, message, "content")):
        if block.get("type") == "tool_use":
            tool, arguments = read.string(block, "name"), read.optional(read.part, block, "input")
            digest = digest.called(str(place), digest.active_at, tool, arguments, runs=False)
            digest = digest.with_passage(Succeeded(str(place)))  # No line has a result.
            paths += tuple(
                p[:1000] for p in map(arguments.get, _PATH_ARGUMENTS) if isinstance(p, str)
            )
            if tool in ("Task", "Subagent"):
                prompt = read.optional(read.string, arguments, "prompt")
                tasks += (Task(_fingerprint(prompt), arguments.get("run_in_background") is True),)
    memo = digest.memo._replace(paths=paths[-8:], tasks=tasks[-_MAX_TASKS:])
    return digest.with_memo(
        memo._replace(model_text=digest.excerpt_of(model_text.strip()) or memo.model_text)
    )


def _ended(old: AgentDigest, record: Record, written: Written) -> AgentDigest:
    """Folds a turn's end. Two turns can be identical, so an ending's id has its place in the file.

    The id has its words too, since after a rewind another ending can come to lie in the same place.
    """
    status, error = read.string(record, "status"), read.optional(read.string, record, "error")
    if old.active_at and not old.running:
        if old.first_prompt:
            return old
        # The editor may write nothing but `turn_ended` lines.
        old = undated.prompted(old, written, 0, "")
    by_person = re.search(r"(?i)\b(abort|cancel|interrupt)", error) and not is_transient(error)
    if status in ("aborted", "cancelled") or by_person:
        return old.stopped(written.at)
    if status not in ("success", "error"):
        raise read.unknown(f"turn_ended {status}")
    kind = NeedKind.ERROR if status == "error" else NeedKind.FINISHED
    model_text = error if kind.blocks else old.memo.model_text
    name = text_id(written.place, model_text if kind.blocks else excerpt(model_text))
    return old.ended(kind, name, written.at, model_text)


def _trusted(contents: Contents, previous: str | None) -> str:
    return read.string(read.document(contents.text), "workspacePath")


def _known_project(evidence: Evidence[AgentDigest]) -> str:
    return evidence.side_file(_TRUSTED) or evidence.names.get("project", "")


def _chat_path(evidence: Evidence[AgentDigest]) -> str:
    project = _known_project(evidence)
    folder = hashlib.md5(project.encode(errors="replace"), usedforsecurity=False)
    return project and f"../chats/{folder.hexdigest()}/{evidence.id}/meta.json"


def _chat_title(contents: Contents, previous: str | None) -> str:
    return plain(read.string(read.document(contents.text), "title"))


_TRUSTED = SideFile("{slug}/.workspace-trusted", _trusted)
_CHAT_TITLE = SideFile(_chat_path, _chat_title)


def _project(slug: str, paths: tuple[str, ...]) -> str:
    """Returns a folder above `paths` that fits the slug.

    If none does, it returns the slug itself, since each dash may have been any character.
    """

    def words(text: str) -> list[str]:
        return re.findall(r"[a-z0-9]+", text.lower())

    above = (folder for path in paths for folder in accumulate(re.split(r"(?=[/\\])", path)))
    return next((folder for folder in above if words(folder) == words(slug)), slug)


def _tasks(evidence: Evidence[AgentDigest]) -> TaskFingerprints:
    """Returns the fingerprints with the project's slug, so that they match only in one project.

    In CLI 2026.09.28 a subagent's file lies beside its parent's.
    """
    memo, slug = evidence.digest.memo, evidence.names.get("slug", "")
    return TaskFingerprints(
        tuple(f"{slug} {prompt}" for prompt in memo.prompts),
        tuple(f"{slug} {task.fingerprint}" for task in memo.tasks),
    )


def _silence_awaited(digest: AgentDigest, children: Sequence[AgentDigest]) -> float:
    """Returns the seconds of silence after which no background subagent will wake the session."""
    known = {task.fingerprint for task in digest.memo.tasks}
    unmatched = [child for child in children if known.isdisjoint(child.memo.prompts)]
    silence, ended = 0.0, 0
    background = [task for task in reversed(digest.memo.tasks) if task.in_background]
    for _, together in groupby(background, lambda task: task.prompts_since):
        tasks = list(together)
        given = {task.fingerprint for task in tasks}
        own = [child for child in children if not given.isdisjoint(child.memo.prompts)]
        own += unmatched if len(own) < len(tasks) else []
        ended += sum(not child.running for child in own)
        # Each subagent's end explains one prompt, whatever its words. Any further prompt was a
        # person's, and its answer alerts even if background work still runs.
        if tasks[0].may_be_superseded and tasks[0].prompts_since > ended:
            break
        if any(child.running for child in own):
            return BACKGROUND_WORK_TIMEOUT
        if any(child.active_at > digest.active_at for child in own):
            silence = _WAKES_WITHIN
        elif len(own) < len(tasks) and not tasks[0].prompts_since:
            silence = max(silence, _BEGINS_WITHIN)
    return silence


def _read(evidence: Evidence[AgentDigest]) -> Session | None:
    digest, project = evidence.digest, _known_project(evidence)
    if not (project or evidence.parent):
        project = _project(evidence.names.get("slug", ""), digest.memo.paths)
    details = Details(project, evidence.side_file(_CHAT_TITLE) or "")
    draft = draft_of(PROVIDER.name, evidence, details, detection_gaps=(_DETECTION_GAP,))
    has_finished = digest.ending and not digest.ending.kind.blocks
    if draft and has_finished and (silence := _silence_awaited(digest, evidence.children)):
        return replace(draft, state=State.WORKING, need_deferred_until=draft.active_at + silence)
    return draft


PROVIDER: Provider[AgentDigest] = Provider(
    name="cursor",
    label="Cursor",
    root=".cursor",
    root_variable="CURSOR_DATA_DIR",
    transcripts=Transcripts(
        "projects",
        re.compile(
            r"(?P<slug>[^/]+)/agent-transcripts/(?:(?P<parent>[^/]+)/subagents/|[^/]+/)?"
            r"(?P<session>[^/]+)\.jsonl"
        ),
        has_header=True,
        of_header=Conversation.header_facts,
        undated=True,
        subfolders=re.compile(r"[^/]+(?:/agent-transcripts(?:/[^/]+(?:/subagents)?)?)?"),
        session_folders=re.compile(r"[^/]+/agent-transcripts/(?P<session>[^/]+)"),
    ),
    count_turns=_count_turns,
    begin=begin,
    fold=fold,
    read=_read,
    tasks=_tasks,
    side_files=(_TRUSTED, _CHAT_TITLE),
    program=Program(
        "cursor-agent",
        editor="cursor",
        child_variables=frozenset({"CURSOR_AGENT"}),
        headless=frozenset({"-p", "--print", "worker-server"}),
        server=frozenset({"acp"}),
    ),
    return_methods=ReturnMethods(lambda session: ("cursor-agent", f"--resume={session}")),
    is_reported=True,
)
