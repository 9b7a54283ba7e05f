"""Has launchd run yourturn.app now, so that the monitor is no part of the terminal's app.

macOS 27 ends an app's descendants with it, and gives each `osascript` among them a Dock icon.
Each run is a job with a label of its own. A label cannot be loaded again for some seconds after
`bootout`, and the login entry's may belong to a monitor that the new one has yet to replace.
"""

from __future__ import annotations

import contextlib
import os
import plistlib
import re
import signal
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from yourturn.autostart import Launch, bundle
from yourturn.autostart.bundle import BundleError, call
from yourturn.autostart.files import LABEL, SESSION_JOB, launchd_entry
from yourturn.system import files, pids
from yourturn.text import plain

assert sys.platform != "win32"

_TIMEOUT, _STOP_TIMEOUT, _POLL_INTERVAL = 30.0, 5.0, 0.05  # Seconds.
# These variables would make macOS treat the job as part of the terminal.
_TERMINAL_VARIABLES = re.compile(r"__CF.*|XPC_.*|LaunchInstanceID|SECURITYSESSIONID")
_NOT_UTF8 = re.compile("[\ud800-\udfff]")
_ASKED = (
    "macOS may ask whether {} can control your terminal, read projects in Documents, Desktop or "
    "Downloads, and reach the local network."
)


def start(home: Path, python: str, environ: Mapping[str, str], ready: str) -> str:
    """Starts a monitor, and returns what it printed before the line `ready`."""
    variables = {
        name: value
        for name, value in environ.items()
        if not (_TERMINAL_VARIABLES.fullmatch(name) or _NOT_UTF8.search(name + value))
    }
    return _run(home, Launch(python, variables), "--detached", f"{re.escape(ready)}\n")


def add_login_entry(home: Path, launch: Launch) -> list[str]:
    """Adds the entry and returns notes. The app is tried now, as a login has no fallback."""
    try:
        _run(home, launch, "--help", "usage: ")
    except BundleError as error:
        why = f"It will run as plain Python, as yourturn.app does not start: {plain(str(error))}."
        return [*launchd_entry(home).add(launch), why, _ASKED.format("Python")]
    return [*launchd_entry(home, in_app=True).add(launch), _ASKED.format("yourturn")]


def _run(home: Path, launch: Launch, option: str, awaited: str) -> str:
    """Runs the job, and returns its output before `awaited`. On failure it removes the job."""
    bundle.make(home)
    domain, label, pid = f"gui/{os.getuid()}", f"{LABEL}.{os.urandom(4).hex()}", 0
    # The folder is private and soon gone, as the variables may hold secrets.
    with tempfile.TemporaryDirectory(prefix="yourturn-") as folder:
        plist, output = Path(folder, f"{label}.plist"), Path(folder, "output")
        job = {"Label": label, **SESSION_JOB, **bundle.job(home, launch, option)}
        job |= dict.fromkeys(("StandardOutPath", "StandardErrorPath"), str(output))
        job["LaunchOnlyOnce"] = True
        output.touch()
        # XML cannot hold an escape character, which a variable may have.
        files.write(plist, plistlib.dumps(job, fmt=plistlib.FMT_BINARY))
        try:
            call(["launchctl", "bootstrap", domain, str(plist)])
            said = call(["launchctl", "kickstart", "-p", f"{domain}/{label}"])
            if not (found := re.search(r"\b[1-9]\d*$", said.strip())):
                raise BundleError("launchctl named no process")
            return _await_line(pid := int(found[0]), output, awaited)
        except BaseException:
            with contextlib.suppress(BundleError):
                call(["launchctl", "bootout", f"{domain}/{label}"])
            if pid:
                _await_end(pid)
            raise


def _await_line(pid: int, output: Path, awaited: str) -> str:
    deadline, birth = time.monotonic() + _TIMEOUT, pids.birth(pid)
    while True:
        is_running = birth and pids.birth(pid) == birth
        said = files.read(output).decode(errors="replace")
        if found := re.search(f"^{awaited}", said, re.MULTILINE):
            return said[: found.start()]
        if not is_running:
            last = said.strip().rpartition("\n")[2].removeprefix("yourturn: ").rstrip(".")
            raise BundleError(last or "it ended without a word")
        if time.monotonic() > deadline:
            raise BundleError(f"it was not ready within {_TIMEOUT:g} s")
        time.sleep(_POLL_INTERVAL)


def _await_end(group: int) -> None:
    """Waits for the job to end, as `bootout` does not. Its monitor would block the next one."""
    deadline = time.monotonic() + _STOP_TIMEOUT
    with contextlib.suppress(OSError):  # The group is empty.
        while time.monotonic() < deadline:
            os.killpg(group, 0)
            time.sleep(_POLL_INTERVAL)
        os.killpg(group, signal.SIGKILL)
