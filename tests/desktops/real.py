"""Real desktops, each on buses and a display of its own, with a mouse, a keyboard and a camera."""

import contextlib
import glob
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.support.desktop import BUS, BUS_CONFIG, SERVER, Desktop
from tests.support.waiting import until

STARTING = 180  # seconds
WIDTH, HEIGHT = 1280, 800
GRAIN = 4  # Pixels to one of a frame's.


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


def difference(one, other):
    """The box round all in which two frames differ, unless that is as small as a pointer."""
    points = [
        (x * GRAIN, y * GRAIN)
        for y, rows in enumerate(zip(one, other, strict=True))
        if rows[0] != rows[1]
        for x, (a, b) in enumerate(zip(*rows, strict=True))
        if abs(a - b) > 8
    ]
    xs, ys = zip(*points, strict=True) if len(points) > 100 else ((), ())
    return Box(min(xs), min(ys), max(xs), max(ys)) if xs else None


class Real(Desktop):
    """`env` is what a program that is started on this desktop inherits."""

    variables = ()
    services = ()  # Those that the session bus may start.
    panel = (0, 0)  # Its top and bottom.
    quickest_format = "ppm"
    terminal = "xterm"
    sends_token = False  # With a click.

    def __init__(self, folder, home):
        super().__init__(folder)
        self.home = home
        self._groups = []

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.runtime = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
            stack.callback(self._end_all)
            self.env |= dict(self.variables) | {
                "XDG_RUNTIME_DIR": str(self.runtime),
                "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={self.runtime}/system",
                "LIBGL_ALWAYS_SOFTWARE": "1",
                "NO_AT_BRIDGE": "1",
                "GTK_A11Y": "none",
                "SHELL": "/bin/sh",
            }
            super().__enter__()
            stack.enter_context(self._cleanup)
            self._cleanup = stack.pop_all()
        return self

    def run(self, *command, check=True, **env):
        """Returns what it printed."""
        done = subprocess.run(
            list(map(str, command)),
            env=self._environment() | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=STARTING,
        )
        assert not (check and done.returncode), f"{command} failed: {done.stderr}"
        return done.stdout.strip()

    def start(self, *command, env=(), stdout=None, **options):
        """Starts a program that ends with the desktop, as do its children. None unsets in `env`."""
        env = {k: str(v) for k, v in (self._environment() | dict(env)).items() if v is not None}
        with (self.folder / f"{Path(command[0]).name}.log").open("ab") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=stdout or log,
                stderr=log,
                start_new_session=True,
                **options,
            )
        self._groups.append(process)
        return process

    def call(self, name, path, method, signature="", *body):
        """`method` begins with its interface. Returns the reply's values."""
        return self._call(name, *method.rsplit(".", 1), signature, *body, path=path)

    def is_on_bus(self, name):
        return self._call(BUS, BUS, "NameHasOwner", "s", name)[0]

    def point(self, x, y):
        self._xdotool("mousemove", x, y)

    def click(self, x, y):
        self._xdotool("mousemove", x + 1, y, "sleep", 0.3, "mousemove", x, y, "click", 1)

    def key(self, name):
        self._xdotool("key", name)

    def screenshot(self, path):
        self.run("import", "-silent", "-window", "root", path, DISPLAY=self._screen)

    def frame(self):
        """The screen in coarse greys, a row at a time, with its panel blank."""
        self.screenshot(path := self.folder / f"frame.{self.quickest_format}")
        grey = self.folder / "frame.gray"
        self.run("convert", path, "-sample", f"{100 / GRAIN}%", "-depth", 8, grey)
        greys, width = grey.read_bytes(), WIDTH // GRAIN
        return [
            b"" if y * GRAIN in range(*self.panel) else greys[y * width :][:width]
            for y in range(HEIGHT // GRAIN)
        ]

    def _xdotool(self, *arguments):
        self.run("xdotool", *arguments, DISPLAY=self._screen)

    def _start_display(self):
        super()._start_display()
        self._screen = self.env.pop("DISPLAY")

    def _start_bus(self):
        (services := self.runtime / "services").mkdir()
        for name in self.services:
            shutil.copy(f"/usr/share/dbus-1/services/{name}.service", services)
        for variable, more in (
            ("DBUS_SYSTEM_BUS_ADDRESS", ""),
            ("DBUS_SESSION_BUS_ADDRESS", f"<servicedir>{services}</servicedir>"),
        ):
            config = self.folder / f"{variable}.conf"
            text = BUS_CONFIG.format(address=self.env[variable])
            config.write_text(text.replace("</busconfig>", more + "</busconfig>"))
            command = ("dbus-daemon", f"--config-file={config}", "--nofork", "--print-address")
            assert self.start(*command, stdout=subprocess.PIPE).stdout.readline()
        self._await(self._connect(self.env["DBUS_SESSION_BUS_ADDRESS"]))

    def _share(self, **variables):
        """Also with what the bus starts."""
        self.env |= variables
        self._call(BUS, BUS, "UpdateActivationEnvironment", "a{ss}", variables)

    def _wait_for(self, condition, program):
        return until(condition, lambda: f"{program} start:\n{self._log(program)}", STARTING)

    def _serve(self, program, *arguments, **env):
        self.server = self.start(program, *arguments, env=env)
        self._wait_for(lambda: self._traffic.server, Path(program).name)
        self._call(SERVER, SERVER, "GetServerInformation")

    def _environment(self):
        return super()._environment() | {"HOME": str(self.home)}

    def _stop_bus(self):
        self._await(self._disconnect())
        self._end_all()

    def _end_all(self):
        while self._groups:
            with self._groups.pop() as process, contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


class Gnome(Real):
    """GNOME Shell on Wayland. Its unsafe mode lets the tests look inside; the product never may."""

    variables = (
        ("XDG_CURRENT_DESKTOP", "GNOME"),
        ("XDG_SESSION_TYPE", "wayland"),
        ("WAYLAND_DISPLAY", "wayland-0"),
    )
    services = ("ca.desrt.dconf", "org.gnome.Terminal", "org.gnome.Shell.Notifications")
    panel = (0, 32)
    quickest_format = "png"

    def start_server(self):
        self.run("gsettings", "set", "org.gnome.desktop.interface", "enable-animations", "false")
        self.run("gsettings", "set", "org.gnome.desktop.session", "idle-delay", 0)
        self.run("gsettings", "set", "org.gnome.shell", "welcome-dialog-last-shown-version", "999")
        # Mutter refuses this folder if it has to make it itself, as on a machine that had no X.
        if not (sockets := Path("/tmp/.X11-unix")).exists():
            sockets.mkdir()
            sockets.chmod(0o1777)
        options = ("--wayland", "--headless", "--unsafe-mode", "--virtual-monitor")
        self.server = self.start(
            "gnome-shell", *options, f"{WIDTH}x{HEIGHT}", env={"WAYLAND_DISPLAY": None}
        )
        self._wait_for(self._has_started, "gnome-shell")
        self.js("""
            const seat = imports.gi.Clutter.get_default_backend().get_default_seat();
            globalThis.now = imports.gi.GLib.get_monotonic_time;
            globalThis.mouse = seat.create_virtual_device(0);
            globalThis.keys = seat.create_virtual_device(1);
            Main.overview.hide();
            Main.messageTray.getSources().forEach(source => source.destroy());
        """)
        self.point(WIDTH // 2, HEIGHT - 100)
        # It owns the notifications' name, and passes calls on to the Shell.
        self._call(BUS, BUS, "StartServiceByName", "su", "org.gnome.Shell.Notifications", 0)
        self._wait_for(lambda: self._traffic.server, "dbus-daemon")
        getenv = "imports.gi.GLib.getenv('{}')".format
        self._share(**{name: self.js(getenv(name)) for name in ("DISPLAY", "XAUTHORITY")})

    def js(self, script):
        """Runs JavaScript in the Shell, and returns its value."""
        worked, value = self._call("org.gnome.Shell", "org.gnome.Shell", "Eval", "s", script)
        assert worked, value
        return json.loads(value or "null")

    def turn_on_do_not_disturb(self, on):
        key = ("org.gnome.desktop.notifications", "show-banners")
        self.run("gsettings", "set", *key, str(not on).lower())

    def focused(self):
        """The title of the window that has the focus."""
        return self.js("global.display.focus_window?.title")

    def point(self, x, y):
        self.js(f"mouse.notify_absolute_motion(now(), {x}, {y})")
        until(lambda: self.js("global.get_pointer()")[:2] == [x, y], "the pointer move")

    def click(self, x, y):
        self.point(x + 1, y)
        self.point(x, y)
        self.js("[1, 0].forEach(state => mouse.notify_button(now(), 1, state))")

    def key(self, name):
        key = f"imports.gi.Clutter.KEY_{name}"
        self.js(f"[1, 0].forEach(state => keys.notify_keyval(now(), {key}, state))")

    def screenshot(self, path):
        name = "org.gnome.Shell.Screenshot"
        assert self._call(name, name, "Screenshot", "bbs", False, False, str(path))[0]

    def _start_display(self):
        """It has no screen but its own."""

    def _has_started(self):
        with contextlib.suppress(AssertionError, TimeoutError):
            return self.js("Main.layoutManager._startingUp") is False
        return False


class Plasma(Real):
    """Plasma on Wayland, with KWin in a window of an X server that xdotool can drive."""

    variables = (
        ("XDG_CURRENT_DESKTOP", "KDE"),
        ("XDG_SESSION_TYPE", "wayland"),
        ("KDE_FULL_SESSION", "true"),
        ("KDE_SESSION_VERSION", "5"),
        ("WAYLAND_DISPLAY", "wayland-0"),
        ("QT_QUICK_BACKEND", "software"),
    )
    services = ("org.kde.ActivityManager", "org.kde.kglobalaccel")
    panel = (HEIGHT - 46, HEIGHT)
    terminal = "konsole"
    sends_token = True

    def start_server(self):
        self._call(BUS, BUS, "UpdateActivationEnvironment", "a{ss}", {"QT_QPA_PLATFORM": "wayland"})
        # A copy lacks the file capability, which a container may refuse.
        kwin, display = shutil.copy(shutil.which("kwin_wayland"), self.runtime), self.runtime / "x"
        self.start(
            *(kwin, "--x11-display", self._screen, "--width", WIDTH, "--height", HEIGHT),
            *("--socket", "wayland-0", "--xwayland", f"sh -c 'printenv DISPLAY >{display}'"),
            env={
                "WAYLAND_DISPLAY": None,
                "KWIN_COMPOSE": "Q",
                "QT_LOGGING_RULES": "js.debug=true;kwin_scripting.debug=true",
                "QT_FORCE_STDERR_LOGGING": 1,
            },
        )
        found = self._wait_for(lambda: display.exists() and display.read_text(), "kwin_wayland")
        self._share(DISPLAY=found.strip())
        self._serve("plasmashell", QT_QPA_PLATFORM="wayland")
        self._wait_for(lambda: self.js("workspace.clientList().some(c => c.dock)"), "plasmashell")

    def js(self, expression):
        """Evaluates JavaScript in KWin, and returns its value."""
        name = f"test{os.urandom(6).hex()}"
        script = self.runtime / f"{name}.js"
        script.write_text(f"print('{name}' + JSON.stringify([{expression}]) + '{name}')")
        scripting = ("org.kde.KWin", "/Scripting")
        self.call(*scripting, "org.kde.kwin.Scripting.loadScript", "ss", str(script), name)
        self.call(*scripting, "org.kde.kwin.Scripting.start")
        printed = until(
            lambda: self._log("kwin_wayland").split(name)[1:-1], lambda: self._log("kwin_wayland")
        )
        self.call(*scripting, "org.kde.kwin.Scripting.unloadScript", "s", name)
        return json.loads(printed[0])[0]

    def turn_on_do_not_disturb(self, on):
        """By the shortcut for the switch in its notifications' applet."""
        component = ("org.kde.kglobalaccel", "/component/plasmashell")
        invoke = "org.kde.kglobalaccel.Component.invokeShortcut"
        self.call(*component, invoke, "s", "toggle do not disturb")
        inhibited = (SERVER, "org.freedesktop.DBus.Properties", "Get", "ss", SERVER, "Inhibited")
        until(lambda: self._call(*inhibited)[0].value is on, "the switch move")

    def focused(self):
        """The title of the window that has the focus."""
        return self.js("workspace.activeClient && workspace.activeClient.caption")


class Sway(Real):
    """sway in a window of an X server, since a headless one has no pointer."""

    variables = (("XDG_CURRENT_DESKTOP", "sway"), ("XDG_SESSION_TYPE", "wayland"))
    services = ("ca.desrt.dconf",)
    terminal = "foot"
    program = ""

    def start_server(self):
        own = Path(tempfile.mkdtemp(dir=self.runtime))
        (own / "config").write_text(f"xwayland disable\noutput * resolution {WIDTH}x{HEIGHT}\n")
        user = {}
        if os.geteuid() == 0:  # sway will not run as root.
            self.runtime.chmod(0o711)
            shutil.chown(own, "nobody")
            user = {"user": "nobody", "group": "nogroup"}
        env = {"XDG_RUNTIME_DIR": own, "DISPLAY": self._screen, "WLR_RENDERER": "pixman"}
        self.start("sway", "--config", own / "config", env=env, cwd=own, **user)
        for name, pattern in (("SWAYSOCK", "sway-ipc*"), ("WAYLAND_DISPLAY", "wayland-?")):
            self.env[name] = str(self._wait_for(lambda p=pattern: [*own.glob(p)], "sway")[0])
        self.run("swaymsg", "-t", "get_version")
        self._serve(self.program)


class Mako(Sway):
    program = "mako"
    sends_token = True

    def turn_on_do_not_disturb(self, on):
        modes = ["default", "do-not-disturb"] if on else ["default"]
        self.call(SERVER, "/fr/emersion/Mako", "fr.emersion.Mako.SetModes", "as", modes)


class Swaync(Sway):
    program = "swaync"

    def turn_on_do_not_disturb(self, on):
        self._call("org.erikreider.swaync.cc", "org.erikreider.swaync.cc", "SetDnd", "b", on)


class Xfce(Real):
    """Xfce's notification server, under openbox."""

    variables = (("XDG_CURRENT_DESKTOP", "XFCE"),)
    services = ("org.xfce.Xfconf",)

    def start_server(self):
        self._share(DISPLAY=self._screen)
        self.start("openbox")
        self._wait_for(lambda: self.run("wmctrl", "-m", check=False), "openbox")
        self._serve(*glob.glob("/usr/lib/*/xfce4/notifyd/xfce4-notifyd"))

    def turn_on_do_not_disturb(self, on):
        key = ("--channel", "xfce4-notifyd", "--property", "/do-not-disturb")
        self.run("xfconf-query", *key, "--create", "--type", "bool", "--set", str(on).lower())


DESKTOPS = {"gnome": Gnome, "plasma": Plasma, "mako": Mako, "swaync": Swaync, "xfce": Xfce}
