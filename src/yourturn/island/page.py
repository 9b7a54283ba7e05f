"""Lays out what surrounds a page's text: whose it is above, and what can be done below."""

import math

from yourturn.island import answering, card, labels
from yourturn.island.card import INDENT, MARGIN, OTHER_HEIGHT
from yourturn.island.geometry import Rect
from yourturn.island.labels import Mark
from yourturn.island.panel import BUTTON_HEIGHT, GAP, LINE, Box, Button, Command, Sheet, TextAction
from yourturn.island.protocol import (
    SNOOZE_SECONDS,
    DismissClicked,
    OpenClicked,
    Scene,
    SnoozeClicked,
    UnreadClicked,
)
from yourturn.island.theme import BODY, MEDIUM, SMALL_MEDIUM, STRONG, Ink
from yourturn.island.view import ClosePage, Front, IslandView, Page
from yourturn.terms import NeedKind
from yourturn.text import plain

WIDTH = 640
TEXT_WIDTH = WIDTH - 2 * MARGIN - 4
SHOW_LESS = "Show less"
SIDE_BUTTON_WIDTH = 104
_LEAST_TEXT, MOST_TEXT = 38, 720  # Of its height.
_MAIN_BUTTON_WIDTH = 184
_NEWCOMER_HEIGHT = OTHER_HEIGHT + 10


def mark(page: Page) -> Mark:
    return Mark.IDLE if page.is_over else Mark(page.subject.need or NeedKind.FINISHED)


def describe(page: Page, scene: Scene) -> str:
    subject = page.subject
    state = labels.over(subject, scene) if page.is_over else labels.state(subject)
    about = (subject.project, subject.branch, labels.byline(subject), labels.title(subject, scene))
    return f"{state}: {labels.sentence(*about)}"


def lay_out(
    sheet: Sheet, view: IslandView, page: Page, now: float, y: float, bottom: float
) -> tuple[float, Rect | None]:
    """Returns where it ends, and where its text goes."""
    y = _heading(sheet, page, view.scene, y) + 10
    answers = answering.height_on_page(page.offer) + GAP if page.offer else 0
    room = bottom - y - (10 + answers + BUTTON_HEIGHT + MARGIN + _NEWCOMER_HEIGHT) - 4
    room = min(room, MOST_TEXT)
    has_status = page.offer and (page.text_height > room or page.offer.request.cut)
    status = answering.STATUS_HEIGHT if has_status else 0
    height = math.ceil(max(min(page.text_height, room - status), _LEAST_TEXT))
    well = Rect(MARGIN, y, WIDTH - 2 * MARGIN, height + 4 + status)
    area, end = well._replace(height=height + 4), well.bottom + 10 + answers + BUTTON_HEIGHT
    if page.is_over:
        well = well._replace(height=end - y)
    sheet.add(Box(well, Ink.WELL, 12))
    if page.is_over:
        said = labels.over(page.subject, view.scene)
        sheet.text(*well.centre, said, MEDIUM, Ink.SOFT, align=0.5)
    else:
        if page.offer and status:
            answering.status(sheet, page, page.offer, well._replace(y=area.bottom, height=status))
        if page.offer:
            below = well._replace(y=well.bottom + 10, height=answers - GAP)
            answering.on_page(sheet, view.scene, page, page.offer, below)
        _buttons(sheet, view, page, end - BUTTON_HEIGHT)
    y = _newcomer(sheet, view, page, now, end + MARGIN)
    return y, None if page.is_over else area.inset(2)


def _heading(sheet: Sheet, page: Page, scene: Scene, y: float) -> float:
    less = Rect(WIDTH - MARGIN - 96, y - 1, 96, 22)
    sheet.add(Button(less, SHOW_LESS, ClosePage(), 11, Ink.WELL))
    sheet.more(less, SHOW_LESS, Mark.COLLAPSE)
    copy = Rect(less.x - 6 - 50, less.y, 50, less.height)
    if not page.is_over:
        sheet.add(Button(copy, "Copy", TextAction.COPY, 11, Ink.WELL))
        sheet.text(*copy.centre, "Copy", SMALL_MEDIUM, Ink.SOFT, align=0.5)
    y = card.heading(sheet, page.subject, mark(page), y, copy.x - 8) + LINE / 2
    end = WIDTH - MARGIN
    byline = labels.who(page.subject) if page.is_over else labels.byline(page.subject)
    x = sheet.text(INDENT, y, byline, BODY, Ink.SOFT, room=end - INDENT, right_to_left=False).right
    if title := labels.title(page.subject, scene):
        sheet.text(x, y, f" · {title}", BODY, Ink.FAINT, room=copy.x - 8 - x, right_to_left=False)
    return y + LINE / 2


def _buttons(sheet: Sheet, view: IslandView, page: Page, y: float) -> None:
    """Each has a place of its own, so that none moves when another comes or goes."""
    subject, radius, step = page.subject, BUTTON_HEIGHT / 2, SIDE_BUTTON_WIDTH + GAP
    if action := plain(subject.action):
        widest = WIDTH - 2 * (MARGIN + step)
        width = min(max(sheet.width(action, STRONG) + 32, _MAIN_BUTTON_WIDTH), widest)
        rect = Rect(MARGIN, y, width, BUTTON_HEIGHT)
        sheet.add(Button(rect, action, OpenClicked(subject.key), radius, Ink.MAIN_BUTTON))
        sheet.text(*rect.centre, action, STRONG, Ink.SURFACE, room=width - 20, align=0.5)
    row, leases = view.row_of(subject.lease), (subject.lease,)
    sides: list[tuple[str, str, Command]] = [
        ("Snooze", f" for {SNOOZE_SECONDS / 60:.0f} minutes", SnoozeClicked(leases)),
        ("Mark unread", "", UnreadClicked(leases))
        if row and row.is_read
        else ("Dismiss", "", DismissClicked(leases)),
    ]
    rect = Rect(WIDTH - MARGIN - 2 * step + GAP, y, SIDE_BUTTON_WIDTH, BUTTON_HEIGHT)
    for label, detail, command in sides:
        sheet.add(Button(rect, label + detail, command, radius, Ink.BUTTON))
        sheet.text(*rect.centre, label, MEDIUM, Ink.TEXT, align=0.5)
        rect = rect.moved(step, 0)


def _newcomer(sheet: Sheet, view: IslandView, page: Page, now: float, y: float) -> float:
    """A card that comes while the page is being read gets a line, and leaves the page alone."""
    new = [m for each in view.scene.cards for m in each.members if m.lease not in page.known]
    if not new:
        return y
    sheet.rule(y - 2, WIDTH)
    action, line = (
        f"Show {len(new)}" if new[1:] else "Show",
        Rect(8, y + 3, WIDTH - 16, OTHER_HEIGHT),
    )
    card.other(sheet, view.scene, new[0], action, Front(new[0].lease), line, now)
    return y + _NEWCOMER_HEIGHT
