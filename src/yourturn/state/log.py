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

MAX_BYTES = 2**19  # The limit for the log file, and also for its one backup.
_POLL_INTERVAL = 0.2  # Seconds.


class _Handler(RotatingFileHandler):
    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        with contextlib.suppress(OSError):
            # A closed file can be deleted, or read on Windows. The next record opens it again.
            self.close()

    def doRollover(self) -> None:  # noqa: N802
        # On Windows this fails while a reader has the file open. The line is still written.
        with contextlib.suppress(PermissionError):
            super().doRollover()

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """Ignores the error, so that a full disk does not flood the terminal.

        The ledger already reports a full disk.
        """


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
    """Yields the log, oldest part first. With `follow` it goes on for ever."""
    seen: dict[bytes, int] = {}  # The bytes read of each file, keyed by its first line.
    while True:
        old, seen, parts = seen, {}, []
        for name in (f"{path}.1", path):
            with contextlib.suppress(FileNotFoundError), open(name, "rb") as file:
                if (first := file.readline()).endswith(b"\n"):
                    file.seek(seen.get(first) or old.get(first, 0), os.SEEK_SET)
                    parts.append(file.read())
                    seen[first] = file.tell()
        yield from parts  # The files are closed by now, since Windows cannot rotate an open one.
        if not follow:
            return
        time.sleep(_POLL_INTERVAL)
