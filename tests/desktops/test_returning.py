"""A buried terminal's exact tab, on real GNOME and Plasma, and in real screen and Zellij."""

import contextlib
import json
import os
import shlex
import time
from pathlib import Path

import psutil
import pytest

from tests.e2e.test_returning import agent_in_pane, listed, shown_pane, split
from tests.island.screen import Screen
from tests.support.running import COMMAND, Running, paths, yourturn
from tests.support.waiting import until
from yourturn.island.layout import PILL_HEIGHT

HOSTILE = "\"); workspace.x('$(y)` \\"
PLASMAS_CARD = 1100, 670
ZELLIJ = Path(__file__).parents[2] / ".agents" / "zellij" / "bin" / "zellij"
# What the Window Calls extension offers. Debian has no package of it.
WINDOW_CALLS = """
    const all = () => global.get_window_actors().map(actor => actor.meta_window);
    globalThis.windowCalls = imports.gi.Gio.DBusExportedObject.wrapJSObject(
        `<node><interface name="org.gnome.Shell.Extensions.Windows">
            <method name="List"><arg type="s" direction="out"/></method>
            <method name="Activate"><arg type="u" direction="in"/></method>
        </interface></node>`,
        {
            List: () => JSON.stringify(all().map(w => ({
                id: w.get_id(), pid: w.get_pid(), focus: w.has_focus(), title: w.get_title(),
                window_type: w.get_window_type(),
            }))),
            Activate(id) {
                const found = all().find(w => w.get_id() == id);
                found.get_workspace().activate_with_focus(found, 0);
            },
        });
    windowCalls.export(imports.gi.Gio.DBus.session, '/org/gnome/Shell/Extensions/Windows');
"""
# As the Shell makes one for a click on a notification, from version 46.
TOKEN = """
    global.create_app_launch_context(global.display.get_current_time_roundtrip(), -1)
        .get_startup_notify_id(imports.gi.Gio.DesktopAppInfo.new('org.gnome.Terminal.desktop'), [])
"""


def on(name):
    return pytest.mark.parametrize("desktop", [name], indirect=True)


class Tab:
    """A script that names its terminal, notes its pid, and becomes `command`."""

    def __init__(self, folder, title, *command):
        self.title, self.script = title, folder / f"tab{len([*folder.glob('tab*.sh')])}.sh"
        name = shlex.quote(title)
        self.script.write_text(
            "#!/bin/sh\n"
            f"printf '\\033]0;%s\\007\\033]30;%s\\007This is %s.\\n' {name} {name} {name}\n"
            f'echo $$ >"$0.pid"\nexec {shlex.join(command or ["cat"])}\n'
        )
        self.script.chmod(0o755)

    @property
    def pid(self):
        note = Path(f"{self.script}.pid")
        return int(until(lambda: note.exists() and note.read_text(), self.title, 90))

    def variable(self, name):
        return until(lambda: psutil.Process(self.pid).environ().get(name), name)


@pytest.fixture
def tab(tmp_path):
    return lambda *words: Tab(tmp_path, *words)


@pytest.fixture
def go(home, desktop):
    def go(agent, *arguments, **env):
        result = yourturn(home, "open", agent.id, "--json", *arguments, **desktop.env | env)
        return json.loads(result.stdout)

    return go


@pytest.fixture
def monitor(home, desktop, stack):
    return stack.enter_context(Running(home, **desktop.env))


@pytest.fixture
def waiting(home, claude, monitor):
    def waiting(pid):
        agent = agent_in_pane(claude(f"shop{pid}"), pid)
        agent.ask_approval()
        until(lambda: any(monitor.named(e, session=agent.id) for e in ("delivered", "folded")))
        listed(home, agent)
        return agent

    return waiting


def has_focus(desktop, title):
    until(
        lambda: title in (desktop.focused() or ""), lambda: f"{title}, not {desktop.focused()}", 90
    )


def bury(desktop):
    desktop.start("xterm", "-T", "cover", "-geometry", "200x52+0+0", "-e", "cat")
    until(lambda: desktop.run("wmctrl", "-l", check=False).count("cover"), "xterm")
    until(lambda: desktop.run("wmctrl", "-a", "cover") or desktop.focused() == "cover", "xterm")
    desktop.key("Shift_L")  # The person is at work there.


def is_acknowledged(monitor, agent):
    return monitor.wait_for("withdrawn", session=agent.id)["reason"] == "acknowledged"


def in_tmux(home, tmux, tab):
    """A tab with tmux in it, and the id and the pid of a pane that it does not show."""
    first = tmux.open(["cat"], home)
    return tab("tmux", "tmux", "-S", tmux.socket, "attach"), *split(tmux, first.pane)


@on("plasma")
def test_konsoles_tab_under_kwin(home, desktop, tmux, tab, monitor, waiting, go, photograph):
    wanted, other, far = tab(HOSTILE), tab("other"), tab("far")
    multiplexed, pane, pane_pid = in_tmux(home, tmux, tab)
    tabs = [wanted, multiplexed, other]
    (listing := home / "tabs").write_text("".join(f"command: {t.script}\n" for t in tabs))
    desktop.start("konsole", "--tabs-from-file", listing, env={"QT_QPA_PLATFORM": "wayland"})
    service = other.variable("KONSOLE_DBUS_SERVICE")
    until(lambda: shown_pane(tmux) and desktop.focused())
    bury(desktop)
    agent = waiting(wanted.pid)
    photograph("buried")
    until(lambda: [card for card in desktop.notifications() if "default" in card.actions])
    until(lambda: desktop.click(*PLASMAS_CARD) or desktop.focused() != "cover", "a click land")
    until(lambda: "Reached its pane in Konsole." in monitor.stderr, lambda: monitor.stderr)
    has_focus(desktop, HOSTILE)
    assert is_acknowledged(monitor, agent)
    until(lambda: not desktop.js("workspace.clientList().some(c => c.notification)"), "the card go")
    photograph("reached")

    desktop.js("workspace.activeClient.minimized = true")
    agent = waiting(pane_pid)
    assert go(agent)["message"] == "Reached its pane in tmux."
    has_focus(desktop, "tmux")
    assert shown_pane(tmux) == pane
    assert is_acknowledged(monitor, agent)
    photograph("tmux")

    # A second window of the same process is told from the first by its title.
    arguments = ["konsole", "-e", str(far.script)]
    method = "org.kde.KDBusService.CommandLine"
    desktop.call(service, "/org/kde/konsole", method, "assa{sv}", arguments, str(home), {})
    assert far.variable("KONSOLE_DBUS_SERVICE") == service
    has_focus(desktop, "far")
    assert go(waiting(other.pid))["message"] == "Reached its pane in Konsole."
    has_focus(desktop, "other")


@on("plasma")
def test_any_window_under_kwin_also_on_another_desktop(desktop, tab, waiting, go, photograph):
    native, old = tab("native"), tab("old")
    remote = ("-o", "allow_remote_control=yes", f"--listen-on=unix:{desktop.runtime}/kitty")
    desktop.start("xterm", "-e", old.script)
    has_focus(desktop, "old")
    desktop.start("kitty", "--config=NONE", *remote, native.script)
    has_focus(desktop, "native")
    create = "org.kde.KWin.VirtualDesktopManager.createDesktop"
    desktop.call("org.kde.KWin", "/VirtualDesktopManager", create, "us", 1, "second")
    for each, reached in ((old, "window in xterm"), (native, "pane in kitty")):
        assert desktop.js("(workspace.currentDesktop = 2, workspace.currentDesktop)") == 2
        assert go(waiting(each.pid))["message"] == f"Reached its {reached}."
        assert (desktop.focused(), desktop.js("workspace.currentDesktop")) == (each.title, 1)
    photograph("reached")


@pytest.mark.parametrize("desktop", ["gnome", "plasma"], indirect=True)
def test_a_click_on_the_island_raises_a_buried_window(
    home, desktop, tab, claude, configure, stack, photograph
):
    if desktop.env["XDG_CURRENT_DESKTOP"] == "GNOME":
        desktop.js(WINDOW_CALLS)
    configure(surface="auto")
    wanted = tab("wanted")
    desktop.start("kitty", "--config=NONE", wanted.script)
    has_focus(desktop, "wanted")
    bury(desktop)
    monitor = stack.enter_context(Running(home, **desktop.env))
    agent_in_pane(agent := claude(), wanted.pid).ask_approval()
    island = Screen(desktop.env)
    place = until(lambda: (found := island.window()) and found.height > 100 and found, "a card", 90)

    def takes_a_click():
        """It ignores one on a card that has only just come. One too many would hit the cover."""
        desktop.click(place.centre[0], place.y + 70)
        with contextlib.suppress(AssertionError):
            return until(lambda: "Asked: Open" in paths(home).log.read_text(), timeout=2)

    until(takes_a_click, "the island take a click")
    has_focus(desktop, "wanted")
    assert is_acknowledged(monitor, agent)
    until(lambda: island.window().height == PILL_HEIGHT, "the card fold")
    assert desktop.sent == []
    photograph("reached")


@on("plasma")
def test_what_is_in_view_in_konsole(home, desktop, tab, monitor, claude, go):
    began, here, beside = time.monotonic(), tab("here"), tab("beside")
    doctor = tab("doctor", "sh", "-c", f"{shlex.join(COMMAND)} doctor >{home}/said; cat")
    tabs = [doctor, beside, here]
    (listing := home / "tabs").write_text("".join(f"command: {t.script}\n" for t in tabs))
    desktop.start("konsole", "--tabs-from-file", listing, env={"QT_QPA_PLATFORM": "wayland"})
    seen, hidden = (
        agent_in_pane(claude("here"), here.pid),
        agent_in_pane(claude("beside"), beside.pid),
    )
    listed(home, seen, need=False)
    assert go(seen)["reached"] == "pane"
    # Only a watch that has lasted 30 s can say that there was input in them.
    until(lambda: desktop.key("Shift_L") or time.monotonic() > began + 32, timeout=60)
    seen.ask_approval()
    hidden.ask_approval()
    assert monitor.wait_for("held", session=seen.id)["reason"] == "in_view"
    monitor.wait_for("delivered", session=hidden.id)
    assert monitor.named("delivered", session=seen.id) == []
    until(lambda: monitor.named("delivered", session=seen.id), "the person leave", 60)
    said = " ".join((home / "said").read_text().split())
    assert "reached to its pane (Konsole in konsole)." in said
    assert "Idle time can be read" in said


@on("gnome")
def test_gnome_terminals_tab(home, desktop, tmux, tab, monitor, waiting, go, photograph):
    settings = "org.gnome.Terminal.Legacy.Settings"
    desktop.run("gsettings", "set", settings, "shell-integration-enabled", "true")
    wanted, other, far = tab(HOSTILE), tab("other"), tab("far")
    multiplexed, pane, pane_pid = in_tmux(home, tmux, tab)
    desktop.run("gnome-terminal", "--", wanted.script)
    beside = {n: wanted.variable(n) for n in ("GNOME_TERMINAL_SCREEN", "GNOME_TERMINAL_SERVICE")}
    for each in (multiplexed, other):
        desktop.run("gnome-terminal", "--tab", "--active", "--", each.script, **beside)
    desktop.run("gnome-terminal", "--window", "--", far.script)
    until(lambda: far.pid and other.pid and shown_pane(tmux))
    bury(desktop)
    agent = waiting(wanted.pid)
    photograph("buried")

    # With neither a token nor the extension, the window stays where it is, and so does the card.
    message = go(agent)["message"]
    assert "may stay buried; GNOME would raise it with the Window Calls extension" in message
    assert desktop.focused() == "cover"
    assert monitor.named("withdrawn") == []

    assert "buried" not in go(agent, XDG_ACTIVATION_TOKEN=desktop.js(TOKEN))["message"]
    has_focus(desktop, HOSTILE)
    assert is_acknowledged(monitor, agent)
    photograph("token")

    desktop.run("wmctrl", "-a", "cover")
    has_focus(desktop, "cover")
    agent = waiting(pane_pid)
    go(agent, XDG_ACTIVATION_TOKEN=desktop.js(TOKEN))
    has_focus(desktop, "tmux")
    assert shown_pane(tmux) == pane
    assert is_acknowledged(monitor, agent)
    photograph("tmux")

    desktop.js(WINDOW_CALLS)
    for each in (far, other):
        desktop.run("wmctrl", "-a", "cover")
        has_focus(desktop, "cover")
        desktop.key("Shift_L")
        agent = waiting(each.pid)
        assert go(agent)["message"] == "Reached its pane in GNOME Terminal."
        assert desktop.focused() == each.title
        assert is_acknowledged(monitor, agent)
    photograph("extension")

    agent.approve()
    desktop.key("Shift_L")
    agent.ask_approval()
    assert monitor.wait_for("held", session=agent.id)["reason"] == "in_view"


@on("gnome")
def test_an_xwayland_window_on_gnome_needs_no_extension(desktop, tab, monitor, waiting, go):
    old, native = tab("old"), tab("native")
    desktop.start("xterm", "-e", old.script)
    has_focus(desktop, "old")
    desktop.run("gnome-terminal", "--", native.script)
    has_focus(desktop, "native")
    desktop.key("Shift_L")
    agent = waiting(old.pid)  # X11's last word on the focus must not hold it back.
    assert go(agent)["message"] == "Reached its window in xterm."
    assert desktop.focused() == "old"
    assert is_acknowledged(monitor, agent)
    agent.approve()
    desktop.key("Shift_L")
    agent.ask_approval()
    assert monitor.wait_for("held", session=agent.id)["reason"] == "in_view"


@on("gnome")
def test_a_resume_from_a_tab_that_has_closed_opens_a_terminal(home, desktop, tab, claude, go):
    first, resumed = tab("first"), tab("resumed")
    desktop.run("gnome-terminal", "--", first.script)
    (programs := home / "bin").mkdir()
    (programs / "claude").write_text(f"#!/bin/sh\nexec {resumed.script}\n")
    (programs / "claude").chmod(0o755)
    agent = claude()
    Path(agent.project).mkdir(parents=True)
    agent.prompt()
    agent.exit()
    result = go(
        agent,
        PATH=f"{programs}:{os.environ['PATH']}",
        GNOME_TERMINAL_SERVICE=first.variable("GNOME_TERMINAL_SERVICE"),
        GNOME_TERMINAL_SCREEN="/org/gnome/Terminal/screen/closed",
    )
    assert (result["steps"][0]["argv"][0], result["reached"]) == ("gnome-terminal", "resume")
    assert resumed.pid


@on("xfce")
class TestMultiplexers:
    """In xterm, under openbox."""

    @pytest.fixture(autouse=True)
    def _with_focus(self, desktop, configure):
        configure("[open]\nterminal = 'xterm'")
        title = ("xdotool", "getactivewindow", "getwindowname")
        desktop.focused = lambda: desktop.run(*title, check=False)

    def is_held(self, desktop, monitor, agent):
        agent.approve()
        desktop.key("Shift_L")
        agent.ask_approval()
        return monitor.wait_for("held", session=agent.id)["reason"] == "in_view"

    def test_screen(self, home, desktop, tab, monitor, waiting, go, photograph, stack):
        (sockets := desktop.runtime / "screen").mkdir(0o700)
        wanted, other = tab("wanted"), tab("other")

        def screen(*command, check=True):
            return desktop.run(
                "screen", "-S", "work", *command, check=check, SCREENDIR=str(sockets)
            )

        stack.callback(screen, "-X", "quit", check=False)
        terminal = desktop.start(
            "xterm", "-e", "screen", "-S", "work", wanted.script, env={"SCREENDIR": sockets}
        )
        assert wanted.pid
        screen("-X", "screen", other.script)
        assert other.pid
        bury(desktop)
        agent = waiting(wanted.pid)
        assert go(agent)["message"] == "Reached its pane in screen."
        assert screen("-Q", "@number").startswith("0 ")
        assert desktop.run("xdotool", "getactivewindow", "getwindowpid") == str(terminal.pid)
        assert is_acknowledged(monitor, agent)
        photograph("reached")
        assert self.is_held(desktop, monitor, agent)

        screen("-d")
        terminal.wait()
        result = go(waiting(other.pid))
        assert (result["label"], result["reached"]) == ("Attach in new terminal", "pane")
        assert screen("-Q", "@number").startswith("1 ")

        last = tab("last")
        screen("-X", "screen", last.script)
        assert last.pid
        screen("-p", 0, "-X", "kill")
        screen("-X", "select", 1)
        assert go(waiting(last.pid))["message"] == "Reached its pane in screen."
        screen("-X", "collapse")  # The number that `other` began with is now that of `last`.
        assert "WINDOW may be stale" in go(waiting(other.pid))["message"]

    def test_zellij(self, home, desktop, tab, monitor, waiting, go, photograph, stack):
        (config := home / ".config" / "zellij" / "config.kdl").parent.mkdir(parents=True)
        config.write_text("show_startup_tips false\nshow_release_notes false\n")

        def act(*command):
            return desktop.run(ZELLIJ, "-s", "work", "action", *command, check=False)

        # Its terminal must not be taken for that of the session beside it.
        terminals = {}
        for name in ("idle", "work"):
            stack.callback(desktop.run, ZELLIJ, "kill-session", name, check=False)
            terminals[name] = desktop.start("xterm", "-e", ZELLIJ, "-s", name)
            shown = (ZELLIJ, "-s", name, "action", "list-clients")
            until(lambda s=shown: "terminal_" in desktop.run(*s, check=False), name, 90)
        wanted, beside, other = tab("wanted"), tab("beside"), tab("other")
        for each in (wanted, beside, other):
            if each is other:
                act("new-tab")
                until(lambda: "terminal_3" in act("list-clients"))
            act("new-pane", "--", each.script)
            assert each.pid
        bury(desktop)
        agent = waiting(wanted.pid)
        assert go(agent)["message"] == "Reached its pane in Zellij."
        assert f"terminal_{wanted.variable('ZELLIJ_PANE_ID')} " in act("list-clients")
        active = desktop.run("xdotool", "getactivewindow", "getwindowpid")
        assert active == str(terminals["work"].pid)
        until(lambda: "wanted" in desktop.focused(), "Zellij draw the pane", 90)
        assert is_acknowledged(monitor, agent)
        assert self.is_held(desktop, monitor, agent)
        photograph("reached")

        terminals["work"].kill()
        until(lambda: "terminal_" not in act("list-clients"))
        result = go(waiting(other.pid))
        assert (result["label"], result["reached"]) == ("Attach in new terminal", "pane")
        assert f"terminal_{other.variable('ZELLIJ_PANE_ID')} " in act("list-clients")
