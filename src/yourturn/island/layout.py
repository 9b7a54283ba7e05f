"""Lays a view out as a panel: the pill at rest, or a header over a card, a page or the list."""

from collections.abc import Mapping

from yourturn.island import card, keys, labels, page, rows
from yourturn.island.geometry import Rect
from yourturn.island.labels import Mark
from yourturn.island.panel import LINE, Box, Button, Command, Label, Panel, Ruler, Sheet, ShowMenu
from yourturn.island.protocol import (
    Diagnose,
    DismissClicked,
    EditSettings,
    MuteClicked,
    SceneNotice,
)
from yourturn.island.theme import MEDIUM, SMALL, SMALL_MEDIUM, STRONG, Ink, ink_of, text_ink_of
from yourturn.island.view import ClosePage, Fold, Hide, IslandView, Page
from yourturn.text import plain
from yourturn.wording import limits

PILL_HEIGHT = 30
HEADER_HEIGHT = 40
_MARGIN = 18
_MARK = 14
_MOST_NOTE_LINES = 3
_MOST_NOTICE_LINES = 5
_MOST_LIMITS = 4
_MOST_MUTES = 3
_MUTE_HEIGHT = 34
_FOOT_HEIGHT = LINE + 18  # With one line.


def lay_out(view: IslandView, ruler: Ruler, now: float, room: float) -> Panel | None:
    """`room` is the height that the screen can spare. None means that nothing is shown."""
    sheet = Sheet(ruler, view.scene.sessions)
    if view.page:
        return _page(sheet, view, view.page, now, room)
    if view.listing:
        return _list(sheet, view, now, room)
    if view.cards:
        return _card(sheet, view, now)
    if view.note:
        return _lone_note(sheet, plain(view.note, 400))
    if labels.counts(view.scene, view.notices):
        return _pill(sheet, view)
    return None


def _pill(sheet: Sheet, view: IslandView) -> Panel:
    width = _even(_counts(sheet, view, 10, PILL_HEIGHT / 2) + 13)
    sheet.add(Button(Rect(0, 0, width, PILL_HEIGHT), _fold_name(view), Fold(), lights=False))
    return Panel(width, PILL_HEIGHT, tuple(sheet.items), labels.summary(view.scene, view.notices))


def _counts(sheet: Sheet, view: IslandView, x: float, y: float, *, words: bool = True) -> float:
    """Returns where they end."""
    gap = 12 if words else 9
    for count in labels.counts(view.scene, view.notices):
        x = sheet.icon(x, y, count.mark, _MARK).right + (5 if words else 4)
        x = sheet.text(x, y, str(count.number), STRONG, Ink.TEXT if words else Ink.SOFT).right
        if words:
            x = sheet.text(x + 4, y, count.word, SMALL_MEDIUM, Ink.SOFT).right
        x += gap
    if labels.silence(view.scene):
        x = sheet.icon(x - 2, y, Mark.MUTED, _MARK).right + gap - 2
    return x - gap


def _lone_note(sheet: Sheet, note: str) -> Panel:
    lines = sheet.ruler.wrap(note, MEDIUM, rows.WIDTH - 2 * _MARGIN, _MOST_NOTE_LINES) or [""]
    padding = (PILL_HEIGHT - LINE) // 2 if len(lines) == 1 else 12
    width = _even(max(sheet.width(line, MEDIUM) for line in lines) + 2 * (_MARGIN - 2))
    for number, line in enumerate(lines):
        sheet.text(width / 2, padding + (number + 0.5) * LINE, line, MEDIUM, Ink.TEXT, align=0.5)
    height = 2 * padding + len(lines) * LINE
    sheet.add(Button(Rect(0, 0, width, height), "Show sessions", Fold(), lights=False))
    return Panel(width, height, tuple(sheet.items), note)


def _card(sheet: Sheet, view: IslandView, now: float) -> Panel:
    leader = view.cards[0][0]
    need = Mark(leader.need) if leader.lease in view.leases else Mark.IDLE
    heading = "" if need is Mark.IDLE else labels.state(leader)
    x, end = _header(sheet, view, card.WIDTH, heading, text_ink_of(need))
    sheet.text(x, HEADER_HEIGHT / 2 + 1, labels.times(leader, now), SMALL, Ink.FAINT, room=end - x)
    y = card.lay_out(sheet, view, now, HEADER_HEIGHT)
    height = round(y + _foot(sheet, view, card.WIDTH, y))
    said = f"{card.describe(view)} {plain(view.note)}".strip()
    return Panel(card.WIDTH, height, tuple(sheet.items), said, ink_of(need))


def _page(sheet: Sheet, view: IslandView, shown: Page, now: float, room: float) -> Panel:
    need = page.mark(shown)
    heading = "" if shown.is_over else labels.state(shown.subject)
    x, end = _header(sheet, view, page.WIDTH, heading, text_ink_of(need))
    times = labels.times(shown.subject, now)
    sheet.text(x, HEADER_HEIGHT / 2 + 1, times, SMALL, Ink.FAINT, room=end - x)
    y, area = page.lay_out(sheet, view, shown, now, HEADER_HEIGHT, room - _FOOT_HEIGHT)
    height = round(y + _foot(sheet, view, page.WIDTH, y))
    said = f"{page.describe(shown, view.scene)} {plain(view.note)}".strip()
    return Panel(page.WIDTH, height, tuple(sheet.items), said, ink_of(need), text_area=area)


def _list(sheet: Sheet, view: IslandView, now: float, room: float) -> Panel:
    x, end = _header(sheet, view, rows.WIDTH, "Sessions", Ink.TEXT)
    if view.filter or view.is_typing:
        _filter(sheet, view, x + 2, end)
    elif view.unread:
        clear = DismissClicked(view.unread)
        _small_button(sheet, x + 2, HEADER_HEIGHT / 2 + 1, "Dismiss unread", clear)
    y: float = HEADER_HEIGHT + 2
    sheet.rule(y, rows.WIDTH)
    for notice in view.notices[:1]:  # Mending or hiding it shows the next.
        y = _notice(sheet, notice, y + 8)
    y = _mutes(sheet, view, now, y)
    scrolled = 0
    if view.rows:
        room -= y + _foot(Sheet(sheet.ruler), view, rows.WIDTH, 0)
        room -= _limits(Sheet(sheet.ruler), view, now, 0)
        y, scrolled = rows.lay_out(sheet, view, now, y, room)
    else:
        empty = "No session matches" if view.filter else "No sessions"
        sheet.text(rows.WIDTH / 2, y + 24, empty, MEDIUM, Ink.FAINT, align=0.5)
        y += 48
    y += _limits(sheet, view, now, y)
    height = round(y + _foot(sheet, view, rows.WIDTH, y))
    hints = (f"{key} {does}" for line in keys.hints(view) for key, does in line.items())
    foot = plain(view.note) or labels.sentence(*hints)
    said = f"{labels.summary(view.scene, view.notices)} {foot}".strip()
    return Panel(rows.WIDTH, height, tuple(sheet.items), said, scrolled=scrolled)


def _header(
    sheet: Sheet, view: IslandView, width: float, heading: str, ink: Ink
) -> tuple[float, float]:
    """Returns where the room in its middle begins and ends."""
    y = HEADER_HEIGHT / 2 + 1
    is_list = view.listing and not view.page
    name, click = (page.SHOW_LESS, ClosePage()) if view.page else (_fold_name(view), Fold())
    sheet.add(Button(Rect(0, 0, width, HEADER_HEIGHT), name, click, lights=False))
    x = sheet.text(_MARGIN - (0 if is_list else 2), y, heading, STRONG, ink).right + 8
    right = width - 33
    sheet.icon(right, y, Mark.UP if view.listing or view.page else Mark.DOWN, 12)
    if is_list:
        right -= 34
        sheet.add(Button(Rect(right, y - 13, 26, 26), "Menu", ShowMenu(), 13))
        sheet.icon(right + 6, y, Mark.MENU, _MARK)
    right -= 12 + _counts(Sheet(sheet.ruler), view, 0, y, words=False)
    _counts(sheet, view, right, y, words=False)
    return x, right - 8


def _filter(sheet: Sheet, view: IslandView, x: float, end: float) -> None:
    y, field = HEADER_HEIGHT / 2 + 1, Rect(x, HEADER_HEIGHT / 2 - 11, end - x, 24)
    sheet.add(Box(field, Ink.BUTTON if view.is_typing else Ink.WELL, 12))
    sheet.add(Label(field, f"Filter: {view.filter}"))
    x = sheet.text(x + 10, y, "/", SMALL_MEDIUM, Ink.FAINT).right + 5
    x = sheet.text(x, y, view.filter, SMALL_MEDIUM, Ink.TEXT, room=end - x - 12).right
    if view.is_typing:
        sheet.add(Box(Rect(x + 1, y - 7, 1, 14), Ink.TEXT))


def _notice(sheet: Sheet, notice: SceneNotice, y: float) -> float:
    """Returns where it ends."""
    left, text = _MARGIN + 26, plain(notice.text, 600)
    lines = sheet.ruler.wrap(text, SMALL, rows.WIDTH - left - _MARGIN, _MOST_NOTICE_LINES)
    box = Rect(rows.INSET + 2, y, rows.WIDTH - 2 * rows.INSET - 4, len(lines) * LINE + 50)
    sheet.add(Box(box, Ink.ERROR, 14, opacity=0.1))
    sheet.add(Label(box, text))
    sheet.icon(_MARGIN, y + 18, Mark.TROUBLE, 16)
    for number, line in enumerate(lines):
        sheet.text(left, y + 18 + number * LINE, line, SMALL, Ink.TEXT, right_to_left=False)
    y = box.bottom - 22
    if notice.in_settings:
        x = _small_button(sheet, left, y, "Open settings file", EditSettings())
    else:
        x = _small_button(sheet, left, y, "Show what to do", Diagnose())
    _small_button(sheet, x + 6, y, "Hide", Hide(notice))
    return box.bottom


def _mutes(sheet: Sheet, view: IslandView, now: float, y: float) -> float:
    """Above the rows, so that no new row can move a button. Returns where they end."""
    left, right = _MARGIN + 26, rows.WIDTH - _MARGIN + 4
    button = right - sheet.width("Unmute", SMALL_MEDIUM) - 20
    for mute in view.mutes[-_MOST_MUTES:]:  # The latest. The menu has the others too.
        name, middle, holds = plain(mute.name), y + _MUTE_HEIGHT / 2, mute in view.scene.mutes
        said = labels.muted(mute, now) if holds else "is no longer muted"
        sheet.add(Label(Rect(left, y, button - left, _MUTE_HEIGHT), f"{name} {said}"))
        sheet.icon(_MARGIN + 1, middle, Mark.MUTED, _MARK)
        room = button - left - sheet.width(said, SMALL) - 12
        x = sheet.text(left, middle, name, SMALL_MEDIUM, Ink.TEXT, room=room).right
        sheet.text(x + 3, middle, said, SMALL, Ink.SOFT)
        if holds:
            _small_button(sheet, button, middle, "Unmute", MuteClicked(0, mute.folder), of=name)
        y += _MUTE_HEIGHT
        sheet.rule(y, rows.WIDTH)
    return y


def _small_button(
    sheet: Sheet, x: float, y: float, label: str, command: Command, *, of: str = ""
) -> float:
    rect = Rect(x, y - 11, sheet.width(label, SMALL_MEDIUM) + 20, 22)
    sheet.add(Button(rect, f"{label} {of}".strip(), command, 11, Ink.BUTTON))
    sheet.text(*rect.centre, label, SMALL_MEDIUM, Ink.TEXT, align=0.5)
    return rect.right


def _limits(sheet: Sheet, view: IslandView, now: float, y: float) -> float:
    """Returns their height. A reading that is too wide goes without its resets."""
    room, known = rows.WIDTH - 2 * _MARGIN, view.scene.limits
    both = zip(limits.lines(known, now), limits.lines(known, now, resets=False), strict=True)
    if not (readings := list(both)[:_MOST_LIMITS]):
        return 0
    sheet.rule(y, rows.WIDTH)
    for number, ((whole, is_low), (short, _)) in enumerate(readings):
        top, line = y + 8 + number * LINE, whole if sheet.width(whole, SMALL) <= room else short
        sheet.add(Label(Rect(_MARGIN, top, room, LINE), whole))
        sheet.text(
            _MARGIN,
            top + LINE / 2,
            line,
            SMALL,
            Ink.APPROVAL_TEXT if is_low else Ink.SOFT,
            room=room,
        )
    return len(readings) * LINE + 18


def _foot(sheet: Sheet, view: IslandView, width: float, y: float) -> float:
    """A note, or else what the keys do. Returns its height."""
    lines = sheet.ruler.wrap(plain(view.note, 400), SMALL, width - 2 * _MARGIN, _MOST_NOTE_LINES)
    hints = [] if lines else keys.hints(view)
    if not (lines or hints):
        return 0
    sheet.rule(y, width)
    for number, line in enumerate(lines):
        sheet.text(width / 2, y + 8 + (number + 0.5) * LINE, line, SMALL, Ink.SOFT, align=0.5)
    for number, hint in enumerate(hints):
        middle = y + 8 + (number + 0.5) * LINE
        _hints(sheet, hint, (width - _hints(Sheet(sheet.ruler), hint, 0, 0)) / 2, middle)
    return _FOOT_HEIGHT + (len(lines or hints) - 1) * LINE


def _hints(sheet: Sheet, hints: Mapping[str, str], x: float, y: float) -> float:
    """Returns where they end."""
    gap = 14
    for key, does in hints.items():
        x = sheet.text(x, y, key, SMALL_MEDIUM, Ink.TEXT).right + 4
        x = sheet.text(x, y, does, SMALL, Ink.FAINT).right + gap
    return x - gap


def _fold_name(view: IslandView) -> str:
    summary = labels.summary(view.scene, view.notices)
    return f"{'Hide' if view.listing else 'Show'} sessions: {summary}"


def _even(width: float) -> int:
    """So that every panel has the same middle."""
    return 2 * round(width / 2)
