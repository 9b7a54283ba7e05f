"""The real monitor against each real notification server, judged by what is on the screen."""

import time

import pytest

from tests.desktops.real import Gnome, difference
from tests.e2e.test_notifications import turn
from tests.hosts.machines import script
from tests.support.running import Running
from tests.support.waiting import until


def on(*names):
    return pytest.mark.parametrize("desktop", names, indirect=True)


class ScreenWatcher:
    """Sees what has come since it first looked."""

    def __init__(self, desktop):
        self._desktop = desktop
        self._empty = self._at_rest()

    def sees(self):
        return difference(self._empty, self._at_rest())

    def popup(self):
        return until(self.sees, "a popup", 90)

    def nothing(self):
        until(lambda: not self.sees(), "an empty screen", 90)

    def _at_rest(self):
        def is_still():
            time.sleep(0.2)
            frames.append(self._desktop.frame())
            return not difference(*frames[-2:])

        frames = [self._desktop.frame()]
        until(is_still, "the screen at rest", 90)
        return frames[-1]


@pytest.fixture
def start(home, desktop, stack):
    return lambda: (stack.enter_context(Running(home, **desktop.env)), ScreenWatcher(desktop))


def cards(desktop):
    return [n for n in desktop.notifications() if "resident" in n.hints]


def naming(desktop, *projects):
    """Waits until the cards name these and no other."""

    def named():
        text = " ".join(n.summary + n.body for n in cards(desktop))
        return {name for name in ("shop", "blog", "api", "docs", "site") if name in text}

    until(lambda: named() == {*projects}, lambda: f"{projects}, but {cards(desktop)}")
    return cards(desktop)


def test_a_burst_is_shown_updated_and_withdrawn(desktop, start, claude, codex, photograph):
    _, watcher = start()
    shop, blog, api = turn(claude("shop")), turn(codex("blog")), turn(claude("api"))
    (burst,) = naming(desktop, "shop", "blog", "api")
    watcher.popup()
    photograph("burst")
    blog.prompt()
    api.prompt()
    assert [card.id for card in naming(desktop, "shop")] == [burst.id]
    watcher.popup()
    photograph("updated")
    shop.prompt()
    naming(desktop)
    watcher.nothing()
    assert desktop.server.poll() is None


def test_do_not_disturb_holds_a_card_until_it_ends(desktop, start, claude, photograph):
    monitor, watcher = start()
    desktop.turn_on_do_not_disturb(True)
    turn(claude())
    assert monitor.wait_for("held")["reason"] == "do_not_disturb"
    assert not any(n.app == "yourturn" for n in desktop.sent)
    watcher.nothing()
    desktop.turn_on_do_not_disturb(False)
    naming(desktop, "shop")
    watcher.popup()
    photograph("released")


def test_a_failed_click_leaves_its_card_and_a_good_one_ends_no_other(
    home, desktop, start, claude, tmux, configure, photograph
):
    def click_the_top_one_of_two():
        for agent in agents:
            before = len(monitor.named("delivered", session=agent.id))
            agent.prompt()
            agent.ask_approval()
            monitor.wait_for("delivered", before + 1, session=agent.id)
        until(lambda: [n.actions.get("default", "")[:6] for n in cards(desktop)] == ["Attach"] * 2)
        box = watcher.popup()
        photograph("two")
        desktop.click((box.left + box.right) // 2, box.top + 45)

    terminal = script(home / "terminal", f"printenv XDG_ACTIVATION_TOKEN >{home}/token; exit 1")
    configure(f"[open]\nterminal = ['{terminal}']", alerts="burst_window = 0")
    monitor, watcher = start()
    agents = [claude("shop"), claude("blog")]
    for agent in agents:
        agent.adopt(tmux.open(["cat"], home).pid)
    click_the_top_one_of_two()
    until(lambda: [n for n in desktop.sent if "Could not go back" in n.body], monitor.report)
    naming(desktop, "shop", "blog")
    watcher.popup()
    if isinstance(desktop, Gnome):  # It shows one at a time, and the pointer is still there.
        until(lambda: desktop.js("Main.messageTray._notification?.title") == "yourturn", "why")
    photograph("failed")
    assert (monitor.named("withdrawn"), monitor.stderr.count("Could not go back")) == ([], 1)
    assert bool((home / "token").read_text()) is desktop.sends_token

    for agent in agents:
        agent.prompt()
    until(lambda: not desktop.notifications(), "the cards and the message go")
    watcher.nothing()
    script(terminal, f'sleep 3; exec {desktop.terminal} "$@"')  # A slow one.
    click_the_top_one_of_two()
    clicked = len(desktop.sent)
    ended = monitor.wait_for("withdrawn", reason="acknowledged")["session"]
    naming(desktop, "blog" if ended == agents[0].id else "shop")
    watcher.popup()
    photograph("returned")
    assert len(monitor.named("withdrawn", reason="acknowledged")) == 1
    assert [n for n in desktop.sent[clicked:] if not n.replaces] == []


@on("gnome")
def test_on_gnome_neither_an_update_nor_a_restart_pops_up_again(desktop, start, claude):
    monitor, watcher = start()
    turn(claude("shop"))
    blog, api = turn(claude("blog")), turn(claude("api"))
    naming(desktop, "shop", "blog", "api")
    watcher.popup()
    desktop.key("Shift_L")  # A banner goes once someone is there.
    watcher.nothing()
    blog.prompt()
    naming(desktop, "shop", "api")
    assert not watcher.sees()
    monitor.kill()
    api.prompt()
    start()
    naming(desktop, "shop")
    assert not watcher.sees()
    assert listed(desktop) == ["Your turn: shop"]


@on("gnome")
def test_on_gnome_more_cards_than_it_keeps_lose_none(desktop, start, claude, configure, photograph):
    configure(alerts="burst_window = 0")
    monitor, watcher = start()
    agents = {name: claude(name) for name in ("shop", "blog", "api", "docs", "site")}
    for name, agent in agents.items():
        agent.prompt()
        agent.ask_approval() if name == "shop" else agent.finish()
        monitor.wait_for("delivered", session=agent.id)
    naming(desktop, *agents)
    assert len(listed(desktop)) == 3
    assert "Needs approval: shop" in listed(desktop)
    desktop.click(640, 16)  # The clock.
    watcher.popup()
    photograph("list")
    for name in ("blog", "site"):
        agents.pop(name).prompt()
    alone = ["Needs approval: shop", "Your turn: api", "Your turn: docs"]
    until(lambda: sorted(listed(desktop)) == alone, lambda: listed(desktop))
    assert {closed.reason for closed in desktop.closed} == {3}


def listed(gnome):
    return gnome.js("Main.messageTray.getSources().flatMap(s => s.notifications).map(n => n.title)")


@on("swaync")
def test_on_swaync_a_popup_outlasts_its_usual_time(home, desktop, start, claude):
    _, watcher = start()
    turn(claude())
    alone = watcher.popup()
    desktop.notify("Another app's", timeout=-1)
    until(lambda: watcher.sees() != alone, "both")
    until(lambda: watcher.sees() == alone, "ours outlast the other")


@on("gnome", "plasma")
def test_left_to_choose_it_shows_the_island(desktop, start, claude, configure, photograph):
    configure(surface="auto")
    monitor, watcher = start()
    agent = claude()
    agent.prompt()
    agent.ask_approval()
    until(lambda: (box := watcher.sees()) and box.bottom - box.top > 80, monitor.report, 90)
    photograph("island")
    assert (desktop.sent, monitor.stderr) == ([], "")
