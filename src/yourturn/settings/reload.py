"""Follows the settings file while the monitor runs."""

from __future__ import annotations

import os
from collections.abc import Set
from math import inf
from pathlib import Path

from yourturn.notices import Notices
from yourturn.settings import Settings
from yourturn.settings.fallback import load_with_fallback
from yourturn.structs import replace
from yourturn.terms import Notice, Severity, Topic

# Seconds before a change is read.
_DEBOUNCE = 0.2  # An editor writes a file in several steps.
# `git stash` or `stow -R` removes the file briefly, and a missing or empty one means the defaults.
MISSING_FILE_DELAY = 10.0
_GONE = "gone"  # The subject of the notice that the file has gone.
_GONE_SHOWN = 3600.0  # Seconds. The notice expires, as the file may have been deleted on purpose.


class SettingsFile:
    """The current settings, reloaded when the file changes. Times are by the steady clock.

    `providers` are the names seen so far, if they are known.
    """

    def __init__(self, path: Path, notices: Notices, providers: Set[str] | None = None) -> None:
        self.path, self._notices, self._providers = path, notices, providers
        self._seen, self.deadline = self._stamp(), inf
        self._last_good: Settings | None = None
        self._mistake = ""
        self.settings = self._read()
        self._was_there = self._is_there()

    def reload(self, now: float) -> bool:
        """Returns whether there are new settings."""
        if (stamp := self._stamp()) != self._seen:
            self._seen, self.deadline = (
                stamp,
                now + (_DEBOUNCE if stamp and stamp[2] else MISSING_FILE_DELAY),
            )
        if now < self.deadline:
            return False
        old, self.settings, self.deadline = self.settings, self._read(), inf
        was_there, self._was_there = self._was_there, self._is_there()
        if self._was_there:
            self._notices.clear(Topic.SETTINGS, _GONE)
        elif was_there:
            self._report_gone(old)
        return self.settings != old

    def have_seen(self, providers: Set[str], now: float) -> None:
        """Reloads a wrong file when a new provider is seen, since a rule may have named it."""
        if providers != self._providers and self._mistake and self.deadline == inf:
            self.deadline = now
        self._providers = providers

    def _read(self) -> Settings:
        found = load_with_fallback(self.path, self._providers)
        settings, message = found.settings, found.message
        if found.is_whole:
            # A missing file does not replace the last good settings, as it may return with a
            # mistake.
            if self._has_content() or not self._last_good:
                self._last_good = settings
        elif good := self._last_good:
            phone = replace(good.phone, details=good.phone.details and settings.phone.details)
            settings = replace(good, phone=phone, draft=settings)
            message += " The last good settings stay in force."
        else:
            message += " The defaults apply in its place."
        self._report(message)
        return settings

    def _report(self, mistake: str) -> None:
        if mistake != self._mistake:  # Another mistake is announced anew.
            self._mistake = mistake
            is_fixed = not mistake and self._has_content()
            self._notices.clear(Topic.SETTINGS, say="The settings are good again." * is_fixed)
            if mistake:
                cure = "`yourturn config` opens the file."
                self._notices.post(Notice(Topic.SETTINGS, Severity.ERROR, mistake, cure))

    def _report_gone(self, old: Settings) -> None:
        cause = f"{self.path} is gone or empty, so the defaults apply."
        if not old.restricts:
            self._notices.say(cause)
            return
        cause = f"Previews and alerts that your settings held back are shown again. {cause}"
        cure = "Put it back, unless you meant that."
        self._notices.post(Notice(Topic.SETTINGS, Severity.ERROR, cause, cure, _GONE, _GONE_SHOWN))

    def _is_there(self) -> bool:
        """A broken link counts as there, because it is a mistake and does not mean the defaults."""
        return self._has_content() or bool(self._mistake)

    def _has_content(self) -> bool:
        return bool((stamp := self._stamp()) and stamp[2])

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            status = os.stat(self.path)
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size
