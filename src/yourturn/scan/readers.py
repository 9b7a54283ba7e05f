"""Folds one file into a digest: `Tail` for JSON lines, and `Document` for one JSON object.

Neither holds the file open between reads, as Windows could not then rename it.
"""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Iterable
from itertools import islice
from math import inf
from typing import Any, BinaryIO, Generic

from yourturn.providers.contract import D, Documents, Transcripts
from yourturn.providers.records import LATEST, WRITTEN, NotUnderstoodError, Record, Written
from yourturn.scan.lines import MAX_LINE_BYTES, Cursor, Skipped, decode
from yourturn.scan.unrecognized import NO_STREAK
from yourturn.system import files

# How far back to look, in bytes. The widest window exceeds the longest line ever reported (79 MB).
_WINDOWS = (2**16, 2**18, 2**21, 2**24, 2**27)
_ENOUGH_RECORDS = 200  # This many records show the state of a long turn without its start.
# A turn that was active within this many seconds may still alert. So its start is sought within
# this many bytes, to learn how long it took.
_FRESH, _FRESH_WINDOW = 20 * 60.0, 2**21
HEADER_WINDOW = 2**20
_DOCUMENT_END = 2**20  # Only this many final bytes are read of a document that can be abridged.
# Records written within this many seconds of a file's creation count as created with it, since a
# file that is being copied may be read before all of it is there.
_ONE_WRITE_SECONDS = 0.5


class _Reader(Generic[D]):
    def __init__(
        self,
        path: str,
        storage_spec: Transcripts,
        fold: Callable[[D, Record], D],
        blank: D,
        skipped: Skipped,
        *,
        had: int | None = None,
    ) -> None:
        """`had` is the least size that the file had before its latest change, if it existed."""
        self.path, self.digest, self._is_known = path, blank, had is not None
        self._had, self.streak = had or 0, NO_STREAK
        # The file's size at the last read, or None if the size cannot show a change.
        self.size: int | None = None
        # The provider's exception, until a later record advances the conversation.
        self.error: Exception | None = None
        self._storage_spec, self._fold_one, self._blank, self._skipped = (
            storage_spec,
            fold,
            blank,
            skipped,
        )
        self._cursor = Cursor(skipped)
        self._longest = self._last_size = 0
        self._written, self._made_at = Written(0, 0), -inf
        # The latest time seen before the file was truncated, until its records reach that again.
        self._latest_before_truncation = 0.0
        self._checksum: int | None = None  # Only `Document` uses this.

    @property
    def was_truncated(self) -> bool:
        return self.digest.active_at < self._latest_before_truncation

    @property
    def was_emptied(self) -> bool:
        """Whether an undated file has lost its contents.

        If they come back, only this reader can tell the old records from new ones.
        """
        return (
            self._storage_spec.undated
            and not self._cursor.place
            and bool(self._last_size or self._had)
        )

    @property
    def written_at(self) -> float:
        return self._written.at

    def _fold(self, records: Iterable[Record], skipped: Skipped) -> int:
        count, faults = 0, skipped.total()
        for record in records:
            count += 1
            if self._storage_spec.undated:
                place = self._cursor.place
                again = self._written.again or 0 < place <= self._had
                record = {**record, WRITTEN: self._written._replace(place=place, again=again)}
            try:
                before, self.digest = self.digest, self._fold_one(self.digest, record)
                if self.digest.active_at != before.active_at:
                    self.error, self.streak = None, NO_STREAK
                else:
                    self.streak = self.streak.accepting()
            except NotUnderstoodError as fault:
                skipped.add(fault)
                self.streak = self.streak.refusing(record, fault)
            except Exception as error:
                self.error = error
        if not count:
            self.streak = self.streak.undecoded(skipped.total() - faults)
        return count


class Tail(_Reader[D]):
    """Reads JSON lines: once backwards to the start of a turn, and then only forwards."""

    def read(self, now: float, *, may_wait: bool = False) -> bool:
        """Reads the new records. With `may_wait`, returns False if a rewrite may be under way."""
        with files.open_regular(self.path) as file:
            size = (status := os.fstat(file.fileno())).st_size
            if may_wait and self._storage_spec.undated and size < (self._had or self.size or 0):
                return False
            self.size = size
            # An undated record would get a new date if read again, so continue in a copy of the
            # file.
            fits = self._cursor.fits(file, or_copy=self._storage_spec.undated)
            goes_on = fits and 0 <= size - self._cursor.searched <= _WINDOWS[-2]
            again = not (goes_on and self._cursor.place) and size <= self._last_size
            if (
                self._storage_spec.undated and 0 < self._had <= size
            ):  # The file counts as new unless it had a whole line.
                self._is_known = next(Cursor(Skipped()).lines(file, self._had), None) is not None
            at = changed_at(status)
            self._made_at = self._made_at if self._is_known else at
            self._written = Written(at, 0, 0 <= at - self._made_at < _ONE_WRITE_SECONDS, again)
            if goes_on:
                grew = self._fold(self._cursor.records(file, size), self._skipped)
            else:
                grew = 0
                self._find_turn_start(file, size, now)
        if self._cursor.place:
            self._is_known, self._last_size, self._had = True, size, 0
        # If the clock was set back, new records never reach the earlier time. The file's growth
        # must then show that it is whole again.
        if not self.was_truncated or (
            self._latest_before_truncation > now and (size >= self._longest or grew)
        ):
            self._latest_before_truncation, self._longest = 0.0, size
        return True

    def _find_turn_start(self, file: BinaryIO, size: int, now: float) -> None:
        self._latest_before_truncation = max(self._latest_before_truncation, self.digest.active_at)
        self.digest = self._blank
        if self._storage_spec.has_header and size > _WINDOWS[0]:
            first = Cursor(Skipped()).records(file, HEADER_WINDOW)
            self._fold(islice(first, self._storage_spec.header_records), Skipped())
            self.digest = self._storage_spec.of_header(self.digest)
        described = self.digest
        for window in _WINDOWS:
            self.digest, before = described, self._skipped.copy()
            self.streak = NO_STREAK
            self._cursor = Cursor(self._skipped, max(0, size - window))
            count = self._fold(self._cursor.records(file, size), self._skipped)
            enough = count >= _ENOUGH_RECORDS and self.digest.active_at != described.active_at
            enough &= window >= _FRESH_WINDOW or self.digest.active_at < now - _FRESH
            if self.digest.has_turn_start or enough or window >= min(size, _WINDOWS[-1]):
                return
            self._skipped &= before  # The next window would count the same faults again.


class Document(_Reader[D]):
    """Reads one JSON object that is rewritten whole. While it is incomplete, the digest stays."""

    def read(self, now: float, *, may_wait: bool = False) -> bool:
        assert isinstance(self._storage_spec, Documents)
        try:
            document, checksum = load_document(self._storage_spec, self.path, _DOCUMENT_END)
        except NotUnderstoodError:
            return True
        if not document:
            return True
        at = changed_at(os.stat(self.path))
        if checksum != self._checksum:
            self._written = Written(at, 0, with_file=self._checksum is None, since=at)
        self._written = self._written._replace(at=at, since=min(at, self._written.since))
        self._checksum = checksum
        try:
            records = list(self._storage_spec.records(document))
        except NotUnderstoodError as fault:
            self._skipped.add(fault)
            self.streak = NO_STREAK.lost(fault)
        except Exception as error:
            self.error = error
        else:
            self.streak = NO_STREAK
            reached, skipped = max(self._latest_before_truncation, self.digest.active_at), Skipped()
            self.digest, self._latest_before_truncation = (
                self._blank,
                reached if reached <= now else 0.0,
            )
            self._fold(records, skipped)
            self._skipped |= skipped  # Each read meets the same faults, so they are not added up.
        return True


def header_of(path: str) -> Record:
    """Returns the first of a file's JSON lines, or an empty record if there is none yet."""
    with files.open_regular(path) as file:
        return next(Cursor(Skipped()).records(file, HEADER_WINDOW), {})


def load_document(storage_spec: Documents, path: str, end: int) -> tuple[Record, int]:
    """Returns a document and its checksum, from its last `end` bytes if it can be abridged."""
    for suffix, abridge in storage_spec.abridge.items():
        if path.endswith(suffix):
            with files.open_regular(path) as file:
                if (start := os.fstat(file.fileno()).st_size - end) > 0:
                    file.seek(start)
                    data = file.read(end)
                    return abridge(data.decode(errors="replace")), zlib.crc32(data) + start
    data = files.read(path, MAX_LINE_BYTES)
    return decode(data), zlib.crc32(data)


def reader_of(storage_spec: Transcripts, path: str) -> type[Tail[Any] | Document[Any]]:
    return Document if is_document(storage_spec, path) else Tail


def is_document(storage_spec: Transcripts, path: str) -> bool:
    return isinstance(storage_spec, Documents) and path.endswith(".json")


def changed_at(status: os.stat_result) -> float:
    return min(max(status.st_mtime, 1), LATEST - 1)
