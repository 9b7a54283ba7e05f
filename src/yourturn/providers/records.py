"""Typed access to records whose format belongs to someone else.

An absent or null field reads as empty. A field of another type means that the format has changed,
so the whole record is refused: half-understood, it could raise a false alert.
"""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar

Record = Mapping[str, Any]
_T = TypeVar("_T")
_LATEST = 2**35  # Seconds; far off, yet within what every platform's calendar can format.


class NotUnderstoodError(ValueError):
    """A record is passed over. The message is its kind of fault and holds no conversation."""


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
    if not isinstance(value, int | float) or not 0 <= value < 1000 * _LATEST:
        raise NotUnderstoodError(f"{name} is not a usable number")
    return value


def unix_time(record: Record, name: str) -> float | None:
    return value if 0 < (value := number(record, name)) < _LATEST else None


def timestamp(record: Record) -> float:
    try:
        moment = datetime.fromisoformat(string(record, "timestamp"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise NotUnderstoodError("timestamp is missing or unreadable") from None


def version(record: Record, name: str) -> tuple[int, ...]:
    return tuple(int(digits) for digits in re.findall(r"\d{1,9}", string(record, name))[:3])


def unknown(kind: str) -> NotUnderstoodError:
    return NotUnderstoodError(f"unknown record {kind[:40]!a}")
