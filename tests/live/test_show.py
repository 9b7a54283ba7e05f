"""The whole need of the real Claude Code and Codex."""

from tests.live.showing import PROMPT, STEPS, shown, shows_an_edit_a_command_and_the_answer

QUESTIONS = [
    {
        "question": f"Which {what} comes first?",
        "header": what.title(),
        "multiSelect": False,
        "options": [{"label": f"{x} {what}", "description": f"The {what} {x}"} for x in "AB"],
    }
    for what in ("shelf", "room")
]


def test_claude_code_shows_edits_a_command_an_answer_and_questions_with_no_monitor(
    claude, project, home
):
    interface = shows_an_edit_a_command_and_the_answer(claude, project)
    path, prompt = claude.guarded_file(project), "Now rename the first"

    interface.ask(prompt)
    change = {"old_string": "Poetry", "new_string": "Travel"}
    cue = claude.model.call(prompt, "Edit", file_path=str(path), **change)
    edit = shown(home, "approval", "\n-Poetry\n+Travel\n", prompt)
    assert (edit["text"], edit["files"]) == (f"Edit: {path}", [])
    interface.approve()

    claude.model.call(cue, "AskUserQuestion", questions=QUESTIONS)
    assert shown(home, "question", "The room B", prompt)["text"].split("\n\n") == [
        "Shelf: Which shelf comes first?\n1. A shelf\n   The shelf A\n2. B shelf\n   The shelf B",
        "Room: Which room comes first?\n1. A room\n   The room A\n2. B room\n   The room B",
    ]


def test_claude_code_shows_its_plan(claude, project, home):
    interface = claude.start(project, "--permission-mode", "plan")
    interface.ask(PROMPT)
    path = claude.model.plan_file(PROMPT)
    cue = claude.model.call(PROMPT, "Write", file_path=path, content=STEPS)
    claude.model.call(cue, "ExitPlanMode")
    assert shown(home, "approval", "shelf 60")["text"] == STEPS


def test_codex_shows_an_edit_a_command_an_answer_and_a_childs_approval(
    codex, project, home, request
):
    """Its approvals are in no file, and a monitor listens for them only from the second turn on."""
    interface = shows_an_edit_a_command_and_the_answer(codex, project)
    request.getfixturevalue("monitor")
    [parent], prompt = codex.sessions(), "Now delegate the rest"

    interface.ask(prompt)
    codex.model.delegate(prompt, "db", "Run the script")
    codex.model.ask_to_run("Run the script", "./migrate.sh \\\n  --force")
    assert shown(home, "approval", "./migrate.sh \\\n  --force", prompt)["session"] == parent
