"""The dashboard, in a real tmux: each key and click, and what it shows as agents carry on."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support.programs import require
from tests.support.running import COMMAND, Running, environment, suspended, yourturn
from tests.support.tmux import Terminal
from tests.support.waiting import until
from yourturn.model import MAX_WHOLE_LENGTH

PICK, WATCH = [*COMMAND, "open", "--pick"], [*COMMAND, "status", "--watch"]
PUSH = "make lint &&\n" + "make check && " * 20 + "git push --force"
STEPS = "# Summary\n\n" + "".join(f"- Step {n} is **over**\n" for n in range(90))
HOSTILE = "[bold red]x[/] [@click=app.quit]y[/] \x1b]2;owned\x07\x1b[2J \u202eevil"
AS_TEXT = "[bold red]x[/] [@click=app.quit]y[/] ␛]2;owned␇␛[2J \ufffdevil"


class Dashboard(Terminal):
    def chosen(self, name):
        self.wait_for(rf"^▌ . {name}\b")

    def order(self):
        return re.findall(r"(?m)^[ ▌] [◆●○◌·] ([a-z][\w-]*)", self.screen())

    def gone(self, pattern):
        until(lambda: not self.shows(pattern), self.screen)

    def find(self, text):
        """Its column and line, as a terminal reports the mouse's."""
        self.wait_for(re.escape(text))
        lines = enumerate(self.screen().splitlines(), 1)
        return next((line.index(text) + 1, y) for y, line in lines if text in line)

    def mouse(self, at, *reports):
        x, y = at
        self.press("-l", "".join(f"\x1b[<{each[:-1]};{x};{y}{each[-1]}" for each in reports))

    def click(self, text, times=1):
        self.mouse(self.find(text), *["0M", "0m"] * times)

    def point(self, text):
        self.mouse(self.find(text), "35M")

    def resize(self, columns, lines):
        self.tmux.run("resize-window", "-t", self.pane, "-x", columns, "-y", lines)


@pytest.fixture
def show(home, tmux):
    def show(command=COMMAND, size=(140, 40), **env):
        tmux.run("set-option", "-g", "status", "off")
        terminal = tmux.open(["sh", "-c", 'read _; exec "$@"', "-", *command], home, **env)
        (dashboard := Dashboard(tmux, terminal.pane)).resize(*size)
        dashboard.press("Enter")
        dashboard.wait_for("Enter go")
        return dashboard

    return show


@pytest.fixture
def monitor(home, stack):
    return stack.enter_context(Running(home))


@pytest.fixture
def agents(monitor, claude):
    """In the list's order: `shop` is blocked, `blog` and `docs` are unread, and `api` works."""
    agents = {name: claude(name, title=f"On {name}") for name in ("shop", "blog", "docs", "api")}
    for agent in agents.values():
        agent.prompt()
    agents["shop"].ask_approval(PUSH)
    agents["blog"].finish(STEPS)
    monitor.wait_for("pending", 2)
    agents["docs"].finish("Shall I publish?")
    until(lambda: len(monitor.named("delivered") + monitor.named("folded")) == 3, monitor.report)
    return agents


def listed(home, name):
    sessions = json.loads(yourturn(home, "status", "--json").stdout)["sessions"]
    return next(each for each in sessions if each["project"].endswith(name))


def test_keys_move_through_the_list_and_its_whole_needs(show, agents):
    dashboard = show()
    dashboard.wait_for("◆ 1 blocked +● 2 unread +◌ 1 working")
    dashboard.wait_for(r"│ +make lint && *\n(.*\n)+.*│.*--force(.*\n)+.*│ +Fix the cart total")
    assert dashboard.order() == ["shop", "blog", "docs", "api"]
    for key, name in [
        *[("Down", "blog"), ("j", "docs"), ("Up", "blog"), ("k", "shop"), ("End", "api")],
        *[("BTab", "docs"), ("C-p", "blog"), ("C-n", "docs"), ("Home", "shop"), ("Tab", "blog")],
    ]:
        dashboard.press(key)
        dashboard.chosen(name)
    dashboard.wait_for("│ +• Step 0 is over")
    dashboard.press("NPage", "NPage")
    dashboard.wait_for("• Step 89 is over")
    dashboard.press("PPage", "PPage")
    dashboard.wait_for("• Step 0 is over")
    dashboard.press("Space")
    dashboard.gone("│")
    dashboard.press("NPage")
    dashboard.chosen("api")
    dashboard.press("Space")
    dashboard.wait_for("│ +It does not need you")


def test_keys_dismiss_mark_unread_snooze_and_mute(home, show, monitor, agents):
    dashboard = show()
    dashboard.press("Down", "d")
    assert monitor.wait_for("withdrawn", reason="acknowledged")["session"] == agents["blog"].id
    dashboard.wait_for(r"○ blog.*\(read\).*\n.*\n +Summary(.*\n)+ Dismissed blog")
    dashboard.chosen("docs")
    dashboard.press("Down", "u")
    dashboard.wait_for("Marked blog .* unread")
    assert listed(home, "blog")["unread"]
    dashboard.wait_for("● blog")
    dashboard.chosen("blog")
    dashboard.press("s")
    dashboard.wait_for("blog +snoozed")
    dashboard.chosen("docs")
    dashboard.press("m")
    assert monitor.wait_for("held", reason="muted")["session"] == agents["docs"].id
    dashboard.wait_for(r"docs is muted; it ends(.*\n)+.*m unmute")
    dashboard.press("m")
    dashboard.wait_for("Unmuted")
    dashboard.gone("is muted")
    dashboard.press("End", "d")
    dashboard.wait_for("nothing to dismiss")


def test_a_filter_that_is_typed_at_once_sets_off_no_other_key(show, monitor, agents):
    dashboard = show()
    dashboard.press("-l", "/docs usm")
    dashboard.wait_for("No session fits")
    dashboard.press(*["BSpace"] * 4, "Enter")
    dashboard.wait_for(r"/ docs +1 of 1(.*\n)+.*d dismiss")
    assert (dashboard.order(), monitor.named("withdrawn")) == (["docs"], [])
    dashboard.press("/", "C-u")
    dashboard.paste("approval")
    dashboard.wait_for(r"/ approval +1 of 1")
    dashboard.press("Escape")
    dashboard.wait_for("1 blocked")
    assert len(dashboard.order()) == 4


def test_the_mouse_chooses_scrolls_and_presses_each_key(show, monitor, agents):
    dashboard = show()
    dashboard.click("On blog")
    dashboard.chosen("blog")
    dashboard.mouse(dashboard.find("• Step 5"), *["65M"] * 40)
    dashboard.wait_for("• Step 89")
    for key, said in [
        ("u unread", "blog .* is unread already"),
        ("d dismiss", "Dismissed blog"),
        ("s snooze", "Snoozed docs"),
        ("m mute", "Muted docs for 1h"),
        ("Space show less", "Space show all"),
        ("m unmute", "Unmuted"),
        ("/ filter", "Type to filter"),
        ("Esc clear", "1 blocked"),
    ]:
        dashboard.click(key)
        dashboard.wait_for(said)
    dashboard.click("q quit")
    dashboard.wait_for_exit()


@pytest.mark.parametrize("how", ["Enter", "click", "double click"])
def test_it_goes_to_the_pane_and_stays_open(home, tmux, show, monitor, claude, stack, how):
    pane = tmux.open(["cat"], home)
    (agent := claude("docs")).adopt(pane.pid)
    agent.prompt()
    agent.finish()
    monitor.wait_for("delivered")
    dashboard = show()
    stack.enter_context(tmux.attached(dashboard))
    if how == "Enter":
        dashboard.press("Enter")
    else:
        dashboard.click(*(["Enter go"] if how == "click" else ["● docs", 2]))
    assert monitor.wait_for("withdrawn")["reason"] == "acknowledged"
    assert tmux.run("list-clients", "-F", "#{pane_id}").split() == [pane.pane]
    dashboard.wait_for("docs: Reached its pane in tmux")


def test_news_moves_neither_the_choice_nor_the_row_under_the_pointer(show, agents):
    dashboard = show()
    dashboard.press("Down")
    dashboard.point("On docs")
    dashboard.chosen("blog")
    agents["api"].ask_approval()
    dashboard.wait_for("◆ api")
    assert dashboard.order() == ["shop", "blog", "docs", "api"]
    # Once the pointer rests, the other rows take their places around its own.
    until(lambda: dashboard.order() == ["shop", "api", "docs", "blog"], dashboard.screen)
    dashboard.point("Enter go")
    until(lambda: dashboard.order() == ["shop", "api", "blog", "docs"], dashboard.screen)
    dashboard.chosen("blog")


def test_a_whole_need_goes_with_its_need_and_no_key_hits_the_next(home, show, monitor, agents):
    dashboard, shop = show(["sh", "-c", '"$@"; exit', "-", *COMMAND]), agents["shop"]
    dashboard.wait_for(r"│.*--force(.*\n)+.*Latest prompt")
    shop.approve()
    dashboard.wait_for(r"The need you were reading is over(.*\n)+.*│ +Running make lint")
    assert not dashboard.shows("Latest prompt")
    shop.result()
    dashboard.gone("--force")
    dashboard.chosen("shop")
    with suspended(psutil.Process(dashboard.pid).children()[0].pid):
        shop.ask_approval("rm -r build")  # The key is pressed before this is on show.
        until(lambda: listed(home, "shop")["need"])
        dashboard.press("d")
    dashboard.wait_for(r"│ +rm -r build(.*\n)+.*(only just arrived|nothing to dismiss)")
    assert listed(home, "shop")["unread"]


def test_a_need_that_can_no_longer_be_seen_is_not_called_over(show, monitor, claude):
    (agent := claude(registry=False)).prompt()
    agent.finish()
    monitor.wait_for("delivered")
    dashboard = show()
    dashboard.wait_for("Latest prompt")
    agent.transcript.unlink()
    dashboard.wait_for(r"shop +gone(.*\n)+.*can no longer be seen")
    assert not dashboard.shows("rounded|Latest prompt")
    dashboard.press("Enter")
    dashboard.wait_for("no longer listed")


def test_a_sidebar_folds_ended_sessions_and_opens_the_need_below(show, agents, claude):
    for number in range(6):
        (agent := claude(f"old-{number}")).prompt()
        agent.exit()
    dashboard = show(size=(40, 24))
    dashboard.wait_for(r"▸ 6 ended sessions(.*\n)+.*q quit")
    dashboard.wait_for(r"shop +needs approval +<1m *\n.*Claude Code · On shop *\n.*….*--force")
    assert dashboard.order() == ["shop", "blog", "docs", "api"]
    dashboard.click("ended sessions")
    dashboard.chosen("old-.")
    dashboard.press("Home")
    dashboard.wait_for("▸ 6 ended")
    dashboard.press("Space")
    dashboard.wait_for(r"^─+\n +shop +◆ needs approval(.*\n)+ +make lint && *$")


def test_a_key_only_reveals_a_chosen_row_that_is_out_of_view(show, monitor, agents):
    dashboard = show(size=(40, 11))
    dashboard.mouse(dashboard.find("On shop"), *["65M"] * 5)
    dashboard.gone("▌")
    dashboard.press("d")
    dashboard.chosen("shop")
    dashboard.press("Down", "d")
    assert monitor.wait_for("withdrawn")["session"] == agents["blog"].id


def test_what_an_agent_wrote_stays_text(tmux, show, claude):
    (agent := claude(title=HOSTILE)).prompt(HOSTILE)
    agent.finish(f"{HOSTILE} [site](https://example.com) <https://example.com>")
    dashboard = show(WATCH, size=(220, 30))
    dashboard.wait_for("Latest prompt")
    assert dashboard.screen().count(AS_TEXT) == 4  # The row's title is cut short.
    assert "[site](https://example.com)" in dashboard.screen()
    dashboard.click("y[/]")
    dashboard.press("d")
    dashboard.wait_for("yourturn: no monitor is running")
    assert "owned" not in tmux.run("display-message", "-p", "-t", dashboard.pane, "#{pane_title}")


@pytest.mark.parametrize("has_monitor", [True, False])
def test_turning_previews_off_hides_the_need_that_is_open(
    home, show, claude, configure, stack, has_monitor
):
    if has_monitor:
        stack.enter_context(Running(home))
    (agent := claude()).prompt("A secret prompt")
    agent.ask_approval("echo secret")
    dashboard = show(WATCH)
    dashboard.wait_for("A secret prompt")
    configure(alerts="preview = false")
    dashboard.wait_for("previews are off")
    assert "secret" not in dashboard.screen()


def test_a_locked_screen_hides_every_word(home, show, agents, desktop, stack):
    require(i3lock="i3lock")
    dashboard = show(**desktop.env)
    dashboard.wait_for("│.*--force")
    locker = subprocess.Popen(["i3lock", "--nofork"], env=environment(home, **desktop.env))
    stack.enter_context(locker)
    stack.callback(locker.kill)
    dashboard.wait_for("Hidden while the screen is locked")
    dashboard.gone("make|On shop|Summary|publish|cart")
    assert dashboard.order() == ["shop", "blog", "docs", "api"]
    locker.kill()
    dashboard.wait_for("│.*--force")


@pytest.mark.parametrize("unit", ["x\n", "x", "> *[`"], ids=["lines", "word", "markdown"])
def test_a_pathological_answer_freezes_nothing(show, claude, unit):
    (agent := claude()).prompt()
    agent.finish(unit * (MAX_WHOLE_LENGTH // len(unit) + 9))
    dashboard = show(WATCH)
    dashboard.wait_for("It is cut after")
    dashboard.press("NPage")
    dashboard.gone("It is cut after")
    dashboard.press("q")
    dashboard.wait_for_exit()


def test_it_says_what_keeps_alerts_away_as_monitors_come_and_go(home, show, claude, configure):
    claude().prompt()
    dashboard = show(WATCH)
    dashboard.wait_for("No monitor is running")
    with Running(home):
        dashboard.gone("No monitor")
        yourturn(home, "mute")
        configure("[nonsense]")
        dashboard.wait_for(r"Muted until `yourturn unmute`(.*\n)+.*nonsense")
    dashboard.wait_for(r"◌ shop(.*\n)+.*No monitor is running.*\n Muted until")


@pytest.mark.parametrize("command", [PICK, COMMAND], ids=["pick", "bare"])
def test_in_a_tmux_popup_it_filters_goes_to_the_pane_and_closes(
    home, tmux, claude, stack, monitor, command
):
    panes = {name: tmux.open(["cat"], home) for name in ("shop", "café", "docs")}
    agents = {name: claude(name) for name in panes}
    for name, agent in agents.items():
        agent.adopt(panes[name].pid)
        agent.prompt()
    agents["café"].finish("Shall I add a test?")
    agents["docs"].ask_approval("make publish")
    until(lambda: len(monitor.named("delivered") + monitor.named("folded")) == 2)
    attach = ["env", "-u", "TMUX", "tmux", "-u", "-S", tmux.socket, "attach", "-t"]
    client = tmux.open([*attach, panes["shop"].pane], home)
    until(lambda: tmux.run("list-clients"))
    stack.enter_context(tmux.attached(client))
    popup = ("display-popup", "-EE", "-w", "80%", "-h", "80%", shlex.join(command))
    tmux.run("bind", "-n", "F1", *popup)
    client.press("F1")
    client.wait_for(r"▌ ◆ docs(.*\n)+.*café(.*\n)+.*Shall I add.*\n.*shop +working")
    client.press("FÉx" if command is PICK else "/FÉx")
    client.wait_for("No session fits")
    client.press(*["Enter"] * (command is PICK), "BSpace")
    client.wait_for(r"1 of 1(.*\n)+.*▌ ● café")
    client.press(*["Enter"] * (1 if command is PICK else 2))
    withdrawn = monitor.wait_for("withdrawn")
    assert (withdrawn["session"], withdrawn["reason"]) == (agents["café"].id, "acknowledged")
    shown = tmux.run("list-clients", "-F", "#{pane_id}").split()
    assert {*shown} == {panes["café"].pane, client.pane}
    until(lambda: not client.shows("Enter go"))


def test_while_picking_all_typing_filters_and_alt_acts(show, monitor, agents):
    dashboard = show([*PICK, "d"], size=(50, 18))
    dashboard.press("-l", "ocs turn")
    dashboard.wait_for(r"/ docs turn +1 of 1(.*\n)+ +Shall I publish")
    for key, said in {"d": "Dismissed", "u": "Marked", "s": "Snoozed", "m": "Muted"}.items():
        dashboard.press(f"M-{key}")
        dashboard.wait_for(f"{said} docs")


def test_picking_reaches_every_row_and_leaves_standard_output_to_json(home, show, claude):
    began = time.time() - 60
    for number in range(12):
        last = claude(f"project-{number}", registry=False, clock=lambda at=began + number: at)
        last.prompt()
        last.finish()
    dashboard = show(["sh", "-c", '"$@" --dry-run --json > picked', "-", *PICK], size=(50, 16))
    dashboard.wait_for("1 of 12 *\n─{50}$")
    dashboard.press("Up", *["Down"] * 12, "Up", "Left", "F5")
    dashboard.wait_for(r"Type to filter +11 of 12(.*\n)+▌ . project-10")
    dashboard.press("Down", "Enter")
    dashboard.wait_for_exit()
    assert json.loads((home / "picked").read_text())["session"] == last.id


@pytest.mark.parametrize(
    ("command", "key"), [(PICK, "Escape"), (PICK, "C-c"), (WATCH, "q"), (WATCH, signal.SIGTERM)]
)
def test_leaving_puts_the_terminal_back_as_it_was(tmux, show, command, key):
    script = 'was=$(stty -g); echo before; "$@" && [ "$was" = "$(stty -g)" ] && echo same; cat'
    dashboard = show(["sh", "-c", script, "-", *command])
    dashboard.wait_for(r"No sessions(.*\n)+.*No monitor is running")
    if key is signal.SIGTERM:
        os.kill(psutil.Process(dashboard.pid).children()[0].pid, key)
    else:
        dashboard.press(key)
    dashboard.wait_for("^before\nsame")
    modes = "#{alternate_on}#{mouse_any_flag}#{cursor_flag}"
    assert tmux.run("display-message", "-p", "-t", dashboard.pane, modes).strip() == "001"


def test_ctrl_z_gives_the_shell_its_screen_until_fg(home, tmux):
    require(bash="bash")
    shell = tmux.open(["bash", "--norc"], home, PS1="$ ")
    shell.press(shlex.join(WATCH), "Enter")
    shell.wait_for("Enter go")
    shell.press("C-z")
    shell.wait_for("Stopped")
    shell.press("fg", "Enter")
    shell.wait_for("Enter go")
    shell.press("Escape")
    shell.wait_for(r"^\$ fg")


def test_without_a_terminal_picking_is_refused_and_so_is_a_second_monitor(home, monitor):
    picking, bare = yourturn(home, "open", "--pick"), yourturn(home)
    assert (picking.returncode, "needs a terminal" in picking.stderr) == (1, True)
    assert (bare.returncode, "already running" in bare.stderr) == (1, True)


def test_with_no_monitor_the_bare_command_becomes_one_and_loads_no_textual(home, tmux):
    command = ["sh", "-c", '"$@" 2> imports', "-", *COMMAND]
    tmux.open(command, home, PYTHONPROFILEIMPORTTIME=1).wait_for("Watching your agents")
    loaded = (home / "imports").read_text()
    assert ("yourturn.monitor.loop" in loaded, "textual" in loaded) == (True, False)


def test_into_a_pipe_watching_prints_a_table_for_each_change(home, tmux, claude):
    terminal = tmux.open(["sh", "-c", '"$@" | cat', "-", *WATCH], home)
    terminal.wait_for("No sessions")
    claude().prompt()
    terminal.wait_for(r"No sessions(.*\n)+.*STATE.*\n.*working")


EARLY_IMPORTS = """
import contextlib, sys
from yourturn.cli.dashboard import _Backend
from yourturn.errors import UserError
from yourturn.paths import Paths

def note(name):
    package = ".".join(name.split(".")[:2])
    if package in ("yourturn.providers", "yourturn.settings") and name != package:
        if package not in sys.modules:
            print(name)

sys.addaudithook(lambda event, given: event == "import" and note(given[0]))
backend = _Backend(Paths.of_user())
[row] = backend.next_status().snapshot.sessions
with contextlib.suppress(UserError):
    getattr(backend, sys.argv[1])(row, *[[row]] * (sys.argv[1] == "go"))
"""


@pytest.mark.parametrize(
    ("action", "has_monitor"),
    [("whole_need", False), *((a, True) for a in ("whole_need", "go", "dismiss", "toggle_mute"))],
)
def test_no_thread_imports_a_module_before_its_package(home, claude, stack, action, has_monitor):
    """If one did while another imported the package, the dashboard would end in a deadlock."""
    claude().ask_approval()
    if has_monitor:
        stack.enter_context(Running(home))
    command = [sys.executable, "-c", EARLY_IMPORTS, action]
    assert subprocess.check_output(command, env=environment(home), text=True) == ""
