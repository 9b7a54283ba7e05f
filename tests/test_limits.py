"""Usage limits and context, from what the agents recorded."""

import io
import json
import os
import sys
from contextlib import ExitStack
from datetime import datetime

import pytest

from tests.support.player import Player
from yourturn import wording
from yourturn.cli import main
from yourturn.providers.reset_time import parse_reset_time
from yourturn.sinks.phone.channel import compose
from yourturn.sources.statuslines import StatusLines
from yourturn.wording import explanation, limits

HOURS, WEEK = 5 * 3600, 7 * 86_400
ARMED = "Usage limit reached · continuing automatically at 3pm · esc or type to cancel"


@pytest.fixture
def played(home):
    def play(tape, until):
        player = stack.enter_context(Player(home, tape))
        player.act(until)
        player.world.wait()
        return player.world

    with ExitStack() as stack:
        yield play


def used(world):
    return [(each.window, each.used) for each in world.snapshot.at(world.now).limits]


@pytest.mark.parametrize(("tape", "until"), [("error-usage-limit", 15), ("legacy-turns", 34)])
def test_a_recorded_limit_has_its_windows_its_words_and_its_reset(played, tape, until):
    world = played(f"codex/{tape}", until)
    [row], [member], alerts = world.snapshot.sessions, world.shown, world.alerts
    when = wording.moment(member.need.resets_at, world.now)
    assert used(world) == [(HOURS, 100), (WEEK, 61)]
    assert (row.need, row.detail) == ("error", f"Resets {when}.")
    [(line, _)] = limits.lines(world.snapshot.limits, world.now)
    assert line.startswith(f"Codex, <1m ago: 5h 100%, resets {when} · week 61%, resets on ")

    world.run_until(member.need.resets_at + 3)
    assert (used(world), world.alerts) == ([(WEEK, 61)], [*alerts, "error"])
    [said] = wording.lines(world.cards[0], world.now, preview=True)
    assert (wording.heading(world.cards[0])[:13], said[:7]) == ("Reset is due:", "Codex ·")
    [row] = world.snapshot.sessions
    assert (row.lease, row.label, row.preview) == (world.shown[0].lease, "reset is due", "")


@pytest.mark.parametrize(
    ("tape", "context"), [("codex/tool-loop", 0), ("copilot/everyday", 0), ("pi/everyday", None)]
)
def test_context_is_shown_only_where_its_size_is_recorded(played, tape, context):
    assert played(tape, 30).rows[0]["context"] == context


def count(codex, percent, minutes=300, name="codex", info=None):
    slot = {"used_percent": percent, "window_minutes": minutes, "resets_at": codex.clock() + 900}
    given = {"limit_id": name, "primary": slot, "secondary": None}
    codex.append(codex.event("token_count", rate_limits=given, info=info))


def test_the_latest_reading_of_each_allowance_wins_whoever_made_it(world):
    first, headless = world.codex(), world.codex(source="exec")
    first.prompt()
    count(first, 10, info={"last_token_usage": {"total_tokens": 50}, "model_context_window": 200})
    count(first, 3, name="codex_spark")
    world.wait()
    headless.prompt()
    count(headless, 40, minutes=10_080)
    first.finish()
    world.wait()
    assert (used(world), world.rows[0]["context"]) == ([(WEEK, 40), (HOURS, 3)], 25)
    headless.transcript.unlink()
    world.wait()
    assert used(world) == [(HOURS, 10), (HOURS, 3)]


@pytest.mark.parametrize("in_next_turn", [False, True])
def test_a_refusal_with_no_windows_resets_when_the_spent_one_does(world, in_next_turn):
    codex = world.codex()
    codex.prompt()
    count(codex, 100)
    resets_at = world.now + 900
    if in_next_turn:
        codex.finish()
        codex.prompt()
    error = {"message": "You've hit your usage limit.", "codex_error_info": "usage_limit_exceeded"}
    empty = codex.event("token_count", rate_limits={"limit_id": "premium", "primary": None})
    codex.append(empty, codex.event("task_complete", error=error))
    world.wait()
    assert world.shown[0].need.resets_at == resets_at


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_reset_that_is_told_only_in_words_falls_due(world, agent):
    due, session = datetime.fromtimestamp(world.now // 60 * 60 + 600), getattr(world, agent)()
    session.prompt()
    if agent == "claude":
        session.fail(f"You've hit your session limit · resets {due:%I:%M%p}")
    else:
        error = {
            "message": f"Try again at {due:%I:%M %p}.",
            "codex_error_info": "usage_limit_exceeded",
        }
        session.append(session.event("task_complete", error=error))
    world.wait()
    assert world.shown[0].need.resets_at == due.timestamp()
    world.wait(600)
    assert world.alerts == ["error", "error"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no table of time zones")
@pytest.mark.parametrize(
    ("words", "due"),
    [
        ("resets 3pm (Europe/Berlin)", "2026-12-30T14:00Z"),
        ("resets 12:30am (UTC)", "2026-12-31T00:30Z"),
        ("resets 12pm (UTC)", "2026-12-30T12:00Z"),
        ("resets Jan 4 at 1pm (UTC)", "2027-01-04T13:00Z"),
        ("resets Dec 31, 9am (Asia/Tokyo)", "2026-12-31T00:00Z"),
        ("try again at Jan 2nd, 2027 1:05 PM.", "2027-01-02T13:05"),
        ("resets Dec 2, 9am", None),
        ("resets Feb 30, 9am", None),
        ("resets 9:75am", None),
        ("try again later", None),
    ],
)
def test_a_reset_in_words_is_the_next_such_time_in_its_zone(words, due):
    said_at = datetime.fromisoformat("2026-12-30T12:00:20Z").timestamp()
    assert parse_reset_time(words, said_at) == (due and datetime.fromisoformat(due).timestamp())


@pytest.mark.parametrize("odd", [None, "9", -1, float("nan"), [], 1e300])
def test_a_window_that_makes_no_sense_is_no_reading(world, odd):
    codex = world.codex()
    codex.prompt()
    count(codex, 10)
    count(codex, odd)
    count(codex, 20, minutes=odd)
    codex.finish()
    world.wait()
    assert (used(world), world.alerts) == ([(HOURS, 10)], ["finished"])


def test_a_reading_that_a_fork_copied_is_not_a_new_one(world):
    parent = world.codex()
    parent.prompt()
    count(parent, 50)
    world.wait(60)
    fork = world.codex(forked_from_id=parent.id)
    started = fork.event("task_started", turn_id="old", started_at=world.now - 600)
    fork.append(fork.record("session_meta", fork.meta), started)
    count(fork, 10)
    world.wait()
    assert used(world) == [(HOURS, 50)]


@pytest.mark.parametrize(
    ("notices", "is_urgent"),
    [([], True), ([ARMED], False), ([ARMED, "Automatic continue cancelled · try later"], True)],
)
def test_a_limit_is_urgent_on_the_phone_unless_the_agent_will_resume(world, notices, is_urgent):
    claude = world.claude()
    claude.prompt()
    quota = {"status": "rejected", "resetsAt": world.now + 900}
    claude.fail("You've hit your session limit", quotaLimits=quota)
    claude.append(*(claude.record("system", subtype="informational", content=n) for n in notices))
    world.wait()
    message = compose(world.cards[0], world.now, rings=True, details=False)
    assert message.body.startswith("Claude Code · resets ")
    assert (message.blocked, "resume by itself" in message.body) == (is_urgent, not is_urgent)


def test_a_busy_server_is_no_usage_limit(played):
    assert played("claude/error-rate-limit", 6).rows[0]["label"] == "error"


class TestStatusLine:
    @pytest.fixture
    def line(self, world, monkeypatch, capsysbinary):
        def line(given, *flags):
            data = given if isinstance(given, bytes) else json.dumps(given).encode()
            with monkeypatch.context() as patch:
                patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
                patch.setattr("time.time", lambda: world.now)
                code = main(["statusline", *flags])
            for file in folder.glob("*"):
                os.utime(file, (world.now, world.now))
            world.wait()
            return code, capsysbinary.readouterr().out

        folder = world.home / "statuslines"
        monkeypatch.setattr("yourturn.cli.statusline.state_folder", lambda: str(world.home))
        world.sources = lambda: [StatusLines(folder)]
        world.start()
        return line

    def test_only_news_renews_a_reading(self, world, line):
        claude, first = world.claude(), world.now
        claude.prompt()
        windows = {
            "five_hour": {"used_percentage": 23.5, "resets_at": world.now + 900},
            "seven_day": {"used_percentage": 0, "resets_at": world.now + 9000},
        }
        status = {"session_id": claude.id, "context_window": {"used_percentage": 8}}
        for given in (status | {"rate_limits": windows}, status, status | {"rate_limits": windows}):
            assert line(given, "--quiet") == (0, b"")
            assert (used(world), world.rows[0]["context"]) == ([(HOURS, 23.5), (WEEK, 0)], 8)
            assert world.snapshot.limits[0].as_of == first
        again = world.now
        line(status | {"rate_limits": windows, "cost": {"total_api_duration_ms": 5}})
        assert world.snapshot.limits[0].as_of == again

    @pytest.mark.parametrize(("spent", "is_new"), [(0, False), (5, False), (9, True)])
    def test_a_new_session_renews_no_reading_before_its_first_request(
        self, world, line, spent, is_new
    ):
        limits = {"five_hour": {"used_percentage": 23.5, "resets_at": world.now + 900}}
        times = []
        for milliseconds in (5, spent):
            (claude := world.claude()).prompt()
            times.append(world.now)
            cost = {"total_api_duration_ms": milliseconds}
            line({"session_id": claude.id, "rate_limits": limits, "cost": cost})
        assert world.snapshot.limits[0].as_of == times[is_new] != times[not is_new]

    @pytest.mark.parametrize(
        "given",
        [
            b"",
            b"\xff\r\nnot JSON",
            b"[" * 50_000,
            b'{"session_id": "../../x", "context_window": {"used_percentage": 8}}',
            b'\xef\xbb\xbf{"session_id": "a",\r\n'
            b'"rate_limits": {"five_hour": {"used_percentage": NaN}}}\r\n',
        ],
        ids=range(5),
    )
    def test_any_input_is_passed_on_untouched(self, world, line, given):
        assert (line(given), used(world), world.messages) == ((0, given), [], [])

    def test_a_fault_of_ours_does_not_cost_the_person_their_line(self, home, line):
        (home / "statuslines").touch()
        given = b'{"session_id": "a"}'
        assert (line(given), line(given, "--wrong")) == ((0, given), (1, given))


def test_a_reset_that_falls_due_is_not_explained_as_another_error():
    limit = {"lease": "one", "need": "error", "arose": 0, "time": 900}
    entries = [
        limit | {"event": "withdrawn", "reason": "reset_due"},
        limit | {"event": "pending", "lease": "two", "arose": 900},
    ]
    assert [text for _, text in explanation.timeline(entries)] == [
        "it stopped on an error",
        "its usage limit was due to reset; the alert was withdrawn",
        "waiting out the delay",
    ]
