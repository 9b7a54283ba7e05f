"""`yourturn config`."""

import os
import shutil
import signal
import subprocess
import sys
from argparse import Namespace

from yourturn import settings
from yourturn.errors import UserError
from yourturn.jump import execute, steps
from yourturn.jump.system import System
from yourturn.paths import Paths
from yourturn.settings import kinds, template
from yourturn.text import plain

_USUAL_EDITORS = ("editor", "nano", "vi")


def config(arguments: Namespace) -> None:
    path = Paths.of_user().settings
    if arguments.path:
        print(path)
        return
    template.write(path)
    try:
        _edit(str(path))
    except UserError as error:
        cure = "Set EDITOR, or open it yourself."
        raise UserError(f"cannot open {path}: {str(error).rstrip('.')}. {cure}") from None
    settings.load(path)  # Report a mistake now, while the edit is fresh in mind.


def _edit(path: str) -> None:
    """Opens the file in the person's editor, or else in a terminal's or the desktop's default."""
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not editor and sys.platform not in ("darwin", "win32") and sys.stdin.isatty():
        editor = next(filter(shutil.which, _USUAL_EDITORS), "")
    if not editor:
        execute.run_step(steps.edit(path, System()), System())
        return
    interrupt = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the editor.
    try:
        name, *flags = [editor] if shutil.which(editor) else kinds.command(editor)
        code = subprocess.call([shutil.which(name) or name, *flags, path])
    except (OSError, ValueError):
        raise UserError(f"{plain(editor)} could not be run") from None
    finally:
        signal.signal(signal.SIGINT, interrupt)
    if code:
        raise UserError(f"{plain(editor)} ended with exit code {code}")
