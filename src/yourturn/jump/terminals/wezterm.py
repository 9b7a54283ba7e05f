"""WezTerm: the exact pane. Its window is raised by the desktop."""

import json
import os

from yourturn.jump.plan import Precision, run
from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals import Place, command_of, stale, tty_owner
from yourturn.model import Ancestor
from yourturn.structs import replace

_SOCKET = "WEZTERM_UNIX_SOCKET"


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    on_windows = system.platform == "win32"
    if not (owner := _on_windows(proc, system) if on_windows else tty_owner(proc, "wezterm")):
        return []
    beside = os.path.join(os.path.dirname(owner.exe), "wezterm.exe" if on_windows else "wezterm")
    program = beside if owner.exe and system.exists(beside) else "wezterm"
    command = (program,) if on_windows else command_of(program, proc, system, _SOCKET)
    cli = (*command, "cli", "--no-auto-start")
    key, own = ("pane_id", proc.environ["WEZTERM_PANE"]) if on_windows else ("tty_name", proc.tty)
    try:
        panes = json.loads(system.ask(*cli, "list", "--format", "json"))
        pane = next(pane for pane in panes if str(pane[key]) == own)
        alone = len({each.get("window_id") for each in panes}) == 1
        clients = json.loads(system.ask(*cli, "list-clients", "--format", "json"))
        focused = any(client["focused_pane_id"] == pane["pane_id"] for client in clients)
        step = run(*cli, "activate-pane", "--pane-id", str(int(pane["pane_id"])))
        title = str(pane["title"])
    except (ValueError, LookupError, TypeError, StopIteration):
        raise stale(_SOCKET, "WezTerm") from None
    place = Place("WezTerm", Precision.PANE, (step,), focused, title=title, caption=title)
    return [replace(place, one_window=alone and system.platform == "darwin")]


def _on_windows(proc: ProcessInfo, system: System) -> Ancestor | None:
    """Returns the WezTerm ancestor on Windows, where no tty can confirm the variables.

    They are trusted only if no variable points to another terminal.
    """
    names = proc.environ.keys() & {"WEZTERM_PANE", "WT_SESSION"}
    if names != {"WEZTERM_PANE"} or proc.environ.get("TERM_PROGRAM") != "WezTerm":
        return None
    running = list(system.running("wezterm-gui"))  # With several, `wezterm cli` would pick any.
    return next((ancestor for ancestor in proc.ancestors if [ancestor.pid] == running), None)
