"""Parsers for the values of settings. Each raises ValueError with a text of what is allowed."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from yourturn.leases.values import EventKind
from yourturn.projects import ALONE
from yourturn.terms import LOCAL, Hours, NeedKind

_CLOCK = r"([01]?\d|2[0-3]|24(?=[:.]00))[:.]([0-5]\d)"
_MAX_COUNT = 100
# In double quotes, TOML reads "C:\tools\new" as having a tab and a line break.
_LOST_BACKSLASH = re.compile(r"\S[\b\t\n\f\r]\S")
# No project's path is relative, or has a shell's variable or an unknown user's "~" in it.
_NO_PROJECT = re.compile(r"^\.\.?([/\\]|$)|^(~|\$\{?\w+\}?|%\w+%)[^/\\]*[/\\]|^\$(HOME|PWD)$")
_QUOTES = "; backslashes take single quotes"


def _texts(value: object) -> list[str]:
    """Takes a string or a list. Any other value becomes a NUL, which every parser rejects."""
    items = value if isinstance(value, list) else [] if value == "" else [value]
    return [item.strip() if isinstance(item, str) else "\0" for item in items]


def _matching(value: object, pattern: str, allowed: str) -> str:
    if not isinstance(value, str) or not re.fullmatch(pattern, value.strip()):
        raise ValueError(allowed)
    return value.strip()


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false, without quotes")
    return value


def count(value: object) -> int:
    if type(value) is not int or not 0 <= value <= _MAX_COUNT:
        raise ValueError(f"a whole number from 0 to {_MAX_COUNT}")
    return value


def one_of(*choices: str) -> Callable[[object], str]:
    allowed = " or ".join(f'"{choice}"' for choice in choices)
    return lambda value: _matching(value, f"(?ai){'|'.join(choices)}", allowed).lower()


def hours(value: object) -> tuple[Hours, ...]:
    pattern = rf"{_CLOCK}\s*(?:-|\N{{EN DASH}}|to)\s*{_CLOCK}"
    spans = []
    for text in _texts(value):
        match = re.fullmatch(pattern, text)
        span = match and Hours(*(60 * int(match[n]) + int(match[n + 1]) for n in (1, 3)))
        if not span or span.start == span.end:
            raise ValueError('two different times such as "22:00-07:30", or a list of such')
        spans.append(span)
    return tuple(spans)


def folders(value: object) -> tuple[Path, ...]:
    with contextlib.suppress(ValueError):
        return tuple(map(_path, _texts(value)))
    raise ValueError(
        f'a list of folders, each absolute or below "~", such as ["~/.claude-work"]{_QUOTES}'
    )


def file(value: object) -> Path | None:
    with contextlib.suppress(ValueError):
        if isinstance(value, str):
            return _path(value.strip()) if value.strip() else None
    raise ValueError(f'a path that is absolute or below "~"{_QUOTES}')


def _path(text: str) -> Path:
    garbled = b"\0" in os.fsencode(text) or _LOST_BACKSLASH.search(text)
    if garbled or not os.path.isabs(text := os.path.expanduser(text)):
        raise ValueError(text)
    return Path(text)


def sound(value: object) -> bool | str:
    with contextlib.suppress(ValueError):
        return value if isinstance(value, bool) else str(file(value) or _path(""))
    raise ValueError(f'true, false, or a file that is absolute or below "~"{_QUOTES}')


def names(value: object) -> tuple[str, ...]:
    allowed = "a name, which may have * and ? in it, or a list of names"
    return tuple(_matching(text, r"[^\0]+", allowed) for text in _texts(value) or [""])


def needs(value: object) -> tuple[str, ...]:
    return tuple(map(one_of(*NeedKind), _texts(value) or [""]))


def events(value: object) -> tuple[str, ...]:
    return tuple(map(one_of("ready", *EventKind), _texts(value) or [""]))


def projects(value: object) -> tuple[str, ...]:
    """Adds each path's real path too, because agents record paths with their links resolved."""
    patterns = []
    for text in _texts(value) or [""]:
        path = "" if "\0" in text else os.path.expanduser(text)
        if not path or _LOST_BACKSLASH.search(text) or _NO_PROJECT.search(path):
            raise ValueError(
                'a name such as "shop", a path that is absolute or below "~" such as "~/code/*", '
                f"or a list{_QUOTES}"
            )
        patterns.append(path)
        if os.path.isabs(path) and not path.endswith(ALONE):
            # A final slash says that " on " is part of the folder's name, and names no host.
            slash = "/" if path.endswith("/") and " on " in path else ""
            patterns.append(os.path.realpath(path) + slash)
    return tuple(dict.fromkeys(patterns))


def command(value: object) -> tuple[str, ...]:
    with contextlib.suppress(ValueError):
        words = words_of(value, windows=os.name == "nt") if isinstance(value, str) else value
        if isinstance(words, list) and all(isinstance(w, str) and "\0" not in w for w in words):
            program = value if isinstance(value, str) else "".join(words[:1])
            if not _LOST_BACKSLASH.search(program):
                return (*map(os.path.expanduser, words[:1]), *words[1:])
    raise ValueError(
        f'a program and its arguments, as a list such as ["kitty", "--single-instance"]{_QUOTES}'
    )


def words_of(line: str, *, windows: bool) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if windows:  # On Windows, backslashes and apostrophes are parts of paths.
        lexer.escape, lexer.quotes = "", '"'
    return list(lexer)


def topic_url(value: object) -> str:
    allowed = 'a server and a topic, such as "https://ntfy.sh/a-long-random-name"'
    url = _matching(value, r"((?i:https?)://[!-~]+/[\w-]{1,64}/?)?", allowed).rstrip("/")
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        is_bare = parts.hostname and parts.port != 0 and not (parts.query or parts.fragment)
        if not url or (is_bare and url.isascii() and not parts.username):
            return url
    raise ValueError(allowed)


def token(value: object) -> str:
    return _matching(value, "[!-~]*", 'an access token, such as "tk_..."')


def urls(value: object) -> tuple[str, ...]:
    allowed = 'a list of Apprise URLs, such as ["tgram://bot-token/chat-id"]'
    return tuple(_matching(text, r"\w+://[^\0\s]*", allowed) for text in _texts(value))


def host_name(value: object) -> str:
    allowed = f'up to 40 letters, digits, dots, dashes and underscores, other than "{LOCAL}"'
    return _matching(value, rf"(?!(?i:{LOCAL})$)\w[\w.-]{{0,39}}", allowed)


def destination(value: object) -> str:
    allowed = 'what ssh takes as a destination, such as "me@box"; options go in ~/.ssh/config'
    return _matching(value, r"(?!-)[\w.@:/%\[\]+-]+", allowed)
