"""The Run key, in the real registry but below a scratch key, which no login reads."""

import json
import subprocess
import sys
import uuid

import pytest

from tests.support.fake_agents import Claude
from tests.support.running import environment, paths, yourturn
from tests.support.waiting import until
from yourturn.autostart import Launch
from yourturn.errors import UserError

if sys.platform != "win32":
    pytest.skip("only Windows has a registry", allow_module_level=True)

import winreg

from yourturn.autostart.windows import RunKey

USER = winreg.HKEY_CURRENT_USER
RUN = r"Microsoft\Windows\CurrentVersion\Run"
LAUNCH = Launch(sys.executable, {"PATH": r"C:\bin"})


def contents(name):
    with winreg.OpenKey(USER, name) as key:
        keys, values, _ = winreg.QueryInfoKey(key)
        found = {name: sorted(winreg.EnumValue(key, i) for i in range(values))}
        for i in range(keys):
            found |= contents(rf"{name}\{winreg.EnumKey(key, i)}")
    return found


def put(name, value, data, kind):
    with winreg.CreateKey(USER, name) as key:
        winreg.SetValueEx(key, value, 0, kind, data)


@pytest.fixture
def root():
    winreg.CreateKey(USER, name := rf"Software\yourturn-test-{uuid.uuid4().hex[:8]}").Close()
    yield name
    for key in reversed(contents(name)):
        winreg.DeleteKey(USER, key)


@pytest.mark.parametrize("before", [None, "another", "yourturn"])
def test_on_is_repeatable_and_off_leaves_the_registry_as_it_was(root, before):
    if before:
        put(rf"{root}\{RUN}", before, r"%USERPROFILE%\mine.exe", winreg.REG_EXPAND_SZ)
    entry, original = RunKey(root), contents(root)
    assert not entry.remove()
    assert bool(entry.add(LAUNCH)) == (before == "yourturn")
    once = contents(root)
    assert entry.add(LAUNCH) == []
    assert contents(root) == once != original
    assert entry.remove()
    assert contents(root) == original


def test_it_says_when_windows_has_it_switched_off(root):
    approved = rf"{root}\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run"
    put(approved, "yourturn", b"\3" + bytes(11), winreg.REG_BINARY)
    assert "switched off" in RunKey(root).add(LAUNCH)[0]


def test_a_python_that_would_open_a_console_is_refused(root, home):
    with pytest.raises(UserError, match="pythonw"):
        RunKey(root).add(Launch(str(home / "python.exe"), {}))
    assert contents(root) == {root: []}


def test_a_login_starts_a_monitor_without_a_console_that_watches_the_saved_folder(root, home):
    odd = "a b 100% %PATH% $x & é"
    RunKey(root).add(Launch(sys.executable, {"CLAUDE_CONFIG_DIR": str(home / odd)}))
    ((_, command, kind),) = contents(root)[rf"{root}\{RUN}"]
    assert (kind, 'pythonw.exe" ' in command) == (winreg.REG_SZ, True)
    with Claude(home, root=odd) as agent, subprocess.Popen(command, env=environment(home)) as run:
        try:
            agent.prompt()
            until(lambda: json.loads(yourturn(home, "status", "--json").stdout)["monitor"])
            until(lambda: agent.id in yourturn(home, "status", "--json").stdout)
            assert yourturn(home, "stop").stdout == "Stopped.\n"
            assert run.wait(60) == 0
        finally:
            run.kill()
    assert "Traceback" not in (paths(home).state / "autostart.log").read_text()
