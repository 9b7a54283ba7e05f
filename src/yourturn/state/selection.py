"""Has a host put a session in front, through the link that the monitor already has to it."""

import time

from yourturn.paths import Paths
from yourturn.state import inbox, snapshot
from yourturn.state.listing import origin_of
from yourturn.terms import SessionRef

_TIMEOUT = 3.0  # Seconds.
_INTERVAL = 0.02  # Seconds.


def select(paths: Paths, ref: SessionRef, login: str) -> bool:
    """Returns whether the host has said in time that `login` shows the session."""
    inbox.send(paths, inbox.Select(*ref, login))
    deadline = time.monotonic() + _TIMEOUT
    while not (is_done := _is_in_front(paths, ref, login)) and time.monotonic() < deadline:
        time.sleep(_INTERVAL)
    return is_done


def _is_in_front(paths: Paths, ref: SessionRef, login: str) -> bool:
    published = snapshot.read(paths.snapshot)
    rows = published.snapshot.sessions if published and published.snapshot else ()
    remote = next((origin_of(row).remote for row in rows if row.ref == ref), None)
    return bool(remote and any(each.id == login and each.in_front for each in remote.logins))
