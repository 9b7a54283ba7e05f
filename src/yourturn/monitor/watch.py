"""Keeps a sight fed: with the current settings, the folders that they name, and file events."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from yourturn.monitor.hints import Hints
from yourturn.monitor.reload import SettingsFile
from yourturn.monitor.sight import Sight
from yourturn.notices import Notices
from yourturn.scan.events import Folder
from yourturn.scan.scanner import Root, Scanner, find_roots
from yourturn.settings import Settings

FindRoots = Callable[[Settings], Sequence[Root]]


def roots_of_user(settings: Settings) -> Sequence[Root]:
    return find_roots(os.environ, settings.folders)


class Watch:
    """Make a `Sight` of its `scanner`, `start` with that, and `update` whenever it `is_stirred`."""

    _sight: Sight

    def __init__(
        self,
        file: SettingsFile,
        notices: Notices,
        wake: Callable[[], None],
        find: FindRoots = roots_of_user,
        own: Sequence[Folder] = (),
    ) -> None:
        self.file, self._find = file, find
        # The settings may be a link into a dotfiles repository.
        names = {str(file.path), os.path.realpath(file.path)}
        self._hints = Hints([*(Folder(*os.path.split(n)) for n in names), *own], notices, wake)
        self.scanner = Scanner(self._hints.watcher.enter)
        self._roots: Sequence[Root] = ()

    async def start(self, sight: Sight) -> None:
        self._sight = sight
        self._configure()
        for source in sight.sources:
            await source.start()

    def is_stirred(self, now: float) -> bool:
        return bool(self._hints.waiting) or self._sight.polling or now >= self.file.deadline

    def update(self, now: float) -> bool:
        """Returns whether the settings changed."""
        self._deliver(now)  # First, as the settings' folder may be new and not yet watched.
        if changed := self.file.reload(now):
            self._configure()
            self._deliver(now)
        return changed

    async def close(self) -> None:
        self._hints.watcher.close()
        for source in self._sight.sources:
            await source.close()

    def _configure(self) -> None:
        self._roots = self._find(self.file.settings)
        for source in self._sight.sources:
            source.configure(self.file.settings, self._roots)

    def _deliver(self, now: float) -> None:
        self._hints.deliver(self._sight, self._roots, now, poll=self.file.settings.watch.poll)
