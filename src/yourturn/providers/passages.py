"""The whole texts in a transcript, and the whole need that they add up to.

The monitor keeps only previews. With each it keeps a `text_id`, which names the text that the
preview was made of. When somebody asks for that text, the end of the transcript is folded again,
this time by a digest that collects the whole texts as *passages*.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator, Sequence

from msgspec import Struct

from yourturn.model import Need, WholeNeed
from yourturn.providers import edits, tools
from yourturn.providers.records import Record
from yourturn.terms import NeedKind


class Prompt(Struct, frozen=True):
    at: float
    text: str
    mid_turn: bool = False  # True if it was added to a turn that was already running.


class Text(Struct, frozen=True):
    """An answer, a plan, an error, or a request that is only words."""

    id: str
    text: str
    continues: bool = False  # True if it continues the previous text with the same id.
    caveat: str = ""  # What the person must know in order not to misread it.


class Questions(Struct, frozen=True):
    id: str
    text: str  # Shown if `arguments` do not hold the question's words.
    arguments: Record


class PlanFile(Struct, frozen=True):
    """A plan that the agent wrote into a file with its editing tools."""

    id: str
    summary: str
    path: str  # A pattern that is sought in the file's path.


class ToolCall(Struct, frozen=True):
    id: str
    request: str  # The agent's own id for the call. Some models use the same one for every call.
    tool: str
    arguments: Record


class Succeeded(Struct, frozen=True):
    """The latest call with this `request` did what it asked to do."""

    request: str


class Edited(Struct, frozen=True):
    """An agent's own record of files that it has changed."""

    paths: tuple[str, ...]


Subject = Text | Questions | PlanFile | ToolCall
Passage = Prompt | Subject | Succeeded | Edited
_PLAN_NOT_FOUND = "The plan itself is in a file, whose text the transcript does not hold."


def text_id(name: object, text: str) -> str:
    """An id for a text whose `name` another text may have too."""
    return f"{name} {zlib.crc32(text.encode(errors='replace')):x}"


def subject_of(need: Need, passages: Sequence[Passage], *, is_all: bool) -> WholeNeed | None:
    """The text that the need's preview was made of, if it is among the passages.

    `is_all` says that no earlier passages will be read.
    """
    if (place := _place_of(need, passages)) is None:
        return None
    match passages[place]:
        case ToolCall(tool=tool, arguments=arguments):
            text, diff = tools.in_full(tool, arguments), edits.diff(tool, arguments)
            return WholeNeed(need.kind, text, diff=diff)
        case Questions(text=text, arguments=arguments):
            return WholeNeed(need.kind, tools.questions_in_full(arguments, text))
        case PlanFile(summary=summary, path=path):
            if plan := _file_written(path, passages[:place]):
                return WholeNeed(need.kind, plan, is_markdown=True)
            missing = WholeNeed(need.kind, summary, is_markdown=True, reason=_PLAN_NOT_FOUND)
            return missing if is_all else None
    pieces: list[Text] = []
    for each in passages:
        if isinstance(each, Text) and each.id == need.text_id and each.text:
            pieces = pieces if each.continues else []
            pieces.append(each)
    return WholeNeed(
        need.kind,
        "".join(piece.text for piece in pieces),
        is_markdown=need.is_plan or need.kind is NeedKind.FINISHED,
        reason=pieces[-1].caveat if pieces else "",
    )


class Turn(Struct, frozen=True):
    prompt: str
    files: tuple[str, ...]
    has_start: bool  # If false, the prompt and the first edits may lie before the passages.


def turn_of(need: Need, passages: Sequence[Passage]) -> Turn:
    """The turn in which the need arose, whatever has been written since."""
    place = _place_of(need, passages)

    def is_later(number: int, prompt: Prompt) -> bool:
        # Claude Code 2.1 can write a prompt after its own answer, so the order is not enough.
        return prompt.at > need.at if place is None else number > place and prompt.at >= need.at

    prompts = [(n, each) for n, each in enumerate(passages) if isinstance(each, Prompt)]
    end = next((n for n, prompt in prompts if is_later(n, prompt)), len(passages))
    prompts = [(n, prompt) for n, prompt in prompts if n < end]
    start = max((n for n, prompt in prompts if not prompt.mid_turn), default=None)
    files = tuple(dict.fromkeys(_edited(passages[start:end])))
    return Turn(prompts[-1][1].text.strip() if prompts else "", files, has_start=start is not None)


def _place_of(need: Need, passages: Sequence[Passage]) -> int | None:
    subjects = ((n, each) for n, each in enumerate(passages) if isinstance(each, Subject))
    return max((n for n, each in subjects if each.id == need.text_id != ""), default=None)


def _succeeded(passages: Sequence[Passage]) -> Iterator[ToolCall | Edited]:
    calls: dict[str, ToolCall] = {}
    for each in passages:
        if isinstance(each, ToolCall):
            calls[each.request] = each
        elif isinstance(each, Succeeded) and each.request in calls:
            yield calls[each.request]
        elif isinstance(each, Edited):
            yield each


def _edited(passages: Sequence[Passage]) -> Iterator[str]:
    for each in _succeeded(passages):
        yield from (
            each.paths if isinstance(each, Edited) else edits.paths(each.tool, each.arguments)
        )


def _file_written(pattern: str, passages: Sequence[Passage]) -> str | None:
    """Returns the text of the last edited file that matches, if the calls give all of it."""
    texts: dict[str, str | None] = {}
    latest, applied = "", None
    for call in _succeeded(passages):
        if isinstance(call, ToolCall) and call != applied:  # Some agents record a call twice.
            for path in edits.paths(call.tool, call.arguments):
                if re.search(pattern, path.replace("\\", "/")):
                    texts[path] = edits.applied(call.tool, call.arguments, texts.get(path))
                    latest, applied = path, call
    return texts.get(latest)
