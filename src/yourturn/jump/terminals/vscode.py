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
from yourturn.jump.terminals import Place, has_own_terminal, hosts, workspaces
from yourturn.model import Ancestor
from yourturn.structs import replace


class Editor(NamedTuple):
    name: str
    program: str
    scheme: str
    folder: str  # Of its settings.
    data: str  # The folder, below the home, that has its extensions.


class Workspace(NamedTuple):
    """What one window has open."""

    name: str
    path: str  # Its folder or its file. One that was never saved has none.
    roots: tuple[str, ...]


CODE = Editor("VS Code", "code", "vscode", "Code", ".vscode")
CURSOR = Editor("Cursor", "cursor", "cursor", "Cursor", ".cursor")
# For where an editor's own description cannot be read. A longer name comes before its beginning.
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
# Other programs have these names too, so each counts only if it describes itself as of the family.
_OTHER_PROGRAMS = ("kiro", "antigravity", "trae", "positron")
_MAC_APPS = (
    *("Visual Studio Code", "Cursor", "Windsurf", "VSCodium", "Visual Studio Code - Insiders"),
    *("Kiro", "Antigravity", "Trae", "Positron"),
)
_REMOTE_SERVER = re.compile(r"/\.[\w-]+-server(-insiders)?/")  # Such as ~/.vscode-server.
_STRING = r'("(?:\\.|[^"\\])*")'


def installed(system: System) -> list[Editor]:
    """Each editor of the family whose launcher is found, the most usual first."""
    found: dict[str, Editor] = {}
    for editor in _candidates(system):
        if editor and (launcher := system.which(editor.program)):
            found.setdefault(os.path.realpath(launcher), editor)
    return list(found.values())


def _candidates(system: System) -> Iterator[Editor | None]:
    for known in (CODE, *_KNOWN):
        yield _behind(known.program, system) or known
    yield from (_behind(program, system) for program in _OTHER_PROGRAMS)
    for folder in ("", system.home) if system.platform == "darwin" else ():
        for app in _MAC_APPS:
            yield _described(f"{folder}/Applications/{app}.app/Contents/", system)
    yield _CODE_SERVER


def _behind(program: str, system: System) -> Editor | None:
    """A launcher lies in the editor's folder `bin`. Cursor can install its own as `code`."""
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
    """Every editor of the family has a product.json and a launcher near its program."""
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
    """Some of the family leave its name as it was. On Windows the bare name is WSL's script."""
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
    """Through the editor's launcher."""
    found = _workspace(editor, project, system, hint)
    if not (found and found.path and system.which(editor.program)):
        return []
    if system.platform == "win32" and set(found.path) & set('&|<>^%!"'):
        return []  # `code` is a batch file there, whose arguments are shell text.
    return [workspaces.launched(editor.name, (editor.program, found.path), hint, system)]


def window_hint(proc: ProcessInfo, project: str, system: System) -> WindowHint | None:
    """Without the extension. A window's title has the name of its workspace."""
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
    if is_remote(proc) or _CODE_SERVER.program in _host_command(proc):  # Its window is elsewhere.
        return False
    return not has_own_terminal(proc)  # That would have inherited the variable.


def is_remote(proc: ProcessInfo) -> bool:
    """Whether its terminal is one that an editor on another machine has opened here."""
    return bool(_REMOTE_SERVER.search(_host_command(proc)))


def _host_command(proc: ProcessInfo) -> str:
    return " ".join(word for host in hosts(proc)[:1] for word in host.argv[:3])


def _pty_host(proc: ProcessInfo, system: System) -> Ancestor | None:
    """The one process that starts the shells of all windows."""
    if proc.tty:
        return next(iter(hosts(proc)), None)
    return next((each for each in proc.ancestors if _described(each.exe, system)), None)


def _workspace(editor: Editor, project: str, system: System, hint: WindowHint) -> Workspace | None:
    """With one workspace inside another, the terminal could be in either."""
    if (opened := _open_workspaces(editor, system)) is None:
        folder = workspaces.path_of(project, system)
        is_root = any(system.exists(str(folder / mark)) for mark in (".git", ".vscode"))
        opened = {_of_folder(project, system)} if is_root and folder.is_absolute() else set()
    if hint.focused is not None:  # The extension knows, even if the agent is at work elsewhere.
        opened = {w for w in opened if f"{hint.workspace} (".startswith(f"{w.name} (")}
    if hint.focused is None or len(opened) > 1:
        opened = {each for each in opened if workspaces.around(project, each.roots, system)}
    return opened.pop() if len(opened) == 1 else None


def _open_workspaces(editor: Editor, system: System) -> set[Workspace] | None:
    """None if the editor's own record of its windows cannot be read."""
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
