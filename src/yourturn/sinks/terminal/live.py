"""The terminal as a sink: a table of sessions that redraws itself while it is in the foreground."""

from __future__ import annotations

import asyncio
import os
import signal
import sys
import time
from typing import TextIO

from yourturn import styled, table
from yourturn.sinks import Wanted
from yourturn.sinks.terminal import Log
from yourturn.sinks.terminal.screen import Screen
from yourturn.state.snapshot import Snapshot

_FOOTER = (
    "Watching your agents. `yourturn doctor` says where; Ctrl-C stops. "
    "`yourturn start` watches in the background."
)
_MESSAGE_SECONDS = 15.0  # Seconds for which a message stays.
_REDRAW_INTERVAL = 30.0  # Seconds between redraws that only update the ages.
# Seconds between checks for being in the foreground again. Polling is needed, since `fg` signals
# only a stopped job.
_FOREGROUND_POLL_INTERVAL = 1.0
_BACKLOG = 1000  # Lines that may wait for a stopped terminal.


class LiveTable(Log):
    """Draws the table in the foreground. In the background it writes plain lines, like `Log`."""

    def __init__(self) -> None:
        super().__init__()
        self._screen = Screen()
        self._snapshot: Snapshot | None = None
        self._message = ""  # The latest message that is not also a current notice.
        self._running = False  # True once ready, except while being suspended.
        self._showing = False
        # The latest frame's lines, width and height.
        self._frame: tuple[list[styled.Line], int, int] = [], 0, 0
        self._painting = False  # True while a job to paint the frame is queued.
        self._timer: asyncio.TimerHandle | None = None

    def ready(self) -> None:
        if sys.platform != "win32":
            loop = asyncio.get_running_loop()
            loop.add_signal_handler(signal.SIGWINCH, self._redraw)
            loop.add_signal_handler(signal.SIGCONT, self._redraw)
        self._resume()
        super().ready()

    def show(self, wanted: Wanted) -> None:
        if (snapshot := wanted.snapshot) == self._snapshot:
            return
        self._snapshot = snapshot
        if any(self._message == notice.message for notice in snapshot.notices):
            self._message = ""  # The table shows the notice for as long as it lasts.
        self._redraw()

    def say(self, line: str) -> None:
        if not self._showing:
            super().say(line)

    def show_message(self, message: str) -> None:
        if not (self._showing and sys.stderr.isatty()):
            super().show_message(message)
        self._message = message
        asyncio.get_running_loop().call_later(_MESSAGE_SECONDS, self._clear_message, message)
        self._redraw()

    async def close(self) -> None:
        self._later(self._screen.close)
        await super().close()

    def _clear_message(self, message: str) -> None:
        if self._message is message:
            self._message = ""
            self._redraw()

    def _print(self, line: str, stream: TextIO) -> None:
        if (waiting := self._jobs.qsize()) <= _BACKLOG:
            gap = "Some lines were left out while the terminal was stopped."
            super()._print(line if waiting < _BACKLOG else gap, stream)

    def _resume(self) -> None:
        if sys.platform != "win32":
            asyncio.get_running_loop().add_signal_handler(signal.SIGTSTP, self._suspend)
        self._running = True
        self._redraw()

    def _suspend(self) -> None:
        """Handles Ctrl-Z: restores the shell's screen, and then stops the process."""
        loop = asyncio.get_running_loop()

        def stop() -> None:
            if sys.platform != "win32":
                loop.remove_signal_handler(signal.SIGTSTP)
                # The system ignores this signal if no shell could continue the process.
                signal.raise_signal(signal.SIGTSTP)
            self._resume()

        if self._running:
            self._running = self._showing = False
            self._later(self._screen.close)
            self._later(lambda: loop.is_closed() or loop.call_soon_threadsafe(stop))

    def _redraw(self) -> None:
        if self._timer:
            self._timer.cancel()
        if not self._running:
            return
        loop, snapshot = asyncio.get_running_loop(), self._snapshot
        in_front = _in_foreground()
        if self._showing and not in_front:
            self._later(self._screen.close)
        self._showing = bool(in_front)
        if in_front is False:
            self._timer = loop.call_later(_FOREGROUND_POLL_INTERVAL, self._redraw)
        elif in_front and snapshot:
            width, height = self._screen.console.size
            lines = table.lines(
                snapshot, time.time(), width, height=height, said=self._message, footer=_FOOTER
            )
            self._frame = lines, width, height
            if not self._painting:
                self._painting = True
                self._later(self._paint)
            if snapshot.sessions or snapshot.quiet_hours:
                self._timer = loop.call_later(_REDRAW_INTERVAL, self._redraw)

    def _paint(self) -> None:
        self._painting = False
        if self._showing:
            self._screen.paint(*self._frame)


def _in_foreground() -> bool | None:
    """Returns whether we are the foreground job, or None if we never can be, as after `setsid`."""
    if sys.platform == "win32":
        return True
    else:  # noqa: RET505 - type checkers skip only a branch.
        try:
            return os.tcgetpgrp(sys.stdout.fileno()) == os.getpgrp()
        except OSError:
            return None
