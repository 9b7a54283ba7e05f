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

# Seconds of silence after which background work is no longer awaited. Its commands time out sooner.
BACKGROUND_WORK_TIMEOUT = 15 * 60.0
_MAX_CALLS = 16


class Details(NamedTuple):
    """What side files say of a session whose transcript does not."""

    project: str = ""
    title: str = ""
    driver: Driver | None = None
    context: int | None = None  # How full it is, in percent.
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
    began_at: float = 0.0  # Its turn, or as much of that as was read.
    running: bool = False
    closed: bool = False
    ending: Need | None = None
    dialogs: tuple[Need, ...] = ()  # Oldest first.
    calls: tuple[tuple[str, Call], ...] = ()  # Open ones with their ids, oldest first.
    awaits: frozenset[str] = frozenset()  # Background agents that will wake it.
    retries_within: float = 0.0  # Seconds. Until then, its failure may not be the last word.
    is_timer_turn: bool = False  # A timer began this turn.
    previous_ending: Need | None = None  # The ending of that timer's turn before.
    passages: tuple[Passage, ...] | None = None

    @property
    def failure(self) -> str | None:
        """The message of the failure that it last ended in, if it did."""
        return self.ending.preview if self.ending and self.ending.kind is NeedKind.ERROR else None

    def awaits_answer_to(self, text_id: str) -> bool:
        waiting: tuple[Need | Call, ...] = (*self.dialogs, *(call for _, call in self.calls))
        return any(each.text_id == text_id for each in waiting)

    def with_passage(self, passage: Passage) -> Self:
        """It passes a whole text on, if anybody has asked for those."""
        return self if self.passages is None else replace(self, passages=(*self.passages, passage))

    def excerpt_of(self, model_text: str) -> str:
        """As much of what the model said as a memo may hold until the turn ends."""
        return excerpt(model_text) if self.passages is None else model_text

    def with_memo(self, memo: M) -> Self:
        return replace(self, memo=memo)

    def opening(self) -> Self:
        """What a first record that is a prompt still says, after many more."""
        return type(self)(self.memo, self.parent, first_prompt=self.first_prompt)

    def prompted(self, at: float, text: str | None) -> Self:
        """A person begins a turn, and is owed its answer whatever still runs behind it.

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
        was_over = self.is_timer_turn and not (self.awaits or self.retries_within)
        previous_ending = (self.ending if was_over else None) or self.previous_ending
        new = replace(self, previous_ending=previous_ending, began_at=self.began_at or at)
        return replace(new, active_at=at, running=True, closed=False, ending=None, retries_within=0)

    def stopped(self, at: float) -> Self:
        """The turn is over and needs nobody, as after Esc."""
        quiet = replace(self.working(at), running=False, is_timer_turn=False, previous_ending=None)
        return replace(quiet, dialogs=(), calls=(), awaits=frozenset())

    def commanded(self, at: float) -> Self:
        """A person runs a command of their own, so they have seen how the last turn ended."""
        retrying = self.retries_within and at < self.active_at + self.retries_within
        if self.running or retrying or not self.active_at:
            return self
        return replace(self.stopped(at), awaits=self.awaits, dialogs=self.dialogs)

    def ended(self, kind: NeedKind, turn: str, at: float, text: str) -> Self:
        name, is_copy = turn or str(at), at < self.created_at
        need = Need(kind, name, at, preview=excerpt(text), inherited=is_copy, text_id=name)
        need = recurrence(need, self.previous_ending) if self.is_timer_turn else need
        dialogs = self.dialogs if self.awaits else ()  # A background agent's may still be open.
        over = replace(self, active_at=at, running=False, retries_within=0, calls=())
        return replace(over.with_passage(Text(name, text)), ending=need, dialogs=dialogs)

    def failed(self, turn: str, at: float, message: str, *, retries_within: float) -> Self:
        return replace(self.ended(NeedKind.ERROR, turn, at, message), retries_within=retries_within)

    def asked(
        self, kind: NeedKind, request: str, at: float, text: str, arguments: Record | None = None
    ) -> Self:
        """With the `arguments` of a tool that exists to ask, an approval is that of a plan."""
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
        """The dialog has closed, or the call has ended. Only one that `succeeded` edited a file."""
        new = self.with_passage(Succeeded(request)) if succeeded else self
        dialogs = tuple(dialog for dialog in self.dialogs if dialog.turn != request)
        return replace(new, dialogs=dialogs, calls=tuple(c for c in self.calls if c[0] != request))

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
    """A timer's turns are one need, for as long as they end in the same way."""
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
    """An agent that records a prompt as a session's title gives `names_sessions` as false."""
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
        state=State.WORKING if digest.running or digest.awaits else State.IDLE,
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
    """Also the seconds of silence after which it is believed."""
    digest = evidence.digest
    dialogs = [] if digest.parent else list(digest.dialogs)  # A subagent's shows under its parent.
    if digest.running or digest.awaits:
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
        if digest.awaits and not ending.kind.blocks
        else digest.retries_within
    )
    return (digest.previous_ending, 0) if silence and digest.previous_ending else (ending, silence)
