"""Sleeping until a deadline, or until something happens sooner."""

from __future__ import annotations

import asyncio
import contextlib
import signal
import threading
from collections.abc import Callable
from math import inf

from yourturn.system import clock


class Alarm:
    def __init__(self) -> None:
        self._loop, self._thread = asyncio.get_running_loop(), threading.current_thread()
        self._event = asyncio.Event()
        self._is_scheduled = False

    def ring(self) -> None:
        """Wakes the sleeper. This may be called from any thread."""
        if threading.current_thread() is self._thread:
            self._is_scheduled = False
            self._event.set()
        elif not self._is_scheduled:
            self._is_scheduled = True
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self.ring)

    async def sleep_until(self, deadline: float) -> None:
        """Sleeps until `deadline`, by the steady clock, or until `ring` is called."""
        timer = None
        # Waiting on a set event would not yield to other tasks, so use a timer that is due now.
        if self._event.is_set():
            self._event.clear()
            deadline = -inf
        if deadline < inf:
            seconds = max(0.0, deadline - clock.steady())
            timer = self._loop.call_later(seconds, self.ring)
        await self._event.wait()
        self._event.clear()
        if timer:
            timer.cancel()


def on_signals(stop: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()

    def handle(*_: object) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(stop)

    for name in {"SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"} & set(dir(signal)):
        number = getattr(signal, name)
        # An ignored SIGHUP, as under nohup, stays ignored.
        if name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handle)
