"""The one answer to whether the screen is locked, for all that shows an agent's words."""

import asyncio
import contextlib
from collections.abc import Callable

from yourturn.system.desk import presence

_TIMEOUT = 1.5  # Seconds. A bus gives up on a silent service sooner.


class ScreenLock:
    """It is read now and then while words are on screen, and afresh before more are shown."""

    def __init__(self, changed: Callable[[], None] = lambda: None) -> None:
        self.is_locked = False
        self._changed = changed

    def update(self, is_locked: bool | None) -> None:
        if self.is_locked != bool(is_locked):
            self.is_locked = bool(is_locked)
            self._changed()

    async def check(self) -> None:
        """If the desktop does not answer in time, the last answer stands."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_TIMEOUT):
                self.update(await presence.is_locked())
