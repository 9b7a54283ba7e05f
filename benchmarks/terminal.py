"""A program in the foreground of a terminal, and all that it draws there."""

import contextlib
import os
import subprocess
import termios
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.support.running import environment
from tests.support.waiting import until

_LINES, _COLUMNS = 40, 120


class Terminal:
    def __init__(self, pid: int, fd: int) -> None:
        self.pid = pid
        self._drawn = bytearray()
        self._arrivals: list[tuple[int, float]] = []  # How much had been drawn, and when.
        threading.Thread(target=self._read, args=[fd], daemon=True).start()

    def shows(self, text: str) -> bool:
        return text.encode() in self._drawn

    def drawn_at(self, text: str) -> float:
        """Waits for the text, and returns the `perf_counter` of its first arrival."""
        until(lambda: self.shows(text), f"{text!r} drawn")
        end = self._drawn.index(text.encode()) + len(text.encode())
        return next(at for length, at in self._arrivals if length >= end)

    def _read(self, fd: int) -> None:
        with open(fd, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while chunk := terminal.read(2**16):
                self._arrivals.append((len(self._drawn) + len(chunk), time.perf_counter()))
                self._drawn.extend(chunk)


@contextlib.contextmanager
def running(command: Sequence[str], home: Path) -> Iterator[Terminal]:
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (_LINES, _COLUMNS))
    with subprocess.Popen(
        ["setsid", "--ctty", *command],  # In the terminal's foreground, as from a shell.
        env=environment(home, TERM="xterm-256color"),
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
    ) as process:
        os.close(theirs)
        try:
            yield Terminal(process.pid, ours)
        finally:
            process.kill()
