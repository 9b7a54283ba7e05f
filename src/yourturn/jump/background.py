"""Finds the terminal that shows a background session, which has none of its own."""

import os
import re
from typing import NamedTuple

from yourturn.jump import owner
from yourturn.jump.plan import Target
from yourturn.jump.route import route
from yourturn.jump.system import Seat, System
from yourturn.providers import PROVIDERS
from yourturn.providers.contract import Background
from yourturn.terms import Liveness

_IN_OVERVIEW = "its terminal may be showing the list of sessions"


class Viewer(NamedTuple):
    seat: Seat
    doubt: str = ""  # Why it may be showing something else.


def of(target: Target) -> Background | None:
    """How its agent shows it, if it is a background session that a terminal here can attach to."""
    provider = PROVIDERS.get(target.provider)
    is_job = target.job and target.liveness is not Liveness.ENDED and not target.in_container
    return provider.way_back.background if provider and is_job else None


def viewer(target: Target, background: Background, system: System) -> Viewer | None:
    """The best of the terminals that show the session, or that list it and may be showing it."""
    program = background.attach(target.job)[0]
    seats = filter(None, map(system.seat, system.running(program)))
    in_terminals = (seat for seat in seats if seat.tty or system.platform == "win32")
    shown = (seat for seat in in_terminals if not system.is_suspended(seat.pid))
    found = list(filter(None, (_as_viewer(seat, target, background, system) for seat in shown)))

    def distance(each: Viewer) -> tuple[bool, bool, bool]:
        way = route(each.seat, target.project, system)
        # On a host no route ends in a window, so only the layers of one can be in front.
        return bool(each.doubt), not way.in_view, not all(place.focused for place in way.places)

    return min(found, key=distance) if len(found) > 1 else next(iter(found), None)


def _as_viewer(seat: Seat, target: Target, background: Background, system: System) -> Viewer | None:
    claim = system.read(os.path.join(target.profile, background.claim.format(pid=seat.pid)))
    if not (view := background.view(seat.argv, claim)):
        return None
    if not view.is_overview:
        return Viewer(seat) if target.job.startswith(view.job) else None
    # An overview opens any session and takes its name as its title, but two can have one name.
    if not target.is_detached and owner.shows(seat, target, system):
        return Viewer(seat)
    if view.job != target.job:
        return None
    title = route(seat, target.project, system).title
    is_elsewhere = target.is_detached and title and not re.search(background.overview_title, title)
    return None if is_elsewhere else Viewer(seat, _IN_OVERVIEW)
