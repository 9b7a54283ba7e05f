"""The usage limits in a Codex `token_count`."""

from yourturn.model import MAX_READINGS, UsageReading
from yourturn.providers import records as read
from yourturn.providers import usage
from yourturn.providers.records import Record
from yourturn.text import plain


def fold(readings: tuple[UsageReading, ...], limits: Record, at: float) -> tuple[UsageReading, ...]:
    """Adds a reading. The week can be in either slot, and a model can have its own allowance."""
    slots = (read.optional(read.part, limits, name) for name in ("primary", "secondary"))
    found = (
        usage.window(slot, "used_percent", 60 * read.optional(read.number, slot, "window_minutes"))
        for slot in slots
    )
    if not (windows := tuple(filter(None, found))):
        return readings
    name = read.optional(read.string, limits, "limit_id")
    name = "" if name == "codex" else plain(name, 40)
    others = (each for each in readings if each.allowance != name)
    return (*others, UsageReading(at, windows, name))[-MAX_READINGS:]


def last_reset(readings: tuple[UsageReading, ...], at: float) -> float | None:
    """Returns the latest reset after `at` among the windows that are used up."""
    spent = (w.resets_at or 0 for each in readings for w in each.windows if w.used >= 100)
    return max((resets_at for resets_at in spent if resets_at > at), default=None)
