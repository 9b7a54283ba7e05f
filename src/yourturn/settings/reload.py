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
MISSING_FILE_DELAY = (
    10.0  # `git stash` or `stow -R` takes it away, and no file or an empty one means the defaults.
)
_GONE = "gone"  # The subject of the notice that says so.
_GONE_SHOWN = 3600.0  # Seconds. The file may have been deleted on purpose.


class SettingsFile:
    """`providers` are those that have been seen, if known. Times are by the steady clock."""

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
        """A rule that named an unknown provider is right once that has been reported."""
        if providers != self._providers and self._mistake and self.deadline == inf:
            self.deadline = now
        self._providers = providers

    def _read(self) -> Settings:
        found = load_with_fallback(self.path, self._providers)
        settings, message = found.settings, found.message
        if found.is_whole:
            # The defaults never take the place of a good file, which may yet come back wrong.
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
        """A link that leads nowhere counts, as it is a mistake and does not bring the defaults."""
        return self._has_content() or bool(self._mistake)

    def _has_content(self) -> bool:
        return bool((stamp := self._stamp()) and stamp[2])

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            status = os.stat(self.path)
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size
