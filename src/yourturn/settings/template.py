"""Generates a new settings file, with every key commented out, from the settings' definitions."""

import contextlib
import json
import os
from pathlib import Path

from yourturn import durations
from yourturn.settings import MAX_ENTRIES, TABLES, Key

_HEADING = (
    "# yourturn reads this file again whenever it changes. Every key is here, with its default.\n"
    '# To change one, take away the "#" before it.\n'
)
_ENTRY = "# An example. There may be many, and each begins with the line in double brackets."
_COLUMN = 28


def write(path: Path) -> None:
    """Writes the template unless a file exists. It is private, as it may later hold a token."""
    path = Path(os.path.realpath(path))  # It may be a link into a dotfiles repository.
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        contextlib.suppress(FileExistsError),
        open(path, "x", encoding="utf-8", opener=lambda x, flags: os.open(x, flags, 0o600)) as file,
    ):
        file.write(text())


def text() -> str:
    lines = [_HEADING]
    for name, keys in TABLES.items():
        lines += [_ENTRY, f"# [[{name}]]"] if name in MAX_ENTRIES else [f"[{name}]"]
        lines += [*(_line(*pair) for pair in keys.items()), ""]
    return "\n".join(lines)


def _line(name: str, key: Key) -> str:
    value = "" if key.shown is None else key.shown
    if isinstance(value, float):
        short = durations.format_short(value)
        value = short if durations.parse(short) == value else value
    return f"# {name} = {json.dumps(value)}".ljust(_COLUMN) + f"  # {key.about}"
