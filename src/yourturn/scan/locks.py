"""Finds out whether an agent holds its lock on a file, without ever taking the lock."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Collection

from yourturn.scan.storage import status_of

# The probe is verified against a real agent's lock only on Linux. Elsewhere, a lock that was never
# seen held counts as unknown, not as free.
IS_PROVEN = sys.platform == "linux"

if sys.platform == "linux":
    _FLOCK = re.compile(r"^\d+: FLOCK +\w+ +\w+ +(\d+) +\w+:\w+:(\d+) ", re.MULTILINE)
    _WITHIN_A_PAGE = 3000  # Bytes.

    class LockProbe:
        """Finds locks' holders in `/proc/locks`, which takes some 15 ms to open.

        So each holder is looked up there only once. After that, its file descriptor shows in
        microseconds whether it still has the file open.
        """

        def __init__(self) -> None:
            self._descriptors: dict[str, str] = {}

        def held(self, paths: Collection[str]) -> dict[str, int | None]:
            """Returns those of `paths` that are locked, each with its holder's pid.

            Raises `OSError` if a path cannot be examined, as it may still be locked.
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
                    # Only inodes are compared, as btrfs and overlays list another device number.
                    if (status := status_of(path)) and (pid := holders.get(status.st_ino)):
                        held[path] = int(pid)
                        with contextlib.suppress(OSError):
                            self._find_descriptor(path, f"/proc/{pid}/fd")
            return held

        def _find_descriptor(self, path: str, folder: str) -> None:
            """Remembers which of the holder's file descriptors is open on `path`.

            The name and inode are compared, since the folder has another path in a container.
            """
            own = os.path.basename(os.path.realpath(path))
            for name in os.listdir(folder):
                with contextlib.suppress(OSError):
                    link = f"{folder}/{name}"
                    if os.path.basename(os.readlink(link)) == own and _same(path, link):
                        self._descriptors[path] = link

    def _holders() -> dict[int, str]:
        """Returns the pid that holds each locked inode.

        `/proc/locks` is read a page at a time, and skips a line if a lock is released between two
        pages. So a long table is read twice.
        """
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
                except PermissionError:  # Windows refuses to read a locked file.
                    return True
            elif sys.platform == "darwin":
                import fcntl
                import struct

                layout = struct.Struct("qqihh")  # start, length, pid, type, whence
                question = layout.pack(0, 0, 0, fcntl.F_WRLCK, os.SEEK_SET)
                answer = layout.unpack(fcntl.fcntl(file, fcntl.F_GETLK, question))
                return bool(answer[3] != fcntl.F_UNLCK)
        return False
