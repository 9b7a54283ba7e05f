"""Stand-ins for the companion extension, and for the launcher of an editor that installs it."""

import json
import sys
import time
from pathlib import Path

from yourturn.jump import vsix
from yourturn.jump.terminals.vscode_extension import TITLE_ENDING
from yourturn.paths import Paths

FAKE_EDITOR = Path(__file__).with_name("editor.py")  # For the editor itself.
# As VS Code does, it unpacks the extension and lists it. It refuses any other request.
_LAUNCHER = """\
import json, pathlib, sys, zipfile
option, package, force = sys.argv[1:]
assert (option, force) == ("--install-extension", "--force")
folder = pathlib.Path.home() / {data!r} / "extensions"
zipfile.ZipFile(package).extractall(folder)
manifest = json.loads((folder / "extension/package.json").read_text())
name = manifest["publisher"] + "." + manifest["name"]
entry = dict(identifier=dict(id=name), version=manifest["version"])
(folder / "extensions.json").write_text(json.dumps([entry]))
"""


def launcher(path, data):
    """Writes a program that installs extensions in the folder `data` of the home."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{sys.executable}\n{_LAUNCHER.format(data=data)}")
    path.chmod(0o700)


def describe(pid, paths=None, **facts):
    """Writes the file of a window, which by default has the focus."""
    usual = {
        "version": vsix.version(),
        "written_at": time.time(),
        "app": "Visual Studio Code",
        "language": "en",
        "in_browser": False,
        "remote": "",
        "workspace": "shop",
        "title_format": "${rootName}${separator}" + TITLE_ENDING,
        "focused": True,
        "shells": [],
        "active": None,
        "active_is_tab": False,
    }
    path = (paths or Paths.of_user()).editors / f"{pid}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(usual | facts))
    return path
