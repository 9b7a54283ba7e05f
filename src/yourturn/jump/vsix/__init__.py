"""The companion extension for VS Code and its family: its source, and how it is packed."""

import json
import zipfile
from importlib import resources
from pathlib import Path
from typing import Any

ID = "yourturn.yourturn"


def version() -> str:
    """Returns the extension's own version, so that most upgrades of yourturn need no reinstall."""
    return str(_manifest()["version"])


def pack(target: Path, folder: Path, *, sets_title: bool) -> None:
    """Writes a .vsix, whose extension talks through the files in `folder`."""
    manifest = _manifest() | {"yourturn": {"folder": str(folder)}}
    if not sets_title:
        del manifest["contributes"]
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr("extension/package.json", json.dumps(manifest, indent=2))
        archive.writestr("extension/extension.js", _source("extension.js"))


def _manifest() -> dict[str, Any]:
    return dict(json.loads(_source("package.json")))


def _source(name: str) -> bytes:
    return resources.files(__name__).joinpath(name).read_bytes()
