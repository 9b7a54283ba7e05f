"""Zed: the window of the session's project. Nothing selects a terminal or a thread in it (0.226).

`zed FOLDER` raises the window that has FOLDER open. Never `-r`, which replaces a workspace.
"""

import contextlib
import sqlite3
from pathlib import Path

from yourturn.jump.system import ProcessInfo, System, WindowHint
from yourturn.jump.terminals import Place, workspaces

_TITLE = r"(^|, | — )({})($|, | — | [↙↗])"  # A title has the names of the roots and of a file.
# The schema is in Zed's crates/workspace/src/persistence.rs. `paths` has a line for each root.
_OPEN = """SELECT paths FROM workspaces WHERE remote_connection_id IS NULL
    AND session_id = (SELECT value FROM kv_store WHERE key = 'session_id')"""
_DATA = {"darwin": "Library/Application Support/Zed", "win32": "AppData/Local/Zed"}
_BUSY_TIMEOUT = 0.2  # Seconds.


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not (zed := workspaces.process_of("Zed", proc)):
        return []
    folder = workspaces.path_of(zed.exe, system).parent
    # The launcher is looked for near Zed's executable, since `zed` on the PATH may be the ZFS
    # daemon.
    beside = [folder / "cli", folder.parent / "bin/zed"] if folder.is_absolute() else []
    launcher = next(filter(system.which, [*map(str, beside), "zeditor"]), None)
    roots = workspaces.around(project, _open_roots(zed.exe, system), system)
    if not launcher or len(roots) != 1:
        return []
    return [workspaces.launched("Zed", (launcher, roots[0]), proc.window, system)]


def window_hint(proc: ProcessInfo, project: str, system: System) -> WindowHint | None:
    if not (zed := workspaces.process_of("Zed", proc)):
        return None
    return workspaces.hint(proc, project, zed, _open_roots(zed.exe, system), _TITLE, system)


def _open_roots(exe: str, system: System) -> dict[str, str]:
    """Returns the name of each open root, by its path."""
    data = Path(system.home, _DATA.get(system.platform, ".local/share/zed"))
    if system.platform not in _DATA and (chosen := system.environ.get("XDG_DATA_HOME")):
        data = Path(chosen, "zed")
    channel = next((name for name in ("preview", "nightly") if name in exe.lower()), "stable")
    address = (data / f"db/0-{channel}/db.sqlite").absolute().as_uri() + "?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(address, _BUSY_TIMEOUT, uri=True)) as database:
            rows = database.execute(_OPEN).fetchall()
    except sqlite3.Error:
        return {}
    roots = (root for (paths,) in rows for root in str(paths).split("\n"))
    return {root: workspaces.path_of(root, system).name for root in roots}
