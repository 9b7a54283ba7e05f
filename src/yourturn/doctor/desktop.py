"""Checks where alerts would appear on this desktop, and how exact a return would be."""

from __future__ import annotations

import asyncio
import importlib.util
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator

from yourturn.doctor import Finding, Level, permissions
from yourturn.errors import UserError
from yourturn.island import protocol
from yourturn.jump import planner, steps
from yourturn.jump.route import Route, route
from yourturn.jump.system import System
from yourturn.jump.terminals import macos
from yourturn.paths import Paths
from yourturn.settings import Settings
from yourturn.sinks.desktop import chime, island_suits_wayland, why_no_island
from yourturn.sinks.desktop.island import command as island_command
from yourturn.sinks.desktop.notifications.freedesktop import find_server
from yourturn.system import bus, desktop_state, wsl
from yourturn.system.programs import run
from yourturn.terms import Notice
from yourturn.text import plain

_TIMEOUT = 20.0  # Seconds.
_INSTALL_QT = (
    "sudo apt-get install "
    "libegl1 libgl1 libfontconfig1 libdbus-1-3 libglib2.0-0 libx11-xcb1 libxkbcommon-x11-0 "
    "libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 "
    "libxcb-shape0 libxcb-xkb1 libxi6"
)
_TERMINAL_CURE = (
    "`yourturn setup` lists what would help here. It may also help to run agents in tmux."
)


def examine(paths: Paths, settings: Settings, *, sound_fault: Notice | None) -> Iterator[Finding]:
    island = _island(settings.alerts.surface)
    yield island
    yield _notifications(needed=island.level is not Level.OK)
    yield from _sound(settings, sound_fault)
    system = System()
    proc = system.process_info(os.getpid())
    found_route = (
        route(proc, os.getcwd(), system) if proc and (proc.tty or os.name == "nt") else None
    )
    wants_quiet, may_ask_terminal = settings.alerts.do_not_disturb, True
    if sys.platform == "darwin":
        apps = {place.app for place in found_route.places} if found_route else set()
        terminal = next((app for app in macos.SCRIPTS if app.id in apps), None)
        allowed = permissions.ask(paths, terminal)
        yield from permissions.examine(paths, allowed, terminal, wants_focus=wants_quiet)
        is_quiet = wants_quiet and allowed and allowed.focus
        may_ask_terminal = not terminal or bool(allowed and allowed.automation)
    else:
        is_quiet = wants_quiet and asyncio.run(desktop_state.do_not_disturb())
    if is_quiet:
        cure = "Turn it off, or set [alerts] do_not_disturb = false."
        yield Finding("alerts", Level.NOTE, "Do-not-disturb is on, and holds cards back.", cure)
    yield from _returning(settings, found_route, system)
    yield _presence(settings, found_route, may_ask_terminal=may_ask_terminal)


def _island(surface: str) -> Finding:
    suits = asyncio.run(island_suits_wayland())
    reason = why_no_island(surface, sys.platform, os.environ, suits_wayland=suits)
    if reason == "" and surface == "auto" and not os.environ.get("DISPLAY"):
        return Finding("island", Level.NOTE, "Not used, as there is no X display.")
    if reason == "":
        chosen = suits or not os.environ.get("WAYLAND_DISPLAY")
        cure = "For it, install the [island] extra" + (
            "." if chosen else ', and set surface = "island".'
        )
        return Finding("island", Level.NOTE, "Not used.", cure * (surface == "auto"))
    if reason:
        cure = 'Mend that, or set [alerts] surface = "notifications".'
        return Finding("island", Level.PROBLEM, f"Cannot be used: {reason}.", cure)
    with tempfile.TemporaryDirectory() as folder:
        # The island shows nothing without a scene, and exits when its input ends.
        code, output, errors = run(island_command(os.path.join(folder, "place")), _TIMEOUT)
    if code is not None and protocol.encode(protocol.Ready()).decode().strip() in output:
        return Finding("island", Level.OK, "It starts, and shows the cards.")
    said = "it does not answer" if code is None else plain(errors, 300)
    cure = f"Install the libraries that Qt needs. On Debian and Ubuntu:\n{_INSTALL_QT}"
    return Finding("island", Level.PROBLEM, f"It does not start: {said}", cure)


def _notifications(*, needed: bool) -> Finding:
    def absent(why: str, cure: str) -> Finding:
        level = Level.PROBLEM if needed else Level.NOTE
        if recipe := wsl.recipe(os.environ):
            return Finding("notifications", level, wsl.CAUSE, recipe)
        return Finding("notifications", level, f"No desktop notifications: {why}.", cure)

    if sys.platform == "darwin":
        if not shutil.which("terminal-notifier"):
            message = "Through AppleScript, so they take no click and cannot be withdrawn."
            level = Level.PROBLEM if needed else Level.NOTE
            return Finding("notifications", level, message, "brew install terminal-notifier")
        return Finding("notifications", Level.OK, "Through terminal-notifier.")
    elif sys.platform == "win32":  # noqa: RET505 - type checkers skip only a branch.
        if not importlib.util.find_spec("windows_toasts"):
            return absent("the library is missing", "Install yourturn with its [toasts] extra.")
        return Finding("notifications", Level.OK, "As toasts.")
    else:

        async def ask(address: str) -> frozenset[str]:
            return (await asyncio.wait_for(find_server(bus.at(address)), 5)).capabilities

        if not (address := bus.session()):
            cure = "Run it in your desktop session, or watch this machine from there as a host."
            return absent("no session bus was found", cure)
        try:
            capabilities = asyncio.run(ask(address))
        except (bus.BusError, TimeoutError) as error:
            return absent(str(error) or "no answer", "Start one, such as dunst or mako.")
        clicks = (
            "takes clicks" if "actions" in capabilities else "takes no clicks; use `yourturn open`"
        )
        return Finding("notifications", Level.OK, f"A server answers, and {clicks}.")


def _sound(settings: Settings, fault: Notice | None) -> Iterator[Finding]:
    names = [player.command[0] for player in chime.players(sys.platform)]
    if not settings.alerts.sound:
        yield Finding("sound", Level.NOTE, "Off in the settings.")
    elif fault:
        yield Finding("sound", Level.PROBLEM, fault.cause, fault.cure)
    elif found := next(filter(shutil.which, names), None):
        message = f"{os.path.basename(found)} is installed. `yourturn doctor --try` plays a sound."
        yield Finding("sound", Level.OK, message)
    else:
        yield Finding("sound", Level.NOTE, "No player.", f"Install {' or '.join(names)}.")
    for own in (settings.sounds.finished, settings.sounds.blocked):
        if own and not own.is_file():
            yield Finding("sound", Level.PROBLEM, f"{own} is no file.", "Mend it under [sounds].")


def _returning(settings: Settings, found_route: Route | None, system: System) -> Iterator[Finding]:
    if found_route and found_route.places:
        gap = planner.why_inexact(found_route)
        through = " in ".join(place.name for place in found_route.places)
        precision = found_route.places[0].precision
        message = f"An agent in this terminal is reached to its {precision} ({through})"
        cure = _TERMINAL_CURE * bool(gap)
        yield Finding("return", Level.OK, f"{message}, but {gap}." if gap else f"{message}.", cure)
    else:
        why = "; ".join(found_route.missing if found_route else ()) or "no window was found for it"
        message = f"An agent in this terminal cannot be reached: {why}."
        yield Finding("return", Level.NOTE, message, _TERMINAL_CURE)
    try:
        steps.new_terminal([sys.executable], system.home, (), settings.open.terminal, system)
    except UserError as error:
        level = Level.PROBLEM if settings.open.terminal else Level.NOTE
        cure = "Run it on a desktop, and name a terminal as [open] terminal."
        yield Finding("return", level, f"An ended session cannot be resumed: {error}.", cure)


def _presence(settings: Settings, found_route: Route | None, *, may_ask_terminal: bool) -> Finding:
    if not settings.alerts.presence:
        return Finding("presence", Level.NOTE, "Off in the settings.")
    if asyncio.run(desktop_state.read_desktop_state()).idle is None and not asyncio.run(
        desktop_state.prepare()
    ):
        message = "Idle time cannot be read here, so what is in view alerts too."
        cure = "On X11, it needs libxcb and a server with the MIT-SCREEN-SAVER extension."
        if os.environ.get("WAYLAND_DISPLAY"):
            cure = "It needs a compositor with ext-idle-notify, such as Plasma 5.27 or sway 1.8."
        return Finding("presence", Level.NOTE, message, cure)
    if not may_ask_terminal:
        message = "Until the monitor may control this terminal, what is in view alerts too."
        return Finding("presence", Level.NOTE, message)
    if found_route and not (
        found_route.is_exact and all(place.focused is not None for place in found_route.places)
    ):
        message = "This terminal's focus cannot be read exactly, so what is in view alerts too."
        return Finding("presence", Level.NOTE, message, _TERMINAL_CURE)
    return Finding("presence", Level.OK, "Idle time can be read, so what is in view is held.")
