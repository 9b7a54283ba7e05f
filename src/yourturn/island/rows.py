"""Lays out the list of sessions."""

from collections.abc import Sequence
from itertools import accumulate

from yourturn import durations, wording
from yourturn.island import labels
from yourturn.island.geometry import Rect
from yourturn.island.labels import Mark
from yourturn.island.panel import LINE, Box, Button, Label, Sheet
from yourturn.island.protocol import DismissClicked, OpenClicked, SceneSession, UnreadClicked
from yourturn.island.theme import CODE, SMALL, SMALL_MEDIUM, STRONG, Ink, ink_of, text_ink_of
from yourturn.island.view import IslandView, OpenPage, Scroll
from yourturn.text import plain

WIDTH = 460
HEIGHT = 50
INSET = 6
_MARGIN = 18
_PAGER_HEIGHT = 28
_USUAL_ROOM = 7 * (HEIGHT + LINE)  # Only live sessions make the list any longer.


def lay_out(sheet: Sheet, view: IslandView, now: float, y: float, room: float) -> tuple[float, int]:
    """Returns where they end, and how far they are really scrolled."""
    heights = [HEIGHT + LINE * view.tall.get(row.key, 0) for row in view.rows]
    wanted = sum(heights[: view.live]) + _PAGER_HEIGHT * (view.live < len(heights))
    room = min(room - 2 * INSET, max(wanted, _USUAL_ROOM))
    is_paged = sum(heights) > room
    # Every page is as high as the first, so that scrolling moves no button.
    room = sum(heights[: _fitting(heights, room - _PAGER_HEIGHT * is_paged)])
    room = max([room, *heights])
    above = min(view.scrolled, len(heights) - _fitting(heights[::-1], room))
    if heights and (cursor := view.cursor) is not None:
        above = min(cursor, max(above, cursor + 1 - _fitting(heights[cursor::-1], room)))
    shown = _fitting(heights[above:], room)
    top = y + INSET
    for index in range(above, above + shown):
        rect = Rect(INSET, top, WIDTH - 2 * INSET, heights[index])
        if index == view.cursor:
            sheet.add(Box(rect, Ink.BUTTON, 16))
        _row(sheet, view, view.rows[index], rect, now)
        top = rect.bottom
    y += INSET + room
    if is_paged:
        _pager(sheet, above, view.rows[above + shown :], shown, y)
    return y + _PAGER_HEIGHT * is_paged + INSET, above


def _fitting(heights: Sequence[int], room: float) -> int:
    return sum(end <= room for end in accumulate(heights))


def _row(sheet: Sheet, view: IslandView, row: SceneSession, rect: Rect, now: float) -> None:
    scene, action, said = view.scene, plain(row.action), labels.row(row, view.scene, now)
    sheet.add(
        Button(rect, f"{action}: {said}", OpenClicked(row.key), 16) if action else Label(rect, said)
    )
    mark, is_counted = labels.mark(row), row.blocked or row.unread
    is_read = row.need and not is_counted
    y, left, right = rect.y + 16, _MARGIN + 26, WIDTH - _MARGIN
    sheet.icon(_MARGIN, y, mark, 16, Ink.FAINT if is_read else ink_of(mark))

    end: float = right
    project, button = plain(row.project), Rect(right - 15, y - 11, 22, 22)
    if row.unread:
        sheet.add(Button(button, f"Dismiss {project}", DismissClicked((row.lease,)), 11))
        end = sheet.icon(button.x + 6, y, Mark.CLOSE, 10).x - 10
    elif row.is_read:
        sheet.add(Button(button, f"Mark {project} unread", UnreadClicked((row.lease,)), 11))
        end = sheet.icon(button.x + 5, y, Mark.UNREAD, 12).x - 9
    end = sheet.text(end, y, wording.age(row.since, now), SMALL, Ink.FAINT, align=1).x - 6
    ink = Ink.FAINT if is_read else text_ink_of(mark)
    end = sheet.text(end, y, labels.state(row), SMALL_MEDIUM, ink, align=1).x - 12
    if row.muted:
        end = sheet.icon(end - 7, y, Mark.MUTED, 14).x - 10
    sheet.name(left, y, row, STRONG, end)

    y += LINE
    end = sheet.onward(right, y, action, room=(right - left) * 0.7)
    about = " · ".join(filter(None, (labels.who(row), labels.title(row, scene))))
    fill = "" if row.context is None else f" · {wording.context(row.context)}"
    room = end - left - sheet.width(fill, SMALL)
    x = sheet.text(left, y, about, SMALL, Ink.FAINT, room=room, right_to_left=False).right
    sheet.text(x, y, fill, SMALL, Ink.FAINT)

    if row.key in view.tall:
        y += LINE
        text, font, aside = labels.preview(row, scene), SMALL, row.took
        if activity := scene.activities.get(row.key):
            text, font = plain(activity.text), CODE
            aside = f"for {durations.brief(now - activity.since)}" if activity.since else ""
        elif row.is_command:
            font = CODE
        end = right
        if row.lease and text:
            button = button.moved(0, 2 * LINE + 1)
            name = f"{labels.SHOW_ALL} of {project}"
            sheet.add(Button(button, name, OpenPage(row.lease), 11, Ink.WELL))
            end = sheet.icon(button.x + 6, y + 1, Mark.EXPAND, 10, Ink.SOFT).x - 13
        end = sheet.text(end, y, aside, SMALL, Ink.FAINT, align=1).x - (12 if aside else 0)
        text = "".join((sheet.command if font is CODE else sheet.prose)(text, font, end - left, 1))
        sheet.text(left, y, text, font, Ink.TEXT if is_counted else Ink.SOFT, room=end - left)
    if view.tall.get(row.key) == 2 and not scene.locked:
        sheet.text(left, y + LINE, plain(row.options), SMALL_MEDIUM, Ink.SOFT, room=right - left)


def _pager(sheet: Sheet, above: int, rest: Sequence[SceneSession], page: int, y: float) -> None:
    each, below = 104, len(rest)
    kind = "closed" if all(row.is_ended for row in rest) else "more"
    ways = [
        (Mark.UP, f"{above} above", above, Scroll(above - page)),
        (Mark.DOWN, f"{below} {kind}", below, Scroll(above + min(page, below))),
    ]
    open_ways = [way for way in ways if way[2]]
    rect = Rect((WIDTH - each * len(open_ways)) / 2, y + 1, each, _PAGER_HEIGHT - 2)
    for mark, label, _, command in open_ways:
        sheet.add(Button(rect, label, command, rect.height / 2))
        sheet.more(rect, label, mark)
        rect = rect.moved(each, 0)
