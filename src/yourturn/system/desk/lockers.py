"""Screen lockers that tell neither D-Bus nor logind, known on Linux by their processes."""

import contextlib
import os
import re
import sys
import time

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
_REMEMBERED_FOR = 30.0  # Seconds, after which a pid may be another process's.


class Lockers:
    """It reads each process's name twice, and again only if that process could yet become one."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._ruled_out: set[str] = set()
        self._forget_at = 0.0

    def is_running(self) -> bool:
        """Whether one is running on our display."""
        if (now := time.monotonic()) > self._forget_at:
            self._ruled_out, self._forget_at = set(), now + _REMEMBERED_FOR
        try:
            pids = set(filter(str.isdecimal, os.listdir("/proc")))
        except OSError:
            return False
        # A process that was new at the last look may have been between its fork and its exec.
        known, self._seen, ruled_out = self._seen, pids, self._ruled_out & pids
        found = False
        for pid in pids - ruled_out:
            name = _read(pid, "comm")
            if _LOCKER.fullmatch(name):
                found = found or _locks_our_display(pid)
            elif pid in known and not _INTERPRETER.fullmatch(name):
                ruled_out.add(pid)
        self._ruled_out = ruled_out
        return found


def _locks_our_display(pid: str) -> bool:
    """If its display cannot be read, as that of a setuid locker cannot, assume that it is ours."""
    if sys.platform == "win32":
        return False
    status = re.search(rb"State:\s*(\w).*\nUid:\s*(\d+)", _read(pid, "status"), re.DOTALL)
    if not status or status[1] == b"Z" or int(status[2]) not in (os.getuid(), _ROOT, _NOBODY):
        return False
    variables = (os.fsdecode(each).partition("=") for each in _read(pid, "environ").split(b"\0"))
    theirs = {name: value for name, _, value in variables if name in _DISPLAYS and value}
    for name in _DISPLAYS:
        if name in theirs and (ours := os.environ.get(name)):
            return _server(theirs[name]) == _server(ours)
    return not theirs


def _server(display: str) -> str:
    """`:0.0` and `:0` are one server, and so are `wayland-1` and the path of that socket."""
    return re.sub(r"(:\d+)\.\d+$", r"\1", os.path.basename(display)).removeprefix("unix")


def _read(pid: str, name: str) -> bytes:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.readall()
    return b""
