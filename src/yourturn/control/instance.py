"""One monitor for each state folder. The system frees the lock however its holder ends."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from yourturn.control.files import make_private
from yourturn.errors import Refusal
from yourturn.notices import Notices
from yourturn.paths import Paths

_PROBE = 0.05  # Seconds; long enough to outlast another command's probe.


@contextmanager
def sole_monitor(paths: Paths, notices: Notices) -> Iterator[None]:
    lock = FileLock(paths.lock)
    try:
        make_private(paths.state)
        lock.acquire(timeout=4 * _PROBE, poll_interval=_PROBE / 5)
        make_private(paths.inbox)
    except Timeout:
        raise Refusal(
            "a monitor is already running. `yourturn status` shows what it sees, and "
            "`yourturn stop` ends it."
        ) from None
    except OSError as error:
        notices.post(
            "state",
            f"Cannot use {paths.state} ({error.strerror}). Alerts work, but `ack`, `snooze`, "
            "`mute` and `stop` cannot reach this monitor.",
        )
    try:
        yield
    finally:
        lock.release()


def is_running(paths: Paths) -> bool:
    if not paths.state.is_dir():
        return False
    try:
        with FileLock(paths.lock).acquire(timeout=_PROBE, poll_interval=_PROBE / 5):
            return False
    except Timeout:
        return True
    except OSError as error:
        raise Refusal(f"cannot use {paths.lock}: {error.strerror}") from None
