"""Processes in containers on this Linux kernel, whose pids, terminals and paths are not ours.

A process is in a container if it has pids of its own, or mounts of its own through which it cannot
write to our home folder. Toolbx and Nix's FHS environments have neither, and so confine nothing.
On other systems, no process is in one.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import stat
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from yourturn.system import mounts, pids

OWN_TERMINAL = "container:"  # It comes before the name of a terminal that is not one of ours.
_NAMESPACES = ("pid", "mnt")


def container_of(pid: int) -> str | None:
    """What tells its container from others. It is empty outside any, and None if it has ended."""
    if sys.platform != "linux" or not _our_namespaces():
        return ""
    try:
        return _container_of(pid)
    except PermissionError:  # Of another user's process, only this much can be asked.
        return "unknown" if len(_pids_of(pid)) > 1 else ""
    except OSError:
        return None


def contained() -> list[int]:
    """This user's processes that are in a container."""
    found = []
    for name in os.listdir("/proc") if sys.platform == "linux" and _our_namespaces() else ():
        with contextlib.suppress(OSError):
            if name.isdecimal() and _container_of(int(name)):
                found.append(int(name))
    return found


def inner_pid(pid: int) -> int:
    """The pid by which it knows itself, or 0 if it has ended."""
    return [0, *_pids_of(pid)][-1]


def pid_namespace(pid: int) -> str:
    with contextlib.suppress(OSError):
        return os.readlink(f"/proc/{pid}/ns/pid")
    return ""


def terminal(pid: int) -> str:
    """A contained process's terminal. Each container counts its own from /dev/pts/0."""
    name = pids.tty(pid)
    with contextlib.suppress(OSError):
        status = os.stat(f"/proc/{pid}/fd/0")
        is_open = stat.S_ISCHR(status.st_mode) and status.st_nlink
        if sys.platform == "linux" and is_open and not name:
            # With bubblewrap's --new-session it reads a terminal that does not control it.
            name = pids.pts_name(status.st_rdev)
    for descriptor in range(3 if name else 0):
        with contextlib.suppress(OSError):
            if os.path.samefile(f"/proc/{pid}/fd/{descriptor}", name):
                return name
    return name and OWN_TERMINAL + name


def path_here(pid: int, path: str) -> str:
    """Our name for what the process calls `path`, or nothing if that is only in its container."""
    names = _other_names(path, _mounts_of(pid), _mounts_of("self"))
    return next((name for name in names if _is_same(pid, path, name)), "")


def shares(pid: int, path: str) -> bool:
    """Whether what we call `path` is mounted in the process's container, or will be once made."""
    real = Path(os.path.realpath(path))
    path = str(next(filter(os.path.exists, (real, *real.parents)), real))
    names = _other_names(path, _mounts_of("self"), _mounts_of(pid))
    return any(_is_same(pid, name, path) for name in names)


@contextlib.contextmanager
def reached(pid: int, path: str) -> Iterator[str]:
    """A path that leads to what the process calls `path`, for as long as the context lasts.

    No link is followed, since one below /proc/PID/root that begins with a slash leads to our files.
    """
    if sys.platform != "linux" or not path.startswith("/") or "\0" in path or "/../" in f"{path}/":
        raise FileNotFoundError(path)
    handle = os.open(f"/proc/{pid}/root", os.O_PATH)
    try:
        for name in filter(None, path.split("/")):
            parent, handle = handle, os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=handle)
            os.close(parent)
            if stat.S_ISLNK(os.fstat(handle).st_mode):
                raise FileNotFoundError(path)
        yield f"/proc/self/fd/{handle}"
    finally:
        os.close(handle)


def listening_sockets(pid: int) -> list[str]:
    """The paths at which the process listens, as it calls them. See proc_net(5)."""
    with contextlib.suppress(OSError):
        table = os.fsdecode(Path(f"/proc/{pid}/net/unix").read_bytes())
        paths = dict(re.findall(r"(?m)^\S+ \S+ \S+ 00010000 \S+ \S+ +(\d+) (/.*)$", table))
        links = set()
        for name in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                links.add(os.readlink(f"/proc/{pid}/fd/{name}"))
        return [path for inode, path in paths.items() if f"socket:[{inode}]" in links]
    return []


def _container_of(pid: int) -> str:
    (our_pids, our_mounts), (its_pids, its_mounts) = _our_namespaces(), _namespaces(pid)
    if its_pids != our_pids:
        return its_pids
    return its_mounts if its_mounts != our_mounts and not _can_write_home(pid) else ""


def _namespaces(pid: int | str) -> tuple[str, ...]:
    return tuple(os.readlink(f"/proc/{pid}/ns/{kind}") for kind in _NAMESPACES)


@functools.cache
def _our_namespaces() -> tuple[str, ...]:
    with contextlib.suppress(OSError):
        return _namespaces("self")
    return ()


def _can_write_home(pid: int) -> bool:
    home = os.path.realpath(os.path.expanduser("~"))
    with contextlib.suppress(OSError), reached(pid, home) as theirs:
        return os.path.samefile(theirs, home) and os.access(theirs, os.W_OK)
    return False


def _pids_of(pid: int) -> list[int]:
    """One for each namespace, from ours inwards."""
    with contextlib.suppress(OSError):
        if line := re.search(rb"(?m)^NSpid:(.*)", Path(f"/proc/{pid}/status").read_bytes()):
            return [int(each) for each in line[1].split()]
    return []


def _mounts_of(pid: int | str) -> list[mounts.Mount]:
    with contextlib.suppress(OSError):
        return mounts.parse(Path(f"/proc/{pid}/mountinfo").read_bytes())
    return []


def _other_names(path: str, known: list[mounts.Mount], other: list[mounts.Mount]) -> Iterator[str]:
    """Where the `other` mounts may show a path of the `known` ones. The nearest comes first."""
    nearest_first = sorted(other, key=lambda mount: -len(mount.root))
    for mount in known:
        if on_device := _moved(path, mount.point, mount.root):
            alike = (each for each in nearest_first if each.device == mount.device)
            yield from filter(None, (_moved(on_device, each.root, each.point) for each in alike))


def _moved(path: str, old: str, new: str) -> str:
    pure = PurePosixPath(path)
    return str(new / pure.relative_to(old)) if pure.is_relative_to(old) else ""


def _is_same(pid: int, theirs: str, ours: str) -> bool:
    """The tables only suggest a name. The inode proves it."""
    with contextlib.suppress(OSError, ValueError), reached(pid, theirs) as found:
        return os.path.samefile(found, ours)
    return False
