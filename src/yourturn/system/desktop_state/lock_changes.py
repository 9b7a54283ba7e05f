"""Listens for changes of the screen lock on Linux, which costs far less than asking each second."""

from __future__ import annotations

import asyncio
import contextlib
import os
from typing import TYPE_CHECKING

from yourturn.system import bus
from yourturn.system.bus import Bus, BusError, Method
from yourturn.system.desktop_state import x11
from yourturn.system.desktop_state.lockers import Lockers
from yourturn.system.desktop_state.presence import LOGIND, SAVERS, is_on_x11, logind_bus
from yourturn.system.threads import in_thread

if TYPE_CHECKING:
    from dbus_fast import Message

_TIMEOUT = 0.5  # Seconds.
_DAEMON = "org.freedesktop.DBus"
_OF_SAVERS = (
    *(f"type='signal',interface='{name}',member='ActiveChanged'" for name in SAVERS),
    *(f"sender='{_DAEMON}',member='NameOwnerChanged',arg0='{name}'" for name in SAVERS),
)
_OF_LOGIND = (f"sender='{LOGIND}',member='PropertiesChanged',arg0='{LOGIND}.Session'",)


class LockChanges:
    """Collects signs of a change. A source that cannot be listened to always counts as changed."""

    def __init__(self) -> None:
        self._was_signalled = False
        self._listening: set[tuple[Bus, tuple[str, ...]]] = set()
        self._lockers, self._running = Lockers(), frozenset[str]()
        self._saver: x11.SaverEvents | None = None

    async def take(self) -> bool:
        """Returns whether the lock may have changed since the last call."""
        changes = [
            await self._listen(bus.session(), _OF_SAVERS),
            await self._listen(logind_bus(), _OF_LOGIND),
            await self._has_saver_changed(),
            self._have_lockers_changed(),
            self._was_signalled,
        ]
        self._was_signalled = False
        return any(changes)

    def close(self) -> None:
        if self._saver:
            self._saver.close()
            self._saver = None

    async def _listen(self, address: str | None, rules: tuple[str, ...]) -> bool:
        """Subscribes if necessary, and returns whether a signal could have been missed."""
        if not address or (connection := bus.at(address), rules) in self._listening:
            return False
        self._listening = {each for each in self._listening if not each[0].lost.done()}
        try:
            async with asyncio.timeout(_TIMEOUT):
                for rule in rules:
                    await connection.call(Method.of(_DAEMON, "AddMatch"), "s", [rule])
            (await connection.link()).add_message_handler(self._on_signal)
        except (BusError, TimeoutError):
            return True
        self._listening.add((connection, rules))
        return True

    def _on_signal(self, message: Message) -> None:
        if message.member in ("ActiveChanged", "NameOwnerChanged", "PropertiesChanged"):
            self._was_signalled = True

    async def _has_saver_changed(self) -> bool:
        if not is_on_x11() or (self._saver and not self._saver.has_any()):
            return False
        self.close()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_TIMEOUT):
                self._saver = await in_thread(x11.saver_events)
        return True

    def _have_lockers_changed(self) -> bool:
        if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            return False
        before, self._running = self._running, self._lockers.running()
        return before != self._running
