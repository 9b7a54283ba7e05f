"""A limit's reset time, where an agent has recorded it only in the words that it showed."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

from yourturn.providers.records import MONTHS

_RESET_TIME = (
    r"(?i)\b(?:resets|try again at) "
    r"(?:(?P<month>[a-z]{3}) (?P<day>\d\d?)(?:st|nd|rd|th)?(?:, (?P<year>\d{4}))?(?:,| at)? )?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))?\s?(?P<half>[ap])m\b(?: \((?P<zone>[\w/+-]{1,40})\))?"
)
_ROUNDING = timedelta(minutes=2)  # A time that has only just passed is not tomorrow's.


def parse_reset_time(message: str, said_at: float) -> float | None:
    """Reads a time like "resets 3pm (Europe/Berlin)" or "try again at Nov 4th, 2027 1:05 PM"."""
    if not (match := re.search(_RESET_TIME, message)):
        return None
    with suppress(ValueError, OverflowError, OSError):
        earliest = datetime.fromtimestamp(said_at, _zone(match["zone"])) - _ROUNDING
        hour = int(match["hour"]) % 12 + 12 * (match["half"].lower() == "p")
        due = earliest.replace(hour=hour, minute=int(match["minute"] or 0), second=0, microsecond=0)
        if not match["month"]:
            return (due + timedelta(days=due < earliest)).timestamp()
        month = MONTHS.index(match["month"].title()) + 1
        year = int(match["year"] or due.year + (due.month == 12 and month == 1))
        due = due.replace(year, month, int(match["day"]))
        return due.timestamp() if due >= earliest else None
    return None


def _zone(name: str | None) -> tzinfo | None:
    """Returns the named zone, or None for this machine's. They differ only in a container."""
    import zoneinfo  # The import is deferred because few monitors ever need it.

    with suppress(zoneinfo.ZoneInfoNotFoundError):  # Windows has no database of time zones.
        return zoneinfo.ZoneInfo(name) if name else None
    return None
