"""The island's shadow. It has a window of its own, so that clicks go through it."""

from itertools import product

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPaintEvent, QRadialGradient
from PySide6.QtWidgets import QWidget

from yourturn.island import drawing
from yourturn.island.geometry import Rect
from yourturn.island.native import WindowSystem
from yourturn.island.theme import THEMES, ColorRole, Theme

EXTENT = 28  # Pixels by which the shadow's window extends beyond the island.
# The opacities that imitate a blur, at even steps outwards.
_FADE = (1, 0.92, 0.74, 0.5, 0.27, 0.11, 0.03, 0)


class Shadow(QWidget):
    def __init__(self, system: WindowSystem) -> None:
        super().__init__()
        drawing.make_floating(self, bypasses=system.bypasses)
        self.setWindowFlag(Qt.WindowType.WindowTransparentForInput)
        self.setWindowTitle("yourturn shadow")
        self._body, self._theme = Rect(0, 0, 0, 0), THEMES["dark"]

    def cast(self, body: Rect | None, bounds: Rect, theme: Theme) -> None:
        """Shadows `body`, which moves within `bounds`. Both are in screen coordinates."""
        if body:
            around = bounds.inset(-EXTENT)
            self.setGeometry(*map(round, around))
            if (self._body, self._theme) != (local := body.moved(-around.x, -around.y), theme):
                self._body, self._theme = local, theme
                self.update()
        self.setVisible(bool(body))

    def paintEvent(self, event: QPaintEvent) -> None:  # noqa: N802
        """Paints four sides and four corners as gradients, which cost far less than a blur."""
        radius = int(drawing.radius_of(self._body))
        blur = min(20, round(self._body.height / 3))
        core, reach = self._body.moved(0, blur // 3).inset(radius), radius + blur
        start = max(0, radius - blur) / max(reach, 1)
        colour = QColor(self._theme[ColorRole.SHADOW])
        across = ((core.x, -reach), (core.x, 0), (core.right, reach))
        down = ((core.y, -reach), (core.y, 0), (core.bottom, reach))
        with QPainter(self) as painter:
            for (x, dx), (y, dy) in product(across, down):
                at = QPointF(x, y)
                fade = (
                    QRadialGradient(at, reach)
                    if dx and dy
                    else QLinearGradient(x, y, x + dx, y + dy)
                )
                for step, share in enumerate(_FADE):
                    stop = start + (1 - start) * step / (len(_FADE) - 1)
                    fade.setColorAt(min(stop, 1), drawing.faded(colour, share))
                if dx or dy:
                    part = QRectF(x, y, dx or core.width, dy or core.height)
                    painter.fillRect(part.normalized(), fade)
            # The island's shape is cut out, so it does not matter which window is on top.
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Clear)
            painter.fillPath(drawing.outline(self._body.inset(0.5)), colour)
