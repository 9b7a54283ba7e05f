"""An edit as a diff, however its agent spells it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yourturn.providers import edits, tools

CHANGE = "--- a.py\n+++ a.py\n@@ -1,2 +1,2 @@\n x\n-y\n+z\n"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Edit", {"file_path": "a.py", "old_string": "x\ny", "new_string": "x\nz"}),
        ("edit", {"filePath": "a.py", "oldString": "x\ny\n", "newString": "x\nz\n"}),
        ("edit", {"path": "a.py", "edits": [{"oldText": "x\ny", "newText": "x\nz"}]}),
        ("editor", {"path": "a.py", "old_text": "x\ny", "new_text": "x\nz"}),
        ("edit", {"path": "a.py", "diff": CHANGE}),
    ],
)
def test_every_spelling_gives_the_same_diff(tool, arguments):
    assert edits.diff(tool, arguments) == CHANGE
    assert tools.in_full(tool, arguments) == f"{tool}: a.py"


def test_what_a_diff_cannot_show_is_said_beside_it():
    change = {"old_string": "a", "new_string": "b", "replace_all": True}
    assert tools.in_full("Edit", {"path": "a.py", **change}) == "Edit: a.py\nreplace_all: true"
    several = {"path": "a.py", "edits": [change | {"replace_all": False}, change]}
    assert tools.in_full("MultiEdit", several) == "MultiEdit: a.py\nreplace_all in edit 2: true"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Read", {"file_path": "a.py"}),
        ("mcp__wiki__write", {"path": "a.py", "content": "x"}),
        ("str_replace_editor", {"command": "view", "path": "a.py"}),
    ],
)
def test_other_tools_edit_nothing(tool, arguments):
    assert (edits.paths(tool, arguments), edits.diff(tool, arguments)) == ([], "")


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "a.py", "old_string": "x", "replacement": "rm"},
        {"path": "a.py", "edits": [{"line": 3, "lines": ["rm"]}]},
        {"path": "a.py", "old_string": "x", "new_string": ["rm"]},
        {"path": "a.py", "old_string": "x", "new_string": "y", "content": "rm"},
    ],
)
def test_nothing_is_lost_of_an_edit_whose_arguments_are_unknown(arguments):
    assert "rm" in tools.in_full("edit", arguments)


def test_a_patch_adds_moves_and_deletes():
    patch = (
        "*** Begin Patch\n*** Add File: new\n+one\n*** Delete File: old\n"
        "*** Update File: a\n*** Move to: b\n@@\n x\n\n-y\n*** End of File\n*** End Patch"
    )
    assert edits.paths("apply_patch", {"patchText": patch}) == ["new", "old", "a", "b"]
    assert edits.diff("apply_patch", {"patchText": patch}).splitlines() == [
        *("--- /dev/null", "+++ new", "@@ -0,0 +1,1 @@", "+one"),
        *("--- old", "+++ /dev/null"),
        *("--- a", "+++ b", "@@ -1,3 +1,2 @@", " x", " ", "-y"),
    ]


def patched(old, diff):
    lines, shift = list(old), 0
    for start, count, body in re.findall(r"(?m)^@@ -(\d+)(,\d+)? .*\n((?:[-+ ].*\n)*)", diff):
        before, after = ([x[1:] for x in body.splitlines() if x[0] != sign] for sign in "+-")
        at = int(start) - (count != ",0") + shift
        assert lines[at : at + len(before)] == before
        lines[at : at + len(before)] = after
        shift += len(after) - len(before)
    return lines


@given(*[st.lists(st.sampled_from("abc"), max_size=12)] * 2, st.sampled_from([0, 400]))
def test_a_diff_turns_the_old_text_into_the_new_however_long_they_are(old, new, padding):
    old, new = (["a"] * padding + each + ["b"] * padding for each in (old, new))
    change = {"old_string": "\n".join(old), "new_string": "\n".join(new)}
    assert patched(old, edits.diff("Edit", {"path": "a", **change})) == new
