"""Commands for the monitor, a file each. It answers by renaming the file, once it has acted."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, fields

from yourturn.errors import Refusal
from yourturn.leases.values import Acknowledge, Command, MarkUnread, Mute, Snooze
from yourturn.paths import Paths
from yourturn.state import release, snapshot
from yourturn.system import files

SUFFIX = ".json"
_DONE, _REFUSED = ".done", ".refused"
_PATIENCE = 10.0  # Seconds for which a sender waits, and so for which a command is meant.
_ENVELOPE = {"kind", "sent"}


class Stop(Struct, frozen=True):
    pass


class Summon(Struct, frozen=True):
    """Opens the island's list for the keyboard."""


class Select(Struct, frozen=True):
    """Asks a host to put a session in front on one of its logins."""

    host: str
    provider: str
    session: str
    login: str


class ReportPermissions(Struct, frozen=True):
    """Has the monitor write what macOS allows it to `Paths.permissions`."""

    app: str = ""  # The bundle of a terminal that it may have to control.


Letter = Command | ReportPermissions | Select | Stop | Summon
_KINDS: dict[str, type[Letter]] = {
    kind.__name__: kind
    for kind in (Acknowledge, MarkUnread, Snooze, Mute, ReportPermissions, Select, Stop, Summon)
}


def send(paths: Paths, command: Letter) -> None:
    """Returns only if it has taken effect, or for `Stop`, once the monitor has taken it."""
    published = snapshot.read(paths.snapshot)
    if published and published.is_suspended:
        raise Refusal("the monitor is suspended. `fg` in its terminal resumes it.")
    # Every release takes `Stop`. An earlier one may take another command for something else.
    if published and command != Stop() and release.is_earlier(published.release):
        raise Refusal(release.OUTDATED)
    path = paths.inbox / f"{time.time_ns()}-{os.getpid()}{SUFFIX}"
    envelope = {"kind": type(command).__name__, "sent": time.time()}
    try:
        files.write(path, json.dumps(envelope | asdict(command)).encode())
    except OSError as error:
        raise Refusal(f"cannot write to {paths.inbox}: {error.strerror}") from None
    deadline = time.monotonic() + _PATIENCE
    while path.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    unread, done, refused = (_take(path.with_suffix(each)) for each in (SUFFIX, _DONE, _REFUSED))
    if refused and command == Summon():
        raise Refusal("the monitor shows no island. `yourturn open --pick` works in a terminal.")
    if refused:
        raise Refusal("the monitor did not carry that out. `yourturn logs` may say why.")
    if unread or not (done or command == Stop()):
        raise Refusal("the monitor did not answer. Is it suspended?")


@contextlib.contextmanager
def receive(inbox: Path, *, has_island: bool = False) -> Iterator[list[Letter]]:
    """The commands that wait, oldest first. They count as done if the block ends well."""
    try:
        paths = [inbox / name for name in sorted(os.listdir(inbox)) if name.endswith(SUFFIX)]
    except OSError:
        paths = []
    letters, answer = {path: _open(path) for path in paths}, _REFUSED
    if not has_island:
        letters |= {path: None for path, command in letters.items() if command == Summon()}
    try:
        yield list(filter(None, letters.values()))
        answer = _DONE
    finally:
        for path, command in letters.items():
            with contextlib.suppress(OSError):
                path.replace(path.with_suffix(answer if command else _REFUSED))


def _open(path: Path) -> Letter | None:
    """The command, if all of it is understood. One for which nobody waits any more is deleted."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        content = json.loads(files.read(path))
        if time.time() - content["sent"] < _PATIENCE:
            kind = _KINDS.get(content["kind"])
            if kind and content.keys() <= _ENVELOPE.union(each.name for each in fields(kind)):
                with contextlib.suppress(ValueError):
                    return msgspec.convert(content, kind)
            return None
    _take(path)
    return None


def _take(path: Path) -> bool:
    with contextlib.suppress(OSError):
        path.unlink()
        return True
    return False
