"""The widget that paints the current panel, and animates the change to the next."""

from msgspec import Struct
from PySide6.QtCore import QEasingCurve, QPointF, QTimer, QVariantAnimation, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPixmap, QRegion
from PySide6.QtWidgets import QWidget

from yourturn.island import drawing, marks
from yourturn.island.geometry import Rect
from yourturn.island.native import WindowSystem
from yourturn.island.panel import Button, Icon, Panel
from yourturn.island.shadow import Shadow
from yourturn.island.theme import THEMES, Theme

TITLE = "yourturn island"
_ANIMATION_MS = 240
_FADED = 0.5  # The fraction of an animation after which the previous panel has faded out.
_SPIN_MS = 160  # Each step wakes the process, and nothing else does while agents are working.
_COLLAPSED_SIZE = (36, 6)  # The window grows from this size, and shrinks to it before it hides.


class _Layer(Struct):
    panel: Panel
    frame: Rect  # In screen coordinates.
    spinners: list[Icon]
    content: QPixmap | None = None


class Canvas(QWidget):
    painted = Signal()  # The latest panel has been drawn for the first time.
    advanced = Signal()  # The outline has moved, or its animation has finished.

    def __init__(self, system: WindowSystem) -> None:
        super().__init__()
        drawing.make_floating(self, bypasses=system.bypasses)
        self.shadow = Shadow(system)
        self.setWindowTitle(TITLE)
        self._system = system
        self._theme = THEMES["dark"]
        self._blends = True
        self._layer: _Layer | None = None
        self._leaving: _Layer | None = None
        self._start = self._end = self._body = self._bounds = Rect(0, 0, *_COLLAPSED_SIZE)
        self._progress = 1.0
        self._unpainted = False
        self._highlighted: tuple[Button | None, bool] = (None, False)
        self._step = 0
        self._spinning = QRegion()
        self._spin = QTimer(self, interval=_SPIN_MS)
        self._spin.timeout.connect(self._advance_spinner)
        self._animation = QVariantAnimation(self)
        self._animation.setStartValue(0.0)
        self._animation.setEndValue(1.0)
        self._animation.setDuration(_ANIMATION_MS)
        self._animation.setEasingCurve(QEasingCurve.Type.OutQuart)
        self._animation.valueChanged.connect(self._advance)
        self._animation.finished.connect(self._finish_animation)

    @property
    def panel(self) -> Panel | None:
        return self._layer.panel if self._layer else None

    @property
    def frame(self) -> Rect:
        """The panel's place on the screen once any animation has finished."""
        return self._end

    @property
    def moving(self) -> bool:
        return self._progress < 1

    def present(self, panel: Panel, frame: Rect, theme: Theme, *, animated: bool = True) -> None:
        before = self._layer
        if before and (before.panel, before.frame, self._theme) == (panel, frame, theme):
            return
        setting = frame, theme, self._system.blends()
        if (
            before
            and (before.frame, self._theme, self._blends) == setting
            and self._update_text(panel)
        ):
            return
        self._layer = _Layer(panel, frame, drawing.spinners(panel))
        _, self._theme, self._blends = setting
        self._unpainted = True
        if not self.isVisible():
            self._body = _collapsed_rect(frame)
        if not before or frame != before.frame:
            self._animate(before, frame, animated)
        elif not self.moving:
            self._finish_animation()
        if not self.isVisible():
            self.show()
            self.raise_to_front()

    def leave(self, *, animated: bool = True) -> None:
        before, self._layer = self._layer, None
        if before or not animated:
            self._animate(before, _collapsed_rect(self._end), animated)

    def raise_to_front(self) -> None:
        for window in (self.shadow, self) if self.shadow.isVisible() else (self,):
            if self._system.bypasses:
                window.raise_()
            self._system.keep_on_top(int(window.winId()))

    def force_repaint(self) -> None:
        """Repaints, and emits `painted` again although the panel has not changed."""
        self._unpainted = True
        self.update()

    def lay_over(self, widget: QWidget, area: Rect | None) -> None:
        """Places a widget over `area` of the panel, clipped to the animated outline."""
        if area and self._progress > _FADED:
            place = area.moved(self.frame.x, self.frame.y)
            widget.setGeometry(*map(round, self._local(place)))
            widget.setMask(QRegion(*map(round, self._body.inset(4).moved(-place.x, -place.y))))
            widget.show()
        else:
            widget.hide()

    def highlight(self, button: Button | None, *, down: bool) -> None:
        if self._layer and self._highlighted != (button, down):
            self._layer.content = None
            self.update()
        self._highlighted = (button, down)

    def _update_text(self, panel: Panel) -> bool:
        """Redraws only the changed text if nothing else changed, and returns whether it did.

        This keeps an open list cheap, since it changes a few words each second.
        """
        if not (layer := self._layer) or layer.content is None or self.moving:
            return False
        if (places := panel.changed_text_areas(layer.panel)) is None:
            return False
        layer.panel, region = panel, drawing.region_of(places)
        drawing.redraw(layer.content, region, panel, self._theme, *self._highlighted)
        self.update(region)
        return True

    def _animate(self, before: _Layer | None, frame: Rect, animated: bool) -> None:
        self._animation.stop()
        self._start, self._end, self._leaving = self._body, frame, before
        if animated and self._system.animates():
            # The outline is animated inside a fixed window, since resizing on each frame would
            # flicker.
            self._spin.stop()
            self._bound(self._start.around(frame))
            self._advance(0.0)
            self._animation.start()
        else:
            self._finish_animation()

    def _advance(self, progress: float) -> None:
        self._progress = progress
        self._body = self._start.towards(self._end, progress)
        if self._system.bypasses:
            self.setMask(drawing.mask(self._local(self._body), blends=self._blends))
        self.shadow.cast(self._body if self._blends else None, self._bounds, self._theme)
        self.advanced.emit()
        self.update()

    def _finish_animation(self) -> None:
        self._leaving = None
        if not self._layer:
            self._progress = 1.0
            self.advanced.emit()
            self._spin.stop()
            self.shadow.hide()
            self.hide()
            return
        self._bound(self._end)
        self._advance(1.0)
        self._spinning = drawing.region_of(icon.rect for icon in self._layer.spinners)
        if not self._layer.spinners or not self._system.animates():
            self._spin.stop()
        elif not self._spin.isActive():
            self._spin.start()

    def _bound(self, bounds: Rect) -> None:
        self._bounds = bounds
        self.setGeometry(*map(round, bounds))

    def _local(self, rect: Rect) -> Rect:
        return rect.moved(-self._bounds.x, -self._bounds.y)

    def _advance_spinner(self) -> None:
        self._step = (self._step + 1) % marks.SPOKES
        self.repaint(self._spinning)

    def paintEvent(self, event: QPaintEvent) -> None:  # noqa: N802
        body = self._local(self._body)
        with QPainter(self) as painter:
            drawing.surface(painter, body, self._theme, blends=self._blends)
            if self.moving:
                painter.setClipPath(drawing.outline(body.inset(1)))
            if self._leaving:
                self._paint(painter, self._leaving, 1 - self._progress / _FADED)
            if self._layer:
                self._paint(painter, self._layer, self._progress**2)
        if self._unpainted and self._layer and self._progress > 0:
            self._unpainted = False
            self.painted.emit()

    def _paint(self, painter: QPainter, layer: _Layer, opacity: float) -> None:
        density = self.devicePixelRatioF()
        if layer.content is None or layer.content.devicePixelRatio() != density:
            layer.content = drawing.content(layer.panel, self._theme, density, *self._highlighted)
        x, y, _, _ = self._local(layer.frame)
        painter.setOpacity(max(opacity, 0))
        painter.drawPixmap(QPointF(x, y), layer.content)
        for icon in layer.spinners:
            picture = drawing.spinner(
                icon.rect.width, self._theme[icon.color_role], density, self._step
            )
            painter.drawPixmap(QPointF(x + icon.rect.x, y + icon.rect.y), picture)


def _collapsed_rect(frame: Rect) -> Rect:
    return Rect(round(frame.centre[0] - _COLLAPSED_SIZE[0] / 2), frame.y, *_COLLAPSED_SIZE)
