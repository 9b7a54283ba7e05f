"""Checks the phone and the hosts, by contacting all of them at once."""

import asyncio
from collections.abc import Iterator

from yourturn.doctor import Finding, Level
from yourturn.settings import Settings
from yourturn.sinks import phone
from yourturn.sources.hosts import link
from yourturn.system.threads import in_thread
from yourturn.terms import Notice


def examine(settings: Settings) -> Iterator[Finding]:
    async def ask() -> tuple[list[str | Notice], list[str | Notice]]:
        hosts = asyncio.gather(*map(link.check, settings.hosts))
        return await in_thread(lambda: phone.check(settings.phone)), await hosts

    channels, hosts = asyncio.run(ask())
    if not settings.phone.is_set_up:
        yield Finding("phone", Level.NOTE, "Not set up.", "`yourturn phone setup` does that.")
    for topic, results in (("phone", channels), ("hosts", hosts)):
        for result in results:
            if isinstance(result, Notice):
                yield Finding(topic, Level.PROBLEM, result.cause, result.cure)
            else:
                yield Finding(topic, Level.OK, result)
