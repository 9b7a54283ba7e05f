"""Notifications against a server that is scripted from each real one's source, on a private bus."""

import asyncio
import contextlib
import subprocess
import tempfile
from pathlib import Path

import pytest

from yourturn.structs import replace

pytest.importorskip("dbus_fast")

from dbus_fast import Message, Variant
from dbus_fast.aio import MessageBus

from tests.sinks.test_native import card
from tests.support.desktop import BUS_CONFIG, DISMISSED, EXPIRED, SERVER, WITHDRAWN
from tests.support.programs import require
from tests.support.waiting import until
from yourturn.leases.values import Acknowledge, Mute, Snooze
from yourturn.notices import Notices
from yourturn.settings import Alerts
from yourturn.sinks import Open
from yourturn.sinks.desktop import island_suits_wayland, why_no_island
from yourturn.sinks.desktop.notifications import NotificationSink, freedesktop
from yourturn.state.ledger import Ledger
from yourturn.system import desktop_state

pytestmark = pytest.mark.programs

SERVERS = {
    "gnome 43": ("gnome-shell", "43.9"),
    "gnome 46": ("gnome-shell", "46.0"),
    "gnome 48": ("gnome-shell", "48.rc"),
    "gnome 50": ("gnome-shell", "50.1"),
    "plasma": ("Plasma", "6.3.5"),
    "mako": ("mako", "0.0.0"),
    "swaync": ("SwayNotificationCenter", "0.7.3"),
    "xfce": ("Xfce Notify Daemon", "0.9.7"),
    "dunst": ("dunst", "1.9.0 (2022-06-27)"),
}
LIMITS = {"gnome 43": 3, "gnome 46": 3, "gnome 48": 10, "gnome 50": 10, "mako": 5}
GNOMES = [name for name in SERVERS if name.startswith("gnome")]


def on(*names):
    return pytest.mark.parametrize("bench", names, indirect=True)


class Server:
    """`faults` has all that would have crashed, lost or confused the real one."""

    def __init__(self, kind, bus):
        self.kind, self.bus, self.is_gnome = kind, bus, kind in GNOMES
        self.shown, self.faults, self.popups, self.last = {}, [], 0, 0
        self.answers = {}  # To other calls, by member.
        self.before_update = None

    def answer(self, message):
        name, version = SERVERS[self.kind]
        answers = {
            "GetCapabilities": lambda: ("as", [["actions", "body"]]),
            "GetServerInformation": lambda: ("ssss", [name, "", version, "1.2"]),
            "Notify": lambda: ("u", [self._notify(*message.body)]),
            "CloseNotification": lambda: self.close(message.body[0], WITHDRAWN) or ("", []),
        } | self.answers
        if message.member in answers:
            return Message.new_method_return(message, *answers[message.member]())
        return None

    def _notify(self, name, number, icon, summary, body, actions, hints, timeout):
        if number and number not in self.shown:
            self.faults.append("a closed id")
        if number and "x-dunst-stack-tag" in hints:
            self.faults.append("an id with a tag")
        if number and self.before_update:
            self.before_update, _ = None, self.before_update(number)
        old, loud = self.shown.get(number), "urgency" not in hints or hints["urgency"].value
        if old and self.is_gnome:  # From 46 on it asks before it has read the new urgency.
            self.popups += bool(loud if self.kind == "gnome 43" else old["loud"] and old["seen"])
        elif not old:
            self.popups += bool(loud)
            if len(self.shown) == LIMITS.get(self.kind):
                self.faults.append("too many")
                self.close(min(self.shown), EXPIRED)
        number = number or (self.last + 1)
        self.last = max(self.last, number)
        self.shown[number] = {
            "app": old["app"] if old else self._app(name, hints),
            "icon": icon,
            "summary": summary,
            "body": body,
            "timeout": timeout,
            "loud": loud,
            "seen": False,
            "resident": "resident" in hints,
            "actions": dict(zip(actions[::2], actions[1::2], strict=True)),
        }
        return number

    def _app(self, name, hints):
        """As gnome-shell's `_getApp` finds it, for a sender with no window."""
        names = [hints["desktop-entry"].value] if "desktop-entry" in hints else []
        entries = (Path.home() / f".local/share/applications/{n}.desktop" for n in (*names, name))
        return next(filter(Path.exists, entries), None)

    def lose_sender(self):
        """As gnome-shell's `_onNameVanished`."""
        self.shown = {number: each for number, each in self.shown.items() if not each["app"]}

    def let_banners_pass(self):
        for each in self.shown.values():
            each["seen"] = True

    def find(self, project):
        return next((n for n, each in self.shown.items() if project in each["summary"]), None)

    def summaries(self):
        return sorted(each["summary"].removeprefix("Your turn: ") for each in self.shown.values())

    def click(self, number, key=None, token=""):
        """On the body, or else on a button."""
        if self.kind == "xfce" and not key:
            return self.close(number, DISMISSED)
        key = key or "default"
        assert key in self.shown[number]["actions"]
        if token and (self.shown[number]["app"] or self.kind not in ("gnome 46", "gnome 48")):
            self._signal("ActivationToken", "us", number, token)
        for _ in range(2 if (self.kind, key) == ("gnome 43", "default") else 1):
            self._signal("ActionInvoked", "us", number, key)
        stays = self.shown[number]["resident"] and (self.is_gnome or self.kind == "plasma")
        return None if stays else self.close(number, DISMISSED)

    def close(self, number, reason):
        if not self.shown.pop(number, None):
            self.faults.append("a closed id")
        self._signal("NotificationClosed", "uu", number, reason)

    def _signal(self, member, signature, *body):
        path = "/org/freedesktop/Notifications"
        self.bus.send(Message.new_signal(path, SERVER, member, signature, list(body)))


class Bench:
    """Its loop runs only within `do` and `until`."""

    def __init__(self, kind, ledger, runner):
        self.requests, self.messages, self.run = [], [], runner.run
        self.server = self.run(self._serve(kind))
        self.sink = self.do(
            NotificationSink, ledger, Notices(self.messages.append), self.requests.append
        )

    async def _serve(self, kind):
        server = Server(kind, await MessageBus().connect())
        server.bus.add_message_handler(server.answer)
        for name in (SERVER, "org.gnome.Shell", "org.xfce.Xfconf"):
            await server.bus.request_name(name)
        return server

    def do(self, call, *arguments):
        async def do():
            return call(*arguments)

        return self.run(do())

    def until(self, condition):
        return self.run(asyncio.to_thread(until, condition, lambda: self.server.shown))

    def show(self, *cards):
        """Returns once the sink has nothing left to do."""
        self.sink.show(cards, Alerts())
        leases = {member.lease for card in cards for member in card.members}

        def is_done():
            banners = list(self.sink._shown.values())
            return {lease for b in banners for lease in b.leases} == leases and {
                pair for b in banners for pair in b.interruptions
            } == {(card.id, card.interruptions) for card in cards}

        self.until(is_done)
        self.run(self.server.bus.introspect("org.freedesktop.DBus", "/"))  # A round trip.


@pytest.fixture(scope="module")
def address():
    require(dbus_daemon="dbus")
    with tempfile.TemporaryDirectory(prefix="bus-", dir="/tmp") as folder:
        (config := Path(folder, "conf")).write_text(BUS_CONFIG.format(address=f"unix:dir={folder}"))
        command = ["dbus-daemon", f"--config-file={config}", "--nofork", "--print-address"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
            yield daemon.stdout.readline().strip()
            daemon.terminate()


@pytest.fixture(params=SERVERS)
def bench(request, address, tmp_path, monkeypatch):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.setattr(freedesktop, "_CLICK_WINDOW", 0.2)
    ledger = Ledger(tmp_path / "ledger.sqlite", Notices())
    with contextlib.closing(ledger), asyncio.Runner() as runner:
        yield (bench := Bench(request.param, ledger, runner))
        runner.run(bench.sink.close())
        runner.run(bench.server.bus.release_name(SERVER))
        bench.do(bench.server.bus.disconnect)
        runner.run(bench.server.bus.wait_for_disconnect())
    assert (bench.server.faults, bench.server.shown, bench.messages) == ([], {}, [])


def reachable(name, *projects, **options):
    made = card(name, *projects, **options)
    return replace(made, members=tuple(replace(m, action="Go to pane") for m in made.members))


def test_a_burst_pops_up_once_and_again_only_to_interrupt(bench):
    for projects in (["shop"], ["shop", "blog", "api"], ["blog", "api"], ["api"]):
        bench.show(card("a", *projects))
        bench.server.let_banners_pass()
    ((number, shown),) = bench.server.shown.items()
    assert (number, shown["summary"], bench.server.popups) == (1, "Your turn: api", 1)
    assert Path(shown["icon"]).read_bytes().startswith(b"\x89PNG")
    assert shown["timeout"] == (2**31 - 1 if bench.server.kind == "swaync" else 0)
    bench.show(card("a", "docs", "api", interruptions=2))
    assert (len(bench.server.shown), bench.server.popups) == (1, 1 + bench.server.is_gnome)


@on("gnome 43", "mako")
def test_where_the_body_is_cut_short_the_heading_names_who_waits(bench):
    bench.show(card("a", "shop", "blog", "api", "docs"))
    assert bench.server.summaries() == ["shop, blog, api and 1 more"]
    assert ("\n" in bench.server.shown[1]["body"]) is not bench.server.is_gnome


def test_a_click_that_fails_leaves_its_card_and_touches_no_other(bench):
    shop = reachable("a", "shop")
    bench.show(shop, reachable("b", "blog"))
    other, token = bench.server.find("blog"), "" if bench.server.kind == "xfce" else "leave"
    bench.do(bench.server.click, bench.server.find("shop"), None, token)
    bench.until(lambda: bench.requests and bench.server.find("shop"))
    assert bench.requests == [Open(shop.members[0].session.ref, token)]
    assert bench.server.find("blog") == other


@on("dunst", "xfce")
@pytest.mark.parametrize("arrives", [True, False])
def test_a_card_that_its_click_closed_stays_away_while_the_return_is_under_way(bench, arrives):
    bench.show(shop := reachable("a", "shop"))
    bench.do(bench.server.click, 1)
    bench.sink.show([shop], Alerts(), returning={"lease-shop"})
    bench.until(lambda: not bench.sink._shown)
    bench.do(bench.sink.note, "It comes after the cards.")
    bench.until(lambda: bench.server.find("yourturn"))
    assert bench.server.summaries() == ["yourturn"]
    bench.show(*([] if arrives else [shop]))
    assert bool(bench.server.find("shop")) is not arrives


@on(*GNOMES)
def test_on_gnome_a_clicked_banner_makes_way_for_the_message_and_stays_listed(bench):
    bench.show(reachable("a", "shop"), reachable("b", "blog"))
    bench.do(bench.server.click, 1)
    bench.until(lambda: bench.requests)
    bench.do(bench.sink.note, "Could not go back.")
    bench.until(lambda: bench.server.find("yourturn"))
    numbers = [bench.server.find(name) for name in ("blog", "shop", "yourturn")]
    assert (numbers, bench.server.popups) == ([2, 3, 4], 3)


@on("plasma")
def test_a_burst_says_to_which_member_there_is_no_way_back(bench):
    leader, other = (burst := card("a", "shop", "blog")).members
    bench.show(
        replace(burst, members=(replace(leader, no_return_reason="it is in a container"), other))
    )
    assert bench.server.shown[1]["body"].endswith("\nNo way back to shop: it is in a container.")


def test_an_entry_is_installed_only_where_a_token_needs_it_and_before_any_card(bench, tmp_path):
    require(desktop_file_validate="desktop-file-utils")
    bench.until(lambda: bench.sink._notifier._server)
    entries = list(tmp_path.glob(".local/share/applications/*"))
    assert len(entries) == (bench.server.kind in ("gnome 46", "gnome 48"))
    for entry in entries:
        verdict = subprocess.run(["desktop-file-validate", entry], capture_output=True)
        assert (verdict.returncode, verdict.stdout) == (0, b"")


@on("gnome 46")
def test_a_message_outlives_its_sender_and_a_card_does_not(bench):
    bench.do(bench.sink.show_persistent, "It did not start.")
    bench.until(lambda: bench.server.shown)
    bench.sink.show([reachable("a", "shop")], Alerts())
    bench.until(lambda: "a" in bench.sink.on_screen)
    before = bench.server.shown
    bench.server.lose_sender()
    assert [each["body"] for each in bench.server.shown.values()] == ["It did not start."]
    bench.server.shown = before


@on("gnome 48", "dunst")
def test_a_token_serves_once_and_a_later_dismissal_is_heard(bench):
    shop = reachable("a", "shop")
    bench.show(shop)
    for count, token in enumerate(["leave", ""], 1):
        bench.do(bench.server.click, bench.server.find("shop"), None, token)
        bench.until(lambda n=count: len(bench.requests) == n and bench.server.find("shop"))
        bench.run(asyncio.sleep(freedesktop._CLICK_WINDOW))
    bench.do(bench.server.close, bench.server.find("shop"), DISMISSED)
    bench.until(lambda: len(bench.requests) == 3)
    ref = shop.members[0].session.ref
    assert bench.requests == [Open(ref, "leave"), Open(ref), Acknowledge(("lease-shop",))]


def test_after_a_click_for_one_member_the_others_are_shown(bench):
    bench.show(reachable("a", "shop", "blog"))
    bench.do(bench.server.click, 1)
    bench.until(lambda: bench.requests)
    bench.show(reachable("a", "blog"))
    bench.until(lambda: bench.server.summaries() == ["blog"])


@on(*GNOMES)
def test_on_gnome_a_card_with_no_way_back_still_takes_its_own_click(bench):
    bench.show(shop := card("a", "shop"))
    bench.do(bench.server.click, 1)
    assert bench.until(lambda: bench.requests) == [Open(shop.members[0].session.ref)]


@on("xfce")
@pytest.mark.parametrize(("made", "key"), [(reachable, "dismiss"), (card, None)])
def test_on_xfce_a_button_dismisses_what_a_click_would_open(bench, made, key):
    bench.show(made("a", "shop"))
    bench.do(bench.server.click, 1, key)
    assert bench.until(lambda: bench.requests) == [Acknowledge(("lease-shop",))]


def test_a_project_can_be_muted_where_there_are_buttons(bench):
    bench.show(card("a", "shop"))
    if bench.server.kind in ("mako", "dunst"):
        key, request = "snooze", Snooze(("lease-shop",), 600)
        assert bench.server.shown[1]["actions"] == {"snooze": "Snooze"}
    else:
        key, request = "mute", Mute(3600, "/shop")
    bench.do(bench.server.click, 1, key)
    assert bench.until(lambda: bench.requests) == [request]


@on("plasma")
def test_a_session_with_no_project_cannot_mute_them_all(bench):
    (member,) = (shop := card("a", "shop")).members
    bench.show(
        replace(shop, members=(replace(member, session=replace(member.session, project="")),))
    )
    assert "mute" not in bench.server.shown[1]["actions"]


@on("plasma")
def test_a_card_that_closes_as_it_is_updated_gets_a_new_id(bench):
    bench.show(card("a", "shop"))
    bench.server.before_update = lambda number: bench.server.close(number, DISMISSED)
    bench.show(card("a", "shop", "blog"))
    assert (list(bench.server.shown), bench.requests) == ([2], [Acknowledge(("lease-shop",))])


@on("plasma")
def test_a_card_that_the_server_expired_returns_only_for_a_new_member(bench):
    bench.show(card("a", "shop", "blog"))
    bench.do(bench.server.close, 1, EXPIRED)
    bench.show(card("b", "api"), card("a", "shop", "blog"))
    bench.show(card("a", "shop"))
    assert bench.server.shown == {}
    bench.show(card("a", "shop", "docs"))
    assert list(bench.server.shown) == [3]


@on(*LIMITS)
def test_beyond_a_servers_limit_the_least_urgent_share_a_card(bench):
    most = LIMITS[bench.server.kind]
    names = "abcdefghijkl"[: most + 2]
    for count in range(1, len(names) + 1):
        bench.show(*(card(name, name) for name in names[:count]))
        bench.server.let_banners_pass()
    assert bench.server.summaries() == [*names[: most - 1], ", ".join(names[most - 1 :])]
    popups = bench.server.popups
    assert popups == len(names) or not bench.server.is_gnome
    bench.do(bench.sink.note, "A message takes a place too.")
    bench.until(lambda: "yourturn" in bench.server.summaries())
    assert len(bench.server.shown) == most
    bench.show(*(card(name, name) for name in names[3:]))
    assert bench.server.summaries() == [*names[3:], "yourturn"]
    assert bench.server.popups == popups + 1 or not bench.server.is_gnome


@on("mako")
@pytest.mark.parametrize("modes", [["default"], ["default", "do-not-disturb"], ["dnd"], []])
def test_do_not_disturb_is_a_mode_of_mako(bench, modes):
    bench.server.answers["ListModes"] = lambda: ("as", [modes])
    assert bench.run(desktop_state.do_not_disturb()) is (
        modes[-1:] in (["do-not-disturb"], ["dnd"])
    )


@on("xfce", "plasma")
def test_the_setting_of_xfce_counts_only_for_its_server(bench, monkeypatch):
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "XFCE")
    bench.server.answers["GetProperty"] = lambda: ("v", [Variant("b", True)])
    assert bench.run(desktop_state.do_not_disturb()) is (bench.server.kind == "xfce" or None)


@on("plasma")
@pytest.mark.parametrize(
    ("desktop", "version", "extension", "chosen"),
    [
        ("KDE", "", False, True),
        ("ubuntu:GNOME", "42.9", False, True),
        ("GNOME", "46.0", False, False),
        ("GNOME", "49.alpha", True, True),
        ("GNOME", "", False, False),
        ("sway", "", False, False),
    ],
)
def test_the_island_is_chosen_where_its_click_is_as_good(
    bench, monkeypatch, desktop, version, extension, chosen
):
    environ = {"XDG_CURRENT_DESKTOP": desktop, "WAYLAND_DISPLAY": "nowhere", "DISPLAY": "nowhere"}
    for name, value in environ.items():
        monkeypatch.setenv(name, value)
    bench.server.answers["Get"] = lambda: ("v", [Variant("s", version)])
    if extension:
        bench.server.answers["List"] = lambda: ("s", ["[]"])
    suits = bench.run(island_suits_wayland())
    assert (why_no_island("auto", "linux", environ, suits_wayland=suits) is None) is chosen
