"""Passes commands to the monitor, one file each. The monitor renames a file once it has acted."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, fields

from yourturn.errors import UserError
from yourturn.leases.values import Command
from yourturn.paths import Paths
from yourturn.state import release, snapshot
from yourturn.system import files

SUFFIX = ".json"
_DONE, _REFUSED = ".done", ".refused"
_TIMEOUT = 10.0  # Seconds for which a sender waits. After that its command has expired.
_ENVELOPE = {"kind", "sent"}


class Stop(Struct, frozen=True):
    pass


class ShowIsland(Struct, frozen=True):
    """Opens the island's list for the keyboard."""


class Select(Struct, frozen=True):
    """Asks a host to put a session in front on one of its logins."""

    host: str
    provider: str
    session: str
    login: str


class ReportPermissions(Struct, frozen=True):
    """Asks the monitor to write its macOS permissions to `Paths.permissions`."""

    app: str = ""  # The bundle id of a terminal that the monitor may have to control.


InboxCommand = Command | ReportPermissions | Select | Stop | ShowIsland


def kind_name(kind: type) -> str:
    """The name of a command in its file and in the log, which other releases must recognise."""
    return "Summon" if kind is ShowIsland else kind.__name__


_KINDS: dict[str, type[InboxCommand]] = {kind_name(kind): kind for kind in get_args(InboxCommand)}


def send(paths: Paths, command: InboxCommand) -> None:
    """Returns once the command has taken effect, or once the monitor has received a `Stop`."""
    published = snapshot.read(paths.snapshot)
    if published and published.is_suspended:
        raise UserError("the monitor is suspended. `fg` in its terminal resumes it.")
    # Every release understands `Stop`, but an earlier one may misread any other command.
    if published and command != Stop() and release.is_earlier(published.release):
        raise UserError(release.OUTDATED)
    path = paths.inbox / f"{time.time_ns()}-{os.getpid()}{SUFFIX}"
    envelope = {"kind": kind_name(type(command)), "sent": time.time()}
    try:
        files.write(path, json.dumps(envelope | asdict(command)).encode())
    except OSError as error:
        raise UserError(f"cannot write to {paths.inbox}: {error.strerror}") from None
    deadline = time.monotonic() + _TIMEOUT
    while path.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    unread, done, refused = (_take(path.with_suffix(each)) for each in (SUFFIX, _DONE, _REFUSED))
    if refused and command == ShowIsland():
        raise UserError("the monitor shows no island. `yourturn open --pick` works in a terminal.")
    if refused:
        raise UserError("the monitor did not carry that out. `yourturn logs` may say why.")
    if unread or not (done or command == Stop()):
        raise UserError("the monitor did not answer. Is it suspended?")


@contextlib.contextmanager
def receive(inbox: Path, *, has_island: bool = False) -> Iterator[list[InboxCommand]]:
    """Yields the waiting commands, oldest first. They are marked done unless the block raises."""
    try:
        paths = [inbox / name for name in sorted(os.listdir(inbox)) if name.endswith(SUFFIX)]
    except OSError:
        paths = []
    commands, answer = {path: _open(path) for path in paths}, _REFUSED
    if not has_island:
        commands |= {path: None for path, command in commands.items() if command == ShowIsland()}
    try:
        yield list(filter(None, commands.values()))
        answer = _DONE
    finally:
        for path, command in commands.items():
            with contextlib.suppress(OSError):
                path.replace(path.with_suffix(answer if command else _REFUSED))


def _open(path: Path) -> InboxCommand | None:
    """Returns the command, if all of it is understood. An expired or broken file is deleted."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        content = json.loads(files.read(path))
        if time.time() - content["sent"] < _TIMEOUT:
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
