"""The wall clock that the agents and the monitor share, and that can be set."""

from __future__ import annotations

import time
from math import inf
from pathlib import Path

_TOLERANCE = 0.002  # Seconds.


def library() -> Path | None:
    places = ("lib*/faketime", "lib/*/faketime")
    found = (path for place in places for path in Path("/usr").glob(f"{place}/libfaketimeMT.so.1"))
    return next(found, None)


class Clock:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._eras = [(-inf, 0)]  # From when, and how far ahead of the real time.
        self.jump(0)
        self.env = {
            "LD_PRELOAD": str(library()),
            "FAKETIME_TIMESTAMP_FILE": str(file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",  # It makes every timed wait spin.
            "NO_FAKE_STAT": "1",
        }

    def __call__(self) -> float:
        return time.time() + self._eras[-1][1]

    def jump(self, seconds: int) -> None:
        offset = self._eras[-1][1] + seconds
        self._eras.append((time.time(), offset))
        draft = self._file.with_suffix(".draft")
        draft.write_text(f"{offset:+}\n")
        draft.replace(self._file)

    def real(self, wall_time: float, by: float) -> float:
        """The last moment up to `by` at which the clock can have read `wall_time`."""
        return next(
            wall_time - offset
            for start, offset in reversed(self._eras)
            if start - _TOLERANCE <= wall_time - offset <= by + _TOLERANCE
        )
