"""Keeps one of the system's notifications on screen for each wanted card."""

from __future__ import annotations

import asyncio
import contextlib
import sys
import time
from collections.abc import Callable, Sequence, Set

from yourturn import projects, wording
from yourturn.model import Card
from yourturn.notices import Notices
from yourturn.settings import Alerts
from yourturn.sinks import Request
from yourturn.sinks.desktop.notifications import macos
from yourturn.sinks.desktop.notifications.freedesktop import Freedesktop
from yourturn.sinks.desktop.notifications.notifier import (
    PERSISTENT,
    TRANSIENT_SECONDS,
    Banner,
    Callbacks,
    Notifier,
    NotifierError,
)
from yourturn.sinks.desktop.notifications.windows import Toasts
from yourturn.state.ledger import Ledger
from yourturn.structs import replace
from yourturn.system.desktop_state import ScreenLock
from yourturn.terms import Notice, Severity, Topic
from yourturn.text import plain

# Seconds between retries. The last delay repeats until there is nothing left to do.
_RETRY_DELAYS = (0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
_SHUTDOWN_TIMEOUT = 3.0  # Seconds allowed for removing our cards on the way out.
_MESSAGE, _OVERFLOW = "message", "rest"  # These names stand in for a card's id.


def _fitted(cards: Sequence[Card], room: int | None) -> list[tuple[Card, Sequence[Card]]]:
    """Fits the cards into `room` notifications, and returns each with the cards that it covers.

    If there are too many, the least urgent cards share the last notification.
    """
    if room is None or len(cards) <= room:
        return [(card, [card]) for card in cards]
    rest = cards[room - 1 :]
    shared = replace(rest[0], id=_OVERFLOW, members=tuple(m for card in rest for m in card.members))
    return [*_fitted(cards[: room - 1], None), (shared, rest)]


class NotificationSink:
    def __init__(
        self,
        ledger: Ledger,
        notices: Notices,
        on_request: Callable[[Request], None],
        *,
        lock: ScreenLock | None = None,
        platform: str = sys.platform,
    ) -> None:
        kind: type[Notifier] = Toasts if platform == "win32" else Freedesktop
        kind = macos.notifier() if platform == "darwin" else kind
        self._notices, self._lock, self._was_locked = notices, lock or ScreenLock(), False
        self._cards: Sequence[Card] = ()
        self._alerts = Alerts()
        self._message: Banner | None = None
        self._persistent: Banner | None = None
        self._shown: dict[str, Banner] = {}
        self._interruptions: dict[str, int] = {}
        self._undecided: Set[str] = frozenset()
        self._returning: Set[str] = frozenset()
        self._changed = asyncio.Event()
        self.on_screen: set[str] = set()  # The banners that the system has confirmed as shown.
        self._closing = False
        self._task = None
        try:
            callbacks = Callbacks(on_request, self._changed.set, self._failed, self._lost)
            self._notifier = kind(ledger, callbacks)
        except NotifierError as error:
            self._failed(str(error))
        else:
            self._posted = set(self._notifier.posted())
            self._task = asyncio.create_task(notices.supervise("Showing notifications", self._run))

    def show(
        self,
        cards: Sequence[Card],
        alerts: Alerts,
        undecided: Set[str] = frozenset(),
        returning: Set[str] = frozenset(),
    ) -> None:
        if self._was_locked != self._lock.is_locked:
            self._changed.set()
        wanted = list(cards), alerts, undecided, returning
        if wanted != (self._cards, self._alerts, self._undecided, self._returning):
            self._cards, self._alerts, self._undecided, self._returning = wanted
            self._changed.set()

    def note(self, message: str) -> None:
        def expire() -> None:
            if self._message is banner:
                self._message = None
                self._changed.set()

        self._message = banner = Banner(_MESSAGE, "yourturn", (message,))
        self._shown.pop(_MESSAGE, None)  # This makes the message pop up again.
        self._changed.set()
        asyncio.get_running_loop().call_later(TRANSIENT_SECONDS, expire)

    def show_persistent(self, *messages: str, is_new: bool = True) -> None:
        """Shows the messages until the next call replaces them. They pop up again if `is_new`."""
        banner = Banner(PERSISTENT, "yourturn", messages) if messages else None
        if is_new:
            self._shown.pop(PERSISTENT, None)
        if is_new or banner != self._persistent:
            self._persistent = banner
            self._changed.set()

    async def close(self, *, leaving_messages: bool = False) -> None:
        """Removes our cards, since nothing could withdraw them after the monitor has exited."""
        self._cards, self._closing = (), True
        if not leaving_messages:
            self._message = self._persistent = None
        self._changed.set()
        if self._task:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._task, _SHUTDOWN_TIMEOUT)

    async def _run(self) -> None:
        failures = 0
        while True:
            self._changed.clear()
            last = self._closing
            retry = (
                None
                if await self._reconcile()
                else _RETRY_DELAYS[min(failures, len(_RETRY_DELAYS) - 1)]
            )
            failures = failures + 1 if retry else 0
            if last:
                return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(retry):
                    await self._changed.wait()

    async def _reconcile(self) -> bool:
        """Returns whether nothing is left to try again. One card's failure holds up no other."""
        try:
            if works := await self._notifier.prepare():
                self._posted, self._shown = set(self._notifier.posted()), {}
        except NotifierError as error:
            self._failed(str(error))
            return not self._cards
        wanted, errors, is_checked = self._wanted(), [], False
        cards = {card.id for card in self._cards}
        self._interruptions = {n: c for n, c in self._interruptions.items() if n in cards}
        for name in [*(self._posted - wanted.keys()), *wanted]:
            banner = wanted.get(name)
            if banner and banner.leader and banner != self._shown.get(name) and not is_checked:
                is_checked = True
                # Removals come first in the loop, so they never wait for this.
                await self._lock.check()
            # While we waited, a card may have been withdrawn or the screen may have been locked.
            if self._changed.is_set() or self._was_locked != self._lock.is_locked:
                wanted = self._wanted()
            try:
                if banner := wanted.get(name):
                    works |= await self._update(banner)
                    self.on_screen.add(name)
                elif name in self._posted and (self._closing or name not in self._undecided):
                    await self._remove(name)
            except NotifierError as error:
                errors.append(str(error))
        if errors:
            self._failed(errors[0])
        elif works:
            self._notices.clear(Topic.NOTIFICATIONS, say="Desktop notifications are back.")
        return not errors

    def _wanted(self) -> dict[str, Banner]:
        banners: dict[str, Banner] = {}
        messages = {each.card: each for each in (self._message, self._persistent) if each}
        traits, self._was_locked = self._notifier.traits, self._lock.is_locked
        for card, parts in _fitted(
            self._cards, traits.max_notifications and traits.max_notifications - len(messages)
        ):
            if self._was_locked:
                card = replace(card, members=tuple(member.redacted() for member in card.members))
            leader, heading = card.members[0], wording.heading(card, traits.named)
            lines = tuple(wording.lines(card, time.time(), preview=True))
            if leader.no_return_reason:
                lines += (wording.no_return_reason(leader, named=len(card.members) > 1),)
            if any((other.heading, other.lines) == (heading, lines) for other in banners.values()):
                # A server would merge two notifications with the same text.
                lines += (f"Session {plain(leader.session.id)}",)
            leases = frozenset(member.lease for member in card.members)
            banners[card.id] = Banner(
                card.id,
                heading,
                lines,
                leader.session.ref,
                leader.action,
                leases,
                tuple((part.id, part.interruptions) for part in parts),
                leader.session.project and projects.exact_name(leader.session.location),
            )
        return banners | messages

    async def _update(self, banner: Banner) -> bool:
        """Posts, restores or amends the banner. Returns whether there was anything to do."""
        name, old = banner.card, self._shown.get(banner.card)
        if banner == old or (old and self._only_hides(old, banner)):
            return False
        previous, counts = self._interruptions, dict(banner.interruptions)
        interrupts = any(count > previous.get(card, 0) for card, count in counts.items())
        was_seen = counts and (name in self._posted or counts.keys() <= previous.keys())
        if name not in self._posted:
            self._posted.add(name)
            self._notifier.record(self._posted)
        if interrupts or not (old or was_seen):
            await self._notifier.post(banner, sound=interrupts and self._alerts.sound)
        elif not old:
            if banner.leases & self._returning:
                return False  # A click closed the banner, and its return may still succeed.
            await self._notifier.restore(banner)
        elif not await self._notifier.amend(banner) and banner.leases - old.leases:
            # A banner that was closed comes back only if it has gained a member.
            await self._notifier.post(banner, sound=False)
        self._shown[name] = banner
        previous.update(counts)
        return True

    def _only_hides(self, old: Banner, new: Banner) -> bool:
        """Returns whether an update would only redact a banner, and would make it pop up again.

        Such an update is skipped, and the system is left to hide the text on the lock screen.
        """
        is_same = (old.leases, old.interruptions) == (new.leases, new.interruptions)
        return self._was_locked and self._notifier.update_pops_up and is_same

    async def _remove(self, name: str) -> None:
        self._shown.pop(name, None)
        await self._notifier.remove(name)
        self._posted.remove(name)
        self.on_screen &= self._posted if self._notifier.withdraws else {*self._posted, name}
        self._notifier.record(self._posted)

    def _lost(self, name: str) -> None:
        self._shown.pop(name, None)
        self._changed.set()

    def _failed(self, why: str) -> None:
        cause, cure = f"No desktop notifications: {why}.", "`yourturn status` shows who waits."
        self._notices.post(Notice(Topic.NOTIFICATIONS, Severity.WARNING, cause, cure))
