"""Changes a setting or adds an entry, and leaves the rest of the file as the person wrote it."""

from __future__ import annotations

import codecs
import contextlib
import os
import stat
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import tomlkit
from tomlkit.items import Array

from yourturn import settings
from yourturn.errors import UserError
from yourturn.system import files


def put(path: Path, table: str, key: str, value: bool | str) -> None:
    _rewrite(path, lambda text: _changed(text, table, key, value))


def hosts(path: Path) -> tuple[settings.Host, ...]:
    """Returns the hosts in the file, ignoring the same errors as `add_host` does."""
    return settings.load(path, _ignoring_rule_errors).hosts


def add_host(path: Path, name: str, ssh: str) -> None:
    entry = {"name": name, "ssh": ssh}
    _rewrite(path, lambda text: _appended(text, "hosts", entry), _ignoring_rule_errors)


def _ignoring_rule_errors(
    table: str, written: object, number: int
) -> contextlib.AbstractContextManager[None]:
    """Ignores errors in rules, since a rule may name a host that has yet to be added."""
    return contextlib.suppress(*[UserError] if table == "rules" and number else [])


def _rewrite(
    path: Path, change: Callable[[str], str], error_scope: settings.ErrorScope = settings.fail_fast
) -> None:
    # This raises if the file has a mistake, which the person must mend first.
    settings.load(path, error_scope)
    path = Path(os.path.realpath(path))  # It may be a link into a dotfiles repository.
    try:
        old = path.read_bytes() if path.exists() else b""
        text = change(old.decode("utf-8-sig").replace("\r\n", "\n"))
        phone = settings.parse(text, error_scope).phone
        new = text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()
        mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
        is_private = phone.is_set_up or phone.token or not path.exists()
        path.parent.mkdir(parents=True, exist_ok=True)
        mode = 0o600 if is_private else stat.S_IMODE(path.stat().st_mode)
        files.write(path, mark + new, mode=mode, durable=True)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except UserError as user_error:
        raise UserError(f"{path} is left as it was: {user_error}") from None


def _changed(text: str, table: str, key: str, value: bool | str) -> str:
    document = tomlkit.parse(text)
    # A table may be there in several spellings, and the key in any one of them.
    names = [name for name in document if settings.normalize_key(name) == table] or [table]
    sections = [document.setdefault(name, tomlkit.table()) for name in names]
    section = next((each for each in sections if _as_written(key, each) in each), sections[0])
    section[_as_written(key, section)] = value
    return tomlkit.dumps(document)


def _appended(text: str, table: str, entry: Mapping[str, str]) -> str:
    document = tomlkit.parse(text)
    name = _as_written(table, document)
    if isinstance(entries := document.get(name), Array):  # It is written as `hosts = [...]`.
        entries.append(dict(entry))
        return tomlkit.dumps(document)
    return "\n\n".join(filter(None, (text.rstrip("\n"), tomlkit.dumps({name: [entry]}))))


def _as_written(name: str, names: Iterable[str]) -> str:
    return next((each for each in names if settings.normalize_key(each) == name), name)
