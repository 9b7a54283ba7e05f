"""The whole of each need on the recordings of the real agents."""

import json
import re

import pytest

from tests.support.player import Player
from tests.support.tapes import TAPES
from yourturn.providers.markdown import excerpt, prose
from yourturn.sources import whole
from yourturn.text import command, plain

# The needs whose words are in no file, or not yet.
WITHOUT_TEXT = {
    "antigravity/editor": {"finished"},
    "claude/background-blocked-at-start": {"approval"},
    "claude/mcp-form": {"question"},
    "claude/permission-while-streaming": {"approval"},
    "codex/legacy-turns": {"error"},
    "kiro/cli-2": {"error"},
}

MORE = " and so on" * 400 + " to the end"
DATABASE = "Which database?\n1. SQLite\n   One file\n2. Postgres\n   A server"
HELLO = ("finished", "Say hello", "Hello from the shop.")
TESTS = ("finished", "Run the tests", "All tests pass.")
CLEAN = ("approval", "Clean the build", "rm -r build && sleep 6")
DELETE = ("approval", "Delete the docs", "rm -r docs")
PICK = ("question", "Pick a database", f"Database: {DATABASE}")
REJECTED = ("error", "Check the prices", "Mock request rejected")
CART = "Fix the cart total"
NEEDS = {
    "antigravity/everyday": [HELLO],
    "claude/ask-user-question": [
        ("question", CART, "Rounding: Which rounding?\n1. up\n   Round up\n2. down\n   Round down")
    ],
    "claude/background-subagent-permission": [("approval", CART, "./deploy.sh 3")],
    "claude/bash-mode-after-turn": [("finished", "!./check.sh 3", "The checks passed.")],
    "claude/error-auth": [("error", CART, "Invalid API key · Fix external API key")],
    "claude/exit-plan-mode": [
        ("approval", CART, "1. Round once."),
        ("finished", CART, "The cart total is fixed."),
    ],
    "claude/permission-deny": [("approval", CART, "./deploy.sh 1")],
    "cline/everyday": [
        TESTS,
        CLEAN,
        REJECTED,
        (*PICK[:2], "Which database?\n1. SQLite\n2. Postgres"),
    ],
    "codex/async-question": [
        ("question", "Add prices", "Which currency should prices use?\n1. Euro\n2. Dollar")
    ],
    "codex/plan-mode-question": [
        (
            "approval",
            "Plan the order history",
            "# Order history\n1. Add a table.\n2. Add a page.\n",
        ),
        ("finished", "Implement the plan.", "Order history is in place."),
    ],
    "codex/steer-while-working": [
        ("finished", "Also check the linter", "Tests and linter are clean.")
    ],
    "copilot/edges": [DELETE, (*PICK[:2], "Which database?\n\n1. SQLite\n2. Postgres")],
    "copilot/everyday": [TESTS, (*REJECTED[:2], "400 Mock request rejected")],
    "cursor/everyday": [TESTS, (*REJECTED[:2], "The model is not available.")],
    "gemini/edges": [PICK, ("finished", "Delegate a survey", "The survey came back clean.")],
    "grok/everyday": [DELETE, (*PICK[:2], DATABASE)],
    "kilo/everyday": [TESTS, CLEAN, PICK, REJECTED],
    "kimi/everyday": [
        (*DELETE[:2], "rm -rf docs"),
        PICK,
        (*REJECTED[:2], "400 Mock request rejected"),
    ],
    "kiro/cli-2": [TESTS],
    "kiro/cli-3": [
        (*CLEAN[:2], "rm -r build"),
        ("finished", CLEAN[1], "The build folder is gone."),
    ],
    "omp/everyday": [TESTS, (*PICK[:2], DATABASE), (*REJECTED[:2], "400 Mock request rejected")],
    "opencode/edges": [DELETE, PICK],
    "opencode/everyday": [TESTS, REJECTED],
    "opencode/v2-everyday": [("finished", CLEAN[1], "The build folder is gone."), REJECTED],
    "opencode/v2-upgraded": [PICK],
    "pi/everyday-v0-73": [TESTS, (*REJECTED[:2], "400 Mock request rejected")],
    "qwen/edges": [PICK],
    "qwen/everyday": [TESTS, (*REJECTED[:2], "400 Mock request rejected")],
    "vibe/everyday": [TESTS, DELETE, PICK],
}


def alerted(player):
    """The row and the whole need of each session that is on a card, as the tape goes on."""
    for window in sorted(player.header["expect"], key=lambda window: window["from"]):
        world = player.until(window["from"] + 3).world
        for row in world.snapshot.sessions:
            if row.session == window["session"] and row.need in window["needs"]:
                yield row, whole.of_row(row, world.settings)


@pytest.mark.parametrize("tape", TAPES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_whole_need_is_the_text_that_its_preview_was_made_of(tape, home):
    lacking = set()
    with Player(home, tape) as player:
        for row, need in alerted(player):
            is_cut = tape.parent.name == "vibe" and not need.prompt  # It deletes its own journal.
            assert (need.kind, need.cut) == (row.need, is_cut)
            if need.reason:
                lacking.add(need.kind)
                assert need.text == row.preview
            elif need.is_markdown:
                assert prose(excerpt(need.text)).startswith(row.preview) or row.preview in need.text
            elif need.kind == "error":
                assert plain(need.text) == row.preview
            else:
                assert all(word in command(need.text) for word in re.findall(r"\w+", row.preview))
    assert lacking == WITHOUT_TEXT.get(f"{tape.parent.name}/{tape.stem}", set())


@pytest.mark.parametrize("tape", NEEDS)
def test_texts_that_are_far_longer_than_a_preview_are_read_whole(tape, home):
    """The last words of each prompt and each text are made much longer, wherever they occur."""
    ends = {
        text.splitlines()[-1].split(". ")[-1].strip() for _, *texts in NEEDS[tape] for text in texts
    }
    ends = {end.removeprefix("400 ").removeprefix("!").rpartition("· ")[2] for end in ends}
    pattern = re.compile("|".join(map(re.escape, sorted(ends, key=len, reverse=True))))

    def longer(text):
        return pattern.sub(lambda end: end[0] + MORE, text)

    with Player(home, tape) as player:
        player.tamper = lambda step: [json.loads(longer(json.dumps(step)))]
        found = [(need.kind, need.prompt, need.text) for _, need in alerted(player)]
    found = [(kind, *(text.replace(MORE, "+") for text in texts)) for kind, *texts in found]
    for kind, *texts in NEEDS[tape]:
        assert (kind, *(longer(text).replace(MORE, "+") for text in texts)) in found


@pytest.mark.parametrize(
    ("tape", "shell", "writer", "argument"),
    [
        ("antigravity/editor", "run_command", "write_to_file", "TargetFile"),
        ("cursor/everyday", "Shell", "Write", "path"),
        ("gemini/everyday-v0-60", "run_shell_command", "write_file", "file_path"),
        ("kiro/cli-2", "shell", "write", "path"),
        ("kiro/cli-3", "execute_bash", "fs_write", "path"),
        ("opencode/everyday", "bash", "write", "filePath"),
        ("opencode/v2-everyday", "shell", "write", "path"),
        ("pi/everyday", "bash", "write", "path"),
        ("vibe/everyday", "file_system.bash", "file_system.write_file", "path"),
    ],
)
def test_an_edit_is_listed_for_its_own_turn_unless_it_was_refused(
    tape, shell, writer, argument, home
):
    """Each command on the tape is made into an edit of a file that is named like the command."""

    def as_edit(step):
        text = json.dumps(step).replace(f'"{shell}\\"', f'"{writer}\\"')
        return [json.loads(re.sub(r'"(command|CommandLine)\\":', rf'"{argument}\\":', text))]

    with Player(home, tape) as player:
        player.tamper = as_edit
        found = {n.prompt: n.files for _, n in alerted(player) if n.kind in ("finished", "error")}
    assert any(found.values())
    assert all(len(files) == (prompt in (TESTS[1], CLEAN[1])) for prompt, files in found.items()), (
        found
    )
