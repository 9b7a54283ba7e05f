"""Tracks whether the screen is locked, for everything that shows an agent's text."""

import asyncio
import contextlib
import sys
import time
from collections.abc import Callable

from yourturn.system.desktop_state import presence
from yourturn.system.desktop_state.lock_changes import LockChanges

_TIMEOUT = 1.5  # Seconds. This is longer than the bus waits for a silent service.
_SLOW = 0.9  # Seconds. A slower check may have missed some service's answer.


class ScreenLock:
    """The lock's state. It is checked regularly while text is shown, and before showing more."""

    def __init__(self, changed: Callable[[], None] = lambda: None) -> None:
        self.is_locked = False
        self._changed = changed
        self._changes, self._is_settled = LockChanges(), False

    def update(self, is_locked: bool | None) -> None:
        if self.is_locked != bool(is_locked):
            self.is_locked = bool(is_locked)
            self._changed()

    async def check(self) -> bool:
        """Reads the lock, and returns whether that finished in time. If not, the state is kept."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_TIMEOUT):
                self.update(await presence.is_locked())
                return True
        return False

    async def check_if_changed(self) -> None:
        """Checks only if the lock may have changed, so that it is cheap to call often.

        On macOS and Windows it always checks, since that is a single cheap call.
        """
        was_settled, self._is_settled, began = self._is_settled, False, time.monotonic()
        if sys.platform in ("darwin", "win32") or await self._changes.take() or not was_settled:
            await self.check()
        self._is_settled = time.monotonic() < began + _SLOW

    def close(self) -> None:
        self._changes.close()
