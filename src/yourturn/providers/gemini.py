"""Gemini CLI. No record ends a turn: a model message with text and no call is its end.

Observed in 0.72.0 and 0.60.0. The files below `~/.gemini/tmp/<project>` are:

- `chats/session-<time>-<start of id>.jsonl`: the transcript. Its first line has the whole id,
  unless a later start has deleted the empty file. Then `logs.json` does.
- `chats/<parent's id>/<id>.jsonl`: a subagent.
- `.project_root`: the project.
- `logs.json`: what was typed, which shows every command, and which sessions are a person's.

Lines that edit earlier messages are ignored, since after Esc they would make an earlier turn look
newest.

On disk, a command that waits for approval looks exactly like a slow one, and a running `AfterAgent`
hook like a finished turn. The terminal's title tells both apart. With no title, a slow hook that
denies gives a card too early, which goes when the turn resumes.

0.60 records a call only once it has ended. A message that is only a call stays silent. One with
text before the call is the same on disk as an answer, so a tool or a dialog that outlasts the delay
gives a card too early, which goes when the tool ends.

A session whose prompts are missing from `logs.json` is headless, unless a known editor runs `gemini
--acp` in that project and no script runs Gemini CLI there too. In a project with no `logs.json`,
only the command line tells.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple

from yourturn.model import DetectionGap, Session
from yourturn.providers import input_log as typed_lines
from yourturn.providers import records as read
from yourturn.providers.contract import (
    Evidence,
    OldLayout,
    Provider,
    ReturnMethods,
    SideFile,
    Transcripts,
)
from yourturn.providers.conversation import Conversation, Details, draft_of
from yourturn.providers.input_log import InputLine
from yourturn.providers.program import Program
from yourturn.providers.records import NotUnderstoodError, Record
from yourturn.providers.titles import KNOWN_HOOK, TitlePatterns
from yourturn.structs import replace
from yourturn.terms import Driver, NeedKind


class Memo(NamedTuple):
    first_prompted_at: float = 0.0
    cancelled: bool = False  # True if the person cancelled this turn.
    # True for a version like 0.60, which records a call only once it has ended.
    is_older: bool = False


AgentDigest = Conversation[Memo]

_MESSAGES = ("user", "gemini", "error", "info", "warning")
_EDITS = ("$set", "$patch", "$rewindTo")
_CANCELLED = ("Request cancelled", "User cancelled the request")
_DIALOGS = {"ask_user": NeedKind.QUESTION, "exit_plan_mode": NeedKind.APPROVAL}
_SETTLED = ("success", "error", "cancelled")
_TYPED_TO_SENT = 10.0  # Seconds, at most, from Enter to the record of a prompt.
_SHELL_COMMAND = "I ran the following shell command:"
_APPROVALS = DetectionGap("approval", KNOWN_HOOK, hook="settings.json", is_in_title=True)
_QUESTIONS = DetectionGap(
    "question",
    "Upgrade to 0.72, which also tells a running tool from an answer.",
    effect="questions will not alert",
)
_EDITORS = DetectionGap(
    "whether a person drives it",
    "For an unknown editor, set headless = true.",
    effect="an editor's turns may not alert",
)


def begin(session: str, parent: str | None) -> AgentDigest:
    return Conversation(Memo(), parent)


def fold(old: AgentDigest, record: Record) -> AgentDigest:
    if not old.active_at and "messages" in read.part(record, "$set"):
        # No record has the version, so this first edit is what marks an older one.
        return old.with_memo(old.memo._replace(is_older=True))
    if "sessionId" in record or any(edit in record for edit in _EDITS):
        return old
    kind = read.string(record, "type")
    if kind not in _MESSAGES:
        raise read.unknown(kind)
    at, text = read.timestamp(record), read.words(record, "content")
    if kind == "user":
        return _input(old, record, text, at)
    if old.memo.cancelled:
        return old  # A cancelled tool still reports.
    if kind == "gemini":
        return _output(old, record, text, at)
    # Between turns, an error is about a command that was just typed.
    if kind == "error" and old.running:
        return old.ended(NeedKind.ERROR, read.string(record, "id"), at, text)
    if kind == "info" and text.startswith(_CANCELLED):
        return old.stopped(at).with_memo(old.memo._replace(cancelled=True))
    # An empty notice is a compression. Automatic ones come during a turn, where they change
    # nothing.
    if kind == "info" and not text:
        return old.commanded(at)
    return old


def _input(old: AgentDigest, record: Record, text: str, at: float) -> AgentDigest:
    content = [] if isinstance(record.get("content"), str) else read.parts(record, "content")
    if any("functionResponse" in part for part in content):
        return old if old.memo.cancelled else old.working(at)
    if text.lstrip().startswith("<session_context>"):
        return old
    if text.startswith(_SHELL_COMMAND):
        return old.commanded(at)
    new = old.prompted(at, read.words(record, "displayContent") or text)
    return new.with_memo(Memo(old.memo.first_prompted_at or at, is_older=old.memo.is_older))


def _output(old: AgentDigest, record: Record, text: str, at: float) -> AgentDigest:
    if at < old.prompted_at:
        return old  # The record repeats an earlier message.
    if calls := read.parts(record, "toolCalls"):
        new = old.working(max(at, old.active_at))
        for call in calls:
            request, kind = read.string(call, "id"), _DIALOGS.get(read.string(call, "name"))
            arguments = read.optional(read.part, call, "args")
            tool, status = read.string(call, "name"), read.string(call, "status")
            if status == "success":  # In 0.60 this is the only record of the call.
                new = new.called(request, at, tool, arguments, runs=False)
            if status in _SETTLED:
                new = new.answered(request, succeeded=status == "success")
            elif kind is NeedKind.APPROVAL:
                new = new.proposed(request, at, "", _plan_path(arguments))
            elif kind:
                new = new.asked(kind, request, at, read.questions(arguments), arguments)
            else:
                new = new.called(request, at, tool, arguments, runs=False)
        return new
    if isinstance(record.get("content"), list) and not record.get("model"):
        return old  # Gemini CLI itself added this message to the history.
    if not text.strip():
        # The message only calls tools, which 0.60 records once they have ended.
        return old.working(at)
    return old.ended(NeedKind.FINISHED, read.string(record, "id"), at, text)


def _plan_path(arguments: Record) -> str:
    """Returns a pattern for the plan's file. 0.72 gives its name, and earlier versions its path."""
    path = str(arguments.get("plan_filename") or arguments.get("plan_path"))
    return f"(^|/){re.escape(PureWindowsPath(path).name)}$"


def _identify(header: Record, names: Mapping[str, str], typed: str) -> str:
    """Returns the session's whole id, from the header or else from `logs.json`.

    In 0.72 a start deletes the file of every session in its project that has had no prompt. Such a
    session writes its file anew with no header, and only the start of its id in the name. The
    deletion can come just after a first prompt, so the file can begin with any message.
    """
    if session := read.string(header, "sessionId"):
        return session
    is_known = header.get("type") in _MESSAGES or any(edit in header for edit in _EDITS)
    if not (is_known and (start := names.get("start"))):
        raise NotUnderstoodError("a transcript names no session")
    whole = re.search(rf'"sessionId": *"({start}[-0-9a-f]*)"', typed)
    return whole[1] if whole else start


_PROJECT: SideFile[str] = SideFile(
    "{folder}/.project_root", lambda contents, previous: contents.text.strip("\n") or previous or ""
)
_TYPED = SideFile("{folder}/logs.json", typed_lines.parse, end_only=True)


def _terminal(session: str, digest: AgentDigest, typed: Sequence[InputLine]) -> str | None:
    """Returns the id under which `logs.json` lists the session's terminal.

    A terminal keeps the id of its first session even after `/clear`, so lines are matched by time.
    """
    for moment in (digest.prompted_at, digest.memo.first_prompted_at):
        if near := [line.terminal for line in typed if 0 <= moment - line.at <= _TYPED_TO_SENT]:
            return session if session in near else near[-1]
    return session if any(line.terminal == session for line in typed) else None


def _read(evidence: Evidence[AgentDigest]) -> Session | None:
    digest, typed = evidence.digest, evidence.side_file(_TYPED)
    if typed is not None and not digest.parent:
        if terminal := _terminal(evidence.id, digest, typed.latest):
            digest = typed_lines.after(digest, typed.latest, terminal)
        elif typed.would_have(digest.prompted_at):
            # A typed prompt would have been listed.
            digest = replace(digest, driver=Driver.PROGRAM)
    detection_gaps: tuple[DetectionGap, ...] = (_APPROVALS,)
    if digest.memo.is_older:  # An older version records no open call that a title could be about.
        detection_gaps = (replace(_APPROVALS, is_in_title=False), _QUESTIONS)
    if digest.driver is Driver.PROGRAM and not evidence.in_editor:
        detection_gaps = (_EDITORS,)
    details = Details(project=evidence.side_file(_PROJECT) or "")
    return draft_of(
        PROVIDER.name, replace(evidence, digest=digest), details, detection_gaps=detection_gaps
    )


PROVIDER: Provider[AgentDigest] = Provider(
    name="gemini",
    label="Gemini CLI",
    root=".gemini",
    root_variable="GEMINI_CLI_HOME",
    below_variable=".gemini",
    transcripts=Transcripts(
        "tmp",
        re.compile(
            r"(?P<folder>[^/]+)/chats/(?:(?P<parent>[^/]+)/|session-)"
            r"[^/]+?(?:-(?P<start>[0-9a-f]{8}))?\.jsonl"
        ),
        identify=_identify,
        ids="{folder}/logs.json",
        subfolders=re.compile(r"[^/]+(?:/chats(?:/[^/]+)?)?"),
        subagent_folders=re.compile(r"[^/]+/chats/(?P<session>[^/]+)"),
    ),
    begin=begin,
    fold=fold,
    read=_read,
    # Before Gemini CLI wrote JSON Lines, each chat was one document.
    old_layouts=(
        OldLayout(
            "an earlier version", "tmp", re.compile(r"[^/]+/chats/session-[^/]+\.json"), ".json"
        ),
    ),
    side_files=(_PROJECT, _TYPED),
    program=Program(
        "gemini",
        package="gemini-cli",
        child_variables=frozenset({"GEMINI_CLI"}),
        headless=frozenset({"-p", "-yp", "--prompt"}),
        server=frozenset({"--acp", "--experimental-acp"}),
    ),
    # As in 0.72.
    titles=TitlePatterns(
        dialog="✋ +Action Required",
        working="✦ |⏲ +Working",
        idle="◇ +Ready",
        turned_off_by="`dynamicWindowTitle` is off or `hideWindowTitle` is on",
        fallback_hooks=(
            ("Notification", "--session $GEMINI_SESSION_ID --pid $PPID --state approval"),
        ),
    ),
    return_methods=ReturnMethods(lambda session: ("gemini", f"--resume={session}")),
    hooks_miss_answers=True,
)
