"""The whole matrix: every case for every agent."""

import pytest

from tests.live.further import install
from tests.live.matrix.table import AGENTS, GROUPS, play, rows
from tests.support.programs import missing


@pytest.mark.parametrize(("name", "group"), list(rows(dict.fromkeys(AGENTS, GROUPS))))
def test_an_alert_shows_only_while_it_is_true(name, group, home, project, tmux, desktop):
    if not install.is_ready():
        missing("needs the agent CLIs: python -m tests.live.further.install")
    if failures := play(name, group, home, project, tmux, desktop):
        pytest.fail("\n\n".join(failures), pytrace=False)
