"""Runs the scanner's slow file system work on its own thread, so that nothing waits for it."""

from __future__ import annotations

import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterator
from itertools import islice
from typing import NamedTuple

_URGENT_STEPS = 32  # An urgent job runs this many steps for each step of another job.


class _Job(NamedTuple):
    steps: Iterator[None]
    share: int


class Walker:
    """Runs jobs in turns. A job is a generator that yields after each small step.

    Until `start` is called, jobs run only in `finish`, which suits a single scan or a fake clock.
    """

    def __init__(self) -> None:
        self.has_results = False  # The caller clears this before it takes the results.
        self.errors: deque[Exception] = deque()
        self._wake: Callable[[], object] = lambda: None
        self._jobs: OrderedDict[Hashable, _Job] = OrderedDict()
        self._repeats: dict[Hashable, _Job] = {}
        self._changed = threading.Condition()
        self._started = self._closed = False

    def submit(self, name: Hashable, steps: Iterator[None], *, urgent: bool = False) -> None:
        """Queues a job. One that is submitted again while under way is repeated only once."""
        with self._changed:
            queue = self._repeats if name in self._jobs else self._jobs
            queue[name] = _Job(steps, _URGENT_STEPS if urgent else 1)
            # Without a thread, this makes the scanner call `finish` soon.
            self.has_results |= not self._started
            self._changed.notify()

    def notify(self) -> None:
        """Wakes the scanner. A job calls this when it has results."""
        self.has_results = True
        self._wake()

    def start(self, wake: Callable[[], object]) -> None:
        self._wake, self._started = wake, True
        threading.Thread(target=self._work, name="walker", daemon=True).start()

    def finish(self) -> None:
        while self._jobs and not self._started:
            self.run_step()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def run_step(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._closed)
            if self._closed:
                return
            name, job = next(iter(self._jobs.items()))
            self._jobs.move_to_end(name)
            share = _URGENT_STEPS if len(self._jobs) == 1 else job.share
        try:
            if len(list(islice(job.steps, share))) == share:
                return
        except Exception as error:
            self.errors.append(error)
            self.notify()
        with self._changed:
            del self._jobs[name]
            if repeat := self._repeats.pop(name, None):
                self._jobs[name] = repeat

    def _work(self) -> None:
        while not self._closed:
            self.run_step()
