"""Decides which processes may take part in an answer. It asks the system, and trusts no file."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import sys
import sysconfig
from collections.abc import Mapping, Sequence

import psutil

from yourturn.model import Ancestor
from yourturn.providers import PROVIDERS
from yourturn.providers.program import is_called
from yourturn.system import processes

# A monitor with this variable set gives no verdicts. The variable is passed on through `start`, an
# upgrade and a login entry.
MARK = "YOURTURN_NO_ANSWERS"
BY_AGENT, BY_TAKEOVER = "agent", "takeover"
_INTERPRETER = re.compile(r"(?i)node|bun|python|MainThread")
_PLAIN_OPTIONS = re.compile(r"-[BEIPsu]+")  # These Python options do not change what is run.
_MODULES = ("yourturn", "yourturn.cli.login")


def mark_if_started_by_agent() -> None:
    """Sets `MARK` if an agent started us. Call it early, while the agent's shell still lives."""
    details = processes.details(os.getpid())
    if _is_agents(os.environ, details.lineage if details else ()):
        os.environ[MARK] = BY_AGENT


def _is_agents(environ: Mapping[str, str], lineage: Sequence[Ancestor]) -> bool:
    variables = {name for each in PROVIDERS.values() for name in each.program.child_variables}
    programs = {each.return_methods.resume("")[0] for each in PROVIDERS.values()}
    programs |= {name for p in PROVIDERS.values() for name in (p.program.name, p.program.package)}
    words = [
        word
        for each in lineage[1:]
        for word in (each.name, *each.argv[: 2 if _INTERPRETER.match(each.name) else 1])
    ]
    is_below = any(is_called(word, name) for word in words for name in programs if name)
    return is_below or not variables.isdisjoint(environ)


def is_trusted_monitor(pid: int) -> bool:
    """For the hook: whether this is the person's own yourturn, and no agent has started it."""
    if not (found := _own_program(pid)):
        return False
    lineage, environ = found
    return MARK not in environ and not _is_agents(environ, lineage)


def hook_runners(pid: int) -> set[int]:
    """For the monitor: returns the pids that could be the agent, if `pid` is its real hook.

    Only launchers, and a shell that runs nothing else, lie between a hook and its agent. A command
    that the model asked for is different: its shell runs a long script of the agent's around it.
    """
    lineage = found[0] if (found := _own_program(pid)) else ()
    runners = set()
    for child, parent in itertools.pairwise(lineage):
        if not re.search(r"(^|\s)hook['\"]?$", " ".join(child.argv)):
            break
        runners.add(parent.pid)
    return runners


def _own_program(pid: int) -> tuple[Sequence[Ancestor], Mapping[str, str]] | None:
    """Returns the ancestors and environment of `pid`, if it is this user's own yourturn."""
    details = processes.details(pid) if pid > 0 else None
    if not (details and details.is_own):
        return None
    with contextlib.suppress(psutil.Error, OSError, SystemError):
        own, environ = details.lineage[0], psutil.Process(pid).environ()
        # On Windows a login runs pythonw.exe, which lies beside python.exe.
        is_same_python = os.path.dirname(own.exe) == os.path.dirname(psutil.Process().exe())
        has_same_path = environ.get("PYTHONPATH") == os.environ.get("PYTHONPATH")
        if is_same_python and has_same_path and _runs_yourturn(own.argv, details.cwd):
            return details.lineage, environ
    return None


def _runs_yourturn(argv: Sequence[str], cwd: str) -> bool:
    words, options = list(argv[1:]), ""
    while words and _PLAIN_OPTIONS.fullmatch(words[0]):
        options += words.pop(0)
    if words[:1] == ["-m"]:
        # Without -P or -I, a module of that name in its folder would be run in place of ours.
        shadowing = ("yourturn.py", "yourturn/__init__.py") * set(options).isdisjoint("PI")
        is_shadowed = any(os.path.exists(os.path.join(cwd, file)) for file in shadowing)
        return "".join(words[1:2]) in _MODULES and not is_shadowed
    name = "yourturn.exe" if sys.platform == "win32" else "yourturn"
    scripts = (os.path.join(sysconfig.get_path("scripts"), name), sys.argv[0])
    script = os.path.realpath(os.path.join(cwd, *words[:1]))
    return script in map(os.path.realpath, scripts)
