"""Identifies processes by pid. It imports next to nothing, since hooks and status bars use it."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import psutil

_PTS_MAJOR = 136


def start_ticks(pid: int) -> str:
    """On Linux, when a running process began: exact, and immune to changes of the clock."""
    fields = _stat(pid)
    return fields[19].decode() if fields and fields[0] not in b"ZX" else ""


def birth(pid: int) -> str:
    """Returns what tells a process from a later one with its pid, or "" if it has ended."""
    if sys.platform == "linux":
        return start_ticks(pid)
    status, began = _asked(pid)
    return "" if status == "zombie" else began


def started_at(process: psutil.Process) -> float:
    """Returns the start time.

    On macOS psutil's value is not used, as it adds every clock correction since psutil's import.
    """
    if sys.platform == "darwin":
        from yourturn.system import darwin

        return darwin.started_at(process.pid)
    return process.create_time()


def name(pid: int) -> str:
    # This is several times faster than psutil, which matters as every process is read.
    if sys.platform == "linux":
        with open(f"/proc/{pid}/comm", "rb", buffering=0) as file:
            return file.read(64).decode(errors="replace").rstrip("\n")
    import psutil

    return psutil.Process(pid).name()


def tty(pid: int) -> str:
    """Returns the process's terminal. psutil 7.2 never finds one opened after its first call."""
    if sys.platform == "darwin":
        from yourturn.system import darwin

        return darwin.tty(pid)
    if not (fields := _stat(pid)) or not (device := int(fields[4])):
        return ""
    return pts_name(device) or f"/dev/tty{_minor(device)}"


def pts_name(device: int) -> str:
    """On Linux, the name of the device with that number, if it is a pseudo-terminal."""
    return f"/dev/pts/{_minor(device)}" if device >> 8 & 0xFFF == _PTS_MAJOR else ""


def is_suspended(pid: int) -> bool:
    if sys.platform == "linux":
        return _stat(pid)[:1] == [b"T"]
    return _asked(pid)[0] == "stopped"


def _minor(device: int) -> int:
    return device & 0xFF | device >> 12 & 0xFFF00


def _stat(pid: int) -> list[bytes]:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            # The process's name comes before, in brackets, and may contain any character.
            return file.read(4096).rpartition(b")")[2].split()
    except OSError:
        return []


def _asked(pid: int) -> tuple[str, str]:
    import psutil

    try:
        process = psutil.Process(pid)
        return process.status(), str(started_at(process))
    except psutil.Error:
        return "", ""
