"""A real locker that tells nobody, under a compositor, above which a card could be painted."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.island import screen as islands
from tests.support.desktop import Desktop
from tests.support.programs import require
from tests.support.running import Running, environment, yourturn
from tests.support.waiting import until
from yourturn.island.geometry import Rect

SECRET, TITLE = "PGPASSWORD=hunter2 psql", "Cart total"
COLOUR, WHOLE = "#204060", Rect(0, 0, 1280, 800)


@pytest.fixture
def run(home, desktop, stack):
    def run(*command, on=desktop):
        process = subprocess.Popen(command, env=environment(home, **on.env))
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    return run


@pytest.fixture
def screen(desktop, run):
    require(i3lock="i3lock", xcompmgr="xcompmgr", **islands.PROGRAMS)
    run("xcompmgr")
    return islands.Screen(desktop.env)


@pytest.fixture
def lock(run, screen):
    def lock():
        locker = run("i3lock", "--nofork", "--color", COLOUR[1:])
        until(lambda: screen.pixels(Rect(0, 799, 1, 1)) == [COLOUR], "the locker")
        return locker

    return lock


def keep_picture(desktop, name):
    if folder := os.environ.get("YOURTURN_SCREENSHOTS"):
        desktop.screenshot(Path(folder, f"{name}.png"))


def words(notifications):
    return {word for each in notifications for word in (SECRET, TITLE) if word in each.body}


@pytest.mark.parametrize("presence", ["true", "false"])
def test_a_notification_names_only_the_project_and_the_need_until_the_screen_is_unlocked(
    home, desktop, lock, claude, configure, presence
):
    configure(alerts=f"presence = {presence}")
    (agent := claude()).prompt()
    with Running(home, **desktop.env):
        locker = lock()
        agent.ask_approval(SECRET)
        (shown,) = until(desktop.notifications)
        assert (shown.summary, shown.news) == ("Needs approval: shop", "Claude Code")
        until(desktop.displayed)
        keep_picture(desktop, "locked-notification")
        assert not words(desktop.sent)
        locker.kill()  # It stays a zombie, which locks nothing.
        until(lambda: words(desktop.notifications()) == {SECRET, TITLE}, desktop.notifications)
        lock()
        until(lambda: not words(desktop.notifications()), desktop.notifications)
        assert ({each.id for each in desktop.sent}, desktop.displayed()) == ({shown.id}, 1)


def test_a_lock_just_before_a_card_is_known_before_anything_is_sent(home, desktop, lock, claude):
    (agent := claude()).prompt()
    with Running(home, **desktop.env) as monitor:
        yourturn(home, "mute")
        agent.ask_approval(SECRET)
        monitor.wait_for("held")
        lock()
        yourturn(home, "unmute")
        until(desktop.notifications)
        assert not words(desktop.sent)


def test_the_island_paints_nothing_over_the_locker_and_then_shows_the_card(
    home, desktop, screen, lock, claude, configure
):
    configure(surface="island")
    (agent := claude()).prompt()
    with Running(home, **desktop.env) as monitor:
        screen.wait_for_pill()
        locker = lock()
        agent.ask_approval(SECRET)
        monitor.wait_for("delivered")
        widths = set()

        def is_gone():
            widths.add((window := screen.window()) and window.width)
            return not window

        until(is_gone, "the island leave")
        until(lambda: set(screen.pixels(WHOLE)) == {COLOUR}, "nothing but the locker")
        keep_picture(desktop, "locked-island")
        assert islands.card.WIDTH not in widths
        locker.kill()
        until(
            lambda: (window := screen.window()) and window.width == islands.card.WIDTH, "the card"
        )
        assert desktop.sent == []


@pytest.mark.parametrize(
    "name", ["slock", "xsecurelock", "swaylock", "hyprlock", ".swaylock-wrapped"]
)
def test_each_locker_is_known_by_its_name_and_only_on_its_own_display(
    home, tmp_path, desktop, run, claude, stack, name
):
    (locker := tmp_path / name).symlink_to(shutil.which("sleep"))
    waiting = locker, "600"
    run(*waiting, on=stack.enter_context(Desktop(tmp_path / "other")))
    with Running(home, **desktop.env):
        claude().ask_approval(SECRET)
        assert words(until(desktop.notifications)) == {SECRET}
        run(*waiting)
        until(lambda: not words(desktop.notifications()), desktop.notifications)


def test_a_hidden_preview_hides_a_title_that_is_a_prompt(home, desktop, claude, configure):
    configure(alerts="preview = false\nburst_window = 0")
    with Running(home, **desktop.env) as monitor:
        for count, agent in enumerate((claude("new", title=""), claude("named")), 1):
            agent.prompt(SECRET)
            agent.finish(SECRET)
            monitor.wait_for("delivered", count)
        until(lambda: len(desktop.notifications()) == 2)
        commands = ["status"], ["status", "--json"], ["status", "--format", "waybar"], ["explain"]
        printed = [yourturn(home, *command).stdout for command in commands]
    assert words(desktop.sent) == {TITLE}
    assert [(TITLE in text, SECRET in text) for text in printed] == [(True, False)] * 4
