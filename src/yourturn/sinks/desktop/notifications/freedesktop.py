"""Linux's notifications, through whichever program serves org.freedesktop.Notifications."""

from __future__ import annotations

import asyncio
import html
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct, field

from yourturn.durations import MUTE_SECONDS, SNOOZE_SECONDS
from yourturn.leases.values import Acknowledge, Mute, Snooze
from yourturn.sinks import Open, Request
from yourturn.sinks.desktop.notifications import application
from yourturn.sinks.desktop.notifications.notifier import (
    PERSISTENT,
    TRANSIENT_SECONDS,
    Banner,
    Callbacks,
    Notifier,
    NotifierError,
)
from yourturn.sinks.desktop.notifications.servers import Traits, traits_of
from yourturn.state.ledger import Ledger
from yourturn.system import bus
from yourturn.system.bus import Bus, BusError, Method
from yourturn.text import plain

if TYPE_CHECKING:
    from dbus_fast import Message

_NAME, _DAEMON = "org.freedesktop.Notifications", "org.freedesktop.DBus"
_SIGNALS = (
    f"type='signal',sender='{_NAME}',interface='{_NAME}'",
    f"sender='{_DAEMON}',member='NameOwnerChanged',arg0='{_NAME}'",
)
# The name of a hint and of its capability. A notification replaces any other with the same tag.
_TAG = "x-dunst-stack-tag"
_DISMISSED = 2  # The reason given when the person closed it.
_LOW = 0  # The urgency level "low".

# These times are in seconds.
# For this long after a click, a "closed" signal is attributed to the click, and the click has time
# to take effect.
_CLICK_WINDOW = 1.5


class Server(NamedTuple):
    """One run of a notification server. The next run may give the same ids to other apps."""

    bus: Bus
    identity: tuple[str, str]  # The bus's id, and the server's unique name on it.
    capabilities: frozenset[str]
    traits: Traits
    gone: asyncio.Future[Any]


class _Handles(Struct):
    """The notification ids, stored so that cards can be replaced or closed after a crash."""

    server: tuple[str, str] = ("", "")
    numbers: dict[str, int] = field(default_factory=dict)  # By card. An id is 0 until it is known.


class _Notification(Struct):
    banner: Banner
    token: str = ""  # The activation token, which arrives just before its action.
    clicked: str = ""  # The action just invoked. A "closed" signal after it is not a dismissal.
    was_clicked: bool = False


async def find_server(connection: Bus) -> Server:
    """Finds the notification server, starting it if need be. Raises `BusError`."""
    try:
        (bus_id,) = (await connection.call(Method.of(_DAEMON, "GetId"))).body
        reply = await connection.call(Method.of(_NAME, "GetCapabilities"), start=True)
        name, _, version, *_ = (
            await connection.call(Method.of(_NAME, "GetServerInformation"))
        ).body
    except BusError as error:
        if str(error).endswith(".ServiceUnknown"):
            raise BusError("no notification server is running") from error
        raise
    gone = asyncio.get_running_loop().create_future()
    identity = bus_id, reply.sender or ""
    return Server(connection, identity, frozenset(reply.body[0]), traits_of(name, version), gone)


def _actions(banner: Banner, traits: Traits) -> dict[str, str]:
    """Returns the label of each of the banner's actions, by its key."""
    labels = {
        "default": banner.action or ("Go back" if traits.needs_default else ""),
        "snooze": "Snooze",
        "mute": "Mute project" if traits.buttons and banner.project else "",
        "dismiss": "Dismiss" if traits.click_closes and banner.action else "",
    }
    return {key: label for key, label in labels.items() if label}


class Freedesktop(Notifier):
    fact = "notifications"

    def __init__(self, ledger: Ledger, callbacks: Callbacks) -> None:
        super().__init__(ledger, callbacks)
        if not (address := bus.session()):
            raise NotifierError("no session bus was found")
        self._address = address
        self._handles = ledger.load_fact(self.fact, _Handles) or _Handles()
        self._shown: dict[str, _Notification] = {}
        self._listening: Bus | None = None
        self._server: Server | None = None
        # Signals that arrive while `Notify` is in progress.
        self._held: list[Message] | None = None

    def posted(self) -> Collection[str]:
        return self._handles.numbers

    def record(self, posted: Collection[str]) -> None:
        """Does nothing, since `_number` records each id as it changes."""

    async def prepare(self) -> bool:
        if self._server and not self._server.gone.done():
            return False
        try:
            if (connection := bus.at(self._address)) is not self._listening:
                for rule in _SIGNALS:
                    await connection.call(Method.of(_DAEMON, "AddMatch"), "s", [rule])
                (await connection.link()).add_message_handler(self._on_signal)
                connection.lost.add_done_callback(lambda _: self._forget_server())
                self._listening = connection
            self._server = await find_server(connection)
        except BusError as error:
            raise NotifierError(plain(str(error))) from error
        self.traits = self._server.traits
        # Install the entry long before the first card, since GNOME takes 5 s to notice it.
        if self.traits.needs_app:
            application.install()
        if self._handles.server != self._server.identity:
            self._handles, self._shown = _Handles(self._server.identity), {}
        return True

    async def post(self, banner: Banner, *, sound: bool) -> None:
        if self.traits.one_banner:
            await self._demote_banner(banner)
        if not self.traits.updates_pop:
            await self._show(banner, sound=sound)
            return
        # GNOME 46 decides whether an update pops up by the notification's previous urgency. So a
        # new notification is posted to be sure that it pops up, and its urgency is lowered at once
        # so that later updates do not.
        await self.remove(banner.card)
        await self._show(banner, sound=sound, pops=True)
        await self.amend(banner)

    async def restore(self, banner: Banner) -> None:
        await self._show(banner)

    async def amend(self, banner: Banner) -> bool:
        shown = self._shown.get(banner.card)
        # After a click for one member, the others still wait.
        others_wait = shown and shown.clicked and banner.leases < shown.banner.leases
        if is_there := bool(others_wait) or banner.card in self._handles.numbers:
            await self._show(banner)
        return is_there

    async def remove(self, card: str) -> None:
        assert self._server
        number = self._handles.numbers.get(card)
        if number == 0 and _TAG in self._server.capabilities:
            # A crash lost the id. Replace the notification through its tag, which gives an id to
            # close.
            number = (await self._notify(Banner(card, "yourturn", ()), 0)).body[0]
        if number:
            try:
                await self._call("CloseNotification", "u", number)
            except NotifierError:
                if self._server.gone.done():
                    # If the server is still there, the error only means that the notification is
                    # closed already.
                    raise
        self._shown.pop(card, None)
        self._number(card, None)

    async def _demote_banner(self, coming: Banner) -> None:
        """Moves each clicked banner to the list, so that it cannot hide a failure message."""
        for card, shown in list(self._shown.items()):
            if shown.was_clicked and card != coming.card and card in self._handles.numbers:
                await self.remove(card)
                await self.restore(shown.banner)

    async def _show(self, banner: Banner, *, sound: bool = False, pops: bool = False) -> None:
        card, held = banner.card, list["Message"]()
        self._number(card, old := self._handles.numbers.get(card, 0))
        self._held = held
        try:
            reply = await self._notify(banner, old, sound=sound, pops=pops)
            # A signal that came before the reply refers to the earlier version of the notification,
            # which may have had fewer members. If there was none, it refers to this version.
            self._held = None
            while old and held and (message := held.pop(0)) is not reply:
                self._on_signal(message)
            is_reused_id = card not in self._handles.numbers and reply.body[0] == old
            self._number(card, reply.body[0])
            self._shown[card] = _Notification(banner)
        finally:
            self._held = None
            for message in held:
                self._on_signal(message)
        # The notification closed while we updated it. Plasma drops that id a moment later without a
        # signal, so a new notification is needed.
        if is_reused_id:
            await self.remove(card)
            await self._show(banner)

    def _number(self, card: str, number: int | None) -> None:
        """Stores a card's notification id. None forgets it, as a closed id is never reused."""
        if self._handles.numbers.get(card) != number:
            if number is None:
                del self._handles.numbers[card]
            else:
                self._handles.numbers[card] = number
            self._ledger.store(self.fact, self._handles)

    async def _notify(
        self, banner: Banner, replaces: int, *, sound: bool = False, pops: bool = False
    ) -> Message:
        from dbus_fast import Variant

        assert self._server
        can, traits = self._server.capabilities, self.traits
        body = (" — " if traits.one_line else "\n").join(banner.lines)
        if "body-markup" in can:
            body = html.escape(body, quote=False)
        labels = _actions(banner, traits) if banner.leader and "actions" in can else {}
        actions = [word for pair in labels.items() for word in pair]
        # A card stays after a click too, since the return may fail.
        stays = banner.leader or banner.card == PERSISTENT
        hints = {"resident" if stays else "transient": Variant("b", True)}
        if traits.needs_app and banner.leader:
            hints["desktop-entry"] = Variant("s", application.NAME)
        if not replaces:  # Given both a tag and an id, mako crashes.
            hints[_TAG] = Variant("s", f"yourturn-{banner.card}")
        if traits.updates_pop and not pops:
            hints["urgency"] = Variant("y", _LOW)
        if sound:
            hints["sound-name"] = Variant("s", "message-new-instant")
        else:
            hints["suppress-sound"] = Variant("b", True)
        timeout = traits.forever if stays else int(TRANSIENT_SECONDS * 1000)
        icon = application.ICON
        arguments = ("yourturn", replaces, icon, banner.heading, body, actions, hints, timeout)
        return await self._call("Notify", "susssasa{sv}i", *arguments)

    async def _call(self, member: str, signature: str, *body: Any) -> Message:
        """Calls the server with no timeout, and fails if the server goes away.

        After a timeout, a slow server would still show the notification, and we would never learn
        the id by which to withdraw it.
        """
        assert self._server
        connection, (_, owner), *_, gone = self._server
        # The server is addressed by its unique name, so that a call never reaches its successor.
        method = Method.of(_NAME, member)._replace(name=owner)
        call: asyncio.Future[Message] = asyncio.ensure_future(
            connection.call(method, signature, body)
        )
        try:
            await asyncio.wait([call, gone], return_when=asyncio.FIRST_COMPLETED)
            return call.result()
        except (BusError, asyncio.InvalidStateError) as error:
            if str(error).endswith((".NameHasNoOwner", ".ServiceUnknown")):
                self._forget_server()  # The server exited just after we found it.
            why = "the notification server has gone" if gone.done() else plain(str(error))
            raise NotifierError(why) from error
        finally:
            call.cancel()

    def _on_signal(self, message: Message) -> None:
        if message.sender == _DAEMON and message.member == "NameOwnerChanged":
            if self._server and message.body[1] == self._server.identity[1]:
                self._forget_server()
            self._callbacks.changed()
        elif not self._server or message.sender != self._server.identity[1]:
            return
        elif self._held is not None:
            self._held.append(message)
        elif message.member in ("NotificationClosed", "ActionInvoked", "ActivationToken"):
            for card in [card for card, n in self._handles.numbers.items() if n == message.body[0]]:
                if message.member == "NotificationClosed":
                    self._number(card, None)
                if card in self._shown:
                    self._answered(self._shown[card], message.member, message.body[1])

    def _answered(self, shown: _Notification, signal: str, how: Any) -> None:
        if signal == "ActivationToken":
            shown.token = how
        elif signal == "ActionInvoked":
            if how != shown.clicked:  # GNOME 43 repeats the signal once for each update.
                self._act(shown, how)
        elif how == _DISMISSED and not shown.clicked:
            is_click = self.traits.click_closes and shown.banner.action
            self._act(shown, "default" if is_click else "dismiss")

    def _act(self, shown: _Notification, key: str) -> None:
        def settle() -> None:
            shown.clicked = ""
            if banner.card not in self._handles.numbers:
                self._callbacks.lost(banner.card)  # If the card is still wanted, the click failed.

        if not (leader := (banner := shown.banner).leader):
            return
        requests: dict[str, Request] = {
            "default": Open(leader, shown.token),
            "snooze": Snooze(tuple(banner.leases), SNOOZE_SECONDS),
            "mute": Mute(MUTE_SECONDS, banner.project),
            "dismiss": Acknowledge(tuple(banner.leases)),
        }
        shown.token, shown.clicked, shown.was_clicked = "", key, True
        asyncio.get_running_loop().call_later(_CLICK_WINDOW, settle)
        if key in requests:
            self._callbacks.on_request(requests[key])

    def _forget_server(self) -> None:
        if self._server and not self._server.gone.done():
            self._server.gone.set_result(None)
        self._callbacks.changed()
