"""Starting the monitor at login. All that `off` must undo is noted in the entry itself."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import platformdirs

from yourturn.autostart import launchd, xdg
from yourturn.autostart.launch import Launch
from yourturn.errors import Refusal
from yourturn.providers import PROVIDERS
from yourturn.text import plain

# So that commands typed in a shell find the settings and the monitor that the login found.
_OWN_FOLDERS = ("XDG_CONFIG_HOME", "XDG_STATE_HOME")
_UNWRITABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


class Entry(Protocol):
    """What the system reads at login."""

    @property
    def place(self) -> str: ...

    def add(self, launch: Launch) -> list[str]:
        """Returns what else the person should know."""

    def remove(self) -> bool:
        """Returns whether there was one of ours."""


def entry_of_user() -> Entry:
    if sys.platform == "win32":
        from yourturn.autostart.windows import RunKey

        entry = RunKey()
    elif sys.platform == "darwin":
        entry = launchd.entry(Path.home())
    else:
        entry = xdg.entry(platformdirs.user_config_path().absolute())
    return entry


def launch_like_this(environ: Mapping[str, str]) -> Launch:
    """A login reads no shell profile, so what the person set there is taken along."""
    variables = {
        # A database may be named relative to its agent's folder.
        name: value if name.endswith("_DB") else os.path.abspath(os.path.expanduser(value))
        for name in (*_folder_variables(), *_OWN_FOLDERS)
        if (value := environ.get(name, "").strip())
    }
    if folders := list(filter(os.path.isabs, environ.get("PATH", "").split(os.pathsep))):
        variables["PATH"] = os.pathsep.join(dict.fromkeys(folders))
    # Not resolved: the link is what makes it the virtual environment's.
    python = os.path.abspath(sys.executable)
    for name, value in {"Python's path": python, **variables}.items():
        if _UNWRITABLE.search(value):
            raise Refusal(f"{name} has a control character or is not UTF-8: {plain(value)}")
    return Launch(python, variables)


def _folder_variables() -> list[str]:
    return [name for provider in PROVIDERS.values() for name in provider.variables]
