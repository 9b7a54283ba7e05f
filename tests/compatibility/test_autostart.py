"""What the release wrote for the next login still starts the monitor."""

import plistlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import require
from tests.support.running import environment, yourturn
from tests.support.waiting import until

_WRITE_LAUNCH_AGENT = """
import os, pathlib
from yourturn.autostart import launch_like_this
{}(pathlib.Path.home()).add(launch_like_this(os.environ))
"""


@pytest.fixture
def log_in(home, tmp_path, claude, stack):
    """Runs a command, which must start a monitor that alerts from the saved folder."""

    def log_in(command, **variables):
        with (log := tmp_path / "log").open("w") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            login = subprocess.Popen(
                command, env=environment(home, **variables), cwd=home, **streams
            )
        stack.enter_context(login)
        stack.callback(login.kill)
        stack.callback(yourturn, home, "stop")
        until(lambda: '"ready"' in log.read_text(), log.read_text)
        claude(root="saved").ask_approval()
        until(lambda: '"delivered"' in log.read_text(), log.read_text)

    return log_in


def test_the_desktop_entry(home, release, log_in):
    require(gio="libglib2.0-bin")
    done = yourturn(home, "autostart", "on", CLAUDE_CONFIG_DIR=home / "saved", **release)
    assert done.returncode == 0
    entry = home / ".config/autostart/yourturn.desktop"
    assert release["PYTHONPATH"] not in entry.read_text()  # So it starts the new code.
    log_in(["gio", "launch", entry])
    assert "no longer" in yourturn(home, "autostart", "off").stdout
    assert not entry.parent.exists()


def test_the_launch_agents_command(home, release, is_first, log_in):
    module, entry = ("launchd", "entry") if is_first else ("files", "launchd_entry")
    code = _WRITE_LAUNCH_AGENT.format(f"from yourturn.autostart.{module} import {entry}\n{entry}")
    env = environment(home, CLAUDE_CONFIG_DIR=home / "saved", **release)
    subprocess.run([sys.executable, "-c", code], env=env, check=True)
    job = plistlib.loads((home / "Library/LaunchAgents/yourturn.monitor.plist").read_bytes())
    assert "PYTHONPATH" not in job["EnvironmentVariables"]
    log_in(job["ProgramArguments"], **job["EnvironmentVariables"])


def test_the_run_keys_module_is_still_there(home, release):
    # Read, as only Windows can import it.
    source = Path(release["PYTHONPATH"], "yourturn/autostart/windows.py").read_text()
    (module,) = re.findall(r'^_MODULE = "(.+)"$', source, re.MULTILINE)
    command = [sys.executable, "-P", "-c", f"import {module}"]
    done = subprocess.run(command, env=environment(home), cwd=home, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
