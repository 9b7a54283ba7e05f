"""A window system that needs nothing special. The others override what they must."""

from __future__ import annotations

from yourturn.island.geometry import Rect


class System:
    # Whether the window goes round the window manager. It then needs a mask, has to raise itself,
    # and could cover a screen locker.
    bypasses = False

    def blends(self) -> bool:
        """Whether a window's transparent pixels show what is behind it."""
        return True

    def animates(self) -> bool:
        """False if the person has asked for less motion."""
        return True

    def notch(self, screen: Rect) -> float:
        """How far a camera housing reaches down that screen."""
        return 0

    def keep_on_top(self, window: int) -> None:
        """Puts a shown window above the rest, on every desktop, without activating it."""
