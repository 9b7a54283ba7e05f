"""herdr, Hyprland, niri, Ptyxis and Warp, each answering as its maker's documentation says."""

import json

import pytest

from tests.jump.test_plans import HOSTILE, TTY, FakeSystem, argvs, plan, proc
from tests.jump.test_tabs import GNOME, KDE, arrival, helper_calls, in_view
from yourturn.jump.route import title_of
from yourturn.jump.system import ProcessInfo
from yourturn.jump.terminals import hyprland, ptyxis
from yourturn.model import Ancestor
from yourturn.terms import Liveness

TAB = "0c1f2a3b-4d5e-4f60-8172-93a4b5c6d7e8"


class TestHerdr:
    HERDR = ("env", "HERDR_SOCKET_PATH=/s", "herdr")

    def system(self, *clients, name="w1:p2", shell=7, more=(), **fields):
        """A client is a command line. The first is pid 8, in the foot that has the focus."""
        pane = {"pane_id": "w2:p1", "tab_id": "w2:t1", "focused": True, "agent": "claude"} | fields
        answers = {
            "get": json.dumps({"result": {"pane": pane}}),
            "process-info": json.dumps({"result": {"process_info": {"shell_pid": shell}}}),
            "KWin": [["{a}", 2, True, ""]],
            "ss": "".join(
                f'u_str ESTAB 0 0 /s {n}1 * {n}2 users:(("herdr",pid=4,fd=9))\n'
                f'u_str ESTAB 0 0 * {n}2 * {n}1 users:(("herdr",pid={n},fd=3))\n'
                for n in range(8, 8 + len(clients))
            ),
        }
        procs = [
            ProcessInfo(n, f"t{n}", {}, (Ancestor(2, "foot"),), tuple(command.split()))
            for n, command in enumerate([*clients, "herdr --session other"], 8)
        ]
        there = proc((4, "herdr"), HERDR_PANE_ID=name, HERDR_SOCKET_PATH="/s")
        return FakeSystem("linux", there, *procs, *more, answers=answers, **KDE)

    @pytest.mark.parametrize("focused", [True, False])
    def test_a_moved_pane_is_selected_by_its_present_id_and_held_in_front(self, focused):
        system = self.system("herdr", focused=focused)
        assert helper_calls(plan(system)) == [
            (*self.HERDR, "agent", "focus", "w2:p1"),
            ("kwin", "{a}"),
        ]
        assert (in_view(system), arrival(system).arrived) == (focused, focused)

    def test_an_agent_that_it_does_not_know_gets_its_tab(self):
        assert argvs(plan(self.system("herdr", agent=None)))[0][-3:] == ("tab", "focus", "w2:t1")

    def test_the_title_is_the_one_that_the_agent_set(self):
        system = self.system("herdr", title="A label", terminal_title=HOSTILE)
        assert title_of(system.process_info(7), system) == HOSTILE

    def test_two_clients_or_one_that_runs_ssh_may_show_something_else(self):
        ssh = ProcessInfo(30, ancestors=(Ancestor(8, "herdr"),))
        assert not in_view(self.system("herdr", "herdr"))
        assert not in_view(self.system("herdr", more=[ssh]))

    @pytest.mark.parametrize("clients", [(), ("herdr agent attach w1:p1",)])
    def test_with_no_client_of_its_own_a_new_terminal_attaches(self, clients):
        system = self.system(*clients)
        system.programs = ["env", "foot"]
        made = plan(system)
        assert (made.label, made.command) == ("Attach in new terminal", " ".join(self.HERDR))
        assert not in_view(system)

    @pytest.mark.parametrize("facts", [{"shell": 8}, {"name": "--help"}, {"pane_id": "--help"}])
    def test_an_id_that_is_not_its_own_is_not_used(self, facts):
        made = plan(self.system("herdr", **facts))
        assert (made.steps, "HERDR_PANE_ID is stale" in made.reason) == ((), True)


class TestHyprland:
    def system(self, active, address="0x55b0"):
        clients = [
            {"address": "0x55a0", "pid": 3, "title": "blog", "mapped": True},
            {"address": "0x55c0", "pid": 4, "title": "", "mapped": False},
            {"address": address, "pid": 4, "title": HOSTILE, "mapped": True},
        ]
        answers = {"clients": json.dumps(clients), "activewindow": json.dumps(active)}
        there = proc((4, "foot"))
        return FakeSystem("linux", there, answers=answers, HYPRLAND_INSTANCE_SIGNATURE="s")

    @pytest.mark.parametrize(
        ("active", "seen"),
        [({"address": "0x55b0"}, True), ({"address": "0x55a0"}, False), ({}, False)],
    )
    def test_the_window_is_raised_by_its_address_and_held_while_active(self, active, seen):
        system = self.system(active)
        assert (helper_calls(plan(system)), in_view(system)) == ([("hyprland", "0x55b0")], seen)

    def test_nothing_but_an_address_becomes_lua(self):
        assert plan(self.system({}, '0x1" }) os.exit() --')).steps == ()

    @pytest.mark.parametrize(
        ("form", "is_raised"),
        [('hl.dsp.focus({ window = "address:0x1" })', True), ("focuswindow", True), ("", False)],
    )
    def test_either_language_of_its_configuration_is_spoken(self, form, is_raised):
        system = FakeSystem("linux", answers={form: "ok\n", "dispatch": "Invalid dispatcher\n"})
        assert hyprland.focus(system, "0x1") is is_raised


@pytest.mark.parametrize("focused", [True, False])
def test_a_window_on_niri(focused):
    windows = [
        {"id": 11, "title": None, "pid": None, "is_focused": not focused},
        {"id": 12, "title": HOSTILE, "pid": 4, "is_focused": focused},
    ]
    answers = {"windows": json.dumps(windows)}
    system = FakeSystem("linux", proc((4, "foot")), answers=answers, NIRI_SOCKET="/s")
    assert argvs(plan(system)) == [("niri", "msg", "action", "focus-window", "--id", "12")]
    assert in_view(system) is focused


class TestPtyxis:
    def system(self, desktop=GNOME, owner=3, tabs="ab", **environ):
        answers = {"GetConnectionUnixProcessID": owner, "KWin": [["{a}", 3, True, ""]]}
        there = proc((4, "ptyxis-agent"), (3, "ptyxis"), **environ)
        return FakeSystem("linux", there, answers=answers, files={"/proc/3/fd": tabs}, **desktop)

    @pytest.mark.parametrize(("owner", "steps"), [(3, [("ptyxis", TAB)]), (5, [])])
    def test_it_is_asked_only_if_it_is_the_instance_on_the_bus(self, owner, steps):
        assert helper_calls(plan(self.system(owner=owner, PTYXIS_TAB=TAB))) == steps

    def test_the_action_gets_the_tab_and_the_clicks_token(self):
        pytest.importorskip("dbus_fast", reason="only Linux has a session bus")
        system, calls = self.system(), []
        system.token, system.call = "fresh", lambda *call: calls.append(call)
        ptyxis.present(system, TAB)
        [(_, method, signature, action, [tab], data)] = calls
        assert method == ("org.gnome.Ptyxis", "/org/gnome/Ptyxis", "org.gtk.Actions", "Activate")
        assert (signature, action, tab.value) == ("sava{sv}", "focus-tab-by-uuid", TAB)
        assert data["activation-token"].value == "fresh"

    @pytest.mark.parametrize(("tabs", "alone"), [("a", True), ("ab", False)])
    def test_before_52_only_a_single_tab_is_exact(self, tabs, alone):
        system = self.system(KDE, tabs=tabs)
        result = arrival(system)
        assert (in_view(system), result.arrived) == (alone, alone)
        assert ("from version 52" in result.message) is not alone

    def test_alone_it_is_the_terminal_for_a_resume(self):
        system = FakeSystem("linux", programs=["ptyxis", "claude"], **GNOME)
        made = plan(system, liveness=Liveness.ENDED)
        assert argvs(made) == [("ptyxis", "--", "/bin/claude", "--resume", "abc")]


@pytest.mark.parametrize(("host", "is_opened"), [("warp", True), ("foot", False)])
def test_warps_link_is_opened_only_for_what_runs_in_warp(host, is_opened):
    link = f"warp://session/{'0f' * 16}"
    there = proc((4, host), tty=TTY, WARP_FOCUS_URL=link)
    answers = {"KWin": [["{a}", 4, True, ""]]}
    system = FakeSystem("linux", there, programs=["xdg-open"], answers=answers, **KDE)
    assert helper_calls(plan(system)) == [("kwin", "{a}"), *[("xdg-open", link)] * is_opened]
    assert in_view(system) is not is_opened
