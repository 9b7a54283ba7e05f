"""What `log/opencode.log` adds to the database: which running calls await approval.

The database shows such a call as running. Version 1 and Kilo log that they ask. Version 2 does not,
but it logs every process that it starts, so a shell call with no process after 1.5 s has not been
allowed to run. The log must be at its default level. Only its end is read, and only ids, times and
checksums are kept, because it quotes commands and paths. The card's command or path comes from the
database. A card that rests on the log outlasts the log being cut or replaced, but goes if it is
deleted.

Version 1 does not log the answer. The card goes when the command or subagent begins, when the
edited file is written, or else when the call ends, which is late for a slow fetch or MCP tool. With
`--auto`, such a tool raises a card if the settings would have asked for it.

In version 2, the `git` snapshot at the start of a step shows that the log is being kept. Without
snapshots no approval is seen, and only those of the tool `shell` ever are.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from yourturn.providers import records as read
from yourturn.providers.contract import Contents, Log
from yourturn.providers.records import NotUnderstoodError

# These times are in seconds.
FLUSH_DELAY = 1.5  # A line reaches the file up to about a second late.
_EARLY = 1.0  # A tool may begin this long before its call is dated.
_ASKS_WITHIN = 10.0  # A later request in the same process is another session's.
_STARTS_WITHIN = 2.0
_JITTER = 0.25  # How far apart version 2 may date things that happen together.
_MAX_SESSIONS, _MAX_EVENTS, _MAX_STARTS = 256, 64, 1024

_VALUE = r'("(?:[^"\\\n]|\\.)*+"|[^\s"]++)'  # Quoted as JSON, if it needs quotes.
_HEAD = r"(?m)^timestamp=(\S{1,40}) level=\w+ run=(\w{1,40}) message="
# As written by OpenCode 1.19.5 and Kilo 7.7.9. A request for a question has no `permission`.
_EVENT = re.compile(
    rf"{_HEAD}(?:process session\.id=(\w{{1,80}})"
    rf"|asking id=\w+ permission=([^\s\"]{{1,200}})|formatting file={_VALUE})"
)
_START = re.compile(rf'{_HEAD}"spawning process" command={_VALUE} args={_VALUE}')  # As in 2.2.5.

# A tool asks for the permission of its own name. These permissions are also asked for by the listed
# tools, according to the program of 1.19.5.
_EDITS = {"apply_patch", "edit", "multiedit", "write"}
_ASKED_BY = {
    "edit": _EDITS,
    "read": {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"},
    "external_directory": {*_EDITS, "glob", "grep", "list", "lsp", "read"},
}
_ANY_TOOL = "doom_loop"  # Any tool asks for this permission when the same call is made three times.


class RunningCall(NamedTuple):
    """A running call, for which the database does not say whether it has been allowed."""

    id: str
    at: float
    tool: str
    target: int  # The checksum of its file or command.


class Request(NamedTuple):
    at: float
    permission: str


class LoggedStep(NamedTuple):
    """What a process has logged since it began a session's latest step."""

    run: str  # One value for each process.
    requests: tuple[Request, ...] = ()
    written: tuple[tuple[float, int], ...] = ()  # When, and the checksum of the file's path.


class Start(NamedTuple):
    at: float
    is_git: bool
    command: int | None = None  # The checksum of its last argument, if that could be read.


def checksum(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))


def _lines(pattern: re.Pattern[str], text: str) -> Iterator[tuple[float, Sequence[str]]]:
    for line in pattern.finditer(text):
        with suppress(NotUnderstoodError):
            yield read.timestamp({"timestamp": line[1]}), line.groups("")[1:]


def _unquoted(value: str) -> str:
    return read.string(read.loads(value), "value") if value.startswith('"') else value


def _steps(contents: Contents, old: Mapping[str, LoggedStep] | None) -> Mapping[str, LoggedStep]:
    """Parses each session's latest step.

    A request names no session, so it is added to every session of its process.
    """
    steps = dict(old or {})
    for at, (run, session, permission, file) in _lines(_EVENT, contents.text):
        if session:
            steps.pop(session, None)
            steps[session] = LoggedStep(run)
            if len(steps) > _MAX_SESSIONS:
                del steps[next(iter(steps))]
            continue
        with suppress(NotUnderstoodError):
            requests = (Request(at, permission),) if permission else ()
            written = ((at, checksum(_unquoted(file))),) if file else ()
            for name, step in steps.items():
                if step.run == run:
                    # The earliest requests are kept, because a waiting step goes on collecting
                    # those of other sessions.
                    kept = (step.requests + requests)[:_MAX_EVENTS]
                    steps[name] = LoggedStep(run, kept, (step.written + written)[-_MAX_EVENTS:])
    return steps


def _starts(contents: Contents, old: Sequence[Start] | None) -> Sequence[Start]:
    """Parses the latest process starts. After a gap in the log, the earlier ones are dropped."""
    starts = [] if contents.is_cut else list(old or ())
    for at, (_, program, arguments) in _lines(_START, contents.text):
        if program != "git":
            starts.append(Start(at, False, _last_argument(arguments)))
        elif not (starts and starts[-1].is_git and 0 <= at - starts[-1].at < _JITTER):
            starts.append(Start(at, True))
    return tuple(starts[-_MAX_STARTS:])


def _last_argument(arguments: str) -> int | None:
    with suppress(NotUnderstoodError):
        match read.loads(_unquoted(arguments))["value"]:
            case [*_, str(last)]:
                return checksum(last)
    return None


# With a `*` the folder is watched, which costs far less for each write than watching the file.
STEPS = Log("{root}/log/*opencode.log", _steps, watched=True)
# 2.2.5 can name the log after its release channel.
STARTS = Log("{root}/log/*.log", _starts, watched=True)


def requested_at(call: RunningCall, step: LoggedStep) -> float | None:
    """Returns when version 1 asked whether the call may run, if it did and has had no answer.

    The answer is not logged, but most calls end right after it. An edit goes on to await formatters
    and language servers, but first logs that its file is written.
    """
    if call.tool in _EDITS and any(at >= call.at and to == call.target for at, to in step.written):
        return None
    for at, permission in step.requests:
        fits = permission in (call.tool, _ANY_TOOL) or call.tool in _ASKED_BY.get(permission, ())
        if fits and call.at - _EARLY <= at <= call.at + _ASKS_WITHIN:
            return at
    return None


def records_starts(starts: Iterable[Start], step_at: float, call_at: float) -> bool:
    """Whether the log is being kept. Version 2 proves it by running git as a step begins."""
    return any(s.is_git and step_at - _EARLY <= s.at <= call_at + _EARLY for s in starts)


def has_started(call: RunningCall, starts: Iterable[Start]) -> bool:
    """Whether the call's command has started.

    A plugin may rewrite the command, so any process that starts right after the call counts too.
    """
    return any(
        start.command in (call.target, None) or start.at <= call.at + _STARTS_WITHIN
        for start in starts
        if not start.is_git and start.at >= call.at - _JITTER
    )
