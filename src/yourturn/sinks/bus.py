"""A connection to whichever program serves org.freedesktop.Notifications on the session bus."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

_NAME = "org.freedesktop.Notifications"
_PATH = "/org/freedesktop/Notifications"
_DAEMON = "org.freedesktop.DBus"
_CONNECT_TIMEOUT = 5.0


class BusError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Server:
    """One run of a server. Its ids mean nothing to the next, which may give them to other apps."""

    bus: str
    owner: str
    capabilities: frozenset[str]


class Connection:
    def __init__(
        self,
        closed: Callable[[int, int], None],
        invoked: Callable[[int, str], None],
        changed: Callable[[], None],
    ) -> None:
        self.server: Server | None = None
        self._closed, self._invoked, self._changed = closed, invoked, changed
        self._bus: MessageBus | None = None
        self._departure: asyncio.Future[Any] | None = None

    async def find_server(self, address: str) -> Server:
        if not self._bus or not self._bus.connected:
            await self._connect(address)
        if not self.server:
            (bus,) = (await self._ask_daemon("GetId")).body
            # By its well-known name this once, which starts a server that the bus can start.
            reply = await self._call(Message(_NAME, _PATH, _NAME, "GetCapabilities"))
            self.server = Server(bus, reply.sender or "", frozenset(reply.body[0]))
        return self.server

    async def notify(
        self,
        server: Server,
        replaces: int,
        summary: str,
        body: str,
        actions: Mapping[str, str],
        hints: Mapping[str, object],
        seconds: float = 0,  # For ever.
    ) -> int:
        variants = {k: Variant("b" if isinstance(v, bool) else "s", v) for k, v in hints.items()}
        buttons = [word for pair in actions.items() for word in pair]
        arguments = [
            "yourturn",
            replaces,
            "",
            summary,
            body,
            buttons,
            variants,
            int(seconds * 1000),
        ]
        reply = await self._ask_server(server, "Notify", "susssasa{sv}i", arguments)
        return int(reply.body[0])

    async def close_notification(self, server: Server, number: int) -> None:
        try:
            await self._ask_server(server, "CloseNotification", "u", [number])
        except BusError:
            if self.server is not server:
                raise  # Otherwise it is closed already, which the specification makes an error.

    def disconnect(self) -> None:
        if self._bus:
            self._bus.disconnect()

    async def _connect(self, address: str) -> None:
        self.server = None
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT):
                self._bus = await MessageBus(address).connect()
        except Exception as error:  # It raises a dozen unrelated kinds.
            raise BusError(f"cannot reach the session bus: {error or 'no answer'}") from error
        self._bus.add_message_handler(self._receive)
        lost = asyncio.ensure_future(self._bus.wait_for_disconnect())  # type: ignore[no-untyped-call]
        lost.add_done_callback(self._lost)
        await self._ask_daemon("AddMatch", f"type='signal',sender='{_NAME}',interface='{_NAME}'")
        await self._ask_daemon(
            "AddMatch", f"sender='{_DAEMON}',member='NameOwnerChanged',arg0='{_NAME}'"
        )

    async def _ask_daemon(self, member: str, *arguments: str) -> Message:
        path, signature = "/org/freedesktop/DBus", "s" * len(arguments)
        return await self._call(
            Message(_DAEMON, path, _DAEMON, member, signature=signature, body=list(arguments))
        )

    async def _ask_server(
        self, server: Server, member: str, signature: str, body: Sequence[Any]
    ) -> Message:
        # By its unique name, so that a call can never reach its successor.
        return await self._call(
            Message(server.owner, _PATH, _NAME, member, signature=signature, body=list(body))
        )

    async def _call(self, message: Message) -> Message:
        """Waits for as long as the server exists. Given up on, a slow one would still show the
        notification, and we would never learn the id by which to withdraw it."""
        assert self._bus
        call = asyncio.ensure_future(self._bus.call(message))
        self._departure = asyncio.get_running_loop().create_future()
        try:
            await asyncio.wait([call, self._departure], return_when=asyncio.FIRST_COMPLETED)
            reply = call.result()
        except Exception as error:
            raise BusError("the notification server has gone") from error
        finally:
            call.cancel()
        if reply.message_type is MessageType.ERROR:
            absent = str(reply.error_name).endswith(".ServiceUnknown")
            raise BusError("no notification server is running" if absent else reply.error_name)
        return reply

    def _receive(self, message: Message) -> None:
        if message.message_type is not MessageType.SIGNAL:
            return
        if message.sender == _DAEMON and message.member == "NameOwnerChanged":
            _, old, new = message.body
            if old:
                self._forget_server()
            if new:
                self._changed()
        elif not self.server or message.sender != self.server.owner:
            return
        elif message.member == "NotificationClosed":
            self._closed(*message.body[:2])
        elif message.member == "ActionInvoked":
            self._invoked(*message.body[:2])

    def _lost(self, disconnection: asyncio.Future[None]) -> None:
        if not disconnection.cancelled():
            disconnection.exception()  # However it ended, the cure is to connect again.
            self._forget_server()

    def _forget_server(self) -> None:
        self.server = None
        if self._departure and not self._departure.done():
            self._departure.set_result(None)
        self._changed()
