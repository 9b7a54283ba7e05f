"""Queries an agent's SQLite file: read-only, with bounded work, and in the named tables alone."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from yourturn.providers.records import NotUnderstoodError, Record
from yourturn.scan.lines import MAX_LINE_BYTES, decode

_LOCK_TIMEOUT = 0.05  # Seconds to wait for a lock. The whole monitor waits meanwhile.
_MAX_STEPS = 5_000_000  # SQLite instructions in one query. This is enough for a million sessions.
_LAST_ROWS = 8
_MAX_COUNTED = 100_000  # The most rows that are counted in a table without row ids.
_ALLOWED_ACTIONS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_TRANSACTION)
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)


class BusyError(Exception):
    """The database is locked for now."""


class UnreadableError(Exception):
    """The database is damaged, or a query about all of its sessions failed."""


class TableEnd(NamedTuple):
    """Enough about a table to tell that it was written to, without any of its contents."""

    last_row: int
    dates: tuple[float, ...] = ()  # The dates of the table's last rows, as Unix times.


def is_busy(error: sqlite3.Error) -> bool:
    return _code(error) in _BUSY


def is_too_costly(error: sqlite3.Error) -> bool:
    return _code(error) == sqlite3.SQLITE_INTERRUPT


def is_mismatch(error: sqlite3.Error) -> bool:
    """Whether the query names a table or a column that is not there."""
    return _code(error) == sqlite3.SQLITE_ERROR and str(error).startswith("no such ")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


class Reader:
    def __init__(self, connection: sqlite3.Connection, tables: Collection[str]) -> None:
        self._connection, self._tables = connection, tables
        connection.row_factory = sqlite3.Row
        connection.text_factory = lambda data: data.decode("utf-8", "replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_LINE_BYTES)
        connection.create_function("fits", 2, self._fits)
        connection.set_authorizer(self._authorize)

    def rows(self, query: str, **values: object) -> list[sqlite3.Row]:
        self._connection.set_progress_handler(lambda: True, _MAX_STEPS)
        with contextlib.closing(self._connection.execute(query, values)) as cursor:
            return cursor.fetchall()

    def records(self, query: str, **values: object) -> Iterator[Record]:
        try:
            rows = self.rows(query, **values)
        except sqlite3.DataError:
            raise NotUnderstoodError("a row over 16 MiB") from None
        for record in map(dict, rows):
            if isinstance(data := record.get("data"), str | bytes):
                record["data"] = decode(data.encode() if isinstance(data, str) else data)
            yield record

    def table_ends(self, skip: Collection[str], dates: Collection[str]) -> dict[str, TableEnd]:
        """Reads only row ids and the columns in `dates`, since any table may hold secrets."""
        self._connection.set_authorizer(None)
        try:
            # A virtual table has no root page. Its rows are in ordinary tables.
            listed = self.rows("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage")
            names = (name for (name,) in listed if not name.startswith("sqlite_"))
            return {name: self._end(name, dates) for name in names if name not in skip}
        finally:
            self._connection.set_authorizer(self._authorize)

    def _end(self, name: str, dates: Collection[str]) -> TableEnd:
        table = '"{}"'.format(name.replace('"', '""'))
        present = self.rows("SELECT name FROM pragma_table_info(:table)", table=name)
        columns = ", ".join(["_rowid_", *(column for (column,) in present if column in dates)])
        try:
            rows = self.rows(f"SELECT {columns} FROM {table} ORDER BY 1 DESC LIMIT {_LAST_ROWS}")
        except sqlite3.Error as error:
            if not is_mismatch(error):
                raise
            counted = f"SELECT count(*) FROM (SELECT 1 FROM {table} LIMIT {_MAX_COUNTED})"
            return TableEnd(self.rows(counted)[0][0])
        times = (cell / 1000 for row in rows for cell in row[1:] if isinstance(cell, int | float))
        return TableEnd(rows[0][0] if rows else 0, tuple(times))

    def _authorize(self, action: int, table: str | None, *_: str | None) -> int:
        allowed = (
            table in self._tables if action == sqlite3.SQLITE_READ else action in _ALLOWED_ACTIONS
        )
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    def _fits(self, table: str, row: int) -> bool:
        if table not in self._tables:
            return False
        try:
            with self._connection.blobopen(table, "data", row, readonly=True) as data:
                return len(data) < MAX_LINE_BYTES // 2  # Leave room for the row's other columns.
        except sqlite3.OperationalError:
            return True  # The value is neither text nor a blob, so it is small.


@contextlib.contextmanager
def reading(path: str, tables: Collection[str], timeout: float = _LOCK_TIMEOUT) -> Iterator[Reader]:
    """Opens the database in one read transaction, so that all queries see the same state."""
    try:
        connection = sqlite3.connect(_uri(path), timeout, isolation_level=None, uri=True)
        with contextlib.closing(connection):
            reader = Reader(connection, tables)
            connection.execute("BEGIN")
            yield reader
    except sqlite3.Error as error:
        raise (BusyError if is_busy(error) else UnreadableError)(str(error)) from None
    except OSError as error:
        raise UnreadableError(error.strerror) from None


def _uri(path: str) -> str:
    """Returns a read-only URI, which is also immutable if the database is closed.

    Otherwise even a read-only connection would create the write-ahead log. If the agent opens the
    database meanwhile, its writes go to the log, and that change triggers another read.
    """
    real = os.path.realpath(path)
    closed = not os.path.exists(f"{real}-wal") and _keeps_log(real)
    return f"{Path(real).as_uri()}?mode=ro{'&immutable=1' if closed else ''}"


def _keeps_log(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(20)[18:] == b"\2\2"  # https://sqlite.org/fileformat2.html
