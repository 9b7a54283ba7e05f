"""`yourturn setup` and `--help`, as a new user meets them."""

import re

from tests.support.running import yourturn
from yourturn.cli.parser import parser


def test_setup_lists_what_fits_this_machine_and_changes_nothing(home, claude):
    assert "Claude Code" not in yourturn(home, "setup").stdout
    claude().prompt()
    (settings := home / ".claude/settings.json").write_bytes(
        b'\xef\xbb\xbf{"statusLine":\r\n {"command": "mine"}}'
    )
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    done = yourturn(home, "setup")
    assert (done.returncode, done.stderr) == (0, "")
    assert "~/.claude/settings.json" in done.stdout.replace("\\", "/")
    assert re.search(r"statusline \| \{ mine", done.stdout)
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before

    settings.write_text(yourturn(home, "setup", "statusline").stdout.partition("\n\n")[2])
    assert "usage limits" not in yourturn(home, "setup").stdout
    assert "already" in yourturn(home, "setup", "statusline").stdout


def test_help_names_every_command_once_with_the_everyday_ones_first(home):
    printed = yourturn(home, "--help").stdout
    names = re.findall(r"(?m)^  (\w+) ", printed)
    assert (sorted(names), names[0]) == (sorted(parser().commands), "start")
    assert max(map(len, printed.splitlines())) <= 80
