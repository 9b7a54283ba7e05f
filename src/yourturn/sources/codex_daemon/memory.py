"""Keeps the open dialogs' identities across a restart. The file holds only ids and times."""

from __future__ import annotations

from pathlib import Path

import msgspec

from yourturn.control import files
from yourturn.sources.codex_daemon.dialogs import Dialog

Dialogs = dict[str, dict[str, Dialog]]  # By Codex folder, then thread.


def load(path: Path) -> Dialogs:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Dialogs)
    except (OSError, ValueError):
        return {}


def save(path: Path, dialogs: Dialogs) -> None:
    if dialogs:
        files.make_private(path.parent)
        files.publish(path, msgspec.to_builtins(dialogs))
    else:
        path.unlink(missing_ok=True)
