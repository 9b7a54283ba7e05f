"""Finds the terminal that shows a background session, which has none of its own."""

import os
import re
from typing import NamedTuple

from yourturn.jump import owner
from yourturn.jump.plan import Target
from yourturn.jump.route import route
from yourturn.jump.system import ProcessInfo, System
from yourturn.providers import PROVIDERS
from yourturn.providers.contract import Background
from yourturn.terms import Liveness

_IN_OVERVIEW = "its terminal may be showing the list of sessions"


class Viewer(NamedTuple):
    proc: ProcessInfo
    caveat: str = ""  # Why it may be showing something else.


def of(target: Target) -> Background | None:
    """How its agent shows it, if it is a background session that a terminal here can attach to."""
    provider = PROVIDERS.get(target.provider)
    is_job = target.job and target.liveness is not Liveness.ENDED and not target.in_container
    return provider.return_methods.background if provider and is_job else None


def viewer(target: Target, background: Background, system: System) -> Viewer | None:
    """The best of the terminals that show the session, or that list it and may be showing it."""
    program = background.attach(target.job)[0]
    procs = filter(None, map(system.process_info, system.running(program)))
    in_terminals = (proc for proc in procs if proc.tty or system.platform == "win32")
    shown = (proc for proc in in_terminals if not system.is_suspended(proc.pid))
    found = list(filter(None, (_as_viewer(proc, target, background, system) for proc in shown)))

    def distance(each: Viewer) -> tuple[bool, bool, bool]:
        found_route = route(each.proc, target.project, system)
        # On a host no route ends in a window, so only the layers of one can be in front.
        return (
            bool(each.caveat),
            not found_route.in_view,
            not all(place.focused for place in found_route.places),
        )

    return min(found, key=distance) if len(found) > 1 else next(iter(found), None)


def _as_viewer(
    proc: ProcessInfo, target: Target, background: Background, system: System
) -> Viewer | None:
    claim = system.read(os.path.join(target.profile, background.claim.format(pid=proc.pid)))
    if not (view := background.view(proc.argv, claim)):
        return None
    if not view.is_overview:
        return Viewer(proc) if target.job.startswith(view.job) else None
    # An overview opens any session and takes its name as its title, but two can have one name.
    if not target.is_detached and owner.shows(proc, target, system):
        return Viewer(proc)
    if view.job != target.job:
        return None
    title = route(proc, target.project, system).title
    is_elsewhere = target.is_detached and title and not re.search(background.overview_title, title)
    return None if is_elsewhere else Viewer(proc, _IN_OVERVIEW)
