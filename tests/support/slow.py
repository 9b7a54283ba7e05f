"""A slow disk, as on NFS or in WSL, made from outside the product."""

import time
from pathlib import Path
from typing import NamedTuple

from tests.support.fake_agents import Claude

_SITECUSTOMIZE = """\
import os
import time

_log = os.open(os.path.dirname(__file__) + "/log", os.O_WRONLY | os.O_APPEND)


def _slowed(real):
    def stat(path, *args, **options):
        os.write(_log, os.fsencode(f"{time.time()} {path}\\0"))
        time.sleep(0.001)
        return real(path, *args, **options)

    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if real in able:
            able.add(stat)
    return stat


os.stat, os.lstat, os.fstat = map(_slowed, (os.stat, os.lstat, os.fstat))
"""


class Stat(NamedTuple):
    time: float
    name: str  # Without its folder, which a call with `dir_fd` does not give.


def slow_stat(folder):
    """Variables under which every `os.stat`, `os.lstat` and `os.fstat` takes a millisecond more.

    `folder` is any scratch folder: the wrapper and its log are kept below it.
    """
    (site := Path(folder, "slow-stat")).mkdir(parents=True, exist_ok=True)
    (site / "sitecustomize.py").write_text(_SITECUSTOMIZE)
    (site / "log").touch()
    return {"PYTHONPATH": str(site)}


def stats(folder):
    """The calls made so far under `slow_stat(folder)`, which show whether a walk is under way."""
    *lines, _ = Path(folder, "slow-stat", "log").read_text(errors="replace").split("\0")
    fields = (line.partition(" ") for line in lines)
    return [Stat(float(time), Path(path).name) for time, _, path in fields]


class SlowHistory:
    """Transcripts of last month on a slow disk, and how far the monitor has got through them."""

    SIZE = 7_000
    _MARK = "01d01d01-0000-4000-8000-"

    def __init__(self, home, folder):
        self.env = slow_stat(folder)
        self._log = Path(folder, "slow-stat", "log")
        then = time.time() - 30 * 24 * 3600
        for number in range(self.SIZE):
            project, session = f"old-{number // 10}", f"{self._MARK}{number:012}"
            agent = Claude(home, project, registry=False, clock=lambda: then, session=session)
            agent.append(*agent.ending())

    def walks(self):
        """How many times its files have been looked at, on average: 0.5 is half of one walk."""
        return self._log.read_bytes().count(self._MARK.encode()) / self.SIZE

    def forget(self):
        self._log.write_bytes(b"")
