"""Usage as an agent recorded it. Tokens are used only to compute a share of a known size."""

from yourturn.model import UsageWindow
from yourturn.providers import records as read
from yourturn.providers.records import Record

_MAX_WINDOW_SECONDS = 366 * 86_400


def window(record: Record, used: str, length: float) -> UsageWindow | None:
    """Reads one window of a usage limit. `used` names the field with its percentage."""
    try:
        percent, resets_at = read.number(record, used), read.unix_time(record, "resets_at")
    except read.NotUnderstoodError:
        return None
    is_whole = isinstance(record.get(used), int | float) and 1 <= length <= _MAX_WINDOW_SECONDS
    return UsageWindow(int(length), float(min(percent, 100)), resets_at) if is_whole else None


def fill(used: float, size: float) -> int | None:
    return round(100 * min(used, size) / size) if used and size else None
