"""Typed access to records whose format belongs to someone else.

An absent or null field reads as empty. A field of another type means that the format has changed,
so the whole record is refused: half-understood, it could raise a false alert.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

from yourturn.text import plain

Record = Mapping[str, Any]
_T = TypeVar("_T")
_MAX_SESSIONS = 4000
LATEST = 2**34  # Seconds; far off, yet within what every platform's calendar can format.
# Months are looked up here because `strptime` follows the locale.
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


WRITTEN = "\0written"  # The field that the scanner adds to a record with no time of its own.


class Written(NamedTuple):
    """When and where a record was written, as far as its file shows."""

    at: float  # The file's time of change when the record was read.
    place: int  # The offset of the record's end, which tells it from an identical record.
    # True if the record was already in the file when the file was first seen.
    with_file: bool = False
    # True if the record is not new: it was read before, or the file was rewritten without growing.
    again: bool = False
    # For a document, `at` when it first had this content. Touching the file does not change it.
    since: float = 0.0


class NotUnderstoodError(ValueError):
    """A record is skipped. The message names the kind of fault, and must hold no conversation."""


class UnknownRecordError(NotUnderstoodError):
    """A record is of an unknown kind. That casts no doubt on the records around it."""


def _field(record: Record, name: str, empty: _T) -> _T:
    value = record.get(name)
    if value is None:
        return empty
    if not isinstance(value, type(empty)):
        raise NotUnderstoodError(f"{name} is of an unexpected type")
    return value


def string(record: Record, name: str) -> str:
    return _field(record, name, "")


def flag(record: Record, name: str) -> bool:
    return _field(record, name, False)


def part(record: Record, name: str) -> Record:
    return _field(record, name, {})


def parts(record: Record, name: str) -> list[Record]:
    items: list[object] = _field(record, name, [])
    return [item for item in items if isinstance(item, dict)]


def number(record: Record, name: str) -> float:
    value = record.get(name) or 0
    if not isinstance(value, int | float) or not 0 <= value < 1000 * LATEST:
        raise NotUnderstoodError(f"{name} is not a usable number")
    return value


def unix_time(record: Record, name: str) -> float | None:
    return value if 0 < (value := number(record, name)) < LATEST else None


def timestamp(record: Record, name: str = "timestamp") -> float:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(string(record, name))
        if 0 <= (seconds := moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) < LATEST:
            return seconds
    raise NotUnderstoodError(f"{name} is missing or unreadable")


def milliseconds(record: Record, name: str) -> float:
    """Reads a required time in milliseconds, and returns it in seconds."""
    if not (value := number(record, name)):
        raise NotUnderstoodError(f"{name} is missing")
    return value / 1000


def written(record: Record) -> Written:
    if not isinstance(value := record.get(WRITTEN), Written):
        raise NotUnderstoodError("a record has no time")
    return value


def version(record: Record, name: str) -> str:
    return plain(string(record, name), 40)


def release(version: str) -> tuple[int, ...]:
    """A version in a form that can be compared. An unknown one is older than any."""
    return tuple(int(digits) for digits in re.findall(r"\d{1,9}", version)[:3])


def words(record: Record, name: str) -> str:
    """Text that is kept as a string or as a list of parts, without a model's thoughts."""
    if isinstance(text := record.get(name), str):
        return text
    return " ".join(string(each, "text") for each in parts(record, name) if not each.get("thought"))


def questions(arguments: Record) -> str:
    return " ".join(string(each, "question") for each in parts(arguments, "questions"))


def loads(text: str) -> Record:
    """Parses JSON of any type, and returns a record that has it as the field `value`."""
    try:
        return {"value": json.loads(text)}
    except (ValueError, RecursionError):
        raise NotUnderstoodError("malformed JSON") from None


def document(text: str) -> Record:
    return part(loads(text), "value")


def json_lines(text: str, containing: str = "") -> Iterator[Record]:
    """Yields the JSON objects in a log, and skips any line that is not one."""
    for line in text.split("\n"):
        if containing in line:
            with suppress(NotUnderstoodError):
                yield document(line)


def newest(by_session: Mapping[str, _T]) -> Mapping[str, _T]:
    """Keeps only the sessions that were added last, since a log names ever more of them."""
    return dict(list(by_session.items())[-_MAX_SESSIONS:])


def latest_by_session(
    text: str, known: Mapping[str, str] | None, session: str, name: str
) -> Mapping[str, str]:
    """For a log of JSON lines: each session's latest field `name`, added to what was `known`."""
    found = dict(known or {})
    for record in json_lines(text):
        found.pop(key := optional(string, record, session), None)
        found[key] = optional(string, record, name)
    return newest(found)


def optional(read: Callable[[Record, str], _T], record: Record, name: str) -> _T:
    """Reads a field as empty if it is unusable. Use it for a field that decides nothing."""
    try:
        return read(record, name)
    except NotUnderstoodError:
        return read({}, name)


def unknown(kind: str) -> NotUnderstoodError:
    return UnknownRecordError(f"unknown record {kind[:40]!a}")
