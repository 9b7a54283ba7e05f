from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import running
from tests.support.world import World
from yourturn.providers import PROVIDERS

_DESKTOP = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
# A test that uses one of these fixtures, or lies in this folder, is marked `programs` for it.
_FIXTURES_WITH_PROGRAMS = {
    "desktop",
    "in_namespace",
    "network",
    "release",
    "serve",
    "speaker",
    "tmux",
    "unreadable",
}
# Starting Python is nearly all that these cost, and the tests use them by the hundred.
_SHORT_COMMANDS = {
    "ack",
    "doctor",
    "explain",
    "history",
    "logs",
    "mute",
    "show",
    "snooze",
    "status",
    "unmute",
}
_LIVE = Path(__file__).with_name("live")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="leave out the tests that need a real program or another system, and allow no skip",
    )


def pytest_configure(config):
    if config.getoption("quick"):
        running.IN_PROCESS.update(_SHORT_COMMANDS)


@pytest.hookimpl(tryfirst=True)  # So that `-m` sees the marks.
def pytest_collection_modifyitems(config, items):
    for item in items:
        fixtures = getattr(item, "fixturenames", ())
        if _LIVE in item.path.parents or _FIXTURES_WITH_PROGRAMS.intersection(fixtures):
            item.add_marker("programs")
    items.sort(key=lambda item: not item.get_closest_marker("sleeps"))
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)


def _is_quick(item):
    is_for_another_system = any(mark.args[0] for mark in item.iter_markers("skipif"))
    return not is_for_another_system and not item.get_closest_marker("programs")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if item.config.getoption("quick") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"--quick allows no skip. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def _away_from_the_real_home(tmp_path_factory, monkeypatch):
    """Code that runs in the test's own process must not find the developer's agents or desktop."""
    nowhere = tmp_path_factory.getbasetemp() / "nowhere"
    for name in ("HOME", "USERPROFILE", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(nowhere))
    for name in (
        *_DESKTOP,
        *(name for provider in PROVIDERS.values() for name in provider.variables),
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def home(tmp_path):
    (path := tmp_path / "home").mkdir()
    return path


@pytest.fixture
def agents():
    """Those that the `world` watches."""
    return ["claude", "codex", "opencode"]


@pytest.fixture
def world(home, agents):
    with World(home, agents) as world:
        yield world
