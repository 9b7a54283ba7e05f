"""Do-not-disturb, from the real dunst and dconf. KDE and swaync are stand-ins on a real bus."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.programs import missing, require
from tests.support.running import environment
from tests.support.waiting import until
from yourturn.system import bus, desktop_state
from yourturn.system.desktop_state import quiet

DCONF = "/usr/libexec/dconf-service"
FAKE_SERVER = """
import asyncio, sys
from dbus_fast import Message, Variant
from dbus_fast.aio import MessageBus

async def serve(name, on):
    def answer(m):
        if (m.member, m.body) == ("Get", ["org.freedesktop.Notifications", "Inhibited"]):
            return Message.new_method_return(m, "v", [Variant("b", on)])
        if (m.path, m.member) == ("/org/erikreider/swaync/cc", "GetDnd"):
            return Message.new_method_return(m, "b", [on])
    bus = await MessageBus().connect()
    bus.add_message_handler(answer)
    await bus.request_name(name)
    print(flush=True)
    await asyncio.to_thread(sys.stdin.read)

asyncio.run(serve(sys.argv[1], sys.argv[2] == "True"))
"""


def do_not_disturb():
    return asyncio.run(desktop_state.do_not_disturb())


@pytest.fixture
def desktop(tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux has a session bus")
    from tests.support.desktop import PROGRAMS, Desktop

    require(**PROGRAMS)
    for name in ("XDG_CURRENT_DESKTOP", "XDG_SESSION_ID", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with Desktop(tmp_path / "desktop") as desktop:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", desktop.env["DBUS_SESSION_BUS_ADDRESS"])
        yield desktop


def test_it_follows_dunst_and_leaks_nothing(desktop, home):
    require(dunstctl="dunst", dbus_send="dbus")
    assert do_not_disturb() is False
    open_files = psutil.Process().num_fds()
    for paused in (True, False):
        command = ["dunstctl", "set-paused", str(paused).lower()]
        subprocess.run(command, env=environment(home, **desktop.env), check=True)
        assert do_not_disturb() is paused
    assert psutil.Process().num_fds() <= open_files
    desktop.stop_server()
    assert do_not_disturb() is None


def test_every_look_shares_one_connection_until_the_bus_restarts(desktop):
    async def read_desktop_state():
        assert (await desktop_state.read_desktop_state(), await desktop_state.do_not_disturb()) == (
            desktop_state.DesktopState(),
            False,
        )
        return (await bus.at(bus.session()).link()).unique_name

    with asyncio.Runner() as runner:
        assert len({runner.run(read_desktop_state()) for _ in range(5)}) == 1
        runner.run(asyncio.to_thread(desktop.restart_bus))
        runner.run(read_desktop_state())


def test_a_hung_server_holds_up_no_other_question_however_often_it_is_asked(desktop, monkeypatch):
    async def ask():
        with monkeypatch.context() as patch:
            patch.setattr(bus, "_ANSWER_TIMEOUT", 0)
            for _ in range(200):  # The bus allows a connection 128 unanswered calls.
                await desktop_state.do_not_disturb()
        await bus.at(bus.session()).call(bus.Method.of("org.erikreider.swaync.cc", "GetDnd"))
        return await desktop_state.do_not_disturb()

    (dunst,) = (child for child in psutil.Process().children() if child.name() == "dunst")
    command = [sys.executable, "-c", FAKE_SERVER, "org.erikreider.swaync.cc", "True"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        command, env=environment(desktop.folder, **desktop.env), **pipes
    ) as other:
        other.stdout.readline()
        dunst.suspend()
        try:
            assert asyncio.run(ask()) is True
        finally:
            dunst.resume()


def test_the_bus_may_be_in_the_runtime_folder_but_is_not_sought_elsewhere(desktop, monkeypatch):
    socket = desktop.env["DBUS_SESSION_BUS_ADDRESS"].removeprefix("unix:path=")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={socket}-gone")
    assert do_not_disturb() is None
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS")
    assert do_not_disturb() is None
    monkeypatch.setenv("XDG_RUNTIME_DIR", os.path.dirname(socket))
    assert do_not_disturb() is False


@pytest.mark.parametrize("name", ["org.freedesktop.Notifications", "org.erikreider.swaync.cc"])
def test_kde_and_swaync_are_asked_in_their_own_ways_and_not_waited_for(desktop, home, name):
    desktop.stop_server()
    for on in (True, False):
        with subprocess.Popen(
            [sys.executable, "-c", FAKE_SERVER, name, str(on)],
            env=environment(home, **desktop.env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as server:
            server.stdout.readline()
            try:
                assert do_not_disturb() is on
                server.send_signal(signal.SIGSTOP)
                until(lambda: psutil.Process(server.pid).status() == psutil.STATUS_STOPPED)
                assert do_not_disturb() is None
            finally:
                server.kill()


def test_it_follows_gnome_and_starts_a_program_only_after_a_change(desktop, home, monkeypatch):
    require(gsettings="libglib2.0-bin")
    if not os.path.exists(DCONF):
        missing("needs dconf: apt-get install dconf-gsettings-backend gsettings-desktop-schemas")
    desktop.stop_server()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(home))
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "ubuntu:GNOME")
    env = environment(home, XDG_RUNTIME_DIR=home, **desktop.env)
    assert do_not_disturb() is False
    with subprocess.Popen([DCONF], env=env) as dconf:
        try:
            hide = ["gsettings", "set", "org.gnome.desktop.notifications", "show-banners", "false"]
            until(lambda: subprocess.run(hide, env=env, check=True) and do_not_disturb())
        finally:
            dconf.terminate()
    monkeypatch.setenv("PATH", str(home))
    assert do_not_disturb() is True
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "sway")
    assert do_not_disturb() is None


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"data": [{"storeAssertionRecords": [{"assertionDetails": {}}]}]}, True),
        ({"data": [{"storeInvalidationRecords": [{}]}]}, False),
        ({"data": ["another format"]}, None),
        ([], None),
    ],
)
def test_a_focus_on_macos(home, content, expected):
    assert quiet.on_macos(home) is None
    (folder := home / "Library/DoNotDisturb/DB").mkdir(parents=True)
    (folder / "Assertions.json").write_text(json.dumps(content))
    assert quiet.on_macos(home) is expected


@pytest.mark.parametrize(
    ("state", "profile", "expected"),
    [
        pytest.param(5, 0, False, id="at work"),
        pytest.param(5, 1, True, id="switched on"),
        pytest.param(4, 0, True, id="presenting"),
        pytest.param(2, 0, False, id="full screen, with that rule off"),
        pytest.param(2, None, True, id="full screen, rules unknown"),
        pytest.param(1, None, False, id="locked"),
        pytest.param(None, None, None, id="unreadable"),
    ],
)
def test_the_states_of_windows(state, profile, expected):
    assert quiet.on_windows(state, profile) is expected


@pytest.mark.skipif(sys.platform != "win32", reason="it calls Windows")
def test_windows_answers():
    assert isinstance(do_not_disturb(), bool)
