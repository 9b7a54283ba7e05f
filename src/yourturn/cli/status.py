"""`yourturn status`."""

import contextlib
import json
import sys
import time
from argparse import Namespace
from collections.abc import Iterator

from yourturn.cli import bars
from yourturn.cli.sessions import Onlooker
from yourturn.paths import Paths
from yourturn.state.snapshot import Snapshot
from yourturn.system import clock
from yourturn.terms import Limit, Running

_WATCH_INTERVAL = 0.5


def status(arguments: Namespace) -> None:
    # A bar shows no error, and would go blank just when it should say "no monitor".
    onlooker = Onlooker(Paths.of_user(), lenient=bool(arguments.format))
    if arguments.watch and not (arguments.json or arguments.format) and sys.stdout.isatty():
        _watch_in_place(onlooker)
        return
    with contextlib.suppress(KeyboardInterrupt):
        for snapshot in _changes(onlooker) if arguments.watch else [onlooker.look()]:
            if arguments.format:
                print(bars.render(snapshot, arguments.format, onlooker.running), flush=True)
            else:
                (_print_json if arguments.json else _print_table)(snapshot, onlooker)


def _changes(onlooker: Onlooker) -> Iterator[Snapshot]:
    last = None
    while True:
        clock.follow_time_zone()
        snapshot = onlooker.look().at(time.time())
        if (snapshot, onlooker.running) != last:
            last = snapshot, onlooker.running
            yield snapshot
        time.sleep(_WATCH_INTERVAL)


def _print_json(snapshot: Snapshot, onlooker: Onlooker) -> None:
    result = {
        "sessions": [row.to_json() for row in snapshot.sessions],
        "limits": list(map(_limit, snapshot.at(time.time()).limits)),
        "monitor": onlooker.running is not Running.NO,
        "muted": snapshot.muted,
        "muted_projects": [
            {"project": name, "until": end} for name, end in snapshot.muted_projects.items()
        ],
        "quiet_hours": bool(snapshot.at(time.time()).quiet_hours),
        "do_not_disturb": snapshot.do_not_disturb,
    }
    if onlooker.running is Running.SUSPENDED:
        result["suspended"] = True
    print(json.dumps(result), flush=True)


def _limit(limit: Limit) -> dict[str, object]:
    fields = {
        name: getattr(limit, name) for name in ("host", "provider", "window", "used", "resets_at")
    }
    named = {"allowance": limit.allowance} if limit.allowance else {}
    return fields | {"as_of": round(limit.as_of, 3)} | named


def _print_table(snapshot: Snapshot, onlooker: Onlooker) -> None:
    from yourturn.sinks.terminal import table

    console = table.console()
    console.print(table.draw(snapshot, time.time(), console.width, footer=onlooker.silence))


def _watch_in_place(onlooker: Onlooker) -> None:
    from yourturn.sinks.terminal import table
    from yourturn.sinks.terminal.screen import Screen

    last = None
    with contextlib.closing(Screen()) as screen, contextlib.suppress(KeyboardInterrupt):
        while True:
            clock.follow_time_zone()
            snapshot, (width, height) = onlooker.look(), screen.console.size
            lines = table.lines(
                snapshot, time.time(), width, height=height, footer=onlooker.silence
            )
            if (frame := (lines, width, height)) != last:
                screen.paint(*(last := frame))
            time.sleep(_WATCH_INTERVAL)
