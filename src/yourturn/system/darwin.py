"""Queries macOS through plain C calls, for commands that cannot wait for PyObjC to load."""

import ctypes
import functools
import stat
import struct
import sys
from ctypes import byref, c_int, c_long, c_size_t, c_uint32, c_void_p
from typing import Any

_ONE_PROCESS = (1, 14, 1)  # CTL_KERN, KERN_PROC, KERN_PROC_PID
_KINFO_PROC = struct.Struct("=qi560xi72x")  # p_starttime, and e_tdev at 572, of 648 bytes.
_NO_DEVICE = -1
_OWN_SESSION, _HAS_GRAPHICS = 2**32 - 1, 0x10  # callerSecuritySession, sessionHasGraphicAccess


@functools.cache
def _library(name: str) -> ctypes.CDLL:
    framework = f"/System/Library/Frameworks/{name}.framework/{name}"
    return ctypes.CDLL("/usr/lib/libSystem.B.dylib" if name == "System" else framework)


def _call(library: str, function: str, returns: Any, *arguments: Any) -> Any:
    found = _library(library)[function]
    found.restype = returns
    return found(*arguments)


def _process(pid: int) -> tuple[int, ...]:
    """Returns a process's start time and terminal device. This needs no permission."""
    name, facts = (c_int * 4)(*_ONE_PROCESS, pid), ctypes.create_string_buffer(_KINFO_PROC.size)
    size = c_size_t(len(facts))
    failed = _call("System", "sysctl", c_int, name, 4, facts, byref(size), None, c_size_t(0))
    return (0, 0, _NO_DEVICE) if failed or not size.value else _KINFO_PROC.unpack(facts.raw)


def started_at(pid: int) -> float:
    """Returns the start time, as the clock read then, or 0 if there is no such process."""
    seconds, microseconds, _ = _process(pid)
    return seconds + microseconds / 1e6


def tty(pid: int) -> str:
    if (device := _process(pid)[2]) == _NO_DEVICE:
        return ""
    name = ctypes.create_string_buffer(128)
    found = _call("System", "devname_r", c_void_p, device, stat.S_IFCHR, name, len(name))
    return f"/dev/{name.value.decode()}" if found else ""


def graphical_session() -> int:
    """Returns the id of this process's login session, or 0 if that has no screen."""
    session, attributes = c_uint32(), c_uint32()
    arguments = c_uint32(_OWN_SESSION), byref(session), byref(attributes)
    failed = _call("Security", "SessionGetInfo", c_int, *arguments)
    return session.value if not failed and attributes.value & _HAS_GRAPHICS else 0


def consent(bundle: str) -> int:
    """Returns the error that an Apple event to the app would get, or 0. It shows no prompt."""
    address, name = (c_void_p * 2)(), bundle.encode()
    by_bundle, anything = (c_uint32(int.from_bytes(code)) for code in (b"bund", b"****"))
    _call("CoreServices", "AECreateDesc", None, by_bundle, name, c_long(len(name)), address)
    question = "AEDeterminePermissionToAutomateTarget"
    try:
        return int(_call("CoreServices", question, c_int, address, anything, anything, False))
    finally:
        _call("CoreServices", "AEDisposeDesc", None, address)


# `consent` runs in its own process, as it can hang and a process keeps its first answer.
if __name__ == "__main__":
    print(consent(sys.argv[1]))
