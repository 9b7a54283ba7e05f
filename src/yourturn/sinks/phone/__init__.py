"""Keeps the wanted pushes on the phone, through every channel that the settings name."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from yourturn.model import Push
from yourturn.notices import Notices
from yourturn.settings import Phone
from yourturn.sinks import Sink, Wanted
from yourturn.sinks.phone.channel import Channel, ChannelError, contained
from yourturn.sinks.phone.courier import Courier
from yourturn.sinks.phone.moves import Handle, Wish, leases_of, restored
from yourturn.sinks.phone.ntfy import Ntfy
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
    """For each channel, how it stands or what is wrong. It blocks, and sends no push."""
    results: list[str | Notice] = []
    for channel in channels(phone):
        try:
            with contained(channel):
                results.append(channel.check())
        except ChannelError as trouble:
            results.append(trouble.notice(channel))
    return results


class PhoneSink(Sink):
    """Closing leaves the pushes: they are still true, and the person is not here to see it stop."""

    task = "Sending to the phone"

    def __init__(self, ledger: Ledger, notices: Notices) -> None:
        self._ledger, self._notices = ledger, notices
        stored, now = ledger.recall(_FACT, dict[str, dict[str, Handle]]) or {}, clock.steady()
        self._handles = {  # By channel.
            key: {name: restored(handle, now) for name, handle in handles.items()}
            for key, handles in stored.items()
        }
        self._couriers: dict[str, Courier] = {}
        self._wishes: dict[str, Wish] = {}

    def show(self, wanted: Wanted) -> None:
        if wanted.pushes is None:
            return
        named = {channel.key: channel for channel in channels(wanted.settings.phone)}
        self._wishes = self._wished(wanted.pushes, clock.steady()) if named else {}
        self._couriers = {key: c for key, c in self._couriers.items() if not c.is_done}
        for key in self._couriers.keys() - named.keys():
            self._couriers[key].retire()
        for key, channel in named.items():
            if key not in self._couriers:
                handles = self._handles.setdefault(key, {})
                self._couriers[key] = Courier(channel, handles, self._record, self._notices)
            self._couriers[key].want(channel, self._wishes, wanted.settings)

    async def close(self) -> None:
        await asyncio.gather(*(courier.close() for courier in self._couriers.values()))

    def _wished(self, pushes: Sequence[Push], now: float) -> dict[str, Wish]:
        wishes = {}
        for push in pushes:
            old, leases = self._wishes.get(push.card.id), leases_of(push.card)
            wish = Wish(push, now, now)
            if old and leases_of(old.push.card) == leases:
                wish = replace(wish, changed_at=old.changed_at)
            if old and old.push.card.interruptions == push.card.interruptions:
                wish = replace(wish, rang_at=old.rang_at)
            wishes[push.card.id] = wish
        return wishes

    def _record(self) -> None:
        # An address that changed while the monitor was down is lost, and its handles with it.
        kept = {key: self._handles[key] for key in self._couriers if self._handles[key]}
        self._ledger.store(_FACT, kept)
