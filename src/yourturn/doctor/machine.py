"""Describes this machine for a bug report, leaving out anything private."""

from __future__ import annotations

import contextlib
import getpass
import os
import platform
import re
import sys
from importlib import metadata
from itertools import groupby

from yourturn.jump.route import route
from yourturn.jump.system import LookupFailedError, System
from yourturn.system.bus import Method
from yourturn.text import plain

_PACKAGES = ("yourturn", "PySide6-Essentials", "pyobjc-core", "windows-toasts")
# Only these variables are read, as any other may hold a secret.
_DESKTOP = ("XDG_CURRENT_DESKTOP", "XDG_SESSION_TYPE")
_TERMINAL = ("TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERM")
_MAX_ANCESTORS = 6


def describe() -> dict[str, str]:
    system = System()
    proc = system.process_info(os.getpid())
    found_route, parents = route(proc, "", system), proc.ancestors[:_MAX_ANCESTORS] if proc else ()
    displays = [name for name in ("WAYLAND_DISPLAY", "DISPLAY", "SSH_TTY") if os.environ.get(name)]
    layers = (
        next(same).name for _, same in groupby(found_route.places, lambda p: p.name.casefold())
    )
    facts = {
        "versions": [
            *filter(None, map(_version, _PACKAGES)),
            f"Python {platform.python_version()}",
        ],
        "system": [_distribution() or platform.platform(terse=True), platform.machine()],
        "desktop": [*_values(_DESKTOP), *(f"{name} is set" for name in displays)],
        "notifier": [notifier()],
        "terminal": [" in ".join(layers), *_values(_TERMINAL)],
        "parents": [shareable(each.name) for each in parents],
    }
    return {name: plain(", ".join(filter(None, said)), 300) for name, said in facts.items()}


def notifier() -> str:
    """What the notification server on the session bus calls itself."""
    question = Method.of("org.freedesktop.Notifications", "GetServerInformation")
    with contextlib.suppress(LookupFailedError):
        return str(System().call("It", question) or "")
    return ""


def shareable(text: str) -> str:
    """Replaces the home folder, the user's name and the machine's name with placeholders."""
    host = platform.node()
    names = {os.path.expanduser("~"): "~", host: "HOST", host.partition(".")[0]: "HOST"}
    with contextlib.suppress(OSError, KeyError, ImportError):
        names[getpass.getuser()] = "USER"
    for name in sorted((name for name in names if len(name) > 1), key=len, reverse=True):
        text = re.sub(rf"(?i)(?<![^\W_]){re.escape(name)}(?![^\W_])", names[name], text)
    return plain(text, 600)


def _values(names: tuple[str, ...]) -> list[str]:
    return [f"{name}={os.environ[name]}" for name in names if os.environ.get(name)]


def _version(package: str) -> str:
    with contextlib.suppress(metadata.PackageNotFoundError):
        return f"{package} {metadata.version(package)}"
    return ""


def _distribution() -> str:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            return platform.freedesktop_os_release()["PRETTY_NAME"]
    return ""
