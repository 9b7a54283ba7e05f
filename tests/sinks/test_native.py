"""System notifications on macOS and Windows, against stand-ins for their notification centres."""

import asyncio
import contextlib
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.support.waiting import until
from yourturn.leases.values import Acknowledge
from yourturn.model import Card, Member, Need, Session
from yourturn.notices import Notices
from yourturn.settings import Alerts
from yourturn.sinks import Open
from yourturn.sinks.desktop import notifications
from yourturn.sinks.desktop.notifications import NotificationSink, macos
from yourturn.sinks.desktop.notifications.notifier import Banner
from yourturn.state.ledger import Ledger
from yourturn.terms import LOCAL, NeedKind, SessionRef, State

ODD = """-(a) "b" 'c' $(touch x) `d` <e>; & \\"""
TERMINAL_NOTIFIER = """
import json, pathlib, sys
folder = pathlib.Path(sys.argv[0]).parent
if (folder / "refusing").exists():
    sys.exit(3)
assert not any(value[0] in '-([{<"' for value in sys.argv[2::2])
given = {name: value.removeprefix("\\\\") for name, value in zip(sys.argv[1::2], sys.argv[2::2])}
if group := given.get("-list"):
    print(group if (folder / group).exists() else "")
elif group := given.get("-remove"):
    (folder / group).unlink(missing_ok=True)
else:
    assert "-sound" not in given
    (folder / "draft").write_text(json.dumps([given["-title"], *given["-message"].split("\\n")]))
    (folder / "draft").rename(folder / given["-group"])
"""


class Mac:
    platform = "darwin"

    def __init__(self, folder, monkeypatch):
        if sys.platform == "win32":
            pytest.skip("the stand-in is a script with a #! line")
        self.folder = folder
        (folder / "terminal-notifier").write_text(f"#!{sys.executable} -S\n{TERMINAL_NOTIFIER}")
        (folder / "terminal-notifier").chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))

    def text(self, card):
        with contextlib.suppress(FileNotFoundError):
            return json.loads((self.folder / f"yourturn-{card}").read_text())

    def clear(self, card):
        (self.folder / f"yourturn-{card}").unlink()

    def refuse(self, refusing):
        (self.folder / "refusing").touch() if refusing else (self.folder / "refusing").unlink()


class Windows:
    """Stands in for the library and its toaster."""

    platform = "win32"
    Toast = ToastAudio = SimpleNamespace
    ToastDuration = SimpleNamespace(Long="long")
    ToastDismissalReason = SimpleNamespace(USER_CANCELED=0, TIMED_OUT=2)

    def __init__(self, folder, monkeypatch):
        self.toasts, self.texts, self.banners, self.refusing = {}, {}, 0, False
        self.WindowsToaster = lambda name: self
        monkeypatch.setitem(sys.modules, "windows_toasts", self)

    def show_toast(self, toast):
        if self.refusing:
            raise OSError("not allowed")
        assert toast.audio.silent
        self.banners += 1
        self.toasts[toast.tag] = toast
        self.update_toast(toast)

    def update_toast(self, toast):
        if toast.tag in self.toasts:
            self.texts[toast.tag] = list(filter(None, toast.text_fields))
        return toast.tag in self.toasts

    def remove_toast(self, toast):
        self.clear(toast.tag)

    def text(self, card):
        return self.texts.get(card)

    def clear(self, card):
        self.toasts.pop(card, None)
        self.texts.pop(card, None)

    def refuse(self, refusing):
        self.refusing = refusing


class Bench:
    def __init__(self, centre, folder, runner):
        self.centre, self.folder, self.runner = centre, folder, runner
        self.messages, self.requests, self.ledger = [], [], None

    def start(self):
        """An earlier sink is abandoned, as by a crash."""

        async def start():
            for task in asyncio.all_tasks() - {asyncio.current_task()}:
                task.cancel()
            notices, platform = Notices(self.messages.append), self.centre.platform
            self.ledger = Ledger(self.folder / "ledger.sqlite", notices)
            return NotificationSink(self.ledger, notices, self.requests.append, platform=platform)

        if self.ledger:
            self.ledger.close()
        self.sink = self.runner.run(start())

    def until(self, condition):
        return self.runner.run(asyncio.to_thread(until, condition))

    def show(self, *cards, **alerts):
        """Returns once the sink has dealt with them, which a card that comes after shows."""
        self.sink.show([*cards, card("last", "x")], Alerts(**alerts))
        self.until(lambda: self.centre.text("last"))
        self.sink.show(cards, Alerts(**alerts))
        self.until(lambda: not self.centre.text("last"))


@pytest.fixture(params=[Mac, Windows])
def bench(request, tmp_path, monkeypatch):
    with asyncio.Runner() as runner:
        bench = Bench(request.param(tmp_path, monkeypatch), tmp_path, runner)
        bench.start()
        yield bench
        runner.run(bench.sink.close())
        bench.ledger.close()


windows = pytest.mark.parametrize("bench", [Windows], indirect=True)


def card(name, *projects, interruptions=1, agent="Codex", preview="Rounded once."):
    need = Need(NeedKind.FINISHED, "turn", 0, preview=preview)
    sessions = [Session("codex", p, f"/{p}", State.WAITING, 0, 0, agent=agent) for p in projects]
    return Card(name, tuple(Member(f"lease-{s.id}", s, need) for s in sessions), interruptions)


def test_a_card_appears_shrinks_and_is_withdrawn(bench):
    bench.show(card("a", "shop", "blog", preview=""))
    assert bench.centre.text("a") == [
        "Your turn: shop and 1 more",
        "Codex",
        "+ blog: your turn · Codex",
    ]
    bench.show(card("a", "blog", agent=ODD))
    assert bench.centre.text("a") == ["Your turn: blog", f"{ODD}", "Rounded once."]
    bench.show()
    assert (bench.centre.text("a"), bench.messages) == (None, [])


def test_a_closed_notification_comes_back_only_for_a_new_member(bench):
    bench.show(card("a", "shop", "blog"))
    bench.centre.clear("a")
    bench.show(card("a", "blog"))
    assert bench.centre.text("a") is None
    bench.show(card("a", "blog", "wiki"))
    assert bench.centre.text("a")


def test_what_a_crash_left_is_withdrawn_and_so_is_what_closing_would_leave(bench):
    bench.show(card("a", "shop"), card("b", "blog"))
    bench.start()
    bench.show(card("b", "blog"))
    heading, *_ = bench.until(lambda: bench.centre.text("b"))
    assert (bench.centre.text("a"), heading) == (None, "Your turn: blog")
    bench.runner.run(bench.sink.close())
    assert bench.centre.text("b") is None


def test_a_refusal_is_told_once_and_tried_again(bench):
    bench.centre.refuse(True)
    bench.sink.show([card("a", "shop")], Alerts())
    bench.until(lambda: bench.messages)
    bench.centre.refuse(False)
    refusal, relief = bench.until(lambda: bench.messages[1:] and bench.messages)
    assert ("not allowed" in refusal, relief) == (True, "Desktop notifications are back.")
    assert bench.centre.text("a")


def test_with_nothing_installed_it_says_what_is_missing(bench, monkeypatch, home):
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setitem(sys.modules, "windows_toasts", None)
    bench.start()
    bench.sink.show([card("a", "shop")], Alerts())
    (message,) = bench.until(lambda: bench.messages)
    assert {"darwin": "brew install", "win32": "`toasts` extra"}[bench.centre.platform] in message


@pytest.mark.parametrize("bench", [Mac], indirect=True)
def test_without_terminal_notifier_a_mac_gets_a_dated_one_whose_words_are_arguments(bench):
    (bench.folder / "terminal-notifier").unlink()
    said = bench.folder / "said"
    record = f"import json, sys; print(json.dumps(sys.argv[1:]), file=open({str(said)!r}, 'a'))"
    (bench.folder / "osascript").write_text(f"#!{sys.executable} -S\n{record}")
    (bench.folder / "osascript").chmod(0o755)
    bench.start()
    bench.sink.show([card("a", "shop", agent=ODD)], Alerts())
    bench.until(lambda: bench.sink.on_screen)
    _, script, moment, heading, body = json.loads(said.read_text())
    assert (script, moment[:6], heading) == (macos.SCRIPT, "As of ", "Your turn: shop")
    assert body.startswith(f"{ODD}")
    bench.runner.run(bench.sink.close())
    assert bench.sink.on_screen == {"a"}  # It does not claim to have withdrawn it.


def test_a_message_is_shown_in_passing(bench, monkeypatch):
    async def say():
        bench.sink.note("Could not return to shop.")

    monkeypatch.setattr(notifications, "TRANSIENT_SECONDS", 3600)
    bench.runner.run(say())
    assert bench.until(lambda: bench.centre.text("message")) == [
        "yourturn",
        "Could not return to shop.",
    ]
    monkeypatch.setattr(notifications, "TRANSIENT_SECONDS", 0)
    bench.runner.run(say())
    bench.until(lambda: not bench.centre.text("message"))


@windows
def test_a_fault_of_our_own_is_told_and_the_card_still_comes(bench, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(bench.centre, "Toast", None)
        bench.sink.show([card("a", "shop")], Alerts())
        assert "Showing notifications failed (TypeError" in bench.until(lambda: bench.messages)[0]
    bench.until(lambda: bench.centre.text("a"))


@windows
def test_a_toast_dismissed_before_its_call_returns_is_acknowledged(bench):
    def dismiss(toast):
        toast.on_dismissed(SimpleNamespace(reason=Windows.ToastDismissalReason.USER_CANCELED))

    bench.centre.show_toast = dismiss
    bench.sink.show([card("a", "shop")], Alerts())
    assert bench.until(lambda: bench.requests) == [Acknowledge(("lease-shop",))]


@windows
def test_only_an_interruption_raises_the_banner_again(bench):
    banners = []
    for wanted in [card("a", "x"), card("a", "x", "y"), card("a", "z", "x", interruptions=2)]:
        before = bench.centre.banners + 1  # For the card that `show` adds.
        bench.show(wanted)
        banners.append(bench.centre.banners - before)
    assert banners == [1, 0, 1]


@windows
def test_dismissing_a_toast_acknowledges_it_but_its_timing_out_does_not(bench):
    bench.show(card("a", "shop"), card("b", "blog"))
    reasons = Windows.ToastDismissalReason
    bench.centre.toasts["a"].on_dismissed(SimpleNamespace(reason=reasons.TIMED_OUT))
    bench.centre.toasts["b"].on_dismissed(SimpleNamespace(reason=reasons.USER_CANCELED))
    assert bench.until(lambda: bench.requests) == [Acknowledge(("lease-blog",))]


@windows
def test_a_click_on_a_toast_opens_its_present_leader(bench):
    bench.show(card("a", "shop", "blog"))
    bench.show(card("a", "blog"))
    bench.centre.toasts["a"].on_activated(None)
    assert bench.until(lambda: bench.requests) == [Open(SessionRef(LOCAL, "codex", "blog"))]


@pytest.mark.skipif(sys.platform == "win32", reason="it needs /bin/sh")
def test_a_click_on_macos_passes_text_through_the_shell_as_it_is(tmp_path, monkeypatch):
    (python := tmp_path / f"python {ODD}").write_text('#!/bin/sh\nprintf "%s\\n" "$PATH" "$@"')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    banner = Banner("a", "", ("",), SessionRef(LOCAL, "codex", ODD))
    script = macos.options(banner, {"PATH": ODD})["execute"]
    result = subprocess.run(["/bin/sh", "-c", script], cwd=tmp_path, env={}, capture_output=True)
    assert result.stdout.decode().splitlines() == [ODD, "-P", "-m", "yourturn", "open", "--", ODD]
