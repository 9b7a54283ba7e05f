"""Paints panels. Text goes through `QPainter.drawText` alone, which knows no markup."""

import functools
import math
from collections.abc import Iterable

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPixmap, QRadialGradient, QRegion
from PySide6.QtWidgets import QWidget

from yourturn.island import fonts, marks
from yourturn.island.geometry import Rect
from yourturn.island.labels import SHOW_ALL, Mark
from yourturn.island.panel import Box, Button, Icon, Panel, PanelBuilder, Text
from yourturn.island.theme import FONTS, THEMES, ColorRole, Theme

_RADIUS = 22


def make_floating(window: QWidget, *, bypasses: bool) -> None:
    """Makes a window frameless, always on top, transparent and unable to take the keyboard."""
    window.setWindowFlags(
        Qt.WindowType.Tool
        | Qt.WindowType.FramelessWindowHint
        | Qt.WindowType.WindowStaysOnTopHint
        | Qt.WindowType.WindowDoesNotAcceptFocus
        | Qt.WindowType.NoDropShadowWindowHint
    )
    # On X11, only bypassing the window manager puts a window on every desktop and above full-screen
    # windows.
    window.setWindowFlag(Qt.WindowType.X11BypassWindowManagerHint, bypasses)
    window.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
    window.setAttribute(Qt.WidgetAttribute.WA_TranslucentBackground)
    window.setAttribute(Qt.WidgetAttribute.WA_MacAlwaysShowToolWindow)


def content(panel: Panel, theme: Theme, density: float, lit: Button | None, down: bool) -> QPixmap:
    """Renders a panel without its background and its spinners, which are animated separately."""
    pixmap = _blank(panel.width, panel.height, density)
    redraw(pixmap, QRegion(0, 0, panel.width + 1, panel.height + 1), panel, theme, lit, down)
    return pixmap


def redraw(
    pixmap: QPixmap, region: QRegion, panel: Panel, theme: Theme, lit: Button | None, down: bool
) -> None:
    """Redraws one region of a pixmap that `content` made."""
    with QPainter(pixmap) as painter:
        painter.setClipRegion(region)
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Clear)
        painter.fillRect(region.boundingRect(), Qt.GlobalColor.transparent)
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if panel.glow:
            strength = QColor(theme[ColorRole.GLOW]).alphaF()
            _glow(painter, panel, faded(QColor(theme[panel.glow]), strength))
        for item in (item for item in panel.items if region.intersects(_reach(item.rect))):
            match item:
                case Text():
                    _text(painter, item, QColor(theme[item.color_role]), pixmap.devicePixelRatio())
                case Icon(rect, mark, color_role) if mark is not Mark.WORKING:
                    marks.draw(painter, mark, rect, QColor(theme[color_role]))
                case Box(rect, color_role, radius, opacity):
                    painter.fillPath(
                        _rounded(rect, radius), faded(QColor(theme[color_role]), opacity)
                    )
                case Button():
                    _button(painter, item, theme, (2 if down else 1) * (item == lit))


def region_of(rects: Iterable[Rect]) -> QRegion:
    """Returns a region of every pixel that items in these rectangles can touch."""
    return functools.reduce(QRegion.united, map(_reach, rects), QRegion())


def _reach(rect: Rect) -> QRect:
    return QRect(*map(round, rect.inset(-2)))


def warm_up(density: float) -> None:
    """Loads the fonts and the parts of Qt that a card needs, so that the first card is quick."""
    builder = PanelBuilder(fonts.FontMeasurer())
    for font in FONTS:
        builder.text(0, 0, builder.measurer.wrap(SHOW_ALL, font, 200, 2)[0], font, ColorRole.TEXT)
    for mark in Mark:
        builder.icon(0, 0, mark, 16)
    content(
        Panel(64, 64, tuple(builder.items), "", ColorRole.TEXT),
        THEMES["dark"],
        density,
        None,
        False,
    )


def spinners(panel: Panel) -> list[Icon]:
    return [item for item in panel.items if isinstance(item, Icon) and item.mark is Mark.WORKING]


@functools.lru_cache(maxsize=4 * marks.SPOKES)
def spinner(size: float, colour: str, density: float, step: int) -> QPixmap:
    pixmap = _blank(size, size, density)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        marks.draw(painter, Mark.WORKING, Rect(0, 0, size, size), QColor(colour), step=step)
    return pixmap


def surface(painter: QPainter, body: Rect, theme: Theme, *, blends: bool) -> None:
    """Paints the background. With no compositor, partly covered pixels would show as black."""
    if blends:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(theme[ColorRole.EDGE]), 1))
        painter.setBrush(QColor(theme[ColorRole.SURFACE]))
        painter.drawPath(outline(body.inset(0.5)))
    else:
        painter.fillRect(QRectF(*body), QColor(theme[ColorRole.EDGE]))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillPath(outline(body.inset(1)), QColor(theme[ColorRole.SURFACE]))


def outline(body: Rect) -> QPainterPath:
    return _rounded(body, radius_of(body))


def mask(body: Rect, *, blends: bool) -> QRegion:
    """Returns the window's shape. With a compositor, it has every pixel the outline touches."""
    x, y, width, height = map(round, body)
    radius = int(radius_of(body))
    reach = radius + (1 if blends else 0.15)
    region = QRegion(QRect(x, y + radius, width, height - 2 * radius))
    for row in range(radius):
        inset = max(0, round(radius - math.sqrt(reach**2 - (radius - row - 0.5) ** 2)))
        region += QRect(x + inset, y + row, width - 2 * inset, height - 2 * row)
    return region


def radius_of(body: Rect) -> float:
    return min(_RADIUS, body.height / 2, body.width / 2)


def _glow(painter: QPainter, panel: Panel, colour: QColor) -> None:
    gradient = QRadialGradient(QPointF(30, 0), 260)
    for stop, opacity in ((0, 1), (0.35, 0.43), (0.7, 0.1), (1, 0)):
        gradient.setColorAt(stop, faded(colour, opacity))
    painter.fillPath(outline(Rect(0, 0, panel.width, panel.height).inset(1)), gradient)


def _text(painter: QPainter, item: Text, colour: QColor, density: float) -> None:
    baseline = item.rect.centre[1] + fonts.metrics(item.font).capHeight() / 2
    painter.save()
    # The text is clipped, since stacked accents can reach any height.
    painter.setClipRect(QRectF(*item.rect.inset(-1)), Qt.ClipOperation.IntersectClip)
    painter.setFont(fonts.face(item.font))
    painter.setPen(colour)
    direction = "\u200f" if item.right_to_left else "\u200e"
    origin = QPointF(item.rect.x, round(baseline * density) / density)
    painter.drawText(origin, direction + item.text)
    painter.restore()


def _button(painter: QPainter, button: Button, theme: Theme, pressure: int) -> None:
    shape = _rounded(button.rect, button.radius)
    if button.fill:
        painter.fillPath(shape, QColor(theme[button.fill]))
    if pressure and button.highlights:
        main = button.fill is ColorRole.MAIN_BUTTON
        overlay = QColor(theme[ColorRole.SURFACE if main else ColorRole.TEXT])
        painter.fillPath(shape, faded(overlay, (0.12 if main else 0.065) * pressure))


def _rounded(rect: Rect, radius: float) -> QPainterPath:
    path = QPainterPath()
    path.addRoundedRect(QRectF(*rect), radius, radius)
    return path


def faded(colour: QColor, opacity: float) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), round(colour.alpha() * opacity))


def _blank(width: float, height: float, density: float) -> QPixmap:
    pixmap = QPixmap(math.ceil(width * density), math.ceil(height * density))
    pixmap.setDevicePixelRatio(density)
    pixmap.fill(Qt.GlobalColor.transparent)
    return pixmap
