"""Keeps the file watches in step with the scanner, and passes their hints on."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence

from yourturn.notices import Notices
from yourturn.scan.scanner import Folder, Root, Scanner
from yourturn.scan.watcher import Hint, Watcher


class Hints:
    """`wake` is called from other threads. `own` are folders in which a change only wakes."""

    def __init__(
        self, scanner: Scanner, own: Sequence[Folder], notices: Notices, wake: Callable[[], object]
    ) -> None:
        self._scanner, self._own, self._notices, self._wake = scanner, own, notices, wake
        self._queue: deque[Hint] = deque()
        self._watcher = Watcher(self._receive)
        self._watched: list[Folder] = []
        self._roots: Sequence[Root] = ()

    @property
    def unreliable(self) -> bool:
        return self._watcher.unreliable

    @property
    def outdated(self) -> bool:
        return self._folders() != self._watched

    def close(self) -> None:
        self._watcher.close()

    def deliver(self, roots: Sequence[Root], now: float) -> None:
        hints = {self._queue.popleft() for _ in range(len(self._queue))}
        paths = {hint.path for hint in hints if not hint.renew}
        renew = [hint.path for hint in hints if hint.renew]
        if renew or roots != self._roots:  # Two roots may have become one, by a link.
            self._roots = roots
            paths |= {profile.tree.top for profile in self._scanner.set_roots(roots, now)}
        if renew or self.outdated:
            self._watched = self._folders()
            paths |= self._watcher.watch(self._watched, renew)  # Watch first, then look.
        self._scanner.notice(paths, now)
        self._report()

    def _folders(self) -> list[Folder]:
        return [*self._scanner.folders(), *self._own]

    def _receive(self, hint: Hint) -> None:
        self._queue.append(hint)
        self._wake()

    def _report(self) -> None:
        if self._watcher.fault:
            self._notices.post(
                "events", f"File events are incomplete ({self._watcher.fault}). Polling as well."
            )
        for profile in self._scanner.profiles.values():
            top, error = profile.tree.top, profile.tree.error
            if error:
                self._notices.post(top, f"Cannot read {top}: {error.strerror}.")
            else:
                self._notices.clear(top)
