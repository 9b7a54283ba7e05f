"""cmux: the exact pane by AppleScript, or else by a link. Its CLI refuses outside callers."""

import re

from yourturn.jump.system import LookupFailedError, ProcessInfo, System
from yourturn.jump.terminals import UUID, Place, macos, stale
from yourturn.jump.terminals.macos import CMUX


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    app = macos.host_app(proc, system)
    if not app or app.id != CMUX.id:
        return []
    surface = proc.environ.get("CMUX_SURFACE_ID", "").upper()
    if not re.fullmatch(UUID, surface):
        raise stale("CMUX_SURFACE_ID", "pane")
    try:
        tabs = macos.list_tabs(CMUX, surface, system)
    except LookupFailedError as error:
        if not re.fullmatch(UUID, workspace := proc.environ.get("CMUX_WORKSPACE_ID", "")):
            raise
        return [macos.by_link(CMUX, f"cmux://workspace/{workspace}/surface/{surface}", str(error))]
    if not (own := [tab for tab in tabs if tab.name.upper() == surface]):
        raise stale("CMUX_SURFACE_ID", "pane")
    return [macos.by_script(CMUX, own[0])]
