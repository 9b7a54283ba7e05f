"""Carries a plan out, checks which window got the focus, and reports what was reached."""

import contextlib
import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from yourturn.errors import UserError
from yourturn.jump import planner
from yourturn.jump.plan import Plan, Precision, Step, Target, no_plan
from yourturn.jump.route import Route, is_asked_within, route
from yourturn.jump.system import MissingError, ProcessInfo, System, name_of
from yourturn.jump.terminals import Place, helper_step
from yourturn.providers import PROVIDERS
from yourturn.structs import replace
from yourturn.system import files, programs
from yourturn.terms import SessionRef
from yourturn.text import plain, visible

# These times are in seconds.
_STEP_TIMEOUT = 10.0
_EARLY_FAILURE_WINDOW = 0.5
_FOCUS_TIMEOUT = 1.0
_EDITOR_TIMEOUT = 4.0  # A busy editor is slow to report its focus.
_ATTACH_TIMEOUT = 8.0
_RESUME_GRACE = 15.0  # For this long, a resumed agent may still be starting.
_MAX_VISITS = 200
_MAX_FURTHER_STEPS = 3
# Our own scripts report a failure as "yourturn: REASON". osascript adds a prefix and a number.
_SCRIPT_ERROR = re.compile(r"(?:^|^\S+ [^:\n]+: )yourturn: (.+?)(?: \(-\d+\))?\s*$", re.MULTILINE)
_TOKENS = ("XDG_ACTIVATION_TOKEN", "DESKTOP_STARTUP_ID")
# A new terminal must not inherit these variables. It is not in our pane, it is not an agent's
# child, and the plan chooses its profile.
_NOT_INHERITED = {
    *("TMUX", "TMUX_PANE", "STY", "WINDOW", "ZELLIJ", "ZELLIJ_SESSION_NAME", "ZELLIJ_PANE_ID"),
    *("HERDR_ENV", "HERDR_PANE_ID", "HERDR_TAB_ID", "HERDR_WORKSPACE_ID"),
    "CLAUDECODE",
    "GNOME_TERMINAL_SCREEN",  # If that tab has closed, gnome-terminal opens nothing and exits 0.
    "GNOME_TERMINAL_SERVICE",
    *_TOKENS,
    *(p.root_variable for p in PROVIDERS.values() if not p.root_variable.startswith("XDG_")),
}


# Asks a host to show a session on one of its logins. The function that it returns waits for the
# host, and returns whether the host did so.
Select = Callable[[SessionRef, str], Callable[[], bool]]


class Arrival(Struct, frozen=True):
    reached: Precision
    message: str
    command: str = ""  # A command for the person to run if nothing was reached.
    is_self_evident: bool = False  # True if the screen shows the result, so no message is needed.
    # True if nothing is known to hide the session, so its card may be removed.
    arrived: bool = False

    def describe(self) -> str:
        return f"{self.message} By hand: {visible(self.command)}" if self.command else self.message


def carry_out(plan: Plan, target: Target, system: System, select: Select | None = None) -> Arrival:
    if not plan.steps:
        return _failure(plan.reason, plan)
    try:
        is_selected = None
        for step in plan.steps:
            if step.action != "select":
                run_step(step, system)
            elif select:
                is_selected = select(SessionRef(*step.argv[:3]), step.argv[3])
        if plan.remote_layer and not (is_selected and is_selected()):
            raise UserError(f"its terminal was raised, but {plan.remote_layer} did not select it")
        if plan.focus_pid is None:
            command = plan.command if plan.precision is Precision.NONE else ""
            is_self_evident = plan.precision is Precision.RESUME
            arrived = plan.precision is not Precision.NONE
            return Arrival(
                plan.precision, plain(plan.report, 400), command, is_self_evident, arrived
            )
        proc = planner.process_info_of(plan.focus_pid, plan.remote_shell, system)
        found_route = _follow(plan, proc, target.folder, system)
    except UserError as error:
        return _failure(str(error), plan)
    if plan.remote_layer and found_route.places:
        found_route = replace(
            found_route,
            places=(Place(plan.remote_layer, Precision.PANE, (), True), *found_route.places),
        )
    inside = proc is not None and is_asked_within(proc, system)
    return assess_arrival(found_route, plan, token=bool(system.token), inside=inside)


def _follow(plan: Plan, proc: ProcessInfo | None, project: str, system: System) -> Route:
    """Waits until the session has the focus, and returns the route as it then is.

    The route is looked up repeatedly, since a window may be recognisable by its title only once the
    right tab is in front.
    """
    opens = any(step.action in ("launch", "script") for step in plan.steps)
    timeout = _ATTACH_TIMEOUT if opens else _FOCUS_TIMEOUT
    if any(step.argv[:5] == helper_step("vscode").argv for step in plan.steps):
        timeout = _EDITOR_TIMEOUT
    deadline, taken = time.monotonic() + timeout, set(plan.steps)
    while True:
        late = time.monotonic() > deadline
        found_route = route(proc, project, system)
        behind = [place for place in found_route.places if place.focused is False]
        # A new terminal starts its program before its window is there.
        is_opening = opens and found_route.lacks_window and not found_route.missing
        further = [step for place in behind for step in place.steps if step not in taken]
        if further and len(taken) < len(plan.steps) + _MAX_FURTHER_STEPS:
            run_step(further[0], system)
            taken.add(further[0])
            deadline = max(deadline, time.monotonic() + _FOCUS_TIMEOUT)
        elif late or found_route.in_view or not (behind or found_route.is_undecided or is_opening):
            return found_route
        time.sleep(0.02)


def assess_arrival(
    found_route: Route, plan: Plan, *, token: bool = False, inside: bool = False
) -> Arrival:
    if not found_route.places:
        return _failure(
            "; ".join(found_route.missing) or "it ended or moved on the way there", plan
        )
    if found_route.places[-1].attach:
        return _failure(f"no terminal attached to its {found_route.places[-1].name} in time", plan)
    if refused := [place for place in found_route.places if place.focused is False]:
        reason = f"{refused[0].name} was asked, but did not get the focus"
        return _failure("; ".join([reason, *found_route.missing]), plan)
    inner, outer = found_route.places[0], found_route.places[-1]
    what = (
        inner.name if inner.precision is Precision.APP else f"its {inner.precision} in {inner.name}"
    )
    in_front = inside or _is_in_front(found_route, token=token)
    checked = all(place.focused for place in found_route.places)
    verb = "Raised" if inner.precision is Precision.APP else "Reached" if in_front else "Selected"
    if inner.precision is Precision.WINDOW and not in_front:
        verb = "Raised"
    message = f"{verb} {what}" if checked else f"Asked for {what}; the focus cannot be read here"
    # With a token, nothing more is needed to raise the window.
    gap = plan.caveat or ("" if outer.presents and token else planner.why_inexact(found_route))
    if gap:
        message += f", but {gap}" if checked else f", and {gap}"
    arrived = in_front and not (plan.caveat or found_route.skipped)
    is_self_evident = (
        checked and arrived and (found_route.is_exact or outer.precision is Precision.WINDOW)
    )
    return Arrival(
        inner.precision, plain(message + ".", 400), is_self_evident=is_self_evident, arrived=arrived
    )


def _is_in_front(found_route: Route, *, token: bool) -> bool:
    """Returns whether the window was raised with the right tab in front, as far as is known."""
    outer = found_route.places[-1]
    if found_route.in_view or outer.raises:
        return True
    if outer.presents:
        return token
    if outer.precision is Precision.APP:
        return any(place.presents for place in found_route.places) and bool(outer.focused)
    if outer.precision is Precision.PANE:
        return not found_route.on_desktop
    return not outer.other_tabs


def _failure(reason: str, plan: Plan) -> Arrival:
    return Arrival(Precision.NONE, plain(f"Could not go back: {reason}.", 400), plan.command)


def run_step(step: Step, system: System) -> None:
    argv, name = list(step.argv), name_of(step.argv)
    if not (program := system.which(argv[0])):
        raise UserError(MissingError(argv[0]))
    environ = {n: v for n, v in system.environ.items() if n not in _NOT_INHERITED} | dict(step.env)
    if system.token:
        environ |= dict.fromkeys(_TOKENS, system.token)
    if step.action == "script":
        try:
            argv.append(_script(step.input or ""))
        except (OSError, ValueError) as error:
            raise UserError(f"{name} could not be run: {error}") from None
    launching = step.action == "launch"
    code, output, errors = programs.run(
        [program, *argv[1:]],
        _EARLY_FAILURE_WINDOW if launching else _STEP_TIMEOUT,
        given=(step.input or "").encode(errors="replace"),
        cwd=step.cwd,
        env=environ,
        stays=launching,
        console=launching and system.platform == "win32" and name != "wt",
    )
    if code is None and not launching:
        raise UserError(f"{name} did not answer")
    if code and step.argv[:4] == helper_step().argv:
        raise UserError(errors.strip().rpartition("\n")[2])
    if code and (own := _SCRIPT_ERROR.search(errors)):
        raise UserError(own[1])
    if code:
        raise UserError(f"{name} failed: {(errors + output).strip() or f'exit code {code}'}")


def _script(text: str) -> str:
    with tempfile.NamedTemporaryFile(
        "wb", prefix="yourturn-", suffix=".command", delete=False
    ) as file:
        file.write(os.fsencode(text))
    os.chmod(file.name, 0o700)
    return file.name


class Visits:
    """Records recent returns, so that a key cycles through sessions and resumes none twice."""

    def __init__(self, path: Path, terminal: Sequence[str], select: Select | None = None) -> None:
        self._path, self._terminal, self._select = path, terminal, select
        self._system = System()
        self._times: dict[str, float] = {}
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
            self._times = {k: float(v) for k, v in json.loads(files.read(path)).items()}

    def last(self, lease: str) -> float:
        return self._times.get(lease, 0.0)

    def plan(self, target: Target) -> Plan:
        plan = planner.plan(target, self._terminal, self._system)
        since = time.time() - self.last(_resumption(target))
        if plan.precision is Precision.RESUME and 0 <= since < _RESUME_GRACE:
            return no_plan("it was resumed a moment ago, and may still be starting", plan.command)
        return plan

    def go(
        self,
        target: Target,
        lease: str | None,
        token: str = "",
        *,
        by_key: bool = False,
        may_copy: bool = True,
    ) -> tuple[Plan, Arrival]:
        """Plans a return and runs it. `token` is the activation token that came with a click."""
        self._system.token, self._system.by_key = token, by_key
        plan = self.plan(target)
        if plan.precision is Precision.NONE and not may_copy:
            plan = no_plan(plan.reason, plan.command)
        resuming = plan.precision is Precision.RESUME
        self._note(
            dict.fromkeys([lease or "", _resumption(target) if resuming else ""], time.time())
        )
        arrival = carry_out(plan, target, self._system, self._select)
        if resuming and arrival.reached is Precision.NONE:
            self._note({_resumption(target): 0})
        return plan, arrival

    def _note(self, times: dict[str, float]) -> None:
        newest = sorted((self._times | times).items(), key=lambda item: item[1])[-_MAX_VISITS:]
        self._times = {name: at for name, at in newest if name and at}
        with contextlib.suppress(OSError):
            files.make_private(self._path.parent)
            files.write(self._path, json.dumps(self._times).encode())


def _resumption(target: Target) -> str:
    return json.dumps([target.host, target.provider, target.session])
