"""`doctor` on a pretend Mac, whose monitor is allowed other things than its terminal."""

import json
import os
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from tests.support.running import Running, paths
from yourturn.doctor import Finding, Level, desktop, permissions
from yourturn.jump import automation
from yourturn.jump.plan import Precision
from yourturn.jump.route import Route
from yourturn.jump.terminals import Place
from yourturn.jump.terminals.macos import ITERM
from yourturn.monitor.permissions import Permissions, report
from yourturn.settings import Alerts, Host, Settings
from yourturn.sources.hosts import link_errors
from yourturn.system.programs import Completed

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it plays macOS")
FOCUS = "Library/DoNotDisturb/DB/Assertions.json"


@pytest.fixture
def doctor(home, monkeypatch):
    """Its own terminal, iTerm2, answers all that it is asked."""
    pane = Place(ITERM.name, Precision.PANE, (), focused=True, no_other_tab=True, app=ITERM.id)
    monkeypatch.setattr(desktop, "sys", mock.Mock(wraps=sys, platform="darwin", executable="py"))
    monkeypatch.setattr(desktop, "route", lambda *_: Route((pane,)))
    monkeypatch.setattr(
        desktop.System, "process_info", lambda *_: SimpleNamespace(tty="/dev/ttys001")
    )
    monkeypatch.setattr(desktop.desktop_state, "prepare", mock.AsyncMock(return_value=True))
    settings = Settings(alerts=Alerts(surface="notifications"))
    return lambda: " ".join(
        f"{each.message} {each.cure}"
        for each in desktop.examine(paths(home), settings, sound_fault=None)
    )


def test_focus_is_what_the_monitor_can_read(home, doctor):
    """This process has another home, in which there is no such file."""
    assert "They are the monitor's own, and none answers." in doctor()
    with Running(home):
        assert "Focus cannot be read" in doctor()
        (home / FOCUS).parent.mkdir(parents=True)
        (home / FOCUS).write_text(json.dumps({"data": [{"storeAssertionRecords": [{}]}]}))
        said = doctor()
    assert ("Focus cannot be read" in said, "Do-not-disturb is on" in said) == (False, True)
    assert "the terminal or the Python that started it" in said


@pytest.mark.parametrize(
    ("code", "words"),
    [(0, "may control iTerm2"), (-1743, "Security > Automation"), (-1744, "has not yet asked")],
)
def test_what_is_in_view_is_said_to_be_held_only_with_the_monitors_consent(
    home, doctor, monkeypatch, code, words
):
    def answer(own, command):
        with mock.patch.object(automation.System, "run", return_value=Completed(0, f"{code}\n")):
            report(own.permissions, command.app)

    paths(home).state.mkdir(parents=True, exist_ok=True)
    monkeypatch.setattr(automation, "_consents", {})
    monkeypatch.setattr(permissions.inbox, "send", answer)
    monkeypatch.setattr(permissions.snapshot, "read", lambda _: SimpleNamespace(pid=os.getpid()))
    said = doctor()
    assert words in said
    assert ("what is in view is held" in said) is (code == 0)


def test_an_earlier_answer_is_never_taken_for_this_one(home, monkeypatch):
    with Running(home):
        assert permissions.ask(paths(home), None) == Permissions(None, None)
        monkeypatch.setattr(permissions.inbox, "send", lambda *_: None)
        monkeypatch.setattr(permissions, "_TIMEOUT", 0)
        assert permissions.ask(paths(home), None) is None


def test_a_host_that_only_the_monitor_cannot_reach_is_a_problem(monkeypatch):
    monkeypatch.setattr(link_errors, "sys", SimpleNamespace(platform="darwin"))
    host, said = Host("nas", ssh="nas"), "ssh: connect to host nas port 22: No route to host"
    notice = link_errors.ended(host, 255, said, greeted=False, banner="").notice(host)
    (finding,) = permissions.unreached([notice], [Finding("hosts", Level.OK, "nas answers.")])
    assert (finding.level, "Local Network" in finding.cure) == (Level.PROBLEM, True)
    assert not list(
        permissions.unreached([notice], [Finding("hosts", Level.PROBLEM, notice.cause)])
    )
