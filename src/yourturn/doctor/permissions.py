"""Checks the running monitor's macOS permissions, which differ from this command's."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import psutil

from yourturn.autostart import bundle
from yourturn.doctor import Finding, Level
from yourturn.errors import UserError
from yourturn.monitor.permissions import Permissions
from yourturn.paths import Paths
from yourturn.state import inbox, snapshot
from yourturn.system import files
from yourturn.system.bundles import Bundle
from yourturn.system.privacy import SETTINGS
from yourturn.terms import Notice, Topic

_TOPIC = "permissions"
_TIMEOUT = 10.0  # Seconds.


def ask(paths: Paths, terminal: Bundle | None) -> Permissions | None:
    """Asks the monitor for its permissions. Returns None if no monitor answers."""
    with contextlib.suppress(UserError, OSError, ValueError):
        if snapshot.read(paths.snapshot):
            paths.permissions.unlink(missing_ok=True)
            inbox.send(paths, inbox.ReportPermissions(terminal.id if terminal else ""))
            deadline = time.monotonic() + _TIMEOUT
            while not paths.permissions.exists() and time.monotonic() < deadline:
                time.sleep(0.02)
            return msgspec.json.decode(files.read(paths.permissions), type=Permissions)
    return None


def examine(
    paths: Paths, found: Permissions | None, terminal: Bundle | None, *, wants_focus: bool
) -> Iterator[Finding]:
    if not (found and (monitor := snapshot.read(paths.snapshot))):
        cure = "Run `yourturn start`, and then this again."
        yield Finding(_TOPIC, Level.NOTE, "They are the monitor's own, and none answers.", cure)
        return
    if _runs_in_app(monitor.pid):
        holder = str(bundle.location(Path.home()))
        yield Finding(_TOPIC, Level.OK, "macOS knows the monitor as the app yourturn.")
    else:
        holder = "what started the monitor"
        message = "The monitor has those of the terminal or the Python that started it."
        cure = "`yourturn stop` and `yourturn start` give it its own. Repeat `autostart on` too."
        yield Finding(_TOPIC, Level.NOTE, message, cure)
    if terminal:
        yield _automation(terminal.name, found.automation)
    if wants_focus and found.focus is None:
        cure = f"Give Full Disk Access to {holder}, or use `yourturn mute`."
        yield Finding(_TOPIC, Level.NOTE, "Focus cannot be read, and so holds no card.", cure)


def unreached(notices: Iterable[Notice], own: Sequence[Finding]) -> Iterator[Finding]:
    """Yields the monitor's errors with hosts and the phone that this command did not get.

    A terminal may be allowed the local network while the monitor is not.
    """
    for notice in notices:
        topic = {Topic.HOST: "hosts", Topic.PHONE: "phone"}.get(notice.topic)
        if topic and all(finding.message != notice.cause for finding in own):
            yield Finding(topic, Level.PROBLEM, f"The monitor says: {notice.cause}", notice.cure)


def _automation(terminal: str, is_allowed: bool | None) -> Finding:
    if is_allowed:
        return Finding(_TOPIC, Level.OK, f"The monitor may control {terminal}.")
    if is_allowed is None:
        message = f"macOS has not yet asked whether the monitor may control {terminal}."
        return Finding(_TOPIC, Level.NOTE, message, "It asks at your first click on a card.")
    message = f"The monitor may not control {terminal}, so a click may reach only the app."
    return Finding(_TOPIC, Level.NOTE, message, f"Allow it under {SETTINGS} > Automation.")


def _runs_in_app(pid: int) -> bool:
    """The applet starts a shell, which starts the monitor."""
    applet = str(bundle.executable(Path.home()))
    with contextlib.suppress(psutil.Error, SystemError):
        return any(applet in parent.cmdline() for parent in psutil.Process(pid).parents()[:2])
    return False
