"""Holds the monitor's state folder, and makes it again if it is deleted."""

from __future__ import annotations

import contextlib
from math import inf

from yourturn.monitor.tick import Tick
from yourturn.notices import Notices
from yourturn.paths import Paths
from yourturn.scan.events import Watch
from yourturn.state import inbox, log, release
from yourturn.state.instance import Lock
from yourturn.state.ledger import Ledger
from yourturn.state.snapshot import Publisher
from yourturn.system import clock, desktops

_DELETION_GRACE = 0.1  # Seconds for which `rm -r` is left to finish.
# Seconds before writing the snapshot again, after a reader on Windows blocked it.
_RETRY_DELAY = 0.5


class StateFolder(contextlib.ExitStack):
    """The lock, log, snapshot and ledger. Opening fails if another monitor has the lock."""

    def __init__(self, paths: Paths, notices: Notices) -> None:
        super().__init__()
        self._retake_at = self._retry_at = inf
        self.watches = [Watch(str(paths.inbox), inbox.SUFFIX), Watch(str(paths.lock))]
        self._paths, self._notices = paths, notices
        self._lock = self.enter_context(contextlib.closing(Lock(paths, notices)))
        self._lock.take()
        self.enter_context(log.writing(paths.log))
        self._publisher = Publisher(paths.snapshot, release.current(), desktops.current())
        self._publisher.announce()
        self.callback(self._publisher.withdraw)
        self.ledger = self.enter_context(contextlib.closing(Ledger(paths.ledger, notices)))
        self._has_failed = self._is_published = False
        self._latest: Tick | None = None

    @property
    def deadline(self) -> float:
        return min(self._retake_at, self._retry_at)

    def keep(self, now: float) -> None:
        if self._retake_at == inf and self._lock.is_lost:
            self._retake_at = now + _DELETION_GRACE
        elif self._retake_at == inf:
            self.ledger.restore()
        elif now >= self._retake_at:
            self._retake_at = inf
            self._lock.take()
            self.ledger.restore()
            self._publisher.announce()
            self._is_published = False
        if self._latest and not self._is_published:
            self.publish(self._latest)

    def forget_earlier_lists(self) -> None:
        """Rewrites the snapshot, whose old lines may hold text that new settings forbid."""
        self._publisher.start_over()

    def publish(self, tick: Tick) -> None:
        self._latest, self._is_published, self._retry_at = tick, False, inf
        try:
            if tick.is_ready and self._retake_at == inf:
                adjustment = tick.outcome.memory.adjustment or 0.0
                self._publisher.publish(tick.snapshot, tick.views, adjustment)
                self._is_published = True
        except OSError as error:
            if isinstance(error, PermissionError) and error.filename2:  # A reader has it open.
                # Without a retry, `status` would trust the old snapshot.
                self._retry_at = clock.steady() + _RETRY_DELAY
            # Posting a notice would change the snapshot, and so ask for another write.
            elif not self._has_failed:
                self._has_failed = True
                message = f"Cannot write {self._paths.snapshot} ({error.strerror})."
                self._notices.say(f"{message} `status` will look for itself.")
