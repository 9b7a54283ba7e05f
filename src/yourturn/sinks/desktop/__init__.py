"""Puts each card on one surface of the desktop, never two, and chimes once for it."""

from __future__ import annotations

import asyncio
import importlib.util
import os
import sys
import time
from collections.abc import Callable, Collection, Mapping
from functools import partial
from math import inf
from pathlib import Path

from yourturn.jump.terminals.linux import WINDOW_CALLS
from yourturn.model import WholeNeed
from yourturn.notices import Notices
from yourturn.paths import Paths
from yourturn.settings import Settings
from yourturn.sinks import Request, Sink, Wanted
from yourturn.sinks.desktop import refusal
from yourturn.sinks.desktop.chime import Chime
from yourturn.sinks.desktop.island import Answer, Island
from yourturn.sinks.desktop.notifications import NotificationSink
from yourturn.state.ledger import Ledger
from yourturn.structs import replace
from yourturn.system import bus
from yourturn.system.desktop_state import ScreenLock, desktop_is
from yourturn.terms import Notice, Severity, Topic

# Seconds before each new start of an island that has stopped. The last repeats.
_RESTART_DELAYS = (1.0, 10.0, 60.0, 600.0)
_STABLE_AFTER = 600.0  # An island that has run for this many seconds is restarted quickly again.


async def island_suits_wayland() -> bool:
    """Returns whether the island, under XWayland, raises terminals as well as notifications do."""
    if not os.environ.get("WAYLAND_DISPLAY") or not desktop_is("GNOME"):
        return desktop_is("KDE")  # KWin raises a window for any program that asks.
    shell = "org.gnome.Shell"
    question = bus.Question.property(shell, "/org/gnome/Shell", shell, "ShellVersion")
    (version,) = await bus.ask(bus.session(), [question])
    # From GNOME 46 on, a click on a notification brings an activation token. The island gets none,
    # so it needs the Window Calls extension to do as well.
    major = str(version).partition(".")[0]
    return (major.isdecimal() and int(major) < 46) or await has_window_calls()


async def has_window_calls() -> bool:
    (windows,) = await bus.ask(bus.session(), [bus.Question(bus.Method(*WINDOW_CALLS, "List"))])
    return windows is not None


def why_no_island(
    surface: str, platform: str, environ: Mapping[str, str], *, suits_wayland: bool = False
) -> str | None:
    """Returns why the island is not used, or None if it is. An empty reason needs no notice."""
    on_linux = platform not in ("darwin", "win32")
    expected = surface == "island" or not on_linux
    unsuited = environ.get("WAYLAND_DISPLAY") and not suits_wayland
    if surface == "notifications" or (unsuited and not expected):
        return ""
    if on_linux and not environ.get("DISPLAY"):
        return "there is no X display" if expected else ""
    if not importlib.util.find_spec("PySide6"):
        return "it is not installed; install yourturn with its [island] extra" if expected else ""
    return None


def _sounds(settings: Settings) -> object:
    return settings.alerts.sound, settings.sounds, settings.rules


class DesktopSink(Sink):
    task = "Showing cards"

    def __init__(
        self,
        paths: Paths,
        ledger: Ledger,
        notices: Notices,
        on_request: Callable[[Request], None],
        lock: ScreenLock,
        answer: Answer = lambda offer, verdict: None,
    ) -> None:
        self._answer = answer
        self._paths, self._ledger, self._notices, self._on_request = (
            paths,
            ledger,
            notices,
            on_request,
        )
        self._system_sink = partial(NotificationSink, ledger, notices, on_request, lock=lock)
        self._lock = lock
        self._chimed: dict[str, int] = {}
        self._members: set[tuple[str, str]] = set()  # Pairs of a card's id and one of its leases.
        self._chime: Chime | None = None
        self._server_chimes = False
        self._system: NotificationSink | None = None
        self._island: Island | None = None
        # A restarted island gets the cards only once it is ready.
        self._starting: Island | None = None
        self._restart: asyncio.TimerHandle | None = None
        self._stops, self._ready_at = 0, inf
        self._surface, self._suits_wayland = "", False
        self._wanted: Wanted | None = None
        self._announced: set[int] = set()

    async def start(self) -> None:
        await refusal.withdraw(self._paths)
        self._suits_wayland = await island_suits_wayland()

    def show(self, wanted: Wanted) -> None:
        before, self._wanted, alerts = self._wanted, wanted, wanted.settings.alerts
        if self._chime and before and _sounds(before.settings) != _sounds(wanted.settings):
            self._chime.forget()
        if alerts.surface != self._surface:
            self._surface = alerts.surface
            self._choose_surface()
        with self._notices.guard("Playing a sound"):
            self._sound(wanted)
        if self._island:
            self._island.show(wanted)
        elif not self._system:
            self._system = self._system_sink()
        if self._system:
            cards = () if self._island else wanted.cards
            alerts = replace(alerts, sound=self._server_chimes)
            self._system.show(cards, alerts, wanted.undecided, wanted.returning)
        self._announce(self._notices.announced)

    def _announce(self, notices: Mapping[int, Notice]) -> None:
        """Announces new notices. The island lists notices itself, so it gets only a brief note."""
        new = [notice for number, notice in notices.items() if number not in self._announced]
        self._announced = set(notices)
        if self._island and new:
            self._island.note(" ".join(notice.message for notice in new))
        if self._system:
            messages = () if self._island else (notice.message for notice in notices.values())
            self._system.show_persistent(*messages, is_new=bool(new))

    @property
    def has_island(self) -> bool:
        return bool(self._island)

    @property
    def on_screen(self) -> Collection[str]:
        """The cards that the surface has confirmed as shown, and not yet as removed."""
        surface = self._island or self._system
        return surface.on_screen if surface else ()

    @property
    def player(self) -> str:
        """The program that has played a built-in chime, if one has."""
        return self._chime.player if self._chime else ""

    def show_list(self) -> None:
        if self._island:
            self._island.show_list()

    async def fill_page(self, lease: str, whole: WholeNeed) -> None:
        if self._island:
            await self._island.fill_page(lease, whole)

    def note(self, message: str) -> None:
        if self._island:
            self._island.note(message)
        elif self._system:
            self._system.note(message)

    async def close(self) -> None:
        if self._restart:
            self._restart.cancel()
        for part in (self._starting, self._island, self._system, self._chime):
            if part:
                await part.close()

    def _choose_surface(self) -> None:
        reason = why_no_island(
            self._surface, sys.platform, os.environ, suits_wayland=self._suits_wayland
        )
        self._notices.clear(Topic.ISLAND)
        if self._restart:
            self._restart.cancel()
        if self._starting:
            self._starting.dismiss()
            self._starting = None
        if reason is None and not self._island:
            self._island = self._new_island()
            if any(self._ledger.load_fact(name, object) for name in ("notifications", "native")):
                # A crash may have left notifications on screen, and this sink closes them.
                self._system = self._system or self._system_sink()
        elif reason is not None and self._island:
            self._island.dismiss()
            self._island = None
        if reason:
            self._report(f"No island: {reason}.")

    def _new_island(self) -> Island:
        place = self._paths.state / "island.json"
        return Island(
            place,
            self._notices,
            self._on_request,
            self._fall_back,
            self._take_over,
            self._lock,
            self._answer,
        )

    def _start_again(self) -> None:
        self._starting = self._new_island()

    def _take_over(self) -> None:
        self._ready_at = time.monotonic()
        if self._starting:
            self._island, self._starting = self._starting, None
            self._notices.clear(Topic.ISLAND)
            if self._wanted:
                self.show(self._wanted)

    def _fall_back(self, why: str) -> None:
        stops = 0 if time.monotonic() > self._ready_at + _STABLE_AFTER else self._stops
        pause = _RESTART_DELAYS[min(stops, len(_RESTART_DELAYS) - 1)]
        self._restart = asyncio.get_running_loop().call_later(pause, self._start_again)
        self._stops, self._ready_at, self._starting = stops + 1, inf, None
        if self._island:  # The notices that the island showed are shown again, as a notification.
            self._announced = set()
        self._island, self._server_chimes = None, False
        self._report(f"The island stopped: {why}.")
        if self._wanted:
            self.show(self._wanted)

    def _report(self, cause: str) -> None:
        cause, cure = f"{cause} Using notifications.", "`yourturn doctor` tries the island."
        self._notices.post(Notice(Topic.ISLAND, Severity.INFO, cause, cure))

    def _sound(self, wanted: Wanted) -> None:
        new = [card for card in wanted.cards if card.interruptions > self._chimed.get(card.id, 0)]
        joined = (
            m for card in new for m in card.members if (card.id, m.lease) not in self._members
        )
        first_with_sound = next((member for member in joined if member.sound), None)
        self._chimed = {card.id: card.interruptions for card in wanted.cards}
        self._members = {(card.id, m.lease) for card in wanted.cards for m in card.members}
        if first_with_sound:
            self._chime = self._chime or Chime(self._paths.state / "sounds", self._notices)
            sounds, blocking = wanted.settings.sounds, first_with_sound.need.kind.blocks
            own = sounds.blocked if blocking else sounds.finished
            own = Path(first_with_sound.sound) if isinstance(first_with_sound.sound, str) else own
            played = self._chime.play(blocking=blocking, own_file=own)
            self._server_chimes = not played and not self._island
        elif new:
            self._server_chimes = False
