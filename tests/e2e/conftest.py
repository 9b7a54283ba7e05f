import contextlib
import os
import subprocess

import pytest

from tests.support import running
from tests.support import tmux as tmuxes
from tests.support.fake_agents import Claude, Codex
from tests.support.programs import missing, require
from tests.support.running import environment, paths


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture(autouse=True)
def configure(home):
    """Writes the settings. The delay is short from the start, as these tests run in real time."""

    def configure(text="", alerts="", surface="notifications"):
        path = paths(home).settings
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            f"[alerts]\ndelay = 0.2\nsurface = '{surface}'\n{alerts}\n{text}", encoding="utf-8"
        )
        return path

    configure()
    return configure


@pytest.fixture
def claude(home, stack):
    return lambda *args, **options: stack.enter_context(Claude(home, *args, **options))


@pytest.fixture
def codex(home, stack):
    return lambda *args, **options: stack.enter_context(Codex(home, *args, **options))


@pytest.fixture
def desktop(tmp_path, stack):
    from tests.support import desktop as desktops  # It needs dbus-fast, which only Linux has.

    require(**desktops.PROGRAMS)
    return stack.enter_context(desktops.Desktop(tmp_path / "desktop"))


@pytest.fixture
def tmux(home, stack):
    require(**tmuxes.PROGRAMS)
    return stack.enter_context(tmuxes.Tmux(environment(home)))


@pytest.fixture
def in_namespace(monkeypatch):
    """Makes commands start in a user namespace of their own, after the shell line `setup`."""
    require(unshare="util-linux")

    def in_namespace(setup):
        shell = ["sh", "-c", f'{setup} && exec "$@"', "-"]
        prefix = ["unshare", "--map-root-user", "--mount", *shell]
        if subprocess.run([*prefix, "true"], capture_output=True).returncode:
            missing("needs user namespaces: sysctl kernel.apparmor_restrict_unprivileged_userns=0")
        monkeypatch.setattr(running, "COMMAND", prefix + running.COMMAND)

    return in_namespace


@pytest.fixture
def unreadable(monkeypatch):
    """Takes every right from a file for a time. Commands cannot override that, even as root."""
    if os.geteuid() == 0:
        require(setpriv="util-linux")
        monkeypatch.setattr(running, "COMMAND", ["setpriv", *running.NO_OVERRIDE, *running.COMMAND])

    @contextlib.contextmanager
    def unreadable(path, mode=0):
        before = path.stat().st_mode
        path.chmod(mode)
        try:
            yield
        finally:
            path.chmod(before)

    return unreadable
