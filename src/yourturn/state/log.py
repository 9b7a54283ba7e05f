"""The monitor's own log. It holds ids, reasons and faults, and no conversation, topic or token."""

from __future__ import annotations

import contextlib
import logging
import os
import time
from collections.abc import Iterator
from logging.handlers import RotatingFileHandler
from pathlib import Path

from yourturn.notices import log

MAX_BYTES = 2**19  # Bytes in the file, and as many in the one before it.
_POLL_INTERVAL = 0.2  # Seconds.


class _Handler(RotatingFileHandler):
    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        with contextlib.suppress(OSError):
            self.close()  # So that it may be deleted, or read on Windows. The next opens it again.

    def doRollover(self) -> None:  # noqa: N802
        with contextlib.suppress(PermissionError):  # On Windows, a reader has it. Keep the line.
            super().doRollover()

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """A full disk is no reason to fill the terminal. The ledger says that it is full."""


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    handler = _Handler(path, "a", MAX_BYTES, 1, "utf-8", delay=True, errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def read(path: Path, *, follow: bool) -> Iterator[bytes]:
    """What there is, oldest first. With `follow` it never ends."""
    seen: dict[bytes, int] = {}  # How much of each file. It is known by its first line.
    while True:
        old, seen, parts = seen, {}, []
        for name in (f"{path}.1", path):
            with contextlib.suppress(FileNotFoundError), open(name, "rb") as file:
                if (first := file.readline()).endswith(b"\n"):
                    file.seek(seen.get(first) or old.get(first, 0), os.SEEK_SET)
                    parts.append(file.read())
                    seen[first] = file.tell()
        yield from parts  # With no file open, which Windows would not let the monitor rotate.
        if not follow:
            return
        time.sleep(_POLL_INTERVAL)
