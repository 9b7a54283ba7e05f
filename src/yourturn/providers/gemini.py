"""Gemini CLI. No record ends a turn: a model message that calls no tool is its end.

Lines are read as events. Applying their edits would make an earlier turn look newest after Esc.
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
    cancelled: bool = False  # This turn, by the person.
    is_older: bool = False  # Like 0.60, it records a call only once that has ended.


AgentDigest = Conversation[Memo]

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
        return old.with_memo(old.memo._replace(is_older=True))  # No record has the version.
    if "sessionId" in record or any(edit in record for edit in _EDITS):
        return old
    kind = read.string(record, "type")
    if kind not in ("user", "gemini", "error", "info", "warning"):
        raise read.unknown(kind)
    at, text = read.timestamp(record), read.words(record, "content")
    if kind == "user":
        return _input(old, record, text, at)
    if old.memo.cancelled:
        return old  # A cancelled tool still reports.
    if kind == "gemini":
        return _output(old, record, text, at)
    if kind == "error" and old.running:  # Between turns it is about a command that was just typed.
        return old.ended(NeedKind.ERROR, read.string(record, "id"), at, text)
    if kind == "info" and text.startswith(_CANCELLED):
        return old.stopped(at).with_memo(old.memo._replace(cancelled=True))
    if kind == "info" and not text:  # A compression. Its own come while it is at work.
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
        return old  # An earlier message, restated.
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
        return old  # Gemini's own filler in the history.
    if not text.strip():
        return old.working(at)  # It only calls tools, which 0.60 records once they have ended.
    return old.ended(NeedKind.FINISHED, read.string(record, "id"), at, text)


def _plan_path(arguments: Record) -> str:
    """0.72 names the plan's file, and earlier versions give its path."""
    path = str(arguments.get("plan_filename") or arguments.get("plan_path"))
    return f"(^|/){re.escape(PureWindowsPath(path).name)}$"


def _identify(header: Record, names: Mapping[str, str], typed: str) -> str:
    """In 0.72 a start deletes the file of every session in its project that has had no prompt.

    Such a session writes it anew with no header, and only the start of its id in the name.
    """
    if session := read.string(header, "sessionId"):
        return session
    is_known = header.get("type") in ("user", "info") or any(edit in header for edit in _EDITS)
    if not (is_known and (start := names.get("start"))):
        raise NotUnderstoodError("a transcript names no session")
    whole = re.search(rf'"sessionId": *"({start}[-0-9a-f]*)"', typed)
    return whole[1] if whole else start


_PROJECT: SideFile[str] = SideFile(
    "{folder}/.project_root", lambda contents, previous: contents.text.strip("\n") or previous or ""
)
_TYPED = SideFile("{folder}/logs.json", typed_lines.parse, end_only=True)


def _terminal(session: str, digest: AgentDigest, typed: Sequence[InputLine]) -> str | None:
    """A terminal goes by the id of its first session, even after `/clear`. Then only times tell."""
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
            digest = replace(digest, driver=Driver.PROGRAM)  # Its prompt would have been listed.
    detection_gaps: tuple[DetectionGap, ...] = (_APPROVALS,)
    if digest.memo.is_older:  # It records no open call that a title could be about.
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
    # Before it kept JSON lines, each chat was one document.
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
