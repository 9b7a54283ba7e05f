"""Finds the folders to watch in order to see a path appear, vanish or be replaced."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePath

_MAX_LINKS = 40  # Linux follows no more links than this.


def route(path: str) -> Iterator[tuple[str, str]]:
    """Yields each folder and name that decides where `path` leads, through any links on the way."""
    for _ in range(_MAX_LINKS):
        for folder, below in pairwise([*_ancestors(path), path]):
            yield folder, os.path.basename(below)
        steps = map(str, (*reversed(PurePath(path).parents), path))
        try:
            link = next(filter(os.path.islink, steps))
            target = os.path.join(os.path.dirname(link), os.readlink(link))
        except (StopIteration, OSError):
            return
        path = os.path.normpath(target + path[len(link) :])


def _ancestors(path: str) -> list[str]:
    """Returns the folders in which `path` may appear or be replaced.

    The outermost comes first, so that a concurrent `mkdir -p` is not missed.
    """
    home, found = os.path.expanduser("~"), []
    for parent in map(str, PurePath(path).parents):
        found.append(parent)
        enough = parent == home or (len(found) > 2 and not parent.startswith(home + os.sep))
        if enough and os.path.isdir(parent):
            break
    return found[::-1]
