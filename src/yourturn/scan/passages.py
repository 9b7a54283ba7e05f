"""Reads the end of a session's files once more, for the passages that the monitor does not keep.

Nothing is shared with the scanner, so any thread or process may do this.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from math import inf
from typing import Any, NamedTuple

from yourturn.model import SessionFiles
from yourturn.providers.contract import Database, Documents, Provider, Transcripts
from yourturn.providers.passages import Passage
from yourturn.providers.records import WRITTEN, NotUnderstoodError, Record, Written
from yourturn.scan import sql
from yourturn.scan.lines import Cursor, Skipped
from yourturn.scan.readers import HEADER_WINDOW, changed_at, is_document, load_document
from yourturn.structs import replace
from yourturn.system import files

_LOCK_TIMEOUT = 1.0  # Seconds. Unlike the monitor's loop, this reader can wait.


class Excerpt(NamedTuple):
    passages: list[Passage]
    has_more: bool = False  # True if a wider window would include earlier records.


def read(provider: Provider[Any], stored: SessionFiles, window: int, until: float) -> Excerpt:
    """Reads the last `window` bytes of each file, or from a database the turn that ran at `until`.

    Raises OSError if no file can be read.
    """
    collector, storage_spec = _PassageCollector(provider, stored), provider.transcripts
    if isinstance(storage_spec, Database):
        _read_database(collector, storage_spec, stored, until)
        return Excerpt(collector.passages)
    has_more, errors = False, []
    for path in stored.paths:
        collector.restart()
        try:
            if isinstance(storage_spec, Documents) and is_document(storage_spec, path):
                has_more |= _read_document(collector, storage_spec, path, window)
            else:
                has_more |= _read_lines(collector, storage_spec, path, window)
        except OSError as error:
            errors.append(error)
    if errors and len(errors) == len(stored.paths):
        raise errors[0]
    return Excerpt(collector.passages, has_more)


class _PassageCollector:
    """Folds records, and takes the passages of each out of the digest."""

    def __init__(self, provider: Provider[Any], stored: SessionFiles) -> None:
        self.passages: list[Passage] = []
        self._fold = provider.fold
        self.digest = self._blank = provider.begin(stored.session, stored.parent)

    def restart(self) -> None:
        self.digest = self._blank

    def fold(self, records: Iterable[Record]) -> None:
        for record in records:
            with suppress(NotUnderstoodError):
                self.digest = self._fold(replace(self.digest, passages=()), record)
                self.passages += self.digest.passages


def _read_lines(
    collector: _PassageCollector, storage_spec: Transcripts, path: str, window: int
) -> bool:
    with files.open_regular(path) as file:
        status = os.fstat(file.fileno())

        def records(start: int, end: int) -> Iterator[Record]:
            cursor = Cursor(Skipped(), start)
            for record in cursor.records(file, end):
                written = Written(changed_at(status), cursor.place, again=True)
                yield {**record, WRITTEN: written} if storage_spec.undated else record

        start = max(0, status.st_size - window)
        if start and storage_spec.has_header:
            count = len(collector.passages)
            collector.fold(islice(records(0, HEADER_WINDOW), storage_spec.header_records))
            collector.digest = storage_spec.of_header(collector.digest)
            del collector.passages[count:]  # A prompt in the header belongs to another turn.
        collector.fold(records(start, status.st_size))
    return start > 0


def _read_document(
    collector: _PassageCollector, storage_spec: Documents, path: str, window: int
) -> bool:
    status = os.stat(path)
    written = Written(changed_at(status), 0, again=True, since=changed_at(status))
    with suppress(NotUnderstoodError):
        records = storage_spec.records(load_document(storage_spec, path, window)[0])
        collector.fold(
            {**each, WRITTEN: written} if storage_spec.undated else each for each in records
        )
    return status.st_size > window and path.endswith(tuple(storage_spec.abridge))


def _read_database(
    collector: _PassageCollector, storage_spec: Database, stored: SessionFiles, until: float
) -> None:
    values = {"session": stored.session, "until": until, "since": inf, "kept": ""}
    try:
        with sql.reading(stored.paths[0], storage_spec.tables, _LOCK_TIMEOUT) as reader:
            for layout in storage_spec.layouts:
                collector.restart()
                try:
                    for query in (*layout.passages, *layout.records):
                        with suppress(NotUnderstoodError):
                            collector.fold(reader.records(query, **values))
                except sqlite3.Error as error:
                    if not sql.is_mismatch(error):
                        raise
    except (sql.BusyError, sql.UnreadableError) as error:
        raise OSError(None, str(error)) from None
