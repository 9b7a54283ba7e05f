"""The one reader of processes: which there are, where each sits, and whether it still runs."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

from yourturn.model import Ancestor, Process
from yourturn.system import pids
from yourturn.terms import Liveness

_START_SLACK = 5.0  # Seconds by which the system and the agent may disagree on its start.
_INTERPRETERS = ("node", "bun", "python", "Python", "MainThread")


def liveness(process: Process) -> Liveness:
    if process.domain and not _is_local(process.domain):
        return Liveness.UNKNOWN
    if sys.platform == "linux" and process.start_ticks.isdecimal():
        same = pids.start_ticks(process.pid) == process.start_ticks
        return Liveness.ALIVE if same else Liveness.ENDED
    return _by_start_time(process)


def names() -> dict[int, list[str]]:
    """What each process may be known by: its name, its command and an interpreter's script."""
    import psutil

    found = {}
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            found[pid] = [name := pids.name(pid)]
            if name.startswith(_INTERPRETERS):
                found[pid] += psutil.Process(pid).cmdline()[:3]
            elif sys.platform == "darwin" or name[:1].isdecimal():
                # macOS names it after the file behind a link, and that may be a version's number.
                found[pid] += psutil.Process(pid).cmdline()[:1]
    return found


class Details(NamedTuple):
    """Where a process is at work. What may not be asked of it is empty."""

    lineage: tuple[Ancestor, ...]  # Itself first.
    cwd: str
    started_at: float
    is_own: bool  # It is this user's.


def details(pid: int) -> Details | None:
    """None if it has ended."""
    import psutil

    try:
        process = psutil.Process(pid)
        lineage = []
        for each in (process, *process.parents()):
            facts = each.as_dict(["name", "exe", "cmdline"])
            name, exe, argv = facts["name"] or "", facts["exe"] or "", facts["cmdline"] or ()
            lineage.append(Ancestor(each.pid, name, pids.tty(each.pid), exe, tuple(argv)))
        facts, own = process.as_dict(["cwd", "username"]), psutil.Process().username()
        started = pids.started_at(process)
    except (psutil.Error, OSError, OverflowError):
        return None
    return Details(tuple(lineage), facts["cwd"] or "", started, facts["username"] == own)


def work(pid: int) -> float | None:
    """A count that grows as it works: the bytes it wrote or, on macOS, its processor time."""
    import psutil

    with contextlib.suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if sys.platform == "darwin":
            return sum(process.cpu_times()[:2])
        counters = process.io_counters()
        return float(getattr(counters, "write_chars", counters.write_bytes))
    return None


def identify(pid: int) -> Process:
    """A process that runs now, so that it can be told from a later one."""
    return Process(pid, pids.start_ticks(pid), started_by=time.time())


def _is_local(domain: str) -> bool:
    """On Linux a domain reads `linux:<machine id or boot id>:pid:[<namespace>]`."""
    system, _, rest = domain.partition(":")
    if "linux" not in (system, sys.platform):
        return True
    machine, _, namespace = rest.partition(":")
    our_machine, our_boot, our_namespace = _our_domain()
    return namespace == our_namespace and (machine in (our_machine, our_boot) or not our_machine)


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
        reused = process.started_by and pids.started_at(found) > process.started_by + _START_SLACK
        ended = reused or found.status() == psutil.STATUS_ZOMBIE
    except (psutil.NoSuchProcess, OverflowError):
        return Liveness.ENDED
    except (psutil.Error, OSError):
        return Liveness.UNKNOWN
    return Liveness.ENDED if ended else Liveness.ALIVE
