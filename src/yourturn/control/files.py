"""Writing to the state folder."""

import json
import os
from pathlib import Path


def make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)


def publish(path: Path, value: object) -> None:
    """Writes JSON so that a reader sees all of it or none."""
    draft = path.with_name(f"{path.stem}.{os.getpid()}.tmp")
    try:
        draft.write_text(json.dumps(value), encoding="ascii")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
