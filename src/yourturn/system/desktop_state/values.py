"""What a look at the desktop has shown. None means unknown."""

from math import inf
from typing import NamedTuple


class Foreground(NamedTuple):
    """What can be seen of the focus without asking any terminal."""

    window: object  # It differs for another window, and on Windows for another title.
    since_input: float  # Seconds since a key or a click.
    since_navigation: float = inf  # Since a click or a modifier, which going to another tab takes.
    apps: frozenset[str] = frozenset()  # On macOS, the bundles that may have the keyboard.

    def rules_out(self, app: str) -> bool:
        """Whether that app is known not to have the keyboard."""
        return bool(app and self.apps) and app not in self.apps


class DesktopState(NamedTuple):
    idle: float | None = None  # Seconds.
    locked: bool | None = None
    front: Foreground | None = None
