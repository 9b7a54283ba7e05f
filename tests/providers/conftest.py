from contextlib import ExitStack

import pytest

from tests.support.player import Player
from yourturn.providers import PROVIDERS


@pytest.fixture
def agents(agents, request):
    """A file that is named after an agent is about that one."""
    name = request.path.stem.split("_")[1]
    return [name] if name in PROVIDERS else agents


@pytest.fixture
def player(home):
    def make(tape, **alerts):
        player = stack.enter_context(Player(home, tape))
        player.world.start(**alerts)
        return player

    with ExitStack() as stack:
        yield make
