"""Reads the whole JSON lines of a growing file, in bounded memory."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

from yourturn.providers.records import NotUnderstoodError, Record

MAX_LINE_BYTES = 16 * 2**20  # No record that ends a turn comes near this size.
_BLOCK_BYTES = 2**18
_FINGERPRINT_BYTES = 256
_KINDS_OF_FAULT = 32


def decode(data: bytes) -> Record:
    # msgspec is not used, since it refuses the lone surrogates that real transcripts contain.
    try:
        record = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        raise NotUnderstoodError("malformed JSON") from None
    if not isinstance(record, dict):
        raise NotUnderstoodError("JSON that is not an object")
    return record


class Skipped(Counter[str]):
    """Counts the records that were skipped, by kind of fault."""

    def add(self, fault: object) -> None:
        kind = str(fault)
        self[kind if kind in self or len(self) < _KINDS_OF_FAULT else "other"] += 1


class Cursor:
    """A position in a file. It buffers no unfinished line, and keeps only how far it searched."""

    def __init__(self, skipped: Skipped, start: int = 0) -> None:
        self._skipped = skipped
        # Start one byte early, since a newline there means that a whole line begins at `start`.
        self._line_start = self.searched = max(0, start - 1)
        self._mid_line = start > 0
        self._fingerprint = b""
        self._inode: int | None = None

    @property
    def place(self) -> int:
        """The offset at which the last whole line ends."""
        return self._line_start

    def fits(self, file: BinaryIO, *, or_copy: bool = False) -> bool:
        """Whether this is still the file read so far, and not one rewritten in its place."""
        if self._inode != os.fstat(file.fileno()).st_ino and not (or_copy and self.place):
            return False
        file.seek(self.searched - len(self._fingerprint))
        return file.read(len(self._fingerprint)) == self._fingerprint

    def records(self, file: BinaryIO, end: int) -> Iterator[Record]:
        """Yields the records that are complete before the offset `end`."""
        for line in self.lines(file, end):
            try:
                if line.strip():
                    yield decode(line)
            except NotUnderstoodError as fault:
                self._skipped.add(fault)

    def lines(self, file: BinaryIO, end: int) -> Iterator[bytes]:
        self._inode = os.fstat(file.fileno()).st_ino
        while self.searched < end:
            base = file.seek(self.searched)
            if not (block := file.read(min(_BLOCK_BYTES, end - base))):
                return
            self.searched += len(block)
            self._fingerprint = (self._fingerprint + block[-_FINGERPRINT_BYTES:])[
                -_FINGERPRINT_BYTES:
            ]
            stop = -1
            while (stop := block.find(b"\n", stop + 1)) >= 0:
                start, self._line_start = self._line_start, base + stop + 1
                if self._mid_line:
                    self._mid_line = False
                elif start >= base:
                    yield block[start - base : stop]
                elif base + stop - start > MAX_LINE_BYTES:
                    self._skipped.add("a line over 16 MiB")
                else:
                    file.seek(start)
                    yield file.read(base + stop - start)
