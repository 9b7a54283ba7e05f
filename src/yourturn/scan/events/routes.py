"""The folders to watch so that a path is seen to appear, go or be replaced."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePath

_MAX_LINKS = 40  # As many as Linux follows.


def route(path: str) -> Iterator[tuple[str, str]]:
    """Each folder and name that decides where `path` leads, through any links on the way."""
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
    """Where `path` may appear or be replaced. Outermost first, so that no `mkdir -p` slips by."""
    home, found = os.path.expanduser("~"), []
    for parent in map(str, PurePath(path).parents):
        found.append(parent)
        enough = parent == home or (len(found) > 2 and not parent.startswith(home + os.sep))
        if enough and os.path.isdir(parent):
            break
    return found[::-1]
