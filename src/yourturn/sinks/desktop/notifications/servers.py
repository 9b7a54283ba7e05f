"""How notification servers differ, where their capabilities do not say."""

import re
from math import inf
from typing import NamedTuple


class Traits(NamedTuple):
    # The server drops or hides an app's oldest notifications beyond this number.
    max_notifications: int | None = None
    named: int = 1  # How many members the heading names. It is higher if the body is cut short.
    buttons: bool = True  # False if actions are only in a menu that few people know of.
    one_line: bool = False  # True if the body's line breaks become spaces.
    updates_pop: bool = False  # True if an update pops up again, unless its urgency is low.
    one_banner: bool = False  # True if a banner under the pointer keeps the next one waiting.
    needs_default: bool = False  # True if a click goes to the app unless there is a default action.
    needs_app: bool = False  # True if only an installed app's notification brings a token.
    click_closes: bool = False  # True if a click on the body is reported only as a dismissal.
    forever: int = 0  # The timeout, in milliseconds, that keeps a notification on screen.


_GNOME = Traits(
    max_notifications=10,
    named=3,
    one_line=True,
    updates_pop=True,
    one_banner=True,
    needs_default=True,
)
# Each row has a server's name, the first version to which the row no longer applies, and the
# server's traits.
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
    """Looks up GetServerInformation's name and version. Plasma conforms, so it needs no row."""
    numbers = tuple(map(int, re.findall(r"[0-9]{1,9}", version)))
    return next((row for n, until, row in _SERVERS if n == name and numbers < until), Traits())
