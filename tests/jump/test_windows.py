"""The way back on a pretend Windows: our own helper runs against its user32 and kernel32."""

import contextlib
import io
import json
import re
from dataclasses import dataclass

import pytest

from tests.jump.test_plans import HOSTILE, FakeSystem, argvs, plan, workspaces
from yourturn.jump import execute, planner, steps, win32
from yourturn.jump.plan import Target
from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals.windows import SELECT_TAB
from yourturn.model import Ancestor
from yourturn.providers.program import is_called
from yourturn.structs import replace
from yourturn.system import programs
from yourturn.system.programs import Completed
from yourturn.terms import Client, Liveness

BROWSER, TERMINAL, OURS, OTHER = 10, 20, 21, 22
NPM = r"C:\Users\dev\AppData\Roaming\npm\node_modules"


@dataclass
class Window:
    kind: str
    pid: int
    title: str = ""
    owner: int = 0
    console_title: str | None = None
    minimised: bool = False


class Windows(FakeSystem):
    """It refuses the foreground to a process that had no part in the last input."""

    ask = System.ask

    def __init__(self, monkeypatch):
        super().__init__("win32", ProcessInfo(7, argv=("claude",)))
        self.windows = {
            BROWSER: Window("Chrome_WidgetWin_1", 2, "News"),
            TERMINAL: Window("CASCADIA_HOSTING_WINDOW_CLASS", 3, "pwsh", minimised=True),
            OURS: Window("PseudoConsoleWindow", 7, "", TERMINAL, f"✳ {HOSTILE}"),
            OTHER: Window("PseudoConsoleWindow", 8, "", TERMINAL, "pwsh"),
        }
        self.tabs, self.foreground, self.attached = [OURS, OTHER], BROWSER, None
        self.grants, self.has_right, self.is_slow = {"input", "thread"}, False, False
        monkeypatch.setattr(programs, "run", self.start)
        monkeypatch.setattr(execute, "_FOCUS_TIMEOUT", 0)
        handle = self._by_handle
        calls = {
            "FindWindowExW": self._next,
            "GetForegroundWindow": lambda: self.foreground,
            "SetForegroundWindow": self._set_foreground,
            "IsWindow": lambda at: at.value in self.windows,
            "IsWindowVisible": handle(lambda window: not window.owner),
            "IsIconic": handle(lambda window: window.minimised),
            "ShowWindow": handle(lambda window, how: setattr(window, "minimised", how != 9)),
            "GetAncestor": lambda at, _: self.windows[at.value].owner or at.value,
            "GetWindowTextW": handle(lambda window, to, _: setattr(to, "value", window.title)),
            "GetClassNameW": handle(lambda window, to, _: setattr(to, "value", window.kind)),
            "GetWindowThreadProcessId": handle(lambda window, to: to.__setitem__(0, window.pid)),
            "mouse_event": lambda *_: setattr(self, "has_right", "input" in self.grants),
            "AttachThreadInput": lambda _, __, on: self._share_input(on),
            "GetCurrentThreadId": lambda: 1,
            "FreeConsole": lambda: setattr(self, "attached", None),
            "AttachConsole": self._attach,
            "GetConsoleWindow": lambda: self.attached,
            "GetConsoleTitleW": self._console_title,
        }
        vars(self).update(calls)

    def which(self, program):
        return None if program in ("code", "claude-desktop") else program

    def running(self, program):
        return [s.pid for s in self.procs.values() if any(is_called(w, program) for w in s.argv)]

    def click(self):
        return execute.carry_out(plan(self), Target("local", "claude", "abc", "/code/shop"), self)

    def in_view(self):
        return planner.is_in_view(7, "", self)

    def start(self, argv, timeout, env=None, **_):
        if argv[-1] == SELECT_TAB:
            return self._select(env["YOURTURN_TITLE"])
        if self.is_slow:
            return Completed(None)
        assert tuple(argv[1:4]) == ("-I", "-S", win32.__file__)
        self.has_right = False
        with contextlib.redirect_stdout(io.StringIO()) as output:
            try:
                win32.main(win32.Desktop(self, self), *argv[4:])
            except SystemExit as ending:
                return Completed(1, errors=f"{ending}\r\n")
        return Completed(0, output.getvalue())

    def _select(self, title):
        if title not in [self.windows[tab].console_title for tab in self.tabs]:
            return Completed(1, errors=re.search(r"'(yourturn: .*?)'", SELECT_TAB)[1])
        self.windows[TERMINAL].title = title
        return Completed(0)

    def _by_handle(self, function):
        return lambda at, *rest: function(self.windows[at.value], *rest)

    def _next(self, _, after, *__):
        order = [None, *self.windows, None]
        return order[order.index(after.value) + 1]

    def _share_input(self, on):
        self.has_right = on and "thread" in self.grants

    def _set_foreground(self, at):
        self.foreground = at.value if self.has_right else self.foreground
        return self.has_right

    def _attach(self, pid):
        assert not self.attached
        consoles = {w.pid: at for at, w in self.windows.items() if w.console_title is not None}
        self.attached = consoles.get(pid)
        return bool(self.attached)

    def _console_title(self, to, _):
        to.value = self.windows[self.attached].console_title


@pytest.fixture
def pc(monkeypatch):
    return Windows(monkeypatch)


class TestForeground:
    @pytest.mark.parametrize("grant", ["input", "thread"])
    def test_the_helper_earns_the_right_to_it(self, pc, grant):
        pc.grants = {grant}
        assert pc.click().arrived
        assert (pc.foreground, pc.windows[TERMINAL].minimised) == (TERMINAL, False)

    def test_a_refusal_a_timeout_and_a_closed_window_each_have_their_message(self, pc):
        pc.grants, made = set(), plan(pc)
        assert pc.click().message == "Could not go back: Windows refused to bring it to the front."
        del pc.windows[TERMINAL]
        assert (
            execute.carry_out(made, None, pc).message
            == "Could not go back: its terminal has closed."
        )
        pc.is_slow = True
        assert "Windows did not list its windows in time" in pc.click().message


class TestWindowsTerminal:
    def test_its_tab_is_selected_by_a_title_that_stays_data_and_is_then_in_view(self, pc):
        assert not any("$(x)" in word for argv in argvs(plan(pc)) for word in argv)
        assert '"' not in SELECT_TAB  # Which the command line would need to escape.
        assert (pc.click().message, pc.in_view()) == ("Reached its pane in Windows Terminal.", True)
        pc.windows[TERMINAL].title = "pwsh"
        assert (plan(pc).exact, pc.in_view()) == (True, False)

    def test_a_spinner_that_has_turned_makes_no_difference(self, pc):
        pc.foreground, pc.windows[TERMINAL].title = TERMINAL, f"⠂ {HOSTILE}"
        assert pc.in_view()

    def test_two_tabs_with_one_title_are_not_told_apart_and_the_card_stays(self, pc):
        pc.windows[TERMINAL].title = pc.windows[OTHER].console_title = HOSTILE
        arrival = pc.click()
        assert (arrival.reached, arrival.arrived, pc.in_view()) == ("window", False, False)

    def test_a_pane_whose_title_cannot_be_read_may_be_the_one_in_front(self, pc):
        pc.windows[OTHER].console_title = None
        assert (pc.click().reached, pc.in_view()) == ("pane", False)

    def test_a_renamed_tab_leaves_the_window_raised_and_the_card_up(self, pc):
        pc.tabs.remove(OURS)
        arrival = pc.click()
        assert (pc.foreground, arrival.arrived) == (TERMINAL, False)
        assert "may be renamed" in arrival.message

    def test_an_only_tab_needs_no_title_to_be_reached(self, pc):
        del pc.windows[OTHER]
        assert (pc.click().arrived, pc.in_view()) == (True, False)


def test_the_classic_console_has_no_tabs_and_so_is_in_view(pc):
    pc.windows[OURS] = Window("ConsoleWindowClass", 7, "claude", console_title="claude")
    assert (pc.in_view(), pc.click().is_self_evident, pc.in_view()) == (False, True, True)


def test_an_editors_window_is_chosen_by_its_title_and_its_launcher_is_the_batch_file(pc):
    code = Ancestor(4, "Code.exe", "", r"C:\VS Code\Code.exe")
    pc.procs[7] = ProcessInfo(
        7, "", {"TERM_PROGRAM": "vscode"}, (code, Ancestor(2, "explorer.exe"))
    )
    pc.windows = {30: Window("", 4, "a.py - blog - Code"), 31: Window("", 4, "b.py - shop - Code")}
    pc.files = workspaces("/c%3A/shop")
    assert argvs(plan(pc, project=r"C:\shop"))[0][-2:] == ("raise", "31")
    del pc.windows[31]
    pc.windows[32] = Window("", 4, "Code")
    assert argvs(plan(pc, project=r"C:\shop")) == [("C:/VS Code/bin/code.cmd", r"c:\shop")]


@pytest.mark.parametrize(
    ("more", "label"), [({}, "Go to pane"), ({"WT_SESSION": "x"}, "Show window")]
)
def test_wezterms_pane_is_taken_from_a_variable_that_nothing_contradicts(more, label):
    environ = {"TERM_PROGRAM": "WezTerm", "WEZTERM_PANE": "2", **more}
    gui = ProcessInfo(4, argv=("wezterm-gui",))
    answers = {
        "look": json.dumps({"console": None, "foreground": 9, "windows": [[9, 4, "t"]]}),
        "list": json.dumps([{"pane_id": 2, "tty_name": None, "title": "t"}]),
        "list-clients": json.dumps([{"focused_pane_id": 2}]),
    }
    there = ProcessInfo(7, "", environ, (Ancestor(4, "wezterm-gui.exe"),))
    system = FakeSystem("win32", there, gui, answers=answers)
    assert (plan(system).label, planner.is_in_view(7, "", system)) == (label, not more)


class TestOtherAgents:
    def test_a_known_pid_tells_two_in_one_folder_apart(self, pc):
        pc.procs = {
            pid: ProcessInfo(pid, argv=("copilot.exe",), cwd="/code/shop") for pid in (7, 8)
        }
        assert plan(pc, "copilot").focus_pid == 7

    @pytest.mark.parametrize(
        ("provider", "script"),
        [
            ("pi", rf"{NPM}\@earendil-works\pi-coding-agent\dist\bundle\cli.js"),
            ("qwen", rf"{NPM}/@qwen-code/qwen-code/cli-entry.js"),
        ],
    )
    def test_one_that_npms_shim_runs_is_found_by_its_package(self, pc, provider, script):
        pc.procs[7] = ProcessInfo(7, argv=("node", script), cwd="/code/shop")
        pc.procs[8] = replace(pc.procs[7], pid=8, argv=("node", script, "-p", "x"))
        assert plan(pc, provider, process=None, liveness=Liveness.UNKNOWN).focus_pid == 7


def test_claude_desktop_is_started_by_its_scheme_once_the_sessions_process_has_gone(pc):
    made = plan(pc, client=Client.DESKTOP, process=None, title=HOSTILE)
    assert (made.steps[0].input, made.steps[1].argv[-1]) == (HOSTILE, "claude://")


def test_the_clipboards_text_is_decoded_only_after_the_encoding_is_set(pc):
    script = steps.copy("Größe", pc).argv[-1]
    assert "$input" not in script
    assert script.index("InputEncoding") < script.index("ReadToEnd")
