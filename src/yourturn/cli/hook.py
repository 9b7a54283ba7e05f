"""`yourturn hook`. Claude Code runs it for each dialog, so with answers off it loads little.

It prints a verdict or nothing, and always exits with 0, as Claude Code may act on any other code.
"""

import contextlib
import os
import stat
import sys

from yourturn.answers import address
from yourturn.paths import state_folder

_USAGE = """usage: yourturn hook

Claude Code's PermissionRequest hook, for answering from the island.
`yourturn setup answers` prints what to paste into its settings."""


def hook(arguments: list[str]) -> None:
    if arguments or sys.stdin.isatty():
        print(_USAGE, file=sys.stdout if {"-h", "--help"} & {*arguments} else sys.stderr)
        return
    with contextlib.suppress(OSError, ValueError, RecursionError):
        # Claude Code sends the output of the model's commands to a file, but never a hook's.
        is_hook = not stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
        if is_hook and address.is_taken(where := address.of(state_folder())):
            from yourturn.answers.client import ask

            sys.stdout.buffer.write(ask(where, sys.stdin.buffer.read(address.MAX_LINE_BYTES)))
