"""iTerm2: the exact pane by AppleScript, also under `tmux -CC`, or else by a link."""

import re

from yourturn.jump.system import LookupFailedError, ProcessInfo, System
from yourturn.jump.terminals import UUID, Place, macos
from yourturn.jump.terminals.macos import ITERM
from yourturn.structs import replace

_SESSION = re.compile(rf"w\d+t\d+p\d+:{UUID}")


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    app = macos.app_of(proc, system)
    if not (app and app.id == ITERM.id and (proc.tty or proc.native_pane)):
        return []
    if proc.native_pane:
        return [_tmux_pane(proc.native_pane, system)]
    try:
        tabs = macos.list_tabs(ITERM, proc.tty, system)
    except LookupFailedError as error:
        session = proc.environ.get("ITERM_SESSION_ID", "")
        if not (macos.host_app(proc, system) and _SESSION.fullmatch(session)):
            raise
        # The link needs no consent. It came with 3.5.0.
        return [macos.by_link(ITERM, f"iterm2:reveal?sessionid={session}", str(error))]
    if not tabs:
        raise macos.no_tab(ITERM, proc.tty)
    title = re.sub(r" \([^()]*\)$", "", tabs[0].title)  # iTerm2 adds the job's name.
    return [replace(macos.by_script(ITERM, tabs[0]), title=title)]


def _tmux_pane(pane: str, system: System) -> Place:
    """Finds the tab of a `tmux -CC` pane, which has no tty, by the pane's id.

    Several tabs can match, since each tmux server numbers its panes from 0.
    """
    if len(tabs := macos.list_tabs(ITERM, pane, system)) != 1:
        raise LookupFailedError(f"{len(tabs) or 'none'} of iTerm2's tabs show a tmux pane {pane}")
    return replace(macos.by_script(ITERM, tabs[0]), native_pane=pane)
