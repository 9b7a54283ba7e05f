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


PLAN_FILE = r'/home/[^ "]+/(plan|plans/[\w-]+)\.md'
OLD, NEW = "shelf 60", "the last shelf"
REVISED = showing.STEPS.replace(OLD, NEW)


def test_copilots_plan_is_put_together_from_its_edits(copilot, home, project):
    copilot.start(project, "--plan").ask(showing.PROMPT)
    model, path = copilot.model, copilot.model.mention(PLAN_FILE)
    cue = model.call(showing.PROMPT, "create", path=path, file_text=showing.STEPS)
    cue = model.call(cue, "edit", path=path, old_str=OLD, new_str=NEW)
    model.call(cue, "exit_plan_mode", summary="- Sort the books")
    assert showing.shown(home, "approval", NEW)["text"] == REVISED


@pytest.mark.parametrize("agent", ["grok"], indirect=True)
def test_groks_plan_is_put_together_from_its_edits(agent, home, project):
    agent.start(project).ask(showing.PROMPT)
    (model := agent.model).wait_for(cue := model.call(showing.PROMPT, "enter_plan_mode"))
    path = model.mention(PLAN_FILE)
    cue = model.call(cue, "write", file_path=path, content=showing.STEPS)
    cue = model.call(cue, "search_replace", file_path=path, old_string=OLD, new_string=NEW)
    model.call(cue, "exit_plan_mode")
    assert showing.shown(home, "approval", NEW)["text"] == REVISED


def test_opencodes_plan_is_whole_after_a_later_turn_has_revised_it(opencode, home, project):
    interface = opencode.start(
        project, "--agent", "plan", settings={"permission": {}}, OPENCODE_EXPERIMENTAL_PLAN_MODE=1
    )
    interface.ask(showing.PROMPT)
    model, path = opencode.model, opencode.model.mention(PLAN_FILE)
    cue = model.call(showing.PROMPT, "write", filePath=path, content=showing.STEPS)
    model.call(cue, "plan_exit")
    assert showing.shown(home, "approval", OLD)["text"] == showing.STEPS

    interface.terminal.wait_for("esc dismiss")
    interface.terminal.press("Escape")
    interface.terminal.wait_for(interface.ready)
    interface.ask(prompt := "Reword the last step")
    model.call(model.call(prompt, "edit", filePath=path, oldString=OLD, newString=NEW), "plan_exit")
    assert showing.shown(home, "approval", NEW, prompt)["text"] == REVISED
