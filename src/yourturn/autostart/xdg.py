"""Linux and the BSDs: a desktop entry, which starts inside the graphical session."""

import re
from pathlib import Path

from yourturn.autostart.files import FileEntry
from yourturn.autostart.launch import Launch


def entry(config: Path) -> FileEntry:
    return FileEntry(config / "autostart" / "yourturn.desktop", _render)


def _render(launch: Launch, mark: str) -> bytes:
    assignments = [f"{name}={value}" for name, value in launch.variables.items()]
    # env would take a program with "=" in its path for one more assignment.
    shield = ["nice", "-n", "0"] if "=" in launch.python else []
    command = ["/usr/bin/env", *assignments, *shield, *launch.command]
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
    """Three layers, by the Desktop Entry Specification: quoting, string escapes, field codes."""
    if re.fullmatch(r"[\w/.:=+-]+", argument):
        return argument
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", argument)
    return f'"{quoted}"'.replace("\\", "\\\\").replace("%", "%%")
