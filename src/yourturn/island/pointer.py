"""Polls the pointer, since a window that is never active misses some mouse events."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QSocketNotifier, Qt, QTimer, Signal
from PySide6.QtGui import QCursor, QMouseEvent
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from yourturn.island.native import WindowSystem

_POLL_MS = 50  # This is shorter than a click.


class Pointer(QObject):
    """Synthesises the move and leave events that Qt drops, and closes menus on outside clicks."""

    pressed_elsewhere = Signal()

    def __init__(self, system: WindowSystem, window: QWidget, menus: Sequence[QMenu]) -> None:
        super().__init__()
        self._system, self._window, self._menus = system, window, menus
        self._is_wanted = self._has_keyboard = False
        self._last: tuple[QWidget | None, QPoint] = (None, QPoint())
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)
        for menu in menus:
            menu.aboutToShow.connect(self.wake)
        self._clicks = system.clicks()
        if self._clicks:
            notifier = QSocketNotifier(self._clicks.descriptor, QSocketNotifier.Type.Read, self)
            notifier.activated.connect(self.check_clicks)

    def follow(self, *, is_unfolded: bool, has_keyboard: bool) -> None:
        """Starts polling if it is needed. The pill alone is not worth the wake-ups."""
        self._is_wanted = is_unfolded and not self._system.hovers
        if self._is_wanted:
            self.wake()
        if self._clicks and has_keyboard != self._has_keyboard:
            self._has_keyboard = has_keyboard
            self._clicks.listen(has_keyboard)

    def check_clicks(self) -> None:
        """After a click on another window, the keys that follow are meant for that window."""
        if self._clicks and self._clicks.take() and not self._widget_at(QCursor.pos()):
            self.pressed_elsewhere.emit()

    def wake(self) -> None:
        if not (self._timer.isActive() or self._system.closes_menus):
            self._timer.start()

    def _widget_at(self, at: QPoint) -> QWidget | None:
        shown = (each for each in (*self._menus, self._window) if each.isVisible())
        return next((each for each in shown if each.geometry().contains(at)), None)

    def _poll(self) -> None:
        at, is_pressed = QCursor.pos(), self._system.is_pressed()
        menus = [menu for menu in self._menus if menu.isVisible()]
        under = self._widget_at(at)
        if is_pressed and not under:
            for menu in menus:
                menu.close()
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
