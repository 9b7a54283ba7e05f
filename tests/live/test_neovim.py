"""The real Claude Code in a terminal buffer of the real Neovim, which has no plugin."""

import json
import subprocess

from tests.live import install
from tests.support.programs import missing
from tests.support.running import environment, yourturn
from tests.support.waiting import until

NVIM = install.CHECKOUT / ".agents" / "nvim" / "bin" / "nvim"


def test_a_buffer_is_held_in_view_and_reached_when_hidden(
    home, desktop, tmux, claude, project, person, monitor, tmp_path
):
    if not NVIM.exists():
        missing("needs Neovim: bash .ci/neovim")
    address = tmp_path / "nvim"

    def nvim(*arguments):
        command = [NVIM, "--clean", "--headless", "--server", address, *arguments]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(command, env=environment(home), check=True, **options).stdout.strip()

    def shows_agent():
        return nvim("--remote-expr", "&buftype") == "terminal"

    argv, variables = claude.launch(project)
    job = f"call jobstart({json.dumps(list(map(str, argv)))}, {{'term': v:true}})"
    start = [NVIM, "--clean", "--listen", address, "-c", job, "-c", "startinsert"]
    own, beside = tmux.open(start, project, **variables), tmux.open(["cat"], project)
    interface = claude.attach(own)
    person.attach(own)

    interface.ask("Fix the rounding")
    person.screen.touch()
    claude.model.say("Fix the rounding", "It rounds half up now.")
    person.wait_for(monitor, "cancelled", reason="seen")
    assert not monitor.named("delivered")

    interface.ask("And the tax")
    nvim("--remote-send", r"<C-\><C-N>:edit cart.py<CR>")
    until(lambda: not shows_agent())
    claude.model.say("And the tax", "The tax is rounded last.")
    person.wait_for(monitor, "delivered")

    # At a prompt Neovim cannot be asked, so the pane around it is all that can be reached.
    nvim("--remote-send", r':echo "one\ntwo"<CR>')
    own.wait_for("Press ENTER")
    person.switch_to(beside)
    result = json.loads(yourturn(home, "open", "--json", **desktop.env).stdout)
    assert "Reached its pane in tmux, but Neovim is waiting for a key" in result["message"]
    assert (person.pane(), monitor.named("withdrawn")) == (own.pane, [])
    own.press("Enter")

    person.switch_to(beside)
    person.screen.focus(person.elsewhere)
    person.click("Go to pane")
    assert monitor.wait_for("withdrawn")["reason"] == "acknowledged"
    assert (person.pane(), person.screen.active()) == (own.pane, person.window)
    assert shows_agent()
    interface.enter("It takes keys at once")
    person.photograph("returned")
