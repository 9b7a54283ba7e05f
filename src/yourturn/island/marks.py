"""Draws the marks as paths on a 16-unit square, so they are sharp at any size and need no font."""

import functools
from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPainterPathStroker, QPolygonF, QTransform

from yourturn.island.geometry import Rect
from yourturn.island.labels import Mark

SPOKES = 8
_SIDE = 16

_Points = Sequence[tuple[float, float]]


def draw(
    painter: QPainter, mark: Mark, rect: Rect, colour: QColor, *, step: int = 0, solid: bool = False
) -> None:
    """Draws a mark. `step` turns the spinner, and `solid` omits the symbol to fit a count."""
    painter.save()
    painter.translate(rect.x, rect.y)
    painter.scale(rect.width / _SIDE, rect.height / _SIDE)
    if mark is Mark.WORKING:
        opacity = painter.opacity()
        for spoke in range(SPOKES):
            painter.setOpacity(opacity * (1 - 0.11 * ((step - spoke) % SPOKES)))
            painter.fillPath(_spoke(spoke), colour)
    else:
        painter.fillPath(_outline(mark) if solid else _shape(mark), colour)
    painter.restore()


@functools.cache
def _spoke(number: int) -> QPainterPath:
    turned = QTransform().translate(8, 8).rotate(360 / SPOKES * number)
    return turned.map(_line([(0, -3.9), (0, -6.5)], 1.8))


@functools.cache
def _shape(mark: Mark) -> QPainterPath:
    sign = _sign(mark)
    if _outline(mark).isEmpty():
        return sign
    cut = QPainterPath(_outline(mark))
    cut.setFillRule(Qt.FillRule.OddEvenFill)
    cut.addPath(_merged(sign))
    return cut


@functools.cache
def _outline(mark: Mark) -> QPainterPath:
    path = QPainterPath()
    match mark:
        case Mark.FINISHED:
            return _dot(8, 8, 7.3)
        case Mark.APPROVAL:
            return _rounded([(8, -0.8), (16.8, 8), (8, 16.8), (-0.8, 8)], [2.6] * 4)
        case Mark.ERROR:
            return _rounded([(8, -0.6), (16.8, 14.8), (-0.8, 14.8)], [3.2] * 3)
        case Mark.QUESTION:
            return _rounded([(1, 1), (15, 1), (15, 15), (1, 15)], [6, 6, 6, 1.2])
    return path


def _sign(mark: Mark) -> QPainterPath:
    match mark:
        case Mark.FINISHED:  # The arrow is level and symmetric, so that it never looks like a tick.
            return _joined(_line([(4.4, 8), (11.4, 8)]), _line([(8.4, 5), (11.5, 8), (8.4, 11)]))
        case Mark.APPROVAL:
            return _joined(_line([(8, 4.6), (8, 8.4)], 1.7), _dot(8, 11.2, 1.05))
        case Mark.ERROR:
            return _joined(_line([(6.2, 7.9), (9.8, 11.5)]), _line([(9.8, 7.9), (6.2, 11.5)]))
        case Mark.QUESTION:
            hook = QPainterPath(QPointF(5.9, 6.1))
            hook.cubicTo(6.1, 3.6, 10.2, 3.6, 10.2, 6.1)
            hook.cubicTo(10.2, 7.6, 8, 7.5, 8, 9.1)
            return _joined(_stroke(hook, 1.5), _dot(8, 11.7, 1))
        case Mark.STALLED:
            bars = (_line([(x, 5.9), (x, 10.1)], 1.4) for x in (6.4, 9.6))
            return _joined(_stroke(_dot(8, 8, 6.4), 1.3), *bars)
        case Mark.UNKNOWN:
            return _joined(_stroke(_dot(8, 8, 6.4), 1.3), _line([(5.4, 8), (10.6, 8)], 1.4))
        case Mark.WARNING:
            bar = _line([(8, 4.8), (8, 8.4)], 1.6)
            return _joined(_stroke(_dot(8, 8, 6.6), 1.4), bar, _dot(8, 11.1, 1))
        case Mark.BRANCH:
            branch_path = QPainterPath(QPointF(12, 6))
            branch_path.cubicTo(12, 10, 4, 7.5, 4, 11)
            ends = (_line([(x, y), (x, y + 0.01)], 4.2) for x, y in ((4, 3), (4, 13), (12, 4.5)))
            return _joined(_line([(4, 3), (4, 13)]), _stroke(branch_path, 1.5), *ends)
        case Mark.CLOSE:
            return _joined(_line([(3, 3), (13, 13)], 2.1), _line([(13, 3), (3, 13)], 2.1))
        case Mark.MUTED:
            bell = QPainterPath(QPointF(2.8, 11.6))
            bell.cubicTo(5.6, 9.4, 2.4, 2.4, 8, 2.4)
            bell.cubicTo(13.6, 2.4, 10.4, 9.4, 13.2, 11.6)
            bell.closeSubpath()
            clapper, slash = _line([(6.9, 14), (9.1, 14)], 1.4), _line([(2, 2), (14, 14)], 1.4)
            return _joined(_stroke(bell, 1.4), clapper, slash)
        case Mark.MENU:
            return _joined(*(_dot(x, 8, 1.5) for x in (2.5, 8, 13.5)))
        case Mark.UP:
            return _line([(3, 10.5), (8, 5.5), (13, 10.5)], 2.1)
        case Mark.DOWN:
            return _line([(3, 5.5), (8, 10.5), (13, 5.5)], 2.1)
        case Mark.FORWARD:
            return _line([(5.5, 3), (10.5, 8), (5.5, 13)], 2.1)
        case Mark.EXPAND:
            corners = [(9.5, 2), (14, 2), (14, 6.5)], [(2, 9.5), (2, 14), (6.5, 14)]
            shafts = [(13.5, 2.5), (9.8, 6.2)], [(2.5, 13.5), (6.2, 9.8)]
            return _joined(*(_line(each, 2) for each in (*corners, *shafts)))
        case Mark.COLLAPSE:
            corners = [(9.8, 1.7), (9.8, 6.2), (14.3, 6.2)], [(1.7, 9.8), (6.2, 9.8), (6.2, 14.3)]
            shafts = [(14.5, 1.5), (10.3, 5.7)], [(1.5, 14.5), (5.7, 10.3)]
            return _joined(*(_line(each, 2) for each in (*corners, *shafts)))
        case Mark.UNREAD:  # An envelope.
            sides = [(1.5, 3), (14.5, 3), (14.5, 13), (1.5, 13)]
            flap = _line([(2.5, 4.5), (8, 8.8), (13.5, 4.5)])
            return _joined(_stroke(_rounded(sides, [2.2] * 4), 1.5), flap)
    return _dot(8, 8, 2.6)


def _dot(x: float, y: float, radius: float) -> QPainterPath:
    path = QPainterPath()
    path.addEllipse(QRectF(x - radius, y - radius, 2 * radius, 2 * radius))
    return path


def _line(points: _Points, width: float = 1.5) -> QPainterPath:
    path = QPainterPath()
    path.addPolygon(QPolygonF([QPointF(*point) for point in points]))
    return _stroke(path, width)


def _stroke(path: QPainterPath, width: float) -> QPainterPath:
    stroker = QPainterPathStroker()
    stroker.setWidth(width)
    stroker.setCapStyle(Qt.PenCapStyle.RoundCap)
    stroker.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    stroker.setCurveThreshold(0.01)
    return stroker.createStroke(path)


def _joined(*parts: QPainterPath) -> QPainterPath:
    path = QPainterPath()
    path.setFillRule(Qt.FillRule.WindingFill)
    for part in parts:
        path.addPath(part)
    return path


def _merged(path: QPainterPath) -> QPainterPath:
    """Removes a path's overlaps. Qt flattens curves to whole units, so this works enlarged."""
    larger = QTransform.fromScale(32, 32)
    return larger.inverted()[0].map(larger.map(path).simplified())


def _rounded(points: _Points, cuts: Sequence[float]) -> QPainterPath:
    """Returns a polygon with rounded corners. Each curve starts `cut` before its corner."""
    corners = [QPointF(*point) for point in points]
    path = QPainterPath()
    for index, (corner, cut) in enumerate(zip(corners, cuts, strict=True)):
        sides = (
            QLineF(corner, corners[(index + direction) % len(corners)]) for direction in (-1, 1)
        )
        start, end = (side.pointAt(cut / side.length()) for side in sides)
        if index:
            path.lineTo(start)
        else:
            path.moveTo(start)
        path.quadTo(corner, end)
    path.closeSubpath()
    return path
