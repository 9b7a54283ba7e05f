"""A real `pip install` over a running monitor."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support import running
from tests.support.running import Running, environment, paths, yourturn
from tests.support.waiting import until
from yourturn.state import snapshot

CHECKOUT = Path(__file__).parents[2]
pytestmark = pytest.mark.programs


def pip(home, *arguments):
    command = [sys.executable, "-m", "pip", "--isolated", *map(str, arguments)]
    done = subprocess.run(command, env=environment(home), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """This checkout as two releases, by version."""
    folder = tmp_path_factory.mktemp("wheels")
    shutil.copytree(CHECKOUT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, folder)
    for version in ("9.0.0", "10.0.0"):
        text = (CHECKOUT / "pyproject.toml").read_text()
        (folder / "pyproject.toml").write_text(
            re.sub("(?m)^version = .*", f'version = "{version}"', text)
        )
        pip(
            folder, "wheel", "--no-deps", "--no-build-isolation", "--no-index", "-w", folder, folder
        )
    return {wheel.name.split("-")[1]: wheel for wheel in folder.glob("*.whl")}


@pytest.fixture
def installer(home, tmp_path, wheels, monkeypatch):
    """Runs pip for an environment with 9.0.0, whose dependencies are borrowed from ours."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    python = tmp_path / "venv/bin/python"
    pip(home, "--python", python, "install", "--no-deps", "--no-index", wheels["9.0.0"])
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.setattr(running, "COMMAND", [str(python.with_name("yourturn"))])
    return lambda *arguments: pip(home, "--python", python, *arguments)


def release(home):
    published = snapshot.read(paths(home).snapshot)
    return published and published.snapshot and published.release


def test_the_monitor_carries_on_as_the_new_release_and_loses_no_alert(
    home, desktop, installer, wheels, claude, configure, stack
):
    configure(alerts="burst_window = 0")
    blocked, finishing = claude("shop"), claude("blog")
    monitor = stack.enter_context(Running(home, **desktop.env, PATH=home))
    blocked.ask_approval()
    finishing.prompt()
    lease = monitor.wait_for("delivered")["lease"]
    installer("install", "--no-deps", "--no-index", wheels["10.0.0"])
    monitor.wait_for("withdrawn", reason="stopped")
    finishing.finish()  # While neither release is watching.
    monitor.wait_for("ready", 2)
    assert monitor.wait_for("restored")["lease"] == lease
    monitor.wait_for("delivered", session=finishing.id)
    until(lambda: desktop.displayed() == 2)
    assert (until(lambda: release(home)), monitor.has_ended, monitor.stderr) == (
        "10.0.0",
        False,
        "",
    )
    assert sum("sound-name" in each.hints for each in desktop.sent) == 2


@pytest.mark.sleeps
def test_one_in_the_background_waits_through_an_uninstall_and_says_so(
    home, installer, wheels, stack
):
    def notices():
        return [each.topic for each in snapshot.read(paths(home).snapshot).snapshot.notices]

    stack.callback(yourturn, home, "stop")
    assert yourturn(home, "start").returncode == 0
    installer("uninstall", "--yes", "yourturn")
    until(lambda: "installation" in notices())
    installer("install", "--no-deps", "--no-index", "--ignore-installed", wheels["10.0.0"])
    until(lambda: release(home) == "10.0.0")
    assert "installation" not in notices()
    assert json.loads(yourturn(home, "status", "--json").stdout)["monitor"]


SIGNALLED_WHILE_STOPPING = """
import asyncio, signal
from yourturn.cli import main
from yourturn.sources.tracker import Tracker

close = Tracker.aclose
async def signal_and_close(tracker):
    signal.raise_signal(signal.SIGTERM)
    await asyncio.sleep(0)
    await close(tracker)
Tracker.aclose = signal_and_close
exit(main())
"""


def test_a_signal_ends_a_monitor_that_is_already_stopping_for_an_upgrade(
    home, tmp_path, installer, wheels, stack, monkeypatch
):
    command = [str(tmp_path / "venv/bin/python"), "-c", SIGNALLED_WHILE_STOPPING]
    monkeypatch.setattr(running, "COMMAND", command)
    monitor = stack.enter_context(Running(home))
    installer("install", "--no-deps", "--no-index", wheels["10.0.0"])
    until(lambda: monitor.has_ended or len(monitor.named("ready")) > 1, monitor.report)
    assert (monitor.stop(), len(monitor.named("ready"))) == (0, 1)


WRITTEN_LAST = """
import asyncio, pathlib, sysconfig
from yourturn.monitor.upgrade import Installation
from yourturn.notices import Notices

async def main():
    installation = Installation()
    [folder] = pathlib.Path(sysconfig.get_path("purelib")).glob("yourturn-*.dist-info")
    for name in ("INSTALLER", "RECORD", "METADATA"):
        (folder / name).touch()
        installation.check(Notices(), print)
        print(name, len(asyncio.all_tasks()) > 1)
asyncio.run(main())
"""


def test_the_files_that_pip_writes_after_compiling_are_no_second_upgrade(home, tmp_path, installer):
    """The new release may have started by then, and would take its cards down once more."""
    command = [tmp_path / "venv/bin/python", "-c", WRITTEN_LAST]
    said = subprocess.check_output(command, env=environment(home), text=True)
    assert said.splitlines() == ["INSTALLER False", "RECORD False", "METADATA True"]


def test_start_leaves_a_later_release_running(home, installer, monkeypatch, stack):
    stack.enter_context(Running(home))
    monkeypatch.setattr(running, "COMMAND", [sys.executable, "-m", "yourturn"])
    assert (yourturn(home, "start").stdout, release(home)) == (
        "A monitor is already running.\n",
        "9.0.0",
    )
