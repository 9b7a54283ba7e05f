"""What the kernel has counted for a running process."""

import time
from pathlib import Path

from tests.support.waiting import until

_QUIET = 0.2  # Seconds in which a process that has settled uses under a millisecond of CPU.


def cpu_seconds(pid: int) -> float:
    """User and system time, with that of threads that have ended."""
    return time.clock_gettime(~pid << 3 | 2)  # clock_getcpuclockid(3), which Python lacks.


def wait_until_idle(pid: int) -> None:
    def is_quiet() -> bool:
        before = cpu_seconds(pid)
        time.sleep(_QUIET)
        return cpu_seconds(pid) - before < 0.001

    until(is_quiet, "the monitor settle", timeout=120)


def wakeups(pid: int) -> int:
    """Each time that a thread went to sleep, it had woken."""
    return sum(_field(task / "status", "voluntary_ctxt_switches") for task in _threads(pid))


def resident_bytes(pid: int, *, peak: bool = False) -> int:
    return _field(Path(f"/proc/{pid}/status"), "VmHWM" if peak else "VmRSS") * 1024


def bytes_read(pid: int) -> int:
    return _field(Path(f"/proc/{pid}/io"), "rchar")


def _threads(pid: int) -> list[Path]:
    return list(Path(f"/proc/{pid}/task").iterdir())


def _field(path: Path, name: str) -> int:
    fields = dict(line.split(":", 1) for line in path.read_text().splitlines())
    return int(fields[name].split()[0])
