"""Reads the titles of agents' terminals, off the event loop, since each reading asks a terminal."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Mapping, Set
from concurrent import futures
from concurrent.futures import Future
from math import inf
from typing import TYPE_CHECKING

from yourturn.providers.titles import TitleReading
from yourturn.terms import Instant

if TYPE_CHECKING:
    from yourturn.jump.system import ProcessInfo

# These times are in seconds.
_TIMEOUT = 0.3  # An alert waits this long for a fresh reading.
_UNREADABLE_RETRY_DELAY = 30.0  # The pause before a terminal with no title is asked again.
_MAX_PAUSE = 2.0
_PAUSE_FACTOR = 20  # A terminal that is slow to ask is asked less often.

ReadTitles = Callable[[Set[int]], Mapping[int, str]]


class TerminalTitles:
    """Reads the title of each process's terminal. One that does not answer is left out."""

    def __init__(self) -> None:
        self._procs: dict[int, ProcessInfo | None] = {}

    def __call__(self, pids: Set[int]) -> Mapping[int, str]:
        # These take long to import, and most commands never need them.
        from yourturn.jump.route import title_of
        from yourturn.jump.system import CachedSystem

        system, known = CachedSystem(), self._procs
        procs = self._procs = {pid: known.get(pid) or system.process_info(pid) for pid in pids}
        titles = {pid: title_of(proc, system) for pid, proc in procs.items() if proc}
        return {pid: title for pid, title in titles.items() if title is not None}


class TitleReader:
    """Reads titles in rounds: on a thread with `wake`, and otherwise at once.

    Deadlines are by the steady clock.
    """

    def __init__(self, read: ReadTitles, wake: Callable[[], None] | None) -> None:
        self._read, self._wake = read, wake
        self._read_at: dict[int, float] = {}
        self._unreadable: set[int] = set()
        self._pause = 0.0
        self._round: tuple[Set[int], Instant, Future[Mapping[int, str]]] | None = None

    def due_at(self, intervals: Mapping[int, float]) -> float:
        """Returns when a round is due. `intervals` has the seconds between readings, by pid."""
        if self._round:
            return -inf if self._round[2].done() else inf
        times = (self._due_at(pid, max(each, self._pause)) for pid, each in intervals.items())
        return min(times, default=inf)

    def begin(self, pids: Collection[int], now: Instant, *, urgent: bool = False) -> None:
        """Starts one round for all `pids`, as a multiplexer answers for all its panes at once."""
        if urgent and self._round:
            self._wait()
        if self._round and not (urgent and self._round[2].done()):
            return
        asked = {pid for pid in pids if self._due_at(pid, 0) <= now.steady}
        self._read_at = {
            p: at for p, at in self._read_at.items() if at > now.steady - _UNREADABLE_RETRY_DELAY
        }
        self._unreadable &= self._read_at.keys()
        if not asked:
            return
        future: Future[Mapping[int, str]] = Future()
        self._round = asked, now, future
        if not self._wake:
            self._run(asked, future)
            return
        threading.Thread(target=self._run, args=(asked, future), daemon=True).start()
        if urgent:
            self._wait()

    def result(self) -> tuple[Set[int], dict[int, TitleReading]] | None:
        """Returns the pids that were asked for and their titles, once a round has finished."""
        if not self._round or not self._round[2].done():
            return None
        (asked, began, future), self._round = self._round, None
        self._read_at |= dict.fromkeys(asked, began.steady)
        titles = future.result()
        self._unreadable = (self._unreadable - asked) | {p for p in titles if not titles[p]}
        return asked, {pid: TitleReading(text, began.wall) for pid, text in titles.items()}

    def _due_at(self, pid: int, interval: float) -> float:
        return self._read_at.get(pid, -inf) + (
            _UNREADABLE_RETRY_DELAY if pid in self._unreadable else interval
        )

    def _wait(self) -> None:
        if self._round:
            futures.wait([self._round[2]], _TIMEOUT)

    def _run(self, pids: Set[int], future: Future[Mapping[int, str]]) -> None:
        try:
            began, titles = time.monotonic(), self._read(pids)
            self._pause = min(_MAX_PAUSE, _PAUSE_FACTOR * (time.monotonic() - began))
            future.set_result(titles)
        except Exception as error:
            future.set_exception(error)
        if self._wake:
            self._wake()
