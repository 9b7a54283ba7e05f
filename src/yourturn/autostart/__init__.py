"""Starting the monitor at login. All that `off` must undo is noted in the entry itself."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from yourturn.answers import trust
from yourturn.errors import UserError
from yourturn.providers import PROVIDERS
from yourturn.text import plain

# The plain log quotes agents, and what a login starts may have its output kept in a journal.
ARGUMENTS = ("run", "--json")
# So that commands typed in a shell find the settings and the monitor that the login found.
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
    """Whether an entry started this Python. It says so in no flag, which old ones would lack."""
    is_windows = list(argv[1:4]) == ["-P", "-m", "yourturn.cli.login"]
    return is_windows or list(argv[1:]) == Launch("", {}).command[1:]


class LoginEntry(Protocol):
    """What the system reads at login."""

    @property
    def place(self) -> str: ...

    def exists(self) -> bool:
        """Whether there is one of ours."""

    def add(self, launch: Launch) -> list[str]:
        """Returns what else the person should know."""

    def remove(self) -> bool:
        """Returns whether there was one of ours."""


def launch_like_this(environ: Mapping[str, str]) -> Launch:
    """A login reads no shell profile, so what the person set there is taken along."""
    variables = {
        # A database may be named relative to its agent's folder.
        name: value if name.endswith("_DB") else os.path.abspath(os.path.expanduser(value))
        for name in (*_folder_variables(), *_OWN_FOLDERS)
        if (value := environ.get(name, "").strip())
        and (name not in _OWN_FOLDERS or os.path.isabs(value))  # Commands ignore a relative one.
    }
    if folders := list(filter(os.path.isabs, environ.get("PATH", "").split(os.pathsep))):
        variables["PATH"] = os.pathsep.join(dict.fromkeys(folders))
    if trust.MARK in environ:  # An agent has chosen these variables.
        variables[trust.MARK] = environ[trust.MARK]
    # Not resolved: the link is what makes it the virtual environment's.
    python = os.path.abspath(sys.executable)
    for name, value in {"Python's path": python, **variables}.items():
        if _UNWRITABLE.search(value):
            raise UserError(f"{name} has a control character or is not UTF-8: {plain(value)}")
    return Launch(python, variables)


def _folder_variables() -> list[str]:
    return [name for provider in PROVIDERS.values() for name in provider.variables]
