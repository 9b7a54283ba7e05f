"""A monitor with the default timings, and checks on when its cards come and go."""

import json
import time

from tests.support.running import Running, paths, yourturn
from tests.support.waiting import until

# These are in seconds. A card is due 2 s after its need, and a burst can double that.
ARRIVAL_TIMEOUT = 8
WITHDRAWAL_TIMEOUT = 3
QUIET_PERIOD = 3.5

_ARRIVALS = ("delivered", "folded", "restored")


class Alerts:
    """A card is given as the event that put its lease on screen.

    Every card has to be claimed by `comes`. One that was not is a false alert.
    """

    def __init__(self, home, desktop):
        self._home = home
        self._desktop = desktop
        settings = paths(home).settings
        settings.parent.mkdir(parents=True)
        settings.write_text("[alerts]\nsurface = 'notifications'\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *failure):
        self.monitor.__exit__(*failure)

    def start(self):
        self._claimed = []
        self.monitor = Running(self._home, **self._desktop.env).__enter__()

    def stop(self):
        self.monitor.__exit__(None)

    def comes(self, need):
        """Waits for the next card, which must be for `need`."""
        card = until(self._unclaimed, f"a card for {need}", ARRIVAL_TIMEOUT)[0]
        assert card["need"] == need, f"a card for {card['need']} came instead of {need}"
        self._claimed.append(card)
        until(lambda: self._desktop.notifications(), "a notification")
        return card

    def goes(self, card, cause):
        what = f"the {card['need']} card go within {WITHDRAWAL_TIMEOUT} s of {cause}"
        until(lambda: self._withdrawal(card), what, WITHDRAWAL_TIMEOUT)
        if all(map(self._withdrawal, self._arrivals())):
            self.desktop_is_empty()

    def stays(self, card, cause):
        self.none_comes(cause)
        assert not self._withdrawal(card), f"a true {card['need']} card went after {cause}"
        assert self._desktop.notifications(), f"the notification went after {cause}"

    def none_comes(self, cause):
        time.sleep(QUIET_PERIOD)  # Only time can show that nothing happens.
        self.none_came(cause)

    def none_came(self, cause):
        needs = [card["need"] for card in self._unclaimed()]
        assert not needs, f"a false card for {needs} came after {cause}"

    def desktop_is_empty(self):
        shown = self._desktop.notifications
        until(lambda: not shown(), lambda: f"the end of {shown()}", WITHDRAWAL_TIMEOUT)

    def says(self, text):
        shown = self._desktop.notifications
        what = f"{text!r} on a card"
        until(lambda: any(text in n.body for n in shown()), lambda: f"{what}: {shown()}", 3)

    def sessions(self):
        """What `status` lists, by id."""
        listed = json.loads(yourturn(self._home, "status", "--json").stdout)["sessions"]
        return {session["session"]: session for session in listed}

    def forget(self):
        """Keeps the cards of a case that failed from being blamed on the next."""
        self._claimed = self._arrivals()

    def _arrivals(self):
        return [event for event in self.monitor.events if event["event"] in _ARRIVALS]

    def _unclaimed(self):
        return [card for card in self._arrivals() if card not in self._claimed]

    def _withdrawal(self, card):
        return self.monitor.named("withdrawn", lease=card["lease"])
