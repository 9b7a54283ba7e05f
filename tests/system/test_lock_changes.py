"""The lock is asked about only after a sign of a change, and every kind of lock gives one."""

import asyncio
import shutil
import subprocess
import sys
from unittest import mock

import pytest

from tests.support.programs import require
from tests.support.running import environment
from tests.support.waiting import until
from yourturn.system.desktop_state import ScreenLock, presence

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux listens")
LOGIND = "org.freedesktop.login1"


@pytest.fixture
def desktop(tmp_path, monkeypatch):
    from tests.support.desktop import PROGRAMS, Desktop

    require(**PROGRAMS)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with Desktop(tmp_path / "desktop") as desktop:
        system = {"DBUS_SYSTEM_BUS_ADDRESS": desktop.env["DBUS_SESSION_BUS_ADDRESS"]}
        for name, value in {**desktop.env, **system, "XDG_SESSION_ID": "1"}.items():
            monkeypatch.setenv(name, value)
        yield desktop


@pytest.fixture
def loop(desktop):
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture
def settles(loop):
    """Waits until the lock is known to be so, and is no longer asked about."""
    lock = ScreenLock()

    def is_settled(locked):
        asked.reset_mock()
        for _ in range(3):
            loop.run(lock.check_if_changed())
        return lock.is_locked is locked and not asked.called

    with mock.patch.object(presence, "is_locked", wraps=presence.is_locked) as asked:
        yield lambda locked: until(lambda: is_settled(locked), f"locked be {locked}")
    lock.close()


@pytest.mark.parametrize("name", ["org.gnome.ScreenSaver", LOGIND])
def test_a_service_on_the_bus(loop, settles, name):
    from dbus_fast import Message, Variant
    from dbus_fast.aio import MessageBus

    def answer(message):
        if message.member == "GetActive":
            return Message.new_method_return(message, "b", [locked])
        if message.member == "Get":
            return Message.new_method_return(message, "v", [Variant("b", locked)])
        return None

    async def serve():
        (link := await MessageBus().connect()).add_message_handler(answer)
        await link.request_name(name)
        return link

    async def announce():
        hint = [f"{LOGIND}.Session", {"LockedHint": Variant("b", locked)}, []]
        changed = ("org.freedesktop.DBus.Properties", "PropertiesChanged", "sa{sv}as", hint)
        words = changed if name == LOGIND else (name, "ActiveChanged", "b", [locked])
        await link.send(Message.new_signal("/any", *words))

    settles(locked := False)
    link = loop.run(serve())
    for locked in (False, True, False, True):
        loop.run(announce())
        settles(locked)
    if name != LOGIND:  # A screen saver that crashes sends no signal of its own.
        loop.run(link.release_name(name))
        settles(False)
    link.disconnect()


def test_x11s_screen_saver_also_after_its_server_restarts(home, desktop, settles):
    require(xset="x11-xserver-utils")
    for _ in range(2):
        settles(False)
        subprocess.run(["xset", "s", "activate"], env=environment(home, **desktop.env), check=True)
        settles(True)
        desktop.restart_display()


def test_a_shell_that_becomes_a_locker_with_no_new_process(home, desktop, settles, tmp_path):
    (locker := tmp_path / "slock").symlink_to(shutil.which("cat"))
    command, env = ["sh", "-c", 'read go; exec "$0"', locker], environment(home, **desktop.env)
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, bufsize=0) as shell:
        settles(False)
        shell.stdin.write(b"\n")
        settles(True)
        shell.kill()  # It stays a zombie.
        settles(False)
