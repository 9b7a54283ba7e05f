"""An island that stops is started again, and notifications fill the gap."""

import asyncio
import contextlib
import sys
from types import SimpleNamespace

import pytest

from tests.sinks.test_native import card
from tests.support.running import paths
from tests.support.waiting import until
from yourturn.notices import Notices
from yourturn.settings import Alerts, Settings
from yourturn.sinks import Wanted, desktop
from yourturn.state.ledger import Ledger
from yourturn.system.desktop_state import ScreenLock

# Its first starts fail, and each is counted.
ISLAND = """
import sys
with open(sys.argv[1], "a") as starts:
    starts.write("x")
    if starts.tell() <= int(sys.argv[2]):
        sys.exit(1)
print('{"type":"ready"}', flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("failures", [1, 3])
def test_cards_stay_in_notifications_until_a_new_island_is_ready(home, monkeypatch, failures):
    from yourturn.sinks.desktop import island

    starts, shown, notices = home / "starts", [], Notices()
    notifications = SimpleNamespace(
        show=lambda cards, *_: shown.append(len(cards)),
        show_persistent=lambda *messages, is_new: None,
        close=lambda: asyncio.sleep(0),
    )
    command = [sys.executable, "-c", ISLAND, str(starts), str(failures)]
    monkeypatch.setattr(island, "command", lambda place: command)
    monkeypatch.setattr(desktop, "_RESTART_DELAYS", (0, 0.01))
    monkeypatch.setattr(desktop, "why_no_island", lambda *_, **__: None)
    monkeypatch.setattr(desktop, "NotificationSink", lambda *_, **__: notifications)

    async def run(ledger):
        sink = desktop.DesktopSink(paths(home), ledger, notices, print, ScreenLock())
        settings = Settings(alerts=Alerts(sound=False))
        sink.show(Wanted(settings, [card("a", "shop", interruptions=0)]))
        await asyncio.to_thread(until, lambda: 0 in shown)
        assert (sink.has_island, notices.current) == (True, ())
        await sink.close()

    with contextlib.closing(Ledger(home / "ledger", notices)) as ledger:
        asyncio.run(run(ledger))
    assert (shown, len(starts.read_text())) == ([1] * failures + [0], failures + 1)
