"""Ptyxis presents a tab through the action that its own notifications use."""

import re

from yourturn.jump.plan import Precision
from yourturn.jump.system import LookupFailedError, ProcessInfo, System
from yourturn.jump.terminals import UUID, Place, gtk, helper_step, tty_owner, tty_owners

_NAME = "org.gnome.Ptyxis"


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not tty_owner(proc, "ptyxis"):
        return []
    if not re.fullmatch(UUID, tab := proc.environ.get("PTYXIS_TAB", "")):
        raise LookupFailedError("Ptyxis can select a tab from version 52 on")
    # `ptyxis --standalone` has no name on the bus. The tabs' parent is a helper, ptyxis-agent.
    if gtk.pid_of(_NAME, system) not in [owner.pid for owner in tty_owners(proc)]:
        return []
    return [Place("Ptyxis", Precision.PANE, (helper_step("ptyxis", tab),), presents=True)]


def present(system: System, tab: str) -> object:
    return gtk.activate(system, "Ptyxis", _NAME, "focus-tab-by-uuid", ("s", tab))
