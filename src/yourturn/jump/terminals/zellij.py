"""Zellij: the exact pane, seen through whichever terminal is attached."""

import re
from collections.abc import Sequence

from yourturn.jump.plan import Precision
from yourturn.jump.system import LookupFailedError, ProcessInfo, System
from yourturn.jump.terminals import Place, clients, command_of, helper_step, stale, tty_owner

_MAX_PANES = 30  # The most panes that are tried in one tab.


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not (server := tty_owner(proc, "zellij")):
        return []
    session = proc.environ.get("ZELLIJ_SESSION_NAME", "")
    pane = f"terminal_{proc.environ.get('ZELLIJ_PANE_ID', '')}"
    # The server's own executable is used, since a client of another version cannot talk to it.
    program = server.exe if server.exe and system.exists(server.exe) else "zellij"
    zellij = command_of(program, proc, system, "ZELLIJ_SOCKET_DIR", "XDG_RUNTIME_DIR", "TMPDIR")
    action = (*zellij, f"--session={session}", "action")
    if (shown := _shown(action, system)) is None:
        raise stale("ZELLIJ_SESSION_NAME", "session")
    if not shown:  # The pane is selected later, once a terminal is attached.
        attach = (*zellij, "attach", "--", session)
        return [Place("Zellij", Precision.PANE, (), focused=False, attach=attach)]
    steps = (helper_step("zellij", pane, *action),)
    # With several clients, Zellij does not say which one shows which pane.
    focused = pane in shown if len({*shown}) == 1 or pane not in shown else None
    attached = clients.in_terminals("zellij", system)
    if len(attached) > 1:
        attached = clients.connected(attached, server.pid, system)
    if not attached:
        raise LookupFailedError("the terminal that is attached to its Zellij was not found")
    return [Place("Zellij", Precision.PANE, steps, focused, client=pid) for pid in attached]


def _shown(action: Sequence[str], system: System) -> list[str] | None:
    """Returns the pane that each client has in front, or None if the session does not answer."""
    answer = system.ask(*action, "list-clients")
    return re.findall(r"^\d+ +(\S+)", answer, re.MULTILINE) if "CLIENT_ID" in answer else None


def seek(system: System, pane: str, *action: str) -> bool:
    """Focuses the pane. Zellij before 0.44.1 cannot do so by id, so every pane is tried in turn.

    Cycling through all the panes of a tab leaves that tab as it was.
    """
    system.ask(*action, "focus-pane-id", pane)
    if (shown := _shown(action, system)) is None or pane in shown:
        return shown is not None
    for tab in range(len(system.ask(*action, "query-tab-names").splitlines())):
        system.ask(*action, "go-to-tab", str(tab + 1))
        seen: list[object] = []
        while (shown := _shown(action, system) or []) not in seen and len(seen) < _MAX_PANES:
            if pane in shown:
                return True
            seen.append(shown)
            system.ask(*action, "focus-next-pane")
    raise LookupFailedError("no tab of Zellij has its pane in reach; it may be a floating one")
