"""Finds the process through which a person sees a session."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from yourturn.jump.plan import Target
from yourturn.jump.route import route
from yourturn.jump.system import ProcessInfo, System
from yourturn.providers.contract import Provider
from yourturn.providers.program import Program, Role, is_called
from yourturn.providers.titles import TitlePatterns, TitleState

_START_TOLERANCE = 2.0
_MIN_TRUNCATED_LENGTH = 20  # Characters.


def procs(target: Target, provider: Provider[Any], system: System) -> list[ProcessInfo]:
    """Returns every terminal that could be showing the session. A daemon hides which one does."""
    found = _at_prompt(target, provider.program, system)
    if not target.in_daemon:
        return found
    joined = [proc for proc in resuming_terminals(target, provider, system) if proc not in found]
    return [*joined, *found]


def _at_prompt(target: Target, program: Program, system: System) -> list[ProcessInfo]:
    proc = system.process_info(target.process.pid) if target.process else None
    if proc and (not program.name or _is_in_terminal(proc, program, system)):
        return [proc]
    if bound := _in_terminals((each.pid for each in target.candidates), program, system):
        return bound
    found = _terminals(program, system)
    return [s for s in found if names(s, target) or _could_show(s, target, program, system)]


def likeliest(fitting: list[ProcessInfo], target: Target, system: System) -> list[ProcessInfo]:
    """Narrows the candidates down by their titles, open files and command lines.

    A command line alone is weak evidence, since a terminal may have switched to another session.
    """
    named = [proc for proc in fitting if names(proc, target)]
    showing = [proc for proc in fitting if len(fitting) > 1 and shows(proc, target, system)]
    return [proc for proc in showing if proc in named] or showing or named or fitting


def shows(proc: ProcessInfo, target: Target, system: System) -> bool:
    """Returns whether the process has a file of the session open, or a title that names it."""
    if any(target.session in os.path.basename(path) for path in system.open_files(proc.pid)):
        return True
    return _is_title_of(route(proc, target.project, system).title, target)


def showing_dialog(
    fitting: Iterable[ProcessInfo], target: Target, titles: TitlePatterns, system: System
) -> list[ProcessInfo]:
    """Returns the terminals that may be showing the session's dialog.

    A daemon holds the dialog, so it can still be open after its terminal has closed.
    """
    titled = [(proc, route(proc, target.project, system).title) for proc in fitting]
    titled = [(proc, title) for proc, title in titled if not _rules_out(title, target, titles)]
    asking = [proc for proc, title in titled if titles.state_in(title) is TitleState.DIALOG]
    # A title lags behind a new dialog, so one that names the session counts as well.
    named = [proc for proc, title in titled if _is_title_of(title, target)]
    # If no title helps, a terminal that is also bound to another session is assumed to show that
    # other session.
    rest = [proc for proc, _ in titled if names(proc, target) or not target.is_contested]
    return [proc for proc in named if proc in asking] or named or asking or rest


def _rules_out(title: str, target: Target, titles: TitlePatterns) -> bool:
    """Whether a terminal with this title shows another session, or none."""
    is_bound_to_several = bool(target.candidates) and target.process not in target.candidates
    has_other_session = target.other_prompted_at is not None or is_bound_to_several
    is_own = _is_title_of(title, target)
    if titles.state_in(title) is TitleState.IDLE:
        return has_other_session or not is_own  # The title may say idle while a subagent asks.
    if title and title == os.path.basename(target.project):
        return True
    has_name = re.search(titles.session, re.sub(titles.dialog, "", title).lstrip(" |"))
    return bool(titles.session and has_name and has_other_session and not is_own)


def _is_title_of(title: str, target: Target) -> bool:
    # Agents also put the folder's name in the title, so a session title equal to it proves nothing.
    own = _bare(target.title) != _bare(os.path.basename(target.project))
    return target.session in title or (own and _has_part(title, target.title))


def _has_part(title: str, name: str) -> bool:
    """Returns whether `name` is one of the title's parts, which " | " divides and may be cut."""
    parts, whole = [title, *title.split(" | ")], _bare(name)
    cut = [_bare(part) for part in parts if part.rstrip().endswith(("...", "…"))]
    return bool(whole) and (
        f" | {whole} | " in f" | {' | '.join(map(_bare, parts))} | "
        or any(len(part) >= _MIN_TRUNCATED_LENGTH and whole.startswith(part) for part in cut)
    )


def _bare(text: str) -> str:
    """Strips leading and trailing symbols, such as a spinner, which come and go."""
    return re.sub(r"^\W+|\W+$", "", " ".join(text.split()))


def resuming_terminals(
    target: Target, provider: Provider[Any], system: System
) -> list[ProcessInfo]:
    """Returns the terminals that were started to resume the session after its last prompt.

    A resumed session may look ended until it is prompted again.
    """
    found = _terminals(provider.program, system)
    return [s for s in found if names(s, target) and s.started_at > target.prompted_at]


def names(proc: ProcessInfo, target: Target) -> bool:
    return any(argument.endswith(target.session) for argument in proc.argv[1:])


def runs(proc: ProcessInfo, *programs: str) -> bool:
    return any(is_called(word, name) for word in proc.argv[:3] for name in programs if name)


def _terminals(program: Program, system: System) -> list[ProcessInfo]:
    known_as = (program.name, program.package) if system.platform == "win32" else (program.name,)
    pids = (pid for name in known_as if name for pid in system.running(name))
    return _in_terminals(pids, program, system)


def _in_terminals(pids: Iterable[int], program: Program, system: System) -> list[ProcessInfo]:
    found = map(system.process_info, dict.fromkeys(pids))
    return _one_each([proc for proc in found if proc and _is_in_terminal(proc, program, system)])


def _is_in_terminal(proc: ProcessInfo, program: Program, system: System) -> bool:
    has_terminal = proc.tty or system.platform == "win32"
    return bool(has_terminal) and program.role(proc.argv) is Role.INTERACTIVE


def _one_each(found: Sequence[ProcessInfo]) -> list[ProcessInfo]:
    """Drops each launcher whose child is also in the list, so that a run counts once."""
    pids = {proc.pid: proc for proc in found}
    launchers = {
        proc.ancestors[0].pid
        for proc in found
        if proc.ancestors and proc.ancestors[0].pid in pids and proc.ancestors[0].tty == proc.tty
    }
    return [proc for proc in found if proc.pid not in launchers]


def _could_show(proc: ProcessInfo, target: Target, program: Program, system: System) -> bool:
    folders = (os.path.join(proc.cwd, folder) for folder in program.folders(proc.argv))
    if not any(system.same_place(folder, target.project) for folder in folders):
        return False
    home = proc.environ.get("HOME") or system.home
    if not system.same_place(home, system.home) and not target.profile.startswith(home + os.sep):
        return False  # The process belongs to another home folder.
    # A process that started after the last prompt did not send it, but may have resumed the
    # session.
    late = target.prompted_at and proc.started_at > target.prompted_at + _START_TOLERANCE
    return not late or any("resume" in argument for argument in proc.argv)
