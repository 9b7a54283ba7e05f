"""Parses and validates the settings file."""

from __future__ import annotations

import contextlib
import functools
import io
import re
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from yourturn.errors import UserError
from yourturn.leases.rules import Rule
from yourturn.providers import NAMES
from yourturn.settings import kinds
from yourturn.settings.unmatchable import unmatchable
from yourturn.settings.values import (
    Alerts,
    Answering,
    Host,
    Island,
    Key,
    Opening,
    Phone,
    Script,
    Settings,
    Sounds,
    Table,
    Watching,
    keys_of,
)
from yourturn.structs import replace
from yourturn.system import files
from yourturn.terms import LOCAL
from yourturn.text import plain

__all__ = ["Alerts", "Host", "Key", "Phone", "Script", "Settings", "load", "normalize_key", "parse"]

MAX_FILE_BYTES = 2**20
MAX_ENTRIES = {"hosts": 100, "rules": 1000, "scripts": 20}
_COMMON_MISTAKES = (
    'Text takes straight quotes ("20m"), true and false are lower case, and a path with '
    "backslashes takes single quotes."
)
_ODD_SPACE = "The line has a no-break or invisible space, as pasted text may. Type it afresh."
# The arguments are the table's name, what was written there, and the entry's number or 0.
ErrorScope = Callable[[str, object, int], contextlib.AbstractContextManager[None]]


_CLASSES: dict[str, type[Table]] = {
    "alerts": Alerts,
    "island": Island,
    "answers": Answering,
    "sounds": Sounds,
    "open": Opening,
    "watch": Watching,
    "phone": Phone,
}
MATCHES = {
    "project": Key(kinds.projects, "~/code/scratch-*", "to match: a name or a path"),
    "provider": Key(kinds.names, "codex", "to match: an agent"),
    "host": Key(kinds.names, "local", "to match: a machine"),
    "need": Key(kinds.needs, "finished", 'to match; or "approval", "question" or "error"'),
}
_SETS = {
    **{
        name: keys_of(Alerts)[name]
        for name in ("enabled", "min_turn", "subagents", "headless", "preview")
    },
    "phone": Key(kinds.switch, True, "false keeps its cards on the desktop"),
    "sound": Key(kinds.sound, True, "or false, or a file of your own"),
    "answers": Key(kinds.switch, False, "whether its dialogs can be answered on the island"),
}
_HEADING = re.compile(r"\s*\[+\s*(\w+)")
TABLES = {
    **{name: keys_of(table) for name, table in _CLASSES.items()},
    "folders": dict.fromkeys(NAMES, Key(kinds.folders, [], "more folders of this agent's")),
    "hosts": keys_of(Host),
    "rules": MATCHES | _SETS,
    "scripts": keys_of(Script),
}


def fail_fast(table: str, written: object, number: int) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def load(path: Path, error_scope: ErrorScope = fail_fast) -> Settings:
    try:
        with io.TextIOWrapper(io.BytesIO(files.read(path, MAX_FILE_BYTES)), "utf-8-sig") as file:
            return parse(file.read(), error_scope)
    except (FileNotFoundError, NotADirectoryError):
        if link := next(
            (p for p in (path, path.parent) if p.is_symlink() and not p.exists()), None
        ):
            raise UserError(f"{link}: it is a link that leads nowhere") from None
        return Settings()
    except UnicodeDecodeError:
        raise UserError(f"{path}: it is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except UserError as user_error:
        raise UserError(f"{path}: {user_error}") from None


def parse(text: str, error_scope: ErrorScope = fail_fast) -> Settings:
    """Parses the settings, or raises `UserError`.

    Each part that could be left out alone is parsed inside `error_scope`, which may swallow its
    error.
    """
    tables: dict[str, dict[str, Any]] = {name: {} for name in TABLES}
    entries: dict[str, list[Any]] = {name: [] for name in MAX_ENTRIES}
    for written, table in _toml(text).items():
        with error_scope(normalize_key(written), table, 0):
            name = _table_named(written)
            if name in entries:
                entries[name] += _entries(name, table)
            elif isinstance(table, dict):
                for key, value in table.items():
                    with error_scope(name, {key: value}, 0):
                        _fill(tables[name], name, {key: value}, f"[{name}]")
            else:
                raise UserError(f"{name} must be a table, begun by a line that reads [{name}]")
    made: dict[str, Any] = {name: table(**tables[name]) for name, table in _CLASSES.items()}
    rule = functools.partial(_rule, _host_names(entries["hosts"]))
    for name, make in (("hosts", _host), ("rules", rule), ("scripts", _script)):
        made[name] = ()
        for number, entry in enumerate(entries[name], 1):
            with error_scope(name, entry, number):
                made[name] += (make(number, entry),)
    hosts: dict[str, Host] = {}
    for host in made["hosts"]:
        with error_scope("hosts", {}, 0):
            if hosts.setdefault(host.name.casefold(), host) is not host:
                raise UserError(f"[[hosts]] has two entries of one name, {host.name}")
    with error_scope("alerts", {}, 0):
        if (alerts := made["alerts"]).fresh_for <= alerts.delay:
            made["alerts"] = replace(alerts, fresh_for=Alerts().fresh_for, delay=Alerts().delay)
            raise UserError(
                "[alerts] fresh_for must be longer than delay, or nothing could ever alert"
            )
    made["hosts"] = tuple(hosts.values())
    return Settings(**made, folders=tables["folders"])


def _table_named(written: str) -> str:
    if (name := normalize_key(written)) in TABLES:
        return name
    if homes := [home for home, keys in TABLES.items() if name in keys]:
        home = f"[[{homes[0]}]]" if homes[0] in MAX_ENTRIES else f"[{homes[0]}]"
        raise UserError(f"{name} belongs under a line that reads {home}")
    raise _unknown(f"[{plain(written)}]", name, TABLES)


def _entries(name: str, entries: object) -> list[dict[str, object]]:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise UserError(
            f"each {name[:-1]} is begun by a line that reads [[{name}]], with two brackets"
        )
    if len(entries) > MAX_ENTRIES[name]:
        raise UserError(f"[[{name}]] has more than {MAX_ENTRIES[name]} entries")
    return entries


def _host(number: int, entry: dict[str, object]) -> Host:
    host = Host(**_fill({}, "hosts", entry, f"[[hosts]] entry {number}:"))
    if not host.name or bool(host.ssh) == bool(host.command):
        raise UserError(f"[[hosts]] entry {number} needs a name, and either ssh or command")
    return host


def _host_names(entries: list[dict[str, object]]) -> list[str]:
    """Includes invalid entries, so that a mistake in a host does not cause another in a rule."""
    names = (
        value for entry in entries for key, value in entry.items() if normalize_key(key) == "name"
    )
    return [LOCAL, *(name.strip().casefold() for name in names if isinstance(name, str))]


def _rule(hosts: Collection[str], number: int, entry: dict[str, object]) -> Rule:
    values = _fill({}, "rules", entry, f"[[rules]] entry {number}:")
    if not (sets := {key: values.pop(key) for key in _SETS if key in values}):
        raise UserError(
            f"[[rules]] entry {number} sets nothing. Give it one of: {', '.join(_SETS)}."
        )
    rule = Rule(number, sets, **values)
    for _, why in unmatchable(rule, hosts):
        raise UserError(f"[[rules]] entry {number}: {why}")
    return rule


def _script(number: int, entry: dict[str, object]) -> Script:
    script = Script(number, **_fill({}, "scripts", entry, f"[[scripts]] entry {number}:"))
    if not (script.run and script.run[0]):
        raise UserError(f'[[scripts]] entry {number} needs a program, as in run = ["my-lamp"].')
    return script


def _toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (RecursionError, ValueError) as error:
        place = re.search(r"at line (\d+), column \d+\)$", str(error))
        *above, line = text.split("\n")[: int(place[1])] if place else text.rstrip().split("\n")
        cure = _ODD_SPACE if re.search(r"[^\S -~\t\r]|\u200b", line) else _COMMON_MISTAKES
        is_secret = _may_hold_a_secret(line, above)
        shown = "a line that may hold a secret" if is_secret else f"`{plain(line, 80)}`"
        raise UserError(f"{plain(str(error))}, in {shown}.\n{cure}") from None


def _may_hold_a_secret(line: str, above: list[str]) -> bool:
    """In a table with secrets, any line may hold one, except a heading or a harmless key."""
    if re.search(r"(?i)url|token|topic|apprise|://|tk_", line):
        return True
    headings = [found[1] for each in (*above, line) if (found := _HEADING.match(each))]
    keys = (
        TABLES.get(normalize_key(headings[-1]), {}) if headings and not _HEADING.match(line) else {}
    )
    key = keys.get(normalize_key(line.partition("=")[0]))
    return key.secret if key else any(each.secret for each in keys.values())


def _fill(
    values: dict[str, Any], name: str, table: dict[str, object], place: str
) -> dict[str, Any]:
    for written, value in table.items():
        key = normalize_key(written)
        if key not in TABLES[name]:
            raise _unknown(f"{place} {plain(written)}", key, TABLES[name])
        if key in values:
            raise UserError(f"{place} {key} is set twice")
        kind, _, _, secret = TABLES[name][key]
        try:
            values[key] = kind(value)
        except ValueError as allowed:
            wrong = "is not valid" if secret else f"cannot be {_shown(value)}"
            raise UserError(f"{place} {key} {wrong}. Allowed: {allowed}.") from None
    return values


def _shown(value: object) -> str:
    try:
        return str(value).lower() if isinstance(value, bool) else plain(repr(value), 60)
    except (ValueError, RecursionError):  # Python cannot print a huge number or deep nesting.
        return "that large"


def normalize_key(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def _unknown(what: str, name: str, known: Collection[str]) -> UserError:
    import difflib

    guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, known, 1))
    return UserError(f"{what} is not a setting.{guess} Allowed: {', '.join(known)}.")
