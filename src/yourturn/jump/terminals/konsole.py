"""Konsole: the exact tab or split, over D-Bus. Its window is raised by the desktop."""

import re

from yourturn.jump.plan import Precision
from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals import Place, helper_step, stale, tty_owner
from yourturn.structs import replace
from yourturn.system.bus import Method

_SESSION, _WINDOW = "org.kde.konsole.Session", "org.kde.konsole.Window"
_SHOWN_TITLE = 1


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    service = proc.environ.get("KONSOLE_DBUS_SERVICE", "")
    if not (service and tty_owner(proc, "konsole")):
        return []
    session = proc.environ.get("KONSOLE_DBUS_SESSION", "")
    valid = re.fullmatch(r":\d+\.\d+|org\.kde\.konsole(-\d+)?", service)
    if not (valid and re.fullmatch(r"/Sessions/\d+", session)):
        raise stale("KONSOLE_DBUS_SESSION", "tab")
    pid = system.call("Konsole", Method(service, session, _SESSION, "processId"))
    if not pid or system.tty(pid) != proc.tty:
        raise stale("KONSOLE_DBUS_SESSION", "tab")
    number = session.rpartition("/")[2]
    # Every window is searched, since KONSOLE_DBUS_WINDOW goes stale when a tab is dragged to
    # another window.
    listing = Method(service, "/Windows", "org.freedesktop.DBus.Introspectable", "Introspect")
    for name in re.findall(r'<node name="(\d+)"', system.call("Konsole", listing) or ""):
        window = (service, f"/Windows/{name}", _WINDOW)
        if number in (system.call("Konsole", Method(*window, "sessionList")) or ()):
            # Konsole updates `currentSession`, and so the window's title, only once the window is
            # active.
            front = str(system.call("Konsole", Method(*window, "currentSession")))
            place = Place("Konsole", Precision.PANE, (helper_step("konsole", *window[:2], number),))
            title, caption = (_title(system, service, each) for each in (number, front))
            return [replace(place, focused=front == number, title=title, caption=caption)]
    return []


def _title(system: System, service: str, session: str) -> str:
    if not session.isdecimal():  # No tab has had the focus yet.
        return ""
    method = Method(service, f"/Sessions/{session}", _SESSION, "title")
    return system.call("Konsole", method, "i", _SHOWN_TITLE) or ""


def select(system: System, service: str, window: str, session: str) -> object:
    method = Method(service, window, _WINDOW, "setCurrentSession")
    return system.call("Konsole", method, "i", int(session))
