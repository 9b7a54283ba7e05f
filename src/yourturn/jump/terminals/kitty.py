"""kitty: the exact pane, if it has `allow_remote_control` and `listen_on` set."""

import json

from yourturn.jump.plan import Precision, run
from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals import Place, stale, tty_owner
from yourturn.structs import replace


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not (address := proc.environ.get("KITTY_LISTEN_ON")):
        return []
    kitty = ("kitten" if system.which("kitten") else "kitty", "@", f"--to={address}")
    pids = {proc.pid, *(ancestor.pid for ancestor in proc.ancestors)}
    try:
        for window in json.loads(system.ask(*kitty, "ls")):
            for tab in window["tabs"]:
                for pane in tab["windows"]:
                    if pane["pid"] in pids and _same_tty(proc, pane["pid"], system):
                        step = run(*kitty, "focus-window", f"--match=id:{int(pane['id'])}")
                        focused = all(level["is_focused"] for level in (window, tab, pane))
                        place = Place("kitty", Precision.PANE, (step,), focused, no_other_tab=True)
                        title = str(pane.get("title", ""))
                        return [replace(place, title=title, caption=title)]
    except (ValueError, LookupError, TypeError):
        pass
    if tty_owner(proc, "kitty"):
        raise stale("KITTY_LISTEN_ON", "kitty")
    return []


def _same_tty(proc: ProcessInfo, pid: int, system: System) -> bool:
    """A different tty means that the process is in another terminal, started from this pane."""
    return system.tty(pid) == proc.tty
