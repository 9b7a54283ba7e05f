"""Login entries that are files. Removing one restores what was there before it."""

import contextlib
import functools
import os
import plistlib
import re
from collections.abc import Callable
from pathlib import Path

from yourturn.autostart import ARGUMENTS, Launch, bundle
from yourturn.errors import UserError
from yourturn.system import files

_MARK = "X-Yourturn-Folders-Made"
LABEL = "yourturn.monitor"
SESSION_JOB = {
    "LimitLoadToSessionType": "Aqua",
    "ProcessType": "Interactive",  # Otherwise macOS throttles the monitor's timers.
}


class FileEntry:
    def __init__(self, path: Path, render: Callable[[Launch, str], bytes]) -> None:
        """`render` must write its second argument into the file, to mark the file as ours."""
        self._path, self._render = path, render
        # The backup is hidden and has another suffix, so that no login reads it.
        self._backup = path.with_name(f".{path.name}.displaced")

    @property
    def place(self) -> str:
        return str(self._path)

    def exists(self) -> bool:
        return self._folders_made() is not None

    def add(self, launch: Launch) -> list[str]:
        made = self._folders_made()
        foreign = made is None and os.path.lexists(self._path)
        if foreign and os.path.lexists(self._backup):
            raise UserError(f"neither {self._path} nor {self._backup} is ours. Move one away.")
        if made is None:
            made = sum(not os.path.lexists(folder) for folder in self._path.parents)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if foreign:
                self._path.rename(self._backup)
            # launchd refuses a file that others can write.
            files.write(self._path, self._render(launch, f"{_MARK}={made}"), mode=0o644)
        except OSError:
            with contextlib.suppress(OSError):
                self._restore(made)
            raise
        return [f"The file that was there is {self._backup} until `off`."] if foreign else []

    def remove(self) -> bool:
        if (made := self._folders_made()) is not None:
            self._path.unlink()
        self._restore(made or 0)
        return made is not None

    def _folders_made(self) -> int | None:
        """How many folders were made for our file, or None if the file is not ours or is absent."""
        if not self._path.is_file():
            return None
        mark = re.search(rf"{_MARK}=(\d{{1,3}})".encode(), files.read(self._path))
        return int(mark[1]) if mark else None

    def _restore(self, made: int) -> None:
        if os.path.lexists(self._backup) and not os.path.lexists(self._path):
            self._backup.rename(self._path)
        for folder in self._path.parents[:made]:
            with contextlib.suppress(OSError):  # Something else has been put there since.
                folder.rmdir()


def launchd_entry(home: Path, *, in_app: bool = False) -> FileEntry:
    """macOS: a LaunchAgent, which starts either yourturn.app or Python itself."""
    path = home / "Library" / "LaunchAgents" / f"{LABEL}.plist"
    return FileEntry(path, functools.partial(_plist, home, in_app))


def _plist(home: Path, in_app: bool, launch: Launch, mark: str) -> bytes:
    """launchd ends the job's process group with it, but a terminal that we open is outside it."""
    bare = {"ProgramArguments": launch.command, "EnvironmentVariables": dict(launch.variables)}
    job = {
        "Label": LABEL,
        **SESSION_JOB,
        **(bundle.job(home, launch, ARGUMENTS[-1]) if in_app else bare),
        "RunAtLoad": True,
        # Restart only after a crash, or a wrong setting would be retried every ten seconds.
        "KeepAlive": {"Crashed": True},
        "StandardErrorPath": str(home / "Library" / "Logs" / "yourturn.log"),
    }
    return plistlib.dumps(job).replace(b"<plist", f"<!-- {mark} -->\n<plist".encode(), 1)


def xdg_entry(config: Path) -> FileEntry:
    """Linux and the BSDs: a desktop entry, which starts inside the graphical session."""
    return FileEntry(config / "autostart" / "yourturn.desktop", _desktop_file)


def _desktop_file(launch: Launch, mark: str) -> bytes:
    assignments = [f"{name}={value}" for name, value in launch.variables.items()]
    # env would take a program with "=" in its path for one more assignment.
    wrapper = ["nice", "-n", "0"] if "=" in launch.python else []
    command = ["/usr/bin/env", *assignments, *wrapper, *launch.command]
    lines = [
        "[Desktop Entry]",
        "Type=Application",
        "Name=yourturn",
        "Comment=Says when a coding agent needs you",
        f"Exec={' '.join(map(_quote, command))}",
        "Terminal=false",
        mark,
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _quote(argument: str) -> str:
    """Applies the Desktop Entry Specification's quoting, string escapes and field codes."""
    if re.fullmatch(r"[\w/.:=+-]+", argument):
        return argument
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", argument)
    return f'"{quoted}"'.replace("\\", "\\\\").replace("%", "%%")
