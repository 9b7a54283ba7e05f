"""Keeps the open dialogs' identities across a restart. The file holds only ids and times."""

import json
from pathlib import Path

import msgspec

from yourturn.sources.codex_daemon.dialogs import Dialog
from yourturn.system import files

Dialogs = dict[str, dict[str, Dialog]]  # By daemon, then thread.


def load(path: Path) -> Dialogs:
    try:
        return msgspec.json.decode(files.read(path), type=Dialogs)
    except (OSError, ValueError):
        return {}


def save(path: Path, dialogs: Dialogs) -> None:
    if dialogs:
        files.make_private(path.parent)
        files.write(path, json.dumps(msgspec.to_builtins(dialogs)).encode())
    else:
        path.unlink(missing_ok=True)
