"""Durations as people write and read them."""

import re

_UNITS = {
    **dict.fromkeys(["ms"], 0.001),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600.0),
    **dict.fromkeys(["d", "day", "days"], 86_400.0),
}
_NUMBER = r"\d+(?:\.\d*)?|\.\d+"
_PART = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")
SNOOZE_SECONDS = 600.0  # For a button or a key, and for `snooze` with no duration.
MUTE_SECONDS = 3600.0  # For a button or a key, since a slip must not silence a project for good.
_MAX_SECONDS = 365 * 86_400
_MAX_TEXT_LENGTH = 100
ALLOWED = 'seconds, or text such as "90s", "20m" or "1h30m", from 0 to 365 days'


def parse(value: object) -> float:
    """Returns seconds, or raises ValueError with what is allowed."""
    seconds = _from_text(value) if isinstance(value, str) else value
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise ValueError(ALLOWED)
    if not 0 <= seconds <= _MAX_SECONDS:
        raise ValueError(ALLOWED)
    return float(seconds)


def _from_text(text: str) -> float | None:
    text = text.strip().lower()
    if not 0 < len(text) <= _MAX_TEXT_LENGTH:
        return None
    if re.fullmatch(_NUMBER, text):
        return float(text)
    parts = _PART.findall(text)
    if _PART.sub("", text) or any(unit not in _UNITS for _, unit in parts):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in parts)


def format_short(seconds: float) -> str:
    """Rounds down to what fits a table: 42s, 7m, 3h05m, 2d."""
    minutes, seconds = divmod(max(0, int(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24}d"
    if hours:
        return f"{hours}h{minutes:02}m" if minutes else f"{hours}h"
    return f"{minutes}m" if minutes else f"{seconds}s"
