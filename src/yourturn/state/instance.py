"""The lock that allows only one monitor for each state folder.

The lock is SQLite's, on an empty database: it is the same on every system, needs no room on the
disk, and is freed however its holder ends.
"""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from yourturn.errors import UserError
from yourturn.notices import Notices
from yourturn.paths import Paths
from yourturn.system.files import make_private
from yourturn.terms import Notice, Severity, Topic

_PROBE_TIMEOUT = 0.05  # Seconds. This is long enough to outlast another command's probe.


class Lock:
    def __init__(self, paths: Paths, notices: Notices) -> None:
        self._paths, self._notices = paths, notices
        self._held = ExitStack()
        self._identity: int | None = None

    @property
    def is_lost(self) -> bool:
        """Whether the lock must be taken again, since one on a deleted file keeps nobody out.

        A lock on a file that we merely may not see still holds.
        """
        try:
            os.stat(self._paths.inbox)
            return os.stat(self._paths.lock).st_ino != self._identity
        except OSError as error:
            return not (isinstance(error, PermissionError) and self._identity is not None)

    def take(self) -> None:
        had_it = self._identity is not None
        self.close()
        try:
            make_private(self._paths.state)
            if not self._held.enter_context(_locking(self._paths, 4 * _PROBE_TIMEOUT)):
                raise UserError(
                    "a monitor is already running. `yourturn status` shows what it sees, and "
                    "`yourturn stop` ends it."
                )
            prepare(self._paths)
            self._identity = os.stat(self._paths.lock).st_ino
        except (OSError, sqlite3.Error) as error:
            cause = (
                f"Cannot use {self._paths.state} ({getattr(error, 'strerror', error)}). Alerts "
                "work, but `ack`, `snooze`, `mute` and `stop` cannot reach this monitor."
            )
            cure = "Make room there, or mend its permissions."
            self._notices.post(Notice(Topic.STATE_FOLDER, Severity.INFO, cause, cure))
        else:
            self._notices.clear(Topic.STATE_FOLDER, say=f"{self._paths.state} can be used again.")
            if had_it:
                self._notices.say(f"{self._paths.state} was deleted, and has been made again.")

    def close(self) -> None:
        self._held.close()
        self._identity = None


def prepare(paths: Paths) -> None:
    """Raises `OSError` unless a monitor could lock the folder and be sent commands there."""
    make_private(paths.state)
    make_private(paths.inbox)
    # SQLite silently opens a read-only file, and its lock then keeps nobody out.
    if any(path.exists() and not os.access(path, os.W_OK) for path in (paths.inbox, paths.lock)):
        raise OSError(errno.EROFS, "it is read-only")


def is_running(paths: Paths) -> bool:
    if not paths.state.is_dir():
        return False
    try:
        with _locking(paths, _PROBE_TIMEOUT) as locked:
            return not locked
    except sqlite3.Error as error:
        raise UserError(f"cannot use {paths.lock}: {error}") from None


def seems_running(paths: Paths) -> bool:
    """Like `is_running`, but creates no file, and returns False on any error."""
    with suppress(UserError, OSError):
        return paths.lock.exists() and is_running(paths)
    return False


@contextmanager
def _locking(paths: Paths, timeout: float) -> Iterator[bool]:
    with closing(sqlite3.connect(paths.lock, timeout=timeout, isolation_level=None)) as database:
        try:
            database.execute("PRAGMA journal_mode = OFF")
            database.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        yield database.in_transaction
