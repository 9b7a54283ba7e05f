"""Describes usage limits. Every figure is given with its age."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from yourturn import durations
from yourturn.terms import LOCAL, Limit
from yourturn.text import plain
from yourturn.wording import age, moment

_NEARLY_USED = 80  # Percent.
_NAMES = {86_400: "day", 7 * 86_400: "week"}


class Reading(NamedTuple):
    text: str
    is_low: bool  # True if one of the windows is nearly used up.


def lines(limits: Iterable[Limit], now: float, *, resets: bool = True) -> list[Reading]:
    current, readings = (limit for limit in limits if limit.holds_at(now)), []
    for (whose, as_of), group in groupby(current, lambda limit: (_whose(limit), limit.as_of)):
        windows = list(group)
        text = f"{whose}, {age(as_of, now)} ago: " + " · ".join(
            _window(w, now, resets) for w in windows
        )
        readings.append(Reading(text, any(window.used >= _NEARLY_USED for window in windows)))
    return readings


def _whose(limit: Limit) -> str:
    allowance = f" ({limit.allowance})" if limit.allowance else ""
    return plain(limit.agent + allowance + ("" if limit.host == LOCAL else f" on {limit.host}"))


def _window(limit: Limit, now: float, resets: bool) -> str:
    used = f"{_NAMES.get(limit.window) or durations.format_short(limit.window)} {int(limit.used)}%"
    if not (resets and limit.resets_at):
        return used
    within_days = 86_400 <= limit.resets_at - now < 6 * 86_400  # Then the day's name is enough.
    day = f"on {datetime.fromtimestamp(limit.resets_at):%a}"
    return f"{used}, resets {day if within_days else moment(limit.resets_at, now)}"
