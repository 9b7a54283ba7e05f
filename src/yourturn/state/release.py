"""Which release this is, and whether a running monitor is of an earlier one."""

import re
from importlib import metadata

OUTDATED = "the monitor is from an earlier release. `yourturn start` replaces it."


def current() -> str:
    return metadata.version("yourturn")


def is_earlier(release: str) -> bool:
    return _numbers(release) < _numbers(current())


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]
