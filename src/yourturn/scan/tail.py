"""Follows one transcript: back to the start of a turn once, then forwards only."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import BinaryIO, Generic

from yourturn.providers.contract import D
from yourturn.providers.records import NotUnderstoodError, Record
from yourturn.scan.lines import Cursor, Skipped

# How far back to look, in bytes. The widest passes over the longest line ever reported (79 MB).
_WINDOWS = (2**16, 2**18, 2**21, 2**24, 2**27)
_ENOUGH_RECORDS = 200  # The end of a longer turn can be judged without its start.
_HEADER_WINDOW = 2**20


def header_of(file: BinaryIO) -> Record:
    """The first record, or an empty one until there is any."""
    return next(Cursor(Skipped()).records(file, _HEADER_WINDOW), {})


class Tail(Generic[D]):
    def __init__(
        self, path: str, fold: Callable[[D, Record], D], blank: D, skipped: Skipped, *, header: bool
    ) -> None:
        self.path, self.digest = path, blank
        self._fold_one, self._blank, self._skipped, self._has_header = fold, blank, skipped, header
        self._cursor = Cursor(skipped)
        self._longest = 0
        self._reached = 0.0  # How far it once went, until it gets there again.

    @property
    def cut_back(self) -> bool:
        return self.digest.active_at < self._reached

    def read(self, now: float) -> None:
        """Catches up with the file. It is never held open, as Windows could not then rename it."""
        with open(self.path, "rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            if 0 <= size - self._cursor.searched <= _WINDOWS[-2] and self._cursor.fits(file):
                grew = self._fold(self._cursor.records(file, size), self._skipped)
            else:
                grew = 0
                self._anchor(file, size)
        # With the clock set back, new records never get there, and growth must do as proof.
        if not self.cut_back or (self._reached > now and (size >= self._longest or grew)):
            self._reached, self._longest = 0.0, size

    def _anchor(self, file: BinaryIO, size: int) -> None:
        self._reached = max(self._reached, self.digest.active_at)
        self.digest = self._blank
        if self._has_header and size > _WINDOWS[0]:
            self._fold([header_of(file)], Skipped())
        described = self.digest
        for window in _WINDOWS:
            self.digest, before = described, self._skipped.copy()
            self._cursor = Cursor(self._skipped, max(0, size - window))
            count = self._fold(self._cursor.records(file, size), self._skipped)
            enough = count >= _ENOUGH_RECORDS and self.digest.active_at != described.active_at
            if self.digest.anchored or enough or window >= min(size, _WINDOWS[-1]):
                return
            self._skipped &= before  # The next window meets the same faults again.

    def _fold(self, records: Iterable[Record], skipped: Skipped) -> int:
        count = 0
        for record in records:
            count += 1
            try:
                self.digest = self._fold_one(self.digest, record)
            except NotUnderstoodError as fault:
                skipped.add(fault)
        return count
