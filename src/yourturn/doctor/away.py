"""The phone and the other machines. Each is really asked, all at once."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from yourturn.doctor import Finding, Level
from yourturn.settings import Settings
from yourturn.sinks import phone
from yourturn.sources.hosts import check


def examine(settings: Settings) -> Iterator[Finding]:
    with ThreadPoolExecutor(1 + len(settings.hosts)) as pool:
        channels = pool.submit(phone.check, settings.phone)
        hosts = list(pool.map(check.check, settings.hosts))
    if not settings.phone.is_set_up:
        yield Finding("phone", Level.NOTE, "Not set up.", "`yourturn phone setup` does that.")
    for topic, results in (("phone", channels.result()), ("hosts", hosts)):
        for works, said in results:
            # Each trouble is a sentence of cause, then the cure.
            cause, stop, cure = (said, "", "") if works else said.partition(". ")
            yield Finding(topic, Level.OK if works else Level.PROBLEM, cause + stop.strip(), cure)
