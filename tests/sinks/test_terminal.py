"""The live table costs what the screen holds, also while its terminal is stopped."""

import asyncio
import os
import sys
from collections.abc import Sequence

import pytest

from tests.support.world import snapshot_of
from yourturn import styled, table
from yourturn.model import Call, Need, Session
from yourturn.settings import Settings
from yourturn.sinks import Wanted
from yourturn.sinks.terminal import live as terminal
from yourturn.terms import NeedKind, Phase, State


def listed(*names, title=""):
    sessions = [Session("codex", name, "/shop", State.WORKING, 0, 0, title=title) for name in names]
    return snapshot_of(sessions, 0)


def words(snapshot, width=100, **options):
    return [styled.text(line, width).plain for line in table.lines(snapshot, 0, width, **options)]


class Endless(Sequence):
    def __init__(self, row):
        self.row, self.read = row, 0

    def __len__(self):
        return 1_000_000

    def __getitem__(self, wanted):
        count = len(range(len(self))[wanted])
        self.read += count
        return [self.row] * count


def test_only_the_rows_that_could_fit_are_read():
    snapshot = listed("a")
    rows = Endless(snapshot.sessions[0])
    lines = words(snapshot._replace(sessions=rows), height=24, footer="Watching")
    assert (len(lines), lines[-3:], rows.read) == (24, ["  and 999980 more", "", "Watching"], 24)


def test_ids_that_begin_alike_are_shown_far_enough_to_differ():
    lines = words(listed("0199aaaa-1111", "0199aaaa-1122", "0199aaaa-2", "0199bbbb-1111"))
    shown = sorted(line.split()[-1] for line in lines[1:])
    assert shown == ["0199aaaa-111", "0199aaaa-112", "0199aaaa-2", "0199bbbb"]


def test_a_long_message_is_wrapped_whole_whatever_its_script():
    message = "No such folder: " + "漢" * 50
    assert "".join(words(listed(), 40, said=message)[1:]).count("漢") == 50


@pytest.fixture
def stopped(monkeypatch):
    """Runs `act(live)` with the terminal stopped, as by Ctrl-S. Returns what it then shows."""
    termios = pytest.importorskip("termios")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "_in_foreground", lambda: True)

    async def run(act):
        outer, inner = os.openpty()
        with (
            open(outer, "rb", 0) as screen,
            open(inner, "w") as tty,
            monkeypatch.context() as patch,
        ):
            patch.setattr(sys, "stdout", tty)
            termios.tcflow(inner, termios.TCOOFF)
            live = terminal.LiveTable()
            live.ready()
            act(live)
            termios.tcflow(inner, termios.TCOON)
            shown = asyncio.create_task(asyncio.to_thread(read_to_nul, screen))
            await asyncio.sleep(0)  # So that the reader has begun.
            await live.close()
            os.write(inner, b"\0")
            return await shown

    def read_to_nul(screen):
        shown = b""
        while not shown.endswith(b"\0"):
            shown += screen.read(65536)
        return shown.decode()

    return lambda act: asyncio.run(run(act))


def test_a_stopped_terminal_is_owed_only_the_latest_frame(stopped):
    def change(live):
        for number in range(500):
            live.show(Wanted(Settings(), snapshot=listed("a", title=f"edition {number}")))
        assert live._jobs.qsize() <= 1

    shown = stopped(change)
    assert (shown.count("edition") <= 2, "edition 499" in shown) == (True, True)


def test_lines_for_a_stopped_terminal_are_bounded_and_the_gap_is_named(stopped, monkeypatch):
    monkeypatch.setattr(terminal, "_in_foreground", lambda: False)
    shown = stopped(lambda live: [live.say("a card") for _ in range(5000)])
    assert shown.count("a card") <= 1000
    assert "left out" in shown


@pytest.mark.parametrize("width", [80, 140])
def test_rows_keep_their_names_apart_and_their_questions_at_any_width(width):
    def session(name, **fields):
        project = f"/code/acme-platform-services-{name}"
        return Session("codex", name, project, since=-400, active_at=-400, title="Cart", **fields)

    need = Need(NeedKind.FINISHED, "t", -400, preview="漢字 is long. " * 25 + "Push it?", took=250)
    waiting = session("api", state=State.WAITING, need=need, branch="fix/cart")
    running = session("web", state=State.WORKING, activity=Call(-360, "make test", runs=True))
    shown = "\n".join(words(snapshot_of([waiting, running], 0), width))
    for part in ("es-api", "es-web", "fix/cart", "Took 4m.", "… Push it?", "for 6m: make test"):
        assert part in shown


def test_a_turn_that_has_been_read_is_faint():
    row = listed("a").sessions[0]._replace(need=NeedKind.FINISHED, phase=Phase.QUIET)
    assert [styled.state(row._replace(unread=u))[1] == "dim" for u in (False, True)] == [
        True,
        False,
    ]
