"""What a person sees in a real terminal."""

import shlex
import subprocess

import pytest

from tests.support.programs import require
from tests.support.running import COMMAND, environment
from tests.support.waiting import until

HOSTILE = "[bold red]x[/] \x1b]2;owned\x07\x1b[2J"


def test_the_table_follows_the_sessions_and_ends_on_ctrl_c(home, tmux, claude):
    terminal = tmux.open(COMMAND, home)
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
            until(lambda: "Needs approval: shop · Claude Code" in log.read_text())
            agent.approve()
            until(lambda: "Withdrawn: shop (answered)" in log.read_text())
        finally:
            run.terminate()
    assert "\x1b" not in log.read_text()


@pytest.fixture
def shell(home, tmux):
    """A shell with job control, in which `yourturn` is the command under test."""
    require(bash="bash")
    terminal = tmux.open(["bash", "--norc"], home, PS1="$ ")
    terminal.press(f"alias yourturn={shlex.quote(shlex.join(COMMAND))}; echo my work", "Enter")
    terminal.wait_for("^my work")
    return terminal


def modes(terminal):
    """Whether the alternate screen is on, and whether the cursor shows."""
    ask = ("display-message", "-p", "-t", terminal.pane, "#{alternate_on} #{cursor_flag}")
    return tuple(flag == "1" for flag in terminal.tmux.run(*ask).split())


def test_from_the_background_it_writes_plain_lines_until_fg(shell, claude):
    shell.press("yourturn &", "Enter")
    shell.wait_for("Watching your agents")
    claude().ask_approval()
    shell.wait_for("Needs approval: shop")
    assert shell.shows("^my work")
    assert (shell.shows("STATE"), modes(shell)) == (None, (False, True))
    shell.press("fg", "Enter")
    shell.wait_for(r"STATE.*\n.*needs approval")
    shell.press("C-c")
    shell.wait_for("^my work")
    until(lambda: modes(shell) == (False, True))


def test_ctrl_z_gives_the_screen_back_each_time(shell, claude):
    shell.press("yourturn", "Enter")
    for _ in range(2):
        shell.wait_for("No sessions")
        assert modes(shell) == (True, False)
        shell.press("C-z")
        shell.wait_for(r"^my work(.*\n)+.*Stopped.*\n\$ *\n+\Z")
        assert modes(shell) == (False, True)
        shell.press("fg", "Enter")
    shell.wait_for("No sessions")
    shell.press("C-z")
    shell.wait_for(r"Stopped.*\n\$ *\n+\Z")
    shell.press("bg", "Enter")
    claude().ask_approval()
    shell.wait_for("Needs approval: shop")
    assert modes(shell) == (False, True)


def test_with_no_shell_to_continue_it_ctrl_z_stops_nothing(home, tmux, claude):
    terminal = tmux.open(COMMAND, home)
    terminal.wait_for("No sessions")
    terminal.press("C-z")
    claude().prompt()
    terminal.wait_for("working")
