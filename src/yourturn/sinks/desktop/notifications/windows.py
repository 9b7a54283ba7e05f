"""Windows's toasts, through the Windows-Toasts library."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from yourturn.leases.values import Acknowledge
from yourturn.sinks import Open
from yourturn.sinks.desktop.notifications.notifier import Banner, Callbacks, Notifier, NotifierError
from yourturn.state.ledger import Ledger
from yourturn.text import plain

_NAME = "yourturn"
_TIMEOUT = 10.0  # Seconds.
_NOT_FOUND = 0x80070490  # ERROR_NOT_FOUND as an HRESULT.
_T = TypeVar("_T")


class Toasts(Notifier):
    def __init__(self, ledger: Ledger, callbacks: Callbacks) -> None:
        super().__init__(ledger, callbacks)
        try:
            self._library = importlib.import_module("windows_toasts")
        except ModuleNotFoundError:
            raise NotifierError("yourturn was installed without its `toasts` extra") from None
        except Exception as error:  # The library has its own error for an old Windows.
            raise NotifierError(f"toasts cannot be loaded ({plain(str(error), 100)})") from error
        self._loop = asyncio.get_running_loop()
        # There is one thread, so that a removal cannot overtake a call that has timed out.
        self._thread = ThreadPoolExecutor(1)
        self._toaster: Any = None
        self._toasts: dict[str, Any] = {}
        self._banners: dict[str, Banner] = {}

    async def post(self, banner: Banner, *, sound: bool) -> None:
        toast = self._toasts[banner.card] = self._toast(banner.card)
        toast.text_fields, self._banners[banner.card] = _fields(banner), banner
        await self._call(lambda toaster: toaster.show_toast(toast))

    async def amend(self, banner: Banner) -> bool:
        # The toast object is reused, since it numbers its updates.
        toast = self._toasts[banner.card]
        toast.text_fields, self._banners[banner.card] = _fields(banner), banner
        return await self._call(lambda toaster: bool(toaster.update_toast(toast)))

    async def remove(self, card: str) -> None:
        toast = self._toasts.pop(card, None) or self._toast(card)
        self._banners.pop(card, None)

        def remove(toaster: Any) -> None:
            try:
                toaster.remove_toast(toast)
            except OSError as error:
                if (getattr(error, "winerror", None) or 0) % 2**32 != _NOT_FOUND:
                    raise

        await self._call(remove)

    def _clicked(self, card: str) -> None:
        if (banner := self._banners.get(card)) and banner.leader:
            self._callbacks.on_request(Open(banner.leader))

    def _dismissed(self, card: str) -> None:
        if (banner := self._banners.get(card)) and banner.leases:
            self._callbacks.on_request(Acknowledge(tuple(banner.leases)))

    def _failed(self, card: str) -> None:
        self._callbacks.failed("Windows did not show one. See Settings > System > Notifications")

    def _toast(self, card: str) -> Any:
        def tell(callback: Callable[[str], None]) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(callback, card)

        def closed(event: Any) -> None:
            # A banner that times out only moves to the notification centre.
            if event.reason == self._library.ToastDismissalReason.USER_CANCELED:
                tell(self._dismissed)

        toast = self._library.Toast(
            audio=self._library.ToastAudio(silent=True),
            duration=self._library.ToastDuration.Long,
            group=_NAME,
            on_activated=lambda _: tell(self._clicked),
            on_dismissed=closed,
            on_failed=lambda _: tell(self._failed),
        )
        toast.tag = card
        return toast

    async def _call(self, action: Callable[[Any], _T]) -> _T:
        def act() -> _T:
            self._toaster = self._toaster or self._library.WindowsToaster(_NAME)
            return action(self._toaster)

        try:
            return await asyncio.wait_for(self._loop.run_in_executor(self._thread, act), _TIMEOUT)
        except (OSError, RuntimeError) as error:
            why = plain(str(error), 100) or "no answer"
            raise NotifierError(f"Windows refused a toast ({why})") from error


def _fields(banner: Banner) -> list[str]:
    """Returns exactly three fields, since an update with fewer would leave an old line.

    They are bound as data, and are never parsed as XML.
    """
    first, *rest = banner.lines
    return [banner.heading, first, "  ".join(rest)]
