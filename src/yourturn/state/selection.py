"""Asks a host to bring a session to the front, through the monitor's existing link to it."""

import time
from collections.abc import Callable

from yourturn.paths import Paths
from yourturn.state import inbox, snapshot
from yourturn.state.listing import origin_of
from yourturn.terms import SessionRef

_TIMEOUT = 3.0  # Seconds.
_INTERVAL = 0.02  # Seconds.


def select(paths: Paths, ref: SessionRef, login: str) -> Callable[[], bool]:
    """Sends the request, and returns a function that waits for the result.

    That function returns whether the host confirmed in time that `login` shows the session.
    """
    inbox.send(paths, inbox.Select(*ref, login))
    return lambda: _wait(snapshot.Follower(paths.snapshot), ref, login)


def _wait(listing: snapshot.Follower, ref: SessionRef, login: str) -> bool:
    deadline = time.monotonic() + _TIMEOUT
    while not (is_done := _is_in_front(listing.read(), ref, login)) and time.monotonic() < deadline:
        time.sleep(_INTERVAL)
    return is_done


def _is_in_front(published: snapshot.Published | None, ref: SessionRef, login: str) -> bool:
    rows = published.snapshot.sessions if published and published.snapshot else ()
    remote = next((origin_of(row).remote for row in rows if row.ref == ref), None)
    return bool(remote and any(each.id == login and each.in_front for each in remote.logins))
