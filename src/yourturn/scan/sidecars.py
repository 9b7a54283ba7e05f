"""The small files that tell what a transcript does not."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from stat import S_ISREG

from yourturn.providers.contract import Aside, Sidecar
from yourturn.providers.records import NotUnderstoodError

_WINDOW = 2**16  # Bytes.
_REWRITE = 1.0  # Seconds in which a file that has just changed may still be half written.


class Sidecars:
    def __init__(self, session: str, by_path: Mapping[str, Sidecar]) -> None:
        self.aside = Aside()
        self._session, self._by_path = session, by_path
        self._stamps: dict[str, tuple[int, int]] = {}

    def read(self, unhurried_at: float | None = None) -> bool:
        """Returns whether `aside` changed. Given the time, it leaves fresh changes for later."""
        old = self.aside
        for path, sidecar in self._by_path.items():
            # Until a file is whole again, what it last said stands.
            with contextlib.suppress(OSError, NotUnderstoodError):
                status = os.stat(path)
                stamp = status.st_mtime_ns, status.st_size
                fresh = unhurried_at is not None and 0 <= unhurried_at - status.st_mtime < _REWRITE
                if S_ISREG(status.st_mode) and stamp != self._stamps.get(path) and not fresh:
                    text = _end_of(path, status.st_size)
                    self._stamps[path] = stamp
                    self.aside = sidecar.parse(text, self._session, self.aside)
        return self.aside != old


def _end_of(path: str, size: int) -> str:
    with open(path, "rb") as file:
        file.seek(max(0, size - _WINDOW))
        return file.read(_WINDOW).decode("utf-8-sig", "replace").replace("\r\n", "\n")
