"""The `Finder`s: one module for each terminal that runs anywhere, and one for each system."""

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
# The window of one of these shows nothing but terminals.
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
    focused: bool | None = None  # Within the layer around it, right now.
    no_other_tab: bool = False  # Focused, it can be showing nothing else.
    client: int | None = None  # The process through which it is seen, where the route goes on.
    passes_through: bool = False  # It shows its child and nothing else, so routes leave it out.
    native_pane: str = ""  # Its id, if that client's terminal shows it in a tab of its own.
    typed_at: int = 0  # When that client last had a key.
    attach: tuple[str, ...] = ()  # With no client, what a new terminal must run.
    join: tuple[str, ...] = ()  # What a login must run to show it, beside any other client.
    title: str = ""  # A pane's is what the program in it has set.
    caption: str = ""  # Words that a pane in front puts in its window's title.
    window: WindowHint | None = None  # Where a caption cannot say all that is known of its window.
    shares_window: bool = False  # With views that are no terminals, and may have the keyboard.
    keyboard_title: str = ""  # Such a window's title matches this while the pane has the keyboard.
    own_title: bool = False  # No other tab has it, and a window takes the title of its front tab.
    presents: bool = False  # It asks for the focus itself, which a desktop may refuse.
    other_tabs: bool = False  # It is known to have some.
    raises: bool = False  # A pane whose steps bring its window forward, and whose focus covers it.
    one_window: bool = False  # A pane whose app has no other window.
    app: str = ""  # On macOS, the bundle that shows it.
    caveat: str = ""  # Why it may be another's.
    unconfirmed: str = ""  # Why its focus cannot be read, if a link is all that raises it.


class Finder(Protocol):
    def __call__(self, proc: ProcessInfo, project: str, system: System) -> Sequence[Place]:
        """The places at which `proc` can be seen, best first; none if it is somewhere else.

        Variables are inherited and go stale, so they may suggest a place but never prove one.
        """


class ListedWindow(Struct, frozen=True):
    id: str
    pid: int
    focused: bool | None
    step: Step
    title: str = ""


def helper_step(*words: object) -> Step:
    """For what no program of the system does."""
    return run(sys.executable, "-P", "-m", "yourturn.jump.errand", *map(str, words))


def through(name: str, client: int, caveat: str = "") -> Place:
    """A layer with nothing to select, such as a wrapper. `caveat` says why `client` is a guess."""
    return Place(name, Precision.PANE, (), True, client=client, passes_through=True, caveat=caveat)


def stale(variable: str, what: str) -> LookupFailedError:
    return LookupFailedError(f"its variable {variable} is stale, and names no {what} that it is in")


def host_of(proc: ProcessInfo, name: str) -> Ancestor | None:
    """The process that gives it its terminal, if that is the program `name`."""
    host = next(iter(hosts(proc)), None)
    return host if host and proc.tty and host.name.lower().lstrip(".").startswith(name) else None


def has_own_terminal(proc: ProcessInfo) -> bool:
    """Whether a known terminal gives it its tty, whatever that was started from."""
    return any(host_of(proc, name) for name in (*_WITHOUT_TABS, *_WITH_TABS))


def command_of(program: str, proc: ProcessInfo, system: System, *variables: str) -> tuple[str, ...]:
    """Runs `program` with the process's values of `variables`, by which it finds its server."""
    values = {name: proc.environ.get(name) for name in variables}
    differing = [f"{n}={v}" for n, v in values.items() if v and v != system.environ.get(n)]
    return ("env", *differing, program) if differing else (program,)


def window_of(
    proc: ProcessInfo,
    windows: Sequence[ListedWindow],
    hinted: str = "",
    system: System | None = None,
) -> list[Place]:
    """The terminal's window, or just its app if it has several and nothing says which."""
    hint, owners = proc.window, hosts(proc)
    titled = [window for window in windows if re.search(hint.pattern, window.title)]
    if hint.in_browser:
        windows = [window for window in titled if window.focused == hint.focused] or titled
        owners = [Ancestor(window.pid, "the browser") for window in windows]
    for depth, host in enumerate(owners):
        own = [window for window in windows if window.pid == host.pid]
        own = [window for window in own if window.id == hinted] or own
        own = [window for window in own if hint.focused and window.focused] or own
        own = [window for window in own if window in titled] or own
        if len(own) == 1:
            tabs = system.tabs(host.pid) if system and host.name.startswith(_WITH_TABS) else 0
            is_direct = depth == 0 or hosts(proc)[0].name == f"{host.name}-agent"
            alone = is_direct and (host.name in _WITHOUT_TABS or tabs == 1)
            others = tabs > sum(window.pid == host.pid for window in windows)
            found = Place(host.name, Precision.WINDOW, (own[0].step,), own[0].focused, alone)
            return [replace(found, title=own[0].title, other_tabs=others)]
        if own:
            top = next((window for window in own if window.focused), own[-1])
            return [Place(host.name, Precision.APP, (top.step,), top.focused)]
    return []


def hosts(proc: ProcessInfo) -> list[Ancestor]:
    """The ancestors that give it its terminal. Further up is whatever launched the terminal."""
    if not proc.tty:
        return [Ancestor(proc.pid, ""), *proc.ancestors]
    above = list(dropwhile(lambda each: each.tty == proc.tty, proc.ancestors))
    # A terminal's helpers are named after it, as ptyxis-agent is after ptyxis.
    return list(takewhile(lambda each: each.name[:4].lower() == above[0].name[:4].lower(), above))
