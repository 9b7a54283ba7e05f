"""niri: any terminal's window."""

import json

from yourturn.jump.plan import run
from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals import ListedWindow, Place, window_of


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not system.environ.get("NIRI_SOCKET"):
        return []
    windows = []
    try:
        for each in json.loads(system.ask("niri", "msg", "--json", "windows")):
            name, title = str(int(each["id"])), each["title"] or ""
            step = run("niri", "msg", "action", "focus-window", "--id", name)
            windows.append(ListedWindow(name, each["pid"] or 0, each["is_focused"], step, title))
    except (ValueError, LookupError, TypeError):
        return []
    return window_of(proc, windows, system=system)
