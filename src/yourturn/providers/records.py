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
# Not for `strptime`, which follows the locale.
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


WRITTEN = "\0written"  # The field that the scanner adds to a record with no time of its own.


class Written(NamedTuple):
    """What a file shows of a record in it."""

    at: float  # When the file had last changed, as the record was read.
    place: int  # Where the record ends, which tells it from another with the same words.
    with_file: bool = False  # The file turned up with it inside.
    again: bool = False  # It was there before, or the file was rewritten and is no longer for it.
    since: float = 0.0  # A document's `at` when it first said this. A touch does not move it.


class NotUnderstoodError(ValueError):
    """A record is passed over. The message is its kind of fault and holds no conversation."""


class UnknownRecordError(NotUnderstoodError):
    """It is of a new kind, which says nothing against the records around it."""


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
    """A time that must be there, in seconds."""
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
    """JSON of any type, as the field `value`."""
    try:
        return {"value": json.loads(text)}
    except (ValueError, RecursionError):
        raise NotUnderstoodError("malformed JSON") from None


def document(text: str) -> Record:
    return part(loads(text), "value")


def json_lines(text: str, containing: str = "") -> Iterator[Record]:
    """The objects in a log. A line that is none is passed over."""
    for line in text.split("\n"):
        if containing in line:
            with suppress(NotUnderstoodError):
                yield document(line)


def newest(by_session: Mapping[str, _T]) -> Mapping[str, _T]:
    """What is kept of a log that names ever more sessions: those that were added last."""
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
    """For a field that decides nothing, and is not worth the rest of its record."""
    try:
        return read(record, name)
    except NotUnderstoodError:
        return read({}, name)


def unknown(kind: str) -> NotUnderstoodError:
    return UnknownRecordError(f"unknown record {kind[:40]!a}")
