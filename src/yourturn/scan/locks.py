"""Whether an agent holds its lock on a file, found out without ever taking it."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Collection

from yourturn.scan.storage import status_of

# Only a probe known to see a real agent's lock may say that one it never saw held is free.
IS_PROVEN = sys.platform == "linux"

if sys.platform == "linux":
    _FLOCK = re.compile(r"^\d+: FLOCK +\w+ +\w+ +(\d+) +\w+:\w+:(\d+) ", re.MULTILINE)
    _WITHIN_A_PAGE = 3000  # Bytes.

    class LockProbe:
        """The kernel's table takes some 15 ms to open, so each holder is looked up there once.

        After that, its descriptor shows in microseconds whether it still has the file.
        """

        def __init__(self) -> None:
            self._descriptors: dict[str, str] = {}

        def held(self, paths: Collection[str]) -> dict[str, int | None]:
            """Those of `paths` that are locked, each with its holder's pid.

            Raises `OSError` if one is out of sight, as it may be held all the same.
            """
            known = {path: self._descriptors.get(path, "") for path in paths}
            held: dict[str, int | None] = {
                path: int(seen.split("/")[2]) for path, seen in known.items() if _same(path, seen)
            }
            if rest := [path for path in paths if path not in held]:
                self._descriptors = {
                    path: seen for path, seen in self._descriptors.items() if _same(path, seen)
                }
                holders = _holders()
                for path in rest:
                    # By inode alone: btrfs and overlays show another device in the table.
                    if (status := status_of(path)) and (pid := holders.get(status.st_ino)):
                        held[path] = int(pid)
                        with contextlib.suppress(OSError):
                            self._find_descriptor(path, f"/proc/{pid}/fd")
            return held

        def _find_descriptor(self, path: str, folder: str) -> None:
            """In a container its folder has another path, so it is known by its name and inode."""
            own = os.path.basename(os.path.realpath(path))
            for name in os.listdir(folder):
                with contextlib.suppress(OSError):
                    link = f"{folder}/{name}"
                    if os.path.basename(os.readlink(link)) == own and _same(path, link):
                        self._descriptors[path] = link

    def _holders() -> dict[int, str]:
        """The table comes a page at a time, and skips a line if a lock goes between two pages."""
        if len(table := _table()) > _WITHIN_A_PAGE:
            table += _table()
        return {int(inode): pid for pid, inode in _FLOCK.findall(table)}

    def _table() -> str:
        with contextlib.suppress(OSError), open("/proc/locks", encoding="ascii") as file:
            return file.read()
        return ""

    def _same(path: str, descriptor: str) -> bool:
        with contextlib.suppress(OSError):
            return os.path.samefile(descriptor, path)
        return False

else:

    class LockProbe:
        def held(self, paths: Collection[str]) -> dict[str, int | None]:
            return dict.fromkeys(path for path in paths if status_of(path) and _is_held(path))

    def _is_held(path: str) -> bool:
        with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
            if sys.platform == "win32":
                try:
                    file.read(1)
                except PermissionError:  # Locks are mandatory there.
                    return True
            elif sys.platform == "darwin":
                import fcntl
                import struct

                layout = struct.Struct("qqihh")  # start, length, pid, type, whence
                question = layout.pack(0, 0, 0, fcntl.F_WRLCK, os.SEEK_SET)
                answer = layout.unpack(fcntl.fcntl(file, fcntl.F_GETLK, question))
                return bool(answer[3] != fcntl.F_UNLCK)
        return False
