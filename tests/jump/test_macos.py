"""The way back on a pretend Mac. Its scripts are answered here, and only a Mac can compile them."""

import json
import plistlib
import re
from dataclasses import dataclass

import pytest

from tests.jump.test_plans import HOSTILE, TTY, argvs, plan, workspaces
from yourturn.jump import automation, execute, planner
from yourturn.jump.plan import Target
from yourturn.jump.system import CachedSystem, ProcessInfo, System
from yourturn.jump.terminals.macos import CMUX, GHOSTTY, ITERM, SCRIPTS, TERMINAL
from yourturn.model import Ancestor
from yourturn.structs import replace
from yourturn.system import bundles, programs
from yourturn.system.bundles import Bundle
from yourturn.system.programs import Completed
from yourturn.terms import Client, Liveness

WEZTERM, CURSOR = Bundle("com.github.wez.wezterm", "WezTerm"), Bundle("com.todesktop.23", "Cursor")
BY_TTY = pytest.mark.parametrize("app", [TERMINAL, ITERM, GHOSTTY], ids=lambda app: app.name)
REFUSAL = "12:34: execution error: Keine Berechtigung zum Senden von Apple-Events. (-1743)\n"


@dataclass
class Tab:
    id: str
    tty: str
    folder: str = "/code/shop"
    title: str = "zsh"
    window: int = 1
    link: str = ""  # It brings this tab forward.
    tmux_pane: str = ""


class Mac:
    """Consent is asked for by an app's first Apple event, and the question dies with its sender."""

    def __init__(self, app, monkeypatch, **environ):
        self.app, self.front, self.knows_ttys, self.fault = app, "com.apple.Safari", True, None
        self.tabs = [Tab("A", "/dev/ttys001", "/code/blog"), Tab("B", TTY, title=HOSTILE)]
        self.selected, self.consent, self.answer, self.takes = self.tabs[0], None, True, 20
        self.questions, self.started, self.files = 0, [], {}
        self.tmux_flags = "attached"
        program = f"/Applications/{app.name}.app/Contents/MacOS/{app.name.lower()}"
        above = (Ancestor(5, "login", TTY), Ancestor(4, app.name.lower(), "", program))
        self.procs = {7: ProcessInfo(7, TTY, environ, above, ("claude",), "/code/shop")}
        monkeypatch.setattr(programs, "run", self.run)
        monkeypatch.setattr(automation, "_consents", {})
        monkeypatch.setattr(execute, "_FOCUS_TIMEOUT", 0)

    def system(self, kind=System):
        mac = self

        class OnMac(kind):
            platform, home = "darwin", "/Users/dev"

            def process_info(self, pid):
                return mac.procs.get(pid)

            def liveness(self, process):
                return Liveness.ALIVE

            def which(self, program):
                return None if program in ("code", "cursor") else program

            def exists(self, path):
                return True

            def socket(self, pid):
                return "/tmp/tmux-501/default"

            def read(self, path):
                return next((text for end, text in mac.files.items() if path.endswith(end)), "")

            def bundle(self, exe):
                return mac.app if ".app/" in exe else None

        return OnMac()

    def click(self):
        system = self.system()
        return execute.carry_out(
            plan(system), Target("local", "claude", "abc", "/code/shop"), system
        )

    def in_view(self):
        return planner.is_in_view(7, "/code/shop", self.system(CachedSystem))

    def run(self, argv, timeout, **_):
        self.started.append(argv[0])
        match list(argv):
            case ["osascript", "-e", script, verb, wanted]:
                assert script == SCRIPTS[self.app]
                return self._ask_consent(timeout) or self.fault or self._perform(verb, wanted)
            case [_, "-I", "-S", _, self.app.id]:
                return Completed(0, {None: "-1744\n", True: "0\n", False: "-1743\n"}[self.consent])
            case ["lsappinfo", *_]:
                return Completed(0, f'"CFBundleIdentifier"="{self.front}"')
            case ["open", "-b", self.app.id]:
                self.front = self.app.id
            case ["open", "-b", self.app.id, link]:
                self.front = self.app.id
                self.selected = next((t for t in self.tabs if t.link == link), self.selected)
            case ["tmux", "-S", _, "switch-client", *_]:
                pass
            case [_, "cli", _, "list", *_]:
                rows = [(n, tab.tty, tab.window, tab.title) for n, tab in enumerate(self.tabs)]
                keys = ("pane_id", "tty_name", "window_id", "title")
                return Completed(0, json.dumps([dict(zip(keys, row, strict=True)) for row in rows]))
            case [_, "cli", _, "list-clients", *_]:
                return Completed(
                    0, json.dumps([{"focused_pane_id": self.tabs.index(self.selected)}])
                )
            case [_, "cli", _, "activate-pane", _, number]:
                if self.tabs[int(number)].window == self.selected.window:
                    self.selected = self.tabs[int(number)]
            case ["tmux", "-u", "-S", "/tmp/tmux-501/default", *_]:
                client = f"client {TTY} %1 $0 8 0 {self.tmux_flags}"
                return Completed(0, f"pane /dev/ttys009 %1 $0 t\n{client}\n")
            case _:
                pytest.fail(f"a Mac has no {argv}")
        return Completed(0)

    def _ask_consent(self, timeout):
        if self.consent is None:
            self.questions += 1
            if timeout < self.takes:
                return Completed(None)
            self.consent = self.answer
        return None if self.consent else Completed(1, errors=REFUSAL)

    def _perform(self, verb, wanted):
        by_id = self.app in (GHOSTTY, CMUX)
        found = [
            tab for tab in self.tabs if wanted == (tab.id if by_id else tab.tty or tab.tmux_pane)
        ]
        if verb == "select" and not found:
            said = "9:9: execution error: yourturn: its terminal has closed (-2700)\n"
            return Completed(1, errors=said)
        if verb == "select":
            self.selected, self.front = found[0], self.app.id
            return Completed(0, "\n")
        rows = []
        for tab in self.tabs if by_id else found:
            focused = str(self.front == self.app.id and tab is self.selected).lower()
            tty = tab.tty if self.knows_ttys else ""
            rows.append(
                "\x1f".join((tab.id if by_id else wanted, tty, focused, tab.folder, tab.title))
            )
        return Completed(0, "\x1e".join(rows) + "\n")


@pytest.fixture
def app():
    return ITERM


@pytest.fixture
def mac(app, monkeypatch):
    return Mac(app, monkeypatch)


class TestTabs:
    @BY_TTY
    def test_a_process_whose_variables_are_hidden_is_reached_and_then_in_view(self, mac):
        arrival = mac.click()
        assert arrival.message == f"Reached its pane in {mac.app.name}."
        assert (mac.selected.tty, arrival.arrived, mac.in_view()) == (TTY, True, True)
        mac.selected = mac.tabs[0]
        assert not mac.in_view()

    def test_a_stale_variable_loses_to_the_ancestors(self, monkeypatch):
        mac = Mac(GHOSTTY, monkeypatch, __CFBundleIdentifier=TERMINAL.id)
        assert mac.click().message == "Reached its pane in Ghostty."

    def test_iterm2s_server_stands_for_the_app_that_it_has_outlived(self, mac):
        mac.procs[7] = replace(mac.procs[7], ancestors=(Ancestor(3, "iTermServer-3.6.1"),))
        assert mac.click().arrived

    def test_tmux_is_found_without_its_variable(self, mac):
        mac.procs[8] = replace(mac.procs[7], pid=8)
        mac.procs[7] = ProcessInfo(7, "/dev/ttys009", {}, (Ancestor(6, "tmux"),))
        assert [argv[0] for argv in argvs(plan(mac.system()))] == ["tmux", "osascript"]

    def test_the_tab_that_runs_tmux_in_control_mode_is_not_taken_for_its_pane(self, mac):
        mac.tmux_flags, mac.front = "attached,control-mode", mac.app.id
        mac.procs[8], mac.selected = replace(mac.procs[7], pid=8), mac.tabs[-1]
        mac.procs[7] = ProcessInfo(7, "/dev/ttys009", {}, (Ancestor(6, "tmux"),))
        assert [argv[0] for argv in argvs(plan(mac.system()))] == ["tmux", "open"]
        assert not mac.in_view()

    @BY_TTY
    def test_a_tab_that_has_closed_is_named(self, mac):
        system = mac.system()
        made = plan(system)
        mac.tabs.pop()
        arrival = execute.carry_out(made, None, system)
        assert arrival.message == "Could not go back: its terminal has closed."
        mac.tabs.append(Tab("C", "/dev/ttys002"))
        assert f"no tab of {mac.app.name} has {TTY}" in mac.click().message

    @pytest.mark.parametrize(
        ("fault", "said"),
        [
            (Completed(None), "iTerm2 did not answer in time"),
            (Completed(1, errors="syntax error: Expected class name. (-2741)"), "this version of"),
            (Completed(1, errors="AppleEvent handler failed. (-10000)"), "handler failed"),
        ],
    )
    def test_each_failure_has_its_own_message_and_leaves_the_card(self, mac, fault, said):
        mac.click()
        mac.fault = fault
        arrival = mac.click()
        assert (arrival.reached, arrival.arrived, said in arrival.message) == ("app", False, True)

    @pytest.mark.parametrize("app", [TERMINAL, ITERM])
    def test_a_window_is_guarded_named_by_its_id_and_restored(self, app):
        guarded = re.search(r"\btry\n(.*?)end try", SCRIPTS[app], re.DOTALL)[1]
        assert re.search(r"window id .* every tab of w", guarded, re.DOTALL)
        assert "set miniaturized of w to false" in SCRIPTS[app]

    @pytest.mark.parametrize("app", SCRIPTS, ids=lambda app: app.name)
    def test_each_block_of_a_script_is_closed_and_no_app_is_started(self, app):
        blocks = []
        for line in map(str.strip, SCRIPTS[app].splitlines()):
            if line.startswith("end "):
                assert blocks.pop() == line.removeprefix("end ")
            elif opened := re.match(r"(?:on )?(run|tell|repeat|try|if(?= .* then$))\b", line):
                blocks.append(opened[1])
        assert blocks == []
        assert SCRIPTS[app].index("is running") < SCRIPTS[app].index("tell ")


@pytest.mark.parametrize("app", [GHOSTTY])
class TestGhosttyWithoutTtys:
    def test_the_one_tab_in_its_folder_is_tried_and_not_claimed(self, mac):
        mac.knows_ttys = False
        assert plan(mac.system()).label == "Try likely pane"
        arrival = mac.click()
        assert (mac.selected.id, arrival.arrived, mac.in_view()) == ("B", False, False)
        assert "only by its folder; upgrade to 1.4" in arrival.message

    def test_its_only_tab_is_exact(self, mac):
        mac.knows_ttys, mac.tabs = False, mac.tabs[1:]
        assert (mac.click().arrived, mac.in_view()) == (True, True)

    def test_of_two_in_one_folder_neither_is_chosen(self, mac):
        mac.knows_ttys, mac.tabs[0].folder = False, "/code/shop"
        arrival = mac.click()
        assert (arrival.reached, arrival.arrived, mac.selected.id) == ("app", False, "A")
        assert "2 of its tabs are in that folder" in arrival.message


@pytest.mark.parametrize("app", [WEZTERM])
@pytest.mark.parametrize(("window", "arrived"), [(1, True), (2, False)])
def test_wezterm_is_raised_and_is_exact_if_it_has_one_window(mac, window, arrived):
    mac.tabs[1].window = window
    assert (mac.click().arrived, mac.in_view(), mac.front) == (arrived, arrived, WEZTERM.id)


class TestConsent:
    def test_nothing_in_the_background_asks_for_it(self, mac):
        assert plan(mac.system(CachedSystem)).label == "Go to pane"
        assert [mac.in_view() for _ in range(3)] == [False] * 3
        assert (mac.questions, len(mac.started)) == (0, 1)

    def test_what_was_given_to_an_earlier_monitor_is_used(self, mac):
        mac.consent, mac.front, mac.selected = True, ITERM.id, mac.tabs[1]
        assert mac.in_view()

    def test_a_click_asks_and_leaves_time_to_answer(self, mac):
        mac.takes = 90
        assert (mac.click().arrived, mac.questions) == (True, 1)

    def test_a_refusal_is_named_in_any_language_and_can_be_undone(self, mac):
        mac.answer = False
        arrival = mac.click()
        assert (arrival.reached, arrival.arrived) == ("app", False)
        assert "Privacy & Security > Automation" in arrival.message
        assert plan(mac.system(CachedSystem)).label == "Show app"
        mac.consent = True
        assert mac.click().arrived

    def test_an_unanswered_question_is_named_and_not_repeated(self, mac):
        mac.takes = 1000
        arrival = mac.click()
        assert (arrival.arrived, mac.questions) == (False, 1)
        assert "was not answered" in arrival.message


@pytest.mark.parametrize("app", [CURSOR])
@pytest.mark.parametrize("client", [Client.TERMINAL, Client.EDITOR])
def test_an_editor_has_its_own_name_and_needs_no_command_on_the_path(mac, client):
    facts = {"nameLong": "Cursor", "applicationName": "cursor", "urlProtocol": "cursor"}
    product = json.dumps(facts | {"nameShort": "Cursor"})
    mac.files = workspaces("/code") | {"Resources/app/product.json": product}
    launcher = "/Applications/Cursor.app/Contents/Resources/app/bin/cursor"
    assert argvs(plan(mac.system(), client=client))[0] == (launcher, "/code")


@pytest.mark.parametrize(
    ("terminal", "name"), [((), "Terminal"), (("ghostty",), "Ghostty"), (("iTerm2",), "iTerm")]
)
def test_a_resume_opens_in_the_app_that_the_settings_name(mac, terminal, name):
    made = plan(mac.system(), terminal=terminal, liveness=Liveness.ENDED, process=None)
    assert [(step.action, step.argv) for step in made.steps] == [("script", ("open", "-a", name))]


def test_a_start_time_alone_never_resumes_an_agent_whose_pid_still_runs_it(mac):
    made = plan(mac.system(), liveness=Liveness.ENDED)
    assert (made.steps, made.command) == ((), "cd /code/shop && claude --resume abc")
    mac.procs[7] = replace(mac.procs[7], argv=("vim",))
    assert plan(mac.system(), liveness=Liveness.ENDED).precision == "resume"


@pytest.mark.parametrize(
    ("app", "inside", "name"),
    [
        ("Cursor.app", "Frameworks/Cursor Helper.app/Contents/MacOS/Cursor Helper", "Cursor"),
        ("Ghostty.app", "MacOS/ghostty", "Ghostty"),
        ("Xcode.app", "Developer/Python.app/Contents/MacOS/Python", None),
        ("Python.framework/Resources/Python.app", "MacOS/Python", None),
    ],
)
@pytest.mark.parametrize("form", [plistlib.FMT_XML, plistlib.FMT_BINARY])
def test_a_program_belongs_to_the_outermost_app_around_it(tmp_path, app, inside, name, form):
    (contents := tmp_path / app / "Contents").mkdir(parents=True)
    facts = plistlib.dumps({"CFBundleIdentifier": "com.example.23"}, fmt=form)
    (contents / "Info.plist").write_bytes(facts)
    exe = (contents / inside).as_posix()
    assert bundles.of(exe) == (name and ("com.example.23", name))
    (contents / "Info.plist").write_bytes(facts[:-30])
    assert bundles.of(exe) is None
