"""When the monitor reads the need of an open page again."""

import asyncio

from yourturn.leases.values import key_of
from yourturn.model import Need, Session, WholeNeed
from yourturn.monitor.page import PageReader
from yourturn.notices import Notices
from yourturn.settings import Settings
from yourturn.sinks import Read
from yourturn.sources import whole
from yourturn.terms import NeedKind, State


def test_a_page_that_was_opened_during_an_outage_is_read_when_its_host_returns(monkeypatch):
    monkeypatch.setattr(whole, "of_session", lambda s, _: WholeNeed(s.need.kind, s.state))
    need = Need(NeedKind.APPROVAL, "turn", 0)

    async def texts():
        pages = asyncio.Queue()
        reader = PageReader(Notices(), lambda lease, read: pages.put(read.text))
        for state in (State.UNKNOWN, State.WAITING):
            session = Session("claude", "id", "/shop", state, 0, 0, need, host="box")
            if not reader.ref:
                reader.ask(Read(session.ref, key_of(session, need).id))
            reader.follow({session.ref: session}, Settings())
            yield await pages.get()

    async def both():
        return [text async for text in texts()]

    assert asyncio.run(both()) == ["unknown", "waiting"]
