"""What a person sees in a real terminal."""

import subprocess

import pytest

from tests.support.running import COMMAND, environment
from tests.support.waiting import until

HOSTILE = "[bold red]x[/] \x1b]2;owned\x07\x1b[2J"


@pytest.mark.parametrize("command", [[], ["status", "--watch"]], ids=["run", "status"])
def test_the_table_follows_the_sessions_and_ends_on_ctrl_c(home, tmux, claude, command):
    terminal = tmux.open([*COMMAND, *command], home)
    terminal.wait_for("No sessions")
    agent = claude(title=HOSTILE)
    agent.prompt()
    terminal.wait_for(rf"working +<1m +shop +Claude Code +{agent.id[:8]}")
    agent.ask_approval("./deploy.sh --force")
    terminal.wait_for(r"needs approval.*\n +\./deploy\.sh --force")
    assert "[bold red]x[/] ␛]2;owned␇␛[2J" in terminal.screen()
    assert "owned" not in tmux.run("display-message", "-p", "-t", terminal.pane, "#{pane_title}")
    terminal.press("C-c")
    terminal.wait_for_exit()
    assert "Traceback" not in terminal.screen()


def test_many_sessions_fit_a_small_terminal(home, tmux, claude):
    for number in range(40):
        agent = claude(f"project-{number}", registry=False, title="A rather long title " * 6)
        agent.prompt()
        agent.finish("An answer that goes on " * 9)
    terminal = tmux.open(["sh", "-c", 'read _; exec "$@"', "-", *COMMAND], home)
    tmux.run("resize-window", "-t", terminal.pane, "-x", 80, "-y", 24)
    terminal.press("Enter")
    terminal.wait_for(r"STATE(.*\n)+ +and \d+ more(.*\n)+Watching")
    assert terminal.shows("your turn .* project-0 .* A rather")


def test_into_a_file_it_writes_a_line_for_each_card(home, tmp_path, claude):
    log = tmp_path / "log"
    with (
        log.open("w") as file,
        subprocess.Popen(COMMAND, env=environment(home), stdout=file) as run,
    ):
        try:
            until(lambda: "Watching" in log.read_text())
            agent = claude(title=HOSTILE)
            agent.ask_approval()
            until(lambda: "Your turn: shop · Claude Code needs approval" in log.read_text())
            agent.approve()
            until(lambda: "Withdrawn: shop (answered)" in log.read_text())
        finally:
            run.terminate()
    assert "\x1b" not in log.read_text()
