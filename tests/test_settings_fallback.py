"""A new file, and what is left of a wrong one."""

import re

import pytest

from yourturn import settings
from yourturn.errors import UserError
from yourturn.settings import Settings, edit, template
from yourturn.settings.fallback import load_with_fallback
from yourturn.structs import replace

GOOD = """
[[hosts]]
name = "box"
ssh = "box"
[[rules]]
min_turn = 9
[[scripts]]
run = "lamp"
[alerts]
sound = false
"""


def test_a_new_file_changes_nothing_and_each_comment_is_a_true_setting(tmp_path):
    template.write(path := tmp_path / "new" / "config.toml")
    assert settings.load(path) == Settings()
    every = settings.parse(re.sub(r"(?m)^# (\w+ = |\[\[)", r"\1", path.read_text()))
    assert [len(entries) for entries in (every.hosts, every.rules, every.scripts)] == [1, 1, 1]
    assert set(every.folders.values()) == {()}
    assert replace(every, folders={}, hosts=(), rules=(), scripts=()) == Settings()
    edit.put(path, "alerts", "sound", False)
    edit.put(path, "phone", "details", True)
    template.write(path)
    assert (settings.load(path).alerts.sound, settings.load(path).phone.details) == (False, True)


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ("sounds = false", "[alerts] sounds is not a setting"),
        ("delay = 'soon'", "[alerts] delay cannot be"),
        ("delay = '1h'", "fresh_for must be longer"),
        ("[iland]\npeek = 1", "[iland] is not a setting"),
        ("[[rules]]\nenabled = false\nprojekt = 'x'", "[[rules]] entry 2: projekt"),
        ("[[scripts]]\nrun = 'x'\non = 'shown'", "[[scripts]] entry 2: on cannot be"),
        ("[[scripts]]\non = 'held'", "[[scripts]] entry 2 needs a program"),
        ("[[scripts]]\nrun = ['x', 1]", "[[scripts]] entry 2: run is not valid"),
        ("[[hosts]]\nname = 'BOX'\nssh = 'other'", "two entries of one name"),
    ],
)
def test_a_mistake_is_left_out_alone(tmp_path, wrong, named):
    (path := tmp_path / "config.toml").write_text(GOOD + wrong)
    with pytest.raises(UserError, match=re.escape(named)):
        settings.load(path)
    found, (mistake,), _ = load_with_fallback(path)
    found = replace(found, rules=tuple(rule for rule in found.rules if not rule.is_precaution))
    assert (found, named in mistake) == (settings.parse(GOOD), True)


def test_entries_keep_their_numbers_when_one_is_left_out(tmp_path):
    (path := tmp_path / "config.toml").write_text(f"[[rules]]\n[[scripts]]\n{GOOD}")
    found = load_with_fallback(path)
    assert (found.settings.rules[0].number, found.settings.scripts[0].number) == (2, 2)
    assert "first of 2 mistakes" in found.message
