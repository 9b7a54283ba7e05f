"""When cards come and go: on the bus if there is a desktop, or else by the monitor's own word."""

import shutil
from collections.abc import Callable

from tests.support.desktop import PROGRAMS, Desktop
from tests.support.running import Running
from tests.support.waiting import until


def absent_programs() -> list[str]:
    names = (name.replace("_", "-") for name in PROGRAMS)
    return [name for name in names if not shutil.which(name)]


class Cards:
    """Arrivals are stamped as they happen, so how often we look does not blur them."""

    def __init__(self, monitor: Running, desktop: Desktop | None) -> None:
        self._monitor, self._desktop = monitor, desktop

    def shown_after(self, act: Callable[[], object]) -> float:
        """Acts, and returns the time at which the next card appeared."""
        if desktop := self._desktop:
            before = len(desktop.sent)
            act()
            return until(
                lambda: [n.time for n in desktop.sent[before:] if not n.replaces], "a card"
            )[0]
        return self._event_after(act, "delivered")

    def withdrawn_after(self, act: Callable[[], object]) -> float:
        """Acts, and returns the time at which the next card closed."""
        if desktop := self._desktop:
            before = len(desktop.closed)
            act()
            return until(lambda: desktop.closed[before:], "the card withdrawn")[0].time
        return self._event_after(act, "withdrawn")

    def _event_after(self, act: Callable[[], object], name: str) -> float:
        events = self._monitor.events
        before = len(events)
        act()
        return until(lambda: [e["seen"] for e in events[before:] if e["event"] == name], name)[0]
