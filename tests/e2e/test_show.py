"""`yourturn show`."""

import json

from tests.support.running import COMMAND, Running, yourturn

SCRIPT = "make &&\n" + "  echo \x1b[2J step &&\n" * 40 + "  git push --force"


def show(home, *arguments):
    result = yourturn(home, "show", *arguments, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def test_with_no_monitor_it_prints_the_most_urgent_need_or_the_one_named(home, claude, codex):
    finished, blocked = codex("blog"), claude()
    finished.prompt("Fix the feed")
    finished.finish("It is **fixed** \ud800.")
    blocked.prompt("Ship it\nnow")
    blocked.ask_approval(SCRIPT)
    assert show(home) == {
        "host": "local",
        "provider": "claude",
        "session": blocked.id,
        "need": "approval",
        "prompt": "Ship it\nnow",
        "text": SCRIPT,
        "diff": "",
        "files": [],
        "cut": False,
        "reason": "",
    }
    assert show(home, "blog")["text"] == "It is **fixed** \ud800."
    assert yourturn(home, "show").stdout.split("\n\n") == [
        "shop (Claude Code · Cart total): needs approval",
        SCRIPT.replace("\x1b", "␛"),
        "Latest prompt:\nShip it\nnow\n",
    ]


def test_beside_a_monitor_it_serves_a_dismissed_turn_and_stores_nothing(home, claude):
    agent, answer = claude(), "Begun. " + "More. " * 500 + "Middle. " + "More. " * 500
    with Running(home) as monitor:
        agent.prompt()
        agent.finish(answer)
        monitor.wait_for("delivered")
        assert yourturn(home, "ack").returncode == 0
        assert show(home)["text"] == answer
        files = [path for path in home.rglob("*") if path.is_file() and ".claude" not in path.parts]
        assert [path for path in files if b"Middle" in path.read_bytes()] == []


def test_with_previews_off_it_shows_nothing_and_says_why(home, claude, configure):
    configure("[[rules]]\nproject = 'shop'\npreview = false")
    agent = claude()
    agent.prompt()
    agent.ask_approval()
    whole = show(home)
    assert (whole["text"], whole["prompt"], "previews are off" in whole["reason"]) == ("", "", True)


def test_a_reported_job_has_no_text(home):
    yourturn(home, "report", "--provider", "make", "--session", "1", "--state", "error")
    whole = show(home)
    assert (whole["need"], whole["text"], "No transcript" in whole["reason"]) == ("error", "", True)


def test_it_refuses_when_nothing_waits(home, claude):
    claude().prompt()
    for arguments, message in [((), "no session is waiting"), (("shop",), "It is working.")]:
        result = yourturn(home, "show", *arguments)
        assert (result.returncode, result.stdout, message in result.stderr) == (1, "", True)


def test_on_a_terminal_markdown_is_laid_out(home, claude, tmux):
    agent = claude()
    agent.prompt()
    agent.finish("## Summary\n\n- Tests **fail**.\n- See [this](https://a.example).")
    terminal = tmux.open(["sh", "-c", '"$@"; cat', "-", *COMMAND, "show"], home)
    terminal.wait_for(r"^Summary *\n\s+• Tests fail\. *\n • See \[this\]\(https://a\.example\)")
    terminal.wait_for("^Latest prompt\nFix the cart total")
