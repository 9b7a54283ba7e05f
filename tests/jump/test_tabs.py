"""The exact tab on Linux, and when a card may go, on desktops that are described."""

import json
import os
import sys
from types import SimpleNamespace

import pytest

from tests.jump.test_plans import HOSTILE, TTY, FakeSystem, argvs, plan, proc, workspaces
from yourturn.errors import UserError
from yourturn.jump import execute
from yourturn.jump.plan import Plan, Precision, Step, Target
from yourturn.jump.route import is_asked_within, route
from yourturn.jump.system import LookupFailedError, ProcessInfo, System
from yourturn.jump.terminals import helper_step, linux
from yourturn.model import Ancestor
from yourturn.structs import replace

KDE = {"XDG_CURRENT_DESKTOP": "KDE", "WAYLAND_DISPLAY": "w"}
GNOME = {"XDG_CURRENT_DESKTOP": "ubuntu:GNOME", "WAYLAND_DISPLAY": "w"}


def helper_calls(made):
    return [argv[4:] if argv[:4] == helper_step().argv else argv for argv in argvs(made)]


def arrival(system, **facts):
    """As if the steps had left the desktop as it is described."""
    return execute.assess_arrival(
        route(system.process_info(7), "/code/shop", system), plan(system), **facts
    )


def in_view(system):
    return route(system.process_info(7), "/code/shop", system).in_view


class TestKonsole:
    def system(self, desktop=KDE, service=":1.5", **answers):
        names = {"KONSOLE_DBUS_SERVICE": service, "KONSOLE_DBUS_SESSION": "/Sessions/3"}
        answers = {
            "processId": 7,
            "Introspect": '<node name="1"/><node name="2"/>',
            ("sessionList", "/Windows/1"): ["1"],
            ("sessionList", "/Windows/2"): ["2", "3"],
            "currentSession": 3,
            ("title", "/Sessions/2"): "blog : vim",
            "title": HOSTILE,
            "KWin": [["{a}", 4, False, "~ — Konsole"], ["{b}", 4, True, f"{HOSTILE} — Konsole"]],
        } | answers
        there = proc((4, "konsole"), WAYLAND_DISPLAY="w", **names)
        return FakeSystem("linux", there, answers=answers, files={"/proc/4/fd": "abc"}, **desktop)

    def test_the_tab_is_selected_in_the_window_that_has_it_now(self):
        system = self.system()
        assert helper_calls(plan(system)) == [
            ("konsole", ":1.5", "/Windows/2", "3"),
            ("kwin", "{b}"),
        ]
        assert (in_view(system), arrival(system).arrived) == (True, True)
        assert {step["action"] for step in plan(system).to_json()["steps"]} == {"run"}

    def test_with_another_tab_in_front_nothing_is_claimed(self):
        windows = [["{a}", 4, False, "~ — Konsole"], ["{b}", 4, True, "blog : vim — Konsole"]]
        system = self.system(currentSession=2, KWin=windows)
        assert helper_calls(plan(system))[1] == ("kwin", "{b}")
        assert (in_view(system), arrival(system).reached) == (False, "none")

    def test_of_two_windows_alike_neither_is_raised(self):
        system = self.system(KWin=[[name, 4, True, HOSTILE] for name in "ab"])
        assert (len(plan(system).steps), in_view(system)) == (1, False)
        assert not arrival(system).arrived

    def test_under_gnome_it_says_what_would_raise_the_window(self):
        result = arrival(self.system(GNOME), token=True)
        assert (result.arrived, result.message) == (
            False,
            "Selected its pane in Konsole, but its window was not found;"
            " GNOME would raise it with the Window Calls extension.",
        )

    def test_no_extension_is_advised_for_what_has_no_window_here(self):
        system = FakeSystem("linux", proc((4, "sshd"), SSH_TTY="/dev/pts/3"), **GNOME)
        assert plan(system).reason.endswith("but no window was found")

    @pytest.mark.parametrize(
        ("facts", "cause"),
        [
            ({"processId": 99}, "KONSOLE_DBUS_SESSION is stale"),
            ({"processId": None}, "KONSOLE_DBUS_SESSION is stale"),
            ({"service": HOSTILE}, "KONSOLE_DBUS_SESSION is stale"),
            ({"processId": LookupFailedError("Konsole refused")}, "Konsole refused"),
        ],
    )
    def test_a_window_with_other_tabs_keeps_the_card_and_names_the_cause(self, facts, cause):
        result = arrival(self.system(KWin=[["{b}", 4, True, ""]], **facts))
        assert (result.reached, result.arrived, cause in result.message) == ("window", False, True)

    def test_a_window_id_stays_data_in_kwins_script(self):
        scripts = []
        linux.raise_in_kwin(SimpleNamespace(in_kwin=scripts.append), HOSTILE)
        first = scripts[0].partition("\n")[0]
        assert json.loads(first.removeprefix("const id = ").removesuffix(";")) == HOSTILE


class TestGnomeTerminal:
    def system(self, titles=("shop", "blog"), front=None, **answers):
        names = {"GNOME_TERMINAL_SERVICE": ":1.5", "GNOME_TERMINAL_SCREEN": "/screen/a_0"}
        tabs = {f"a-{number}": title for number, title in enumerate(titles)}
        facts = [
            {"id": SimpleNamespace(value=i), "name": SimpleNamespace(value=t)}
            for i, t in tabs.items()
        ]
        answers = {"GetInitialResultSet": [*tabs], "GetResultMetas": facts} | answers
        if front:
            answers["List"] = json.dumps([{"id": 9, "pid": 4, "focus": True, "title": front}])
        there = proc((4, "gnome-terminal-"), WAYLAND_DISPLAY="w", **names)
        return FakeSystem("linux", there, answers=answers, **GNOME)

    @pytest.mark.parametrize("token", [False, True])
    def test_only_a_token_raises_it(self, token):
        system = self.system()
        result = arrival(system, token=token)
        assert (result.arrived, "Window Calls" in result.message) == (token, not token)
        assert result.message.startswith("Asked for")
        assert not in_view(system)

    def test_the_extension_raises_it_before_the_tab_is_presented(self):
        made = plan(self.system(front="blog"))
        assert helper_calls(made) == [("gnome", "9"), ("gnome-terminal", ":1.5", "a-0")]

    @pytest.mark.parametrize(
        ("titles", "front", "seen"),
        [(("a", "b"), "a", True), (("a", "b"), "b", False), (("a", "a"), "a", False)],
    )
    def test_it_is_in_view_only_by_a_title_of_its_own(self, titles, front, seen):
        assert in_view(self.system(titles, front)) is seen

    @pytest.mark.parametrize(
        ("tabs", "cause"),
        [(None, "shell-integration-enabled true"), (["b"], "GNOME_TERMINAL_SCREEN is stale")],
    )
    def test_what_stands_in_the_way_is_named(self, tabs, cause):
        made = plan(self.system(GetInitialResultSet=tabs))
        assert (made.precision, cause in made.reason) == ("none", True)


@pytest.mark.parametrize(("owner", "steps"), [(4, [("ghostty", "0x00ff")]), (5, [])])
def test_ghostty_is_asked_only_if_it_is_the_instance_on_the_bus(owner, steps):
    there = proc((4, "ghostty"), GHOSTTY_SURFACE_ID="0x00ff")
    system = FakeSystem("linux", there, answers={"GetConnectionUnixProcessID": owner}, **GNOME)
    assert helper_calls(plan(system)) == steps


@pytest.mark.parametrize(("tabs", "alone"), [("a", True), ("ab", False)])
def test_a_terminal_with_one_tab_is_exact_without_being_asked(tabs, alone):
    answers, files = {"KWin": [["{a}", 4, True, ""]]}, {"/proc/4/fd": tabs}
    system = FakeSystem("linux", proc((4, "ghostty")), answers=answers, files=files, **KDE)
    assert (in_view(system), arrival(system).arrived) == (alone, alone)


@pytest.mark.parametrize(("front", "seen"), [(2, True), (1, False)])
def test_wezterms_pane_is_found_by_its_tty_through_its_own_socket(front, seen):
    panes = [{"pane_id": n, "tty_name": tty, "title": "t"} for n, tty in ((1, None), (2, TTY))]
    answers = {
        "list": json.dumps(panes),
        "list-clients": json.dumps([{"focused_pane_id": front}]),
        "KWin": [["{a}", 4, True, "[2/2] t"]],
    }
    there = proc(
        (4, "wezterm-gui", "", "/opt/w/wezterm-gui"), WEZTERM_UNIX_SOCKET="/s", WEZTERM_PANE="1"
    )
    system = FakeSystem("linux", there, answers=answers, **KDE)
    cli = (
        "env",
        "WEZTERM_UNIX_SOCKET=/s",
        os.path.join("/opt/w", "wezterm"),
        "cli",
        "--no-auto-start",
    )
    assert helper_calls(plan(system)) == [
        (*cli, "activate-pane", "--pane-id", "2"),
        ("kwin", "{a}"),
    ]
    assert in_view(system) is seen


class TestMultiplexers:
    def system(self, there, program, client_environ, **answers):
        client = ProcessInfo(8, "/dev/pts/8", client_environ, (Ancestor(2, "foot"),), (program,))
        files = {"/proc/4/fd": [client.tty]}
        return FakeSystem("linux", there, client, answers=answers, files=files, **GNOME)

    @pytest.mark.parametrize(
        ("environ", "inside", "arrived"),
        [(GNOME, False, False), (GNOME, True, True), ({}, False, True)],
        ids=["buried", "by a key in it", "on a console"],
    )
    def test_a_pane_in_a_window_that_was_not_raised_keeps_its_card(self, environ, inside, arrived):
        listing = f"pane {TTY} %1 $0 a title\nclient /dev/pts/8 %1 $0 8 0 attached\n"
        there = proc((4, "tmux: server"), TMUX="/s,4,0")
        result = arrival(self.system(there, "tmux", environ, tmux=listing), inside=inside)
        assert (result.reached, result.arrived) == ("pane", arrived)

    @pytest.mark.parametrize(
        ("name", "environ", "variable"),
        [
            ("tmux: server", {"TMUX": "/s,4,0"}, "TMUX"),
            ("screen", {"STY": "5.work", "WINDOW": "1"}, "STY"),
            ("zellij", {"ZELLIJ_SESSION_NAME": "old"}, "ZELLIJ_SESSION_NAME"),
        ],
    )
    def test_a_stale_variable_is_named(self, name, environ, variable):
        made = plan(self.system(proc((4, name), **environ), name, {}, **{name.split(":")[0]: ""}))
        assert (made.precision, f"{variable} is stale" in made.reason) == ("none", True)

    def test_a_new_terminal_is_waited_for_until_its_window_is_there(self):
        listing = f"pane {TTY} %1 $0 a title\nclient /dev/pts/8 %1 $0 8 0 attached\n"
        system = self.system(proc((4, "tmux: server"), TMUX="/s,4,0"), "tmux", KDE, tmux=listing)
        windows = iter([[], [], [["{a}", 2, True, "foot"]]])
        system.environ, system.in_kwin = KDE, lambda script: next(windows)
        system.which = lambda program: sys.executable
        opening = Plan(Precision.PANE, "", (Step("launch", ("python", "-Sc", "")),), focus_pid=7)
        target = Target("local", "claude", "abc", "/code/shop")
        assert execute.carry_out(opening, target, system).message == "Reached its pane in tmux."

    @pytest.mark.parametrize(("ours", "arrived"), [({}, False), ({"SSH_CONNECTION": "c"}, True)])
    def test_a_pane_that_shows_over_ssh_is_reached_only_from_there(self, ours, arrived):
        listing = f"pane {TTY} %1 $0 a title\nclient /dev/pts/8 %1 $0 8 0 attached\n"
        system = self.system(proc(TMUX="/s,4,0"), "tmux", {"SSH_TTY": "t"}, tmux=listing)
        system.environ |= ours
        result = arrival(system)
        assert (result.arrived, "ssh login" in result.message) == (arrived, not arrived)

    def with_two_terminals(self, *more):
        """Neither can be raised. One shows the pane, and the other had the latest key."""
        clients = "client /dev/pts/8 %1 $0 8 10 attached\nclient /dev/pts/9 %2 $1 9 20 attached\n"
        procs = [ProcessInfo(pid, f"/dev/pts/{pid}", GNOME) for pid in (8, 9)]
        there, answers = proc(TMUX="/s,4,0"), {"tmux": f"pane {TTY} %1 $0 t\n{clients}"}
        return FakeSystem("linux", there, *procs, *more, answers=answers, TMUX="/s,4,1", **GNOME)

    @pytest.mark.parametrize(
        ("by_key", "host", "switched"),
        [(True, "tmux: server", 9), (True, "code", 8), (False, "tmux: server", 8)],
        ids=["a key in tmux", "a terminal that inherited TMUX", "a click"],
    )
    def test_a_key_in_tmux_switches_the_terminal_that_it_was_pressed_in(
        self, by_key, host, switched
    ):
        system = self.with_two_terminals(ProcessInfo(20, "t", {}, (Ancestor(4, host),)))
        system.pid, system.by_key = 20, by_key
        assert f"/dev/pts/{switched}" in argvs(plan(system))[0]
        assert is_asked_within(system.process_info(7), system) is (switched == 9)

    def test_a_new_terminal_that_never_attaches_is_named(self):
        there = proc((4, "tmux: server"), TMUX="/s,4,0")
        result = arrival(self.system(there, "tmux", {}, tmux=f"pane {TTY} %1 $0 t\n"))
        assert (result.arrived, "no terminal attached" in result.message) == (False, True)

    def test_screens_window(self):
        there = proc((4, "screen"), STY="4.work", WINDOW="1")
        made = plan(self.system(there, "screen", {}, screen="0 (sh)"))
        assert argvs(made) == [("screen", "-S", "4.work", "-X", "select", "1")]

    @pytest.mark.parametrize(
        ("began", "now", "trusted"),
        [
            ("0 2 3", "0 2 3", True),
            ("0 2 3", "0 1 2", False),  # After `collapse`.
            ("0 2 3 3", "0 1 2 3", False),  # And a new window.
            ("0 1 2 2", "0 1 2 7", False),  # It was moved, and a new one has its number.
            ("0 1 2 5", "0 1 2 3", True),
            ("2 hidden", "0 2", True),
        ],
    )
    def test_screens_number_is_not_trusted_once_it_may_be_anothers(self, began, now, trusted):
        windows = [
            ProcessInfo(pid, f"t{pid}", environ, (Ancestor(4, "screen"),))
            for pid, number in enumerate(began.split(), 7 - began.split().index("2"))
            for environ in [{"STY": "4.work", "WINDOW": number}]
        ]
        answers = dict.fromkeys({*began.split()} - {*now.split()}, "") | {"@number": "0 (sh)"}
        made = plan(FakeSystem("linux", *windows, answers=answers))
        assert ("renumbered" not in made.reason) is trusted

    def test_zellijs_pane(self):
        there = proc((4, "zellij"), ZELLIJ_SESSION_NAME=HOSTILE, ZELLIJ_PANE_ID="1")
        system = self.system(there, "zellij", {}, zellij="CLIENT_ID PANE\n1  terminal_12 vim\n")
        action = ("zellij", f"--session={HOSTILE}", "action")
        assert helper_calls(plan(system)) == [("zellij", "terminal_1", *action)]
        assert arrival(system).reached == "none"


class TestEditors:
    @pytest.mark.parametrize(
        ("platform", "exe", "root"),
        [
            ("linux", "/opt/kiro/kiro", "/opt/kiro"),
            (
                "darwin",
                "/A/Kiro.app/Contents/Frameworks/H.app/Contents/MacOS/H",
                "/A/Kiro.app/Contents/Resources/app",
            ),
        ],
    )
    def test_any_of_the_family_is_run_by_its_own_launcher_off_the_path(self, platform, exe, root):
        product = {
            "nameLong": "Kiro",
            "nameShort": "Kiro",
            "applicationName": "kiro",
            "urlProtocol": "kiro",
        }
        files = {
            "app/product.json": json.dumps(product),
            "Kiro/User/globalStorage/storage.json": workspaces("/code")["storage.json"],
        }
        there = proc((4, "kiro", "", exe), TERM_PROGRAM="vscode")
        system = FakeSystem(platform, there, files=files)
        system.which = lambda program: program if program in ("code", f"{root}/bin/kiro") else None
        assert argvs(plan(system)) == [(f"{root}/bin/kiro", "/code")]
        assert "Kiro" in arrival(system).message

    @pytest.mark.parametrize("name", ["codium", "code-insiders", "windsurf"])
    def test_one_that_does_not_describe_itself_is_known_by_its_name(self, name):
        there = proc((4, name), TERM_PROGRAM="vscode")
        system = FakeSystem("linux", there, programs=["code", name], files=workspaces("/code"))
        assert argvs(plan(system)) == [(name, "/code")]

    def test_a_terminal_that_was_started_from_it_is_not_in_it(self):
        there = proc((4, "foot"), (3, "code"), TERM_PROGRAM="vscode")
        system = FakeSystem("linux", there, programs=["code"], files=workspaces("/code"))
        assert plan(system).label == "No way back"

    def test_its_window_is_picked_by_the_workspaces_name(self):
        windows = [[name, 4, False, f"a.py - {name} - Code"] for name in ("shop", "workshop")]
        system = FakeSystem(
            "linux",
            proc((4, "code"), TERM_PROGRAM="vscode"),
            programs=["code"],
            answers={"KWin": windows},
            files=workspaces("/code/shop", "/code/workshop"),
            **KDE,
        )
        assert helper_calls(plan(system)) == [("kwin", "shop")]


class TestTwoInOneFolder:
    def found(self, *titles, name="Fix the cart", files=None):
        """The pane that a Codex thread is taken to be in."""
        above, environ = (Ancestor(4, "tmux: server"),), {"TMUX": "/s,4,0"}
        procs = [ProcessInfo(n, f"t{n}", environ, above, ("codex",), "/code/shop") for n in (1, 2)]
        listing = "".join(f"pane t{n} %{n} $0 {title}\n" for n, title in enumerate(titles, 1))
        daemon = ProcessInfo(7, argv=("codex", "app-server"))
        system = FakeSystem("linux", daemon, *procs, answers={"tmux": listing}, files=files)
        made = plan(system, "codex", "0199-abc", title=name, other_prompted_at=5)
        return made.command.rpartition(" ")[2] or made.reason

    @pytest.mark.parametrize(
        "title",
        [
            "Fix the cart | shop",
            "⠋ Fix the cart | shop",
            "[ ! ] Action Required | Fix the cart",
            "0199-abc",
        ],
    )
    def test_the_title_decides(self, title):
        assert self.found("Fix the cart total | shop", title) == "%2"

    def test_a_title_that_was_cut_short_decides(self):
        name = "Round the total of every line of an invoice"
        assert self.found(f"{name[:30]}... | shop", "Round... | shop", name=name) == "%1"

    def test_a_file_that_it_holds_decides(self):
        assert self.found("", "", files={"/proc/2/fd": ["/x/rollout-0199-abc.jsonl"]}) == "%2"

    @pytest.mark.parametrize(
        ("titles", "name"),
        [(["Fix | shop"] * 2, "Fix"), (["shop", "other"], "shop"), (["", "a"], "")],
    )
    def test_what_does_not_decide_is_not_guessed(self, titles, name):
        assert self.found(*titles, name=name).startswith("2 terminals fit")


class TestCauses:
    def python(self, code):
        return sys.executable, "-S", "-c", code

    def test_a_terminal_that_has_closed(self):
        system = FakeSystem(
            "linux", replace(proc(), tty=""), files={"/proc/7/fd": ["/dev/pts/3 (deleted)"]}
        )
        assert plan(system).reason.endswith("its terminal has closed")

    def test_one_that_closes_on_the_way(self):
        with pytest.raises(UserError, match=r"^its terminal has closed$"):
            execute.run_step(helper_step("konsole", ":1.5", "/Windows/1", 1), System())

    def test_a_refusal(self):
        with pytest.raises(LookupFailedError, match="refused: Permission denied"):
            System().ask(*self.python("raise SystemExit('Permission denied')"))

    def test_a_timeout(self):
        (system := System()).timeout = 0.05
        with pytest.raises(LookupFailedError, match="did not answer in time"):
            system.ask(*self.python("import time; time.sleep(60)"))

    def test_what_is_started_gets_the_clicks_token_and_not_our_tab(self, monkeypatch):
        for name in ("GNOME_TERMINAL_SCREEN", "ZELLIJ_SESSION_NAME", "XDG_ACTIVATION_TOKEN"):
            monkeypatch.setenv(name, "stale")
        (system := System()).token = "fresh"
        code = "import os; raise SystemExit(str({'stale', 'fresh'} & {*os.environ.values()}))"
        with pytest.raises(UserError, match=r"failed: {'fresh'}$"):
            execute.run_step(Step("run", self.python(code)), system)
