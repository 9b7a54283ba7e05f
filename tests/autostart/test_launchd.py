"""`start` and `autostart` on macOS, against a pretend launchd."""

import json
import os
import plistlib
import shutil
import signal
import sys
from argparse import Namespace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest

from tests.autostart.launchd import Launchd
from tests.support.fake_agents import Claude
from tests.support.running import environment, paths, yourturn
from tests.support.waiting import until
from yourturn.autostart import Launch, bundle
from yourturn.autostart.files import launchd_entry
from yourturn.cli import autostart, start
from yourturn.doctor import permissions
from yourturn.errors import UserError
from yourturn.state import snapshot

if sys.platform != "win32":
    from yourturn.autostart import launchd

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it starts jobs through sh")
ODD = "a b \"c\" 'd' $HOME `id` <é> &"


@pytest.fixture
def mac(home, monkeypatch, capsys):
    mac = Launchd(home)
    darwin = mock.Mock(wraps=sys, platform="darwin")
    darwin.stderr = SimpleNamespace(write=lambda text: sys.stderr.write(text))
    for command in (start, autostart):
        monkeypatch.setattr(command, "sys", darwin)
    monkeypatch.setattr(bundle, "programs", mac)
    monkeypatch.setattr(start, "desktops", mock.Mock(**{"has_ended.return_value": False}))
    with mock.patch.dict(os.environ, environment(home), clear=True):
        yield mac
    if snapshot.read(paths(home).snapshot):
        yourturn(home, "stop")
    mac.log_out()


def monitor(home):
    published = until(lambda: (found := snapshot.read(paths(home).snapshot)) and found)
    until(lambda: snapshot.read(paths(home).snapshot).snapshot)
    return psutil.Process(published.pid)


def switch(to):
    autostart.autostart(Namespace(switch=to))


def test_start_runs_it_under_the_app_with_the_shells_variables_and_stop_ends_both(
    home, mac, capsys
):
    os.environ.update(
        CLAUDE_CONFIG_DIR=str(home / ODD),
        LESS_TERMCAP_md="\x1b[1m",
        LATIN="\udce9",
        __CFBundleIdentifier="com.apple.Terminal",
    )
    with Claude(home, root=ODD) as agent:
        agent.prompt()
        start.start(Namespace())
        assert agent.id in [
            each.session for each in snapshot.read(paths(home).snapshot).snapshot.sessions
        ]
    said, (applet,), (job,) = capsys.readouterr(), mac.processes.values(), mac.jobs.values()
    assert "is watching" in said.out
    assert "launchd" not in said.err
    assert applet.pid in [parent.pid for parent in monitor(home).parents()]
    (identity,) = permissions.examine(
        paths(home), permissions.ask(paths(home), None), None, wants_focus=False
    )
    assert identity.message == "macOS knows the monitor as the app yourturn."
    variables = monitor(home).environ()
    assert (variables["PATH"], variables["LESS_TERMCAP_md"]) == (
        os.pathsep.join(dict.fromkeys(filter(os.path.isabs, os.environ["PATH"].split(":")))),
        "\x1b[1m",
    )
    assert "__CFBundleIdentifier" not in variables
    assert not Path(job["StandardOutPath"]).parent.exists()  # The variables were in there.
    assert not (home / "Library/LaunchAgents").exists()
    assert yourturn(home, "stop").stdout == "Stopped.\n"
    assert applet.wait(30) == 0


@pytest.mark.parametrize("fault", ["osacompile", "bootstrap", "killed", "hung"])
def test_start_falls_back_and_says_why(home, mac, capsys, monkeypatch, fault):
    mac.faults = {fault}
    mac.applet = "os.kill(os.getpid(), 9)" if fault == "killed" else "import time; time.sleep(600)"
    monkeypatch.setattr(launchd, "_TIMEOUT", 0.1 if fault == "hung" else 30)
    start.start(Namespace())
    said = capsys.readouterr()
    why = {"killed": "it ended without a word", "hung": "it was not ready"}
    assert "is watching" in said.out
    assert "launchd started no monitor" in said.err
    assert why.get(fault, "Input/output error") in said.err
    assert monitor(home).ppid() == os.getpid()
    assert (mac.jobs, [each for each in mac.processes.values() if each.poll() is None]) == ({}, [])


def test_a_monitor_that_refuses_to_run_is_not_blamed_on_launchd(home, mac, capsys):
    paths(home).state.parent.mkdir(parents=True)
    paths(home).state.write_text("in the way")
    with pytest.raises(UserError, match=r"could not start: .* cannot be used"):
        start.start(Namespace())
    assert "launchd" not in capsys.readouterr().err


def test_over_ssh_launchd_is_left_alone(home, mac):
    start.desktops.current.return_value = ()
    start.start(Namespace())
    assert (mac.calls, monitor(home).ppid()) == ([], os.getpid())


@pytest.mark.parametrize("name", ["applet", "droplet"])
def test_the_app_has_our_name_and_is_made_again_only_if_it_must_be(home, mac, monkeypatch, name):
    mac.name = name
    bundle.make(home)
    made = {path.name for path in bundle.location(home).glob("Contents/*/*")}
    assert made == {"yourturn", "yourturn.rsrc"}
    info = plistlib.loads((bundle.location(home) / "Contents/Info.plist").read_bytes())
    assert (info["CFBundleName"], info["LSUIElement"]) == ("yourturn", True)
    assert {"NSAppleEventsUsageDescription", "NSLocalNetworkUsageDescription"} < info.keys()
    assert sys.prefix not in json.dumps(info) + bundle.executable(home).read_text().split("\n")[2]
    bundle.make(home)
    assert mac.calls.count("codesign") == 1
    bundle.executable(home).unlink()
    bundle.make(home)
    monkeypatch.setitem(bundle._INFO, "CFBundleName", "later")
    bundle.make(home)
    assert mac.calls.count("codesign") == 3
    assert list(bundle.location(home).parent.iterdir()) == [bundle.location(home)]


def test_a_python_with_an_odd_path_stays_one_word(home, mac):
    (python := home / ODD).write_text('#!/bin/sh\necho "usage: $*" | tee "$HOME/told"\n')
    python.chmod(0o755)
    launchd.add_login_entry(home, Launch(str(python), {}))
    assert until((home / "told").read_text) == "usage: -P -m yourturn run --help\n"


@pytest.mark.parametrize("ending", ["crash", "kill", "logout"])
def test_a_login_runs_it_under_the_app_and_only_a_crash_counts_as_one(home, mac, capsys, ending):
    launchd_entry(home).add(Launch("/old/python", {}))  # As 0.2.0 wrote it.
    switch("on")
    assert "whether yourturn can control your terminal" in capsys.readouterr().out
    shutil.rmtree(paths(home).state, ignore_errors=True)
    applet, running = mac.log_in(), monitor(home)
    assert applet.pid in [parent.pid for parent in running.parents()]
    assert mac.jobs["yourturn.monitor"]["KeepAlive"] == {"Crashed": True}
    switch("off")
    assert (running.is_running(), (home / "Library/LaunchAgents").exists()) == (True, False)
    if ending == "logout":
        applet.terminate()
    else:
        running.send_signal(signal.SIGSEGV if ending == "crash" else signal.SIGKILL)
    assert applet.wait(30) == {"crash": -signal.SIGABRT, "kill": 0, "logout": -15}[ending]
    until(lambda: not snapshot.read(paths(home).snapshot), "the monitor end")


def test_an_upgrade_hands_over_inside_the_app(home, mac, tmp_path):
    package = shutil.copytree(Path(bundle.__file__).parents[1], tmp_path / "site/yourturn")
    os.environ["PYTHONPATH"] = str(package.parent)
    start.start(Namespace())
    before, (applet,) = monitor(home), mac.processes.values()
    (package / "__init__.py").touch()
    until(lambda: paths(home).log.read_text().count("Ready, with") == 2, "the new release")
    assert (monitor(home), applet.poll()) == (before, None)


def test_no_login_depends_on_an_app_that_does_not_start(home, mac, capsys):
    mac.applet = "os.kill(os.getpid(), 9)"
    switch("on")
    assert "as plain Python" in capsys.readouterr().out
    assert mac.log_in().pid == monitor(home).pid
