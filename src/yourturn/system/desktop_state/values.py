"""The values that describe the desktop's state. None means unknown."""

from math import inf
from typing import NamedTuple


class Foreground(NamedTuple):
    """What can be seen of the focus without asking any terminal."""

    window: object  # This changes with the window, and on Windows also with its title.
    since_input: float  # Seconds since a key or a click.
    # Seconds since a click or a modifier key, one of which is needed to switch tabs.
    since_navigation: float = inf
    apps: frozenset[str] = frozenset()  # On macOS, the bundles that may have the keyboard.

    def rules_out(self, app: str) -> bool:
        """Whether that app is known not to have the keyboard."""
        return bool(app and self.apps) and app not in self.apps


class DesktopState(NamedTuple):
    idle: float | None = None  # Seconds.
    locked: bool | None = None
    front: Foreground | None = None
