"""What editors have in common: each window has a workspace, and any number of terminals."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath, PurePosixPath, PureWindowsPath

from yourturn.jump.plan import Precision, run
from yourturn.jump.system import ProcessInfo, System, WindowHint
from yourturn.jump.terminals import Place, tty_owners
from yourturn.model import Ancestor
from yourturn.providers import PROVIDERS, editors
from yourturn.providers.program import is_called

_SETTINGS = {"darwin": "Library/Application Support", "win32": "AppData/Roaming"}
_MULTIPLEXERS = ("tmux", "screen", "zellij")  # A multiplexer may be showing an agent.
_MAX_DEPTH = 4  # The most levels of processes between a terminal's shell and an agent.


def path_of(text: str, system: System) -> PurePath:
    return (PureWindowsPath if system.platform == "win32" else PurePosixPath)(text)


def settings_folder(system: System) -> str:
    """Where apps keep their settings on this system."""
    if usual := _SETTINGS.get(system.platform):
        return f"{system.home}/{usual}"
    return system.environ.get("XDG_CONFIG_HOME") or f"{system.home}/.config"


def around(project: str, roots: Iterable[str], system: System) -> list[str]:
    """Returns the roots that contain the project."""
    inner = path_of(project, system)
    absolute = (root for root in roots if path_of(root, system).is_absolute())
    return [root for root in absolute if inner.is_relative_to(root)]


def process_of(editor: str, proc: ProcessInfo) -> Ancestor | None:
    """Returns the named editor's process, if it runs `proc` in a terminal or in a panel."""
    nearest = next((each for each in tty_owners(proc) if editors.named([each.name])), None)
    return nearest if nearest and editors.named([nearest.name]) == editor else None


def launched(name: str, argv: Sequence[str], hint: WindowHint, system: System) -> Place:
    """Returns the window that an editor's launcher raises. A Wayland desktop may refuse that."""
    asks = system.platform == "linux" and "WAYLAND_DISPLAY" in system.environ and not hint.focused
    return Place(name, Precision.WINDOW, (run(*argv),), hint.focused, presents=asks)


def hint(
    proc: ProcessInfo,
    project: str,
    owner: Ancestor,
    opened: Mapping[str, str],
    title: str,
    system: System,
) -> WindowHint:
    """Returns clues to the editor window that has the project open.

    `opened` maps each open root to its name, and `title` is a pattern with {} for such a name. If
    no open root is known to contain the project, the name of any folder above it may match.
    """
    own, path = around(project, opened, system), path_of(project, system)
    names = [opened[root] for root in own] or [each.name for each in (path, *path.parents)]

    def may_share_window(other: ProcessInfo) -> bool:
        theirs = around(other.cwd, opened, system)
        return not (own and theirs) or not set(own).isdisjoint(theirs)

    pattern = title.format("|".join(re.escape(name) for name in names if name))
    return WindowHint(pattern, other_tab=other_tab(proc, owner, system, may_share_window))


def other_tab(
    proc: ProcessInfo,
    owner: Ancestor | None,
    system: System,
    may_share_window: Callable[[ProcessInfo], bool],
) -> str:
    """Returns a caveat if another agent may be in front. `owner` starts the editor's shells."""
    # This search is slow, and only a return that the person has asked for needs it.
    if not (owner and system.is_interactive):
        return ""
    own = {proc.pid, *(each.pid for each in proc.ancestors)}
    shells = [pid for pid in system.children(owner.pid) if pid not in own]
    agents = (agent for pid in shells for agent in _agents(pid, system))
    in_terminals = (each for each in agents if each.tty != owner.tty or system.platform == "win32")
    return "another agent has a terminal there" if any(map(may_share_window, in_terminals)) else ""


def _agents(pid: int, system: System, depth: int = 0) -> Iterator[ProcessInfo]:
    if depth > _MAX_DEPTH or not (proc := system.process_info(pid)):
        return
    programs = (
        (each.program.name or each.name, each.program.package) for each in PROVIDERS.values()
    )
    names = [*_MULTIPLEXERS, *(name for pair in programs for name in pair if name)]
    # A script's name follows that of its interpreter.
    if any(is_called(word, name) for word in proc.argv[:2] for name in names):
        yield proc
    else:
        for child in system.children(pid):
            yield from _agents(child, system, depth + 1)
