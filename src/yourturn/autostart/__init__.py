"""Starts the monitor at login. The login entry itself records all that `off` must undo."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from yourturn.answers import trust
from yourturn.errors import UserError
from yourturn.providers import PROVIDERS
from yourturn.text import plain

# JSON is used because the plain log quotes agents, and a login may keep output in a journal.
ARGUMENTS = ("run", "--json")
# These are saved so that the monitor uses the same folders as commands typed in a shell.
_OWN_FOLDERS = ("XDG_CONFIG_HOME", "XDG_STATE_HOME")
_UNWRITABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


class Launch(NamedTuple):
    """What is started at login."""

    python: str
    variables: Mapping[str, str]

    @property
    def command(self) -> list[str]:
        # -P keeps the home folder, where a login starts it, off the import path.
        return [self.python, "-P", "-m", "yourturn", *ARGUMENTS]


def is_login(argv: Sequence[str]) -> bool:
    """True if a login entry started this process. Old entries lack a flag that would say so."""
    is_windows = list(argv[1:4]) == ["-P", "-m", "yourturn.cli.login"]
    return is_windows or list(argv[1:]) == Launch("", {}).command[1:]


class LoginEntry(Protocol):
    """What the system reads at login."""

    @property
    def place(self) -> str: ...

    def exists(self) -> bool:
        """Whether yourturn's entry exists."""

    def add(self, launch: Launch) -> list[str]:
        """Adds the entry, and returns notes for the person."""

    def remove(self) -> bool:
        """Removes yourturn's entry, and returns whether there was one."""


def launch_like_this(environ: Mapping[str, str]) -> Launch:
    """Captures this Python and the variables that matter, as a login reads no shell profile."""
    variables = {
        # A database may be named relative to its agent's folder.
        name: value if name.endswith("_DB") else os.path.abspath(os.path.expanduser(value))
        for name in (*_folder_variables(), *_OWN_FOLDERS)
        if (value := environ.get(name, "").strip())
        and (name not in _OWN_FOLDERS or os.path.isabs(value))  # Commands ignore a relative one.
    }
    if folders := list(filter(os.path.isabs, environ.get("PATH", "").split(os.pathsep))):
        variables["PATH"] = os.pathsep.join(dict.fromkeys(folders))
    if trust.MARK in environ:  # An agent may have chosen these variables, so keep the mark.
        variables[trust.MARK] = environ[trust.MARK]
    # The link is not resolved, because that would lead out of the virtual environment.
    python = os.path.abspath(sys.executable)
    for name, value in {"Python's path": python, **variables}.items():
        if _UNWRITABLE.search(value):
            raise UserError(f"{name} has a control character or is not UTF-8: {plain(value)}")
    return Launch(python, variables)


def _folder_variables() -> list[str]:
    return [name for provider in PROVIDERS.values() for name in provider.variables]
