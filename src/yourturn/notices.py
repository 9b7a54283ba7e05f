"""Tracks what is wrong right now and when to announce it, and stops failures from spreading."""

from __future__ import annotations

import contextlib
import itertools
import logging
import os
import time
import traceback
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from math import inf
from typing import NamedTuple

from yourturn.terms import Notice, Severity, Topic

log = logging.getLogger("yourturn")
log.propagate = False
log.addHandler(logging.NullHandler())

# These times are in seconds.
_RESTART_DELAYS = (0.1, 1.0, 5.0, 30.0)  # A failed task waits this long to restart.
# A notice must last this long before it is announced.
_ANNOUNCE_DELAYS = {Severity.INFO: inf, Severity.WARNING: 20.0, Severity.ERROR: 0.0}
ONE_OFF_DURATION = 60.0  # A fault is shown this long if no later success would clear it.
# A fault that has come and gone this often within an hour must last before it is announced again.
_FLAP_COUNT, _FLAP_WINDOW, _FLAPPING_DELAY = 3, 3600.0, 40.0
_MAX_REMEMBERED = 100


class _Posted(NamedTuple):
    notice: Notice
    since: float
    expires_at: float
    announcement: int = 0  # The announcement's number, or 0 until it is announced.


class Notices:
    """The current notices. `on_message` is given each new message, for the terminal.

    Whoever started the monitor at login reads no terminal. So a notice that may cost an alert is
    also *announced*: the desktop shows it for as long as it stands, and again if it returns.
    """

    def __init__(
        self,
        on_message: Callable[[str], None] = lambda message: None,
        changed: Callable[[], None] = lambda: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._on_message, self._changed, self._clock = on_message, changed, clock
        self._posted: dict[tuple[Topic, str], _Posted] = {}
        self._numbers = itertools.count(1)
        self._history: deque[tuple[float, Notice]] = deque(maxlen=_MAX_REMEMBERED)

    @property
    def current(self) -> tuple[Notice, ...]:
        return tuple(each.notice for each in self._posted.values())

    @property
    def announced(self) -> dict[int, Notice]:
        """The announced notices, each under a number that is never reused."""
        return {p.announcement: p.notice for p in self._posted.values() if p.announcement}

    def say(self, message: str) -> None:
        """Reports something that is already over, and so needs no notice."""
        log.info(message)
        self._on_message(message)

    def post(self, notice: Notice) -> None:
        """Posts a notice, replacing any with the same topic and subject."""
        now, old = self._clock(), self._posted.get(key := (notice.topic, notice.subject))
        posted = _Posted(notice, now, now + (notice.expires_after or inf))
        if old and Severity.INFO not in (old.notice.severity, notice.severity):
            # It is the same fault with a new message, so it is not announced again.
            posted = old._replace(notice=notice, expires_at=posted.expires_at)
        self._posted[key] = posted
        if not old or old.notice != notice:
            log.warning(notice.message)
            self._on_message(notice.message)
            self._changed()

    def clear(self, topic: Topic, subject: str = "", *, say: str = "") -> None:
        """Removes a notice. The message `say` is shown only if there was one to remove."""
        if old := self._posted.pop((topic, subject), None):
            log.info("No longer so: %s", old.notice.cause)
            self._changed()
            if say:
                self._on_message(say)

    def update(self) -> float:
        """Expires and announces what is due. Returns the seconds until it must be called again."""
        now, deadline = self._clock(), inf
        for key, posted in list(self._posted.items()):
            announce_at = inf if posted.announcement else posted.since + self._delay(posted)
            if posted.expires_at <= now:
                self.clear(*key)
            elif announce_at <= now:
                self._posted[key] = posted._replace(announcement=next(self._numbers))
                self._history.append((now, posted.notice))
                self._changed()
            deadline = min(deadline, *(t for t in (posted.expires_at, announce_at, inf) if t > now))
        return deadline - now

    def _delay(self, posted: _Posted) -> float:
        recent = (notice for at, notice in self._history if at > posted.since - _FLAP_WINDOW)
        is_flapping = sum(notice == posted.notice for notice in recent) >= _FLAP_COUNT
        return _FLAPPING_DELAY if is_flapping else _ANNOUNCE_DELAYS[posted.notice.severity]

    def failed(
        self, what: str, error: BaseException, *, lasts: float | None = ONE_OFF_DURATION
    ) -> None:
        """Reports an exception in our own code. `what` begins a sentence.

        If `lasts` is None, the caller calls `recovered` after its next success.
        """
        cause, cure = (
            f"{what} failed ({describe_error(error)}).",
            "`yourturn logs` has the details.",
        )
        notice = Notice(Topic.BUG, Severity.ERROR, cause, cure, what, lasts)
        if notice not in self.current:
            log_failure(what, error)
        self.post(notice)

    def recovered(self, what: str) -> None:
        self.clear(Topic.BUG, what)

    @contextlib.contextmanager
    def guard(self, what: str) -> Iterator[None]:
        """Catches any exception inside, and posts a notice that lasts until the next success."""
        try:
            yield
        except Exception as error:
            self.failed(what, error, lasts=None)
        else:
            self.recovered(what)

    async def supervise(self, what: str, work: Callable[[], Awaitable[None]]) -> None:
        """Does `work` until it returns, and again after each failure."""
        import asyncio

        loop, failures = asyncio.get_running_loop(), 0
        try:
            while True:
                recovery = failures and loop.call_later(_RESTART_DELAYS[-1], self.recovered, what)
                try:
                    return await work()
                except Exception as error:
                    self.failed(what, error, lasts=None)
                finally:
                    if recovery:
                        recovery.cancel()
                await asyncio.sleep(_RESTART_DELAYS[min(failures, len(_RESTART_DELAYS) - 1)])
                failures += 1
        finally:
            self.recovered(what)  # Work that is over, or no longer wanted, is not failing.


def describe_error(error: BaseException) -> str:
    """Returns the error's type and place. Its text may quote a conversation, so it is left out."""
    places = [
        f" in {os.path.basename(frame.f_code.co_filename)}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    return type(error).__name__ + "".join(places[-1:])


def log_failure(what: str, error: BaseException) -> None:
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    log.error("%s failed with %s:\n%s", what, type(error).__name__, frames)
