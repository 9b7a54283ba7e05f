"""Rectangles in logical pixels, for the parts that work without Qt."""

from __future__ import annotations

import math
from typing import NamedTuple


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    def contains(self, x: float, y: float) -> bool:
        return self.x <= x < self.right and self.y <= y < self.bottom

    def moved(self, dx: float, dy: float) -> Rect:
        return Rect(self.x + dx, self.y + dy, self.width, self.height)

    def inset(self, by: float) -> Rect:
        return Rect(self.x + by, self.y + by, self.width - 2 * by, self.height - 2 * by)

    def around(self, other: Rect) -> Rect:
        """Returns the smallest rectangle of whole pixels that contains both."""
        x, y = math.floor(min(self.x, other.x)), math.floor(min(self.y, other.y))
        right, bottom = max(self.right, other.right), max(self.bottom, other.bottom)
        return Rect(x, y, math.ceil(right) - x, math.ceil(bottom) - y)

    def towards(self, other: Rect, share: float) -> Rect:
        return Rect(*(round(a + (b - a) * share) for a, b in zip(self, other, strict=True)))
