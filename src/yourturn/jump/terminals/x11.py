"""Any terminal's window on X11, through wmctrl and xdotool."""

import re

from yourturn.jump.plan import run
from yourturn.jump.system import Seat, System
from yourturn.jump.terminals import Place, Window, window_of

_ROW = re.compile(r"^(0x[0-9a-f]+) +-?\d+ +(\d+) ", re.MULTILINE)


def find(seat: Seat, project: str, system: System) -> list[Place]:
    if not system.environ.get("DISPLAY") or system.platform in ("darwin", "win32"):
        return []
    rows = _ROW.findall(system.ask("wmctrl", "-l", "-p"))
    known = rows and system.which("xdotool")
    active = system.ask("xdotool", "getactivewindow").strip() if known else None
    windows = []
    for number, pid in rows:
        name = str(int(number, 16))
        focused = None if active is None else name == active
        windows.append(Window(name, int(pid), focused, run("wmctrl", "-i", "-a", number)))
    return window_of(seat, windows, seat.environ.get("WINDOWID", ""))
