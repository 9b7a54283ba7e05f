"""The tray icon: how many wait, in the shape of their need, or else how many work."""

from __future__ import annotations

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QMenu, QSystemTrayIcon

from yourturn.island import fonts, labels, marks
from yourturn.island.geometry import Rect
from yourturn.island.labels import Count, Mark
from yourturn.island.protocol import Scene
from yourturn.island.theme import NEED_INKS, THEMES, Font, Ink

_SIDE = 64
_GREY = "#909098"  # A tray's background may be light or dark, whatever the theme.


class Tray(QSystemTrayIcon):
    def __init__(self, menu: QMenu) -> None:
        super().__init__()
        self._shown: tuple[Count | None, bool] | None = None
        self.setContextMenu(menu)
        self.follow(Scene())
        self.show()  # If there is no tray yet, Qt waits for one.

    def follow(self, scene: Scene) -> None:
        # Only counts: some trays read a tooltip as markup.
        self.setToolTip(f"yourturn: {labels.summary(scene)}")
        count = next(iter(labels.counts(scene.sessions)), None)
        silent = bool(labels.silence(scene))
        if self._shown != (count, silent):
            self._shown = (count, silent)
            icon = QIcon(picture(count, silent=silent))
            icon.setIsMask(silent or not count or count.mark not in NEED_INKS)  # macOS tints it.
            self.setIcon(icon)


def picture(count: Count | None, *, silent: bool) -> QPixmap:
    pixmap = QPixmap(_SIDE, _SIDE)
    pixmap.fill(Qt.GlobalColor.transparent)
    whole, colour = Rect(0, 0, _SIDE, _SIDE), QColor(_GREY)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if not count:
            marks.draw(painter, Mark.MUTED if silent else Mark.FINISHED, whole.inset(3), colour)
            return pixmap
        if count.mark in NEED_INKS:
            if not silent:
                colour = QColor(THEMES["dark"][NEED_INKS[count.mark]])
            marks.draw(painter, count.mark, whole, colour, solid=True)
            painter.setPen(QColor(THEMES["dark"][Ink.SURFACE]))
            if silent:  # A tinted icon has one colour, so the number must be a hole.
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationOut)
        else:
            painter.setPen(QPen(colour, 5))
            painter.drawEllipse(QRectF(*whole.inset(6)))
        painter.setFont(fonts.face(Font(34 if count.number < 10 else 26, 700)))
        room = whole.moved(0, 6) if count.mark is Mark.ERROR else whole
        number = str(count.number) if count.number < 10 else "9+"
        painter.drawText(QRectF(*room), Qt.AlignmentFlag.AlignCenter, number)
    return pixmap
