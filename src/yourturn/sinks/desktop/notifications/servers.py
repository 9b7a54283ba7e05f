"""How notification servers differ, where their capabilities do not say."""

import re
from math import inf
from typing import NamedTuple


class Traits(NamedTuple):
    # Notifications of one app, beyond which it drops or hides the oldest.
    max_notifications: int | None = None
    named: int = 1  # Members in the heading. More where the body is cut short.
    buttons: bool = True  # Otherwise actions are only in a menu that few know of.
    one_line: bool = False  # Of the body, whose line breaks become spaces.
    updates_pop: bool = False  # An update shows the banner again, unless it is of low urgency.
    one_banner: bool = False  # The next waits while the pointer rests on it, as after a click.
    needs_default: bool = False  # Without that action, a click is for the app and not the card.
    needs_app: bool = False  # Only an installed app's notification brings an activation token.
    click_closes: bool = False  # A click on the body is reported as a dismissal, and only so.
    forever: int = 0  # The timeout with which it stays, in milliseconds.


_GNOME = Traits(
    max_notifications=10,
    named=3,
    one_line=True,
    updates_pop=True,
    one_banner=True,
    needs_default=True,
)
# Its name, the first version for which the row no longer holds, and its traits.
_SERVERS = (
    ("gnome-shell", (46,), _GNOME._replace(max_notifications=3)),
    ("gnome-shell", (48,), _GNOME._replace(max_notifications=3, needs_app=True)),
    ("gnome-shell", (49, 1), _GNOME._replace(needs_app=True)),
    ("gnome-shell", (inf,), _GNOME),
    ("mako", (inf,), Traits(max_notifications=5, named=3, buttons=False)),
    ("dunst", (inf,), Traits(buttons=False)),
    ("SwayNotificationCenter", (inf,), Traits(forever=2**31 - 1)),
    ("Xfce Notify Daemon", (inf,), Traits(click_closes=True)),
)


def traits_of(name: str, version: str) -> Traits:
    """Takes what GetServerInformation says. Plasma needs no row: it keeps to the specification."""
    numbers = tuple(map(int, re.findall(r"[0-9]{1,9}", version)))
    return next((row for n, until, row in _SERVERS if n == name and numbers < until), Traits())
