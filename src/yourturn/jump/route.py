"""Finds the layers (panes, tabs and windows) through which a process is seen, innermost first.

A `Finder` recognises one kind of layer. It says how to select the process there, whether the
process is in front, and which client process displays the layer. The search continues from that
client until it reaches a window.
"""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from yourturn.jump.plan import Precision, Step
from yourturn.jump.system import LookupFailedError, ProcessInfo, System, WindowHint
from yourturn.jump.terminals import (
    Finder,
    Place,
    cmux,
    container,
    gtk,
    herdr,
    hyprland,
    iterm,
    jetbrains,
    kitty,
    konsole,
    linux,
    macos,
    neovim,
    niri,
    ptyxis,
    screen,
    tmux,
    tty_owner,
    vscode,
    vscode_extension,
    warp,
    wezterm,
    windows,
    wrappers,
    zed,
    zellij,
)
from yourturn.structs import replace

# Layers that can lie between a process and a terminal that has a window.
_INNER: tuple[Finder, ...] = (
    container.find,
    wrappers.find,
    neovim.find,
    tmux.find,
    screen.find,
    zellij.find,
    herdr.find,
    # This is an inner layer, since the editor's server may run in a terminal.
    vscode_extension.find,
)
# The tabs and splits of programs that have windows.
_TERMINALS: tuple[Finder, ...] = (
    kitty.find,
    konsole.find,
    wezterm.find,
    gtk.gnome_terminal,
    gtk.ghostty,
    ptyxis.find,
    warp.find,
    cmux.find,
    iterm.find,
    macos.pane,
)
# Window systems, which list the windows of each process.
_DESKTOPS: tuple[Finder, ...] = (
    linux.on_sway,
    hyprland.find,
    niri.find,
    linux.on_kwin,
    linux.on_gnome,
    linux.on_x11,
    windows.find,
)
# Apps that can raise themselves. They are tried last, since they know less about the focus.
_APPS: tuple[Finder, ...] = (
    zed.find,
    jetbrains.find,
    vscode.find,
    macos.find,
)
_MULTIPLEXERS = {
    "tmux": "TMUX",
    "screen": "STY",
    "zellij": "ZELLIJ_SESSION_NAME",
    "herdr": "HERDR_SOCKET_PATH",
}
# Editors in which no terminal can be selected, but whose window can be identified.
_EDITORS = (zed.window_hint, jetbrains.window_hint, vscode.window_hint)
_MAX_LAYERS = 6


class Route(Struct, frozen=True):
    places: tuple[Place, ...] = ()
    missing: tuple[str, ...] = ()  # The reasons why no further layer was found.
    on_desktop: bool = True  # False on a bare console and at the far end of ssh.
    # True if several windows fit. A new title may still tell them apart.
    is_undecided: bool = False
    last: int | None = None  # The pid of the outermost process on the route.
    # Why an inner layer could not be queried. The route then has only outer ones.
    skipped: str = ""

    @property
    def title(self) -> str:
        """The terminal title that the innermost program has set, if it is known."""
        own = [p for p in self.places[:1] if p.precision is Precision.PANE or p.no_other_tab]
        return own[0].title if own and not self.skipped else ""

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps of all layers. A terminal that presents its own tab goes last.

        The desktop may let it do so only once the terminal has the focus.
        """
        places = sorted(self.places, key=lambda place: place.presents)
        return tuple(step for place in places for step in place.steps)

    @property
    def is_exact(self) -> bool:
        """True if following the route is sure to show the session and no other tab."""
        return not (self.caveat or self.skipped) and any(p.no_other_tab for p in self.places)

    @property
    def caveat(self) -> str:
        return next((place.caveat for place in self.places if place.caveat), "")

    @property
    def lacks_window(self) -> bool:
        return self.on_desktop and any(p.precision is Precision.PANE for p in self.places[-1:])

    @property
    def in_view(self) -> bool:
        return self.is_exact and all(place.focused for place in self.places)


def route(proc: ProcessInfo | None, project: str, system: System) -> Route:
    """Returns the best route. With no `project`, the process's folder helps find its window."""
    return routes(proc, project or (proc.cwd if proc else ""), system)[0]


def routes(proc: ProcessInfo | None, project: str, system: System, depth: int = 0) -> list[Route]:
    """Returns every route, best first. There are several if a multiplexer has several clients."""
    if not proc or depth > _MAX_LAYERS:
        return [Route()]
    panes, missing = _first(_INNER, proc, project, system)
    # A path inside a container must not be matched to a window or a folder outside it.
    if proc.in_container:
        found_routes = [each for pane in panes for each in _through(pane, "", system, depth)]
        return sorted(found_routes, key=lambda found_route: not found_route.in_view) or [
            Route(missing=missing)
        ]
    owner = None if panes else wrappers.around(proc, system)
    # A tty owner that has a window of its own is a terminal, and not a layer to skip.
    if owner and not _first(_DESKTOPS, proc, project, system)[0]:
        reason = next(iter(missing), f"it runs inside {owner.name}, which cannot be asked")
        outer = routes(system.process_info(owner.pid), project, system, depth + 1)
        return [replace(each, skipped=reason) for each in outer]
    if not panes:
        panes, obstacles = _first(_TERMINALS, proc, project, system)
        missing += obstacles
    if panes and panes[0].attach:
        return [Route((panes[0],))]
    if not (panes and panes[0].client):
        found_route = _to_window(proc, next(iter(panes), None), missing, project, system)
        return [replace(found_route, last=proc.pid)]
    found = [each for pane in panes for each in _through(pane, project, system, depth)]
    if all(len(each.places) == 1 for each in found) and is_asked_within(proc, system):
        # The client with the latest key press is the one that the person is using.
        return sorted(found, key=lambda each: -each.places[0].typed_at)
    return sorted(found, key=lambda x: (not x.in_view, bool(x.caveat), len(x.places) <= 1))


def _through(pane: Place, project: str, system: System, depth: int) -> list[Route]:
    """Continues the route from the client that displays `pane`.

    The pane's own variables are of no use: they name the terminal that started the server, which
    may be long gone.
    """
    proc = system.process_info(pane.client) if pane.client else None
    # With `tmux -CC`, the client's tty would lead to the tab with tmux's log, and not to the pane.
    if proc and pane.native_pane:
        proc = replace(proc, tty="", native_pane=pane.native_pane)
    outer = routes(proc, project or (proc.cwd if proc else ""), system, depth + 1)
    if pane.native_pane and any(place.native_pane for place in outer[0].places):
        # Only the terminal knows which tab is in front.
        pane = replace(pane, focused=True, caveat="")
    if pane.passes_through:
        return [_with_caveat(each, pane.caveat) for each in outer]
    is_remote = proc and "SSH_TTY" in proc.environ and "SSH_CONNECTION" not in system.environ
    if is_remote and not outer[0].places:  # The client's window is on another machine.
        outer = [Route(missing=(f"{pane.name} is attached from an ssh login",), last=outer[0].last)]
    return [replace(each, places=(pane, *each.places)) for each in outer]


def _with_caveat(found_route: Route, caveat: str) -> Route:
    places = (replace(place, caveat=place.caveat or caveat) for place in found_route.places)
    return replace(found_route, places=tuple(places))


def _to_window(
    proc: ProcessInfo, pane: Place | None, missing: tuple[str, ...], project: str, system: System
) -> Route:
    """Builds the end of a route: a terminal's tab, if one was found, and the window around it."""
    if pane and pane.raises:
        return Route((pane,))
    hints = filter(None, (editor(proc, project, system) for editor in _EDITORS))
    hint = pane.window or WindowHint.of(pane.caption) if pane else next(hints, WindowHint())
    finders = _DESKTOPS if hint.in_browser else (*_DESKTOPS, *_APPS)
    windows, obstacles = _first(finders, replace(proc, window=hint), project, system)
    if not windows:
        return Route((pane,) if pane else (), (*missing, *obstacles), _is_on_desktop(proc, system))
    if hint.other_tab:
        return Route((replace(windows[0], other_tabs=True),), (*missing, hint.other_tab))
    if not pane:
        return Route((windows[0],), missing)
    if windows[0].precision is Precision.APP and pane.one_window:
        windows = [replace(windows[0], precision=Precision.WINDOW)]
    if windows[0].precision is Precision.APP and not (pane.presents or windows[0].app):
        # Raising an arbitrary window of the app could cover the pane. macOS is the exception, since
        # it raises all of an app's windows.
        return Route(
            (pane,), (f"nothing tells the windows of {pane.name} apart",), is_undecided=True
        )
    is_undecided = windows[0].precision is Precision.APP and not windows[0].app
    return Route(_joined(pane, windows[0]), is_undecided=is_undecided)


def title_of(proc: ProcessInfo, system: System) -> str | None:
    """Returns the terminal title that a process has set, or None if it cannot be read now."""
    proc = wrappers.outside(proc, system)
    panes, missing = _first(_INNER, proc, proc.cwd, system)
    if not (panes or wrappers.around(proc, system)):
        panes, obstacles = _first(_TERMINALS, proc, proc.cwd, system)
        missing += obstacles
    if proc.in_container and (not panes or panes[0].caveat):
        return ""
    if panes and not panes[0].passes_through:  # The outer layers need not be queried.
        return panes[0].title
    found_route = route(proc, proc.cwd, system)
    return None if not found_route.title and (missing or found_route.missing) else found_route.title


def is_asked_within(proc: ProcessInfo, system: System) -> bool:
    """Returns whether the return was asked for from inside the process's own multiplexer.

    The multiplexer's window is then in front already.
    """
    ours = _multiplexers(system.environ)
    if not (system.by_key and any(ours) and ours == _multiplexers(proc.environ)):
        return False
    # A terminal that was started from a pane inherits the pane's variables, so they are no proof.
    # We must also run in a pane, or have no tty, as under a key binding.
    own = system.process_info(system.pid)
    own = own and wrappers.outside(own, system)
    return not (own and own.tty) or any(tty_owner(own, name) for name in _MULTIPLEXERS)


def _multiplexers(environ: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(environ.get(name, "").rsplit(",", 2)[0] for name in _MULTIPLEXERS.values())


def _first(
    finders: Sequence[Finder], proc: ProcessInfo, project: str, system: System
) -> tuple[Sequence[Place], tuple[str, ...]]:
    """Returns the first result that is more precise than an app, and the errors on the way.

    If there is none, the first app that was found is returned.
    """
    best: Sequence[Place] = ()
    obstacles = []
    for finder in (container.find,) if proc.in_container else finders:
        try:
            found = finder(proc, project, system)
        except LookupFailedError as error:
            obstacles.append(str(error))
            continue
        if found and found[0].precision is not Precision.APP:
            return found, tuple(obstacles)
        best = best or found
    return best, tuple(obstacles)


def _joined(pane: Place, window: Place) -> tuple[Place, Place]:
    """Refines a pane's focus from its window's title, and the window's tab flags from the pane."""
    if window.precision is not Precision.WINDOW:
        return pane, window
    if pane.shares_window:
        if not (pane.keyboard_title and window.title):
            return pane, window
        has_keyboard = bool(re.search(pane.keyboard_title, window.title))
        pane = replace(pane, focused=pane.focused and has_keyboard)
    elif window.no_other_tab and pane.focused is None:
        pane = replace(pane, focused=True)
    elif pane.own_title and window.title:
        pane = replace(pane, focused=window.title == pane.title)
    return pane, replace(window, no_other_tab=pane.focused is not None, other_tabs=False)


def _is_on_desktop(proc: ProcessInfo, system: System) -> bool:
    display = proc.environ.get("DISPLAY") or proc.environ.get("WAYLAND_DISPLAY")
    return bool(display or system.platform != "linux") and "SSH_TTY" not in proc.environ
