"""The real monitor against a real notification server."""

import contextlib
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.support import running
from tests.support.running import Running, environment, paths, yourturn
from tests.support.waiting import until


@pytest.fixture
def start(home, desktop, stack):
    return lambda: stack.enter_context(Running(home, **desktop.env))


def turn(agent, *answer):
    agent.prompt()
    agent.finish(*answer)
    return agent


def cards(desktop, count, saying=""):
    """Waits until exactly `count` of ours are on screen, and returns them."""

    def ours():
        return [n for n in desktop.notifications() if n.app == "yourturn"]

    until(
        lambda: len(ours()) == count and all(saying in n.summary + n.body for n in ours()),
        lambda: f"{count} cards saying {saying!r}, but {ours()}",
    )
    return ours()


def sounds(desktop):
    """Chimes played, and sounds asked of the server."""
    played = desktop.folder.parent / "home" / "played"
    chimes = until(lambda: played.exists() and played.read_text().splitlines(), "a chime")
    return len(chimes) + sum("sound-name" in notification.hints for notification in desktop.sent)


def test_a_card_says_your_turn_and_goes_with_the_reply(desktop, start, claude):
    start()
    agent = turn(claude(), "I rounded the total.")
    (card,) = cards(desktop, 1)
    assert card.summary == "Your turn: shop"
    assert card.news == "Claude Code · Cart total\nI rounded the total."
    assert not re.search("done|success|complete|✓", card.summary + card.body, re.IGNORECASE)
    assert (desktop.displayed(), card.timeout, sounds(desktop)) == (1, 0, 1)
    agent.prompt("Thanks")
    cards(desktop, 0)
    until(lambda: desktop.displayed() == 0)


def test_a_burst_is_one_notification_that_shrinks_in_place(desktop, start, claude, codex):
    start()
    first, second = turn(claude()), turn(codex("blog"))
    (both,) = cards(desktop, 1, "and 1 more")
    second.prompt()
    (rest,) = cards(desktop, 1, "Your turn: shopClaude")
    assert (rest.id, sounds(desktop)) == (both.id, 1)
    first.close()
    cards(desktop, 0)


def recorded_ids(home):
    with contextlib.closing(sqlite3.connect(paths(home).ledger)) as ledger:
        (handles,) = ledger.execute(
            "SELECT value FROM facts WHERE name = 'notifications'"
        ).fetchone()
    return json.loads(handles)["numbers"].values()


def test_after_kill_9_answered_cards_go_and_the_rest_stay_silent(
    home, desktop, start, claude, configure
):
    configure(alerts="burst_window = 0")
    monitor = start()
    answered = turn(claude("blog"))
    cards(desktop, 1)
    waiting = turn(claude())
    kept = cards(desktop, 2)[1]
    until(lambda: sounds(desktop) == 2)
    lease = monitor.wait_for("delivered", session=waiting.id)["lease"]
    until(lambda: kept.id in recorded_ids(home))
    monitor.kill()
    answered.prompt()
    monitor = start()
    (card,) = cards(desktop, 1, "shop")
    assert monitor.wait_for("restored")["lease"] == lease
    assert monitor.wait_for("withdrawn")["session"] == answered.id
    assert (card.id, sounds(desktop), monitor.named("delivered")) == (kept.id, 2, [])
    waiting.prompt()
    cards(desktop, 0)


def test_a_new_server_gets_the_card_again_and_keeps_other_apps_alone(desktop, start, claude):
    start()
    agent = turn(claude())
    cards(desktop, 1)
    desktop.stop_server()
    desktop.start_server()
    cards(desktop, 1)
    other = desktop.notify("Someone else's")
    agent.prompt()
    cards(desktop, 0)
    assert (desktop.notifications(), sounds(desktop)) == ([other], 1)


@pytest.mark.parametrize("restart", ["server", "bus"])
def test_an_id_from_before_both_restarted_is_never_closed(desktop, start, claude, restart):
    monitor = start()
    agent = turn(claude())
    (card,) = cards(desktop, 1)
    monitor.kill()
    if restart == "bus":
        desktop.restart_bus()
    else:
        desktop.stop_server()
        desktop.start_server()
    other = desktop.notify("Someone else's")
    assert other.id == card.id
    agent.prompt()
    start().wait_for("withdrawn")
    agent.finish()
    cards(desktop, 1)
    assert other in desktop.notifications()


def test_the_card_comes_back_after_the_bus_restarts(desktop, start, claude):
    start()
    agent = turn(claude())
    cards(desktop, 1)
    desktop.restart_bus()
    cards(desktop, 1)
    agent.prompt()
    cards(desktop, 0)


def test_a_server_that_starts_late_gets_only_what_is_still_true(desktop, start, claude):
    desktop.stop_server()
    monitor = start()
    until(lambda: "no notification server" in monitor.stderr)
    answered = turn(claude("blog"))
    monitor.wait_for("delivered")
    answered.prompt()
    monitor.wait_for("withdrawn")
    turn(claude())
    monitor.wait_for("delivered", 2)
    desktop.start_server()
    cards(desktop, 1, "shop")
    assert len(desktop.sent) == 1


def answered_once(desktop, agent):
    """So that the monitor has found the server."""
    turn(agent)
    cards(desktop, 1)
    agent.prompt()
    cards(desktop, 0)
    return agent


@contextmanager
def hung_server():
    (dunst,) = (child for child in psutil.Process().children() if child.name() == "dunst")
    dunst.suspend()
    try:
        yield
    finally:
        dunst.resume()


def test_a_hung_server_delays_no_event_and_is_left_with_no_stale_card(desktop, start, claude):
    monitor = start()
    agent = answered_once(desktop, claude())
    with hung_server():
        agent.finish()
        monitor.wait_for("delivered", 2)
        until(desktop.unanswered, "a call of Notify")
        agent.prompt()
        monitor.wait_for("withdrawn", 2)
    until(lambda: len(desktop.closed) == 2)
    assert desktop.notifications() == []


def test_a_card_whose_id_a_crash_lost_is_still_withdrawn(home, desktop, start, claude):
    monitor = start()
    agent = answered_once(desktop, claude())
    with hung_server():
        agent.finish()
        until(desktop.unanswered, "a call of Notify")
        monitor.kill()
    until(lambda: desktop.displayed() == 1)
    agent.prompt()
    start()
    until(lambda: desktop.displayed() == 0, "the orphan go")


def test_dismissing_acknowledges_and_the_session_still_waits(home, desktop, start, claude):
    monitor = start()
    claude().ask_approval()
    cards(desktop, 1, "./deploy.sh")
    desktop.dismiss_all()
    assert monitor.wait_for("withdrawn")["reason"] == "acknowledged"
    assert "needs approval" in yourturn(home, "status").stdout
    monitor.stop()
    assert start().named("restored") == []


def test_a_dismissal_that_arrives_with_the_id_acknowledges(desktop, start, claude):
    monitor = start()
    agent = answered_once(desktop, claude())
    try:
        with hung_server():
            agent.finish()
            until(desktop.unanswered, "a call of Notify")
            os.kill(monitor.pid, signal.SIGSTOP)
        cards(desktop, 1)
        desktop.dismiss_all()
    finally:
        os.kill(monitor.pid, signal.SIGCONT)
    assert monitor.wait_for("withdrawn", 2)["reason"] == "acknowledged"


def test_stopping_takes_the_cards_down_and_starting_puts_them_back(home, desktop, start, claude):
    monitor = start()
    turn(claude())
    cards(desktop, 1)
    assert (sounds(desktop), monitor.stop()) == (1, 0)
    cards(desktop, 0)
    start()
    cards(desktop, 1)
    assert sounds(desktop) == 1


def test_markup_and_escapes_arrive_as_text(desktop, start, claude):
    start()
    turn(claude("a<b>", title="<i>Vec<String></i> \x1b[31m\0"), "x && y \ud83d")
    (card,) = cards(desktop, 1)
    assert card.summary == "Your turn: a<b>"  # A summary is never markup.
    assert card.news.endswith("&lt;i&gt;Vec&lt;String&gt;&lt;/i&gt; ␛[31m␀\nx &amp;&amp; y \ufffd")


def test_two_cards_with_the_same_words_are_not_merged(desktop, start, claude, configure):
    configure(alerts="burst_window = 0")
    start()
    turn(claude())
    cards(desktop, 1)
    second = turn(claude())
    cards(desktop, 2)
    assert desktop.displayed() == 2
    second.prompt()
    cards(desktop, 1)


def test_preview_and_sound_can_be_turned_off_while_it_runs(desktop, start, claude, configure):
    start()
    agent = turn(claude(), "A secret.")
    cards(desktop, 1, "A secret.")
    configure(alerts="preview = false\nsound = false")
    until(lambda: "secret" not in cards(desktop, 1)[0].body)
    agent.prompt()
    cards(desktop, 0)
    agent.finish("A secret.")
    assert "secret" not in cards(desktop, 1)[0].body
    assert sounds(desktop) == 1


def test_the_demo_shows_a_real_card_and_withdraws_it(home, desktop):
    result = yourturn(home, "demo", **desktop.env, WAYLAND_DISPLAY="none")  # So, no island.
    assert (result.returncode, result.stderr) == (0, "")
    assert [card.summary for card in desktop.sent] == ["Your turn: demo-shop"]
    assert desktop.notifications() == []
    assert not (home / ".local").exists()


def test_a_blocking_need_has_its_own_chime_and_either_can_be_replaced(
    home, start, claude, configure
):
    own = home / "ping.wav"
    own.write_bytes(b"RIFF....WAVE")
    configure("[sounds]\nfinished = '~/ping.wav'")
    start()
    agent = turn(claude())
    until((home / "played").exists)
    agent.prompt()
    agent.ask_approval()
    until(lambda: len((home / "played").read_text().splitlines()) == 2)
    first, second = (home / "played").read_text().splitlines()
    assert (first, os.path.basename(second)) == (str(own), "blocking.wav")


def test_with_no_player_the_server_is_asked_for_one_sound(home, desktop, claude):
    with Running(home, **desktop.env, PATH=home):
        turn(claude())
        cards(desktop, 1)
    assert [n.hints.get("sound-name") for n in desktop.sent] == ["message-new-instant"]


def test_do_not_disturb_holds_a_card_back_without_losing_it(home, desktop, start, claude):
    def pause(state):
        subprocess.run(
            ["dunstctl", "set-paused", state], env=environment(home, **desktop.env), check=True
        )

    monitor = start()
    pause("true")
    turn(claude())
    assert monitor.wait_for("held")["reason"] == "do_not_disturb"
    assert (desktop.sent, (home / "played").exists()) == ([], False)
    pause("false")
    cards(desktop, 1)


def test_a_tick_that_fails_takes_the_cards_down_until_one_works(home, desktop, claude, monkeypatch):
    broken = home / "broken"
    script = f"""
import os
from yourturn.cli import main
from yourturn.monitor.tick import Monitor
tick = Monitor.tick
Monitor.tick = lambda *given: 1 / 0 if os.path.exists({str(broken)!r}) else tick(*given)
main()
"""
    monkeypatch.setattr(running, "COMMAND", [sys.executable, "-c", script])

    def cards():
        return [each for each in desktop.notifications() if "shop" in each.summary]

    with Running(home, **desktop.env) as monitor:
        claude().ask_approval()
        until(cards)
        broken.touch()
        until(lambda: not cards(), "the card go")
        broken.unlink()
        until(cards, "the card return")
        assert "ZeroDivisionError" in monitor.stderr
