"""A run that looks headless is a person's if an editor drives it."""

import shutil
import subprocess
import sys

import pytest

from yourturn.model import Ancestor
from yourturn.providers import PROVIDERS, editors

ADAPTER = "node /lib/claude-agent-acp/index.js"


@pytest.mark.parametrize(
    ("above", "driven"),
    [
        ([ADAPTER, "zed-editor"], True),
        ([ADAPTER, "cmd.exe /C adapter", "Zed.exe"], True),
        ([ADAPTER, "sh -c adapter", "npm exec", "idea"], True),
        ([ADAPTER, "zed-remote-server-stable-0.9"], True),
        (["node script.js", "zsh -l", "zed-editor"], False),
        (["node plugin.js", "sh -c hook", "claude", ADAPTER, "zed"], False),
        (["node plugin.js", "node /lib/claude-agent-sdk/cli.js", ADAPTER, "zed"], False),
        (["node bot.js", "systemd"], False),
        (["authorized"], False),
    ],
)
def test_only_an_editors_own_child_counts(above, driven):
    lineage = [Ancestor(1, argv[0], argv=(*argv,)) for argv in map(str.split, ["claude", *above])]
    assert editors.drives(lineage, PROVIDERS) is driven


@pytest.mark.parametrize(("own", "driven"), [("/dev/pts/1", True), ("/dev/pts/2", False)])
def test_a_task_in_the_editors_terminal_is_no_conversation(own, driven):
    lineage = [Ancestor(2, "claude", own), Ancestor(1, "nvim", "/dev/pts/1")]
    assert editors.drives(lineage, PROVIDERS) is driven


def test_qwens_own_extension_is_known_by_its_option():
    assert editors.drives(
        [Ancestor(1, "node", argv=("node", "cli.js", "--acp", "--channel=VSCode"))], PROVIDERS
    )


@pytest.mark.skipif(sys.platform != "linux", reason="a process is named after its link on Linux")
@pytest.mark.parametrize(("host", "needs"), [("zed", ["finished"]), ("nightly-job", [])])
def test_every_host_alerts_for_a_dialog_and_an_editor_for_a_turn(world, tmp_path, host, needs):
    (program := tmp_path / host).symlink_to(shutil.which("sh"))
    command = [program, "-c", "sh -c 'echo $$; exec cat'; exit"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        claude = world.claude(entrypoint="sdk-ts")
        claude.adopt(int(process.stdout.readline()))
        claude.prompt()
        claude.ask_approval()
        world.wait(6)
        claude.approve()
        claude.finish()
        world.wait()
        assert world.alerts == ["approval", *needs]
        assert [member.session.client for member in world.shown] == ["editor"] * len(needs)
    claude.exit()
    world.wait()
    assert [event["reason"] for event in world.named("withdrawn")][1:] == ["closed"] * len(needs)
