"""One monitor, for the desktop in use: with a second real display and bus."""

import json
import subprocess
import sys

import pytest

from tests.island import screen as islands
from tests.support.desktop import Desktop
from tests.support.programs import has_ended, require
from tests.support.running import environment, paths, yourturn
from tests.support.waiting import until
from yourturn.state import ledger, snapshot
from yourturn.system.desktops import Kind, Server, should_move

LOGIN = [sys.executable, "-P", "-m", "yourturn", "run", "--json"]


@pytest.fixture
def start(home, stack):
    stack.callback(yourturn, home, "stop")

    def start(env):
        # With no player on the path, every sound is asked of dunst, where it can be counted.
        done = yourturn(home, "start", **env, PATH=home)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return start


def pid(home):
    return snapshot.read(paths(home).snapshot).pid


def decided(home):
    return [(each["event"], each.get("reason")) for each in ledger.read_journal(paths(home).ledger)]


@pytest.mark.parametrize("how", ["start", "login"])
@pytest.mark.parametrize(
    ("first", "why"),
    [
        ("none", "has no desktop"),
        ("ended", "is on a desktop that has ended"),
        ("other", "is on another desktop"),
    ],
)
def test_the_cards_move_to_the_desktop_in_use_in_silence(
    home, tmp_path, desktop, stack, start, claude, first, why, how
):
    before = Desktop(tmp_path / "before")
    if first != "none":
        stack.enter_context(before)
    start(before.env)
    old = pid(home)
    (agent := claude()).ask_approval()
    until(lambda: ("delivered", None) in decided(home))
    if first == "ended":
        before.__exit__()
        assert "no desktop" in yourturn(home, "status", "--format", "plain").stdout
    findings = json.loads(yourturn(home, "doctor", "--json", **desktop.env).stdout)["findings"]
    assert [f["level"] for f in findings if why in f["message"]] == ["problem"]

    if how == "start":
        assert start(desktop.env).startswith(f"Took over from a monitor that {why}.")
    else:
        env = environment(home, **desktop.env, PATH=home)
        stack.callback(stack.enter_context(subprocess.Popen(LOGIN, env=env)).kill)
    (card,) = until(desktop.notifications)
    assert (has_ended(old), "./deploy.sh" in card.body) == (True, True)
    assert not any("sound-name" in each.hints for each in desktop.sent)
    assert decided(home)[2:] == [("withdrawn", "stopped"), ("restored", "restarted")]
    assert before.notifications() == []
    assert start(desktop.env) == "A monitor is already running.\n"
    agent.approve()
    until(lambda: desktop.displayed() == 0)


def test_a_new_display_at_the_old_address_gets_the_island(home, desktop, start, claude, configure):
    require(**islands.PROGRAMS)
    configure(surface="island")
    start(desktop.env)
    claude().ask_approval()
    until(islands.Screen(desktop.env).window)
    desktop.restart_display()
    assert "has ended" in start(desktop.env)
    until(lambda: (w := islands.Screen(desktop.env).window()) and w.width == islands.card.WIDTH)


def test_a_login_with_no_display_or_a_dead_one_takes_nothing_from_the_desk(
    home, tmp_path, desktop, start
):
    with Desktop(tmp_path / "ended") as ended:
        pass
    start(desktop.env)
    monitor = pid(home)
    for env in (
        {},
        {"DBUS_SESSION_BUS_ADDRESS": desktop.env["DBUS_SESSION_BUS_ADDRESS"]},
        ended.env,
    ):
        assert (start(env), pid(home)) == ("A monitor is already running.\n", monitor)


DESK, BUS = Server(Kind.DISPLAY, "/desk", "1"), Server(Kind.BUS, "/bus", "1")
FORWARDED = Server(Kind.REMOTE_DISPLAY, "localhost:6010", "1")


@pytest.mark.parametrize(
    ("monitor", "caller", "moves"),
    [
        ([DESK, BUS], [FORWARDED, BUS], False),
        ([DESK, BUS], [DESK], False),
        ([DESK], [BUS], False),
        ([DESK], [DESK, BUS], True),
        ([BUS], [FORWARDED, BUS], True),
        ([FORWARDED, BUS], [DESK, BUS], True),
        ([], [BUS], True),
    ],
)
def test_a_desk_comes_before_a_login_over_ssh(monitor, caller, moves):
    assert should_move(monitor, caller) is moves


@pytest.mark.programs
def test_the_end_of_the_display_does_not_end_whoever_is_asking_it(home, tmp_path):
    code = "from yourturn.system.desktop_state import x11\nprint(x11.saver().is_on, flush=True)\n"
    code += "while x11.saver(): pass"
    for number in range(3):
        with Desktop(tmp_path / str(number)) as desktop:
            env = environment(home, **desktop.env)
            asking = subprocess.Popen([sys.executable, "-c", code], env=env, stdout=subprocess.PIPE)
            assert asking.stdout.readline() == b"False\n"
        with asking:
            assert asking.wait() == 0
