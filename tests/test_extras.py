"""Which extras `setup` offers on which machine, and that what it prints can be pasted."""

import json
import subprocess

import pytest

from yourturn import extras
from yourturn.extras import File, Machine
from yourturn.structs import replace

BARE = Machine(
    command=("/opt/my python", "-P", "-m", "yourturn"),
    is_on_path=True,
    settings="config.toml",
    claude=File("settings.json"),
    tmux=File("tmux.conf"),
    kitty=File("kitty.conf"),
)
CLAUDE = replace(BARE, agents=frozenset({"claude"}))
DESK = replace(BARE, desktop="SWAY", starts_at_login=True)


def pasted(machine):
    return [
        step.to_paste for extra in extras.helpful(machine) for step in extra.steps if step.to_paste
    ]


def test_a_bare_machine_is_offered_nothing():
    assert pasted(BARE) == []


@pytest.mark.parametrize("program", ["tmux", "kitty"])
def test_a_terminal_is_offered_its_lines_until_they_are_pasted(program):
    machine = replace(BARE, programs=frozenset({program}))
    (lines,) = pasted(machine)
    assert pasted(replace(machine, **{program: File("", lines.replace("\n", "\r\n"))})) == []
    assert pasted(replace(machine, **{program: File("", "# " + lines.replace("\n", "\n # "))}))


def test_claude_is_offered_its_status_line_and_its_hook_until_they_are_pasted():
    machine = replace(CLAUDE, has_island=True)
    line, switch, hook = pasted(machine)
    assert switch == "[answers]\nenabled = true"
    merged = File("", json.dumps(json.loads(line) | json.loads(hook)))
    assert pasted(replace(machine, claude=merged)) == [switch]
    assert pasted(replace(machine, claude=merged, has_answers=True)) == []


def test_codex_needs_only_the_switch_and_no_island_means_no_answers():
    codex = replace(BARE, agents=frozenset({"codex"}))
    assert (pasted(codex), len(pasted(replace(codex, has_island=True)))) == ([], 1)


@pytest.mark.programs
@pytest.mark.parametrize("own", ["cat", "cat; echo;", "cat # as it came", "read x; echo $x"])
def test_a_status_line_of_ones_own_goes_on_as_before(own):
    settings = json.dumps({"statusLine": {"type": "command", "command": own, "padding": 2}})
    (line,) = pasted(replace(CLAUDE, claude=File("", settings)))
    entry = json.loads(line)["statusLine"]
    script = f"yourturn() {{ cat; }}\n{entry['command']}"
    done = subprocess.run(["sh", "-c", script], input="input\n", capture_output=True, text=True)
    assert (done.stdout.strip(), entry["padding"]) == ("input", 2)


@pytest.mark.parametrize("text", ["{", "[]", '{"statusLine": 5}', '{"statusLine": {"command": 5}}'])
def test_settings_that_are_not_understood_get_the_plain_status_line(text):
    assert "statusline --quiet" in pasted(replace(CLAUDE, claude=File("", text)))[0]


def test_a_desktops_key_does_not_depend_on_the_path():
    assert pasted(DESK) == ["bindsym $mod+y exec '/opt/my python' -P -m yourturn open"]
    elsewhere = replace(DESK, desktop="OTHER", has_island=True)
    assert pasted(elsewhere) == ["'/opt/my python' -P -m yourturn open --island"]


@pytest.mark.parametrize(
    ("facts", "offered"),
    [
        ({"starts_at_login": False}, "yourturn autostart on"),
        ({"editors": ("VS Code",)}, "yourturn setup vscode"),
        ({"lacks_window_calls": True}, "window-calls"),
    ],
)
def test_a_desk_is_offered_what_it_lacks(facts, offered):
    (added,) = set(pasted(replace(DESK, **facts))) - set(pasted(DESK))
    assert offered in added


def test_an_agent_whose_dialogs_cannot_be_seen_is_offered_a_hook_first():
    first, *_ = pasted(replace(DESK, unseen={"gemini": "settings.json"}))
    [entry] = json.loads(first)["hooks"]["Notification"]
    assert entry["hooks"][0]["command"].startswith("yourturn report --provider gemini --session ")
