"""Reads processes: which there are, where each is running, and whether it is still alive.

On macOS, psutil 7.2.2 can raise SystemError for a process's command line or environment, and so for
a long name (giampaolo/psutil#2854).
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

from yourturn.model import Ancestor, Process
from yourturn.system import containers, pids
from yourturn.terms import Liveness

# As much `work` as an agent may do with no turn. Idle agents were seen to write up to 850 bytes at
# once, but more in the seconds after a turn of their own. For macOS it is an estimate, in seconds.
IDLE_WORK = 0.02 if sys.platform == "darwin" else 1000.0

_START_TOLERANCE = 5.0  # Seconds by which the system and the agent may disagree on a start time.
_INTERPRETERS = ("node", "bun", "python", "Python", "MainThread")
_FIRST_NAMESPACE = "pid:[4026531836]"  # Linux always gives the initial pid namespace this number.


def liveness(process: Process) -> Liveness:
    if not is_local(process.domain):
        return Liveness.UNKNOWN
    if sys.platform == "linux" and process.start_ticks.isdecimal():
        same = pids.start_ticks(process.pid) == process.start_ticks
        return Liveness.ALIVE if same else Liveness.ENDED
    return _by_start_time(process)


def is_alive(process: Process) -> bool:
    return liveness(process) is Liveness.ALIVE


def names() -> dict[int, list[str]]:
    import psutil

    return {pid: found for pid in psutil.pids() if (found := names_of(pid))}


def names_of(pid: int) -> list[str]:
    """Returns a process's possible names: its own, its command and an interpreter's script."""
    import psutil

    with contextlib.suppress(psutil.Error, OSError, SystemError):
        name = pids.name(pid)
        if name.startswith(_INTERPRETERS):
            return [name, *_argv(pid)[:3]]
        # macOS names a process after the target of a link, which may be a version number.
        may_be_linked = sys.platform == "darwin" or name[:1].isdecimal()
        return [name, *_argv(pid)[:1]] if may_be_linked else [name]
    return []


def environment(pid: int) -> dict[str, str]:
    import psutil

    with contextlib.suppress(psutil.Error, OSError, SystemError):
        return psutil.Process(pid).environ()
    return {}


def tty(pid: int) -> str:
    """Returns the process's terminal, with a prefix if that exists only in a container."""
    return containers.terminal(pid) if containers.container_of(pid) else pids.tty(pid)


class Details(NamedTuple):
    """Where a process is running. A field that cannot be read is empty."""

    lineage: tuple[Ancestor, ...]  # The process itself, and then its ancestors.
    cwd: str
    started_at: float
    is_own: bool  # True if the process belongs to this user.
    container: str = ""  # The id of the process's container, if it is in one.


def details(pid: int) -> Details | None:
    """Returns the process's details, or None if it has ended."""
    import psutil

    try:
        process = psutil.Process(pid)
        lineage, container = [], containers.container_of(pid) or ""
        for each in (process, *process.parents()):
            facts: dict[str, str | None] = {}
            with contextlib.suppress(SystemError):
                facts = each.as_dict(["name", "exe"])
            name, exe = facts.get("name") or "", facts.get("exe") or ""
            terminal = tty(each.pid) if container else pids.tty(each.pid)
            lineage.append(Ancestor(each.pid, name, terminal, exe, _argv(each.pid)))
        facts, own = process.as_dict(["cwd", "username"]), psutil.Process().username()
        started = pids.started_at(process)
    except (psutil.Error, OSError, OverflowError):
        return None
    return Details(tuple(lineage), facts["cwd"] or "", started, facts["username"] == own, container)


def work(pid: int) -> float | None:
    """Returns a measure of work done: bytes written or, on macOS, processor time."""
    import psutil

    with contextlib.suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if sys.platform == "darwin":
            return sum(process.cpu_times()[:2])
        counters = process.io_counters()
        return float(getattr(counters, "write_chars", counters.write_bytes))
    return None


def identify(pid: int) -> Process:
    """Identifies the process that has `pid` now, so that it can be told from a later one."""
    return Process(pid, pids.start_ticks(pid), started_by=time.time())


def is_container(domain: str) -> bool:
    """Whether the pids of that domain are a container's, on this machine or on any other."""
    if not domain.startswith("linux:") or domain.endswith(_FIRST_NAMESPACE) or is_local(domain):
        return False
    # If our own namespace is not the initial one, as in WSL, it had another number before the last
    # boot. So another namespace with our machine id is not taken for a container's.
    our_machine, _, our_namespace = _our_domain()
    return our_namespace == _FIRST_NAMESPACE or not domain.startswith(f"linux:{our_machine}:pid")


def is_local(domain: str) -> bool:
    """Whether the domain's pids are ours.

    On Linux a domain reads `linux:<machine id or boot id>:pid:[<namespace>]`.
    """
    system, _, rest = domain.partition(":")
    if not domain or "linux" not in (system, sys.platform):
        return True
    machine, _, namespace = rest.partition(":")
    our_machine, our_boot, our_namespace = _our_domain()
    return namespace == our_namespace and (machine in (our_machine, our_boot) or not our_machine)


def _argv(pid: int) -> tuple[str, ...]:
    import psutil

    with contextlib.suppress(psutil.Error, OSError, SystemError):
        return tuple(psutil.Process(pid).cmdline())
    return ()


@functools.cache
def _our_domain() -> tuple[str, str, str | None]:
    if not os.path.islink("/proc/self/ns/pid"):
        return "", "", None
    files = Path("/etc/machine-id"), Path("/proc/sys/kernel/random/boot_id")
    machine, boot = (file.read_text().strip() if file.exists() else "" for file in files)
    return machine, boot, os.readlink("/proc/self/ns/pid")


def _by_start_time(process: Process) -> Liveness:
    import psutil

    try:
        found = psutil.Process(process.pid)
        reused = (
            process.started_by and pids.started_at(found) > process.started_by + _START_TOLERANCE
        )
        ended = reused or found.status() == psutil.STATUS_ZOMBIE
    except (psutil.NoSuchProcess, OverflowError):
        return Liveness.ENDED
    except (psutil.Error, OSError):
        return Liveness.UNKNOWN
    return Liveness.ENDED if ended else Liveness.ALIVE
