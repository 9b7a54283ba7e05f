"""Each format keeps agents' text as text."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import require
from tests.support.running import Running, environment, yourturn

HOSTILE = "#[bg=red]#(touch x)#H<b>&|bash=y"


@pytest.fixture
def bar(home, claude):
    claude(HOSTILE, title="-- " + HOSTILE).ask_approval()
    claude("api").prompt()
    return lambda name: yourturn(home, "status", "--format", name).stdout


def test_plain_says_when_nothing_would_alert(home, bar):
    assert bar("plain") == "1 waiting, 1 working, no monitor\n"
    with Running(home):
        assert bar("plain") == "1 waiting, 1 working\n"


def test_waybar(bar):
    shown = json.loads(bar("waybar"))
    assert shown["class"] == "blocked"
    assert shown["text"] == "◆ #[bg=red]#(touch x)#H&lt;b&gt;&amp;|bash=y ◌ 1 no monitor"
    assert "<" not in shown["tooltip"]


def test_swiftbar(bar):
    title, rule, *entries = bar("swiftbar").splitlines()
    assert (rule, len(entries)) == ("---", 2)
    assert [line.count("|") for line in (title, *entries)] == [1, 1, 1]
    assert "bash=y" not in entries[0].partition("|")[2]


@pytest.mark.parametrize("is_on_path", [True, False])
def test_what_setup_prints_works_in_a_real_tmux(home, tmp_path, bar, tmux, is_on_path):
    path = f"{Path(sys.executable).parent}:" * is_on_path + "/usr/bin:/bin"
    snippet = yourturn(home, "setup", "tmux", PATH=path).stdout.split("\n\n")[1]
    assert (sys.executable not in snippet) is is_on_path
    (tmp_path / "conf").write_text(snippet)
    inner = ["tmux", "-u", "-S", tmux.socket + "2", "-f", tmp_path / "conf"]
    outer = tmux.open([*inner, "new-session", "cat"], home, PATH=path, TMUX="")
    try:
        outer.wait_for(re.escape("#(touch x)#H<b>&|bash=y ◌ 1"))
        assert outer.shows(r"◆ #+ ?\[bg=red\]")
        outer.press("C-b", "Y")
        outer.wait_for("│.*needs approval")
    finally:
        subprocess.run([*inner, "kill-server"], env=environment(home), check=True)
    assert not (home / "x").exists()


def test_bash_completes_commands_and_choices(home):
    require(bash="bash")
    script = yourturn(home, "completion", "bash").stdout
    function = re.search(r"-F (\w+) yourturn", script)[1]

    def complete(*words):
        ask = f'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); {function}; echo "${{COMPREPLY[*]}}"'
        command = [shutil.which("bash"), "-c", f"{script}\n{ask}", "-", "yourturn", *words]
        return subprocess.run(command, env=environment(home), capture_output=True, text=True).stdout

    assert (complete("sn"), complete("status", "--format", "w")) == ("snooze\n", "waybar\n")
