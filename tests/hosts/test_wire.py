"""From one machine's sessions to another's, with no process and on made-up clocks."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.world import snapshot_of
from yourturn import wording
from yourturn.leases.engine import step
from yourturn.leases.rules import Policy
from yourturn.leases.values import Inputs, Memory, key_of
from yourturn.model import (
    Call,
    Login,
    Need,
    Observation,
    Remote,
    Session,
    UsageReading,
    UsageWindow,
)
from yourturn.settings import Host
from yourturn.sources.hosts import wire, writer
from yourturn.sources.hosts.link_errors import LinkError
from yourturn.sources.hosts.mirror import Mirror
from yourturn.sources.hosts.reader import FeedReader
from yourturn.structs import replace
from yourturn.terms import Driver, Instant, Liveness, NeedKind, SessionRef, State, Transport
from yourturn.text import visible

HERE, THERE = 1_800_000_000.0, 1_700_000_000.0
HELLO, ANSWER = wire.encode(wire.Hello(wire.FORMAT)), wire.encode(wire.Heartbeat(1))
NEED = Need(NeedKind.APPROVAL, "turn", THERE - 60, "request", "make", dialog=True)
SESSION = Session("claude", "a", "/code/shop", State.WAITING, THERE - 60, THERE - 60, NEED)
REF = SessionRef("build", "claude", "a")


def lines(*sessions, now=THERE):
    return wire.encode(*(writer.wire_session(s, now, began=THERE) for s in sessions))


class Receiver:
    def __init__(self):
        self.mirror = Mirror(Host("build", ssh="me@build"), (), Instant(HERE - 100))
        self.connect()

    def connect(self):
        self.reader = FeedReader()
        self.receive(HELLO)

    def receive(self, data, now=HERE):
        for batch in self.reader.take(data, now):
            self.mirror.apply(batch, Instant(now))
        return self.mirror.sessions


def test_ages_are_counted_back_from_our_own_clock():
    session = Receiver().receive(lines(SESSION) + ANSWER)[REF]
    assert session.need == replace(NEED, at=HERE - 60)
    assert (session.since, session.watched_since) == (HERE - 60, HERE)
    assert str(int(THERE))[:6].encode() not in lines(SESSION)


def test_what_a_row_says_arrives_and_a_long_answer_keeps_its_question():
    need = replace(NEED, is_plan=True, took=90, options=("a", "b"), preview="`So`. " * 99 + "Go?")
    sent = replace(
        SESSION, need=need, repo="shop", branch="fix", activity=Call(THERE - 9, "ls", True)
    )
    got = Receiver().receive(lines(sent) + ANSWER)[REF]
    assert (got.repo, got.branch, got.activity) == ("shop", "fix", Call(HERE - 9, "ls", True))
    assert got.need == replace(need, at=HERE - 60, preview=got.need.preview)
    assert (got.need.preview[:4], got.need.preview[-5:]) == ("`So`", "… Go?")


def test_limits_arrive_with_their_age():
    need = replace(NEED, is_limit=True, resumes=True, resets_at=HERE + 60)
    reading = UsageReading(THERE - 9, (UsageWindow(300, 12.5, HERE + 60),), "spark")
    got = Receiver().receive(
        lines(replace(SESSION, need=need, context=7, readings=(reading,))) + ANSWER
    )[REF]
    assert (got.need, got.context) == (replace(need, at=HERE - 60), 7)
    assert got.readings == (replace(reading, at=HERE - 9),)
    assert [(limit.host, limit.used) for limit in snapshot_of([got], HERE).limits] == [
        ("build", 12.5)
    ]


def test_a_need_keeps_its_time_across_messages_links_and_copies():
    receiver = Receiver()
    receiver.receive(lines(SESSION) + ANSWER)
    receiver.mirror.lose()
    receiver.connect()
    sessions = receiver.receive(
        lines(SESSION, replace(SESSION, id="b"), now=THERE + 9) + ANSWER, HERE + 9.4
    )
    assert [s.need.at for s in sessions.values()] == [HERE - 60] * 2
    assert (sessions[REF].since, sessions[REF].watched_since) == (HERE - 60, HERE)


def test_a_folder_added_to_a_host_later_has_a_baseline_of_its_own():
    receiver = Receiver()
    receiver.receive(ANSWER)
    added = replace(SESSION, watched_since=THERE + 500)
    assert (
        receiver.receive(lines(added, now=THERE + 500) + ANSWER, HERE + 500)[REF].watched_since
        == HERE + 500
    )


def test_half_a_batch_changes_nothing():
    receiver = Receiver()
    receiver.receive(lines(SESSION) + ANSWER)
    assert REF in receiver.receive(wire.encode(wire.Gone("claude", "a")))
    assert receiver.receive(ANSWER) == {}


def test_a_link_that_works_one_way_is_not_believed():
    assert Receiver().receive(lines(SESSION) + wire.encode(wire.Heartbeat())) == {}


def test_an_outage_keeps_the_need_and_claims_nothing():
    receiver = Receiver()
    before = receiver.receive(lines(replace(SESSION, liveness=Liveness.ALIVE)) + ANSWER)[REF]
    receiver.mirror.lose()
    after = receiver.mirror.sessions[REF]
    assert (after.state, after.liveness) == (State.UNKNOWN, Liveness.UNKNOWN)
    assert key_of(after, after.need) == key_of(before, before.need)


def test_mere_activity_is_sent_now_and_then():
    old, new = {"a": SESSION}, {"a": replace(SESSION, active_at=THERE - 59, transcript="moved")}
    assert writer.changes(old, new, THERE - 59) == ([], {})
    assert writer.changes(old, new, THERE) == ([], new)


FINISHED = replace(NEED, kind=NeedKind.FINISHED, dialog=False, recurs=True)


def test_a_timers_need_is_still_one_on_the_other_side():
    assert Receiver().receive(lines(replace(SESSION, need=FINISHED)) + ANSWER)[REF].need.recurs


@pytest.mark.parametrize(
    ("others", "one"),
    [
        ({"driver": Driver.PARENT}, {}),
        ({"driver": Driver.PARENT, "need": FINISHED}, {"need": None}),
        ({"need": None, "liveness": Liveness.ALIVE}, {"need": FINISHED}),
        ({"need": FINISHED}, {"driver": Driver.PROGRAM}),
    ],
)
def test_a_crowd_pushes_out_nothing_that_matters_more(others, one):
    crowd = [
        replace(SESSION, id=str(n), active_at=THERE, **others) for n in range(wire.MAX_SESSIONS + 5)
    ]
    sessions = Receiver().receive(
        lines(*writer.chosen([*crowd, replace(SESSION, **one)]).values()) + ANSWER
    )
    assert len(sessions) == wire.MAX_SESSIONS
    assert REF in sessions


def test_noise_and_what_a_later_release_adds_are_passed_over():
    later = json.dumps(json.loads(lines(SESSION)) | {"colour": 1}).encode()
    noise = b'\n[1] Done\r\n\xff\n{"type":"weather"}\n[]\n'
    assert REF in Receiver().receive(noise + later + b"\r\n" + ANSWER)


def altered(**fields):
    return json.dumps(json.loads(lines(SESSION)) | fields).encode() + b"\n"


def test_a_session_said_to_wait_for_nothing_is_unknown():
    assert Receiver().receive(altered(need=None) + ANSWER)[REF].state is State.UNKNOWN


@pytest.mark.parametrize(
    "data",
    [
        altered(session=""),
        altered(session="a\x1b[2J"),
        altered(provider="p" * 201),
        altered(state_age=-1),
        altered(state_age=1e300),
        altered(state="done"),
        altered(need={"kind": "error", "turn": "", "age": 0, "stamp": "", "resets_at": 1e18}),
        altered(title="x" * wire.MAX_LINE_BYTES),
        lines(SESSION)[:40] + b"[1] Done\n",
        b"x" * (wire.MAX_LINE_BYTES + 1),
        lines(*(replace(SESSION, id=str(n)) for n in range(wire.MAX_SESSIONS + 1))),
    ],
    ids=lambda data: str(len(data)),
)
def test_what_breaks_a_limit_ends_the_link(data):
    with pytest.raises(LinkError, match="its feed is not valid"):
        Receiver().receive(data)


TEXTS = st.text(st.characters(), max_size=20) | st.sampled_from(
    ["\ud800", "\x1b]0;x\x07", "\u202e", "-oProxyCommand=x", "$(x)", "local", "😀" * 3000]
)
TIMES = st.floats() | st.floats(THERE - 100, THERE + 100)
NEEDS = st.builds(
    Need,
    turn=TEXTS,
    at=TIMES,
    request=TEXTS,
    preview=TEXTS,
    resets_at=TIMES,
    took=TIMES,
    options=st.tuples(TEXTS),
)
SESSIONS = st.builds(
    Session,
    **dict.fromkeys(("provider", "id", "project", "title", "agent", "repo", "branch"), TEXTS),
    **dict.fromkeys(("since", "active_at", "watched_since"), TIMES),
    need=st.none() | NEEDS,
    activity=st.none() | st.builds(Call, TIMES, TEXTS),
    parent=st.none() | TEXTS,
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda values: st.lists(values, max_size=2) | st.dictionaries(TEXTS, values, max_size=2),
    max_leaves=3,
)
FIELDS = st.sampled_from([*wire.WireSession.__struct_fields__, "type", "host", "remote", "process"])
NEED_FIELDS = st.sampled_from(wire.WireNeed.__struct_fields__)
HOSTILE = st.one_of(
    st.binary(),
    st.just(b'{"type":"session","x":' + b"[" * 50_000 + b"\n"),
    st.dictionaries(FIELDS, VALUES | TEXTS, max_size=2).map(lambda fields: altered(**fields)),
    st.dictionaries(NEED_FIELDS, VALUES | TEXTS, max_size=2).map(
        lambda fields: altered(need=json.loads(lines(SESSION))["need"] | fields)
    ),
)


def assert_harmless(sessions):
    outcome = step(Memory(), Inputs(Policy()), Observation(HERE, sessions, sessions.keys()))
    for row in snapshot_of(sessions.values(), HERE, outcome.memory).sessions:
        assert all(visible(text) == text for text in row if isinstance(text, str))
    for ref, session in sessions.items():
        assert (ref, ref.host, session.remote.ssh) == (session.ref, "build", "me@build")
        assert (session.process, session.profile, session.transcript) == (None, "", "")
        assert HERE - wire.MAX_AGE <= session.since <= HERE
        remark = wording.remark(session.need, HERE) if session.need else ""
        assert visible(remark) == remark


@given(st.lists(SESSIONS, max_size=4), st.integers(1, 500))
def test_any_session_arrives_however_the_bytes_are_cut(sessions, size):
    chosen, receiver = writer.chosen(sessions), Receiver()
    data = lines(*chosen.values()) + ANSWER
    for start in range(0, len(data), size):
        receiver.receive(data[start : start + size])
    assert [ref[1:] for ref in receiver.mirror.sessions] == list(chosen)
    assert_harmless(receiver.mirror.sessions)


@given(st.lists(HOSTILE, max_size=3))
def test_a_hostile_line_ends_the_link_or_does_no_harm(data):
    receiver = Receiver()
    receiver.receive(lines(SESSION) + ANSWER)
    try:
        receiver.receive(b"\n".join([*data, ANSWER]))
    except LinkError as error:
        message = error.notice(receiver.mirror.host).message
        assert visible(message) == message
    assert_harmless(receiver.mirror.sessions)


def test_a_login_keeps_its_date_and_shows_nothing_once_the_link_is_lost():
    login = Login("id", Transport.SSH, THERE - 50, (40001, 22), "7", "tmux", in_front=True)
    receiver, sent = (
        Receiver(),
        lines(replace(SESSION, remote=Remote("the host's word", True, (login,)))),
    )
    receiver.receive(sent + ANSWER)
    arrived = replace(login, at=HERE - 50)
    assert receiver.receive(sent + ANSWER, HERE + 3)[REF].remote == Remote(
        "me@build", True, (arrived,)
    )
    receiver.mirror.lose()
    assert receiver.mirror.sessions[REF].remote.logins == (replace(arrived, in_front=False),)
