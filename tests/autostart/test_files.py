"""The desktop entry and the LaunchAgent: what they start, and that `off` undoes `on`."""

import json
import os
import plistlib
import subprocess
import sys

import pytest

from tests.support.fake_agents import Claude
from tests.support.programs import require
from tests.support.running import environment, yourturn
from tests.support.waiting import until
from yourturn.autostart import Launch, launch_like_this
from yourturn.autostart.files import launchd_entry, xdg_entry
from yourturn.errors import UserError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has the Run key")
linux = pytest.mark.skipif(sys.platform != "linux", reason="it launches a desktop entry")
ODD = "a b \"c\" 'd' 100% %f $HOME `id` \\n; <é> & ~"
LAUNCH = Launch("/opt/python", {"PATH": "/bin"})


@pytest.fixture(params=["xdg", "launchd"])
def entry(request, home):
    return xdg_entry(home / ".config") if request.param == "xdg" else launchd_entry(home)


def contents(home):
    return {
        path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in home.rglob("*")
    }


def start_as_at_login(home, entry):
    require(desktop_file_validate="desktop-file-utils", gio="libglib2.0-bin")
    verdict = subprocess.run(["desktop-file-validate", entry], capture_output=True, text=True)
    assert (verdict.returncode, verdict.stdout) == (0, "")
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.run(["gio", "launch", entry], env=environment(home), cwd=home, check=True, **streams)


@pytest.mark.parametrize("before", ["nothing", "the folder", "a file", "a link", "a broken link"])
def test_on_is_repeatable_and_off_leaves_the_home_as_it_was(home, entry, before):
    path = home / entry.place
    (home / "dotfile").write_text("mine")
    if before != "nothing":
        path.parent.mkdir(parents=True)
    if before == "a file":
        path.write_text("mine")
        path.chmod(0o600)
    elif "link" in before:
        path.symlink_to(home / ("dotfile" if before == "a link" else "gone"))
    original = contents(home)
    assert not entry.remove()
    assert contents(home) == original
    assert bool(entry.add(LAUNCH)) == (before not in ("nothing", "the folder"))
    once = contents(home)
    assert b"/opt/python" in path.read_bytes()
    assert entry.add(LAUNCH) == []
    assert contents(home) == once
    assert entry.remove()
    assert contents(home) == original


def test_off_keeps_a_folder_that_has_since_been_used(home, entry):
    entry.add(LAUNCH)
    (other := (home / entry.place).with_name("other")).touch()
    entry.remove()
    assert list(other.parent.iterdir()) == [other]


def test_a_second_foreign_file_never_overwrites_the_first(home, entry):
    (path := home / entry.place).parent.mkdir(parents=True)
    path.write_text("first")
    entry.add(LAUNCH)
    path.write_text("second")
    both = contents(home)
    with pytest.raises(UserError, match="Move one away"):
        entry.add(LAUNCH)
    assert not entry.remove()
    assert contents(home) == both


def test_the_launch_agent_carries_odd_text_as_it_is(home):
    launch = Launch(f"/{ODD}/python", {"CODEX_HOME": f"/{ODD}<plist"})
    (entry := launchd_entry(home)).add(launch)
    job = plistlib.loads((home / entry.place).read_bytes())
    assert job["ProgramArguments"] == [launch.python, "-P", "-m", "yourturn", "run", "--json"]
    assert (job["EnvironmentVariables"], job["RunAtLoad"]) == (launch.variables, True)
    assert os.path.basename(entry.place) == f"{job['Label']}.plist"


@linux
@pytest.mark.parametrize("name", [ODD, "a=b"])
@pytest.mark.programs
def test_the_desktop_entry_carries_odd_text_as_it_is(home, name):
    (python := home / name).write_text('#!/bin/sh\necho "$@" > a; printenv ODD >> a; mv a told\n')
    python.chmod(0o755)
    (entry := xdg_entry(home)).add(Launch(str(python), {"ODD": ODD}))
    start_as_at_login(home, entry.place)
    until((home / "told").exists)
    assert (home / "told").read_text() == f"-P -m yourturn run --json\n{ODD}\n"


@linux
@pytest.mark.programs
def test_a_login_starts_a_monitor_that_watches_the_saved_folder(home):
    assert yourturn(home, "autostart", "on", CLAUDE_CONFIG_DIR=home / ODD).returncode == 0
    (home / "json.py").write_text("raise SystemExit")
    with Claude(home, root=ODD) as agent:
        agent.prompt()
        start_as_at_login(home, home / ".config/autostart/yourturn.desktop")
        try:
            until(lambda: json.loads(yourturn(home, "status", "--json").stdout)["monitor"])
            assert agent.id in yourturn(home, "status", "--json").stdout
        finally:
            assert yourturn(home, "stop").stdout == "Stopped.\n"


def test_the_command_says_what_it_did(home):
    assert "next login" in yourturn(home, "autostart", "on").stdout
    assert "no longer" in yourturn(home, "autostart", "off").stdout
    assert "was not on" in yourturn(home, "autostart", "off").stdout
    assert not (home / "Library/LaunchAgents").exists()
    assert contents(home) == {} or sys.platform == "darwin"  # There the app stays, for `start`.


def test_a_folder_that_cannot_be_made_is_refused(home):
    for name in (".config", "Library"):
        (home / name).write_text("in the way")
    result = yourturn(home, "autostart", "on")
    assert result.returncode == 1
    assert result.stderr.startswith("yourturn: cannot change")


def test_only_folders_are_saved_and_they_are_made_absolute():
    environ = {"PATH": "/a:.::/b:/a", "CODEX_HOME": "work", "OPENAI_API_KEY": "secret"}
    saved = launch_like_this(environ).variables
    assert saved == {"PATH": "/a:/b", "CODEX_HOME": os.path.abspath("work")}


@pytest.mark.parametrize("value", ["/a\nExec=other", "/\udcff"])
def test_what_an_entry_cannot_hold_is_refused(value):
    with pytest.raises(UserError, match="CODEX_HOME"):
        launch_like_this({"CODEX_HOME": value})
