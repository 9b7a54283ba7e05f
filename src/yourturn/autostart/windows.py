"""Windows: a value under the Run key, which runs `yourturn.cli.login`.

The value holds 260 characters and no variables, so those are saved under a key of our own.
"""

from __future__ import annotations

import contextlib
import json
import sys
from pathlib import Path, PureWindowsPath
from typing import Any

from yourturn.autostart import Launch
from yourturn.errors import UserError

assert sys.platform == "win32"
import winreg  # noqa: E402 - the assertion tells type checkers to stop on other systems.

_NAME = "yourturn"
_MODULE = "yourturn.cli.login"
_MAX_COMMAND_LENGTH = 260
_USER = winreg.HKEY_CURRENT_USER


class RunKey:
    def __init__(self, root: str = "Software") -> None:
        version = rf"{root}\Microsoft\Windows\CurrentVersion"
        self._run, self._approved = rf"{version}\Run", rf"{version}\Explorer\StartupApproved\Run"
        self._own = rf"{root}\yourturn-autostart"

    @property
    def place(self) -> str:
        return rf"HKEY_CURRENT_USER\{self._run}"

    def add(self, launch: Launch) -> list[str]:
        command, notes = self._command(Path(launch.python)), []
        if not _read(self._own, "KeysMade"):
            made = sum(not _exists(key) for key in _lineage(self._run))
            _write(self._own, "KeysMade", made, winreg.REG_DWORD)
        if (foreign := _read(self._run, _NAME)) and not self.exists():
            _write(self._own, "Displaced", *foreign)
            notes.append("The value that was there is kept, and comes back with `off`.")
        _write(self._own, "Variables", json.dumps(dict(launch.variables)), winreg.REG_SZ)
        _write(self._run, _NAME, command, winreg.REG_SZ)  # Unlike REG_EXPAND_SZ, it leaves % alone.
        approval = _read(self._approved, _NAME)
        if approval and approval[1] == winreg.REG_BINARY and (approval[0] or b"\0")[0] % 2:
            notes.append("But it is switched off under Settings > Apps > Startup. Switch it on.")
        return notes

    def remove(self) -> bool:
        if ours := self.exists():
            with winreg.OpenKey(_USER, self._run, access=winreg.KEY_SET_VALUE) as key:
                winreg.DeleteValue(key, _NAME)
        if made := _read(self._own, "KeysMade"):
            if (displaced := _read(self._own, "Displaced")) and not _read(self._run, _NAME):
                _write(self._run, _NAME, *displaced)
            winreg.DeleteKey(_USER, self._own)
            for name in _lineage(self._run)[: made[0]]:
                _delete_if_empty(name)
        return ours

    def _command(self, python: Path) -> str:
        windowless = python.with_name("pythonw.exe")
        command = f'"{windowless}" -P -m {_MODULE} "{self._own}"'
        if not windowless.exists():
            raise UserError(f"there is no {windowless}, which would start it without a console.")
        if len(command) > _MAX_COMMAND_LENGTH:
            raise UserError(f"{windowless} is too long a path for Windows to run at login.")
        return command

    def exists(self) -> bool:
        return _MODULE in str(_read(self._run, _NAME))


def saved_variables(own_key: str) -> dict[str, str]:
    saved = _read(own_key, "Variables")
    return dict(json.loads(saved[0])) if saved else {}


def _lineage(name: str) -> list[str]:
    """The key and those above it, deepest first."""
    return [name, *map(str, PureWindowsPath(name).parents[:-1])]


def _exists(name: str) -> bool:
    with contextlib.suppress(FileNotFoundError), winreg.OpenKey(_USER, name):
        return True
    return False


def _read(name: str, value: str) -> tuple[Any, int] | None:
    with contextlib.suppress(FileNotFoundError), winreg.OpenKey(_USER, name) as key:
        return winreg.QueryValueEx(key, value)
    return None


def _write(name: str, value: str, data: Any, kind: int) -> None:
    with winreg.CreateKey(_USER, name) as key:
        winreg.SetValueEx(key, value, 0, kind, data)


def _delete_if_empty(name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        with winreg.OpenKey(_USER, name) as key:
            keys, values, _ = winreg.QueryInfoKey(key)
        if not keys and not values:
            winreg.DeleteKey(_USER, name)
