"""The one answer to whether the screen is locked, for all that shows an agent's words."""

import asyncio
import contextlib
import sys
import time
from collections.abc import Callable

from yourturn.system.desktop_state import presence
from yourturn.system.desktop_state.lock_changes import LockChanges

_TIMEOUT = 1.5  # Seconds. A bus gives up on a silent service sooner.
_SLOW = 0.9  # Seconds. A check that takes longer may have gone without some service's answer.


class ScreenLock:
    """It is read now and then while words are on screen, and afresh before more are shown."""

    def __init__(self, changed: Callable[[], None] = lambda: None) -> None:
        self.is_locked = False
        self._changed = changed
        self._changes, self._is_settled = LockChanges(), False

    def update(self, is_locked: bool | None) -> None:
        if self.is_locked != bool(is_locked):
            self.is_locked = bool(is_locked)
            self._changed()

    async def check(self) -> bool:
        """Returns whether the desktop answered in time. If not, the last answer stands."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_TIMEOUT):
                self.update(await presence.is_locked())
                return True
        return False

    async def check_if_changed(self) -> None:
        """For asking often. On macOS and Windows a check is a single cheap call anyway."""
        was_settled, self._is_settled, began = self._is_settled, False, time.monotonic()
        if sys.platform in ("darwin", "win32") or await self._changes.take() or not was_settled:
            await self.check()
        self._is_settled = time.monotonic() < began + _SLOW

    def close(self) -> None:
        self._changes.close()
