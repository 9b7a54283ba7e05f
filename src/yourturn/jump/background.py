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
    caveat: str = ""  # Why the terminal may be showing something other than the session.


def of(target: Target) -> Background | None:
    """Returns the agent's way of showing the session, if it is an attachable background job."""
    provider = PROVIDERS.get(target.provider)
    is_job = target.job and target.liveness is not Liveness.ENDED and not target.in_container
    return provider.return_methods.background if provider and is_job else None


def viewer(target: Target, background: Background, system: System) -> Viewer | None:
    """Returns the best terminal that shows the session, or that lists it and may be showing it."""
    program = background.attach(target.job)[0]
    procs = filter(None, map(system.process_info, system.running(program)))
    in_terminals = (proc for proc in procs if proc.tty or system.platform == "win32")
    shown = (proc for proc in in_terminals if not system.is_suspended(proc.pid))
    found = list(filter(None, (_as_viewer(proc, target, background, system) for proc in shown)))

    def distance(each: Viewer) -> tuple[bool, bool, bool]:
        found_route = route(each.proc, target.project, system)
        # On a remote host no route ends in a window, so `in_view` is false for all. The focus of
        # each layer then decides.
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
    # The agent's session list can open any session, and then takes that session's name as its
    # title. Two sessions can share a name, so the title is ignored if this one is detached.
    if not target.is_detached and owner.shows(proc, target, system):
        return Viewer(proc)
    if view.job != target.job:
        return None
    title = route(proc, target.project, system).title
    is_elsewhere = target.is_detached and title and not re.search(background.overview_title, title)
    return None if is_elsewhere else Viewer(proc, _IN_OVERVIEW)
