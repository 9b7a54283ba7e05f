"""Checks that the setting and the hook for answering from the island are both in place."""

import json
import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Iterator

from yourturn.doctor import Finding, Level
from yourturn.leases.rules import Policy
from yourturn.providers.claude import hook
from yourturn.providers.records import NotUnderstoodError, Record
from yourturn.system import files

_TOPIC = "answers"
_PASTE = "`yourturn setup answers` prints what to paste."
_REPLACE = f"Take it out. Then {_PASTE}"


def examine(policy: Policy, claude_folders: Iterable[str]) -> Iterator[Finding]:
    """Yields nothing if neither the setting nor the hook is there."""
    if policy.may_answer and _never_previews(policy):
        message = "They are on, but with `preview = false` no request is shown or answered."
        yield Finding(_TOPIC, Level.NOTE, message, "`yourturn config` opens the settings.")
    elif policy.may_answer:
        yield Finding(_TOPIC, Level.OK, "They are on. Codex needs nothing more.")
    for folder in filter(os.path.isdir, claude_folders):
        path = os.path.join(folder, "settings.json")
        try:
            settings = json.loads(files.read(path)) if os.path.lexists(path) else {}
            pasted = hook.pasted(settings) if isinstance(settings, dict) else []
        except (OSError, ValueError, RecursionError, NotUnderstoodError):
            if policy.may_answer:
                message = f"{path} cannot be read as settings, so Claude Code may lack the hook."
                yield Finding(_TOPIC, Level.PROBLEM, message, "Look for a mistake in its JSON.")
            continue
        if policy.may_answer:
            yield _finding(path, settings, pasted)
        elif pasted:
            message = f"{path} has the hook, but answers are off, so no card has buttons."
            yield Finding(_TOPIC, Level.NOTE, message, _PASTE)


def _never_previews(policy: Policy) -> bool:
    return not (policy.rules.preview or any(r.sets.get("preview") for r in policy.overrides))


def _finding(path: str, settings: Record, pasted: list[Record]) -> Finding:
    if not pasted:  # A project's own settings may have it, or the person may want only Codex's.
        message = f"{path} lacks the hook, without which Claude Code's cards have no buttons."
        return Finding(_TOPIC, Level.NOTE, message, _PASTE)
    if settings.get(hook.ALL_OFF) is True:
        message = f"{path} has `{hook.ALL_OFF}`, so Claude Code's cards have no buttons."
        return Finding(_TOPIC, Level.PROBLEM, message, "Take that out.")
    if not (own := [each for each in pasted if _is_this_installation(str(each["command"]))]):
        message = f"The hook in {path} does not run this installation, so it may give no buttons."
        return Finding(_TOPIC, Level.PROBLEM, message, _REPLACE)
    if len({str(each["command"]) for each in own}) > 1:  # Claude Code runs equal ones only once.
        message = f"{path} has the hook twice. Two requests for one dialog get no buttons."
        return Finding(_TOPIC, Level.PROBLEM, message, "Take one out.")
    if "timeout" not in own[0]:
        message = f"The hook in {path} has no `timeout`, so the buttons go during a long wait."
        return Finding(_TOPIC, Level.NOTE, message, _REPLACE)
    return Finding(_TOPIC, Level.OK, f"Claude Code's hook is in {path}.")


def _is_this_installation(command: str) -> bool:
    try:
        word = os.path.expandvars(os.path.expanduser(shlex.split(command)[0]))
    except ValueError:
        return False
    if not (program := shutil.which(word)):
        return False
    # A virtual environment's Python links to a shared one, so the link's own folder counts too.
    folders = {os.path.dirname(program), os.path.dirname(os.path.realpath(program))}
    ours = {os.path.dirname(sys.executable), sysconfig.get_path("scripts")}
    is_ours = not {*map(os.path.realpath, folders)}.isdisjoint(map(os.path.realpath, ours))
    return is_ours or os.path.realpath(program) == os.path.realpath(sys.argv[0])
