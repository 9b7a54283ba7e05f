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

OWN_TERMINAL = "container:"  # This prefixes the name of a terminal that exists only in a container.
_NAMESPACES = ("pid", "mnt")


def container_of(pid: int) -> str | None:
    """Returns an id of the process's container: empty if it is in none, and None if it ended."""
    if sys.platform != "linux" or not _our_namespaces():
        return ""
    try:
        return _container_of(pid)
    except PermissionError:
        # Another user's process hides its namespaces, but its list of pids can be read.
        return "unknown" if len(_pids_of(pid)) > 1 else ""
    except OSError:
        return None


def contained() -> list[int]:
    """Returns this user's processes that are in a container."""
    found = []
    for name in os.listdir("/proc") if sys.platform == "linux" and _our_namespaces() else ():
        with contextlib.suppress(OSError):
            if name.isdecimal() and _container_of(int(name)):
                found.append(int(name))
    return found


def inner_pid(pid: int) -> int:
    """Returns the process's pid in its own namespace, or 0 if it has ended."""
    return [0, *_pids_of(pid)][-1]


def pid_namespace(pid: int) -> str:
    with contextlib.suppress(OSError):
        return os.readlink(f"/proc/{pid}/ns/pid")
    return ""


def terminal(pid: int) -> str:
    """Returns a contained process's terminal, with `OWN_TERMINAL` before it if it is not ours.

    The name alone is ambiguous, since each container numbers its terminals from /dev/pts/0.
    """
    name = pids.tty(pid)
    with contextlib.suppress(OSError):
        status = os.stat(f"/proc/{pid}/fd/0")
        is_open = stat.S_ISCHR(status.st_mode) and status.st_nlink
        if sys.platform == "linux" and is_open and not name:
            # With bubblewrap's --new-session, the process has no controlling terminal but still
            # reads from one.
            name = pids.pts_name(status.st_rdev)
    for descriptor in range(3 if name else 0):
        with contextlib.suppress(OSError):
            if os.path.samefile(f"/proc/{pid}/fd/{descriptor}", name):
                return name
    return name and OWN_TERMINAL + name


def path_here(pid: int, path: str) -> str:
    """Returns our name for the process's `path`, or an empty string if we cannot reach it."""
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
    """Yields a path that leads to what the process calls `path`, while the context lasts.

    No link is followed, since an absolute link below /proc/PID/root would lead to our own files.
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
    """Returns the paths of the process's listening sockets, as it names them. See proc_net(5)."""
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
    """Returns the process's pid in each namespace, from ours inwards."""
    with contextlib.suppress(OSError):
        if line := re.search(rb"(?m)^NSpid:(.*)", Path(f"/proc/{pid}/status").read_bytes()):
            return [int(each) for each in line[1].split()]
    return []


def _mounts_of(pid: int | str) -> list[mounts.Mount]:
    with contextlib.suppress(OSError):
        return mounts.parse(Path(f"/proc/{pid}/mountinfo").read_bytes())
    return []


def _other_names(path: str, known: list[mounts.Mount], other: list[mounts.Mount]) -> Iterator[str]:
    """Yields where the `other` mounts may show a path of the `known` mounts, nearest first."""
    nearest_first = sorted(other, key=lambda mount: -len(mount.root))
    for mount in known:
        if on_device := _moved(path, mount.point, mount.root):
            alike = (each for each in nearest_first if each.device == mount.device)
            yield from filter(None, (_moved(on_device, each.root, each.point) for each in alike))


def _moved(path: str, old: str, new: str) -> str:
    pure = PurePosixPath(path)
    return str(new / pure.relative_to(old)) if pure.is_relative_to(old) else ""


def _is_same(pid: int, theirs: str, ours: str) -> bool:
    """Whether two paths are one file. The mount tables only suggest that, so compare inodes."""
    with contextlib.suppress(OSError, ValueError), reached(pid, theirs) as found:
        return os.path.samefile(found, ours)
    return False
