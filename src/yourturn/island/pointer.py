"""Polls the pointer, since a window that is never active misses some mouse events."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QCursor, QMouseEvent
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from yourturn.island.native import WindowSystem

_POLL_MS = 50  # This is shorter than a click.
# While we hold the keyboard, a missed click would send us keys meant for another window.
_KEYBOARD_POLL_MS = 10


class Pointer(QObject):
    """Synthesises the move and leave events that Qt drops, and closes menus on outside clicks."""

    pressed_elsewhere = Signal()

    def __init__(self, system: WindowSystem, window: QWidget, menus: Sequence[QMenu]) -> None:
        super().__init__()
        self._system, self._window, self._menus = system, window, menus
        self._is_wanted = self._was_pressed = False
        self._last: tuple[QWidget | None, QPoint] = (None, QPoint())
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)
        for menu in menus:
            menu.aboutToShow.connect(self.wake)

    def follow(self, *, is_unfolded: bool, has_keyboard: bool) -> None:
        """Starts polling if it is needed. The pill alone is not worth the wake-ups.

        While we hold the keyboard, polling finds the click elsewhere that must release it.
        """
        self._is_wanted = has_keyboard or (is_unfolded and not self._system.hovers)
        if (interval := _KEYBOARD_POLL_MS if has_keyboard else _POLL_MS) != self._timer.interval():
            self._timer.setInterval(interval)
        if self._is_wanted and not self._timer.isActive():
            self._start()

    def wake(self) -> None:
        if not (self._timer.isActive() or self._system.closes_menus):
            self._start()

    def _start(self) -> None:
        self._was_pressed = self._system.is_pressed()
        self._timer.start()

    def _poll(self) -> None:
        at, is_pressed = QCursor.pos(), self._system.is_pressed()
        menus = [menu for menu in self._menus if menu.isVisible()]
        shown = [each for each in (*menus, self._window) if each.isVisible()]
        under = next((each for each in shown if each.geometry().contains(at)), None)
        if is_pressed and not under:
            for menu in menus:
                menu.close()
            if not self._was_pressed:  # A button that was already down is a drag from our window.
                self.pressed_elsewhere.emit()
        self._was_pressed = is_pressed
        if not self._system.hovers and not is_pressed:  # Qt does deliver moves during a drag.
            self._move(under, at)
        if not (self._is_wanted or menus or self._last[0]):
            self._timer.stop()

    def _move(self, under: QWidget | None, at: QPoint) -> None:
        before, self._last = self._last, (under, at)
        if before[0] and before[0] is not under:
            QApplication.sendEvent(before[0], QEvent(QEvent.Type.Leave))
        if under and before != self._last:
            places = QPointF(under.mapFromGlobal(at)), QPointF(at)
            none, plain = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
            move = QMouseEvent(QEvent.Type.MouseMove, *places, none, none, plain)
            QApplication.sendEvent(under, move)
