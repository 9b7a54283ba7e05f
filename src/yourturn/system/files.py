"""Reads files that may be of any type or size, and writes files that others may be reading."""

import errno
import os
import stat
import time
from io import FileIO

NOT_REGULAR = "it is not a regular file"
# Seconds. Windows cannot replace an open file, but a reader or a virus scanner soon closes it.
_RETRY_DELAYS = (0.005, 0.02, 0.05) if os.name == "nt" else ()


def open_regular(path: str | os.PathLike[str]) -> FileIO:
    """Opens a file for reading. A pipe or a device is refused, as it could block for ever."""
    nonblocking = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOCTTY", 0)
    file = FileIO(os.fspath(path), opener=lambda name, flags: os.open(name, flags | nonblocking))
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(errno.EINVAL, NOT_REGULAR, file.name)
    return file


def read(path: str | os.PathLike[str], longest: int = 2**24) -> bytes:
    with open_regular(path) as file:
        if os.fstat(file.fileno()).st_size > longest:
            raise OSError(errno.EFBIG, f"it is larger than {longest / 2**20:g} MiB", file.name)
        return file.readall()


def read_end(path: str | os.PathLike[str], length: int) -> bytes:
    with open_regular(path) as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - length))
        return file.read(length)


def write(
    path: str | os.PathLike[str], content: bytes, *, mode: int = 0o600, durable: bool = False
) -> None:
    """Writes a file atomically. With `durable`, that also holds after a power cut."""
    draft = f"{os.fspath(path)}.{os.urandom(4).hex()}.tmp"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.chmod(draft, mode)
        _replace(draft, path)
    finally:
        if os.path.lexists(draft):
            os.unlink(draft)


def _replace(draft: str, path: str | os.PathLike[str]) -> None:
    for pause in _RETRY_DELAYS:
        try:
            return os.replace(draft, path)
        except PermissionError:
            time.sleep(pause)
    return os.replace(draft, path)


def make_private(folder: str | os.PathLike[str]) -> None:
    os.makedirs(folder, 0o700, exist_ok=True)
    # Even a chmod that changes nothing raises a file event, which would wake the monitor.
    if os.stat(folder).st_mode & 0o777 != 0o700:
        os.chmod(folder, 0o700)
