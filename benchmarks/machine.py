"""What a reader needs to know of the machine to judge the figures."""

import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks import cards


def describe() -> dict[str, str]:
    timed_by = "dunst, on a private bus and display"
    if absent := cards.absent_programs():
        timed_by = f"none ({', '.join(absent)} not installed), so latencies end at the JSON events"
    return {
        "processor": f"{_processor()}, {len(os.sched_getaffinity(0))} cores",
        "load before": f"{os.getloadavg()[0]:.2f}",
        "memory": f"{psutil.virtual_memory().total / 1e9:.1f} GB",
        "system": f"Linux {platform.release()}, scratch files on {_file_system()}",
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        "versions": ", ".join(f"{name} {version(name)}" for name in ("yourturn", "watchdog")),
        "notifications": timed_by,
    }


def _processor() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def _file_system() -> str:
    scratch = Path(tempfile.gettempdir()).resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if scratch.is_relative_to(m.mountpoint)]
    # Of several mounts at one place, the last hides the others.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return mount.fstype if mount else "an unknown file system"
