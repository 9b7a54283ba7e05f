"""The wall clock, a steady clock that cannot be set, and the time zone."""

import os
import sys
import time

from yourturn.terms import Instant

_TOLERANCE = 0.1  # Seconds of drift between the clocks that do not count as setting one.


def _uptime() -> float:
    """Returns a time that, unlike `time.monotonic` on Linux and macOS, counts system sleep."""
    if sys.platform == "win32":
        return time.monotonic()
    else:  # noqa: RET505 - type checkers skip only a branch.
        return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class _Clock:
    def __init__(self) -> None:
        self.origin, self._adjustment = time.time() - _uptime(), 0.0

    def now(self) -> Instant:
        # The uptime is read twice, since the process may be suspended between any two readings.
        before, wall, after = _uptime(), time.time(), _uptime()
        least, most = wall - after - self.origin, wall - before - self.origin
        if not least - _TOLERANCE <= self._adjustment <= most + _TOLERANCE:
            self._adjustment = most
        return Instant(wall, self._adjustment)


_clock = _Clock()
now = _clock.now


def booted_at(adjustment: float) -> float:
    """When the uptime began, by the wall clock as it was with that `adjustment`.

    Processes find the same date, unless the wall clock was set between their readings.
    """
    return _clock.origin + adjustment


def steady() -> float:
    return now().steady


_zone: object = None


def follow_time_zone() -> None:
    """Reloads the time zone. The C library reads it only once, and the monitor runs for days."""
    global _zone
    if sys.platform == "win32":
        import ctypes

        ctypes.cdll.ucrtbase._tzset()
    else:
        name = os.environ.get("TZ")
        try:
            status = os.stat("/etc/localtime" if name is None else name.lstrip(":"))
        except OSError:
            return  # TZ names a zone, and the person has asked for that one.
        if (stamp := (status.st_ino, status.st_mtime_ns)) != _zone:
            _zone = stamp
            # glibc is sure to read the file again only after it has used a zone that has no file.
            os.environ["TZ"] = "UTC0"
            time.tzset()
            if name is None:
                del os.environ["TZ"]
            else:
                os.environ["TZ"] = name
            time.tzset()
