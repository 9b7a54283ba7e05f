"""A panel is all that the window shows, as values: what to draw, and what can be clicked."""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Protocol

from msgspec import Struct

from yourturn.island import labels
from yourturn.island.geometry import Rect
from yourturn.island.labels import Mark
from yourturn.island.protocol import Request, Subject
from yourturn.island.theme import SMALL, SMALL_MEDIUM, ColorRole, Font, color_role_of
from yourturn.island.view import Change
from yourturn.text import abridged, abridged_command, plain, summarize
from yourturn.wording import GO_TO_PANE

# Seconds for which a new button ignores clicks, which were meant for what was there before.
ARMING_DELAY = 0.6
LINE = 18  # Pixels from one line of text to the next.
BUTTON_HEIGHT = 30
GAP = 8  # Pixels between buttons.
_MIN_BRANCH = 10  # Characters. A branch name that is cut any shorter cannot be recognised.


class ShowMenu(Struct, frozen=True):
    """Opens a project's menu, or the main menu if no folder is given."""

    folder: str = ""
    project: str = ""


class TextAction(Enum):
    """What can be done to a page's text."""

    COPY = auto()
    SELECT_ALL = auto()
    LINE_UP = auto()
    LINE_DOWN = auto()
    PAGE_UP = auto()
    PAGE_DOWN = auto()
    TO_START = auto()
    TO_END = auto()
    TO_UNSHOWN = auto()  # Scrolls to the first part that has not been shown.


Command = Request | Change | ShowMenu | TextAction


class Text(Struct, frozen=True):
    rect: Rect
    text: str
    font: Font
    color_role: ColorRole
    right_to_left: bool


class Icon(Struct, frozen=True):
    rect: Rect
    mark: Mark
    color_role: ColorRole


class Box(Struct, frozen=True):
    rect: Rect
    color_role: ColorRole
    radius: float = 0
    opacity: float = 1


class Button(Struct, frozen=True):
    rect: Rect
    name: str  # The name that screen readers say.
    command: Command
    radius: float = 0
    fill: ColorRole | None = None
    highlights: bool = True  # True if the button is highlighted under the pointer.
    answers: str = ""  # Identifies the request or question that the button answers, if any.
    key: str = ""  # The key that presses it.


class Label(Struct, frozen=True):
    """What a screen reader says of a part that cannot be clicked."""

    rect: Rect
    name: str


Item = Text | Icon | Box | Button | Label


class Panel(Struct, frozen=True):
    width: int
    height: int
    items: tuple[Item, ...]
    description: str  # The text that screen readers say.
    glow: ColorRole | None = None
    scrolled: int = 0  # `IslandView.scrolled`, limited to what the list allows.
    text_area: Rect | None = None  # The place for a page's text, which is a separate widget.

    @property
    def buttons(self) -> list[Button]:
        return [item for item in self.items if isinstance(item, Button)]

    def button_at(self, x: float, y: float) -> Button | None:
        return next((b for b in reversed(self.buttons) if b.rect.contains(x, y)), None)

    def changed_text_areas(self, before: "Panel") -> list[Rect] | None:
        """Returns where the text differs from `before`, or None if anything else differs."""
        if self._shapes() != before._shapes():
            return None
        old, new = ({item for item in p.items if isinstance(item, Text)} for p in (before, self))
        return [text.rect for text in old ^ new]

    def _shapes(self) -> object:
        drawn = [item for item in self.items if isinstance(item, Icon | Box)]
        buttons = [(b.rect, b.radius, b.fill) for b in self.buttons]
        return self.width, self.height, self.glow, drawn, buttons


class TextMeasurer(Protocol):
    """Measures text, which only the toolkit can do."""

    def width(self, text: str, font: Font) -> float: ...

    def elide(self, text: str, font: Font, width: float) -> str: ...

    def wrap(self, text: str, font: Font, width: float, most: int) -> list[str]: ...


class PanelBuilder:
    """Collects a panel's items. `y` is always the middle of a line or an icon."""

    def __init__(self, measurer: TextMeasurer, subjects: Sequence[Subject] = ()) -> None:
        self.measurer, self._subjects = measurer, subjects
        self.items: list[Item] = []

    def add(self, item: Item) -> None:
        self.items.append(item)

    def width(self, text: str, font: Font) -> int:
        return math.ceil(self.measurer.width(text, font))

    def text(
        self,
        x: float,
        y: float,
        text: str,
        font: Font,
        color_role: ColorRole,
        *,
        room: float = math.inf,
        align: float = 0,
        right_to_left: bool | None = None,
    ) -> Rect:
        """`x` is the text's left edge, middle or right edge, as `align` is 0, 0.5 or 1."""
        if right_to_left is None:
            right_to_left = labels.right_to_left(text)
        if self.width(text, font) > room:
            text = self.measurer.elide(text, font, max(room, 0))
        width, height = self.width(text, font), font.size + 8
        rect = Rect(round(x - width * align), y - height / 2, width, height)
        if text:
            self.add(Text(rect, text, font, color_role, right_to_left))
        return rect

    def icon(
        self, x: float, y: float, mark: Mark, size: float, color_role: ColorRole | None = None
    ) -> Rect:
        rect = Rect(x, y - size / 2, size, size)
        self.add(Icon(rect, mark, color_role or color_role_of(mark)))
        return rect

    def prose(self, text: str, font: Font, room: float, most: int) -> list[str]:
        """Wraps prose. If it must be cut, a closing question is kept, as it needs the answer."""
        return self._fitted(summarize, text, font, room, most)

    def command(self, text: str, font: Font, room: float, most: int) -> list[str]:
        """Wraps a command. If it must be cut, the middle goes: the end can be the riskiest."""
        return self._fitted(abridged_command, text, font, room, most)

    def _fitted(
        self, cut: Callable[[str, int], str], text: str, font: Font, room: float, most: int
    ) -> list[str]:
        if most == 1 and self.width(text, font) <= room:
            return [text]
        limit = min(len(text), int(len(text) * room * most / (self.width(text, font) or 1)) + 4)
        while limit > 8 and self.measurer.wrap(cut(text, limit), font, room, most + 1)[most:]:
            limit -= 3
        return self.measurer.wrap(cut(text, max(limit, 8)), font, room, most)

    def rule(self, y: float, width: float) -> None:
        self.add(Box(Rect(1, y, width - 2, 1), ColorRole.RULE))

    def name(self, x: float, y: float, subject: Subject, font: Font, end: float) -> float:
        """Adds the project and its branch, and returns their right edge."""
        before, others = 23, self._subjects
        spare = min(self.width(subject.branch, SMALL) + before, (end - x) * 0.35)
        room = end - x - spare * bool(subject.branch)
        project = self._abridged(subject.project, font, room, [each.project for each in others])
        x = self.text(x, y, project, font, ColorRole.TEXT, room=room).right
        room = end - x - before + 1
        branch = self._abridged(subject.branch, SMALL, room, [each.branch for each in others])
        if branch and len(branch) >= min(len(subject.branch), _MIN_BRANCH):
            y += (font.size - SMALL.size) // 3  # On the same baseline.
            self.icon(x + 8, y, Mark.BRANCH, 12)
            x = self.text(x + before, y, branch, SMALL, ColorRole.FAINT, room=room).right
        return x

    def _abridged(self, name: str, font: Font, room: float, others: Sequence[str]) -> str:
        """Shortens a name to fit `room`, keeping the part that tells it from `others`."""
        short = name = plain(name)
        limit = int(len(name) * room / (self.width(name, font) or 1)) + 1
        while self.width(short, font) > room and limit > 4:
            short, limit = abridged(name, limit, others), limit - 1
        return short

    def row_action(self, right: float, y: float, action: str, room: float) -> float:
        """Adds what a click on a row does. Returns the x at which other text must end."""
        if not action:
            return right
        end = self.icon(right - 8, y, Mark.FORWARD, 10).x - 2
        if action == GO_TO_PANE:  # Nearly every row has this action, so it gets only the arrow.
            return end - 6
        return self.text(end, y, action, SMALL, ColorRole.FAINT, room=room, align=1).x - 12

    def more(self, rect: Rect, label: str, mark: Mark, color_role: ColorRole | None = None) -> None:
        x, y = rect.centre
        end = self.text(
            x - 7, y, label, SMALL_MEDIUM, color_role or ColorRole.SOFT, align=0.5
        ).right
        self.icon(end + 5, y, mark, 10, color_role)
