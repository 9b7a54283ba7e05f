"""What a person sees of yourturn on the desktop."""

from tests.support.desktop import WITHDRAWN
from tests.support.waiting import until


def shown(desktop, *phrases):
    """Waits for a card with every phrase in it, and checks that it is the only one."""

    def matching():
        return [
            n
            for n in desktop.notifications()
            if all(p in f"{n.summary}\n{n.body}" for p in phrases)
        ]

    [card] = until(matching, lambda: f"a card with {phrases} among {desktop.sent}")
    assert [notification.id for notification in desktop.notifications()] == [card.id]
    until(lambda: desktop.displayed() == 1, "dunst display the card")
    return card


def withdrawn(desktop, card):
    """Waits for the card to go, and checks that it neither expired nor left another behind."""
    [closed] = until(lambda: [c for c in desktop.closed if c.id == card.id], f"{card} close")
    assert closed.reason == WITHDRAWN
    assert desktop.notifications() == []
    until(lambda: desktop.displayed() == 0, "dunst display nothing")
