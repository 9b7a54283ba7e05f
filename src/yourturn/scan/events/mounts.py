"""Watches Linux's mount table, which signals each change. A mount raises no file event."""

from __future__ import annotations

import asyncio
import os
import select
import sys
from collections.abc import Callable, Iterable

from yourturn.system import mounts

assert sys.platform == "linux"

# On these file systems, a write from another machine raises no event here.
_SHARED = ("nfs", "cifs", "smb", "9p", "drvfs", "virtiofs", "vboxsf", "fuse.", "ceph", "lustre")


class Mounts:
    def __init__(self, changed: Callable[[set[str]], None]) -> None:
        """`changed` is given the points at which something was mounted or unmounted."""
        self._changed = changed
        self._file = open("/proc/self/mountinfo", "rb")  # noqa: SIM115 - `close` closes it.
        # The file signals with POLLPRI. asyncio cannot wait for that, but it can wait for an epoll
        # object that does.
        self._signal = select.epoll()
        self._signal.register(self._file, select.EPOLLPRI)
        self._table = self._read()
        asyncio.get_running_loop().add_reader(self._signal, self._compare)

    def shared(self, paths: Iterable[str]) -> str:
        """Describes the first of `paths` on a file system that other machines write to, if any."""
        table = sorted(self._table, key=lambda mount: len(mount.point))
        for path in paths:
            real = os.path.realpath(path) + os.sep
            kinds = [each.kind for each in table if real.startswith(os.path.join(each.point, ""))]
            if kinds and kinds[-1].startswith(_SHARED):
                return f"{path} is on {kinds[-1]}"
        return ""

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._signal)
        self._signal.close()
        self._file.close()

    def _compare(self) -> None:
        self._signal.poll(0)
        old, self._table = self._table, self._read()
        if points := {mount.point for mount in set(old) ^ set(self._table)}:
            self._changed(points)

    def _read(self) -> list[mounts.Mount]:
        self._file.seek(0)
        return mounts.parse(self._file.read())
