"""What `doctor` says of the setting and the hook."""

import json
import shlex
import sys

import pytest

from tests.support.running import yourturn
from yourturn import settings
from yourturn.doctor import Level, answers

ON = "[answers]\nenabled = true\n"
OURS = shlex.join([sys.executable, "-P", "-m", "yourturn", "hook"])


def pasted(*commands, entry=(("timeout", 86400),), **more):
    hooks = [{"type": "command", "command": each, **dict(entry)} for each in commands]
    return json.dumps({"hooks": {"PermissionRequest": [{"hooks": hooks}]}, **more})


def examine(folder, own, claudes):
    if claudes is not None:
        (folder / "settings.json").write_text(claudes)
    return list(answers.examine(settings.parse(own).policy, [str(folder)]))


@pytest.mark.parametrize(
    ("own", "claudes", "level", "words"),
    [
        (ON, pasted("other", OURS, OURS), Level.OK, "hook is in"),
        ("", pasted(OURS), Level.NOTE, "answers are off"),
        (ON, None, Level.NOTE, "lacks the hook"),
        (ON, pasted("other"), Level.NOTE, "lacks the hook"),
        (ON, pasted(OURS).replace("PermissionRequest", "Stop"), Level.NOTE, "lacks the hook"),
        (ON, pasted(OURS, entry=()), Level.NOTE, "no `timeout`"),
        (ON, pasted("/gone/python -m yourturn hook"), Level.PROBLEM, "this installation"),
        (ON, pasted(OURS, OURS.replace(" -P", "")), Level.PROBLEM, "twice"),
        (ON, pasted(OURS, disableAllHooks=True), Level.PROBLEM, "disableAllHooks"),
        (ON, pasted(OURS) + ",", Level.PROBLEM, "cannot be read"),
        (ON, '{"hooks": 5}', Level.PROBLEM, "cannot be read"),
    ],
)
def test_it_says_why_claude_codes_cards_have_no_buttons(tmp_path, own, claudes, level, words):
    finding = examine(tmp_path, own, claudes)[-1]
    assert (finding.level, words in finding.message) == (level, True)


@pytest.mark.parametrize("claudes", [None, "{", "[]", pasted("other")])
def test_it_says_nothing_to_someone_who_has_set_up_neither(tmp_path, claudes):
    assert examine(tmp_path, "", claudes) == []


def test_it_says_that_answers_need_previews(tmp_path):
    (finding,) = examine(tmp_path / "absent", f"{ON}[alerts]\npreview = false\n", None)
    assert "preview = false" in finding.message


def test_the_command_finds_the_hook_that_setup_printed(tmp_path):
    printed = yourturn(tmp_path, "setup", "answers").stdout
    (tmp_path / ".claude").mkdir()
    hook = printed[printed.index("{") : printed.rindex("}") + 1]
    (tmp_path / ".claude" / "settings.json").write_text(hook)
    findings = json.loads(yourturn(tmp_path, "doctor", "--json").stdout)["findings"]
    (said,) = (each["message"] for each in findings if each["topic"] == "answers")
    assert "has the hook, but answers are off" in said
