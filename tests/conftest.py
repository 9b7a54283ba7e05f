import pytest
from hypothesis import HealthCheck, settings

from tests.support.world import World
from yourturn.providers import PROVIDERS

_DESKTOP = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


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
def world(home):
    with World(home) as world:
        yield world
