"""Decides when a new monitor replaces a running one, and stops the old one.

The cards carry over through the ledger.
"""

import contextlib
import os
import signal
import sys
import time

from yourturn.errors import UserError
from yourturn.paths import Paths
from yourturn.state import inbox, release, snapshot
from yourturn.state.snapshot import Published
from yourturn.system import desktops, pids
from yourturn.system.desktops import Kind
from yourturn.terms import Topic

_TIMEOUT = 15.0  # Seconds.


def reason(monitor: Published) -> str:
    """Returns why this process should replace `monitor`, or an empty string.

    The text completes the phrase "a monitor that".
    """
    if release.is_earlier(monitor.release):
        return "is from an earlier release"
    if monitor.snapshot and monitor.snapshot.notice(Topic.INSTALLATION):
        return "has lost its installation"
    live = list(filter(desktops.is_live, monitor.desktop))
    if not desktops.should_move(live, desktops.current()):
        return ""
    if len(live) < len(monitor.desktop):
        return "is on a desktop that has ended"
    return "is on another desktop" if live else "has no desktop"


def leaves_live_desktop(paths: Paths) -> bool:
    """Whether taking over would move the cards from a display that somebody may be using."""
    monitor = snapshot.read(paths.snapshot)
    displays = {each for each in monitor.desktop if each.kind is Kind.DISPLAY} if monitor else set()
    return any(map(desktops.is_live, displays - set(desktops.current())))


def stop_old_monitor(paths: Paths) -> float | None:
    """Ends a monitor that should be replaced. Returns when it was last known to be watching."""
    monitor = snapshot.read(paths.snapshot)
    if not monitor or monitor.is_suspended or not reason(monitor):
        return None
    since, birth = time.time(), pids.birth(monitor.pid)
    if sys.platform == "win32":  # Windows has no signal that lets a process exit cleanly.
        inbox.send(paths, inbox.Stop())
    else:
        # A signal reaches only this monitor. A command in the inbox could stop a new one that
        # another `start` has just begun.
        with contextlib.suppress(ProcessLookupError):
            os.kill(monitor.pid, signal.SIGTERM)
    deadline = time.monotonic() + _TIMEOUT
    while birth and pids.birth(monitor.pid) == birth:
        if time.monotonic() > deadline:
            raise UserError(f"the monitor that runs as process {monitor.pid} does not stop.")
        time.sleep(0.02)
    return since
