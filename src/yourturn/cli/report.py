"""`yourturn report`. Hooks run it, so it imports little, never waits and never exits with 2."""

import getopt
import json
import os
import time
import zlib

from yourturn.errors import UserError
from yourturn.paths import state_folder
from yourturn.system import files
from yourturn.system.pids import start_ticks

STATES = ("working", "finished", "approval", "question", "error", "closed")
# Each flag's placeholder, maximum length and help. The main parser lists them from here too.
FLAGS = {
    "provider": ("NAME", 40, "what to call it; a watched agent's name merges with its session"),
    "session": ("ID", 200, "any id that stays the same for the whole job"),
    "state": ("STATE", 10, ", ".join(STATES)),
    "project": ("DIR", 4096, "its folder; by default the last one given, or else the current one"),
    "title": ("TITLE", None, "what the card calls it"),
    "pid": ("N", 10, "a process that lives as long as it does, and in whose terminal it is"),
}
_REQUIRED = ("provider", "session", "state")
_MAX_VALUE_LENGTH = 4096  # Characters.
_KEPT: dict[str, type] = {"state": str, "project": str, "title": str, "process": dict}
_KEPT |= dict.fromkeys(("at", "since", "began"), float)
_MID_TURN = ("working", "approval", "question")
# A repeat of a state within this many seconds is the same need, as when a hook fires twice.
_DUPLICATE_WINDOW = 10.0


def report(arguments: list[str]) -> None:
    if (given := _parse(arguments)) is None:
        print(_usage())
        return
    identity = json.dumps([given["provider"], given["session"]]).encode()
    name = "".join(filter(str.isalnum, identity.decode()))[:80] + f"-{zlib.crc32(identity):08x}"
    folder = os.path.join(state_folder(), "reports")
    path = os.path.join(folder, f"{name}.json")
    try:
        os.makedirs(state_folder(), 0o700, exist_ok=True)
        os.makedirs(folder, 0o700, exist_ok=True)
        files.write(path, json.dumps(_merged(given, _previous(path), time.time())).encode())
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {error.strerror}") from None


def _usage() -> str:
    flags = {name: f"--{name} {value}" for name, (value, _, _) in FLAGS.items()}
    required = " ".join(flags[name] for name in _REQUIRED)
    optional = " ".join(f"[{flag}]" for name, flag in flags.items() if name not in _REQUIRED)
    return (
        f"usage: yourturn report {required}\n{'':23}{optional}\n\n"
        "Tell yourturn about any other agent or a long job. It works with no monitor running.\n"
    ) + "".join(f"\n  {flags[name]:17}{about}" for name, (_, _, about) in FLAGS.items())


def _parse(arguments: list[str]) -> dict[str, str] | None:
    """Uses getopt, because argparse exits with 2 and refuses a title that begins with a dash."""
    try:
        options, rest = getopt.gnu_getopt(arguments, "h", ["help", *(f"{n}=" for n in FLAGS)])
    except getopt.GetoptError as error:
        raise UserError(f"{error}. See `yourturn report --help`.") from None
    given = {flag.lstrip("-"): value for flag, value in options}
    if "h" in given or "help" in given:
        return None
    given |= {name: given.get(name, "").strip() for name in (*_REQUIRED, "pid")}
    given |= {name: given[name].lower() for name in ("provider", "state")}
    if rest:
        raise UserError(f"unexpected argument {rest[0]!r}; quote values that have spaces.")
    if absent := [f"--{name}" for name in _REQUIRED if not given[name]]:
        raise UserError(f"report needs {', '.join(absent)}. See `yourturn report --help`.")
    if given["state"] not in STATES:
        raise UserError(f"--state cannot be {given['state']!r}. Allowed: {', '.join(STATES)}.")
    for name, value in given.items():
        if (longest := FLAGS[name][1]) and len(value) > longest:
            raise UserError(f"--{name} is longer than {longest} characters.")
    if given["pid"] and not (given["pid"].isdecimal() and int(given["pid"])):
        raise UserError(f"--pid cannot be {given['pid']!r}. Allowed: a process id.")
    return {name: value[:_MAX_VALUE_LENGTH] for name, value in given.items() if value}


def _previous(path: str) -> dict[str, object]:
    """Returns the last report's valid fields, so that a damaged one is not carried forward."""
    try:
        old = dict(json.loads(files.read(path)))
        return {
            k: v
            for k, v in old.items()
            if type(v) is _KEPT.get(k) and len(str(v)) <= _MAX_VALUE_LENGTH
        }
    except (OSError, ValueError, TypeError):
        return {}


def _merged(given: dict[str, str], old: dict[str, object], now: float) -> dict[str, object]:
    new = old | given | {"version": 1, "at": now}
    if "project" in given or "project" not in old:
        new["project"] = os.path.abspath(given.get("project", "."))
    if pid := int(given.get("pid", 0)):
        new["process"] = {"pid": pid, "start_ticks": start_ticks(pid), "started_by": now}
    elif isinstance(was := old.get("process"), dict) and (
        old.get("state") == "closed" or start_ticks(was.get("pid", 0)) != was.get("start_ticks")
    ):
        del new["process"]  # That process belonged to an earlier run.
    since, at = old.get("since"), old.get("at")
    same = (
        old.get("state") == given["state"]
        and isinstance(at, float)
        and 0 <= now - at < _DUPLICATE_WINDOW
    )
    began = new.pop("began", None)
    if (same or old.get("state") in _MID_TURN) and isinstance(began, float) and 0 < began <= now:
        new["began"] = began
    elif given["state"] == "working":
        new["began"] = now
    return new | {"since": since if same and isinstance(since, float) and 0 < since <= now else now}
