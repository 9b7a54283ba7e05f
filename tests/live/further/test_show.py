"""The whole need of every further agent that asks for approvals."""

import pytest

from tests.live import showing
from tests.live.further import install
from tests.live.matrix.table import AGENTS
from tests.support.programs import missing

ASKING = ["copilot", "gemini", "opencode", "qwen", "cline", "grok", "kilo", "kimi", "omp", "vibe"]


@pytest.mark.parametrize("name", ASKING)
def test_an_edit_a_command_and_an_answer_are_shown_whole(name, home, project, tmux, monitor):
    if not install.is_ready():
        missing("needs the agent CLIs: python -m tests.live.further.install")
    agent, model = AGENTS[name]
    with model() as model:
        showing.shows_an_edit_a_command_and_the_answer(agent(home, tmux, model), project)


def test_geminis_plan_is_put_together_from_the_file_that_it_wrote(gemini, home, project):
    interface = gemini.start(project, "--approval-mode", "plan")
    interface.ask(showing.PROMPT)
    cue = gemini.model.call(showing.PROMPT, "write_file", file_path="a.md", content=showing.STEPS)
    gemini.model.call(cue, "exit_plan_mode", plan_filename="a.md")
    assert showing.shown(home, "approval", "shelf 60")["text"] == showing.STEPS
