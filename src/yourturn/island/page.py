"""Lays out a page around its text: the heading above, and the buttons below."""

import math

from yourturn.durations import SNOOZE_SECONDS
from yourturn.island import answering, card, labels
from yourturn.island.card import INDENT, MARGIN, OTHER_HEIGHT
from yourturn.island.geometry import Rect
from yourturn.island.labels import Mark
from yourturn.island.panel import (
    BUTTON_HEIGHT,
    GAP,
    LINE,
    Box,
    Button,
    Command,
    PanelBuilder,
    TextAction,
)
from yourturn.island.protocol import (
    DismissClicked,
    OpenClicked,
    Scene,
    SnoozeClicked,
    UnreadClicked,
)
from yourturn.island.theme import BODY, MEDIUM, SMALL_MEDIUM, STRONG, ColorRole
from yourturn.island.view import BringToFront, ClosePage, IslandView, Page
from yourturn.terms import NeedKind
from yourturn.text import plain

WIDTH = 640
TEXT_WIDTH = WIDTH - 2 * MARGIN - 4
SHOW_LESS = "Show less"
SIDE_BUTTON_WIDTH = 104
_MIN_TEXT, MAX_TEXT = 38, 720  # The limits of the text's height, in pixels.
_MAIN_BUTTON_WIDTH = 184
_NEW_CARD_HEIGHT = OTHER_HEIGHT + 10


def mark(page: Page) -> Mark:
    return Mark.IDLE if page.is_over else Mark(page.subject.need or NeedKind.FINISHED)


def describe(page: Page, scene: Scene) -> str:
    subject = page.subject
    state = labels.over(subject, scene) if page.is_over else labels.state(subject)
    about = (subject.project, subject.branch, labels.byline(subject), labels.title(subject, scene))
    return f"{state}: {labels.sentence(*about)}"


def lay_out(
    builder: PanelBuilder, view: IslandView, page: Page, now: float, y: float, bottom: float
) -> tuple[float, Rect | None]:
    """Adds the page. Returns its bottom, and the rectangle for its text."""
    y = _heading(builder, page, view.scene, y) + 10
    answers = answering.height_on_page(page.offer) + GAP if page.offer else 0
    room = bottom - y - (10 + answers + BUTTON_HEIGHT + MARGIN + _NEW_CARD_HEIGHT) - 4
    room = min(room, MAX_TEXT)
    has_status = page.offer and (page.text_height > room or page.offer.request.cut)
    status = answering.STATUS_HEIGHT if has_status else 0
    height = math.ceil(max(min(page.text_height, room - status), _MIN_TEXT))
    inset_box = Rect(MARGIN, y, WIDTH - 2 * MARGIN, height + 4 + status)
    area, end = (
        inset_box._replace(height=height + 4),
        inset_box.bottom + 10 + answers + BUTTON_HEIGHT,
    )
    if page.is_over:
        inset_box = inset_box._replace(height=end - y)
    builder.add(Box(inset_box, ColorRole.INSET, 12))
    if page.is_over:
        said = labels.over(page.subject, view.scene)
        builder.text(*inset_box.centre, said, MEDIUM, ColorRole.SOFT, align=0.5)
    else:
        if page.offer and status:
            answering.status(
                builder, page, page.offer, inset_box._replace(y=area.bottom, height=status)
            )
        if page.offer:
            below = inset_box._replace(y=inset_box.bottom + 10, height=answers - GAP)
            answering.on_page(builder, view.scene, page, page.offer, below)
        _buttons(builder, view, page, end - BUTTON_HEIGHT)
    y = _new_card_line(builder, view, page, now, end + MARGIN)
    return y, None if page.is_over else area.inset(2)


def _heading(builder: PanelBuilder, page: Page, scene: Scene, y: float) -> float:
    less = Rect(WIDTH - MARGIN - 96, y - 1, 96, 22)
    builder.add(Button(less, SHOW_LESS, ClosePage(), 11, ColorRole.INSET))
    builder.more(less, SHOW_LESS, Mark.COLLAPSE)
    copy = Rect(less.x - 6 - 50, less.y, 50, less.height)
    if not page.is_over:
        builder.add(Button(copy, "Copy", TextAction.COPY, 11, ColorRole.INSET))
        builder.text(*copy.centre, "Copy", SMALL_MEDIUM, ColorRole.SOFT, align=0.5)
    y = card.heading(builder, page.subject, mark(page), y, copy.x - 8) + LINE / 2
    end = WIDTH - MARGIN
    byline = labels.who(page.subject) if page.is_over else labels.byline(page.subject)
    x = builder.text(
        INDENT, y, byline, BODY, ColorRole.SOFT, room=end - INDENT, right_to_left=False
    ).right
    if title := labels.title(page.subject, scene):
        builder.text(
            x, y, f" · {title}", BODY, ColorRole.FAINT, room=copy.x - 8 - x, right_to_left=False
        )
    return y + LINE / 2


def _buttons(builder: PanelBuilder, view: IslandView, page: Page, y: float) -> None:
    """Adds the buttons, each in a fixed place, so that none moves when another comes or goes."""
    subject, radius, step = page.subject, BUTTON_HEIGHT / 2, SIDE_BUTTON_WIDTH + GAP
    if action := plain(subject.action):
        widest = WIDTH - 2 * (MARGIN + step)
        width = min(max(builder.width(action, STRONG) + 32, _MAIN_BUTTON_WIDTH), widest)
        rect = Rect(MARGIN, y, width, BUTTON_HEIGHT)
        builder.add(Button(rect, action, OpenClicked(subject.key), radius, ColorRole.MAIN_BUTTON))
        builder.text(*rect.centre, action, STRONG, ColorRole.SURFACE, room=width - 20, align=0.5)
    row, leases = view.row_of(subject.lease), (subject.lease,)
    sides: list[tuple[str, str, Command]] = [
        ("Snooze", f" for {SNOOZE_SECONDS / 60:.0f} minutes", SnoozeClicked(leases)),
        ("Mark unread", "", UnreadClicked(leases))
        if row and row.is_read
        else ("Dismiss", "", DismissClicked(leases)),
    ]
    rect = Rect(WIDTH - MARGIN - 2 * step + GAP, y, SIDE_BUTTON_WIDTH, BUTTON_HEIGHT)
    for label, detail, command in sides:
        builder.add(Button(rect, label + detail, command, radius, ColorRole.BUTTON))
        builder.text(*rect.centre, label, MEDIUM, ColorRole.TEXT, align=0.5)
        rect = rect.moved(step, 0)


def _new_card_line(
    builder: PanelBuilder, view: IslandView, page: Page, now: float, y: float
) -> float:
    """Adds one line for cards that arrived while the page was open, so that it stays open."""
    new = [m for each in view.scene.cards for m in each.members if m.lease not in page.known]
    if not new:
        return y
    builder.rule(y - 2, WIDTH)
    action, line = (
        f"Show {len(new)}" if new[1:] else "Show",
        Rect(8, y + 3, WIDTH - 16, OTHER_HEIGHT),
    )
    card.other(builder, view.scene, new[0], action, BringToFront(new[0].lease), line, now)
    return y + _NEW_CARD_HEIGHT
