"""What the monitor sees, left in a file for other commands to read."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import TypedDict

from yourturn.control.files import publish
from yourturn.quick import start_ticks

_VERSION = 1  # A monitor may outlive an upgrade. What it then writes is ignored, not misread.


class Row(TypedDict):
    host: str
    provider: str
    agent: str
    session: str
    project: str
    place: str  # The project's name, and the host's if it is another.
    title: str
    state: str
    need: str | None
    since: float
    alive: bool | None
    lease: str | None
    phase: str | None
    detail: str
    target: dict[str, object]


class Snapshot(TypedDict):
    sessions: list[Row]
    enabled: bool
    muted: bool
    muted_until: float | None
    notices: dict[str, str]


def write(path: Path, snapshot: Snapshot) -> None:
    writer = [_VERSION, os.getpid(), _birth(os.getpid())]
    try:
        publish(path, {"writer": writer, "snapshot": snapshot})
    except OSError:
        remove(path)  # Readers then look for themselves, rather than trust an old one.
        raise


def remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def read(path: Path) -> Snapshot | None:
    """Returns nothing unless its writer still runs."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        content = json.loads(path.read_bytes())
        version, pid, birth = content["writer"]
        if version == _VERSION and birth and birth == _birth(pid):
            snapshot: Snapshot = content["snapshot"]
            return snapshot
    return None


def _birth(pid: int) -> str:
    """What tells a running process from a later one with its pid."""
    if sys.platform == "linux":
        return start_ticks(pid)
    import psutil

    with contextlib.suppress(psutil.Error):
        if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            return str(process.create_time())
    return ""
