"""Lays out the list of sessions."""

from collections.abc import Sequence
from itertools import accumulate

from yourturn import durations, wording
from yourturn.island import labels
from yourturn.island.geometry import Rect
from yourturn.island.labels import Mark
from yourturn.island.panel import LINE, Box, Button, Label, PanelBuilder
from yourturn.island.protocol import DismissClicked, OpenClicked, SceneSession, UnreadClicked
from yourturn.island.theme import (
    CODE,
    SMALL,
    SMALL_MEDIUM,
    STRONG,
    ColorRole,
    color_role_of,
    text_color_role_of,
)
from yourturn.island.view import IslandView, OpenPage, Scroll
from yourturn.text import plain

WIDTH = 460
HEIGHT = 50
INSET = 6
_MARGIN = 18
_PAGER_HEIGHT = 28
_USUAL_ROOM = 7 * (HEIGHT + LINE)  # The list grows beyond this only to fit live sessions.


def lay_out(
    builder: PanelBuilder, view: IslandView, now: float, y: float, room: float
) -> tuple[float, int]:
    """Adds the rows. Returns their bottom, and how many rows are actually scrolled past."""
    heights = [HEIGHT + LINE * view.extra_lines.get(row.key, 0) for row in view.rows]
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
            builder.add(Box(rect, ColorRole.BUTTON, 16))
        _row(builder, view, view.rows[index], rect, now)
        top = rect.bottom
    y += INSET + room
    if is_paged:
        _pager(builder, above, view.rows[above + shown :], shown, y)
    return y + _PAGER_HEIGHT * is_paged + INSET, above


def _fitting(heights: Sequence[int], room: float) -> int:
    return sum(end <= room for end in accumulate(heights))


def _row(
    builder: PanelBuilder, view: IslandView, row: SceneSession, rect: Rect, now: float
) -> None:
    scene, action, said = view.scene, plain(row.action), labels.row(row, view.scene, now)
    builder.add(
        Button(rect, f"{action}: {said}", OpenClicked(row.key), 16) if action else Label(rect, said)
    )
    mark, is_counted = labels.mark(row), row.blocked or row.unread
    is_read = row.need and not is_counted
    y, left, right = rect.y + 16, _MARGIN + 26, WIDTH - _MARGIN
    builder.icon(_MARGIN, y, mark, 16, ColorRole.FAINT if is_read else color_role_of(mark))

    end: float = right
    project, button = plain(row.project), Rect(right - 15, y - 11, 22, 22)
    if row.unread:
        builder.add(Button(button, f"Dismiss {project}", DismissClicked((row.lease,)), 11))
        end = builder.icon(button.x + 6, y, Mark.CLOSE, 10).x - 10
    elif row.is_read:
        builder.add(Button(button, f"Mark {project} unread", UnreadClicked((row.lease,)), 11))
        end = builder.icon(button.x + 5, y, Mark.UNREAD, 12).x - 9
    end = builder.text(end, y, wording.age(row.since, now), SMALL, ColorRole.FAINT, align=1).x - 6
    color_role = ColorRole.FAINT if is_read else text_color_role_of(mark)
    end = builder.text(end, y, labels.state(row), SMALL_MEDIUM, color_role, align=1).x - 12
    if row.muted:
        end = builder.icon(end - 7, y, Mark.MUTED, 14).x - 10
    builder.name(left, y, row, STRONG, end)

    y += LINE
    end = builder.row_action(right, y, action, room=(right - left) * 0.7)
    about = " · ".join(filter(None, (labels.who(row), labels.title(row, scene))))
    fill = "" if row.context is None else f" · {wording.context(row.context)}"
    room = end - left - builder.width(fill, SMALL)
    x = builder.text(left, y, about, SMALL, ColorRole.FAINT, room=room, right_to_left=False).right
    builder.text(x, y, fill, SMALL, ColorRole.FAINT)

    if row.key in view.extra_lines:
        y += LINE
        text, font, side_text = labels.preview(row, scene), SMALL, row.took
        if activity := scene.activities.get(row.key):
            text, font = plain(activity.text), CODE
            side_text = (
                f"for {durations.format_short(now - activity.since)}" if activity.since else ""
            )
        elif row.is_command:
            font = CODE
        end = right
        if row.lease and text:
            button = button.moved(0, 2 * LINE + 1)
            name = f"{labels.SHOW_ALL} of {project}"
            builder.add(Button(button, name, OpenPage(row.lease), 11, ColorRole.INSET))
            end = builder.icon(button.x + 6, y + 1, Mark.EXPAND, 10, ColorRole.SOFT).x - 13
        end = builder.text(end, y, side_text, SMALL, ColorRole.FAINT, align=1).x - (
            12 if side_text else 0
        )
        text = "".join(
            (builder.command if font is CODE else builder.prose)(text, font, end - left, 1)
        )
        builder.text(
            left, y, text, font, ColorRole.TEXT if is_counted else ColorRole.SOFT, room=end - left
        )
    if view.extra_lines.get(row.key) == 2 and not scene.locked:
        builder.text(
            left, y + LINE, plain(row.options), SMALL_MEDIUM, ColorRole.SOFT, room=right - left
        )


def _pager(
    builder: PanelBuilder, above: int, rest: Sequence[SceneSession], page: int, y: float
) -> None:
    each, below = 104, len(rest)
    kind = "closed" if all(row.is_ended for row in rest) else "more"
    ways = [
        (Mark.UP, f"{above} above", above, Scroll(above - page)),
        (Mark.DOWN, f"{below} {kind}", below, Scroll(above + min(page, below))),
    ]
    open_ways = [way for way in ways if way[2]]
    rect = Rect((WIDTH - each * len(open_ways)) / 2, y + 1, each, _PAGER_HEIGHT - 2)
    for mark, label, _, command in open_ways:
        builder.add(Button(rect, label, command, rect.height / 2))
        builder.more(rect, label, mark)
        rect = rect.moved(each, 0)
