"""Links, `tmux -CC`, wrappers and Zellij on the pretend Mac."""

import pytest

from tests.jump.test_macos import Mac, Tab
from tests.jump.test_plans import TTY, argvs, plan
from yourturn.jump.route import title_of
from yourturn.jump.system import CachedSystem, ProcessInfo
from yourturn.jump.terminals import clients
from yourturn.jump.terminals.macos import CMUX, ITERM, TERMINAL
from yourturn.model import Ancestor
from yourturn.structs import replace
from yourturn.system import programs
from yourturn.system.bundles import Bundle
from yourturn.system.programs import Completed

WARP = Bundle("dev.warp.Warp-Stable", "Warp")
PANE, SPACE = "0C1F2A3B-4D5E-4F60-8172-93A4B5C6D7E8", "11111111-2222-4333-8444-555555555555"
WARP_LINK = f"warp://session/{'0f' * 16}"
# For each app: the variables that it sets in a pane, and the link to that pane.
LINKS = {
    WARP: ({"WARP_FOCUS_URL": WARP_LINK}, WARP_LINK),
    ITERM: ({"ITERM_SESSION_ID": f"w0t1p0:{PANE}"}, f"iterm2:reveal?sessionid=w0t1p0:{PANE}"),
    CMUX: (
        {"CMUX_SURFACE_ID": PANE, "CMUX_WORKSPACE_ID": SPACE},
        f"cmux://workspace/{SPACE}/surface/{PANE}",
    ),
}


@pytest.fixture
def mac(app, monkeypatch):
    variables, link = LINKS.get(app, ({}, ""))
    mac = Mac(app, monkeypatch, **variables)
    mac.tabs[1] = Tab(PANE, TTY, title="Cart total", link=link)
    return mac


def put_inside(mac, host, argv=()):
    """The agent gets a terminal of its own from a program that runs where it was."""
    outer = mac.procs[8] = replace(mac.procs[7], pid=8)
    above = (Ancestor(8, host, outer.tty, argv=argv), *outer.ancestors)
    mac.procs[7] = replace(outer, pid=7, tty="/dev/ttys020", ancestors=above)


def put_in_tmux(mac):
    mac.procs[8] = replace(mac.procs[7], pid=8)
    mac.procs[7] = replace(mac.procs[7], tty="/dev/ttys009", ancestors=(Ancestor(6, "tmux"),))


@pytest.mark.parametrize("app", LINKS, ids=lambda app: app.name)
class TestLinks:
    @pytest.fixture(autouse=True)
    def _without_consent(self, mac):
        mac.answer = False

    def test_it_reaches_the_pane_says_that_nothing_confirms_it_and_never_holds(self, mac):
        arrival = mac.click()
        assert (mac.selected.id, mac.front, arrival.arrived) == (PANE, mac.app.id, True)
        assert arrival.message.startswith(f"Asked for its pane in {mac.app.name}")
        assert ("does not say" if mac.app == WARP else "Automation") in arrival.message
        assert not mac.in_view()

    @pytest.mark.parametrize("ending", ["&x=1", "/../../new", "\n"])
    def test_a_variable_that_is_more_than_an_id_is_not_opened(self, mac, ending):
        variables = {name: value + ending for name, value in mac.procs[7].environ.items()}
        mac.procs[7] = replace(mac.procs[7], environ=variables)
        assert argvs(plan(mac.system())) == [("open", "-b", mac.app.id)]

    def test_one_that_a_server_has_inherited_is_not_believed(self, mac):
        above = (Ancestor(6, "dtach"), *mac.procs[7].ancestors)
        mac.procs[7] = replace(mac.procs[7], tty="/dev/ttys020", ancestors=above)
        assert (mac.click().arrived, mac.selected.id) == (False, "A")

    def test_through_tmux_the_link_is_that_of_the_client(self, mac):
        put_in_tmux(mac)
        mac.procs[7] = replace(mac.procs[7], environ={})
        assert (mac.click().arrived, mac.selected.id) == (True, PANE)


@pytest.mark.parametrize("app", [CMUX])
class TestCmux:
    def test_with_consent_its_pane_is_reached_and_held(self, mac):
        mac.knows_ttys = False
        assert (plan(mac.system(CachedSystem)).label, mac.questions) == ("Go to pane", 0)
        assert (mac.click().message, mac.in_view()) == ("Reached its pane in cmux.", True)
        mac.selected = mac.tabs[0]
        assert not mac.in_view()

    def test_a_pane_that_it_does_not_list_is_not_linked_to(self, mac):
        mac.tabs.pop()
        arrival = mac.click()
        assert (arrival.arrived, "CMUX_SURFACE_ID is stale" in arrival.message) == (False, True)


@pytest.mark.parametrize("app", [ITERM])
class TestControlMode:
    @pytest.fixture(autouse=True)
    def _attached(self, mac):
        put_in_tmux(mac)
        mac.tmux_flags = "attached,control-mode"
        mac.tabs += [Tab("C", "", tmux_pane="%0"), Tab("D", "", tmux_pane="%1")]

    def test_the_tab_that_shows_the_pane_is_reached_and_held(self, mac):
        arrival = mac.click()
        assert (mac.selected.id, arrival.arrived, mac.in_view()) == ("D", True, True)
        for tab in mac.tabs[1:3]:  # The client's own log, and another pane.
            mac.selected = tab
            assert not mac.in_view()

    def test_of_two_servers_with_that_number_neither_is_chosen(self, mac):
        mac.tabs[2].tmux_pane = "%1"
        assert (mac.click().arrived, mac.selected.id, mac.in_view()) == (False, "A", False)

    def test_without_consent_the_link_to_the_clients_log_is_not_opened(self, mac):
        mac.answer = False
        assert (mac.click().arrived, mac.selected.id, mac.front) == (False, "A", ITERM.id)


@pytest.mark.parametrize("app", [ITERM, TERMINAL], ids=lambda app: app.name)
class TestInsideAnotherProgram:
    @pytest.mark.parametrize("in_tmux", [False, True])
    @pytest.mark.parametrize(
        ("name", "argv"), [("zsh (kiro-cli-te", ()), ("kiro-cli-term", ("-zsh (kiro-cli-term)",))]
    )
    def test_kiros_wrapper_is_passed_through(self, mac, name, argv, in_tmux):
        if in_tmux:
            put_in_tmux(mac)
        wrapper = mac.procs[9] = replace(mac.procs[7], pid=9)
        above = (Ancestor(9, name, wrapper.tty, argv=argv), *wrapper.ancestors)
        mac.procs[7] = replace(wrapper, pid=7, tty="/dev/ttys020", ancestors=above)
        arrival = mac.click()
        assert (mac.selected.id, arrival.is_self_evident, mac.in_view()) == (PANE, True, True)

        mac.started.clear()
        assert title_of(mac.procs[7], mac.system(CachedSystem)) == (
            "t" if in_tmux else "Cart total"
        )
        assert mac.started == ["tmux" if in_tmux else "osascript"]

    def test_vim_gets_its_tab_and_is_neither_held_nor_read(self, mac):
        put_inside(mac, "vim")
        arrival = mac.click()
        assert (mac.selected.id, arrival.arrived, mac.in_view()) == (PANE, False, False)
        assert "it runs inside vim, which cannot be asked" in arrival.message
        assert title_of(mac.procs[7], mac.system(CachedSystem)) == ""


@pytest.mark.parametrize("app", [TERMINAL])
def test_of_two_zellij_clients_lsof_tells_which_is_attached(mac, monkeypatch):
    """As lsof(8) has it, a socket that has connected is named after its peer's address."""
    listing = (
        "p6\nf5\nd0xa1\nn/tmp/zellij-501/work\np8\nf5\nd0xb1\nn->0xa1\np9\nf5\nd0xc1\nn->0xf1\n"
    )

    def run(argv, timeout, **options):
        if argv[0] == "zellij":
            return Completed(0, "CLIENT_ID PANE\n1  terminal_3 claude\n")
        return Completed(1, listing) if argv[0] == "lsof" else mac.run(argv, timeout, **options)

    mac.procs[8] = replace(mac.procs[7], pid=8)
    mac.procs[9] = replace(mac.procs[7], pid=9, tty=mac.tabs[0].tty)
    mac.procs[7] = ProcessInfo(7, "/dev/ttys009", {"ZELLIJ_PANE_ID": "3"}, (Ancestor(6, "zellij"),))
    monkeypatch.setattr(programs, "run", run)
    monkeypatch.setattr(clients, "in_terminals", lambda program, system: [9, 8])
    assert argvs(plan(mac.system()))[-1][-1] == TTY
