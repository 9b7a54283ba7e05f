"""The `Finder`s and their shared types: one module for each terminal, editor or desktop."""

import re
import sys
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import Protocol

from msgspec import Struct

from yourturn.jump.plan import Precision, Step, run
from yourturn.jump.system import LookupFailedError, ProcessInfo, System, WindowHint
from yourturn.model import Ancestor
from yourturn.structs import replace

_WITHOUT_TABS = ("xterm", "uxterm", "alacritty", "foot", "st")
# Terminals that have tabs, and whose windows show nothing but terminals.
_WITH_TABS = (
    *("gnome-terminal", "konsole", "kitty", "wezterm", "ghostty", "xfce4-terminal"),
    *("mate-terminal", "tilix", "terminator", "qterminal", "lxterminal", "kgx", "ptyxis"),
)
UUID = r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"


class Place(Struct, frozen=True):
    """One layer of where a process is seen: a pane, or the window or app around it."""

    name: str
    precision: Precision
    steps: tuple[Step, ...]
    focused: bool | None = None  # True if in front in the enclosing layer. None if unknown.
    no_other_tab: bool = False  # True if, when focused, the layer can show nothing else.
    client: int | None = None  # The pid that displays this layer. The route continues from there.
    passes_through: bool = False  # True if the layer only shows its child, so routes leave it out.
    native_pane: str = ""  # The pane's id, if the client's terminal gives the pane its own tab.
    typed_at: int = 0  # When a key was last pressed in the client.
    attach: tuple[str, ...] = ()  # If there is no client, the command that a new terminal must run.
    join: tuple[str, ...] = ()  # The command by which a login attaches beside any other clients.
    title: str = ""  # For a pane, this is the title that the program in it has set.
    caption: str = ""  # The text that the front pane puts in its window's title.
    window: WindowHint | None = None  # Clues to the pane's window, if a caption is not enough.
    shares_window: bool = False  # True if views other than terminals may have the keyboard.
    # A pattern that the window's title matches while the pane has the keyboard.
    keyboard_title: str = ""
    own_title: bool = False  # True if the title is unique, and the window shows its front tab's.
    presents: bool = False  # True if the app asks for the focus itself, which a desktop may refuse.
    other_tabs: bool = False  # True if the window is known to have other tabs.
    raises: bool = False  # True if the pane's steps and `focused` cover its window as well.
    one_window: bool = False  # True if raising the pane's app is sure to raise the right window.
    app: str = ""  # On macOS, the bundle id of the app.
    caveat: str = ""  # Why this place may be showing another session.
    unconfirmed: str = ""  # Why the focus cannot be checked, if only a link raises the pane.


class Finder(Protocol):
    def __call__(self, proc: ProcessInfo, project: str, system: System) -> Sequence[Place]:
        """Returns the places at which `proc` is seen, best first, or none if it is elsewhere.

        Variables are inherited and go stale, so they may suggest a place but never prove one.
        """


class ListedWindow(Struct, frozen=True):
    id: str
    pid: int
    focused: bool | None
    step: Step
    title: str = ""


def helper_step(*words: object) -> Step:
    """Returns a step that runs our own helper, for an action that has no system command."""
    return run(sys.executable, "-P", "-m", "yourturn.jump.helper", *map(str, words))


def through(name: str, client: int, caveat: str = "") -> Place:
    """Returns a layer with nothing to select. `caveat` says why `client` is only a guess."""
    return Place(name, Precision.PANE, (), True, client=client, passes_through=True, caveat=caveat)


def stale(variable: str, what: str) -> LookupFailedError:
    return LookupFailedError(f"its variable {variable} is stale, and names no {what} that it is in")


def tty_owner(proc: ProcessInfo, name: str) -> Ancestor | None:
    """Returns the process that provides `proc`'s terminal, if that is the program `name`."""
    owner = next(iter(tty_owners(proc)), None)
    return owner if owner and proc.tty and owner.name.lower().lstrip(".").startswith(name) else None


def has_own_terminal(proc: ProcessInfo) -> bool:
    """Returns whether a known terminal emulator provides the process's tty."""
    return any(tty_owner(proc, name) for name in (*_WITHOUT_TABS, *_WITH_TABS))


def command_of(program: str, proc: ProcessInfo, system: System, *variables: str) -> tuple[str, ...]:
    """Returns a command that runs `program` with the process's values of `variables`.

    The program finds its server through those variables.
    """
    values = {name: proc.environ.get(name) for name in variables}
    differing = [f"{n}={v}" for n, v in values.items() if v and v != system.environ.get(n)]
    return ("env", *differing, program) if differing else (program,)


def window_of(
    proc: ProcessInfo,
    windows: Sequence[ListedWindow],
    hinted: str = "",
    system: System | None = None,
) -> list[Place]:
    """Returns the terminal's window, or only its app if several windows fit."""
    hint, owners = proc.window, tty_owners(proc)
    titled = [window for window in windows if re.search(hint.pattern, window.title)]
    if hint.in_browser:
        windows = [window for window in titled if window.focused == hint.focused] or titled
        owners = [Ancestor(window.pid, "the browser") for window in windows]
    for depth, owner in enumerate(owners):
        own = [window for window in windows if window.pid == owner.pid]
        own = [window for window in own if window.id == hinted] or own
        own = [window for window in own if hint.focused and window.focused] or own
        own = [window for window in own if window in titled] or own
        if len(own) == 1:
            tabs = system.tabs(owner.pid) if system and owner.name.startswith(_WITH_TABS) else 0
            is_direct = depth == 0 or tty_owners(proc)[0].name == f"{owner.name}-agent"
            alone = is_direct and (owner.name in _WITHOUT_TABS or tabs == 1)
            others = tabs > sum(window.pid == owner.pid for window in windows)
            found = Place(owner.name, Precision.WINDOW, (own[0].step,), own[0].focused, alone)
            return [replace(found, title=own[0].title, other_tabs=others)]
        if own:
            top = next((window for window in own if window.focused), own[-1])
            return [Place(owner.name, Precision.APP, (top.step,), top.focused)]
    return []


def tty_owners(proc: ProcessInfo) -> list[Ancestor]:
    """Returns the ancestors that provide the process's terminal, but not what launched them."""
    if not proc.tty:
        return [Ancestor(proc.pid, ""), *proc.ancestors]
    above = list(dropwhile(lambda each: each.tty == proc.tty, proc.ancestors))
    # A terminal's helpers are named after it, as ptyxis-agent is after ptyxis.
    return list(takewhile(lambda each: each.name[:4].lower() == above[0].name[:4].lower(), above))
