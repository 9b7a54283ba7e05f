"""The tray icon."""

import platform
from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt, qVersion
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QMenu, QSystemTrayIcon

from yourturn.island import fonts, labels, marks, native
from yourturn.island.geometry import Rect
from yourturn.island.labels import Count, Mark
from yourturn.island.theme import NEED_COLOR_ROLES, THEMES, ColorRole, Font, color_role_of
from yourturn.island.view import IslandView

_SIDE = 64
_GREY = "#909098"  # A tray's background may be light or dark, whatever the theme.


class Tray(QSystemTrayIcon):
    """Shows the most urgent count in its need's shape, with dots for unread needs and problems."""

    def __init__(self, menu: QMenu) -> None:
        super().__init__()
        self._shown: tuple[list[Count], bool] | None = None
        self.setContextMenu(menu)
        self.follow(IslandView())
        if native.has_tray(platform.mac_ver()[0], qVersion() or "0"):
            self.show()  # If there is no tray yet, Qt waits for one.

    def follow(self, view: IslandView) -> None:
        # The tooltip has only counts and no agent's text, since some trays read it as markup.
        self.setToolTip(f"yourturn: {labels.summary(view.scene, view.notices)}")
        counts, silent = (
            labels.counts(view.scene, view.notices),
            bool(labels.no_alerts_reason(view.scene)),
        )
        if self._shown != (counts, silent):
            self._shown = (counts, silent)
            icon = QIcon(picture(counts, silent=silent))
            is_grey = all(
                count.mark in (Mark.WORKING, Mark.STALLED, Mark.MUTED) for count in counts
            )
            icon.setIsMask(silent or is_grey)  # macOS tints a mask to match the menu bar.
            self.setIcon(icon)


def picture(counts: Sequence[Count], *, silent: bool) -> QPixmap:
    pixmap = _first(counts[0] if counts else None, silent=silent)
    corners = {Mark.FINISHED: Rect(42, 42, 22, 22), Mark.WARNING: Rect(42, 0, 22, 22)}
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for mark in (count.mark for count in counts[1:] if count.mark in corners):
            colour = QColor(THEMES["dark"][color_role_of(mark)])
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationOut)
            marks.draw(painter, Mark.FINISHED, corners[mark].inset(-4), colour, solid=True)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
            marks.draw(painter, Mark.FINISHED, corners[mark], colour, solid=True)
    return pixmap


def _first(count: Count | None, *, silent: bool) -> QPixmap:
    pixmap = QPixmap(_SIDE, _SIDE)
    pixmap.fill(Qt.GlobalColor.transparent)
    whole, colour = Rect(0, 0, _SIDE, _SIDE), QColor(_GREY)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if not count:
            marks.draw(painter, Mark.MUTED if silent else Mark.FINISHED, whole.inset(3), colour)
            return pixmap
        if count.mark is Mark.WARNING:
            marks.draw(painter, count.mark, whole, QColor(THEMES["dark"][ColorRole.ERROR]))
            return pixmap
        if count.mark in NEED_COLOR_ROLES:
            if not silent:
                colour = QColor(THEMES["dark"][NEED_COLOR_ROLES[count.mark]])
            marks.draw(painter, count.mark, whole, colour, solid=True)
            painter.setPen(QColor(THEMES["dark"][ColorRole.SURFACE]))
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
