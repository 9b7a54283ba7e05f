"""Does the scanner's slow looking on a thread of its own, so that nothing has to wait for it."""

from __future__ import annotations

import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterator
from itertools import islice
from typing import NamedTuple

_URGENT_STEPS = 32  # For each step of a job that is not urgent.


class _Job(NamedTuple):
    steps: Iterator[None]
    share: int


class Walker:
    """A job is a generator that yields after each small step, and all jobs take turns.

    Until it is started, jobs wait for `finish`. That suits a single look, and a made-up clock.
    """

    def __init__(self) -> None:
        self.has_results = False  # Whoever takes them clears this first.
        self.errors: deque[Exception] = deque()
        self._wake: Callable[[], object] = lambda: None
        self._jobs: OrderedDict[Hashable, _Job] = OrderedDict()
        self._repeats: dict[Hashable, _Job] = {}
        self._changed = threading.Condition()
        self._started = self._closed = False

    def submit(self, name: Hashable, steps: Iterator[None], *, urgent: bool = False) -> None:
        """However often a job is asked for while it is under way, it is done only once more."""
        with self._changed:
            queue = self._repeats if name in self._jobs else self._jobs
            queue[name] = _Job(steps, _URGENT_STEPS if urgent else 1)
            self.has_results |= not self._started  # So that `finish` is called soon.
            self._changed.notify()

    def notify(self) -> None:
        """For a job that has left news."""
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
