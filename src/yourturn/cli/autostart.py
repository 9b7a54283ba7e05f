"""`yourturn autostart`."""

import os
import sys
from argparse import Namespace
from pathlib import Path

import platformdirs

from yourturn.answers import trust
from yourturn.autostart import LoginEntry, files, launch_like_this
from yourturn.errors import UserError
from yourturn.paths import Paths
from yourturn.state import instance
from yourturn.system import packages
from yourturn.text import plain


def autostart(arguments: Namespace) -> None:
    entry = entry_of_user()
    try:
        lines = _on(entry) if arguments.switch == "on" else _off(entry)
    except OSError as error:
        raise UserError(f"cannot change {entry.place}: {error.strerror}.") from None
    print("\n".join(lines))


def entry_of_user() -> LoginEntry:
    if sys.platform == "win32":
        _require_real_registry()
        from yourturn.autostart.windows import RunKey

        entry = RunKey()
    elif sys.platform == "darwin":
        entry = files.launchd_entry(Path.home())
    else:
        entry = files.xdg_entry(platformdirs.user_config_path().absolute())
    return entry


def _require_real_registry() -> None:
    if package := packages.enclosing(platformdirs.user_config_path()):
        raise UserError(
            f"this runs inside the app {plain(package)}, whose changes to the registry no login "
            "sees. Run it in an ordinary terminal, with a Python that is not the Microsoft Store's."
        )


def _on(entry: LoginEntry) -> list[str]:
    trust.mark_if_started_by_agent()
    launch = launch_like_this(os.environ)
    if sys.platform == "darwin":
        from yourturn.autostart import launchd

        notes = launchd.add_login_entry(Path.home(), launch)
    else:
        notes = entry.add(launch)
    lines = [f"The monitor will start at your next login, from {entry.place}.", *notes]
    if launch.variables:
        lines.append(f"Saved with it: {', '.join(launch.variables)}. Repeat this after a change.")
    if not instance.seems_running(Paths.of_user()):
        lines.append("`yourturn start` starts it now.")
    return lines


def _off(entry: LoginEntry) -> list[str]:
    if entry.remove():
        return ["The monitor will no longer start at login. `yourturn stop` ends a running one."]
    return ["Autostart was not on. Nothing of ours is there to remove."]
