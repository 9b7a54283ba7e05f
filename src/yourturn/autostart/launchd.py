"""macOS: a LaunchAgent."""

import functools
import plistlib
from pathlib import Path

from yourturn.autostart.files import FileEntry
from yourturn.autostart.launch import Launch

_LABEL = "yourturn.monitor"


def entry(home: Path) -> FileEntry:
    path = home / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
    return FileEntry(path, functools.partial(_render, home / "Library" / "Logs" / "yourturn.log"))


def _render(log: Path, launch: Launch, mark: str) -> bytes:
    job = {
        "Label": _LABEL,
        "ProgramArguments": launch.command,
        "EnvironmentVariables": dict(launch.variables),
        "RunAtLoad": True,
        # Not after any failure: a wrong setting would then be retried every ten seconds.
        "KeepAlive": {"Crashed": True},
        "LimitLoadToSessionType": "Aqua",
        "ProcessType": "Interactive",  # Or its timers are throttled.
        "AbandonProcessGroup": True,  # A terminal that it opened outlives it.
        "StandardErrorPath": str(log),
    }
    return plistlib.dumps(job).replace(b"<plist", f"<!-- {mark} -->\n<plist".encode(), 1)
