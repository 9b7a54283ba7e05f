"""`yourturn setup answers`."""

import json
import os
import shlex
import sys
from argparse import Namespace

from yourturn.paths import Paths
from yourturn.providers.claude import hook
from yourturn.settings.salvage import salvage

_DAY = 86_400  # Seconds. Claude Code ends a hook after its timeout, and the buttons go with it.


def answers(arguments: Namespace) -> None:
    path = Paths.of_user().settings
    if salvage(path).settings.policy.may_answer:
        print(f"Answers are on in {path}.\n")
    else:
        print(f"To turn answers on, add this to {path}:\n\n[answers]\nenabled = true\n")
    # On Windows too, Claude Code gives the command to a POSIX shell.
    python = os.path.abspath(sys.executable).replace(os.sep, "/")
    command = shlex.join([python, "-P", "-m", "yourturn", "hook"])
    entry = {"type": "command", "command": command, "timeout": _DAY}
    settings = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "settings.json")
    print(f"Codex needs nothing more. For Claude Code, merge this into {settings}:\n")
    print(json.dumps({"hooks": {hook.EVENT: [{"hooks": [entry]}]}}, indent=2))
    print("\nThen start Claude Code again. This command has changed nothing.")
