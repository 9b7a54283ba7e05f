"""Receives keys in a separate one-pixel window. The island's own window never has the focus."""

import os

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QWidget

from yourturn.island import drawing
from yourturn.island.geometry import Rect
from yourturn.island.keys import Key
from yourturn.island.native import WindowSystem

# Taking the keyboard is retried, since the desktop holds it until the key binding is released.
_RETRY_MS, _TRIES = 50, 40
_MODIFIERS = (Qt.Key.Key_Control, Qt.Key.Key_Shift, Qt.Key.Key_Alt, Qt.Key.Key_Meta)
_CHORDS = (
    Qt.KeyboardModifier.ControlModifier
    | Qt.KeyboardModifier.AltModifier
    | Qt.KeyboardModifier.MetaModifier
)


class Keyboard(QWidget):
    pressed = Signal(object)  # The argument is a `Key`.
    lost = Signal()  # The person has clicked another window.
    refused = Signal()

    def __init__(self, system: WindowSystem) -> None:
        super().__init__()
        # A grab is preferred, since it leaves the focus where it was. Under XWayland a grab gets no
        # keys.
        self._grabs = system.bypasses and not os.environ.get("WAYLAND_DISPLAY")
        self._system = system
        self._is_wanted = False
        self._tries = 0
        self._retry = QTimer(self, interval=_RETRY_MS)
        self._retry.timeout.connect(self._take)
        drawing.make_floating(self, bypasses=self._grabs)
        self.setWindowFlag(Qt.WindowType.WindowDoesNotAcceptFocus, False)
        self.setWindowTitle("yourturn keyboard")

    def follow(self, is_wanted: bool, island: Rect) -> None:
        before, self._is_wanted = self._is_wanted, is_wanted
        if is_wanted and not before:
            self.setGeometry(round(island.centre[0]), round(island.y), 1, 1)
            self.show()
            self._tries = _TRIES
            self._retry.start()
            self._take()
        elif before and not is_wanted:
            self._retry.stop()
            if self._grabs:
                self.windowHandle().setKeyboardGrabEnabled(False)
            self.hide()
            self._system.activate(False)

    def _take(self) -> None:
        self._tries -= 1
        if not self._grabs:
            self._system.activate(True)
            self.activateWindow()
        if (
            self.windowHandle().setKeyboardGrabEnabled(True)
            if self._grabs
            else self.isActiveWindow()
        ):
            self._retry.stop()
        elif not self._tries:
            self.refused.emit()

    def changeEvent(self, event: QEvent) -> None:  # noqa: N802
        is_ours = self._is_wanted and not self._grabs and not self._retry.isActive()
        if event.type() is QEvent.Type.ActivationChange and is_ours and not self.isActiveWindow():
            self.lost.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:  # noqa: N802
        if self._is_wanted and event.key() not in _MODIFIERS:
            chord = QKeySequence(event.key() | (event.modifiers() & _CHORDS).value)
            self.pressed.emit(Key(chord.toString(), event.text(), event.isAutoRepeat()))
