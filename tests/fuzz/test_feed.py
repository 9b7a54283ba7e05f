"""A feed damaged anywhere, from its hello on, ends its link or gives sessions that can be shown."""

import json

from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz.damage import damages, fields_in, garbled
from tests.fuzz.downstream import survive
from tests.fuzz.effort import examples, quickly
from tests.hosts.test_wire import ANSWER, HELLO, NEED, SESSION, THERE, Receiver, lines
from yourturn.sources.hosts import wire
from yourturn.sources.hosts.link_errors import LinkError
from yourturn.sources.hosts.reader import FeedReader
from yourturn.structs import replace
from yourturn.text import visible

_LIMITED = replace(NEED, resets_at=THERE + 60, background=True)
_FULL = replace(SESSION, id="b", need=_LIMITED, title="Cart", agent="Claude Code", parent="a")
_LAST_BATCH = wire.encode(wire.Gone("claude", "a"), wire.Heartbeat(2, ("Polling.",)))
SOUND = list(map(json.loads, (HELLO + lines(SESSION, _FULL) + ANSWER + _LAST_BATCH).splitlines()))


@examples(100)
@given(st.data(), st.lists(damages(fields_in(SOUND)), max_size=2), st.integers(1, 400))
def test_a_damaged_feed(data, damage, size):
    records = SOUND
    for each in damage:
        records = each.done_to(records)
    feed = "".join(json.dumps(r, separators=(",", ":")) + "\n" for r in records).encode()
    feed = feed if damage else data.draw(garbled(feed))

    sessions, message = received(feed, len(feed))
    assert received(feed, max(size, len(feed) // 200)) == (sessions, message)
    assert message == visible(message)
    survive(sessions.values())


def received(feed, size):
    receiver, message = Receiver(), ""
    receiver.reader = FeedReader()  # Yet to hear a hello.
    with quickly():
        try:
            for start in range(0, len(feed), size):
                receiver.receive(feed[start : start + size])
        except LinkError as error:
            message = error.notice(receiver.mirror.host).message
    return receiver.mirror.sessions, message
