"""Keeps the file watches in step with what is looked at, and passes their hints on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import PurePath

from yourturn.monitor.sight import Sight
from yourturn.notices import Notices
from yourturn.scan.events import Folder, Hint, system_watcher
from yourturn.scan.scanner import Root, Scanner


class Hints:
    """`own` are the monitor's own folders, in which a change only wakes it."""

    def __init__(self, own: Sequence[Folder], notices: Notices, wake: Callable[[], None]) -> None:
        self.waiting: set[Hint] = set()
        self.watcher = system_watcher(self._receive)
        self._own, self._notices, self._wake = own, notices, wake
        self._roots: Sequence[Root] | None = None

    def deliver(self, sight: Sight, roots: Sequence[Root], now: float, *, poll: bool) -> None:
        hints, self.waiting = self.waiting, set()
        paths = {hint.path for hint in hints if not hint.whole}
        wholes = [hint.path for hint in hints if hint.whole]
        if renew := bool(wholes or roots != self._roots):  # A new link may have made two roots one.
            self._roots = roots
            paths |= {profile.tree.top for profile in sight.scanner.set_roots(roots, now)}
            folders = [*sight.scanner.folders(), *self._own]
            folders += [folder for source in sight.sources for folder in source.folders()]
            self.watcher.watch(folders)  # Watch first, then look.
            paths |= {f.path for f in folders if any(map(PurePath(f.path).is_relative_to, wholes))}
        sight.scanner.notice(paths, now)
        sight.polling = poll or not self.watcher.reliable
        for source in sight.sources:
            source.notice(None if renew or sight.polling else paths, now)
        self._report(sight.scanner)

    def _receive(self, hint: Hint) -> None:
        self.waiting.add(hint)
        self._wake()

    def _report(self, scanner: Scanner) -> None:
        if fault := self.watcher.fault:
            self._notices.post("events", f"File events are incomplete ({fault}). Polling as well.")
        for profile in scanner.profiles.values():
            top, error = profile.tree.top, profile.tree.error
            if error:
                self._notices.post(top, f"Cannot read {top}: {error.strerror}.")
            else:
                self._notices.clear(top)
