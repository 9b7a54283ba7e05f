"""Windows's private copies of AppData, played on any system."""

import os
import sys
from argparse import Namespace
from types import SimpleNamespace

import platformdirs
import pytest

from tests.support.running import Running
from yourturn import paths
from yourturn.cli import autostart
from yourturn.errors import UserError
from yourturn.paths import Paths
from yourturn.state import instance
from yourturn.system import packages

PRIVATE = "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Local"


@pytest.fixture
def local(home, monkeypatch):
    (local := home / "AppData/Local").mkdir(parents=True)
    for module in (paths, autostart):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setattr(platformdirs, "user_config_path", lambda: local)
    return local


def test_a_new_user_has_everything_outside_app_data(home, local):
    own = Paths.of_user()
    assert (own.state, own.settings) == (home / ".yourturn", home / ".yourturn/config.toml")


@pytest.mark.parametrize("place", [".", PRIVATE])
def test_what_an_earlier_release_stored_stays_in_use(local, place):
    (earlier := local / place / "yourturn").mkdir(parents=True)
    own = Paths.of_user()
    assert (own.state, own.settings) == (earlier, earlier / "config.toml")


def test_a_monitor_that_runs_from_the_earlier_folder_is_found(home, local):
    (local / "yourturn").mkdir()
    (home / ".yourturn").mkdir()
    with Running(home, **{"XDG_STATE_HOME": local} if sys.platform != "win32" else {}):
        assert instance.is_running(Paths.of_user())


@pytest.mark.parametrize("switch", ["on", "off"])
def test_autostart_is_refused_where_no_login_would_see_it(local, monkeypatch, switch):
    assert packages.enclosing(local) == ""

    def redirected(path):
        return local / PRIVATE / os.path.relpath(path, local)

    with monkeypatch.context() as patch, pytest.raises(UserError, match="inside the app Claude,"):  # noqa: PT012
        patch.setattr(os.path, "realpath", redirected)
        autostart.autostart(Namespace(switch=switch))
    assert list(local.iterdir()) == []
