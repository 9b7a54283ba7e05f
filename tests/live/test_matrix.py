"""A share of the matrix: each kind of evidence once, on the agents that start soonest."""

import pytest

from tests.live.matrix.table import play, rows

SHARE = {
    "claude": ["crash"],
    "codex": ["close resume"],
    "codex_no_daemon": ["approval edit slow death"],
    "gemini": ["approval kill"],
    "pi": ["headless stay", "two restart"],
}


@pytest.mark.parametrize(("name", "group"), list(rows(SHARE)))
def test_an_alert_shows_only_while_it_is_true(name, group, home, project, tmux, desktop):
    if failures := play(name, group, home, project, tmux, desktop):
        pytest.fail("\n\n".join(failures), pytrace=False)
