"""VS Code and Cursor: the window of the session's workspace.

`code FOLDER` raises the window that has FOLDER open, but opens another for a subfolder. Never `-r`,
which can replace a workspace and kill the agent in its terminal.
"""

import json
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from yourturn.jump.plan import Precision, run
from yourturn.jump.system import Seat, System
from yourturn.jump.terminals import Place


class Editor(NamedTuple):
    name: str
    program: str
    scheme: str
    folder: str


CODE = Editor("VS Code", "code", "vscode", "Code")
CURSOR = Editor("Cursor", "cursor", "cursor", "Cursor")
_SETTINGS = {"darwin": "Library/Application Support", "win32": "AppData/Roaming"}


def editor_of(seat: Seat | None, system: System) -> Editor:
    if seat is None:
        return CURSOR if system.which("cursor") and not system.which("code") else CODE
    names = [ancestor.name.lower() for ancestor in seat.ancestors]
    cursor = "CURSOR_TRACE_ID" in seat.environ or any(name.startswith("cursor") for name in names)
    return CURSOR if cursor else CODE


def find(seat: Seat, project: str, system: System) -> list[Place]:
    if seat.environ.get("TERM_PROGRAM") != "vscode":
        return []
    return workspace(editor_of(seat, system), project, system)


def workspace(editor: Editor, project: str, system: System) -> list[Place]:
    kind = PureWindowsPath if system.platform == "win32" else PurePosixPath
    if not system.which(editor.program) or not kind(project).is_absolute():
        return []
    if system.platform == "win32" and set(project) & set('&|<>^%!"'):
        return []  # `code` is a batch file there, whose arguments are shell text.
    if opened := _open_folders(editor, kind, system):
        around = [folder for folder in opened if kind(project).is_relative_to(folder)]
    else:
        marked = any(system.exists(str(kind(project, mark))) for mark in (".git", ".vscode"))
        around = [kind(project)] if marked else []
    # With one workspace inside another, the terminal could be in either.
    if len(around) != 1:
        return []
    return [Place(editor.name, Precision.WINDOW, (run(editor.program, str(around[0])),))]


def _open_folders(editor: Editor, kind: type[PurePath], system: System) -> set[PurePath]:
    settings = _SETTINGS.get(system.platform, ".config")
    path = f"{system.home}/{settings}/{editor.folder}/User/globalStorage/storage.json"
    try:
        state = json.loads(system.read(path))["windowsState"]
        windows = [*state.get("openedWindows", ()), state.get("lastActiveWindow", {})]
        urls = [urlsplit(window.get("folder", "")) for window in windows]
    except (ValueError, LookupError, TypeError, AttributeError):
        return set()
    paths = [unquote(url.path) for url in urls if url.scheme == "file"]
    return {kind(path.lstrip("/") if kind is PureWindowsPath else path) for path in paths}
