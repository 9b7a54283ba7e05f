"""Carries a plan out, reads the focus back, and says what was reached."""

import contextlib
import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from yourturn.errors import Refusal
from yourturn.jump import planner
from yourturn.jump.plan import Plan, Precision, Step, Target, nothing
from yourturn.jump.route import Route, is_asked_within, route
from yourturn.jump.system import MissingError, Seat, System, name_of
from yourturn.jump.terminals import Place, errand
from yourturn.providers import PROVIDERS
from yourturn.structs import replace
from yourturn.system import files, programs
from yourturn.terms import SessionRef
from yourturn.text import plain, visible

# Seconds.
_STEP_PATIENCE = 10.0
_EARLY_FAILURE = 0.5
_FOCUS_PATIENCE = 1.0
_EDITOR_TIMEOUT = 4.0  # A busy editor is slow to report its focus.
_ATTACH_PATIENCE = 8.0
_STARTING = 15.0  # In which a resumed agent may not have shown itself yet.
_MOST_VISITS = 200
_MOST_FURTHER_STEPS = 3
# A script of ours says why it failed. osascript puts its own words around that.
_OWN_WORDS = re.compile(r"(?:^|^\S+ [^:\n]+: )yourturn: (.+?)(?: \(-\d+\))?\s*$", re.MULTILINE)
_TOKENS = ("XDG_ACTIVATION_TOKEN", "DESKTOP_STARTUP_ID")
# A new terminal is not in our pane, is no agent's child, and has the profile that the plan says.
_NOT_INHERITED = {
    *("TMUX", "TMUX_PANE", "STY", "WINDOW", "ZELLIJ", "ZELLIJ_SESSION_NAME", "ZELLIJ_PANE_ID"),
    *("HERDR_ENV", "HERDR_PANE_ID", "HERDR_TAB_ID", "HERDR_WORKSPACE_ID"),
    "CLAUDECODE",
    "GNOME_TERMINAL_SCREEN",  # If that tab has closed, gnome-terminal opens nothing and exits 0.
    "GNOME_TERMINAL_SERVICE",
    *_TOKENS,
    *(p.root_variable for p in PROVIDERS.values() if not p.root_variable.startswith("XDG_")),
}


# Asks a host to show a session on one of its logins. Its result waits, and says whether it has.
Select = Callable[[SessionRef, str], Callable[[], bool]]


class Arrival(Struct, frozen=True):
    reached: Precision
    message: str
    command: str = ""  # To run by hand, if nothing was reached.
    evident: bool = False  # The screen says it all.
    arrived: bool = False  # Nothing is known to hide the session, so its card may go.

    def describe(self) -> str:
        return f"{self.message} By hand: {visible(self.command)}" if self.command else self.message


def make(plan: Plan, target: Target, system: System, select: Select | None = None) -> Arrival:
    if not plan.steps:
        return _failure(plan.reason, plan)
    try:
        is_selected = None
        for step in plan.steps:
            if step.action != "select":
                take(step, system)
            elif select:
                is_selected = select(SessionRef(*step.argv[:3]), step.argv[3])
        if plan.far_layer and not (is_selected and is_selected()):
            raise Refusal(f"its terminal was raised, but {plan.far_layer} did not select it")
        if plan.seat is None:
            command = plan.command if plan.precision is Precision.NONE else ""
            evident = plan.precision is Precision.RESUME
            arrived = plan.precision is not Precision.NONE
            return Arrival(plan.precision, plain(plan.report, 400), command, evident, arrived)
        seat = planner.seat_of(plan.seat, plan.remote_shell, system)
        way = _follow(plan, seat, target.folder, system)
    except Refusal as refusal:
        return _failure(str(refusal), plan)
    if plan.far_layer and way.places:
        way = replace(way, places=(Place(plan.far_layer, Precision.PANE, (), True), *way.places))
    inside = seat is not None and is_asked_within(seat, system)
    return judge(way, plan, token=bool(system.token), inside=inside)


def _follow(plan: Plan, seat: Seat | None, project: str, system: System) -> Route:
    """Waits for the focus. A window may be known by its title only once the tab is in front."""
    opens = any(step.action in ("launch", "script") for step in plan.steps)
    patience = _ATTACH_PATIENCE if opens else _FOCUS_PATIENCE
    if any(step.argv[:5] == errand("vscode").argv for step in plan.steps):
        patience = _EDITOR_TIMEOUT
    deadline, taken = time.monotonic() + patience, set(plan.steps)
    while True:
        late = time.monotonic() > deadline
        way = route(seat, project, system)
        behind = [place for place in way.places if place.focused is False]
        # A new terminal starts its program before its window is there.
        is_opening = opens and way.lacks_window and not way.missing
        further = [step for place in behind for step in place.steps if step not in taken]
        if further and len(taken) < len(plan.steps) + _MOST_FURTHER_STEPS:
            take(further[0], system)
            taken.add(further[0])
            deadline = max(deadline, time.monotonic() + _FOCUS_PATIENCE)
        elif late or way.in_view or not (behind or way.is_undecided or is_opening):
            return way
        time.sleep(0.02)


def judge(way: Route, plan: Plan, *, token: bool = False, inside: bool = False) -> Arrival:
    if not way.places:
        return _failure("; ".join(way.missing) or "it ended or moved on the way there", plan)
    if way.places[-1].attach:
        return _failure(f"no terminal attached to its {way.places[-1].name} in time", plan)
    if refused := [place for place in way.places if place.focused is False]:
        reason = f"{refused[0].name} was asked, but did not get the focus"
        return _failure("; ".join([reason, *way.missing]), plan)
    inner, outer = way.places[0], way.places[-1]
    what = (
        inner.name if inner.precision is Precision.APP else f"its {inner.precision} in {inner.name}"
    )
    in_front = inside or _is_in_front(way, token=token)
    checked = all(place.focused for place in way.places)
    verb = "Raised" if inner.precision is Precision.APP else "Reached" if in_front else "Selected"
    if inner.precision is Precision.WINDOW and not in_front:
        verb = "Raised"
    message = f"{verb} {what}" if checked else f"Asked for {what}; the focus cannot be read here"
    # With a token, nothing more is needed to raise the window.
    gap = plan.doubt or ("" if outer.presents and token else planner.shortfall(way))
    if gap:
        message += f", but {gap}" if checked else f", and {gap}"
    arrived = in_front and not (plan.doubt or way.skipped)
    evident = checked and arrived and (way.is_exact or outer.precision is Precision.WINDOW)
    return Arrival(inner.precision, plain(message + ".", 400), evident=evident, arrived=arrived)


def _is_in_front(way: Route, *, token: bool) -> bool:
    """Whether its window was raised with its tab in front, as far as anything can say."""
    outer = way.places[-1]
    if way.in_view or outer.raises:
        return True
    if outer.presents:
        return token
    if outer.precision is Precision.APP:
        return any(place.presents for place in way.places) and bool(outer.focused)
    if outer.precision is Precision.PANE:
        return not way.on_desktop
    return not outer.other_tabs


def _failure(reason: str, plan: Plan) -> Arrival:
    return Arrival(Precision.NONE, plain(f"Could not go back: {reason}.", 400), plan.command)


def take(step: Step, system: System) -> None:
    argv, name = list(step.argv), name_of(step.argv)
    if not (program := system.which(argv[0])):
        raise Refusal(MissingError(argv[0]))
    environ = {n: v for n, v in system.environ.items() if n not in _NOT_INHERITED} | dict(step.env)
    if system.token:
        environ |= dict.fromkeys(_TOKENS, system.token)
    if step.action == "script":
        try:
            argv.append(_script(step.input or ""))
        except (OSError, ValueError) as error:
            raise Refusal(f"{name} could not be run: {error}") from None
    launching = step.action == "launch"
    code, output, errors = programs.run(
        [program, *argv[1:]],
        _EARLY_FAILURE if launching else _STEP_PATIENCE,
        given=(step.input or "").encode(errors="replace"),
        cwd=step.cwd,
        env=environ,
        stays=launching,
        console=launching and system.platform == "win32" and name != "wt",
    )
    if code is None and not launching:
        raise Refusal(f"{name} did not answer")
    if code and step.argv[:4] == errand().argv:
        raise Refusal(errors.strip().rpartition("\n")[2])
    if code and (own := _OWN_WORDS.search(errors)):
        raise Refusal(own[1])
    if code:
        raise Refusal(f"{name} failed: {(errors + output).strip() or f'exit code {code}'}")


def _script(text: str) -> str:
    with tempfile.NamedTemporaryFile(
        "wb", prefix="yourturn-", suffix=".command", delete=False
    ) as file:
        file.write(os.fsencode(text))
    os.chmod(file.name, 0o700)
    return file.name


class Visits:
    """Remembers recent returns, so that a key walks the queue and resumes nothing twice."""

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
        if plan.precision is Precision.RESUME and 0 <= since < _STARTING:
            return nothing("it was resumed a moment ago, and may still be starting", plan.command)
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
        """`token` is the desktop's leave to take the focus, which comes with a click."""
        self._system.token, self._system.by_key = token, by_key
        plan = self.plan(target)
        if plan.precision is Precision.NONE and not may_copy:
            plan = nothing(plan.reason, plan.command)
        resuming = plan.precision is Precision.RESUME
        self._note(
            dict.fromkeys([lease or "", _resumption(target) if resuming else ""], time.time())
        )
        arrival = make(plan, target, self._system, self._select)
        if resuming and arrival.reached is Precision.NONE:
            self._note({_resumption(target): 0})
        return plan, arrival

    def _note(self, times: dict[str, float]) -> None:
        newest = sorted((self._times | times).items(), key=lambda item: item[1])[-_MOST_VISITS:]
        self._times = {name: at for name, at in newest if name and at}
        with contextlib.suppress(OSError):
            files.make_private(self._path.parent)
            files.write(self._path, json.dumps(self._times).encode())


def _resumption(target: Target) -> str:
    return json.dumps([target.host, target.provider, target.session])
