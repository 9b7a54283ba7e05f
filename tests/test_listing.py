"""The list of sessions, and the file through which other commands read it."""

from math import inf
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.world import snapshot_of
from yourturn.cli.open import _with_title
from yourturn.jump.plan import Target
from yourturn.leases.values import Memory
from yourturn.model import Need, Session
from yourturn.notices import Notices, log
from yourturn.settings import Alerts, Settings
from yourturn.state import listing, snapshot
from yourturn.state import log as log_file
from yourturn.structs import replace
from yourturn.system import clock
from yourturn.terms import Instant, Liveness, NeedKind, SessionRef, State

_change = st.tuples(
    st.sampled_from("abcde"),
    st.sampled_from([None, State.WORKING, State.IDLE, *NeedKind]),
    st.sampled_from(Liveness),
    st.sampled_from([0, 1, 200]),
)


def session(name, what=State.WORKING, liveness=Liveness.ALIVE, now=0):
    need = Need(what, "turn", now, dialog=what.blocks) if isinstance(what, NeedKind) else None
    state = State.WAITING if need else what
    return Session("claude", name, f"/{name}", state, now, now, need, liveness=liveness)


@given(st.lists(_change, max_size=25))
def test_a_list_that_follows_changes_is_the_list_made_afresh(tmp_path_factory, changes):
    path, sessions, now = tmp_path_factory.getbasetemp() / "status.json", {}, 0
    followed, publisher = (
        listing.Listing(Notices(), sessions),
        snapshot.Publisher(path, "0.2.0", ()),
    )
    follower = snapshot.Follower(path)
    for name, what, liveness, wait in changes:
        now, ref = now + wait, SessionRef("local", "claude", name)
        sessions.pop(ref, None)
        sessions.update({ref: session(name, what, liveness, now)} if what else {})
        views = followed.update([ref], Memory(), Settings(), now)
        publisher.publish(followed.snapshot, views)
        assert followed.snapshot == snapshot_of(sessions.values(), now)
        assert followed.snapshot == snapshot.read(path).snapshot == follower.read().snapshot


def test_one_change_among_many_sessions_costs_one_view_and_one_line(tmp_path, monkeypatch):
    sessions = {each.ref: each for each in map(session, map(str, range(500)))}
    followed, path = listing.Listing(Notices(), sessions), tmp_path / "status.json"
    followed.update(sessions, Memory(), Settings(), 0)
    (publisher := snapshot.Publisher(path, "0.2.0", ())).publish(followed.snapshot, {})
    whole, made, view_of = path.stat().st_size, [], listing.view_of
    monkeypatch.setattr(listing, "view_of", lambda *given: made.append(1) or view_of(*given))
    sizes = []
    for now in range(1, 1200):
        changed = session("7", State.IDLE, now=now / 100)
        sessions[changed.ref] = changed
        views = followed.update([changed.ref], Memory(), Settings(), now / 100)
        publisher.publish(followed.snapshot, views)
        sizes.append(path.stat().st_size)
    assert (len(made), sizes[0] < 1.01 * whole, max(sizes) < 2.1 * whole) == (1199, True, True)


def test_a_follower_reads_only_new_lines_until_the_file_is_replaced(tmp_path):
    first, path = snapshot_of([session("a"), session("b")], 0), tmp_path / "status.json"
    (publisher := snapshot.Publisher(path, "0.2.0", ())).publish(first, {})
    a, b = (follower := snapshot.Follower(path)).read().snapshot.sessions
    publisher.publish(first, {b.ref: b._replace(title="New")})
    written = path.read_bytes()
    path.write_bytes(written[:-9])
    assert follower.read().snapshot == first
    path.write_bytes(written)
    kept, changed = follower.read().snapshot.sessions
    assert (kept is a, changed.title) == (True, "New")
    publisher.start_over()
    publisher.publish(longer := snapshot_of(map(session, "cdefg"), 0), {})
    assert follower.read().snapshot == longer
    publisher.withdraw()
    assert follower.read() is None


@pytest.mark.parametrize("torn", [b"[[[", b"\0\0"])
def test_a_line_that_is_being_written_is_not_read(tmp_path, torn):
    listed, path = snapshot_of([session("a")], 0), tmp_path / "status.json"
    snapshot.Publisher(path, "0.2.0", ()).publish(listed, {})
    path.write_bytes(path.read_bytes() + torn)
    assert snapshot.read(path).snapshot == listed


@pytest.mark.parametrize("step", [-7200, 0, 7200])
@pytest.mark.parametrize("before", [0, 500])
def test_a_reader_moves_the_end_of_a_mute_with_the_clock(tmp_path, monkeypatch, before, step):
    memory = Memory(muted_until=60, muted_projects={"shop": 90, "blog": inf})
    path = tmp_path / "status.json"
    snapshot.Publisher(path, "0.2.0", ()).publish(snapshot_of([], 0, memory), {}, before)
    monkeypatch.setattr(clock, "now", lambda: Instant(before + step, before + step))
    read = snapshot.read(path).snapshot
    assert read.muted_until == pytest.approx(60 + step)
    assert read.muted_projects == {"shop": pytest.approx(90 + step), "blog": None}


@pytest.mark.parametrize(("provider", "title"), [("codex", "A secret"), ("claude", "")])
def test_a_hidden_title_is_not_listed_but_is_read_afresh_to_find_a_terminal(provider, title):
    own = replace(session("a"), provider=provider, title="A secret")
    rows = snapshot_of([own], 0, settings=Settings(Alerts(preview=False))).sessions
    assert "secret" not in repr(rows)
    reader = SimpleNamespace(tracker=SimpleNamespace(scan_once=lambda: {own.ref: own}))
    assert _with_title(Target.of(listing.origin_of(rows[0])), rows, reader).title == title


def test_the_public_fields_are_the_documented_ones():
    (view,) = snapshot_of([session("a")], 0).sessions
    assert not view.to_json().keys() & {"origin", "phase", "detail", "place", "pushed"}


def test_the_log_is_bounded_and_a_follower_misses_no_line_when_it_rotates(tmp_path, monkeypatch):
    monkeypatch.setattr(log_file, "MAX_BYTES", 1000)
    monkeypatch.setattr(log_file, "_POLL_INTERVAL", 0)
    path, received = tmp_path / "monitor.log", b""
    with log_file.writing(path):
        follower = log_file.read(path, follow=True)
        for number in range(100):
            log.info("line %d", number)
            while f"line {number}".encode() not in received:
                received += next(follower)
    assert [int(line.split()[-1]) for line in received.splitlines()] == list(range(100))
    assert sum(each.stat().st_size for each in tmp_path.iterdir()) <= 2100


def test_the_log_loses_no_line_while_another_program_has_it_open(tmp_path, monkeypatch):
    monkeypatch.setattr(log_file, "MAX_BYTES", 1000)
    (path := tmp_path / "monitor.log").touch()
    with log_file.writing(path), path.open():
        for number in range(40):
            log.info("line %d", number)
    assert len(b"".join(log_file.read(path, follow=False)).splitlines()) == 40
