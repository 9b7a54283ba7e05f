"""Finds, by their processes, the Linux screen lockers that tell neither D-Bus nor logind."""

import contextlib
import os
import re
import sys
import time

from yourturn.system import pids

# The kernel keeps 15 bytes of a name. Nix runs a program as `.name-wrapped`.
_LOCKER = re.compile(
    rb"\.?(?:i3lock|slock|xsecurelock|xlock|xlockmore|xtrlock|pyxtrlock|alock|sxlock|sflock|metalock"
    rb"|physlock|swaylock|hyprlock|gtklock|waylock|kscreenlocker_g|xscreensaver-(?:gf|au))"
    rb"(?:-.*)?\n"
)
# A script's process can become a locker at any time, through `exec`.
_INTERPRETER = re.compile(rb"(?:.*sh|.*lock.*|python.*|perl|env)\n", re.DOTALL)
_ROOT, _NOBODY = 0, 65534  # A locker that is setuid runs as one of these.
_DISPLAYS = ("WAYLAND_DISPLAY", "DISPLAY")
_REMEMBERED_FOR = 30.0  # Seconds after which names are read again, since pids are reused.


class Lockers:
    """Finds lockers. It reads each process's name twice, and more if it may become a locker."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._unsettled: set[str] = set()  # The pids that are lockers, or may still become one.
        self._last_pid = self._newest = b""
        self._forget_at = 0.0

    def is_running(self) -> bool:
        """Whether a locker runs on our display. Reading its environment can block."""
        return any(map(_locks_our_display, self.running()))

    def running(self) -> frozenset[str]:
        """Returns the lockers' pids on any display. /proc is listed only after a new process."""
        known, unsettled = self._seen, self._unsettled
        if is_forgetting := (now := time.monotonic()) > self._forget_at:
            unsettled, self._forget_at = known, now + _REMEMBERED_FOR
        last_pid = _read("sys/kernel", "ns_last_pid")
        if not last_pid or last_pid != self._last_pid or is_forgetting:
            self._seen = _pids()
        names = {pid: _read(pid, "comm") for pid in self._seen - known | self._seen & unsettled}
        lockers = {pid for pid, name in names.items() if _LOCKER.fullmatch(name)}
        # A process that is new may be between its fork and its exec.
        self._unsettled = lockers | {
            pid for pid, name in names.items() if pid not in known or _INTERPRETER.fullmatch(name)
        }
        # A process gets its pid a moment before /proc lists it. So the listing counts as current
        # only once the last pid has stayed the same for two calls.
        is_confirmed, self._newest = last_pid == self._newest, last_pid
        self._last_pid = last_pid if is_confirmed else b""
        # A zombie has no start ticks, and so is left out.
        return frozenset(pid for pid in lockers if pids.start_ticks(int(pid)))


def _pids() -> set[str]:
    with contextlib.suppress(OSError):
        return set(filter(str.isdecimal, os.listdir("/proc")))
    return set()


def _locks_our_display(pid: str) -> bool:
    """Whether a locker is on our display. If unreadable, as for a setuid one, assume that it is."""
    if sys.platform == "win32":
        return False
    status = re.search(rb"\nUid:\s*(\d+)", _read(pid, "status"))
    if not status or int(status[1]) not in (os.getuid(), _ROOT, _NOBODY):
        return False
    variables = (os.fsdecode(each).partition("=") for each in _read(pid, "environ").split(b"\0"))
    theirs = {name: value for name, _, value in variables if name in _DISPLAYS and value}
    for name in _DISPLAYS:
        if name in theirs and (ours := os.environ.get(name)):
            return _server(theirs[name]) == _server(ours)
    return not theirs


def _server(display: str) -> str:
    """Normalizes a display, so that `:0.0` equals `:0`, and `wayland-1` its socket's path."""
    return re.sub(r"(:\d+)\.\d+$", r"\1", os.path.basename(display)).removeprefix("unix")


def _read(pid: str, name: str) -> bytes:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.readall()
    return b""
