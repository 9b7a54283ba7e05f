"""Lays a view out as a panel: the small pill of counts, a card, a page or the list."""

from collections.abc import Mapping

from yourturn.island import card, keys, labels, page, rows
from yourturn.island.geometry import Rect
from yourturn.island.labels import Mark
from yourturn.island.panel import (
    LINE,
    Box,
    Button,
    Command,
    Label,
    Panel,
    PanelBuilder,
    ShowMenu,
    TextMeasurer,
)
from yourturn.island.protocol import (
    Diagnose,
    DismissClicked,
    EditSettings,
    MuteClicked,
    SceneNotice,
)
from yourturn.island.theme import (
    MEDIUM,
    SMALL,
    SMALL_MEDIUM,
    STRONG,
    ColorRole,
    color_role_of,
    text_color_role_of,
)
from yourturn.island.view import ClosePage, HideNotice, IslandView, Page, ToggleList
from yourturn.text import plain
from yourturn.wording import limits

PILL_HEIGHT = 30
HEADER_HEIGHT = 40
_MARGIN = 18
_MARK = 14
_MAX_NOTE_LINES = 3
_MAX_NOTICE_LINES = 5
_MAX_LIMITS = 4
_MAX_MUTES = 3
_MUTE_HEIGHT = 34
_FOOT_HEIGHT = LINE + 18  # The footer's height with one line of text.


def lay_out(view: IslandView, measurer: TextMeasurer, now: float, room: float) -> Panel | None:
    """Returns the panel, or None if nothing is shown. `room` is the height that is available."""
    builder = PanelBuilder(measurer, view.scene.sessions)
    if view.page:
        return _page(builder, view, view.page, now, room)
    if view.listing:
        return _list(builder, view, now, room)
    if view.cards:
        return _card(builder, view, now)
    if view.note:
        return _lone_note(builder, plain(view.note, 400))
    if labels.counts(view.scene, view.notices):
        return _pill(builder, view)
    return None


def _pill(builder: PanelBuilder, view: IslandView) -> Panel:
    width = _even(_counts(builder, view, 10, PILL_HEIGHT / 2) + 13)
    builder.add(
        Button(Rect(0, 0, width, PILL_HEIGHT), _fold_name(view), ToggleList(), highlights=False)
    )
    return Panel(width, PILL_HEIGHT, tuple(builder.items), labels.summary(view.scene, view.notices))


def _counts(
    builder: PanelBuilder, view: IslandView, x: float, y: float, *, words: bool = True
) -> float:
    """Adds the counts, and returns their right edge."""
    gap = 12 if words else 9
    for count in labels.counts(view.scene, view.notices):
        x = builder.icon(x, y, count.mark, _MARK).right + (5 if words else 4)
        x = builder.text(
            x, y, str(count.number), STRONG, ColorRole.TEXT if words else ColorRole.SOFT
        ).right
        if words:
            x = builder.text(x + 4, y, count.word, SMALL_MEDIUM, ColorRole.SOFT).right
        x += gap
    if labels.no_alerts_reason(view.scene):
        x = builder.icon(x - 2, y, Mark.MUTED, _MARK).right + gap - 2
    return x - gap


def _lone_note(builder: PanelBuilder, note: str) -> Panel:
    lines = builder.measurer.wrap(note, MEDIUM, rows.WIDTH - 2 * _MARGIN, _MAX_NOTE_LINES) or [""]
    padding = (PILL_HEIGHT - LINE) // 2 if len(lines) == 1 else 12
    width = _even(max(builder.width(line, MEDIUM) for line in lines) + 2 * (_MARGIN - 2))
    for number, line in enumerate(lines):
        builder.text(
            width / 2, padding + (number + 0.5) * LINE, line, MEDIUM, ColorRole.TEXT, align=0.5
        )
    height = 2 * padding + len(lines) * LINE
    builder.add(Button(Rect(0, 0, width, height), "Show sessions", ToggleList(), highlights=False))
    return Panel(width, height, tuple(builder.items), note)


def _card(builder: PanelBuilder, view: IslandView, now: float) -> Panel:
    leader = view.cards[0][0]
    need = Mark(leader.need) if leader.lease in view.leases else Mark.IDLE
    heading = "" if need is Mark.IDLE else labels.state(leader)
    x, end = _header(builder, view, card.WIDTH, heading, text_color_role_of(need))
    builder.text(
        x, HEADER_HEIGHT / 2 + 1, labels.times(leader, now), SMALL, ColorRole.FAINT, room=end - x
    )
    y = card.lay_out(builder, view, now, HEADER_HEIGHT)
    height = round(y + _foot(builder, view, card.WIDTH, y))
    said = f"{card.describe(view)} {plain(view.note)}".strip()
    return Panel(card.WIDTH, height, tuple(builder.items), said, color_role_of(need))


def _page(builder: PanelBuilder, view: IslandView, shown: Page, now: float, room: float) -> Panel:
    need = page.mark(shown)
    heading = "" if shown.is_over else labels.state(shown.subject)
    x, end = _header(builder, view, page.WIDTH, heading, text_color_role_of(need))
    times = labels.times(shown.subject, now)
    builder.text(x, HEADER_HEIGHT / 2 + 1, times, SMALL, ColorRole.FAINT, room=end - x)
    y, area = page.lay_out(builder, view, shown, now, HEADER_HEIGHT, room - _FOOT_HEIGHT)
    height = round(y + _foot(builder, view, page.WIDTH, y))
    said = f"{page.describe(shown, view.scene)} {plain(view.note)}".strip()
    return Panel(
        page.WIDTH, height, tuple(builder.items), said, color_role_of(need), text_area=area
    )


def _list(builder: PanelBuilder, view: IslandView, now: float, room: float) -> Panel:
    x, end = _header(builder, view, rows.WIDTH, "Sessions", ColorRole.TEXT)
    if view.filter or view.is_typing:
        _filter(builder, view, x + 2, end)
    elif view.unread:
        clear = DismissClicked(view.unread)
        _small_button(builder, x + 2, HEADER_HEIGHT / 2 + 1, "Dismiss unread", clear)
    y: float = HEADER_HEIGHT + 2
    builder.rule(y, rows.WIDTH)
    for notice in view.notices[:1]:  # The next notice appears once this one is fixed or hidden.
        y = _notice(builder, notice, y + 8)
    y = _mutes(builder, view, now, y)
    scrolled = 0
    if view.rows:
        room -= y + _foot(PanelBuilder(builder.measurer), view, rows.WIDTH, 0)
        room -= _limits(PanelBuilder(builder.measurer), view, now, 0)
        y, scrolled = rows.lay_out(builder, view, now, y, room)
    else:
        empty = "No session matches" if view.filter else "No sessions"
        builder.text(rows.WIDTH / 2, y + 24, empty, MEDIUM, ColorRole.FAINT, align=0.5)
        y += 48
    y += _limits(builder, view, now, y)
    height = round(y + _foot(builder, view, rows.WIDTH, y))
    hints = (f"{key} {does}" for line in keys.hints(view) for key, does in line.items())
    foot = plain(view.note) or labels.sentence(*hints)
    said = f"{labels.summary(view.scene, view.notices)} {foot}".strip()
    return Panel(rows.WIDTH, height, tuple(builder.items), said, scrolled=scrolled)


def _header(
    builder: PanelBuilder, view: IslandView, width: float, heading: str, color_role: ColorRole
) -> tuple[float, float]:
    """Adds the header, and returns the left and right edges of the free space in its middle."""
    y = HEADER_HEIGHT / 2 + 1
    is_list = view.listing and not view.page
    name, click = (page.SHOW_LESS, ClosePage()) if view.page else (_fold_name(view), ToggleList())
    builder.add(Button(Rect(0, 0, width, HEADER_HEIGHT), name, click, highlights=False))
    x = builder.text(_MARGIN - (0 if is_list else 2), y, heading, STRONG, color_role).right + 8
    right = width - 33
    builder.icon(right, y, Mark.UP if view.listing or view.page else Mark.DOWN, 12)
    if is_list:
        right -= 34
        builder.add(Button(Rect(right, y - 13, 26, 26), "Menu", ShowMenu(), 13))
        builder.icon(right + 6, y, Mark.MENU, _MARK)
    right -= 12 + _counts(PanelBuilder(builder.measurer), view, 0, y, words=False)
    _counts(builder, view, right, y, words=False)
    return x, right - 8


def _filter(builder: PanelBuilder, view: IslandView, x: float, end: float) -> None:
    y, field = HEADER_HEIGHT / 2 + 1, Rect(x, HEADER_HEIGHT / 2 - 11, end - x, 24)
    builder.add(Box(field, ColorRole.BUTTON if view.is_typing else ColorRole.INSET, 12))
    builder.add(Label(field, f"Filter: {view.filter}"))
    x = builder.text(x + 10, y, "/", SMALL_MEDIUM, ColorRole.FAINT).right + 5
    x = builder.text(x, y, view.filter, SMALL_MEDIUM, ColorRole.TEXT, room=end - x - 12).right
    if view.is_typing:
        builder.add(Box(Rect(x + 1, y - 7, 1, 14), ColorRole.TEXT))


def _notice(builder: PanelBuilder, notice: SceneNotice, y: float) -> float:
    """Adds a notice with its buttons, and returns its bottom."""
    left, text = _MARGIN + 26, plain(notice.text, 600)
    lines = builder.measurer.wrap(text, SMALL, rows.WIDTH - left - _MARGIN, _MAX_NOTICE_LINES)
    box = Rect(rows.INSET + 2, y, rows.WIDTH - 2 * rows.INSET - 4, len(lines) * LINE + 50)
    builder.add(Box(box, ColorRole.ERROR, 14, opacity=0.1))
    builder.add(Label(box, text))
    builder.icon(_MARGIN, y + 18, Mark.WARNING, 16)
    for number, line in enumerate(lines):
        builder.text(left, y + 18 + number * LINE, line, SMALL, ColorRole.TEXT, right_to_left=False)
    y = box.bottom - 22
    if notice.in_settings:
        x = _small_button(builder, left, y, "Open settings file", EditSettings())
    else:
        x = _small_button(builder, left, y, "Show what to do", Diagnose())
    _small_button(builder, x + 6, y, "Hide", HideNotice(notice))
    return box.bottom


def _mutes(builder: PanelBuilder, view: IslandView, now: float, y: float) -> float:
    """Adds the muted projects above the rows, where no new row moves them. Returns the bottom."""
    left, right = _MARGIN + 26, rows.WIDTH - _MARGIN + 4
    button = right - builder.width("Unmute", SMALL_MEDIUM) - 20
    for mute in view.mutes[-_MAX_MUTES:]:  # Only the latest are shown. The menu lists more.
        name, middle, holds = plain(mute.name), y + _MUTE_HEIGHT / 2, mute in view.scene.mutes
        said = labels.muted(mute, now) if holds else "is no longer muted"
        builder.add(Label(Rect(left, y, button - left, _MUTE_HEIGHT), f"{name} {said}"))
        builder.icon(_MARGIN + 1, middle, Mark.MUTED, _MARK)
        room = button - left - builder.width(said, SMALL) - 12
        x = builder.text(left, middle, name, SMALL_MEDIUM, ColorRole.TEXT, room=room).right
        builder.text(x + 3, middle, said, SMALL, ColorRole.SOFT)
        if holds:
            _small_button(builder, button, middle, "Unmute", MuteClicked(0, mute.folder), of=name)
        y += _MUTE_HEIGHT
        builder.rule(y, rows.WIDTH)
    return y


def _small_button(
    builder: PanelBuilder, x: float, y: float, label: str, command: Command, *, of: str = ""
) -> float:
    rect = Rect(x, y - 11, builder.width(label, SMALL_MEDIUM) + 20, 22)
    builder.add(Button(rect, f"{label} {of}".strip(), command, 11, ColorRole.BUTTON))
    builder.text(*rect.centre, label, SMALL_MEDIUM, ColorRole.TEXT, align=0.5)
    return rect.right


def _limits(builder: PanelBuilder, view: IslandView, now: float, y: float) -> float:
    """Adds the usage limits, and returns their height. A long line drops its reset times."""
    room, known = rows.WIDTH - 2 * _MARGIN, view.scene.limits
    both = zip(limits.lines(known, now), limits.lines(known, now, resets=False), strict=True)
    if not (readings := list(both)[:_MAX_LIMITS]):
        return 0
    builder.rule(y, rows.WIDTH)
    for number, ((whole, is_low), (short, _)) in enumerate(readings):
        top, line = y + 8 + number * LINE, whole if builder.width(whole, SMALL) <= room else short
        builder.add(Label(Rect(_MARGIN, top, room, LINE), whole))
        builder.text(
            _MARGIN,
            top + LINE / 2,
            line,
            SMALL,
            ColorRole.APPROVAL_TEXT if is_low else ColorRole.SOFT,
            room=room,
        )
    return len(readings) * LINE + 18


def _foot(builder: PanelBuilder, view: IslandView, width: float, y: float) -> float:
    """Adds the footer, which has a note or else the key hints. Returns its height."""
    lines = builder.measurer.wrap(
        plain(view.note, 400), SMALL, width - 2 * _MARGIN, _MAX_NOTE_LINES
    )
    hints = [] if lines else keys.hints(view)
    if not (lines or hints):
        return 0
    builder.rule(y, width)
    for number, line in enumerate(lines):
        builder.text(
            width / 2, y + 8 + (number + 0.5) * LINE, line, SMALL, ColorRole.SOFT, align=0.5
        )
    for number, hint in enumerate(hints):
        middle = y + 8 + (number + 0.5) * LINE
        _hints(
            builder, hint, (width - _hints(PanelBuilder(builder.measurer), hint, 0, 0)) / 2, middle
        )
    return _FOOT_HEIGHT + (len(lines or hints) - 1) * LINE


def _hints(builder: PanelBuilder, hints: Mapping[str, str], x: float, y: float) -> float:
    """Adds one line of key hints, and returns its right edge."""
    gap = 14
    for key, does in hints.items():
        x = builder.text(x, y, key, SMALL_MEDIUM, ColorRole.TEXT).right + 4
        x = builder.text(x, y, does, SMALL, ColorRole.FAINT).right + gap
    return x - gap


def _fold_name(view: IslandView) -> str:
    summary = labels.summary(view.scene, view.notices)
    return f"{'Hide' if view.listing else 'Show'} sessions: {summary}"


def _even(width: float) -> int:
    """Rounds a width to an even number, so that all panels are centred on the same pixel."""
    return 2 * round(width / 2)
