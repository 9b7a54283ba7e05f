"""Plans and their wording, for systems and apps that are described rather than run."""

import json
import shlex

import pytest

from yourturn.jump import execute, planner
from yourturn.jump.plan import Target
from yourturn.jump.route import route
from yourturn.jump.system import MissingError, ProcessInfo, System
from yourturn.model import Ancestor, Process
from yourturn.terms import Client, Liveness

HOSTILE = '-it\'s "$(x)" `y`; z\nw'
TTY = "/dev/ttys003"


class FakeSystem(System):
    home, shell, open_programs, suspended = "/home/dev", "", (), ()

    def __init__(self, platform, *procs, programs=(), answers=None, files=None, **environ):
        self.platform, self.environ = platform, environ
        self.procs, self.programs = {proc.pid: proc for proc in procs}, programs
        self.answers, self.files, self.reused = answers or {}, files or {}, False

    def which(self, program):
        return f"/bin/{program}" if program in self.programs else None

    def process_names(self):
        return self.open_programs

    def exists(self, path):
        return "gone" not in path and not path.endswith((".git", ".vscode"))

    def same_place(self, one, other):
        return one.rstrip("/\\.") == other

    def read(self, path):
        return next((text for end, text in self.files.items() if path.endswith(end)), "")

    def ask(self, *argv):
        for word, answer in self.answers.items():
            if word in argv:
                return answer
        raise MissingError(argv[0])

    def call(self, who, method, signature="", *body):
        answer = self.answers.get((method.member, method.path), self.answers.get(method.member))
        if isinstance(answer, Exception):
            raise answer
        return answer

    def in_kwin(self, script):
        return self.answers.get("KWin")

    def tty(self, pid):
        return self.procs[pid].tty if pid in self.procs else ""

    def open_files(self, pid):
        return self.files.get(f"/proc/{pid}/fd", [])

    def tabs(self, pid):
        return len(self.open_files(pid))

    def liveness(self, process):
        return Liveness.ALIVE if process.pid in self.procs and not self.reused else Liveness.ENDED

    def is_running(self, pid):
        return pid in self.procs

    def is_suspended(self, pid):
        return pid in self.suspended

    def process_info(self, pid):
        return self.procs.get(pid)

    def children(self, pid):
        return [s.pid for s in self.procs.values() if [a.pid for a in s.ancestors[:1]] == [pid]]

    def running(self, program):
        return [pid for pid, proc in self.procs.items() if proc.argv[:1] == (program,)]


def proc(*ancestors, tty=TTY, **environ):
    return ProcessInfo(7, tty, environ, tuple(Ancestor(*ancestor) for ancestor in ancestors))


def plan(system, provider="claude", session="abc", project="/code/shop", terminal=(), **fields):
    fields = {"title": "Cart total", "liveness": Liveness.ALIVE, "process": Process(7), **fields}
    return planner.plan(Target("local", provider, session, project, **fields), terminal, system)


def argvs(plan):
    return [step.argv for step in plan.steps]


def workspaces(*folders):
    windows = [{"folder": f"file://{folder}"} for folder in folders]
    return {"storage.json": json.dumps({"windowsState": {"openedWindows": windows}})}


class TestClaudeDesktop:
    @pytest.mark.parametrize(
        ("system", "raising"),
        [
            (FakeSystem("darwin"), ("open", "-b", "com.anthropic.claudefordesktop")),
            (
                FakeSystem("linux", programs=["claude-desktop", "wl-copy"], WAYLAND_DISPLAY="w"),
                ("claude-desktop",),
            ),
        ],
    )
    def test_it_raises_the_app_copies_the_title_and_claims_no_more(self, system, raising):
        made = plan(system, client=Client.DESKTOP, title=HOSTILE)
        assert (made.precision, made.label) == ("app", "Open Claude and copy title")
        assert (made.steps[0].input, made.steps[1].argv) == (HOSTILE, raising)
        assert "no link to the conversation" in made.report
        assert "://" not in json.dumps(made.to_json())

    @pytest.mark.parametrize("platform", ["darwin", "win32", "linux"])
    def test_with_the_apps_own_id_it_sends_a_link_and_says_what_that_is_worth(self, platform):
        system = FakeSystem(platform, programs=["xdg-open"])
        made = plan(system, client=Client.DESKTOP, app_id="local_a&b")
        assert [argv[-1] for argv in argvs(made)] == ["claude://code/continue?session=local_a%26b"]
        assert (made.precision, made.label) == ("link", "Try link to Claude")
        assert ('"Cart total"' in made.report, "may only raise" in made.report) == (True, True)

    def test_with_no_clipboard_it_does_not_say_that_it_copies(self):
        made = plan(FakeSystem("linux", programs=["claude-desktop"]), client=Client.DESKTOP)
        assert (made.label, len(made.steps)) == ("Open Claude", 1)
        assert 'Search for "Cart total"' in made.report

    def test_on_windows_it_raises_the_window_of_the_app_above_it(self):
        facts = json.dumps(
            {"console": None, "foreground": 1, "windows": [[55, 3, ""], [66, 2, ""]]}
        )
        above = proc((3, "Claude.exe"), (2, "explorer.exe"), tty="")
        made = plan(FakeSystem("win32", above, answers={"look": facts}), client=Client.DESKTOP)
        assert made.steps[1].argv[-2:] == ("raise", "55")


class TestLinks:
    @pytest.mark.parametrize("platform", ["darwin", "win32", "linux"])
    def test_the_codex_app(self, platform):
        made = plan(
            FakeSystem(platform, programs=["xdg-open"]), "codex", "a/b?c", client=Client.DESKTOP
        )
        assert (made.precision, made.label) == ("link", "Open link in Codex")
        assert made.steps[0].argv[-1] == "codex://threads/a%2Fb%3Fc"
        assert made.report.startswith('Asked Codex to open "Cart total"')

    @pytest.mark.parametrize(
        ("parent", "program", "scheme"),
        [("Code", "code", "vscode"), ("Cursor", "cursor", "cursor")],
    )
    def test_the_editor_extension_gets_its_window_first(self, parent, program, scheme):
        system = FakeSystem(
            "darwin", proc((3, parent), tty=""), programs=[program], files=workspaces("/code")
        )
        made = plan(system, session="a&b", client=Client.EDITOR)
        url = f"{scheme}://anthropic.claude-code/open?session=a%26b"
        assert (made.precision, argvs(made)) == ("link", [(program, "/code"), ("open", url)])

    def test_no_link_is_sent_to_a_window_that_would_begin_a_new_conversation(self):
        system = FakeSystem("darwin", programs=["code"], files=workspaces("/other/shop"))
        assert plan(system, client=Client.EDITOR).precision == "none"

    def test_an_extensions_ended_session_finds_the_editor_among_the_applications(self):
        launcher = "/Applications/Visual Studio Code.app/Contents/Resources/app/bin/code"
        names = ("nameLong", "applicationName", "urlProtocol", "nameShort")
        product = json.dumps(dict(zip(names, ("Code", "code", "vscode", "Code"), strict=True)))
        system = FakeSystem("darwin", files=workspaces("/code") | {"product.json": product})
        system.which = {launcher: launcher}.get
        assert argvs(plan(system, client=Client.EDITOR))[0] == (launcher, "/code")

    def test_a_session_that_another_editor_drives_never_goes_to_vs_code(self):
        there = proc((3, "zed"), tty="", __CFBundleIdentifier="dev.zed.Zed")
        system = FakeSystem(
            "darwin", there, programs=["code"], files=workspaces("/code"), answers={"lsappinfo": ""}
        )
        made = plan(system, client=Client.EDITOR)
        assert (made.precision, argvs(made)) == ("app", [("open", "-b", "dev.zed.Zed")])

    def test_codexs_extension_has_no_documented_link(self):
        system = FakeSystem("darwin", programs=["code"], files=workspaces("/code/shop"))
        made = plan(system, "codex", client=Client.EDITOR)
        assert (made.label, argvs(made)) == ("Show window", [("code", "/code/shop")])


class TestMacOS:
    def test_a_resume_is_a_script_in_which_names_stay_data(self):
        made = plan(FakeSystem("darwin", programs=["codex"]), "codex", HOSTILE, f"/code/{HOSTILE}")
        (step,) = made.steps
        assert (step.action, step.argv) == ("script", ("open", "-a", "Terminal"))
        words = ["cd", f"/code/{HOSTILE}", "&&", "/bin/codex", "resume", "--", HOSTILE]
        assert shlex.split(step.input.split("\n", 2)[2]) == words


class TestWindows:
    def test_a_resume_keeps_its_folder_out_of_the_command_line(self):
        made = plan(FakeSystem("win32", programs=["wt", "claude"]), project="C:\\a;b 'c' %x%")
        (step,) = made.steps
        assert step.argv == ("wt", "-w", "new", "-d", ".", "/bin/claude", "--resume", "abc")
        assert step.cwd == "C:\\a;b 'c' %x%"
        assert made.command == "cd -LiteralPath 'C:\\a;b ''c'' %x%'; claude --resume abc"

    def test_an_id_that_a_batch_file_would_run_is_refused(self):
        assert plan(FakeSystem("win32", programs=["claude"]), session="a&calc").precision == "none"


class TestWindowsAndTabs:
    def x11(self, there, *windows, active="1", **options):
        rows = "".join(f"{number:#010x}  0 {pid} box shop\n" for number, pid in windows)
        options.setdefault("programs", ["xdotool"])
        return FakeSystem(
            "linux", there, answers={"wmctrl": rows, "xdotool": active}, DISPLAY=":0", **options
        )

    def test_a_focused_window_that_may_have_other_tabs_is_not_in_view(self):
        there = proc((5, "bash", TTY), (4, "gnome-terminal-"))
        system = self.x11(there, (1, 4))
        assert (plan(system).label, route(there, "", system).in_view) == ("Show window", False)

    def test_of_two_windows_alike_it_says_that_only_the_app_was_raised(self):
        there = proc((4, "gnome-terminal-"))
        system = self.x11(there, (1, 4), (2, 4))
        made = plan(system)
        assert made.label == "Show app"
        assert execute.assess_arrival(route(there, "", system), made).message.startswith(
            "Raised gnome-terminal"
        )

    def test_a_stale_variable_or_the_terminals_launcher_is_not_taken_for_its_window(self):
        there = proc((4, "foot"), (3, "bash", "/dev/pts/1"), (2, "xterm"), WINDOWID="1")
        assert plan(self.x11(there, (1, 2))).precision == "none"

    def test_focus_that_is_refused_is_not_claimed(self):
        there = proc((4, "xterm"))
        system = self.x11(there, (1, 4), active="2")
        arrival = execute.assess_arrival(route(there, "", system), plan(system))
        assert arrival.reached == "none"

    def test_focus_that_cannot_be_read_is_only_asked_for(self):
        there = proc((4, "xterm"))
        system = self.x11(there, (1, 4), programs=[])
        assert execute.assess_arrival(route(there, "", system), plan(system)).message.startswith(
            "Asked for"
        )

    @pytest.mark.parametrize(
        ("opened", "step"),
        [(["/code", "/b/shop"], ("code", "/code")), (["/code", "/code/shop"], ("wmctrl", "-i"))],
    )
    def test_an_editors_terminal_gets_its_workspace_if_only_one_fits(self, opened, step):
        there = proc((5, "code"), (4, "code"), TERM_PROGRAM="vscode")
        system = self.x11(there, (1, 4), (2, 4), programs=["code"], files=workspaces(*opened))
        assert [argv[:2] for argv in argvs(plan(system))] == [step]

    def test_a_missing_program_is_named(self):
        made = plan(FakeSystem("linux", proc((4, "xterm")), DISPLAY=":0"))
        assert "wmctrl is not installed" in made.reason


class TestNeverTwice:
    def linux(self, *procs, programs=("claude", "codex", "xterm")):
        return FakeSystem("linux", *procs, programs=programs, answers={"wmctrl": ""}, DISPLAY=":0")

    def test_a_live_session_with_no_window_is_not_resumed(self):
        made = plan(self.linux(proc()))
        assert (made.precision, made.steps, made.command) == ("none", (), "")

    def test_a_reused_pid_is_named_and_the_session_resumed_with_no_other_flag(self):
        system = self.linux(proc())
        system.reused = True
        made = plan(system)
        assert argvs(made) == [("xterm", "-e", "/bin/claude", "--resume", "abc")]
        assert "pid 7 now belongs to another process" in made.report

    def test_a_thread_that_the_daemon_still_holds_is_only_offered(self):
        made = plan(self.linux(ProcessInfo(7, argv=("codex", "app-server"))), "codex")
        assert (made.precision, made.command) == ("none", "cd /code/shop && codex resume abc")

    def test_an_ended_session_that_a_terminal_has_taken_up_is_not_resumed_again(self):
        again = ProcessInfo(9, "b", argv=("gemini", "--resume=abc"), started_at=20)
        system = self.linux(again, programs=["gemini", "xterm"])
        made = plan(system, "gemini", liveness=Liveness.ENDED, process=None, prompted_at=10)
        assert "it is running (pid 9 on b)" in made.reason

    @pytest.mark.parametrize(
        ("other_prompted_at", "label"),
        [(5, "Show window"), (15, "Try likely window"), (25, "No way back")],
    )
    def test_one_terminal_is_not_simply_claimed_for_one_of_two_threads(
        self, other_prompted_at, label
    ):
        only = ProcessInfo(
            8, "a", {}, (Ancestor(4, "xterm"),), ("codex",), "/code/shop", started_at=10
        )
        system = self.linux(ProcessInfo(7, argv=("codex", "app-server")), only)
        system.answers = {"wmctrl": "0x00000001  0 4 box shop\n"}
        assert (
            plan(system, "codex", prompted_at=20, other_prompted_at=other_prompted_at).label
            == label
        )

    def test_a_terminal_that_names_the_thread_beats_one_that_shares_its_folder(self):
        daemon, other = (
            ProcessInfo(7, argv=("codex", "app-server")),
            ProcessInfo(8, "a", argv=("codex",), cwd="/code/shop"),
        )
        named = ProcessInfo(9, "b", argv=("codex", "resume", "abc"), cwd="/code/shop")
        assert "pid 9 on b" in plan(self.linux(daemon, other, named), "codex").reason

    @pytest.mark.parametrize(
        ("programs", "terminal", "cause"),
        [
            (["xterm"], (), "claude is not installed"),
            (["claude"], (), "set [open] terminal"),
            (["claude", "xterm"], ("kitty",), "kitty is not installed"),
        ],
    )
    def test_what_stops_a_resume_is_named_with_the_command(self, programs, terminal, cause):
        made = plan(self.linux(programs=programs), terminal=terminal)
        assert cause in made.reason
        assert made.command == "cd /code/shop && claude --resume abc"


@pytest.mark.parametrize(
    ("running", "variables", "terminal"),
    [
        (["bash", "kitty", "xterm"], {}, "kitty"),
        (["gnome-terminal-server"], {"XTERM_VERSION": "379"}, "gnome-terminal"),
        (["bash"], {"XTERM_VERSION": "379"}, "xterm"),
        (["kitty"], {"TERMINAL": "xterm"}, "xterm"),
        (["foot"], {}, "gnome-terminal"),
    ],
)
def test_a_session_is_resumed_in_a_terminal_that_the_person_uses(running, variables, terminal):
    installed = ("claude", "gnome-terminal", "kitty", "xterm")
    system = FakeSystem("linux", programs=installed, DISPLAY=":0", **variables)
    system.open_programs = running
    assert plan(system).steps[0].argv[0] == terminal


@pytest.mark.parametrize(
    ("shell", "before"),
    [
        (
            "/bin/zsh",
            ("/bin/zsh", "-i", "-c", 'cd -- "$1" && shift && exec "$@"', "zsh", HOSTILE[1:]),
        ),
        ("/bin/fish", ("/bin/fish", "-i", "-c", "cd $argv[1]; and exec $argv[2..-1]", HOSTILE[1:])),
        ("/bin/nu", ()),
    ],
)
def test_it_is_resumed_through_the_persons_shell_with_its_folder_as_an_argument(shell, before):
    system = FakeSystem("linux", programs=("claude", "xterm"), DISPLAY=":0")
    system.shell = shell
    (step,) = plan(system, project=HOSTILE[1:]).steps
    profile = ("env", "-u", "CLAUDE_CONFIG_DIR") if before else ()
    assert step.argv == ("xterm", "-e", *before, *profile, "/bin/claude", "--resume", "abc")
