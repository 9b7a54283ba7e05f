"""Keeps the wanted pushes on the phone, through every channel that the settings name."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from yourturn.model import Push
from yourturn.notices import Notices
from yourturn.settings import Phone
from yourturn.sinks import Sink, Wanted
from yourturn.sinks.phone.channel import Channel, ChannelError, wrapping_errors
from yourturn.sinks.phone.ntfy import Ntfy
from yourturn.sinks.phone.operations import DesiredPush, Handle, leases_of, restored
from yourturn.sinks.phone.sender import ChannelSender
from yourturn.sinks.phone.services import Service
from yourturn.state.ledger import Ledger
from yourturn.structs import replace
from yourturn.system import clock
from yourturn.terms import Notice

__all__ = ["PhoneSink", "channels", "check"]

_FACT = "phone"


def channels(phone: Phone) -> list[Channel]:
    ntfy: list[Channel] = [Ntfy(phone.url, phone.token)] if phone.url else []
    return ntfy + [Service(u, phone.apprise.index(u) + 1) for u in dict.fromkeys(phone.apprise)]


def check(phone: Phone) -> list[str | Notice]:
    """Returns each channel's status, or a notice of its fault. It blocks, and sends no push."""
    results: list[str | Notice] = []
    for channel in channels(phone):
        try:
            with wrapping_errors(channel):
                results.append(channel.check())
        except ChannelError as error:
            results.append(error.notice(channel))
    return results


class PhoneSink(Sink):
    """Sends pushes, and leaves them at exit: they are still true, and the person is away."""

    task = "Sending to the phone"

    def __init__(self, ledger: Ledger, notices: Notices) -> None:
        self._ledger, self._notices = ledger, notices
        stored, now = ledger.load_fact(_FACT, dict[str, dict[str, Handle]]) or {}, clock.steady()
        self._handles = {  # By channel.
            key: {name: restored(handle, now) for name, handle in handles.items()}
            for key, handles in stored.items()
        }
        self._senders: dict[str, ChannelSender] = {}
        self._desired: dict[str, DesiredPush] = {}

    def show(self, wanted: Wanted) -> None:
        if wanted.pushes is None:
            return
        named = {channel.key: channel for channel in channels(wanted.settings.phone)}
        self._desired = self._desired_pushes(wanted.pushes, clock.steady()) if named else {}
        self._senders = {key: c for key, c in self._senders.items() if not c.is_done}
        for key in self._senders.keys() - named.keys():
            self._senders[key].retire()
        for key, channel in named.items():
            if key not in self._senders:
                handles = self._handles.setdefault(key, {})
                self._senders[key] = ChannelSender(channel, handles, self._record, self._notices)
            self._senders[key].want(channel, self._desired, wanted.settings)

    async def close(self) -> None:
        await asyncio.gather(*(sender.close() for sender in self._senders.values()))

    def _desired_pushes(self, pushes: Sequence[Push], now: float) -> dict[str, DesiredPush]:
        desired_pushes = {}
        for push in pushes:
            old, leases = self._desired.get(push.card.id), leases_of(push.card)
            desired = DesiredPush(push, now, now)
            if old and leases_of(old.push.card) == leases:
                desired = replace(desired, changed_at=old.changed_at)
            if old and old.push.card.interruptions == push.card.interruptions:
                desired = replace(desired, rang_at=old.rang_at)
            desired_pushes[push.card.id] = desired
        return desired_pushes

    def _record(self) -> None:
        # If a channel's address changed while the monitor was down, its old pushes cannot be
        # reached, so their handles are dropped.
        kept = {key: self._handles[key] for key in self._senders if self._handles[key]}
        self._ledger.store(_FACT, kept)
