"""The whole product with the island as its surface."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.island import screen as islands
from tests.support import running
from tests.support import screen as screens
from tests.support.programs import require
from tests.support.running import Running, environment, islands_of
from tests.support.waiting import until
from yourturn.island import card
from yourturn.island.theme import THEMES, ColorRole
from yourturn.sinks.desktop import why_no_island

BLUE = THEMES["dark"][ColorRole.FINISHED]


@pytest.fixture
def screen(home, desktop, stack, configure):
    require(**screens.PROGRAMS | islands.PROGRAMS)
    configure(surface="auto")
    return stack.enter_context(screens.Screen(environment(home, **desktop.env)))


@pytest.fixture
def island(desktop, screen):
    return islands.Screen(desktop.env)


@pytest.fixture
def monitor(home, desktop, screen, stack):
    return stack.enter_context(Running(home, **desktop.env))


@pytest.fixture
def agent_in_pane(home, screen, tmux, claude):
    """An agent in a pane out of sight, and the terminal in front."""
    here, there = tmux.open(["cat"], home), tmux.open(["cat"], home)
    screen.xterm("tmux", "-S", tmux.socket, "attach", "-t", here.pane)
    until(lambda: tmux.run("list-clients"))
    agent = claude()
    agent.adopt(there.pid)
    agent.prompt()
    return agent, here, there


def child_of(monitor):
    return until(lambda: islands_of(monitor.pid), "the island's process")[0]


def test_a_card_leaves_the_keyboard_alone_and_a_click_returns_to_the_pane(
    home, desktop, screen, tmux, island, monitor, agent_in_pane
):
    agent, here, there = agent_in_pane
    island.wait_for_pill()
    agent.ask_approval()
    screen.run("xdotool", "type", "--delay", 60, "typed while it came")
    island.wait_for_card()
    screen.run("xdotool", "type", " and after")
    here.wait_for("typed while it came and after")
    island.click_main()
    assert monitor.wait_for("withdrawn")["reason"] == "acknowledged"
    assert tmux.run("list-clients", "-F", "#{pane_id}").strip() == there.pane
    assert (desktop.sent, len((home / "played").read_text().splitlines())) == ([], 1)


def test_a_reply_removes_the_card_and_an_exit_the_pill(island, monitor, agent_in_pane):
    agent, _, _ = agent_in_pane
    agent.finish()
    island.wait_for_card()
    agent.prompt()
    island.wait_for_pill()
    agent.exit()
    island.wait_until_gone()
    process = child_of(monitor)
    monitor.kill()
    until(lambda: not process.is_running() or process.status() == "zombie", "the island end")


def test_snooze_and_dismiss_reach_the_engine(island, monitor, agent_in_pane):
    agent, _, _ = agent_in_pane
    for count, click in enumerate((island.click_snooze, island.click_dismiss), 1):
        agent.finish()
        click()
        monitor.wait_for("withdrawn", count)
        agent.prompt()
        island.wait_for_pill()
    assert [event["reason"] for event in monitor.named("withdrawn")] == ["snoozed", "acknowledged"]


def test_a_folded_turn_is_still_unread_and_its_count_is_cleared_from_the_list(
    island, monitor, agent_in_pane, configure
):
    configure("[island]\npeek = 0.3", surface="auto")
    agent, _, _ = agent_in_pane
    agent.finish()
    monitor.wait_for("delivered")
    until(lambda: (w := island.window()) and w.height == 30 and BLUE in island.pixels(w), "unread")
    assert not monitor.named("withdrawn")
    island.click(*island.wait_for_pill().centre)
    window = island.wait_for_list()
    island.press(window.x + 120, window.y + 20)  # Dismiss unread.
    assert monitor.wait_for("withdrawn")["reason"] == "acknowledged"
    island.click(window.right - 25, window.y + 20)
    island.wait_until_gone()


def test_a_key_binding_opens_the_list_and_enter_returns_to_the_pane(
    home, tmux, island, monitor, agent_in_pane, configure
):
    agent, _, there = agent_in_pane
    agent.ask_approval()
    island.wait_for_card()
    show_island = [*running.COMMAND, "open", "--island"]
    subprocess.run(show_island, env=environment(home), check=True)
    island.wait_for_list()
    island.xdotool("key", "Return")
    until(lambda: tmux.run("list-clients", "-F", "#{pane_id}").strip() == there.pane)
    configure(surface="notifications")
    island.wait_until_gone()
    refused = subprocess.run(show_island, env=environment(home), capture_output=True, text=True)
    assert (refused.returncode, "shows no island" in refused.stderr) == (1, True)


def test_a_page_has_the_whole_need_hides_it_with_the_preview_and_goes_with_it(
    home, island, monitor, agent_in_pane, configure
):
    agent, _, _ = agent_in_pane
    answer = "Summary.\n\n" + "- One more thing.\n" * 300 + "\nDo not merge \udce9 yet."
    agent.finish(answer)
    island.open_page()
    until(lambda: island.copy_page() == answer.replace("\udce9", "\ufffd"), island.clipboard)
    island.point(0, 0)
    configure(alerts="preview = false", surface="auto")
    until(lambda: island.wait_for_page().height < 260, "the text go")
    agent.prompt()
    island.wait_for_pill()
    files = (path for path in running.paths(home).state.rglob("*") if path.is_file())
    assert not any(path.read_bytes().count(b"One more thing") > 100 for path in files)


def test_a_page_closes_when_a_key_elsewhere_goes_to_its_pane(
    home, desktop, island, monitor, agent_in_pane
):
    agent, _, _ = agent_in_pane
    agent.finish("Summary.\n\n" + "- One more thing.\n" * 30)
    island.open_page()
    island.point(0, 0)
    assert running.yourturn(home, "open", **desktop.env).returncode == 0
    island.wait_until_gone()


def test_a_pathological_megabyte_holds_up_no_other_card(claude, island, monitor, agent_in_pane):
    agent_in_pane[0].finish("*a **[b |" * 2**17)
    window = island.open_page()
    claude("other").ask_approval()
    monitor.wait_for("delivered", need="approval")
    until(lambda: island.window().height > window.height, "its line below the page")
    assert "island stopped" not in monitor.stderr


def test_a_turn_is_marked_unread_from_the_keyboard(home, island, monitor, agent_in_pane):
    agent_in_pane[0].finish()
    island.click_dismiss()
    island.wait_until_gone()
    running.yourturn(home, "open", "--island")
    island.wait_for_list()
    island.xdotool("key", "u", "Escape")
    assert BLUE in island.pixels(island.wait_for_pill())


@pytest.mark.parametrize("way", ["key, then answer", "command, then leave"])
def test_after_a_return_the_next_card_waits_until_that_dialog_is_over(
    way, home, desktop, tmux, claude, island, monitor, agent_in_pane
):
    agent, here, there = agent_in_pane
    (other := claude("other")).prompt()
    other.ask_approval()
    agent.ask_approval()
    until(lambda: len(monitor.named("delivered") + monitor.named("folded")) == 2, "both cards")
    if way.startswith("key"):
        running.yourturn(home, "open", "--island")
        island.wait_for_list()
        island.xdotool("key", "slash", *"shop", "Return", "Return")
    else:
        command = [*running.COMMAND, "open", agent.id]
        subprocess.run(command, env=environment(home, **desktop.env), check=True)
    until(lambda: tmux.run("list-clients", "-F", "#{pane_id}").strip() == there.pane)
    island.wait_for_pill()
    if way.endswith("answer"):
        agent.approve()
    else:
        tmux.run("switch-client", "-t", here.pane)
    until(lambda: island.window().width == card.WIDTH, "the other's card")


def test_trouble_has_a_sign_that_opens_doctors_report_and_goes_with_its_cause(
    home, desktop, screen, island, claude, configure
):
    (stubs := home / "bin").mkdir()
    scripts = dict.fromkeys(("pw-play", "paplay", "aplay"), "exit 1")
    for name, script in (scripts | {"xdg-open": 'cp "$1" "$HOME/opened"'}).items():
        (stubs / name).write_text(f"#!/bin/sh\n{script}\n")
        (stubs / name).chmod(0o755)
    with Running(home, **desktop.env, PATH=f"{stubs}:{os.environ['PATH']}") as monitor:
        (agent := claude()).finish()
        until(lambda: "Cannot play a sound" in monitor.stderr)
        agent.exit()
        island.click(*island.wait_for_pill().centre)
        window = island.wait_for_list()
        island.press(window.x + 90, window.y + 113)  # Show what to do.
        until(lambda: (home / "opened").exists() and "no player" in (home / "opened").read_text())
        island.click(window.right - 25, window.y + 20)
        configure(alerts="sound = false", surface="auto")
        island.wait_until_gone()


def test_killing_the_island_loses_no_alert_and_repeats_no_sound(
    home, desktop, island, monitor, agent_in_pane
):
    agent, _, _ = agent_in_pane
    agent.ask_approval()
    island.wait_for_card()
    child_of(monitor).kill()
    card = until(lambda: desktop.sent)[0]
    assert ("./deploy.sh" in card.body, card.hints["suppress-sound"]) == (True, True)
    until(lambda: "The island stopped: it was ended by signal 9" in monitor.stderr)
    island.wait_for_card()  # It is started again, and takes the card back.
    until(lambda: not desktop.notifications())
    assert len((home / "played").read_text().splitlines()) == 1


def test_a_frozen_island_is_given_up_on(desktop, island, monitor, agent_in_pane):
    island.wait_for_pill()
    os.kill(child_of(monitor).pid, signal.SIGSTOP)
    agent_in_pane[0].finish()
    until(lambda: desktop.sent)
    assert "does not answer" in monitor.stderr


def test_a_card_that_is_answered_goes_though_the_island_is_frozen(
    desktop, island, monitor, agent_in_pane
):
    agent, _, _ = agent_in_pane
    agent.finish()
    island.wait_for_card()
    (process := child_of(monitor)).suspend()
    agent.prompt()
    island.wait_until_gone()
    until(lambda: not process.is_running(), "the island end")
    until(lambda: "The island stopped: it does not answer. Using notifications." in monitor.stderr)
    agent.ask_approval()
    island.wait_for_card()


def test_if_qt_aborts_it_says_why_and_uses_notifications(home, desktop, claude, configure):
    configure(surface="island")
    with Running(home, **desktop.env | {"DISPLAY": str(home / "no-display:0")}) as monitor:
        claude().ask_approval()
        until(desktop.notifications)
        assert "could not connect to display" in monitor.stderr


def test_changing_the_surface_moves_the_card(desktop, island, monitor, agent_in_pane, configure):
    agent_in_pane[0].finish()
    island.wait_for_card()
    configure(surface="notifications")
    until(desktop.notifications)
    island.wait_until_gone()
    configure(surface="island")
    island.wait_for_card()
    assert desktop.notifications() == []


@pytest.fixture
def script(monkeypatch, tmp_path):
    """Puts a program in the island's place. It has `p`, `say` and `scenes`."""
    child = tmp_path / "child.py"
    swap = (
        "import sys; from yourturn.sinks.desktop import island; from yourturn.cli import main;"
        f"island.command = lambda place: [sys.executable, {str(child)!r}]; main()"
    )
    monkeypatch.setattr(running, "COMMAND", [sys.executable, "-c", swap])
    return lambda code: child.write_text(
        "import sys\n"
        "from yourturn.island import protocol as p\n"
        "def say(request): sys.stdout.buffer.write(p.encode(request)); sys.stdout.flush()\n"
        "scenes = (say(p.Received()) or p.decode_update(line) for line in sys.stdin.buffer)\n"
        + code
    )


def test_the_last_change_of_activity_reaches_the_island(home, claude, configure, script):
    (seen := home / "seen").touch()
    script(f"say(p.Ready())\nfor s in scenes: print(s, file=open({str(seen)!r}, 'a'), flush=True)")
    configure(surface="island")
    (agent := claude()).prompt()
    with Running(home, DISPLAY=str(home / "no-display:0")):
        for step in ("make one", "make two", "make three"):
            agent.call("Bash", command=step)
            until(lambda step=step: step in seen.read_text(), step)
            agent.result()


def test_a_click_that_leads_nowhere_is_explained_on_the_island(home, claude, configure, script):
    (seen := home / "seen").touch()
    script(
        "say(p.Ready())\n"
        "say(p.OpenClicked(next(s for s in scenes if s.cards).cards[0].members[0].key))\n"
        f"for s in scenes: print(s.note, file=open({str(seen)!r}, 'a'), flush=True)"
    )
    configure(surface="island")
    (agent := claude()).prompt()
    with Running(home, DISPLAY=str(home / "no-display:0")):
        agent.finish()
        until(lambda: "Could not go back" in seen.read_text(), seen.read_text)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a name must be text")
def test_a_project_whose_name_is_not_utf_8_is_shown_and_muted(home, claude, configure, script):
    script(
        "say(p.Ready())\n"
        "folder = next(s for s in scenes if s.cards).cards[0].members[0].folder\n"
        "say(p.MuteClicked(None, folder))\n"
        "muted = next(s for s in scenes if s.mutes and s.sessions[0].muted)\n"
        "say(p.MuteClicked(0, muted.mutes[0].folder))\n"
        "next(s for s in scenes if not s.mutes)\n"
        "say(p.Quit())\n"
        "list(scenes)\n"
    )
    configure(surface="island")
    (agent := claude("caf\udce9 50%41")).prompt()
    with Running(home, DISPLAY=str(home / "no-display:0")) as monitor:
        agent.finish()
        until(lambda: psutil.Process(monitor.pid).status() == "zombie", monitor.report)
    assert not monitor.stderr.count("UnicodeEncodeError")


@pytest.mark.programs
def test_the_menus_requests_change_the_settings_mute_and_quit(home, claude, configure, script):
    """The window's own tests show that its menu sends these."""
    script(
        "for request, has_worked in [\n"
        "    (p.Ready(), lambda s: s.sessions),\n"
        "    (p.Unfolded(True), lambda s: s.sessions[0].action == 'Copy resume command'),\n"
        "    (p.Toggle('sound', False), lambda s: not s.sound),\n"
        "    (p.MuteClicked(3600), lambda s: s.muted),\n"
        "    (p.MuteClicked(None, '/code/shop'), lambda s: s.mutes),\n"
        "    (p.MuteClicked(0, '/code/shop'), lambda s: not s.mutes),\n"
        "    (p.Quit(), lambda s: False),\n"
        "]: say(request); any(map(has_worked, scenes))\n"
    )
    require(xclip="xclip")
    settings = configure("# Mine.", surface="island")
    (home / "code" / "shop").mkdir(parents=True)
    claude(registry=False).prompt()
    with Running(home, DISPLAY=str(home / "no-display:0")) as monitor:
        until(lambda: psutil.Process(monitor.pid).status() == "zombie", monitor.report)
    assert ("sound = false" in settings.read_text(), "# Mine." in settings.read_text()) == (
        True,
        True,
    )


@pytest.mark.parametrize(
    ("surface", "platform", "environ", "reason"),
    [
        ("auto", "linux", {"DISPLAY": ":0"}, None),
        ("auto", "linux", {"DISPLAY": ":0", "WAYLAND_DISPLAY": "w"}, ""),
        ("island", "linux", {"DISPLAY": ":0", "WAYLAND_DISPLAY": "w"}, None),
        ("island", "linux", {}, "there is no X display"),
        ("auto", "darwin", {}, None),
        ("notifications", "win32", {}, ""),
    ],
)
def test_where_the_island_is_used(surface, platform, environ, reason):
    assert why_no_island(surface, platform, environ) == reason
