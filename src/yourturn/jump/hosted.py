"""The host's half of a return: which logins show a session, and what a new one should become."""

import hashlib
import os
import re

from yourturn.errors import Refusal
from yourturn.jump import background, execute, logins, planner
from yourturn.jump.plan import Plan, Step, Target, nothing
from yourturn.jump.route import Route, route, routes
from yourturn.jump.system import System
from yourturn.jump.terminals import host_of, vscode
from yourturn.model import MOST_LOGINS, Login, Remote
from yourturn.providers import PROVIDERS
from yourturn.structs import replace
from yourturn.terms import Client, Liveness, Transport

# By the name of the process that gives a login its terminal.
_SERVERS = {
    "sshd": Transport.SSH,
    "dropbear": Transport.SSH,
    "tailscaled": Transport.SSH,
    "mosh-server": Transport.MOSH,
    "relay": Transport.WSL,
    "init": Transport.WSL,
}
_LOGIN_SHELLS = ("bash", "zsh", "fish", "ksh", "dash", "sh")  # These take -l together with -c.
_SUSPENDED = "it is suspended there"
_SCRIPT = "YOURTURN_RESUME"  # A variable, since each of them quotes in its own way.
_ON_FAILURE = "{ printf '\\nPress Enter to close. '; read -r line; }"


def plan(target: Target, system: System) -> Plan:
    """It is of use only for the process that it names, as no window is raised on a host."""
    if target.client is not Client.TERMINAL:
        return nothing("")
    if not (jobs := background.of(target)):
        return planner.plan(target, (), system)
    viewer = background.viewer(target, jobs, system)
    return replace(nothing(""), seat=viewer.seat.pid, doubt=viewer.doubt) if viewer else nothing("")


def whereabouts(found: Plan, target: Target, system: System) -> tuple[Remote, bool]:
    """How it can be reached, and whether that can change while its process stays the same."""
    ways = _routes(found, target, system)
    doubt = _SUSPENDED if found.seat and system.is_suspended(found.seat) else found.doubt
    seen = tuple(filter(None, (_login(way, doubt, system) for way in ways)))
    in_tmux = any(place.join for way in ways for place in way.places)
    has_layers = any(way.places or way.skipped or way.missing for way in ways)
    can_change = has_layers or planner.is_by_viewer(found, target)
    return Remote("", in_tmux, seen[:MOST_LOGINS]), can_change


def select(target: Target, login: str, system: System) -> None:
    """Puts it in front on that login, and disturbs no other that can be left alone."""
    for way in _routes(plan(target, system), target, system):
        if (own := _login(way, "", system)) and own.id == login:
            for step in way.steps:
                execute.take(step, system)


def _routes(found: Plan, target: Target, system: System) -> list[Route]:
    return routes(system.seat(found.seat), target.project, system) if found.seat else []


def _login(way: Route, doubt: str, system: System) -> Login | None:
    """The login at the outer end of a route."""
    if not (way.last and (last := system.seat(way.last)) and last.tty):
        return None
    transport = next((kind for name, kind in _SERVERS.items() if host_of(last, name)), None)
    transport = Transport.EDITOR if vscode.is_remote(last) else transport
    # The first process has the variables as they arrived. A start-up file may change them.
    same_terminal = [last.pid, *(each.pid for each in last.ancestors if each.tty == last.tty)]
    seats = filter(None, map(system.seat, reversed(same_terminal)))
    if not (transport and (first := next((seat for seat in seats if seat.environ), None))):
        return None
    if transport is Transport.EDITOR:  # The editor knows each of its terminals by this pid.
        mark = str(same_terminal[-1])
    else:
        mark = first.environ.get(logins.MARKS[transport], "")
    if transport is Transport.WSL and not (mark and "WSL_DISTRO_NAME" in first.environ):
        return None
    ends = re.fullmatch(r"\S+ (\d{1,5}) \S+ (\d{1,5})", first.environ.get("SSH_CONNECTION", ""))
    return Login(
        hashlib.sha256(f"{first.pid} {last.tty}".encode()).hexdigest()[:16],
        transport,
        round(first.started_at, 2),
        (int(ends[1]), int(ends[2])) if ends and transport is Transport.SSH else None,
        mark,
        way.places[0].name if way.places else "",
        all(place.focused for place in way.places),
        doubt or way.doubt or way.skipped,
    )


def attach(target: Target, system: System) -> Step:
    if target.liveness is Liveness.ENDED:
        raise Refusal("it has just ended; open it again to resume it")
    if not (pid := plan(target, system).seat):
        raise Refusal("no one terminal that shows it was found")
    way = route(system.seat(pid), target.project, system)
    if not (join := next((place.join for place in way.places if place.join), ())):
        reason = "it is running outside tmux, so nothing can attach to it"
        raise Refusal("; ".join([reason, *way.missing]))
    return Step("launch", join)


def resume(target: Target, system: System) -> Step:
    if target.liveness is not Liveness.ENDED:
        raise Refusal("it may be running again, and is never started twice")
    if not (provider := PROVIDERS.get(target.provider)):
        raise Refusal("there is no known way to resume it")
    script = f"{planner.resume_command(target, provider, system)} || {_ON_FAILURE}"
    shell = system.environ.get("SHELL", "")
    if os.path.basename(shell) not in _LOGIN_SHELLS:
        return Step("launch", ("sh", "-c", script))
    # The agent's PATH and keys are set up by the start-up files of an interactive login.
    argv = (shell, "-l", "-i", "-c", f'exec sh -c "${_SCRIPT}"')
    return Step("launch", argv, env=((_SCRIPT, script),))
