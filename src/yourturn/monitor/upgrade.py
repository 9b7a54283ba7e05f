"""Detects that yourturn has been upgraded, and restarts the monitor as the new release."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import metadata
from typing import NoReturn

import yourturn
from yourturn.notices import Notices, log
from yourturn.scan.events import Watch
from yourturn.system import programs
from yourturn.terms import Notice, Severity, Topic
from yourturn.text import plain

# Later releases must go on reading this variable, and must keep the module that the probe imports.
_HANDED_OVER_AT = "YOURTURN_HANDED_OVER_AT"
_PROBE = "import importlib.metadata as m, yourturn.cli.run; m.version('yourturn')"

# These times are in seconds.
# The delay before each probe. The last one repeats.
_PROBE_DELAYS = (1.0, 1.0, 2.0, 2.0, 4.0, 8.0, 15.0)
_TIMEOUT = 60.0
_INSTALL_GRACE = 5.0  # Files that are missing for less than this are just being installed.


class Installation:
    """Watches the package and its METADATA file, which even an editable install rewrites.

    RECORD would not do. pip writes it again after compiling, when the new release may be running.
    """

    def __init__(self) -> None:
        self.replaced_at: float | None = None
        found = metadata.distribution("yourturn")
        described = found.locate_file(f"yourturn-{found.version}.dist-info/METADATA")
        self.watches = [Watch(yourturn.__file__), Watch(str(described))]
        self._original = self._stamps()
        self._task: asyncio.Task[None] | None = None

    def check(self, notices: Notices, stop: Callable[[], None]) -> None:
        """Calls `stop` once a new installation is complete and can be imported."""
        if (not self._task or self._task.done()) and self._stamps() != self._original:
            self._task = asyncio.create_task(self._await_successor(notices, stop))

    def cancel(self) -> None:
        """Keeps the new release from starting, because the monitor has been told to stop."""
        self.replaced_at = None
        if self._task:
            self._task.cancel()

    async def _await_successor(self, notices: Notices, stop: Callable[[], None]) -> None:
        pauses = itertools.chain(_PROBE_DELAYS, itertools.repeat(_PROBE_DELAYS[-1]))
        report_at = time.monotonic() + _INSTALL_GRACE
        # A failed install restores the old files.
        while (stamps := self._stamps()) != self._original:
            await asyncio.sleep(next(pauses))
            probe = await programs.run_async([sys.executable, "-P", "-c", _PROBE], _TIMEOUT)
            if probe.code == 0 and stamps == self._stamps():
                log.info("The installation has been replaced.")
                self.replaced_at = time.time()
                stop()
                return
            if probe.code != 0 and time.monotonic() >= report_at:
                why = plain(probe.errors.strip().rpartition("\n")[2]) or "it does not answer"
                cause = f"yourturn has been removed or damaged while it runs ({why})."
                cure = f"Install it again, or end the monitor, which is process {os.getpid()}."
                notices.post(Notice(Topic.INSTALLATION, Severity.WARNING, cause, cure))
        notices.clear(Topic.INSTALLATION)

    def _stamps(self) -> list[tuple[int, int] | None]:
        return [_stamp(watch.path) for watch in self.watches]


def _stamp(path: str) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_mtime_ns
    return None


def hand_over(since: float) -> NoReturn:
    """Runs the same command again, with the same process id and output where the system can."""
    is_module = "-m" in sys.orig_argv[1:3]  # The `yourturn` script may be written last of all.
    words = sys.orig_argv[1:] if is_module else ["-P", "-m", "yourturn", *sys.argv[1:]]
    argv, environ = [sys.executable, *words], {**os.environ, _HANDED_OVER_AT: str(since)}
    if sys.platform == "win32":  # On Windows, exec would return to the shell's prompt.
        sys.exit(subprocess.call(argv, env=environ))
    os.execve(sys.executable, argv, environ)


def handed_over_at() -> float | None:
    """When the previous release was last watching, if that release started this process."""
    with contextlib.suppress(KeyError, ValueError):
        return float(os.environ.pop(_HANDED_OVER_AT))
    return None
