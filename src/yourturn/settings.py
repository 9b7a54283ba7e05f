"""The settings file: what it may say, and what is wrong with it."""

from __future__ import annotations

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from yourturn import durations
from yourturn.errors import Refusal
from yourturn.leases.values import Rules
from yourturn.providers import PROVIDERS
from yourturn.text import plain

LONGEST_FILE = 2**20


@dataclass(frozen=True, slots=True)
class Alerts(Rules):
    preview: bool = True
    sound: bool = True
    surface: str = "auto"


@dataclass(frozen=True, slots=True)
class Watch:
    poll: bool = False


@dataclass(frozen=True, slots=True)
class Settings:
    alerts: Alerts = Alerts()
    watch: Watch = Watch()
    folders: Mapping[str, tuple[Path, ...]] = field(default_factory=dict)


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false, without quotes")
    return value


def _one_of(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if not isinstance(value, str) or (choice := value.strip().lower()) not in choices:
            raise ValueError(" or ".join(f'"{choice}"' for choice in choices))
        return choice

    return parse


def _folders(value: object) -> tuple[Path, ...]:
    items = value if isinstance(value, list) else [value]
    texts = [os.path.expanduser(item.strip()) if isinstance(item, str) else "" for item in items]
    if not all(os.path.isabs(text) and "\0" not in text for text in texts):
        raise ValueError(
            'a list of folders, each absolute or below "~", such as ["~/.claude-work"]'
        )
    return tuple(map(Path, texts))


_BY_TYPE: dict[object, Callable[[object], object]] = {"bool": _switch, "float": durations.parse}
_TABLES: dict[str, dict[str, Callable[[object], Any]]] = {
    "alerts": {
        **{each.name: _BY_TYPE[each.type] for each in fields(Alerts) if each.type in _BY_TYPE},
        "surface": _one_of("auto", "notifications", "island"),
    },
    "watch": {"poll": _switch},
    "folders": dict.fromkeys(PROVIDERS, _folders),
}


def load(path: Path) -> Settings:
    try:
        if path.stat().st_size > LONGEST_FILE:
            raise Refusal("it is larger than 1 MiB")
        return parse(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return Settings()
    except UnicodeDecodeError:
        raise Refusal(f"{path}: it is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise Refusal(f"{path}: {error.strerror}") from None
    except Refusal as refusal:
        raise Refusal(f"{path}: {refusal}") from None


def parse(text: str) -> Settings:
    tables: dict[str, dict[str, Any]] = {name: {} for name in _TABLES}
    for written, table in _toml(text).items():
        name = _normal(written)
        if name not in _TABLES:
            homes = [home for home, keys in _TABLES.items() if name in keys]
            if homes:
                raise Refusal(f"{name} belongs under a line that reads [{homes[0]}]")
            raise _unknown(f"[{plain(written)}]", name, _TABLES)
        if not isinstance(table, dict):
            raise Refusal(f"{name} must be a table, begun by a line that reads [{name}]")
        for key, value in table.items():
            _set(tables[name], name, key, value)
    return Settings(Alerts(**tables["alerts"]), Watch(**tables["watch"]), tables["folders"])


def _toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (RecursionError, ValueError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
        raise Refusal(
            f"{plain(str(error))}, in: {plain(line, 80)}\n"
            'Text takes straight quotes ("20m"), true and false are lower case, and a path with '
            "backslashes takes single quotes."
        ) from None


def _set(values: dict[str, Any], table: str, written: str, value: object) -> None:
    key = _normal(written)
    if key not in _TABLES[table]:
        raise _unknown(f"[{table}] {plain(written)}", key, _TABLES[table])
    if key in values:
        raise Refusal(f"[{table}] {key} is set twice")
    try:
        values[key] = _TABLES[table][key](value)
    except ValueError as allowed:
        shown = str(value).lower() if isinstance(value, bool) else plain(repr(value), 60)
        raise Refusal(f"[{table}] {key} cannot be {shown}. Allowed: {allowed}.") from None


def _normal(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def _unknown(what: str, name: str, known: Collection[str]) -> Refusal:
    guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, known, 1))
    return Refusal(f"{what} is not a setting.{guess} Allowed: {', '.join(known)}.")
