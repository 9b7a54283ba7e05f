"""Linux's table of mounts, as proc_pid_mountinfo(5) describes it."""

import os
import re
from typing import NamedTuple


class Mount(NamedTuple):
    id: str
    device: str
    root: str  # The folder on the device that is mounted.
    point: str  # Where that folder is mounted.
    kind: str


def parse(table: bytes) -> list[Mount]:
    mounts = []
    for fields in (line.split(" ") for line in os.fsdecode(table).split("\n")[:-1]):
        root, point = map(_unescaped, fields[3:5])
        mounts.append(Mount(fields[0], fields[2], root, point, fields[fields.index("-", 6) + 1]))
    return mounts


def _unescaped(path: str) -> str:
    return re.sub(r"\\(\d{3})", lambda escape: chr(int(escape[1], 8)), path)
