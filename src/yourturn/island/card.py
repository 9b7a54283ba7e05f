"""Lays out the card in front, and a line for each that waits behind it."""

from yourturn.durations import SNOOZE_SECONDS
from yourturn.island import answering, labels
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
    ShowMenu,
)
from yourturn.island.protocol import (
    DismissClicked,
    OpenClicked,
    Scene,
    SceneMember,
    SnoozeClicked,
    Subject,
)
from yourturn.island.theme import (
    BODY,
    CODE,
    HEADLINE,
    MEDIUM,
    SMALL,
    SMALL_MEDIUM,
    STRONG,
    ColorRole,
    color_role_of,
    text_color_role_of,
)
from yourturn.island.view import BringToFront, IslandView, OpenPage, ToggleList
from yourturn.text import plain

WIDTH = 400
MARGIN = 14
SIDE_BUTTON_WIDTH = 86
OTHER_HEIGHT = 26
SHOW_ALL_HEIGHT = 26
_BADGE = 38
INDENT = MARGIN + _BADGE + 11
_PADDING = 11  # The padding inside the inset box.
_ROOM = WIDTH - 2 * (MARGIN + _PADDING)
_MIN_TITLE = 60
_MAX_PREVIEW_LINES = 3
_MAX_OTHERS = 3  # Lines. They are few, so that a card covers little of the person's work.


def lay_out(builder: PanelBuilder, view: IslandView, now: float, top: float) -> float:
    """Adds the front card and the lines below it. Returns their bottom."""
    members, leases = view.cards[0], view.leases
    leader, at = members[0], len(builder.items)
    is_over = leader.lease not in leases
    y = _leader(builder, leader, view.scene, top, is_over) + 10
    offer = None if leader.is_withheld else leader.offer
    request = offer and answering.short_form(offer.request, builder.measurer, _ROOM)
    if request:
        y = _request(builder, leader, view.scene, request, y, is_over)
    else:
        y = _quote(builder, leader, view.scene, y, is_over)
    if not is_over:
        click = OpenClicked(leader.key) if leader.action else ToggleList()
        name = plain(leader.action) or "Show sessions"
        builder.items.insert(
            at, Button(Rect(0, top, WIDTH, y - top), name, click, highlights=False)
        )
    if offer and request:
        area = Rect(MARGIN, y, WIDTH - 2 * MARGIN, 0)
        shown_on = PanelBuilder(builder.measurer) if is_over else builder
        y = answering.on_card(shown_on, offer, view.scene, leader.lease, area) + GAP
    live = tuple(member.lease for member in members if member.lease in leases)
    y = _buttons(builder, leader, live, y, is_over)
    # The reason goes below the buttons, so that they do not move when it arrives.
    lines = builder.measurer.wrap(
        plain(leader.no_return_reason, 400), SMALL, WIDTH - 2 * MARGIN - 4, 3
    )
    for number, line in enumerate(lines, 1):
        builder.text(
            MARGIN + 2, y + number * LINE, line, SMALL, ColorRole.SOFT, right_to_left=False
        )
    y += len(lines) * LINE + (6 if lines else 0) + MARGIN
    return _others(builder, view, now, y)


def describe(view: IslandView) -> str:
    leader, others = view.cards[0][0], sum(map(len, view.cards)) - 1
    return f"{labels.state(leader)}: " + labels.sentence(
        leader.project,
        leader.branch,
        labels.byline(leader),
        labels.title(leader, view.scene),
        *_words(leader, view.scene),
        leader.no_return_reason,
        f"and {others} more" if others else "",
    )


def heading(builder: PanelBuilder, subject: Subject, mark: Mark, y: float, end: float) -> float:
    """Adds the badge and the name, up to x = `end`. Returns the top of the next line."""
    builder.add(Box(Rect(MARGIN, y, _BADGE, _BADGE), color_role_of(mark), 12, opacity=0.15))
    builder.icon(MARGIN + 8, y + _BADGE / 2, mark, _BADGE - 16)
    builder.name(INDENT, y + 10, subject, HEADLINE, end)
    return y + _BADGE - LINE


def _leader(
    builder: PanelBuilder, leader: SceneMember, scene: Scene, y: float, is_over: bool
) -> float:
    mute = Rect(WIDTH - MARGIN - 26, y - 3, 26, 26)
    if leader.folder and not is_over:
        what = plain(leader.mutes)
        builder.add(Button(mute, f"Mute {what}", ShowMenu(leader.folder, what), 13))
        builder.icon(mute.x + 6, mute.centre[1], Mark.MENU, 14)
    y = heading(builder, leader, Mark.IDLE if is_over else Mark(leader.need), y, mute.x - 8)
    lines = builder.measurer.wrap(labels.byline(leader), BODY, WIDTH - MARGIN - INDENT, 2)
    for number, line in enumerate([labels.over(leader, scene)] if is_over else lines):
        builder.text(
            INDENT, y + (number + 0.5) * LINE, line, BODY, ColorRole.SOFT, right_to_left=False
        )
    return y + len(lines) * LINE


def _words(member: SceneMember, scene: Scene) -> tuple[str, str]:
    """Returns the member's preview and options, unless they are withheld."""
    if member.is_withheld:
        return "", ""
    return labels.preview(member, scene), labels.options(member, scene)


def _quote(
    builder: PanelBuilder, leader: SceneMember, scene: Scene, y: float, is_over: bool
) -> float:
    """Adds the conversation's own text in an inset box, to set it apart from ours."""
    title, (preview, options) = labels.title(leader, scene), _words(leader, scene)
    if not (labels.preview(leader, scene) or leader.offer):
        # A box with only a title in it would look like a text field, so none is drawn.
        if not title:
            return y + 2
        builder.text(INDENT, y, title, BODY, ColorRole.FAINT, room=WIDTH - MARGIN - INDENT)
        return y + LINE + 2
    is_command = leader.is_command
    wrap = builder.measurer.wrap
    parts = [
        (whole, cut(whole, font, _ROOM, most), font, color_role)
        for whole, cut, font, most, color_role in (
            (title, wrap, MEDIUM, 1, ColorRole.TEXT),
            (preview * is_command, builder.command, CODE, _MAX_PREVIEW_LINES, ColorRole.SOFT),
            (preview * (not is_command), builder.prose, BODY, _MAX_PREVIEW_LINES, ColorRole.SOFT),
            (options, wrap, SMALL_MEDIUM, 2, ColorRole.TEXT),
        )
        if whole
    ]
    gap = 2
    height = sum(len(lines) * LINE + gap for _, lines, _, _ in parts) + 10 * bool(parts)
    is_cut = not preview or any("…" in line for _, lines, _, _ in parts for line in lines)
    label = labels.SHOW_ALL + " to answer" * bool(leader.offer)
    inset_box = _inset_box(
        builder, leader, y, height, "" if is_over else label, is_cut or bool(leader.offer)
    )
    y += 8 + LINE / 2
    for whole, lines, font, color_role in parts:
        flipped = labels.right_to_left(whole)
        x = inset_box.right - _PADDING if flipped else inset_box.x + _PADDING
        for line in lines:
            builder.text(x, y, line, font, color_role, align=flipped, right_to_left=flipped)
            y += LINE
        y += gap
    return inset_box.bottom + 10


def _request(
    builder: PanelBuilder,
    leader: SceneMember,
    scene: Scene,
    request: list[answering.Line],
    y: float,
    is_over: bool,
) -> float:
    """Adds the request itself in place of the preview, for a card with answer buttons."""
    title = labels.title(leader, scene)
    top = y + 8 + (LINE + 2) * bool(title)
    height = top - y + len(request) * LINE + 4
    inset_box = _inset_box(builder, leader, y, height, "" if is_over else labels.SHOW_ALL, False)
    builder.add(Label(inset_box._replace(height=height), answering.accessible_text(request)))
    builder.text(
        inset_box.x + _PADDING, y + 8 + LINE / 2, title, MEDIUM, ColorRole.TEXT, room=_ROOM
    )
    answering.write(builder, request, inset_box.x + _PADDING, top)
    return inset_box.bottom + 10


def _inset_box(
    builder: PanelBuilder, leader: SceneMember, y: float, height: float, label: str, has_more: bool
) -> Rect:
    """Adds a box for `height` of text, and below that a labelled strip that opens the page."""
    inset_box = Rect(MARGIN, y, WIDTH - 2 * MARGIN, height + SHOW_ALL_HEIGHT)
    builder.add(Box(inset_box, ColorRole.INSET, 12))
    if label:
        strip = Rect(inset_box.x, inset_box.y + height, inset_box.width, SHOW_ALL_HEIGHT)
        builder.add(Button(strip, label, OpenPage(leader.lease), 12))
        builder.more(
            strip, label, Mark.EXPAND, text_color_role_of(Mark(leader.need)) if has_more else None
        )
    return inset_box


def _buttons(
    builder: PanelBuilder, leader: SceneMember, leases: tuple[str, ...], y: float, is_over: bool
) -> float:
    """Adds the buttons. Snooze and Dismiss keep their columns with or without an action."""
    radius, step = BUTTON_HEIGHT / 2, SIDE_BUTTON_WIDTH + GAP
    if action := plain(leader.action):
        rect = Rect(MARGIN, y, WIDTH - 2 * MARGIN - 2 * step, BUTTON_HEIGHT)
        # A shortened label could mislead, so a long one gets a row of its own.
        if builder.width(action, STRONG) > rect.width - 20:
            rect = rect._replace(width=WIDTH - 2 * MARGIN)
            y += BUTTON_HEIGHT + GAP
        if not is_over:
            builder.add(
                Button(rect, action, OpenClicked(leader.key), radius, ColorRole.MAIN_BUTTON)
            )
            builder.text(
                *rect.centre, action, STRONG, ColorRole.SURFACE, room=rect.width - 20, align=0.5
            )
    which = " all" if len(leases) > 1 else ""
    rect = Rect(WIDTH - MARGIN - 2 * step + GAP, y, SIDE_BUTTON_WIDTH, BUTTON_HEIGHT)
    for label, detail, request in (
        (f"Snooze{which}", f" for {SNOOZE_SECONDS / 60:.0f} minutes", SnoozeClicked(leases)),
        (f"Dismiss{which}", "", DismissClicked(leases)),
    ):
        if not is_over:
            builder.add(Button(rect, label + detail, request, radius, ColorRole.BUTTON))
            builder.text(*rect.centre, label, MEDIUM, ColorRole.TEXT, align=0.5)
        rect = rect.moved(step, 0)
    return y + BUTTON_HEIGHT


def _others(builder: PanelBuilder, view: IslandView, now: float, y: float) -> float:
    """Adds lines for the card's other members, and then for the leaders of the cards behind."""
    (_, *members), *behind = view.cards
    others: list[tuple[SceneMember, str, Command]] = [
        *((member, plain(member.action), OpenClicked(member.key)) for member in members),
        *((c[0], f"Show {len(c)}" if c[1:] else "Show", BringToFront(c[0].lease)) for c in behind),
    ]
    if not others:
        return y
    builder.rule(y - 2, WIDTH)
    line, leases = Rect(8, y + 3, WIDTH - 16, OTHER_HEIGHT), view.leases
    shown = others if len(others) <= _MAX_OTHERS else others[: _MAX_OTHERS - 1]
    for member, action, command in shown:
        if member.lease in leases:
            other(builder, view.scene, member, action, command, line, now)
        line = line.moved(0, OTHER_HEIGHT)
    if rest := len(others) - len(shown):
        builder.add(Button(line, f"Show {rest} more", ToggleList(), OTHER_HEIGHT / 2))
        builder.more(line, f"{rest} more", Mark.DOWN)
        line = line.moved(0, OTHER_HEIGHT)
    return line.y + 7


def other(
    builder: PanelBuilder,
    scene: Scene,
    member: SceneMember,
    action: str,
    command: Command,
    rect: Rect,
    now: float,
) -> None:
    """Adds one line for a session that is not in front."""
    mark, y = Mark(member.need), rect.centre[1]
    state = labels.state(member)
    title = labels.title(member, scene)
    said = labels.sentence(
        member.project, labels.who(member), state, title, labels.times(member, now)
    )
    builder.add(Button(rect, f"{action}: {said}", command, 13) if action else Label(rect, said))
    left = builder.icon(rect.x + 11, y, mark, 14).right + 8
    end = builder.row_action(rect.right - 11, y, action, room=rect.width * 0.4)
    spare = builder.width(state, SMALL) + 8
    x = builder.name(left, y, member, STRONG, end - spare) + 8
    x = builder.text(x, y, state, SMALL, text_color_role_of(mark)).right + 8
    if end - x >= _MIN_TITLE:  # The title tells two sessions of one project apart.
        builder.text(x, y, title or labels.who(member), SMALL, ColorRole.FAINT, room=end - x)
