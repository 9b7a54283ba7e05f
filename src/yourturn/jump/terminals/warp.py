"""Warp gives each pane a link that brings it forward, and does not say which pane is in front."""

import re

from yourturn.jump.plan import Precision, run
from yourturn.jump.system import LookupFailedError, MissingError, ProcessInfo, System
from yourturn.jump.terminals import Place, macos, tty_owner

# Each release channel has a scheme of its own (warpdotdev/warp, app/src/terminal/focus_env.rs).
_LINK = re.compile(r"warp(preview|oss)?://session/[0-9a-f]{32}")
_NO_ANSWER = "Warp does not say which pane is in front"


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    app = macos.host_app(proc, system)
    if not (app.id.startswith("dev.warp.") if app else tty_owner(proc, "warp")):
        return []
    if not _LINK.fullmatch(link := proc.environ.get("WARP_FOCUS_URL", "")):
        raise LookupFailedError("a newer Warp would select the pane")
    if app:
        return [macos.by_link(app, link, _NO_ANSWER)]
    if not system.which("xdg-open"):
        raise MissingError("xdg-open")
    return [Place("Warp", Precision.PANE, (run("xdg-open", link),), presents=True)]
