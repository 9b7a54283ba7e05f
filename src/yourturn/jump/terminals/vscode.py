"""VS Code and its family: the window of the session's workspace.

`code FOLDER` raises the window that has FOLDER open, but opens another for a subfolder. Never `-r`,
which can replace a workspace and kill the agent in its terminal.
"""

import json
import ntpath
import os
import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from yourturn.jump.system import ProcessInfo, System, WindowHint
from yourturn.jump.terminals import Place, has_own_terminal, tty_owners, workspaces
from yourturn.model import Ancestor
from yourturn.structs import replace


class Editor(NamedTuple):
    name: str
    program: str
    scheme: str
    folder: str  # The name of the editor's settings folder.
    data: str  # The folder that holds the editor's extensions, relative to the home folder.


class Workspace(NamedTuple):
    """What one window has open."""

    name: str
    path: str  # The workspace's folder or file. It is empty if the workspace was never saved.
    roots: tuple[str, ...]


CODE = Editor("VS Code", "code", "vscode", "Code", ".vscode")
CURSOR = Editor("Cursor", "cursor", "cursor", "Cursor", ".cursor")
# These are used if an editor's product.json cannot be read. Names are matched by prefix, so
# `code-insiders` must come before `code`.
_KNOWN = (
    CURSOR,
    Editor("Windsurf", "windsurf", "windsurf", "Windsurf", ".windsurf"),
    Editor("VSCodium", "codium", "vscodium", "VSCodium", ".vscode-oss"),
    Editor(
        "VS Code Insiders",
        "code-insiders",
        "vscode-insiders",
        "Code - Insiders",
        ".vscode-insiders",
    ),
    Editor("Code - OSS", "code-oss", "code-oss", "Code - OSS", ".vscode-oss"),
    CODE,
)
_CODE_SERVER = Editor("code-server", "code-server", "", "", ".local/share/code-server")
# Unrelated programs have these names too, so each counts only if it has a VS Code product.json.
_OTHER_PROGRAMS = ("kiro", "antigravity", "trae", "positron")
_MAC_APPS = (
    *("Visual Studio Code", "Cursor", "Windsurf", "VSCodium", "Visual Studio Code - Insiders"),
    *("Kiro", "Antigravity", "Trae", "Positron"),
)
_REMOTE_SERVER = re.compile(r"/\.[\w-]+-server(-insiders)?/")  # Such as ~/.vscode-server.
_STRING = r'("(?:\\.|[^"\\])*")'


def installed(system: System) -> list[Editor]:
    """Returns each editor of the family whose launcher is found, the most common first."""
    found: dict[str, Editor] = {}
    for editor in _candidates(system):
        if editor and (launcher := system.which(editor.program)):
            found.setdefault(os.path.realpath(launcher), editor)
    return list(found.values())


def _candidates(system: System) -> Iterator[Editor | None]:
    for known in (CODE, *_KNOWN):
        yield _editor_run_by(known.program, system) or known
    yield from (_editor_run_by(program, system) for program in _OTHER_PROGRAMS)
    for folder in ("", system.home) if system.platform == "darwin" else ():
        for app in _MAC_APPS:
            yield _described(f"{folder}/Applications/{app}.app/Contents/", system)
    yield _CODE_SERVER


def _editor_run_by(program: str, system: System) -> Editor | None:
    """Identifies the editor in whose `bin` the launcher lies. Even `code` may be Cursor's."""
    launcher = system.which(program)
    return _described(os.path.dirname(os.path.realpath(launcher)), system) if launcher else None


def editor_of(proc: ProcessInfo | None, system: System) -> Editor:
    if proc is None:
        return next((each for each in installed(system) if each != _CODE_SERVER), CODE)
    for ancestor in proc.ancestors:
        if editor := _described(ancestor.exe, system):
            return editor
    for editor in _KNOWN:
        for ancestor in proc.ancestors:
            if ancestor.name.lower().startswith((editor.program, editor.folder.lower())):
                return _with_launcher(editor, _folder_of(ancestor.exe, system), system)
    return CURSOR if "CURSOR_TRACE_ID" in proc.environ else CODE


def _described(exe: str, system: System) -> Editor | None:
    """Identifies an editor from the product.json that every fork keeps near its executable."""
    mac, bundle, _ = exe.partition(".app/Contents/")
    root = f"{mac}{bundle}Resources/app" if bundle else _folder_of(exe, system)
    try:
        facts = json.loads(system.read(f"{root}{'' if bundle else '/resources/app'}/product.json"))
        keys = ("nameLong", "applicationName", "urlProtocol", "nameShort")
        name, program, scheme, folder = (str(facts[key]) for key in keys)
        editor = Editor(name, program, scheme, folder, str(facts.get("dataFolderName", "")))
    except (ValueError, LookupError, TypeError):
        return None
    name = next((known.name for known in _KNOWN if known.program == editor.program), editor.name)
    return _with_launcher(editor._replace(name=name), root, system)


def _with_launcher(editor: Editor, root: str, system: System) -> Editor:
    """Sets the editor's program to the full path of its launcher below `root`, if there is one.

    Some forks leave the launcher named `code`. On Windows the name without `.cmd` is WSL's script.
    """
    suffix = ".cmd" if system.platform == "win32" else ""
    paths = (
        f"{root}/{folder}/{name}{suffix}"
        for folder in (("bin", "resources/app/bin") if root else ())
        for name in (editor.program, CODE.program)
    )
    return editor._replace(program=next(filter(None, map(system.which, paths)), editor.program))


def _folder_of(exe: str, system: System) -> str:
    return (exe.replace("\\", "/") if system.platform == "win32" else exe).rpartition("/")[0]


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not _has_terminal_of(proc, system):
        return []
    return window(editor_of(proc, system), project, system, proc.window)


def window(editor: Editor, project: str, system: System, hint: WindowHint) -> list[Place]:
    """Returns the project's window, as a place that the editor's launcher raises."""
    found = _workspace(editor, project, system, hint)
    if not (found and found.path and system.which(editor.program)):
        return []
    if system.platform == "win32" and set(found.path) & set('&|<>^%!"'):
        return []  # `code` is a batch file there, whose arguments are shell text.
    return [workspaces.launched(editor.name, (editor.program, found.path), hint, system)]


def window_hint(proc: ProcessInfo, project: str, system: System) -> WindowHint | None:
    """Returns clues to the window without the extension's help. A title names the workspace."""
    if not _has_terminal_of(proc, system):
        return None
    editor = editor_of(proc, system)
    own = _workspace(editor, project, system, WindowHint())

    def may_share_window(other: ProcessInfo) -> bool:
        # The built-in Git extension gives the terminals of each window a socket of their own.
        sockets = [each.environ.get("VSCODE_GIT_IPC_HANDLE") for each in (proc, other)]
        if all(sockets):
            return sockets[0] == sockets[1]
        return not own or _workspace(editor, other.cwd, system, WindowHint()) in (own, None)

    other_tab = workspaces.other_tab(proc, _pty_host(proc, system), system, may_share_window)
    advice = other_tab and f"{other_tab}, and `yourturn setup vscode` would tell them apart"
    return replace(WindowHint.of(own.name if own else ""), other_tab=advice)


def _has_terminal_of(proc: ProcessInfo, system: System) -> bool:
    # On macOS a process's variables may be unreadable.
    is_hidden = system.platform == "darwin" and "TERM_PROGRAM" not in proc.environ
    is_below = is_hidden and any(_described(ancestor.exe, system) for ancestor in proc.ancestors)
    if proc.environ.get("TERM_PROGRAM") != "vscode" and not is_below:
        return False
    # The editor's window is in a browser or on another machine.
    if is_remote(proc) or _CODE_SERVER.program in _host_command(proc):
        return False
    # A terminal that was started from the editor inherits TERM_PROGRAM, and must not count.
    return not has_own_terminal(proc)


def is_remote(proc: ProcessInfo) -> bool:
    """Returns whether an editor on another machine has opened the process's terminal."""
    return bool(_REMOTE_SERVER.search(_host_command(proc)))


def _host_command(proc: ProcessInfo) -> str:
    return " ".join(word for owner in tty_owners(proc)[:1] for word in owner.argv[:3])


def _pty_host(proc: ProcessInfo, system: System) -> Ancestor | None:
    """Returns the editor's process that starts the shells of all its windows."""
    if proc.tty:
        return next(iter(tty_owners(proc)), None)
    return next((each for each in proc.ancestors if _described(each.exe, system)), None)


def _workspace(editor: Editor, project: str, system: System, hint: WindowHint) -> Workspace | None:
    """Returns the project's open workspace, or None if several fit, as nested ones do."""
    if (opened := _open_workspaces(editor, system)) is None:
        folder = workspaces.path_of(project, system)
        is_root = any(system.exists(str(folder / mark)) for mark in (".git", ".vscode"))
        opened = {_of_folder(project, system)} if is_root and folder.is_absolute() else set()
    # The extension has named the workspace, which holds even if the agent works in another folder.
    if hint.focused is not None:
        opened = {w for w in opened if f"{hint.workspace} (".startswith(f"{w.name} (")}
    if hint.focused is None or len(opened) > 1:
        opened = {each for each in opened if workspaces.around(project, each.roots, system)}
    return opened.pop() if len(opened) == 1 else None


def _open_workspaces(editor: Editor, system: System) -> set[Workspace] | None:
    """Returns the open workspaces, or None if the editor's record of them cannot be read."""
    settings = workspaces.settings_folder(system)
    path = f"{settings}/{editor.folder}/User/globalStorage/storage.json"
    try:
        state = json.loads(system.read(path))["windowsState"]
        windows = [*state.get("openedWindows", ()), state.get("lastActiveWindow", {})]
        folders = [_local(each.get("folder", ""), system) for each in windows]
        identifiers = (each.get("workspaceIdentifier", {}) for each in windows)
        files = [_local(each.get("configURIPath", ""), system) for each in identifiers]
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    found = {_of_folder(folder, system) for folder in folders if folder}
    return found | {_of_file(file, system) for file in files if file}


def _of_folder(folder: str, system: System) -> Workspace:
    path = workspaces.path_of(folder, system)
    return Workspace(path.name, str(path), (str(path),))


def _of_file(file: str, system: System) -> Workspace:
    path = workspaces.path_of(file, system)
    normalized = (ntpath if system.platform == "win32" else posixpath).normpath
    try:
        roots = tuple(
            normalized(path.parent / each["path"])
            if "path" in each
            else _local(each["uri"], system)
            for each in _json_with_comments(system.read(file))["folders"]
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        roots = ()
    if path.suffix != ".code-workspace":  # The launcher would open it as text.
        return Workspace("Untitled", "", roots)
    return Workspace(path.stem, str(path), roots)


def _local(url: str, system: System) -> str:
    """The absolute path that a URL names on this machine, or nothing."""
    scheme, host, quoted, *_ = urlsplit(url)
    path = unquote(quoted).lstrip("/") if system.platform == "win32" else unquote(quoted)
    is_local = scheme == "file" and not host and workspaces.path_of(path, system).is_absolute()
    return path if is_local else ""


def _json_with_comments(text: str) -> Any:
    text = re.sub(rf"{_STRING}|//.*|/\*[\s\S]*?\*/", r"\1", text)
    return json.loads(re.sub(rf"{_STRING}|,(?=\s*[]}}])", r"\1", text))
