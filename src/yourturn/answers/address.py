"""The address at which the monitor listens for hooks. Every dialog imports it, so it is small."""

import os
import sys
import zlib

MAX_LINE_BYTES = 2**22  # A longer request gets no verdict.
_PIPES = "\\\\.\\pipe\\"


def of(state: str) -> str:
    if sys.platform == "win32":
        return f"{_PIPES}yourturn-{zlib.crc32(os.fsencode(os.path.normcase(state))):x}"
    return os.path.join(state, "answers.sock")


def is_taken(address: str) -> bool:
    if sys.platform == "win32":  # Checking the pipe's own path would connect to it.
        return address.removeprefix(_PIPES) in os.listdir(_PIPES)
    return os.path.exists(address)
