"""Hyprland: any terminal's window."""

import json
import re

from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals import ListedWindow, Place, helper_step, window_of


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not system.environ.get("HYPRLAND_INSTANCE_SIGNATURE"):
        return []
    try:
        active = json.loads(system.ask("hyprctl", "-j", "activewindow")).get("address")
        windows = [
            ListedWindow(
                address, w["pid"], address == active, helper_step("hyprland", address), title
            )
            for w in json.loads(system.ask("hyprctl", "-j", "clients"))
            for address, title in [(w["address"], w["title"])]
            # The address is checked because it becomes part of Lua code.
            if w["mapped"] and re.fullmatch(r"0x[0-9a-f]+", address)
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        return []
    return window_of(proc, windows, system=system)


def focus(system: System, address: str) -> bool:
    """Tries both forms of the command. With a Lua configuration (0.55) only the first works."""
    window = f"address:{address}"
    forms = [(f'hl.dsp.focus({{ window = "{window}" }})',), ("focuswindow", window)]
    return any(system.ask("hyprctl", "dispatch", *form).strip() == "ok" for form in forms)
