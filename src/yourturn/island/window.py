"""The window as a control: clicks, dragging, the wheel and screen readers."""

import math
import time

from msgspec import Struct
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QCursor, QEnterEvent, QMouseEvent, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QWidget

from yourturn.island import rows
from yourturn.island.canvas import Canvas
from yourturn.island.geometry import Rect
from yourturn.island.native import WindowSystem
from yourturn.island.page_text import PageText
from yourturn.island.panel import ARMING_DELAY, Button, Command, Label, Panel, ShowMenu
from yourturn.island.protocol import Request
from yourturn.island.theme import Theme

_WHEEL_NOTCH = 120  # One notch of the wheel, in Qt's units.


class _Press(Struct):
    at: QPointF
    frame: Rect
    button: Button | None
    dragging: bool = False


class Window(Canvas):
    commanded = Signal(object)
    dragged = Signal(QPointF, QPointF)  # The pointer's position, and the top edge's middle.
    dropped = Signal()
    scrolled = Signal(int)  # The number of rows.
    pointed = Signal(bool)  # True if the pointer moved, False if the window appeared under it.
    left = Signal()

    def __init__(self, system: WindowSystem) -> None:
        super().__init__(system)
        self.setMouseTracking(True)
        self.setAccessibleName("yourturn")
        self._press: _Press | None = None
        self._pointer: QPointF | None = None
        self._wheel = 0.0
        self._parked = QCursor.pos()
        self._placed: dict[object, float] = {}  # When each button appeared in its present place.
        self._accessible_widgets: dict[object, QWidget] = {}
        self._text: PageText | None = None
        self.advanced.connect(self._place_text)

    def adopt(self, text: PageText) -> None:
        """Takes the widget that is shown in a panel's `text_area`."""
        self._text = text
        text.setParent(self)
        text.touched.connect(self._hover)

    def _place_text(self) -> None:
        if self._text:
            self.lay_over(self._text, self.panel.text_area if self.panel else None)

    def present(self, panel: Panel, frame: Rect, theme: Theme, *, animated: bool = True) -> None:
        changed, moved = panel != self.panel, frame != self.frame or not self.panel
        placed, now = self._placed if self.panel else {}, time.monotonic()
        if moved:
            self._parked = QCursor.pos()
        super().present(panel, frame, theme, animated=animated)
        places = {self._place_of(each): math.inf if each.answers else now for each in panel.buttons}
        self._placed = {at: placed.get(at, since) for at, since in places.items()}
        if math.inf in self._placed.values():
            self.update()
        if changed:
            self._place_text()
            self._describe(panel)
            self._point(self._pointer)

    def arm(self) -> None:
        """Enables the buttons at once, after a change that the person has asked for.

        Answer buttons keep their delay, since a request must be read first.
        """
        others = (each for each in self._buttons if not each.answers)
        self._placed |= dict.fromkeys(map(self._place_of, others), -math.inf)

    def press_key(self, key: str) -> None:
        """Presses the button that has that key, if a click on it would count."""
        if button := next((each for each in self._buttons if each.key == key), None):
            self._activate(button)

    def press_for_reader(self, command: Command) -> None:
        """Presses a button for a screen reader. Only an answer button has an arming delay.

        A screen reader picks a button by name and not by place, so it cannot hit the wrong one.
        """
        button = next((each for each in self._buttons if each.command == command), None)
        if button and button.answers:
            self._activate(button)
        elif button:
            self.commanded.emit(command)

    @property
    def _buttons(self) -> list[Button]:
        return self.panel.buttons if self.panel else []

    def _activate(self, button: Button) -> None:
        if self._is_armed(button):
            self.commanded.emit(button.command)

    def _place_of(self, button: Button) -> object:
        x, y = self.frame.x + button.rect.x, self.frame.y + button.rect.y
        return button.answers or button.command, x, y

    def _is_armed(self, button: Button) -> bool:
        is_new = time.monotonic() < self._placed[self._place_of(button)] + ARMING_DELAY
        return not (is_new and (button.answers or isinstance(button.command, Request)))

    def paintEvent(self, event: QPaintEvent) -> None:  # noqa: N802
        """Starts an answer button's arming delay once it is painted in its final place."""
        super().paintEvent(event)
        if not self.moving and math.inf in self._placed.values():
            self._placed = {at: min(since, time.monotonic()) for at, since in self._placed.items()}

    def _describe(self, panel: Panel) -> None:
        self.setAccessibleDescription(panel.description)
        spare, self._accessible_widgets = self._accessible_widgets, {}
        parts = (item for item in panel.items if isinstance(item, Button | Label))
        # Buttons with the same command share one accessible widget.
        for key, part in {p.command if isinstance(p, Button) else p.rect: p for p in parts}.items():
            accessible = spare.pop(key, None) or (
                _AccessibleButton(self, part.command) if isinstance(part, Button) else QLabel(self)
            )
            accessible.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            accessible.setAccessibleName(part.name)
            accessible.setGeometry(*map(round, part.rect))
            accessible.raise_()  # Screen readers follow the stacking order.
            accessible.show()
            self._accessible_widgets[key] = accessible
        for accessible in spare.values():
            accessible.hide()
            accessible.deleteLater()

    def _button_at(self, point: QPointF | None) -> Button | None:
        if point is None or not self.panel:
            return None
        return self.panel.button_at(point.x() - self.frame.x, point.y() - self.frame.y)

    def _point(self, point: QPointF | None) -> None:
        self._pointer = point
        button = self._button_at(point)
        lit = button if button and button.highlights else None
        self.highlight(lit, down=bool(lit and self._press and self._press.button == lit))

    def mousePressEvent(self, event: QMouseEvent) -> None:  # noqa: N802
        point = event.globalPosition()
        if event.button() is Qt.MouseButton.LeftButton:
            button = self._button_at(point)
            self._press = _Press(
                point, self.frame, button if button and self._is_armed(button) else None
            )
            self._point(point)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:  # noqa: N802
        point, press = event.globalPosition(), self._press
        if press and not (press.button and press.button.highlights):
            offset = point - press.at
            press.dragging |= offset.manhattanLength() >= QApplication.startDragDistance()
            if press.dragging:
                self.dragged.emit(point, QPointF(press.frame.centre[0], press.frame.y) + offset)
        self._hover(point)

    def _hover(self, point: QPointF) -> None:
        self._point(point)
        self.pointed.emit(point.toPoint() != self._parked)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:  # noqa: N802
        if event.button() is Qt.MouseButton.RightButton and not self._press:
            self.commanded.emit(ShowMenu())
        if event.button() is not Qt.MouseButton.LeftButton or not self._press:
            return
        press, self._press = self._press, None
        button = self._button_at(event.globalPosition())
        self._point(event.globalPosition())
        if press.dragging:
            self.dropped.emit()
        elif button and press.button and button.command == press.button.command:
            self.commanded.emit(button.command)

    def wheelEvent(self, event: QWheelEvent) -> None:  # noqa: N802
        pixels = event.pixelDelta().y()
        self._wheel -= pixels / rows.HEIGHT if pixels else event.angleDelta().y() / _WHEEL_NOTCH
        if whole := int(self._wheel):
            self._wheel -= whole
            self.scrolled.emit(whole)

    def enterEvent(self, event: QEnterEvent) -> None:  # noqa: N802
        self._hover(event.globalPosition())

    def leaveEvent(self, event: QEvent) -> None:  # noqa: N802
        self._point(None)
        self.left.emit()


class _AccessibleButton(QAbstractButton):
    """Gives a painted button a name, a place and a way to be pressed, for screen readers."""

    def __init__(self, window: Window, command: Command) -> None:
        super().__init__(window)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setUpdatesEnabled(False)  # Otherwise Qt would repaint it at each step of a spinner.
        self.clicked.connect(lambda: window.press_for_reader(command))

    def paintEvent(self, event: QPaintEvent) -> None:  # noqa: N802
        """Paints nothing, since the window has drawn the button."""
