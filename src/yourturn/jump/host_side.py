"""The remote host's part of a return: it finds logins, selects panes, attaches and resumes."""

import hashlib
import os
import re

from yourturn.errors import UserError
from yourturn.jump import background, execute, logins, planner
from yourturn.jump.plan import Plan, Step, Target, no_plan
from yourturn.jump.route import Route, route, routes
from yourturn.jump.system import System
from yourturn.jump.terminals import tty_owner, vscode
from yourturn.model import MAX_LOGINS, Login, Remote
from yourturn.providers import PROVIDERS
from yourturn.structs import replace
from yourturn.terms import Client, Liveness, Transport

# The transport of a login, by the name of the process that provides its terminal.
_SERVERS = {
    "sshd": Transport.SSH,
    "dropbear": Transport.SSH,
    "tailscaled": Transport.SSH,
    "mosh-server": Transport.MOSH,
    "relay": Transport.WSL,
    "init": Transport.WSL,
}
_LOGIN_SHELLS = ("bash", "zsh", "fish", "ksh", "dash", "sh")  # These shells accept -l with -c.
_SUSPENDED = "it is suspended there"
_SCRIPT = "YOURTURN_RESUME"  # The script is passed in a variable, since shells quote differently.
_ON_FAILURE = "{ printf '\\nPress Enter to close. '; read -r line; }"


def plan(target: Target, system: System) -> Plan:
    """Returns a plan of which only `focus_pid` and `caveat` matter, as a host raises no window."""
    if target.client is not Client.TERMINAL:
        return no_plan("")
    if not (jobs := background.of(target)):
        return planner.plan(target, (), system)
    viewer = background.viewer(target, jobs, system)
    return (
        replace(no_plan(""), focus_pid=viewer.proc.pid, caveat=viewer.caveat)
        if viewer
        else no_plan("")
    )


def describe_remote(found: Plan, target: Target, system: System) -> tuple[Remote, bool]:
    """Returns how the session can be reached, and whether that can change while it runs."""
    found_routes = _routes(found, target, system)
    caveat = (
        _SUSPENDED if found.focus_pid and system.is_suspended(found.focus_pid) else found.caveat
    )
    seen = tuple(
        filter(None, (_login(found_route, caveat, system) for found_route in found_routes))
    )
    in_tmux = any(place.join for found_route in found_routes for place in found_route.places)
    has_layers = any(
        found_route.places or found_route.skipped or found_route.missing
        for found_route in found_routes
    )
    can_change = has_layers or planner.is_by_viewer(found, target)
    return Remote("", in_tmux, seen[:MAX_LOGINS]), can_change


def select(target: Target, login: str, system: System) -> None:
    """Brings the session to the front on one login, and leaves other logins alone if it can."""
    for found_route in _routes(plan(target, system), target, system):
        if (own := _login(found_route, "", system)) and own.id == login:
            for step in found_route.steps:
                execute.run_step(step, system)


def _routes(found: Plan, target: Target, system: System) -> list[Route]:
    return (
        routes(system.process_info(found.focus_pid), target.project, system)
        if found.focus_pid
        else []
    )


def _login(found_route: Route, caveat: str, system: System) -> Login | None:
    """Returns the login at the outer end of a route."""
    if not (found_route.last and (last := system.process_info(found_route.last)) and last.tty):
        return None
    transport = next((kind for name, kind in _SERVERS.items() if tty_owner(last, name)), None)
    transport = Transport.EDITOR if vscode.is_remote(last) else transport
    # The login's first process has the variables as the client sent them. A shell's start-up file
    # may change them for later processes.
    same_terminal = [last.pid, *(each.pid for each in last.ancestors if each.tty == last.tty)]
    procs = filter(None, map(system.process_info, reversed(same_terminal)))
    if not (transport and (first := next((proc for proc in procs if proc.environ), None))):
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
        found_route.places[0].name if found_route.places else "",
        all(place.focused for place in found_route.places),
        caveat or found_route.caveat or found_route.skipped,
    )


def attach(target: Target, system: System) -> Step:
    if target.liveness is Liveness.ENDED:
        raise UserError("it has just ended; open it again to resume it")
    if not (pid := plan(target, system).focus_pid):
        raise UserError("no one terminal that shows it was found")
    found_route = route(system.process_info(pid), target.project, system)
    if not (join := next((place.join for place in found_route.places if place.join), ())):
        reason = "it is running outside tmux, so nothing can attach to it"
        raise UserError("; ".join([reason, *found_route.missing]))
    return Step("launch", join)


def resume(target: Target, system: System) -> Step:
    if target.liveness is not Liveness.ENDED:
        raise UserError("it may be running again, and is never started twice")
    if not (provider := PROVIDERS.get(target.provider)):
        raise UserError("there is no known way to resume it")
    script = f"{planner.resume_command(target, provider, system)} || {_ON_FAILURE}"
    shell = system.environ.get("SHELL", "")
    if os.path.basename(shell) not in _LOGIN_SHELLS:
        return Step("launch", ("sh", "-c", script))
    # The agent's PATH and keys are set up by the start-up files of an interactive login.
    argv = (shell, "-l", "-i", "-c", f'exec sh -c "${_SCRIPT}"')
    return Step("launch", argv, env=((_SCRIPT, script),))
