"""Tries a host once, for `doctor`."""

from __future__ import annotations

import asyncio

from yourturn.settings import Host
from yourturn.sources.hosts import troubles
from yourturn.sources.hosts.link import Link, Patience
from yourturn.sources.hosts.reader import Batch
from yourturn.text import plain


def check(host: Host, timeout: float = 20.0) -> tuple[bool, str]:
    """Whether it works, and a message with any cure. It blocks, and is safe in a thread."""
    return asyncio.run(_check(host, timeout))


async def _check(host: Host, timeout: float) -> tuple[bool, str]:
    batches: list[Batch] = []

    def receive(batch: Batch) -> None:
        if not batches:
            running.cancel()
        batches.append(batch)

    link = Link(host, receive, Patience(start=timeout))
    running = asyncio.create_task(link.run())
    await asyncio.wait([running])
    if not (batches and link.reader.hello):
        return False, running.result().describe(host)
    count, banner = len(batches[0].changes), link.reader.banner
    sentences = [
        f"{host.name} runs yourturn {plain(link.reader.hello.version, 20)},",
        f"and has {count} session{'' if count == 1 else 's'}.",
        *([troubles.skipped(banner)] if banner else []),
        *batches[0].notices,
    ]
    return True, " ".join(sentences)
