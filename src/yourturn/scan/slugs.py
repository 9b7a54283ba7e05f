"""Finds the folder whose path an agent wrote with dashes for all but letters and digits."""

import functools
import os
import sys
from collections.abc import Iterator
from itertools import islice

_MAX_WORDS = 24


@functools.lru_cache(maxsize=256)
def folder_named(slug: str) -> str:
    """Returns the one folder that fits `slug`, or an empty string if none or several do.

    No folder is listed, since macOS would ask the person for permission.
    """
    words = [word for word in slug.split("-") if word]
    top = f"{words.pop(0)}:\\" if sys.platform == "win32" and words else "/"
    found = list(islice(_below(top, words), 2)) if 0 < len(words) <= _MAX_WORDS else []
    return found[0] if len(found) == 1 else ""


def _below(folder: str, words: list[str]) -> Iterator[str]:
    if not words:
        yield folder
    for count in range(1, len(words) + 1):
        for name in {dot + gap.join(words[:count]) for gap in "-_. " for dot in ("", ".")}:
            if os.path.isdir(path := os.path.join(folder, name)):
                yield from _below(path, words[count:])
