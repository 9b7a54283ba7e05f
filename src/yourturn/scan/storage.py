"""The interface to a profile's conversations, whether in transcripts, documents or a database."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Set
from typing import Protocol

from yourturn.notices import describe_error, log_failure
from yourturn.providers.contract import D, Evidence
from yourturn.scan.events import Watch
from yourturn.scan.unrecognized import RejectedRecords, Symptom
from yourturn.terms import Instant

RECENT_SECONDS = 12 * 3600  # A session that is not live stays listed for this long.
COARSE_TIME = 2.0  # Seconds. No file system keeps coarser modification times.

_SEE_LOGS = "; `yourturn logs` has the details"


def why_unreadable(error: OSError) -> str:
    """Describes the error, or returns an empty string if the path is merely absent."""
    absent = isinstance(error, FileNotFoundError | NotADirectoryError)
    return "" if absent else error.strerror or type(error).__name__


def status_of(path: str) -> os.stat_result | None:
    """Returns None if the path is absent. Other errors are raised, as the file may still exist."""
    try:
        return os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def may_change_unseen(modified_at: float, now: float) -> bool:
    """Whether another write could still leave the modification time as it is."""
    return abs(now - modified_at) < COARSE_TIME


def report_internal_error(what: str, error: Exception) -> str:
    log_failure(f"Reading {what}", error)
    return describe_error(error) + _SEE_LOGS


def cure_for(fault: str) -> str:
    if fault.endswith(_SEE_LOGS):
        return "The fault is yourturn's own. Upgrade it, and if that does not help, report the log."
    return "Check that it is there, and yours."


class Storage(Protocol[D]):
    """Methods note what may have changed; `read` then reads it."""

    path: str
    watches: list[Watch]
    errors: dict[str, Exception]  # The sessions on which our own code failed.
    # Updates on what is not understood, by path or session. The profile pops them as it reads them.
    unrecognized: dict[str, RejectedRecords | Symptom | None]

    @property
    def faults(self) -> Mapping[str, str]:
        """The reason for each path that cannot be read."""

    @property
    def followed(self) -> Set[str]:
        """The sessions for which there is evidence."""

    @property
    def is_behind(self) -> bool:
        """Whether some of what was there at the start has not been read yet."""

    @property
    def deadline(self) -> float:
        """When `read` next has something to do, by the steady clock."""

    def rescan(self, now: Instant) -> None: ...

    def hint(self, path: str, now: Instant) -> None: ...

    def poll(self, live: Collection[str], now: Instant, *, everywhere: bool) -> None: ...

    def find_session(self, session: str, now: Instant) -> None:
        """Follows a session at once, however old it is."""

    def keep(self, sessions: Set[str], now: Instant) -> None:
        """Keeps following `sessions`, however old they are or become."""

    def reread(self, session: str) -> None: ...

    def check_liveness(self, sessions: Collection[str], now: Instant) -> set[str]:
        """Looks for what no event announces, and returns the sessions that it changed."""

    def read(self, now: Instant) -> set[str]:
        """Returns the sessions whose evidence may have changed."""

    def evidence(self, session: str) -> Evidence[D] | None: ...

    def forget(self, session: str) -> None:
        """Stops following a session until it changes again."""
