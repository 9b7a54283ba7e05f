"""`yourturn setup vscode`."""

import os
import shlex
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from yourturn.errors import UserError
from yourturn.jump import vsix
from yourturn.jump.system import System
from yourturn.jump.terminals.vscode import Editor, installed
from yourturn.paths import Paths
from yourturn.system import files, programs
from yourturn.text import plain

_TIMEOUT = 120.0  # Seconds for each editor.
_NO_EDITOR = (
    "no editor of VS Code's family was found. Put its launcher, such as `code` or `cursor`, "
    "on the PATH, and run this again."
)
_CHANGES = """
Each window now notes in {folder}
which terminals it has, and shows one of them when you click its card. The extension
reads no terminal's text and types nothing."""
_TITLE = """
A window's title now ends with the view that has the keyboard, such as "Terminal", so
that what you are looking at does not alert. A `window.title` of your own stays as it is."""
_REMOVAL = """
If an open window has an earlier version, run "Developer: Reload Window" there.
To remove it, and undo all that it changes:
"""


def vscode(arguments: Namespace) -> None:
    system, paths = System(), Paths.of_user()
    if not (editors := installed(system)):
        raise UserError(_NO_EDITOR)
    files.make_private(paths.state)
    sets_title = sys.platform != "darwin"  # On macOS, no other program may read a window's title.
    done, failures = [], []
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder, "yourturn.vsix")
        vsix.pack(package, paths.editors, sets_title=sets_title)
        for editor in editors:
            if reason := _install(package, editor, system):
                failures.append(f"{editor.name} did not install the extension: {reason}")
            else:
                print(f"Installed the extension {vsix.version()} in {editor.name}.", flush=True)
                done.append(editor)
    if done:
        print(_CHANGES.format(folder=paths.editors) + ("\n" + _TITLE) * sets_title)
        print(_REMOVAL, *(f"    {_removal(editor, system)}" for editor in done), sep="\n")
    if failures:
        raise UserError("\n".join(failures))


def _install(package: Path, editor: Editor, system: System) -> str:
    """Installs the extension. Returns why that failed, or an empty string."""
    launcher = system.which(editor.program) or editor.program
    argv = (launcher, "--install-extension", str(package), "--force")
    code, output, errors = programs.run(argv, _TIMEOUT)
    if code is None:
        return "it did not answer"
    return plain(errors or output or f"exit code {code}", 300) if code else ""


def _removal(editor: Editor, system: System) -> str:
    on_path = system.which(name := Path(editor.program).stem)
    is_same = on_path and system.same_place(on_path, system.which(editor.program) or "")
    argv = [name if is_same else editor.program, "--uninstall-extension", vsix.ID]
    return subprocess.list2cmdline(argv) if os.name == "nt" else shlex.join(argv)
