"""Any terminal's window on sway."""

import json
from collections.abc import Iterator
from typing import Any

from yourturn.jump.plan import run
from yourturn.jump.system import Seat, System
from yourturn.jump.terminals import Place, Window, window_of


def find(seat: Seat, project: str, system: System) -> list[Place]:
    if not system.environ.get("SWAYSOCK"):
        return []
    try:
        return window_of(seat, list(_windows(json.loads(system.ask("swaymsg", "-t", "get_tree")))))
    except (ValueError, LookupError, TypeError):
        return []


def _windows(node: dict[str, Any]) -> Iterator[Window]:
    if node.get("pid"):
        step = run("swaymsg", f"[con_id={int(node['id'])}] focus")
        yield Window(str(node["id"]), node["pid"], node["focused"], step)
    for child in (*node.get("nodes", ()), *node.get("floating_nodes", ())):
        yield from _windows(child)
