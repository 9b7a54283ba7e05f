"""What the monitor sees, left in a file for other commands to read."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import TypedDict

import psutil

from yourturn.control.files import publish

_VERSION = 1  # A monitor may outlive an upgrade. What it then writes is ignored, not misread.


class Row(TypedDict):
    host: str
    provider: str
    agent: str
    session: str
    project: str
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
    us = psutil.Process()
    try:
        publish(path, {"writer": [_VERSION, us.pid, us.create_time()], "snapshot": snapshot})
    except OSError:
        remove(path)  # Readers then look for themselves, rather than trust an old one.
        raise


def remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def read(path: Path) -> Snapshot | None:
    """Returns nothing unless its writer still runs."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, psutil.Error):
        content = json.loads(path.read_bytes())
        version, pid, created = content["writer"]
        writer = psutil.Process(pid)
        same = abs(writer.create_time() - created) < 2 and writer.status() != psutil.STATUS_ZOMBIE
        if version == _VERSION and same:
            snapshot: Snapshot = content["snapshot"]
            return snapshot
    return None
