"""Everything that a session must get through once it has been read."""

import io
import json
import re
import tempfile
from pathlib import Path
from unittest import mock

from rich.console import Console

from tests.support.world import snapshot_of, stored
from yourturn import table, wording
from yourturn.island import protocol
from yourturn.leases.engine import step
from yourturn.leases.rules import Presence
from yourturn.leases.values import Inputs, Memory, Snooze, key_of
from yourturn.model import Observation
from yourturn.notices import Notices
from yourturn.settings import Alerts, Settings
from yourturn.sinks import Wanted
from yourturn.sinks.desktop import island
from yourturn.state import snapshot
from yourturn.state.ledger import Ledger, read_memory
from yourturn.state.listing import origin_of
from yourturn.structs import replace

_SETTINGS = Settings(Alerts(subagents=True, headless=True))
_NOW = 1_800_000_000.0
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff]")


def survive(sessions):
    """Puts each need on a card, then words, draws, sends and stores the lot."""
    # Each under a host of its own, as several may be moments of one session.
    placed = [replace(each, host=f"{each.host}{n or ''}") for n, each in enumerate(sessions)]
    by_ref = {session.ref: session for session in placed}
    leases = tuple(key_of(each, each.need).id for each in placed if each.need)
    # A snooze brings up even what is history.
    observation = Observation(_NOW, by_ref, by_ref.keys(), by_ref.keys())
    outcome = step(Memory(), Inputs(_SETTINGS.policy, [Snooze(leases, 0)]), observation)
    listed = snapshot_of(placed, _NOW, outcome.memory, _SETTINGS)
    assert {origin_of(view).ref for view in listed.sessions} == by_ref.keys()

    assert not _UNSAFE.search(_words(placed, outcome.cards, listed))
    scene = island.scene(Wanted.of(_SETTINGS, outcome, listed, {}, Presence()), None, 0, _NOW)
    assert protocol.decode_update(protocol.encode(scene)) == scene
    json.dumps([listed, *(event.to_json() for event in outcome.events)], allow_nan=False)
    with tempfile.TemporaryDirectory() as folder:
        snapshot.Publisher(path := Path(folder, "status.json"), "0.2.0", ()).publish(listed, {})
        assert json.dumps(snapshot.read(path).snapshot) == json.dumps(listed)
        if outcome.memory.live:
            _remember(Path(folder, "ledger.sqlite"), outcome)


def _words(sessions, cards, listed):
    console = Console(file=io.StringIO(), width=80, color_system=None)
    console.print(table.draw(listed, _NOW, 80))
    lines = [console.file.getvalue()]
    for card in cards:
        lines += [wording.heading(card), *wording.lines(card, _NOW, preview=True)]
    for session in sessions:
        moments = [session.since, session.active_at, *([session.need.at] if session.need else [])]
        lines += [wording.moment(moment, _NOW) for moment in moments]
    return "\n".join(lines)


@mock.patch("yourturn.state.ledger.RESERVE", 0)  # Or each example would write megabytes.
def _remember(path, outcome):
    errors = []
    ledger = Ledger(path, Notices(errors.append))
    ledger.save(outcome)
    ledger.close()
    assert (errors, stored(read_memory(path))) == ([], stored(outcome.memory))
