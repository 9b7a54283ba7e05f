"""The requests that an agent sends through its channel, and the verdicts that answer them."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from yourturn.terms import NeedKind

MAX_REQUEST_LENGTH = 2**17  # Characters. A longer request is cut.
MAX_REASON_LENGTH = 2000  # Characters.
MAX_CHOICES = 9  # A question may have this many options, so that each has a key.


class Form(StrEnum):
    TEXT = "text"
    COMMAND = "command"
    DIFF = "diff"
    PATH = "path"  # The path of a file or a folder on the agent's machine.
    WARNING = "warning"  # A warning of our own, which does not come from the agent.


class Field(Struct, frozen=True):
    name: str
    text: str  # As the agent gave it.
    form: Form = Form.TEXT


class Option(Struct, frozen=True):
    label: str
    description: str = ""


class Question(Struct, frozen=True):
    text: str
    options: tuple[Option, ...]
    header: str = ""
    takes_several: bool = False


class AgentRequest(Struct, frozen=True):
    """One approval, or one set of questions, with every field that bears on it."""

    fields: tuple[Field, ...] = ()
    questions: tuple[Question, ...] = ()
    takes_reason: bool = False  # True if a denial can give the model a reason.
    # True if part of the request is left out, in which case it cannot be allowed.
    cut: bool = False

    @property
    def kind(self) -> NeedKind:
        return NeedKind.QUESTION if self.questions else NeedKind.APPROVAL


class Offer(Struct, frozen=True):
    """A request that can be answered now. Its id is random, and is never used for another."""

    id: str
    request: AgentRequest
    is_sent: bool = False
    is_overdue: bool = False  # True if the verdict was sent a while ago and the agent still waits.


class Allow(Struct, frozen=True, tag=True):
    pass


class Deny(Struct, frozen=True, tag=True):
    reason: str = ""


class Choose(Struct, frozen=True, tag=True):
    options: tuple[tuple[int, ...], ...]  # The chosen options of each question, counted from 0.


Verdict = Allow | Deny | Choose


def approval(*fields: Field, takes_reason: bool = False) -> AgentRequest:
    """Makes a request of the fields that fit, and the start of the first that does not."""
    kept, room = [], MAX_REQUEST_LENGTH
    for field in fields:
        kept.append(Field(field.name[:room], field.text[:room], field.form))
        if (room := room - len(field.name) - len(field.text) - 1) < 0:
            break
    return AgentRequest(tuple(kept), takes_reason=takes_reason, cut=room < 0)


def questions(*asked: Question) -> AgentRequest | None:
    """Makes a request, or returns None unless every question fits and can be answered by choice."""
    options = [option for question in asked for option in question.options]
    length = sum(len(each.text + each.header) for each in asked)
    length += sum(len(each.label + each.description) for each in options)
    can_choose = all(each.text and 0 < len(each.options) <= MAX_CHOICES for each in asked)
    is_fit = can_choose and all(each.label for each in options) and length <= MAX_REQUEST_LENGTH
    return AgentRequest(questions=asked) if asked and is_fit else None


def is_valid_answer(verdict: Verdict, request: AgentRequest) -> bool:
    match verdict:
        case Allow():
            return not (request.questions or request.cut)
        case Deny(reason):
            room = MAX_REASON_LENGTH if request.takes_reason else 0
            return not request.questions and len(reason) <= room
        case Choose(options):
            is_whole = 0 < len(options) == len(request.questions)
            return is_whole and all(map(_is_choice, options, request.questions))


def _is_choice(chosen: tuple[int, ...], question: Question) -> bool:
    most = len(question.options) if question.takes_several else 1
    is_offered = set(chosen) <= set(range(len(question.options)))
    return is_offered and 0 < len(chosen) == len(set(chosen)) <= most


def labels(verdict: Choose, request: AgentRequest) -> list[list[str]]:
    """Returns the labels of the chosen options, for each question."""
    pairs = zip(request.questions, verdict.options, strict=True)
    return [[question.options[number].label for number in chosen] for question, chosen in pairs]
