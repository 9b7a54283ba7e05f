"""A key that comes just after a new need was meant for the one before."""

import asyncio
import queue
from unittest import mock

from yourturn.dashboard import session_list
from yourturn.dashboard.app import Dashboard
from yourturn.dashboard.backend import Backend, Status
from yourturn.model import WholeNeed
from yourturn.state.snapshot import SessionView, Snapshot
from yourturn.terms import NeedKind, State


def waiting_with(lease):
    need = {"need": NeedKind.APPROVAL, "lease": lease, "unread": True, "label": "needs approval"}
    return Status(Snapshot([SessionView("local", "claude", "a", "/a", State.WAITING, 0, **need)]))


def test_no_key_clears_a_need_until_it_could_have_been_read(monkeypatch):
    statuses, backend, clock = queue.SimpleQueue(), mock.Mock(Backend), mock.Mock()
    backend.next_status = statuses.get
    backend.whole_need.return_value = WholeNeed(NeedKind.APPROVAL)
    backend.go.return_value = backend.dismiss.return_value = "Done."
    clock.time.return_value = clock.monotonic.return_value = 0
    monkeypatch.setattr(session_list, "time", clock)
    monkeypatch.setenv("SSH_CONNECTION", "")  # So that it does not ask this machine's desktop.
    statuses.put(waiting_with("old"))

    async def story():
        async with Dashboard(backend).run_test() as pilot:

            async def until(condition):
                async with asyncio.timeout(30):
                    while not condition():
                        await pilot.pause(0.01)

            rows = pilot.app.query_one(session_list.SessionList)
            statuses.put(waiting_with("new"))
            await until(lambda: rows.order.row.lease == "new")
            await pilot.press("d", "s", "u", "enter")
            await until(lambda: backend.go.called)
            clock.monotonic.return_value = 1
            await pilot.press("d")
            await until(lambda: backend.dismiss.called)

    asyncio.run(story())
    acts = [(name, given[0].lease) for name, given, _ in backend.method_calls]
    assert [act for act in acts if act[0] != "whole_need"] == [("go", None), ("dismiss", "new")]
