"""Finds the process through which a person sees a session."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from yourturn.jump.plan import Target
from yourturn.jump.route import route
from yourturn.jump.system import Seat, System
from yourturn.providers.contract import Provider
from yourturn.providers.program import Program, Role, is_called
from yourturn.providers.titles import Shown, Titles

_START_SLACK = 2.0
_SHORTEST_CUT = 20  # Characters.


def seats(target: Target, provider: Provider[Any], system: System) -> list[Seat]:
    """Every terminal that could be showing it. A daemon that holds the session hides which."""
    found = _at_prompt(target, provider.program, system)
    if not target.in_daemon:
        return found
    joined = [seat for seat in resumers(target, provider, system) if seat not in found]
    return [*joined, *found]


def _at_prompt(target: Target, program: Program, system: System) -> list[Seat]:
    seat = system.seat(target.process.pid) if target.process else None
    if seat and (not program.name or _is_in_terminal(seat, program, system)):
        return [seat]
    if bound := _in_terminals((each.pid for each in target.candidates), program, system):
        return bound
    found = _terminals(program, system)
    return [s for s in found if names(s, target) or _could_show(s, target, program, system)]


def likeliest(fitting: list[Seat], target: Target, system: System) -> list[Seat]:
    """Asks the terminals. One may have gone on from the session that it was started with."""
    named = [seat for seat in fitting if names(seat, target)]
    showing = [seat for seat in fitting if len(fitting) > 1 and shows(seat, target, system)]
    return [seat for seat in showing if seat in named] or showing or named or fitting


def shows(seat: Seat, target: Target, system: System) -> bool:
    """It holds one of the session's files, or its terminal's title names the session."""
    if any(target.session in os.path.basename(path) for path in system.open_files(seat.pid)):
        return True
    return _is_title_of(route(seat, target.project, system).title, target)


def showing_dialog(
    fitting: Iterable[Seat], target: Target, titles: Titles, system: System
) -> list[Seat]:
    """Those that may be showing a dialog that a daemon holds, and that outlasts its terminal."""
    titled = [(seat, route(seat, target.project, system).title) for seat in fitting]
    titled = [(seat, title) for seat, title in titled if not _rules_out(title, target, titles)]
    asking = [seat for seat, title in titled if titles.state_in(title) is Shown.DIALOG]
    # A title lags behind a new dialog, so one that names the session counts as well.
    named = [seat for seat, title in titled if _is_title_of(title, target)]
    # With no title to go by, a terminal that another session is bound to is taken for that one's.
    rest = [seat for seat, _ in titled if names(seat, target) or not target.is_contested]
    return [seat for seat in named if seat in asking] or named or asking or rest


def _rules_out(title: str, target: Target, titles: Titles) -> bool:
    """Whether a terminal with this title shows another session, or none."""
    is_bound_to_several = bool(target.candidates) and target.process not in target.candidates
    has_rival = target.rival_at is not None or is_bound_to_several
    is_own = _is_title_of(title, target)
    if titles.state_in(title) is Shown.IDLE:
        return has_rival or not is_own  # It may be idle while a subagent asks.
    if title and title == os.path.basename(target.project):
        return True
    has_name = re.search(titles.session, re.sub(titles.dialog, "", title).lstrip(" |"))
    return bool(titles.session and has_name and has_rival and not is_own)


def _is_title_of(title: str, target: Target) -> bool:
    # Agents put the folder's name there too.
    own = _bare(target.title) != _bare(os.path.basename(target.project))
    return target.session in title or (own and _has_part(title, target.title))


def _has_part(title: str, name: str) -> bool:
    """Bars divide a title, and a long part is cut short."""
    parts, whole = [title, *title.split(" | ")], _bare(name)
    cut = [_bare(part) for part in parts if part.rstrip().endswith(("...", "…"))]
    return bool(whole) and (
        f" | {whole} | " in f" | {' | '.join(map(_bare, parts))} | "
        or any(len(part) >= _SHORTEST_CUT and whole.startswith(part) for part in cut)
    )


def _bare(text: str) -> str:
    """Without the marks, such as a spinner, that come and go around it."""
    return re.sub(r"^\W+|\W+$", "", " ".join(text.split()))


def resumers(target: Target, provider: Provider[Any], system: System) -> list[Seat]:
    """Terminals that have taken up an ended session, which may not show until it is prompted."""
    found = _terminals(provider.program, system)
    return [s for s in found if names(s, target) and s.started_at > target.prompted_at]


def names(seat: Seat, target: Target) -> bool:
    return any(argument.endswith(target.session) for argument in seat.argv[1:])


def runs(seat: Seat, *programs: str) -> bool:
    return any(is_called(word, name) for word in seat.argv[:3] for name in programs if name)


def _terminals(program: Program, system: System) -> list[Seat]:
    known_as = (program.name, program.package) if system.platform == "win32" else (program.name,)
    pids = (pid for name in known_as if name for pid in system.running(name))
    return _in_terminals(pids, program, system)


def _in_terminals(pids: Iterable[int], program: Program, system: System) -> list[Seat]:
    found = map(system.seat, dict.fromkeys(pids))
    return _one_each([seat for seat in found if seat and _is_in_terminal(seat, program, system)])


def _is_in_terminal(seat: Seat, program: Program, system: System) -> bool:
    has_terminal = seat.tty or system.platform == "win32"
    return bool(has_terminal) and program.role(seat.argv) is Role.INTERACTIVE


def _one_each(found: Sequence[Seat]) -> list[Seat]:
    """A launcher and the program that it starts are one."""
    pids = {seat.pid: seat for seat in found}
    launchers = {
        seat.ancestors[0].pid
        for seat in found
        if seat.ancestors and seat.ancestors[0].pid in pids and seat.ancestors[0].tty == seat.tty
    }
    return [seat for seat in found if seat.pid not in launchers]


def _could_show(seat: Seat, target: Target, program: Program, system: System) -> bool:
    folders = (os.path.join(seat.cwd, folder) for folder in program.folders(seat.argv))
    if not any(system.same_place(folder, target.project) for folder in folders):
        return False
    home = seat.environ.get("HOME") or system.home
    if not system.same_place(home, system.home) and not target.profile.startswith(home + os.sep):
        return False  # Someone else's.
    # One that began after the last prompt did not send it, though it may have resumed the session.
    late = target.prompted_at and seat.started_at > target.prompted_at + _START_SLACK
    return not late or any("resume" in argument for argument in seat.argv)
