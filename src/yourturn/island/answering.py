"""Lays out the buttons that answer a request, and a request that is short enough for a card.

Every answer goes through one of these buttons, even if it is given with a key. So an answer whose
button is not shown cannot be given.
"""

from collections.abc import Iterator
from typing import NamedTuple

from yourturn.island import draft as drafts
from yourturn.island.draft import Draft
from yourturn.island.geometry import Rect
from yourturn.island.labels import Mark
from yourturn.island.panel import (
    BUTTON_HEIGHT,
    GAP,
    LINE,
    Box,
    Button,
    Command,
    Label,
    PanelBuilder,
    TextAction,
    TextMeasurer,
)
from yourturn.island.protocol import AnswerClicked, Scene
from yourturn.island.theme import BODY, CODE, MEDIUM, SMALL, SMALL_MEDIUM, STRONG, ColorRole, Font
from yourturn.island.view import Page
from yourturn.offers import AgentRequest, Allow, Deny, Form, Offer, Option, Question
from yourturn.structs import replace
from yourturn.text import plain

ALLOW, DENY, SENT = "Allow once", "Deny", "Sent"
OVERDUE = "Sent, but it still waits. Answer in its terminal."
SHOW_THE_REST = "Show the rest"
ALLOW_WIDTH, DENY_WIDTH = 184, 104
STATUS_HEIGHT = 26
_MAX_LINES = 10  # The most lines of a request that a card shows.
# A wrapped line of a command is indented by this much, so that it does not look like a new line.
_HANGING_INDENT = 15
_PADDING = 11
_ROW = BUTTON_HEIGHT + GAP


class Piece(NamedTuple):
    """Text on one line of a card."""

    indent: float
    text: str
    font: Font
    color_role: ColorRole


Line = tuple[Piece, ...]


class _TooLongError(Exception):
    pass


def short_form(request: AgentRequest, measurer: TextMeasurer, room: float) -> list[Line] | None:
    """Returns the request's lines without its options, or None if it does not all fit a card."""
    try:
        lines = list(_lines(request, measurer, room))
        options = [option for question in request.questions for option in question.options]
        more = sum(len(_option_lines(option, measurer, room)) for option in options)
    except _TooLongError:
        return None
    return lines if len(lines) + more <= _MAX_LINES + len(options) / 2 else None


def _lines(request: AgentRequest, measurer: TextMeasurer, room: float) -> Iterator[Line]:
    if request.cut or request.questions[1:] or request.fields[_MAX_LINES:]:
        raise _TooLongError
    for question in request.questions:
        if question.takes_several:
            raise _TooLongError
        yield from _wrapped(question.header, SMALL, ColorRole.FAINT, measurer, room)
        yield from _wrapped(question.text, BODY, ColorRole.TEXT, measurer, room)
    for field in request.fields:
        if field.form is Form.DIFF:
            raise _TooLongError
        if field.form is Form.WARNING:
            yield from _wrapped(field.text, SMALL_MEDIUM, ColorRole.APPROVAL_TEXT, measurer, room)
        elif field.form is Form.COMMAND:
            yield from _wrapped(
                field.text,
                CODE,
                ColorRole.TEXT,
                measurer,
                room - _HANGING_INDENT,
                hang=_HANGING_INDENT,
            )
        else:
            name = _wrapped(field.name, SMALL, ColorRole.FAINT, measurer, room / 2)
            if len(name) != 1:
                raise _TooLongError
            indent = measurer.width(field.name, SMALL) + GAP
            first, *rest = _wrapped(field.text, SMALL, ColorRole.SOFT, measurer, room, indent) or [
                ()
            ]
            yield from (name[0] + first, *rest)


def _wrapped(
    text: str,
    font: Font,
    color_role: ColorRole,
    measurer: TextMeasurer,
    room: float,
    indent: float = 0,
    hang: float = 0,
) -> list[Line]:
    if "\t" in text or len(text) > 100 * _MAX_LINES:  # A card has no tab stops.
        raise _TooLongError
    most = 2 * _MAX_LINES
    lines: list[Line] = []
    for line in text.split("\n") if text else ():
        for number, part in enumerate(measurer.wrap(line, font, room - indent, most) or [""]):
            lines.append((Piece(indent + hang * bool(number), part, font, color_role),))
    if len(lines) >= most:
        raise _TooLongError
    return lines


def _option_lines(option: Option, measurer: TextMeasurer, room: float) -> list[Line]:
    label = _wrapped(option.label, MEDIUM, ColorRole.TEXT, measurer, room)
    return label + _wrapped(option.description, SMALL, ColorRole.SOFT, measurer, room)


def write(builder: PanelBuilder, lines: list[Line], x: float, y: float) -> float:
    """Adds the lines with their top at `y`, and returns their bottom."""
    for number, line in enumerate(lines):
        for indent, text, font, color_role in line:
            builder.text(
                x + indent, y + (number + 0.5) * LINE, text, font, color_role, right_to_left=False
            )
    return y + len(lines) * LINE


def accessible_text(lines: list[Line]) -> str:
    return " ".join(piece.text for line in lines for piece in line)


def on_card(builder: PanelBuilder, offer: Offer, scene: Scene, lease: str, area: Rect) -> float:
    """Adds the answer buttons of a request that has a `short_form`. Returns their bottom."""
    buttons, y = PanelBuilder(builder.measurer), area.y
    for question in offer.request.questions:
        for number, option in enumerate(question.options):
            lines = _option_lines(option, builder.measurer, area.width - 2 * _PADDING)
            rect = Rect(area.x, y, area.width, len(lines) * LINE + 12)
            command = drafts.choose(offer, Draft(offer.id), number)
            buttons.add(
                Button(
                    rect, accessible_text(lines), command, 12, ColorRole.BUTTON, answers=offer.id
                )
            )
            y = write(buttons, lines, area.x + _PADDING, y + 6) + 6 + 6
    if offer.request.questions:
        y -= 6
    else:
        left = Rect(area.x, y, ALLOW_WIDTH, BUTTON_HEIGHT)
        right = Rect(left.right + GAP, y, area.right - left.right - GAP, BUTTON_HEIGHT)
        _button(buttons, left, ALLOW, AnswerClicked(offer.id, Allow()), offer.id, is_main=True)
        _button(buttons, right, DENY, AnswerClicked(offer.id, Deny()), offer.id)
        y = left.bottom
    _while_open(builder, buttons, offer, scene.offers.get(lease), area._replace(height=y - area.y))
    return y


def height_on_page(offer: Offer) -> float:
    """Returns the buttons' height. It is the same for every question, so that nothing moves."""
    if not (questions := offer.request.questions):
        return BUTTON_HEIGHT
    rows = max((len(question.options) + 1) // 2 for question in questions)
    return (rows + _has_steps(questions)) * _ROW - GAP


def on_page(builder: PanelBuilder, scene: Scene, page: Page, offer: Offer, area: Rect) -> None:
    buttons = PanelBuilder(builder.measurer)
    (_options if offer.request.questions else _allow_or_deny)(buttons, page, offer, area)
    _while_open(builder, buttons, offer, scene.offers.get(page.subject.lease), area)


def status(builder: PanelBuilder, page: Page, offer: Offer, rect: Rect) -> None:
    """Adds the strip that says whether a long request has been shown in full."""
    if offer.request.cut:
        said = "It is too long to be shown whole, so it cannot be allowed here."
        builder.text(*rect.centre, said, SMALL_MEDIUM, ColorRole.APPROVAL_TEXT, align=0.5)
    elif page.is_all_shown:
        builder.text(*rect.centre, "All of it has been shown.", SMALL, ColorRole.FAINT, align=0.5)
    else:
        said = f"{SHOW_THE_REST} to {'answer' if offer.request.questions else 'allow'} it"
        builder.add(Button(rect, said, TextAction.TO_UNSHOWN, 12))
        builder.more(rect, said, Mark.DOWN, ColorRole.APPROVAL_TEXT)


def _while_open(
    builder: PanelBuilder, buttons: PanelBuilder, shown: Offer, now: Offer | None, area: Rect
) -> None:
    """Adds the buttons while the request is open, and afterwards a message of the same size."""
    if now and now.id == shown.id and not now.is_sent:
        builder.items += buttons.items
        return
    said = SENT if shown.is_sent else "It can no longer be answered here"
    said, color_role = (
        (OVERDUE, ColorRole.APPROVAL_TEXT) if shown.is_overdue else (said, ColorRole.SOFT)
    )
    builder.add(Box(area, ColorRole.INSET, BUTTON_HEIGHT / 2))
    builder.add(Label(area, said))
    builder.text(*area.centre, said, MEDIUM, color_role, align=0.5)


def _allow_or_deny(builder: PanelBuilder, page: Page, offer: Offer, area: Rect) -> None:
    draft, rect = page.draft, area._replace(width=ALLOW_WIDTH)
    may_allow = page.is_all_shown and not offer.request.cut
    allow = AnswerClicked(offer.id, Allow()) if may_allow else None
    _button(builder, rect, ALLOW, allow, offer.id, "Y", is_main=True)
    rect = Rect(rect.right + GAP, area.y, DENY_WIDTH, BUTTON_HEIGHT)
    deny = AnswerClicked(offer.id, Deny(draft.reason.strip()))
    _button(builder, rect, DENY, deny, offer.id, "N")
    if offer.request.takes_reason:
        x = rect.right + GAP
        _reason(builder, draft, Rect(x, area.y, area.right - x, BUTTON_HEIGHT))


def _reason(builder: PanelBuilder, draft: Draft, field: Rect) -> None:
    name, fill = (
        "Reason for denying, if any",
        ColorRole.BUTTON if draft.is_typing else ColorRole.INSET,
    )
    typing = replace(draft, is_typing=True)
    builder.add(Button(field, f"{name}: {draft.reason}", typing, field.height / 2, fill, key="R"))
    x, y, room = field.x + 14, field.centre[1], field.width - 30
    text = draft.reason[-100:]
    while builder.width(text, BODY) > room:  # Cut from the start, so that the caret stays in view.
        text = "…" + text[2:]
    end = builder.text(x, y, text, BODY, ColorRole.TEXT).right
    if not text:
        builder.text(x + 3, y, name, BODY, ColorRole.FAINT)
    if draft.is_typing:
        builder.add(Box(Rect(end + 1, y - 8, 1, 16), ColorRole.TEXT))


def _has_steps(questions: tuple[Question, ...]) -> bool:
    return len(questions) > 1 or questions[0].takes_several


def _options(builder: PanelBuilder, page: Page, offer: Offer, area: Rect) -> None:
    """Adds the current question's options. The page's text has all questions in full."""
    draft, questions, y = page.draft, offer.request.questions, area.y
    at = len(draft.answered)
    question, answers = questions[at], f"{offer.id} {at}"
    if _has_steps(questions):
        step = Rect(area.right - DENY_WIDTH, y, DENY_WIDTH, BUTTON_HEIGHT)
        if question.takes_several:
            label = "Next" if questions[at + 1 :] else "Send"
            onward = drafts.go_on(offer, draft) if page.is_all_shown else None
            _button(builder, step, label, onward, answers, "Y", is_main=bool(draft.ticked))
            step = step.moved(-DENY_WIDTH - GAP, 0)
        if at:
            _button(builder, step, "Back", drafts.go_back(draft), answers, "Backspace")
            step = step.moved(-DENY_WIDTH - GAP, 0)
        count = f"{at + 1} of {len(questions)}: " if questions[1:] else ""
        said, room = count + plain(question.text), step.right - area.x - 4
        builder.text(area.x + 4, step.centre[1], said, MEDIUM, ColorRole.TEXT, room=room)
        y += _ROW
    width = (area.width - GAP) / 2
    for number, option in enumerate(question.options):
        down, across = divmod(number, 2)
        rect = Rect(area.x + across * (width + GAP), y + down * _ROW, width, BUTTON_HEIGHT)
        label, key = f"{number + 1}. {plain(option.label)}", str(number + 1)
        command = drafts.choose(offer, draft, number) if page.is_all_shown else None
        _button(builder, rect, label, command, answers, key, is_main=number in draft.ticked)


def _button(
    builder: PanelBuilder,
    rect: Rect,
    label: str,
    command: Command | None,
    answers: str,
    key: str = "",
    *,
    is_main: bool = False,
) -> None:
    """Adds a button, which is greyed out if it has no command."""
    radius, font = rect.height / 2, STRONG if is_main else MEDIUM
    if command is None:
        builder.add(Box(rect, ColorRole.INSET, radius))
        builder.add(Label(rect, f"{label}, not available"))
        color_role = ColorRole.FAINT
    else:
        fill, color_role = (
            (ColorRole.APPROVAL, ColorRole.ON_APPROVAL)
            if is_main
            else (ColorRole.BUTTON, ColorRole.TEXT)
        )
        builder.add(Button(rect, label, command, radius, fill, answers=answers, key=key))
    builder.text(*rect.centre, label, font, color_role, room=rect.width - 24, align=0.5)
