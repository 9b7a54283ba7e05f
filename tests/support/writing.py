"""Writes an agent's files a record at a time, and lets a `World` take it in."""

import json
import os
from datetime import UTC, datetime

import pytest

from tests.support.world import World


@pytest.fixture(name="world", params=["events", "polling"])
def either_world(request, home, agents):
    with World(home, agents, polling=request.param == "polling") as world:
        yield world


def iso(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat().replace("+00:00", "Z")


def append(world, path, *records, ago=0, wait=4):
    return _write(world, path, "a", "".join(f"{json.dumps(each)}\n" for each in records), ago, wait)


def rewrite(world, path, document, wait=4):
    return _write(world, path, "w", json.dumps(document), 0, wait)


def _write(world, path, mode, text, ago, wait):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode, encoding="utf-8") as file:
        file.write(text)
    os.utime(path, (world.now - ago,) * 2)
    if world.monitor and not world.polling:
        world.hint(path)
    world.wait(wait)
    return path
