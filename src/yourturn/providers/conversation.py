"""A digest and its draft of a session, for any agent whose records alone say whose turn it is."""

from __future__ import annotations

from typing import Generic, NamedTuple, Self, TypeVar

from msgspec import Struct

from yourturn.model import Call, DetectionGap, Need, Session
from yourturn.providers import failures, tools
from yourturn.providers.contract import Evidence, SessionSwitch
from yourturn.providers.markdown import excerpt
from yourturn.providers.passages import (
    Passage,
    PlanFile,
    Prompt,
    Questions,
    Succeeded,
    Text,
    ToolCall,
    text_id,
)
from yourturn.providers.records import Record
from yourturn.structs import replace
from yourturn.terms import Driver, Liveness, NeedKind, State
from yourturn.text import command, is_name, plain

M = TypeVar("M")

# Seconds of silence after which background work is no longer awaited. A background agent's own
# commands time out sooner.
BACKGROUND_WORK_TIMEOUT = 15 * 60.0
_MAX_CALLS = 16


class Details(NamedTuple):
    """What side files say of a session whose transcript does not."""

    project: str = ""
    title: str = ""
    driver: Driver | None = None
    context: int | None = None  # How full the context window is, in percent.
    fork_of: SessionSwitch | None = None


class Conversation(Struct, Generic[M], frozen=True):
    memo: M  # Whatever else the provider must carry from one record to the next.
    parent: str | None = None
    driver: Driver = Driver.PERSON
    project: str = ""
    title: str = ""
    first_prompt: str = ""
    version: str = ""
    context: int | None = None
    created_at: float = 0.0  # An ending from before this was copied from another session.
    fork_of: SessionSwitch | None = None
    has_turn_start: bool = False
    active_at: float = 0.0
    prompted_at: float = 0.0
    began_at: float = 0.0  # When the turn began, or the time of its first record that was read.
    running: bool = False
    closed: bool = False
    ending: Need | None = None
    dialogs: tuple[Need, ...] = ()  # Oldest first. Each has its request's id as its `turn`.
    calls: tuple[tuple[str, Call], ...] = ()  # The open calls with their ids, oldest first.
    # The background agents and commands whose end will wake the session.
    background: frozenset[str] = frozenset()
    # Seconds of silence after which the ending is believed. Until then, a retry may still come.
    retries_within: float = 0.0
    is_timer_turn: bool = False  # True if a timer began this turn.
    previous_ending: Need | None = None  # How the same timer's previous turn ended.
    passages: tuple[Passage, ...] | None = None

    @property
    def failure(self) -> str | None:
        """The error's message, if the last turn ended in one."""
        return self.ending.preview if self.ending and self.ending.kind is NeedKind.ERROR else None

    def awaits_answer_to(self, text_id: str) -> bool:
        waiting: tuple[Need | Call, ...] = (*self.dialogs, *(call for _, call in self.calls))
        return any(each.text_id == text_id for each in waiting)

    def with_passage(self, passage: Passage) -> Self:
        """Adds a whole text to `passages`, if those are being collected."""
        return self if self.passages is None else replace(self, passages=(*self.passages, passage))

    def excerpt_of(self, model_text: str) -> str:
        """Returns the part of the model's text that a memo may keep until the turn ends."""
        return excerpt(model_text) if self.passages is None else model_text

    def with_memo(self, memo: M) -> Self:
        return replace(self, memo=memo)

    def header_facts(self) -> Self:
        """Keeps only what the first prompt says of the whole session. It suits `of_header`."""
        return type(self)(self.memo, self.parent, first_prompt=self.first_prompt)

    def prompted(self, at: float, text: str | None) -> Self:
        """A person begins a turn. Its end alerts even if earlier background work still runs.

        `text` is None if another record has it.
        """
        return replace(
            (self if text is None else self.with_passage(Prompt(at, text))).stopped(at),
            running=True,
            has_turn_start=True,
            prompted_at=at,
            began_at=at,
            first_prompt=self.first_prompt or plain(text or ""),
        )

    def steered(self, at: float, text: str) -> Self:
        """A person adds a prompt to the turn that is running."""
        return self.with_passage(Prompt(at, text, mid_turn=True)).working(at)

    def timer_prompted(self, at: float) -> Self:
        """A timer begins a turn."""
        return replace(self.working(at), is_timer_turn=True, began_at=at)

    def working(self, at: float) -> Self:
        was_over = self.is_timer_turn and not (self.background or self.retries_within)
        previous_ending = (self.ending if was_over else None) or self.previous_ending
        new = replace(self, previous_ending=previous_ending, began_at=self.began_at or at)
        return replace(new, active_at=at, running=True, closed=False, ending=None, retries_within=0)

    def stopped(self, at: float) -> Self:
        """The turn is over and needs nobody, as after Esc."""
        quiet = replace(self.working(at), running=False, is_timer_turn=False, previous_ending=None)
        return replace(quiet, dialogs=(), calls=(), background=frozenset())

    def commanded(self, at: float) -> Self:
        """A person runs a command of their own, so they have seen how the last turn ended."""
        retrying = self.retries_within and at < self.active_at + self.retries_within
        if self.running or retrying or not self.active_at:
            return self
        return replace(self.stopped(at), background=self.background, dialogs=self.dialogs)

    def ended(self, kind: NeedKind, turn: str, at: float, text: str) -> Self:
        turn, is_copy = turn or str(at), at < self.created_at
        need = Need(kind, turn, at, preview=excerpt(text), inherited=is_copy, text_id=turn)
        need = recurrence(need, self.previous_ending) if self.is_timer_turn else need
        dialogs = self.dialogs if self.background else ()  # A background agent's may still be open.
        over = replace(self, active_at=at, running=False, retries_within=0, calls=())
        return replace(over.with_passage(Text(turn, text)), ending=need, dialogs=dialogs)

    def failed(self, turn: str, at: float, message: str, *, retries_within: float) -> Self:
        return replace(self.ended(NeedKind.ERROR, turn, at, message), retries_within=retries_within)

    def asked(
        self, kind: NeedKind, request: str, at: float, text: str, arguments: Record | None = None
    ) -> Self:
        """A dialog opens. An approval that is given a tool's `arguments` is taken for a plan's."""
        need = Need(kind, request, at, text_id=text_id(request, text))
        if arguments is not None:
            need = replace(
                need, is_plan=kind is NeedKind.APPROVAL, options=tools.options(arguments)
            )
        need = replace(need, preview=excerpt(text) if need.is_prose else command(text))
        if kind is NeedKind.QUESTION:
            return self._opened(need).with_passage(Questions(need.text_id, text, arguments or {}))
        return self._opened(need).with_passage(Text(need.text_id, text))

    def proposed(self, request: str, at: float, summary: str, path: str) -> Self:
        """A dialog asks for approval of the plan in the file that the pattern `path` finds."""
        new = self.asked(NeedKind.APPROVAL, request, at, summary, {})
        return new.with_passage(PlanFile(text_id(request, summary), summary, path))

    def asked_to_allow(self, request: str, at: float, call: Call) -> Self:
        """A dialog asks for approval of a call that is known already."""
        need = Need(NeedKind.APPROVAL, request, at, preview=call.preview, text_id=call.text_id)
        return self._opened(need)

    def asked_to_call(self, request: str, at: float, tool: str, arguments: Record) -> Self:
        """A dialog asks for approval of a call that it describes itself."""
        call, new = self._call(request, at, tool, arguments)
        return new.asked_to_allow(request, at, call)

    def called(self, request: str, at: float, tool: str, arguments: Record, *, runs: bool) -> Self:
        others = tuple(each for each in self.calls if each[0] != request)
        call, new = self._call(request, at, tool, arguments)
        return replace(new, calls=(*others, (request, replace(call, runs=runs)))[-_MAX_CALLS:])

    def answered(self, request: str, *, succeeded: bool = False) -> Self:
        """A dialog has closed, or a call has ended. An edit counts only if it `succeeded`."""
        new = self.with_passage(Succeeded(request)) if succeeded else self
        calls = tuple(each for each in self.calls if each[0] != request)
        return replace(new.dialog_closed(request), calls=calls)

    def dialog_closed(self, request: str) -> Self:
        """A dialog has closed, and its call goes on."""
        return replace(self, dialogs=tuple(each for each in self.dialogs if each.turn != request))

    def _opened(self, dialog: Need) -> Self:
        if any(each.turn == dialog.turn for each in self.dialogs):
            return self
        dialog = replace(dialog, dialog=True, inherited=dialog.at < self.created_at)
        active_at = max(dialog.at, self.active_at)
        return replace(self, active_at=active_at, dialogs=(*self.dialogs, dialog))

    def _call(self, request: str, at: float, tool: str, arguments: Record) -> tuple[Call, Self]:
        call = Call(at, tools.subject(tool, arguments), text_id=f"{request} at {at}")
        return call, self.with_passage(ToolCall(call.text_id, request, tool, arguments))


def recurrence(need: Need, previous_ending: Need | None) -> Need:
    """Gives a timer's turns the id of one need, for as long as they end in the same way."""
    same = previous_ending if previous_ending and previous_ending.kind is need.kind else need
    return replace(need, turn=same.turn, recurs=True)


def fork_of(evidence: Evidence[Conversation[M]]) -> SessionSwitch | None:
    return evidence.digest.fork_of


def is_closed(evidence: Evidence[Conversation[M]]) -> bool:
    return evidence.digest.closed


def draft_of(
    provider: str,
    evidence: Evidence[Conversation[M]],
    details: Details | None = None,
    *,
    writes_claims: bool = False,
    detection_gaps: tuple[DetectionGap, ...] = (),
    names_sessions: bool = True,
) -> Session | None:
    """Drafts a session from a `Conversation`.

    `writes_claims` says that the agent keeps a claim on every interactive session, so that a
    missing claim means an exit. `names_sessions` is false for an agent that records a prompt as the
    session's title.
    """
    if evidence.spawned_by:
        evidence = replace(evidence, digest=replace(evidence.digest, parent=evidence.spawned_by))
    if evidence.left_at > evidence.digest.active_at and not evidence.digest.closed:
        evidence = replace(evidence, digest=evidence.digest.commanded(evidence.left_at))
    digest, details = evidence.digest, details or Details()
    if not digest.active_at:
        return None
    driver = Driver.PARENT if digest.parent else details.driver or digest.driver
    is_interactive = driver is Driver.PERSON or evidence.in_editor
    liveness = evidence.liveness(writes_claims=writes_claims and is_interactive)
    active_at = max(each.active_at for each in (digest, *evidence.children))
    need, silence = _need(evidence)
    return Session(
        provider=provider,
        id=evidence.id,
        need=need,
        need_deferred_until=active_at + silence if silence else 0,
        state=State.WORKING if digest.running or digest.background else State.IDLE,
        since=digest.began_at or digest.prompted_at,
        calls=tuple(call for _, call in digest.calls),
        activity=digest.calls[0][1] if digest.calls else None,
        project=digest.project
        or details.project
        or (evidence.parent.project if evidence.parent else ""),
        title=digest.title or details.title or digest.first_prompt,
        is_named=names_sessions and is_name(digest.title or details.title, digest.first_prompt),
        active_at=active_at,
        liveness=Liveness.ENDED if digest.closed else liveness,
        driver=driver,
        parent=digest.parent,
        prompted_at=digest.prompted_at,
        version=digest.version,
        context=details.context if digest.context is None else digest.context,
        detection_gaps=detection_gaps,
    )


def _need(evidence: Evidence[Conversation[M]]) -> tuple[Need | None, float]:
    """Returns the need, and the seconds of silence after which it is believed."""
    digest = evidence.digest
    # A subagent's dialog is shown under its parent.
    dialogs = [] if digest.parent else list(digest.dialogs)
    if digest.running or digest.background:
        of_children = (dialog for child in evidence.children for dialog in child.dialogs)
        dialogs += [dialog for dialog in of_children if dialog.at >= digest.prompted_at]
    if dialogs:
        return min(dialogs, key=lambda dialog: dialog.at), 0
    if not (ending := digest.ending):
        return digest.previous_ending, 0
    if ending.kind is NeedKind.ERROR and failures.is_limit(ending.preview):
        ending = replace(ending, is_limit=True)
    silence = (
        BACKGROUND_WORK_TIMEOUT
        if digest.background and not ending.kind.blocks
        else digest.retries_within
    )
    return (digest.previous_ending, 0) if silence and digest.previous_ending else (ending, silence)
