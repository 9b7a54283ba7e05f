"""A private desktop: an X server, a session bus and a real notification server, dunst.

dunst 1.9 can count what it displays but not list it, so the list is kept from the bus's traffic.
"""

import asyncio
import contextlib
import itertools
import os
import secrets
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dbus_fast import Message, MessageType
from dbus_fast.aio import MessageBus

from tests.support.waiting import until

# For `require(**PROGRAMS)`. Screenshots also need ImageMagick's `import`.
PROGRAMS = {"Xvfb": "xvfb", "dbus_daemon": "dbus", "dunst": "dunst"}

# Why a notification closed, as the freedesktop specification numbers it.
EXPIRED, DISMISSED, WITHDRAWN = 1, 2, 3

BUS = "org.freedesktop.DBus"
SERVER = "org.freedesktop.Notifications"
DUNST = "org.dunstproject.cmd0"
TIMEOUT = 30  # seconds

# No <servicedir>, so the bus cannot start any of this machine's services.
BUS_CONFIG = """\
<busconfig>
  <type>session</type>
  <listen>{address}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow own="*"/>
    <allow send_destination="*" eavesdrop="true"/>
    <allow eavesdrop="true"/>
  </policy>
</busconfig>
"""
DUNST_CONFIG = """\
[global]
font = Sans 11
markup = full
width = 460
offset = 16x16
"""


@dataclass(frozen=True)
class Notification:
    """One Notify call that the server accepted."""

    id: int
    app: str
    replaces: int
    icon: str
    summary: str
    body: str
    actions: dict  # Key to label.
    hints: dict  # Plain values, not variants.
    timeout: int
    time: float

    @property
    def news(self):
        """The body, without the line that says why a pretend agent has no way back."""
        return self.body.partition("\nNo way back")[0]


class Closed(NamedTuple):
    id: int
    reason: int
    time: float


class Desktop:
    """Settings and logs go in `folder`. Times are those of `time.time()`.

    `sent` and `closed` cover the desktop's whole life, though each new server reuses ids.
    """

    def __init__(self, folder, scale=1):
        self._size = f"{1280 * scale}x{800 * scale}x24"
        self.folder = Path(folder)
        self.env = {}
        self._traffic = _Traffic()
        self.sent = self._traffic.sent
        self.closed = self._traffic.closed
        self._processes = {}
        self._connections = []

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            # A socket's path holds about 100 bytes, which a test's folder may exceed.
            sockets = stack.enter_context(tempfile.TemporaryDirectory(prefix="bus-", dir="/tmp"))
            self.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={sockets}/bus"
            self._loop = stack.enter_context(_background_loop())
            stack.callback(self._end, "Xvfb")
            stack.callback(self._stop_bus)
            self._start_display()
            self._start_bus()
            self.start_server()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def notifications(self):
        """What is on screen now, oldest first, each in its latest wording."""
        return list(self._traffic.visible.copy().values())

    def unanswered(self):
        """How many calls of Notify the server has yet to answer."""
        return len(self._traffic.unanswered)

    def displayed(self):
        """dunst's own count of what is on screen."""
        properties = "org.freedesktop.DBus.Properties"
        return self._call(SERVER, properties, "Get", "ss", DUNST, "displayedLength")[0].value

    def notify(self, summary, timeout=0):
        """Shows another application's notification, by default for ever, and returns it."""
        before = len(self.sent)
        arguments = ["another-app", 0, "", summary, "", [], {}, timeout]
        [number] = self._call(SERVER, SERVER, "Notify", "susssasa{sv}i", *arguments)
        return until(lambda: [n for n in self.sent[before:] if n.id == number], summary)[0]

    def dismiss_all(self):
        """Closes every notification, as the user would."""
        shown = {notification.id for notification in self.notifications()}
        before = len(self.closed)
        self._call(SERVER, DUNST, "NotificationCloseAll")
        until(lambda: shown <= {c.id for c in self.closed[before:]}, "the notifications dismissed")

    def screenshot(self, path):
        command = ["import", "-silent", "-window", "root", str(path)]
        subprocess.run(command, env=self._environment(), check=True, timeout=TIMEOUT)

    def start_server(self):
        config = self.folder / "dunstrc"
        config.write_text(DUNST_CONFIG)
        self._start("dunst", "-config", str(config))
        until(lambda: self._traffic.server, lambda: f"dunst on the bus:\n{self._log('dunst')}")
        self.displayed()  # It takes its name before it is ready to answer.

    def stop_server(self):
        self._end("dunst")
        until(lambda: not self._traffic.server, "dunst leave the bus")

    def restart_bus(self):
        """Starts a new bus at the same address, with a new server if one was running."""
        had_server = "dunst" in self._processes
        self._stop_bus()
        self._start_bus()
        if had_server:
            self.start_server()

    def restart_display(self):
        """Starts a new X server at the same address, as a new login does. The bus stays."""
        self.stop_server()
        self._end("Xvfb")
        self._start_display()
        self.start_server()

    def _start_display(self):
        # Without -noreset, the display drops new clients for a moment after its last one leaves.
        options = ["-screen", "0", self._size, "-nolisten", "tcp", "-noreset"]
        self.env["DISPLAY"] = self.env.get("DISPLAY") or _unused_display()
        self._start_and_read("Xvfb", self.env["DISPLAY"], "-displayfd", "1", *options)

    def _start_bus(self):
        address = self.env["DBUS_SESSION_BUS_ADDRESS"]
        config = self.folder / "bus.conf"
        config.write_text(BUS_CONFIG.format(address=address))
        self._start_and_read(
            "dbus-daemon", f"--config-file={config}", "--nofork", "--print-address"
        )
        self._await(self._connect(address))

    def _stop_bus(self):
        self._end("dunst")
        self._await(self._disconnect())
        self._end("dbus-daemon")
        self._traffic.server_changed("")

    async def _connect(self, address):
        # A connection that monitors may not send, so calls need one of their own.
        for _ in range(2):
            self._connections.append(await MessageBus(bus_address=address).connect())
        self._caller, monitor = self._connections
        monitor.add_message_handler(self._traffic.observe)
        await _call(monitor, BUS, f"{BUS}.Monitoring", "BecomeMonitor", "asu", [], 0)

    async def _disconnect(self):
        while self._connections:
            connection = self._connections.pop()
            connection.disconnect()
            await connection.wait_for_disconnect()

    def _call(self, *call, path=None):
        return self._await(_call(self._caller, *call, path=path))

    def _await(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(TIMEOUT)

    def _environment(self):
        return {"HOME": str(self.folder), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", **self.env}

    def _start(self, program, *args, stdout=None):
        with (self.folder / f"{program}.log").open("ab") as log:
            self._processes[program] = subprocess.Popen(
                [program, *args],
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=stdout or log,
                stderr=log,
            )

    def _start_and_read(self, program, *args):
        """Returns the line that the program prints once it listens."""
        self._start(program, *args, stdout=subprocess.PIPE)
        line = self._processes[program].stdout.readline().decode().strip()
        assert line, f"{program} did not start:\n{self._log(program)}"
        return line

    def _end(self, program):
        if process := self._processes.pop(program, None):
            with process:
                process.terminate()
                try:
                    process.wait(TIMEOUT)
                except subprocess.TimeoutExpired:
                    process.kill()

    def _log(self, program):
        return (self.folder / f"{program}.log").read_text(errors="replace")


def _unused_display():
    """Xvfb would take the lowest free number, which a test beside us may have just left dead."""
    numbers = (100 + secrets.randbelow(9900) for _ in itertools.count())
    return next(f":{n}" for n in numbers if not os.path.exists(f"/tmp/.X11-unix/X{n}"))


class _Traffic:
    """Folds the bus's messages into what was sent, what closed and what remains."""

    def __init__(self):
        self.sent = []
        self.closed = []
        self.visible = {}
        self.server = ""
        self.unanswered = {}

    def server_changed(self, name):
        self.visible.clear()
        self.server = name

    def observe(self, message):
        kind, topic = message.message_type, (message.interface, message.member)
        if kind is MessageType.METHOD_CALL:
            if topic == (SERVER, "Notify"):
                self.unanswered[message.sender, message.serial] = message.body, time.time()
            return True  # Or dbus-fast answers the call, and the bus drops a monitor that speaks.
        if call := self.unanswered.pop((message.destination, message.reply_serial), None):
            if kind is MessageType.METHOD_RETURN:
                self._accepted(message.body[0], *call)
        elif topic == (SERVER, "NotificationClosed"):
            self.visible.pop(message.body[0], None)
            self.closed.append(Closed(*message.body, time.time()))
        elif topic == (BUS, "NameOwnerChanged") and message.body[0] == SERVER:
            self.server_changed(message.body[2])
        return False

    def _accepted(self, number, arguments, arrival):
        *wording, actions, hints, timeout = arguments
        actions = dict(zip(actions[::2], actions[1::2], strict=False))
        hints = {name: variant.value for name, variant in hints.items()}
        self.visible[number] = Notification(number, *wording, actions, hints, timeout, arrival)
        self.sent.append(self.visible[number])


async def _call(connection, name, interface, member, signature="", *body, path=None):
    path = path or "/" + name.replace(".", "/")
    message = Message(name, path, interface, member, signature=signature, body=list(body))
    reply = await connection.call(message)
    assert reply.message_type is MessageType.METHOD_RETURN, f"{member} failed: {reply.body}"
    return reply.body


@contextlib.contextmanager
def _background_loop():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
