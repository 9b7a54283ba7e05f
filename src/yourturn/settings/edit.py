"""Changes one setting, and leaves the rest of the person's file as they wrote it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

import tomlkit

from yourturn import settings
from yourturn.errors import Refusal


def put(path: Path, table: str, key: str, value: bool | str) -> None:
    settings.load(path)  # A file that is wrong is the person's to mend.
    path = Path(os.path.realpath(path))  # It may be a link into a dotfiles repository.
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        old = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        document = tomlkit.parse(old)
        section = document.setdefault(_as_written(table, document), tomlkit.table())
        section[_as_written(key, section)] = value
        crlf = path.exists() and b"\r\n" in path.read_bytes()
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600)  # It may hold a topic or a token.
        draft.write_text(
            tomlkit.dumps(document), encoding="utf-8", newline="\r\n" if crlf else "\n"
        )
        settings.load(draft)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise Refusal(f"{path}: {error.strerror}") from None
    finally:
        if draft.exists():
            draft.unlink()


def _as_written(name: str, names: Iterable[str]) -> str:
    return next((each for each in names if settings.normal(each) == name), name)
