"""`yourturn statusline`. Claude Code runs it after every message, so it loads little."""

import contextlib
import json
import os
import sys
import time
from typing import Any

from yourturn.errors import UserError
from yourturn.paths import state_folder
from yourturn.system import files

_USAGE = """usage: yourturn statusline [--quiet]

Note the limits that Claude Code gives its status line, and pass that input on unchanged.

  --quiet  pass nothing on, if you have no status line of your own"""
_WINDOWS = {"five_hour": 5 * 3600, "seven_day": 7 * 86_400}


def statusline(arguments: list[str]) -> None:
    if {"-h", "--help"}.intersection(arguments) or sys.stdin.isatty():
        print(_USAGE)
        return
    given = sys.stdin.buffer.read()
    try:  # Pass the input on first, so that no fault of ours can break the person's status line.
        if "--quiet" not in arguments:
            sys.stdout.buffer.write(given)
            sys.stdout.flush()
    finally:
        # A full or read-only state folder must not fail the pipeline that this is part of.
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            _note(json.loads(given.decode("utf-8-sig", "replace")), time.time())
    if unknown := [word for word in arguments if word != "--quiet"]:
        raise UserError(f"unexpected argument {unknown[0]!r}. See `yourturn statusline --help`.")


def _note(status: dict[str, Any], now: float) -> None:
    session = status["session_id"]
    if not (isinstance(session, str) and session.replace("-", "").replace("_", "").isalnum()):
        return
    folder = os.path.join(state_folder(), "statuslines")
    old = _read(path := os.path.join(folder, f"{session}.json"))
    new = old | {"context": _number(status, "context_window", "used_percentage")}
    windows = [
        {
            "length": length,
            "used": used,
            "resets_at": _number(status, "rate_limits", name, "resets_at"),
        }
        for name, length in _WINDOWS.items()
        if (used := _number(status, "rate_limits", name, "used_percentage")) is not None
    ]
    spent = _number(status, "cost", "total_api_duration_ms")
    if windows and not (_has(old, windows) and spent == old.get("spent")):
        at = now if "windows" in old else _first_reported_at(folder, windows, spent) or now
        new |= {"windows": windows, "spent": spent, "at": at}
    if new != old:
        os.makedirs(state_folder(), 0o700, exist_ok=True)
        os.makedirs(folder, 0o700, exist_ok=True)
        files.write(path, json.dumps(new).encode())


def _has(note: dict[str, Any], windows: list[dict[str, Any]]) -> bool:
    """True if the note already has these windows.

    Claude Code resends its last reading on each redraw, less reset windows.
    """
    return all(window in (note.get("windows") or ()) for window in windows)


def _first_reported_at(
    folder: str, windows: list[dict[str, Any]], spent: float | None
) -> float | None:
    """Dates a reading that a session took over from another one, as after a fork or /clear."""
    with contextlib.suppress(OSError):
        notes = (_read(os.path.join(folder, name)) for name in os.listdir(folder))
        alike = (note for note in notes if _has(note, windows) and spent in (0, note.get("spent")))
        return max((_number(note, "at") or 0 for note in alike), default=None)
    return None


def _read(path: str) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads(files.read(path)))
    return {}


def _number(value: object, *path: str) -> float | None:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, int | float) and 0 <= value < 2**34 else None
