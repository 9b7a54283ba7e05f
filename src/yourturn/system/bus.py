"""D-Bus: one connection to each bus, made when it is first needed and again after it is lost."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

if TYPE_CHECKING:  # dbus_fast is slow to load, and absent on macOS and Windows.
    from dbus_fast import Message
    from dbus_fast.aio import MessageBus

_CONNECT_TIMEOUT, _ANSWER_TIMEOUT = 5.0, 1.0  # Seconds.


class BusError(Exception):
    pass


class Method(NamedTuple):
    name: str
    path: str
    interface: str
    member: str

    @classmethod
    def of(cls, name: str, member: str) -> Method:
        """Returns a method of a service that, like most, shares its name with its interface."""
        return cls(name, "/" + name.replace(".", "/"), name, member)


class Question(NamedTuple):
    method: Method
    arguments: tuple[str, ...] = ()

    @classmethod
    def property(cls, name: str, path: str, interface: str, member: str) -> Question:
        return cls(
            Method(name, path, "org.freedesktop.DBus.Properties", "Get"), (interface, member)
        )


def session() -> str | None:
    """Returns the address of the session bus, if there is one."""
    socket = os.path.join(os.environ.get("XDG_RUNTIME_DIR") or os.devnull, "bus")
    usual = f"unix:path={quote(socket)}" if os.path.exists(socket) else None
    return os.environ.get("DBUS_SESSION_BUS_ADDRESS") or usual


def system() -> str:
    return os.environ.get("DBUS_SYSTEM_BUS_ADDRESS") or "unix:path=/var/run/dbus/system_bus_socket"


class Bus:
    """One connection. It lasts until the bus or the event loop ends, and then `lost` is done."""

    def __init__(self, address: str) -> None:
        self._link: MessageBus | None = None
        self._fault = ""
        self._tried = asyncio.Event()
        self._asked: dict[Question, tuple[asyncio.Task[Any], float]] = {}
        self.lost = asyncio.create_task(self._hold(address))

    async def link(self) -> MessageBus:
        await self._tried.wait()
        if not self._link:
            raise BusError(f"cannot reach the session bus: {self._fault}")
        return self._link

    async def call(
        self, method: Method, signature: str = "", body: Sequence[Any] = (), *, start: bool = False
    ) -> Message:
        """Calls a method, with no timeout. With `start`, the bus starts the service if it can."""
        from dbus_fast import Message, MessageFlag

        flags = MessageFlag.NONE if start else MessageFlag.NO_AUTOSTART
        message = Message(*method, flags=flags, signature=signature, body=list(body))
        link = await self.link()
        try:
            reply = await link.call(message)
        except Exception as error:
            raise BusError("the session bus has gone") from error
        if reply.error_name:
            raise BusError(reply.error_name)
        return reply

    async def ask(self, question: Question) -> Any:
        """Returns the answer, or None if the call fails or is not answered soon.

        A question is not sent again while it is unanswered, since a bus limits each connection's
        unanswered calls and then refuses all.
        """
        now = asyncio.get_running_loop().time()
        if question not in self._asked:
            answer = asyncio.create_task(self._answer(question))
            self._asked[question] = answer, now + _ANSWER_TIMEOUT
        answer, deadline = self._asked[question]
        await asyncio.wait([answer], timeout=max(0, deadline - now))
        return answer.result() if answer.done() else None

    async def _answer(self, question: Question) -> Any:
        method, arguments = question
        try:
            answer = (await self.call(method, "s" * len(arguments), arguments)).body[0]
        except (BusError, IndexError):
            return None
        finally:
            del self._asked[question]
        return getattr(answer, "value", answer)  # A property's value comes wrapped in a Variant.

    async def _hold(self, address: str) -> None:
        try:
            from dbus_fast.aio import MessageBus

            async with asyncio.timeout(_CONNECT_TIMEOUT):
                self._link = link = await MessageBus(address).connect()
        except Exception as error:  # dbus_fast raises a dozen unrelated exceptions.
            self._fault = str(error) or "no answer"
            return
        finally:
            self._tried.set()
        try:
            with contextlib.suppress(Exception):  # However it ends, the cure is to connect again.
                await link.wait_for_disconnect()  # type: ignore[no-untyped-call]
        finally:
            link.disconnect()
            await asyncio.sleep(0)  # dbus_fast's reader closes the socket in the loop's next turn.


_buses: dict[tuple[asyncio.AbstractEventLoop, str], Bus] = {}


def at(address: str) -> Bus:
    if (key := (asyncio.get_running_loop(), address)) not in _buses:
        _buses[key] = Bus(address)
        _buses[key].lost.add_done_callback(lambda _: _buses.pop(key))
    return _buses[key]


async def ask(address: str | None, questions: Sequence[Question]) -> list[Any]:
    """Asks all the questions concurrently. With no address, every answer is None."""
    if not address:
        return [None] * len(questions)
    return await asyncio.gather(*map(at(address).ask, questions))
