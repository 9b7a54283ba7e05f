"""GNOME Terminal and Ghostty. Each presents a tab when asked, and neither says which is in front.

Under Wayland the window comes forward only with a token, or if the app has the focus already.
"""

import re
from typing import Any

from yourturn.jump.plan import Precision
from yourturn.jump.system import LookupFailedError, ProcessInfo, System
from yourturn.jump.terminals import Place, helper_step, stale, tty_owner
from yourturn.system.bus import Method

_TERMINAL = "GNOME Terminal"
_SEARCH = ("/org/gnome/Terminal/SearchProvider", "org.gnome.Shell.SearchProvider2")
_GHOSTTY = "com.mitchellh.ghostty"


def gnome_terminal(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    """Finds the tab through the terminal's search provider. An empty search lists every tab."""
    if not tty_owner(proc, "gnome-terminal"):
        return []
    service = proc.environ.get("GNOME_TERMINAL_SERVICE", "")
    tab = proc.environ.get("GNOME_TERMINAL_SCREEN", "").rpartition("/")[2].replace("_", "-")
    if not re.fullmatch(r":\d+\.\d+", service):
        raise stale("GNOME_TERMINAL_SERVICE", "terminal")
    tabs = system.call(_TERMINAL, Method(service, *_SEARCH, "GetInitialResultSet"), "as", [])
    if tabs is None:
        setting = "org.gnome.Terminal.Legacy.Settings shell-integration-enabled"
        raise LookupFailedError(
            f"{_TERMINAL} would select the tab after `gsettings set {setting} true`"
        )
    if tab not in tabs:
        raise stale("GNOME_TERMINAL_SCREEN", "tab")
    facts = system.call(_TERMINAL, Method(service, *_SEARCH, "GetResultMetas"), "as", tabs) or ()
    titles = {each["id"].value: each["name"].value for each in facts if "name" in each}
    title = titles.get(tab, "")
    place = Place(
        _TERMINAL,
        Precision.PANE,
        (helper_step("gnome-terminal", service, tab),),
        title=title,
        caption=title,
        own_title=bool(title) and [*titles.values()].count(title) == 1,
        presents=True,
    )
    return [place]


def present_in_gnome_terminal(system: System, service: str, tab: str) -> object:
    if system.token:  # GNOME Terminal keeps the token for the next window that it presents.
        app = Method(service, "/org/gnome/Terminal", "org.freedesktop.Application", "Activate")
        system.call(_TERMINAL, app, "a{sv}", _platform_data(system))
    return system.call(_TERMINAL, Method(service, *_SEARCH, "ActivateResult"), "sasu", tab, [], 0)


def ghostty(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    surface = proc.environ.get("GHOSTTY_SURFACE_ID", "")
    owner = tty_owner(proc, "ghostty")
    if not (owner and system.platform == "linux" and re.fullmatch(r"0x[0-9a-f]{1,16}", surface)):
        return []
    if pid_of(_GHOSTTY, system) != owner.pid:  # Only the first instance owns the bus name.
        return []
    return [Place("Ghostty", Precision.PANE, (helper_step("ghostty", surface),), presents=True)]


def present_in_ghostty(system: System, surface: str) -> object:
    return activate(system, "Ghostty", _GHOSTTY, "present-surface", ("t", int(surface, 16)))


def pid_of(name: str, system: System) -> object:
    """Returns the pid of the process that owns a name on the session bus."""
    owner = Method.of("org.freedesktop.DBus", "GetConnectionUnixProcessID")
    return system.call("the session bus", owner, "s", name)


def activate(system: System, app: str, name: str, action: str, value: tuple[str, object]) -> object:
    """Runs an action of a GTK app. `value` is the argument's D-Bus signature and its value."""
    from dbus_fast import Variant

    method = Method.of(name, "Activate")._replace(interface="org.gtk.Actions")
    return system.call(app, method, "sava{sv}", action, [Variant(*value)], _platform_data(system))


def _platform_data(system: System) -> dict[str, Any]:
    """Returns the activation token under two keys: GTK 3 reads the first, GTK 4 the second."""
    from dbus_fast import Variant

    names = ("desktop-startup-id", "activation-token") if system.token else ()
    return {name: Variant("s", system.token) for name in names}
