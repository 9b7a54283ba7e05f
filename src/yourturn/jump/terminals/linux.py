"""Any terminal's window: on sway, under KWin, on GNOME, or on X11 through wmctrl and xdotool."""

import json
import re
from collections.abc import Iterator
from typing import Any

from yourturn.jump.plan import run
from yourturn.jump.system import LookupFailedError, ProcessInfo, System
from yourturn.jump.terminals import ListedWindow, Place, helper_step, window_of
from yourturn.system.bus import Method

_WMCTRL_ROW = re.compile(r"^(0x[0-9a-f]+) +-?\d+ +(\d+) +\S* ?(.*)", re.MULTILINE)
# Plasma 6 says window where Plasma 5 says client.
_KWIN_WINDOWS = "(workspace.windowList ? workspace.windowList() : workspace.clientList())"
_KWIN_LIST = f"""return Array.from({_KWIN_WINDOWS}).filter(w => w.normalWindow)
    .map(w => [String(w.internalId), w.pid, w.active, w.caption]);"""
_KWIN_RAISE = f"""const found = Array.from({_KWIN_WINDOWS}).find(w => String(w.internalId) == id);
if (found) workspace[workspace.windowList ? "activeWindow" : "activeClient"] = found;
return Boolean(found);"""
WINDOW_CALLS = (
    "org.gnome.Shell",
    "/org/gnome/Shell/Extensions/Windows",
    "org.gnome.Shell.Extensions.Windows",
)


def on_sway(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not system.environ.get("SWAYSOCK"):
        return []
    try:
        tree = json.loads(system.ask("swaymsg", "-t", "get_tree"))
        return window_of(proc, list(_sway_windows(tree)), system=system)
    except (ValueError, LookupError, TypeError):
        return []


def _sway_windows(node: dict[str, Any]) -> Iterator[ListedWindow]:
    if node.get("pid"):
        step = run("swaymsg", f"[con_id={int(node['id'])}] focus")
        yield ListedWindow(str(node["id"]), node["pid"], node["focused"], step, node["name"] or "")
    for child in (*node.get("nodes", ()), *node.get("floating_nodes", ())):
        yield from _sway_windows(child)


def on_kwin(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not _is_on("KDE", proc, system):
        return []
    windows = [
        ListedWindow(name, pid, active, helper_step("kwin", name), title)
        for name, pid, active, title in system.in_kwin(_KWIN_LIST) or ()
    ]
    return window_of(proc, windows, system=system)


def raise_in_kwin(system: System, window: str) -> object:
    return system.in_kwin(f"const id = {json.dumps(window)};\n{_KWIN_RAISE}")


def on_gnome(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    """Finds the window through the Window Calls extension. GNOME Shell itself lists none."""
    if not (_is_on("GNOME", proc, system) and system.environ.get("WAYLAND_DISPLAY")):
        return []
    if (listing := system.call("GNOME Shell", Method(*WINDOW_CALLS, "List"))) is None:
        # The process has no window on this desktop, as after an ssh login.
        if "WAYLAND_DISPLAY" not in proc.environ:
            return []
        raise LookupFailedError("GNOME would raise it with the Window Calls extension")
    try:
        windows = [
            ListedWindow(
                str(w["id"]),
                w["pid"],
                w["focus"],
                helper_step("gnome", w["id"]),
                w.get("title") or "",
            )
            for w in json.loads(listing)
            if not w.get("window_type")  # Skip menus and dialogs.
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        return []
    return window_of(proc, windows, system=system)


def raise_in_gnome(system: System, window: str) -> object:
    return system.call("GNOME Shell", Method(*WINDOW_CALLS, "Activate"), "u", int(window))


def _is_on(desktop: str, proc: ProcessInfo, system: System) -> bool:
    name = "XDG_CURRENT_DESKTOP"
    return desktop in (system.environ.get(name) or proc.environ.get(name, "")).split(":")


def on_x11(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not system.environ.get("DISPLAY") or system.platform in ("darwin", "win32"):
        return []
    rows = _WMCTRL_ROW.findall(system.ask("wmctrl", "-l", "-p"))
    known = rows and system.which("xdotool")
    active = system.ask("xdotool", "getactivewindow").strip() if known else None
    windows = []
    for number, pid, title in rows:
        name = str(int(number, 16))
        focused = None if active is None else name == active
        step = run("wmctrl", "-i", "-a", number)
        windows.append(ListedWindow(name, int(pid), focused, step, title))
    return window_of(proc, windows, proc.environ.get("WINDOWID", ""), system)
