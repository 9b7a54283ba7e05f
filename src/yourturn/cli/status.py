"""`yourturn status`."""

import contextlib
import json
import os
import sys
import time
from argparse import Namespace

from yourturn.cli import bars
from yourturn.cli.sessions import SessionReader
from yourturn.paths import Paths
from yourturn.state.snapshot import Snapshot
from yourturn.terms import Limit, Running


def status(arguments: Namespace) -> None:
    paths = Paths.of_user()
    if arguments.watch and not (arguments.json or arguments.format) and is_interactive():
        from yourturn.cli.dashboard import watch

        watch(paths)
        return
    # A bar shows no errors, so a mistake in the settings would only make it go blank.
    reader = SessionReader(paths, lenient=bool(arguments.format))
    with contextlib.suppress(KeyboardInterrupt):
        for snapshot in reader.changes() if arguments.watch else [reader.read()]:
            if arguments.format:
                print(bars.render(snapshot, arguments.format, reader.running), flush=True)
            else:
                (_print_json if arguments.json else _print_table)(snapshot, reader)


def is_interactive() -> bool:
    """Whether a person can see the dashboard here, and press its keys."""
    is_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    return is_terminal and os.environ.get("TERM") != "dumb"


def _print_json(snapshot: Snapshot, reader: SessionReader) -> None:
    result = {
        "sessions": [row.to_json() for row in snapshot.sessions],
        "limits": list(map(_limit, snapshot.at(time.time()).limits)),
        "monitor": reader.running is not Running.NO,
        "muted": snapshot.muted,
        "muted_projects": [
            {"project": name, "until": end} for name, end in snapshot.muted_projects.items()
        ],
        "quiet_hours": bool(snapshot.at(time.time()).quiet_hours),
        "do_not_disturb": snapshot.do_not_disturb,
    }
    if reader.running is Running.SUSPENDED:
        result["suspended"] = True
    print(json.dumps(result), flush=True)


def _limit(limit: Limit) -> dict[str, object]:
    fields = {
        name: getattr(limit, name) for name in ("host", "provider", "window", "used", "resets_at")
    }
    named = {"allowance": limit.allowance} if limit.allowance else {}
    return fields | {"as_of": round(limit.as_of, 3)} | named


def _print_table(snapshot: Snapshot, reader: SessionReader) -> None:
    from yourturn import table

    console = table.console()
    console.print(table.draw(snapshot, time.time(), console.width, footer=reader.no_alerts_reason))
