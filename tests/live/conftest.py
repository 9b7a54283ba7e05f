"""Seals every test in this folder, and sets the scene inside the seal."""

import re
from pathlib import Path

import pytest

from tests.live import install, seal
from tests.live.chat_model import ChatModel
from tests.live.claude import Claude
from tests.live.claude_model import ClaudeModel
from tests.live.codex import Codex
from tests.live.codex_model import CodexModel
from tests.live.copilot import Copilot
from tests.live.gemini import Gemini
from tests.live.gemini_model import GeminiModel
from tests.live.opencode import OpenCode
from tests.live.person import Person
from tests.live.pi import Pi
from tests.live.qwen import Qwen
from tests.live.relay import Relay
from tests.support.desktop import Desktop
from tests.support.running import Running, environment
from tests.support.tmux import Tmux


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem():
    made = yield
    if seal.is_inside() or made is None:
        return made
    nodes = made if isinstance(made, list) else [made]
    return [Relay.replacing(node) if isinstance(node, pytest.Item) else node for node in nodes]


@pytest.fixture(autouse=True)
def _away_from_the_real_home():
    """The seal has seen to that, and its home must stay in force."""


@pytest.fixture
def home():
    assert seal.is_inside(), "only the seal's home is a scratch one"
    return Path.home()


@pytest.fixture
def project(home):
    folder = home / "code" / "bookshop"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def desktop(tmp_path):
    with Desktop(tmp_path / "desktop") as desktop:
        yield desktop


@pytest.fixture
def monitor(home, desktop):
    settings = home / ".config" / "yourturn" / "config.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text("[alerts]\ndelay = 0.5\nsurface = 'notifications'\n")
    with Running(home, **desktop.env) as monitor:
        yield monitor
    print(monitor.report())  # pytest shows it if the test failed.


@pytest.fixture
def tmux(home):
    with Tmux(environment(home, SHELL="/bin/bash", PATH=install.search_path())) as tmux:
        yield tmux


@pytest.fixture
def person(home, desktop, tmux, request):
    name = re.sub(r"\W+", "-", request.node.name).strip("-")
    with Person(home, desktop, tmux, name) as person:
        yield person


@pytest.fixture
def claude(home, tmux):
    with ClaudeModel() as model:
        yield Claude(home, tmux, model)


@pytest.fixture
def codex(home, tmux):
    with CodexModel() as model:
        yield Codex(home, tmux, model)


@pytest.fixture
def copilot(home, tmux):
    with ChatModel() as model:
        yield Copilot(home, tmux, model)


@pytest.fixture
def gemini(home, tmux):
    with GeminiModel() as model:
        yield Gemini(home, tmux, model)


@pytest.fixture
def opencode(home, tmux):
    with ChatModel() as model:
        yield OpenCode(home, tmux, model)


@pytest.fixture
def pi(home, tmux):
    with ChatModel() as model:
        yield Pi(home, tmux, model)


@pytest.fixture
def qwen(home, tmux):
    with ChatModel() as model:
        yield Qwen(home, tmux, model)
