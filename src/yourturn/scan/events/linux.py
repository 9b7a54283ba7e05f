"""inotify, read on the event loop: no threads, and no wake-up unless a file changes.

The scanner's own walk sets each watch just before it lists the folder, so nothing falls between
the two. watchdog would walk the whole history a second time to do the same.
"""

from __future__ import annotations

import asyncio
import contextlib
import errno
import os
from collections.abc import Callable, Sequence
from pathlib import PurePath

import psutil
from inotify_simple import INotify, flags

from yourturn.scan.events import Folder, Hint
from yourturn.scan.tree import SUFFIX

_NAMES = int(
    flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.ONLYDIR | flags.MASK_ADD
)
_CONTENTS = _NAMES | int(flags.MODIFY)
# What another machine writes to these raises no event here.
_SHARED = ("nfs", "cifs", "smb", "9p", "drvfs", "virtiofs", "vboxsf", "fuse.", "ceph", "lustre")
# Seconds after an event at which a folder that lags is looked at: once soon, and once to be sure.
_ECHOES = (0.1, 1.0)


class InotifyWatcher:
    def __init__(self, hint: Callable[[Hint], None]) -> None:
        self.fault = ""
        self._hint = hint
        self._entered: dict[int, str] = {}
        self._fixed: dict[int, set[str]] = {}  # Flat folders, and every folder's ancestors.
        self._flat: dict[str, Folder] = {}
        self._echoes: dict[tuple[str, float], asyncio.TimerHandle] = {}
        self._landmarks: set[str] = set()
        self._inotify = None
        try:
            self._inotify = INotify(nonblocking=True)
        except OSError as error:
            self.fault = f"inotify: {error.strerror}"
        else:
            asyncio.get_running_loop().add_reader(self._inotify, self._read)

    @property
    def reliable(self) -> bool:
        return not self.fault

    def close(self) -> None:
        for timer in self._echoes.values():
            timer.cancel()
        if self._inotify:
            asyncio.get_running_loop().remove_reader(self._inotify)
            self._inotify.close()

    def watch(self, folders: Sequence[Folder]) -> None:
        old, self._fixed = self._fixed, {}
        self._flat = {folder.path: folder for folder in folders if not folder.recursive}
        self._landmarks = set()
        for folder in folders:
            ancestors = _ancestors(folder.path)
            self._landmarks |= {*ancestors, folder.path}
            # Names only: agents keep busy databases in their top folders.
            masks = dict.fromkeys(ancestors, _NAMES)
            for path, mask in (
                masks | ({} if folder.recursive else {folder.path: _CONTENTS})
            ).items():
                if number := self._add(path, mask):
                    self._fixed.setdefault(number, set()).add(path)
        for number in old.keys() - self._fixed.keys() - self._entered.keys():
            with contextlib.suppress(OSError):
                assert self._inotify
                self._inotify.rm_watch(number)
        self.fault = self.fault or _shared([folder.path for folder in folders if folder.recursive])

    def enter(self, folder: str) -> None:
        if number := self._add(folder, _CONTENTS):
            self._entered[number] = folder

    def _add(self, path: str, mask: int) -> int | None:
        try:
            return int(self._inotify.add_watch(path, mask)) if self._inotify else None
        except OSError as error:
            if error.errno == errno.ENOSPC:
                self.fault = "out of watches; raise fs.inotify.max_user_watches"
            return None  # Otherwise it is absent or unreadable, which its parent's watch covers.

    def _read(self) -> None:
        assert self._inotify
        for number, mask, _, name in set(self._inotify.read(timeout=0)):
            if mask & flags.Q_OVERFLOW:
                self.fault = "the kernel's queue overflowed"
                self._hint(Hint(os.sep, whole=True))
            elif mask & flags.IGNORED:
                self._entered.pop(number, None)
            else:
                self._pass_on(number, mask, name)

    def _pass_on(self, number: int, mask: int, name: str) -> None:
        if folder := self._entered.get(number):
            path = os.path.join(folder, name)
            is_link = not mask & flags.MODIFY and os.path.islink(path)
            if name.endswith(SUFFIX) or mask & flags.ISDIR or is_link:
                self._hint(Hint(path))
        for folder in self._fixed.get(number, ()):
            path = os.path.join(folder, name)
            if path in self._landmarks:
                self._hint(Hint(path, whole=True))
            elif (flat := self._flat.get(folder)) and name.endswith(flat.suffix):
                if flat.lags:
                    self._echo(path)
                else:
                    self._hint(Hint(path))

    def _echo(self, path: str) -> None:
        """The first hint serves a whole flurry of events, and the last follows its end."""
        soon, last = _ECHOES
        if timer := self._echoes.pop((path, last), None):
            timer.cancel()
        for key in {(path, soon), (path, last)} - self._echoes.keys():
            self._echoes[key] = asyncio.get_running_loop().call_later(key[1], self._resound, key)

    def _resound(self, key: tuple[str, float]) -> None:
        del self._echoes[key]
        self._hint(Hint(key[0]))


def _ancestors(path: str) -> list[str]:
    """Where `path` may appear or be replaced. Outermost first, so that no `mkdir -p` slips by."""
    home, found = os.path.expanduser("~"), []
    for parent in map(str, PurePath(path).parents):
        found.append(parent)
        enough = parent == home or (len(found) > 2 and not parent.startswith(home + os.sep))
        if enough and os.path.isdir(parent):
            break
    return found[::-1]


def _shared(paths: Sequence[str]) -> str:
    mounts = sorted(psutil.disk_partitions(all=True), key=lambda mount: len(mount.mountpoint))
    for path in paths:
        real = os.path.realpath(path) + os.sep
        kinds = [m.fstype for m in mounts if real.startswith(os.path.join(m.mountpoint, ""))]
        if kinds and kinds[-1].startswith(_SHARED):
            return f"{path} is on {kinds[-1]}"
    return ""
