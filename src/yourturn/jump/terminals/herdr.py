"""herdr: the exact pane, seen through whichever terminal is attached."""

import json
import re

from yourturn.jump.plan import Precision, run
from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals import Place, clients, command_of, stale, tty_owner
from yourturn.model import Ancestor
from yourturn.structs import replace

_PANE = "HERDR_PANE_ID"
_SOCKET = "HERDR_SOCKET_PATH"
_ID = re.compile(r"\w[\w:-]*")


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not (server := tty_owner(proc, "herdr")):
        return []
    program = server.exe if server.exe and system.exists(server.exe) else "herdr"
    herdr = command_of(program, proc, system, _SOCKET)
    place = _pane(proc, herdr, system)
    if not (attached := _clients(server, system)):
        return [replace(place, focused=False, attach=herdr)]
    # Each terminal can have a view of its own, and one that runs ssh may show another machine.
    is_sole_view = len(attached) == 1 and (
        attached == [server.pid] or set(system.children(attached[0])) <= {server.pid}
    )
    if place.focused and not is_sole_view:
        place = replace(place, focused=None)
    return [replace(place, client=pid) for pid in attached]


def _pane(proc: ProcessInfo, herdr: tuple[str, ...], system: System) -> Place:
    """Looks the pane up by its variable. That works after a move, as herdr keeps the old id."""
    if not _ID.fullmatch(name := proc.environ.get(_PANE, "")):
        raise stale(_PANE, "pane")
    try:
        pane = json.loads(system.ask(*herdr, "pane", "get", name))["result"]["pane"]
        facts = json.loads(system.ask(*herdr, "pane", "process-info", "--pane", name))
        shell = facts["result"]["process_info"]["shell_pid"]
        # Only a pane in which herdr has recognised an agent can be selected by its id.
        kind, key = ("agent", "pane_id") if pane.get("agent") else ("tab", "tab_id")
        if system.tty(shell) != proc.tty or not _ID.fullmatch(pane[key]):
            raise stale(_PANE, "pane")
        step, title = run(*herdr, kind, "focus", pane[key]), str(pane.get("terminal_title") or "")
        return Place("herdr", Precision.PANE, (step,), bool(pane["focused"]), title=title)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise stale(_PANE, "pane") from None


def _clients(server: Ancestor, system: System) -> list[int]:
    if server.tty:  # With `--no-session`, one process is both server and client.
        return [server.pid]
    connected = clients.connected(clients.in_terminals("herdr", system), server.pid, system)
    # Commands such as `herdr agent attach` connect too, but show one pane or none.
    procs = filter(None, map(system.process_info, connected))
    return [proc.pid for proc in procs if _is_interface(proc.argv)]


def _is_interface(argv: tuple[str, ...]) -> bool:
    return not argv[1:] or argv[1].startswith("-") or argv[1] == "session"
