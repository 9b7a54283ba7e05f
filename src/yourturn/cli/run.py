"""`yourturn run`."""

import asyncio
import os
import sys
from argparse import Namespace
from contextlib import closing

from yourturn.monitor.loop import running
from yourturn.paths import Paths
from yourturn.sinks.output import JsonLines, Log, Output


def run(arguments: Namespace) -> None:
    with closing(JsonLines() if arguments.json else _for_a_person()) as output:
        asyncio.run(_serve(output))


async def _serve(output: Output) -> None:
    async with running(Paths.of_user(), output) as loop:
        await loop.serve()


def _for_a_person() -> Output:
    if not (sys.stdout and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        return Log()
    from yourturn.sinks.terminal import LiveTable

    return LiveTable()
