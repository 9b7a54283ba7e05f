"""Plans the return to a session. A session that may be running is never started a second time."""

import os
import re
from collections.abc import Sequence
from typing import Any

from yourturn.errors import UserError
from yourturn.jump import apps, background, logins, owner, ssh, steps
from yourturn.jump.plan import Plan, Precision, Step, Target, no_plan
from yourturn.jump.route import Route, route
from yourturn.jump.system import ProcessInfo, System
from yourturn.model import Login, Remote
from yourturn.providers import PROVIDERS
from yourturn.providers.contract import Background, Provider
from yourturn.structs import replace
from yourturn.terms import LOCAL, Client, Liveness
from yourturn.wording import GO_TO_PANE

_LABELS = {Precision.PANE: GO_TO_PANE, Precision.WINDOW: "Show window", Precision.APP: "Show app"}
_HUNG_UP = re.compile(r"/dev/pts/\d+ \(deleted\)")


def plan(target: Target, terminal: Sequence[str], system: System) -> Plan:
    """Plans the return. `terminal` is the configured command for a new terminal, if any."""
    if target.host != LOCAL:
        return _to_login(target, terminal, system) or ssh.plan(target, terminal, system)
    if target.process and system.liveness(target.process) is Liveness.ENDED:
        target = replace(target, liveness=Liveness.ENDED)
    known = target.process and target.liveness is Liveness.ALIVE
    try:
        if not (provider := PROVIDERS.get(target.provider)):
            return _to_reported(target, terminal, system)
        # A link would resume a container's session outside the container, so it is not used.
        if target.client is Client.TERMINAL or target.in_container:
            return _to_terminal(target, provider, terminal, system)
        proc = system.process_info(target.process.pid) if target.process and known else None
        to_app = apps.to_editor if target.client is Client.EDITOR else apps.to_desktop_app
        return to_app(target, provider.return_methods, proc, system)
    except UserError as error:
        return no_plan(str(error))


def _to_login(target: Target, terminal: Sequence[str], system: System) -> Plan | None:
    """Plans a return to a local terminal that is already logged in to the session's host."""
    remote, plans = target.remote or Remote(), []
    for login in sorted(remote.logins, key=lambda login: not login.in_front):
        if match := logins.find(login, remote.ssh, system):
            near = _to_process(match.client, target, terminal, system)
            plans.append(
                _with_caveat(_with_login(near, login, target), match.caveat or login.caveat)
            )
    # If a terminal is known but cannot be raised, a new terminal that attaches to tmux is more
    # useful.
    usable = [each for each in plans if each.steps or not remote.in_tmux]
    return min(usable, key=lambda each: (not each.steps, bool(each.caveat)), default=None)


def _with_login(near: Plan, login: Login, target: Target) -> Plan:
    near = replace(near, exact=near.exact and login.in_front)
    if not (login.layer and near.steps):
        return near
    select = Step("select", (target.host, target.provider, target.session, login.id))
    label = _LABELS[Precision.PANE] if near.label in _LABELS.values() else near.label
    return replace(
        near,
        precision=Precision.PANE,
        label=label,
        steps=(select, *near.steps),  # The host does its part while the terminal is raised.
        remote_layer=f"{login.layer} on {target.host}",
    )


def _to_reported(target: Target, terminal: Sequence[str], system: System) -> Plan:
    alive = target.liveness is Liveness.ALIVE
    if not (alive and target.process and (proc := system.process_info(target.process.pid))):
        if not target.process:
            raise UserError("it was reported without --pid, so its terminal is not known")
        raise UserError("it has no running process, and there is no known way to resume it")
    return _to_process(proc, target, terminal, system)


def _to_terminal(
    target: Target, provider: Provider[Any], terminal: Sequence[str], system: System
) -> Plan:
    # After a crash, go to the shell in which the agent ran, since that terminal shows why it died.
    if target.shell and (proc := system.process_info(target.shell.pid)):
        return _to_process(proc, target, terminal, system)
    if target.liveness is Liveness.ENDED and _may_be_the_same(target, provider, system):
        reason = "its pid still runs the agent; resume it only if it is open nowhere else"
        return no_plan(reason, resume_command(target, provider, system))
    if target.liveness is Liveness.ENDED:
        if resumed := owner.resuming_terminals(target, provider, system):
            return _to_process(resumed[0], target, terminal, system)
        return _resume(target, provider, terminal, system, _ending(target, system))
    if jobs := background.of(target):
        return _to_job(target, provider, jobs, terminal, system)
    claimed = target if target.liveness is Liveness.ALIVE else replace(target, process=None)
    procs = owner.procs(claimed, provider, system)
    # A terminal outside the container is never the session's, even if its folder matches.
    if target.in_container:
        own = {each.pid for each in (claimed.process, *target.candidates) if each}
        procs = [proc for proc in procs if proc.pid in own]
    can_join = provider.return_methods.resume_joins and target.in_daemon and target.has_dialog
    if can_join and provider.titles:
        procs = owner.showing_dialog(procs, target, provider.titles, system)
    procs = owner.likeliest(procs, target, system)
    if len(procs) == 1:
        other_prompted_at = 0 if owner.names(procs[0], target) else target.other_prompted_at or 0
        # The terminal started after every other session's last prompt, or it shows this session.
        if other_prompted_at <= procs[0].started_at or owner.shows(procs[0], target, system):
            return _to_process(procs[0], target, terminal, system)
        if other_prompted_at < target.prompted_at:
            caveat = "another session in its folder may be the one that is shown there"
            return _with_caveat(_to_process(procs[0], target, terminal, system), caveat)
    if can_join:
        reason = "its dialog is open, and no terminal is known to show it"
        return _resume(target, provider, terminal, system, reason)
    if len(procs) == 1:
        raise UserError("the one terminal in its folder has since been used for another session")
    if procs:
        places = " and ".join(f"pid {proc.pid} on {proc.tty or 'its console'}" for proc in procs)
        raise UserError(f"{len(procs)} terminals fit, and no title tells them apart ({places})")
    command = resume_command(target, provider, system)
    if target.liveness is Liveness.ALIVE:
        reason = "it is still loaded, but no terminal that shows it was found"
    else:
        reason = "it is not known whether it still runs"
    reason += "; resume it only if it is open nowhere else"
    if not (copy := steps.copy(command, system)):
        return no_plan(reason, command)
    report = f"Copied the command to resume it, as {reason}."
    return Plan(Precision.NONE, "Copy resume command", (copy,), reason, command, report)


def _to_job(
    target: Target,
    provider: Provider[Any],
    jobs: Background,
    terminal: Sequence[str],
    system: System,
) -> Plan:
    """Plans a return to a background session. Attaching one more terminal to it is always safe."""
    if viewer := background.viewer(target, jobs, system):
        found = _with_caveat(_to_process(viewer.proc, target, terminal, system), viewer.caveat)
        if found.steps:
            return found
    opening = _in_new_terminal(jobs.attach(target.job), target, provider, terminal, system)
    if not opening.steps:
        return opening
    report = "Opened a new terminal to attach to it, as it runs in the background."
    return replace(opening, label="Attach in new terminal", report=report)


def _may_be_the_same(target: Target, provider: Provider[Any], system: System) -> bool:
    """Returns whether a process that seems to have ended may still be running the agent.

    Except on Linux, a reused pid is detected by start times, which depend on the clock.
    """
    if system.platform == "linux" or not target.process:
        return False
    proc, command = (
        system.process_info(target.process.pid),
        provider.return_methods.resume(target.session)[0],
    )
    return bool(proc and owner.runs(proc, command, provider.program.package))


def _to_process(proc: ProcessInfo, target: Target, terminal: Sequence[str], system: System) -> Plan:
    found_route = route(proc, target.folder, system)
    if not found_route.places:
        where = f"pid {proc.pid} on {proc.tty}" if proc.tty else f"pid {proc.pid}"
        if any(map(_HUNG_UP.fullmatch, system.open_files(proc.pid))) and not proc.tty:
            return no_plan(f"it is running ({where}), but its terminal has closed")
        reason = "; ".join(
            [f"it is running ({where}), but no window was found", *found_route.missing]
        )
        return replace(no_plan(reason), focus_pid=proc.pid)
    going, precision = found_route.steps, found_route.places[0].precision
    if attach := found_route.places[-1].attach:
        command = steps.as_shell_command(attach, "", (), system)
        try:
            launch = steps.new_terminal(attach, system.home, (), terminal, system)
        except UserError as error:
            reason = f"no terminal is attached to its {found_route.places[-1].name}, and {error}"
            return replace(no_plan(reason, command), focus_pid=proc.pid)
        label = "Attach in new terminal"
        return Plan(
            precision, label, (*going, launch), command=command, focus_pid=proc.pid, exact=True
        )
    plan = Plan(precision, _LABELS[precision], going, why_inexact(found_route), focus_pid=proc.pid)
    plan = replace(
        plan,
        exact=found_route.is_exact,
        app=found_route.places[-1].app,
        remote_shell=proc.remote_shell,
    )
    return _with_caveat(plan, found_route.caveat)


def _with_caveat(plan: Plan, caveat: str) -> Plan:
    if not caveat:
        return plan
    label = f"Try likely {plan.precision}" if plan.steps else plan.label
    return replace(plan, label=label, reason=plan.reason or caveat, caveat=caveat, exact=False)


def process_info_of(pid: int, remote_shell: int, system: System) -> ProcessInfo | None:
    proc = system.process_info(pid)
    return proc and replace(proc, remote_shell=remote_shell)


def is_in_view(pid: int, project: str, system: System, remote_shell: int = 0) -> bool:
    found_route = route(process_info_of(pid, remote_shell, system), project, system)
    # The terminal of a suspended process shows the shell instead.
    return found_route.in_view and not system.is_suspended(pid)


def is_by_viewer(return_plan: Plan, target: Target) -> bool:
    """Returns whether the plan leads to a viewer: a process that may switch to another session."""
    is_own = target.process and return_plan.focus_pid == target.process.pid and not target.in_daemon
    # A remote host checks its own viewers.
    return target.host == LOCAL and return_plan.focus_pid is not None and not is_own


def is_seen(earlier: Plan, target: Target, system: System) -> bool:
    """Returns whether the session is in view. A viewer may have moved on, so it is rechecked."""

    def leads_into_view(each: Plan) -> bool:
        if not (each.exact and each.focus_pid):
            return False
        return is_in_view(each.focus_pid, target.folder, system, each.remote_shell)

    if not is_by_viewer(earlier, target):
        return leads_into_view(earlier)
    # Planning lists every process, so it is skipped if the earlier plan's terminal is not in view.
    # A background job is always planned again, since it can have several viewers.
    may_be_seen = bool(target.job) or leads_into_view(earlier)
    return may_be_seen and leads_into_view(plan(target, (), system))


def why_inexact(found_route: Route) -> str:
    """Returns why the session may still be hidden after `found_route` has been followed."""
    outer = found_route.places[-1]
    if found_route.is_exact or found_route.caveat or found_route.skipped:
        return found_route.caveat or found_route.skipped
    if outer.unconfirmed:
        gap = outer.unconfirmed
    elif outer.precision is Precision.PANE:
        gap = "its window may stay buried" if outer.presents else "its window was not found"
    elif outer.precision is Precision.APP:
        gap = f"it is not known which window of {outer.name} has it"
    elif any(place.shares_window for place in found_route.places):
        gap = "nothing says whether it has the keyboard"
    else:
        gap = "it may be in another tab there"
    return "; ".join([gap, *found_route.missing])


def _ending(target: Target, system: System) -> str:
    if target.process and system.is_running(target.process.pid):
        return f"it has ended, and its pid {target.process.pid} now belongs to another process"
    return "it has ended"


def _resume(
    target: Target, provider: Provider[Any], terminal: Sequence[str], system: System, reason: str
) -> Plan:
    argv = provider.return_methods.resume(target.session)
    opening = _in_new_terminal(argv, target, provider, terminal, system)
    report = f"Opened a new terminal to resume it, as {reason}."
    return replace(opening, reason=reason, report=report) if opening.steps else opening


def _in_new_terminal(
    argv: Sequence[str],
    target: Target,
    provider: Provider[Any],
    terminal: Sequence[str],
    system: System,
) -> Plan:
    """Plans a new terminal that runs the agent in the session's folder and profile."""
    folder, variables = _resume_environment(target, provider, system)
    command = steps.as_shell_command(argv, folder, variables, system)
    unset = [provider.root_variable] if provider.root_variable and not variables else []
    try:
        step = steps.new_terminal(
            argv, folder, variables, terminal, system, in_shell=True, unset=unset
        )
    except UserError as error:
        return no_plan(str(error), command)
    return Plan(Precision.RESUME, "Resume in new terminal", (step,), command=command)


def resume_command(target: Target, provider: Provider[Any], system: System) -> str:
    argv = provider.return_methods.resume(target.session)
    return steps.as_shell_command(argv, *_resume_environment(target, provider, system), system)


def _resume_environment(
    target: Target, provider: Provider[Any], system: System
) -> tuple[str, steps.Variables]:
    """Returns the session's folder, and the variable that points its agent at its profile."""
    if target.in_container:
        has_ended = target.liveness is Liveness.ENDED
        how = "it has ended" if has_ended else "no terminal is known to show it"
        raise UserError(f"{how}, and a session in a container is never resumed outside it")
    if not (target.project and system.exists(target.project)):
        gone = f"{target.project} is not here" if target.project else "is not known"
        raise UserError(f"its folder {gone}")
    usual = not target.profile or target.profile == os.path.join(system.home, provider.root)
    variables = () if usual else provider.variable_for(target.profile)
    folder = target.project if not target.project.startswith("-") else f"./{target.project}"
    return folder, variables
