"""The command line. Each command's module is loaded only when that command is asked for."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from yourturn import durations
from yourturn.errors import Refusal

_SESSION = "a session's id, the start of one, or a project's name"
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # Not every console can show every title.
    arguments = _parser().parse_args(argv)
    module, _, function = ("about:version" if arguments.version else arguments.command).partition(
        ":"
    )
    try:
        getattr(importlib.import_module(f"{__name__}.{module}"), function)(arguments)
    except Refusal as refusal:
        print(f"yourturn: {refusal}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or exit would complain.
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="yourturn",
        description="Says when a coding agent needs you, and takes it back when it no longer does.",
        epilog="With no command, runs the monitor.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    parser.set_defaults(command="run:run", json=False)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        child = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        child.set_defaults(command=f"{module}:{name}")
        return child

    run = command("run", "run", "watch the agents and raise alerts, in the foreground")
    run.add_argument("--json", action="store_true", help="print events as JSON lines")

    status = command("status", "status", "list live and recent sessions, longest blocked first")
    status.add_argument("--json", action="store_true", help="print one JSON object")
    status.add_argument("--watch", action="store_true", help="keep the list up to date")

    back = command("open", "open", "go back to a session; by default, the one that most needs you")
    back.add_argument("session", nargs="?", metavar="SESSION", help=_SESSION)
    back.add_argument("--dry-run", action="store_true", help="print the plan and do nothing")
    back.add_argument("--json", action="store_true", help="print one JSON object")

    ack = command("ack", "tell", "dismiss an alert; by default, the most urgent one")
    which = ack.add_mutually_exclusive_group()
    which.add_argument("session", nargs="?", metavar="SESSION", help=_SESSION)
    which.add_argument("--all", action="store_true", help="dismiss every alert")

    snooze = command(
        "snooze", "tell", "hide an alert, and raise it again later if it is still true"
    )
    snooze.add_argument("session", metavar="SESSION", help=_SESSION)
    snooze.add_argument("duration", type=_duration, metavar="DURATION", help="such as 10m")

    mute = command("mute", "tell", "hold every alert back, for a time or until `unmute`")
    mute.add_argument("duration", type=_duration, nargs="?", metavar="DURATION", help="such as 1h")

    command("unmute", "tell", "end a mute; what still needs you arrives as one card")
    command("stop", "tell", "end the running monitor")
    autostart = command("autostart", "autostart", "start the monitor at login, or no longer")
    autostart.add_argument("switch", choices=("on", "off"), type=str.lower)

    command("demo", "demo", "show a card come and go, with a pretend agent")
    return parser


def _duration(text: str) -> float:
    try:
        return durations.parse(text)
    except ValueError as allowed:
        raise argparse.ArgumentTypeError(f"{text!r} is no duration. Allowed: {allowed}") from None
