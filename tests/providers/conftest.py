"""Plays a tape a part at a time, for a test that looks or meddles in between."""

from contextlib import closing

import pytest

from tests.support.tapes import TAPES, Actor, agents_in, load
from tests.support.world import World
from yourturn.providers import PROVIDERS


class Player:
    def __init__(self, world, actor, name):
        self.header, self.steps = load(next(t for t in TAPES if t.match(f"{name}.jsonl")))
        self.world, self.actor, self.paths = world, actor, set()
        self.meddle = lambda step: [step]

    def until(self, t=999):
        while self.steps and self.steps[0]["t"] <= t:
            self.world.run_until(self.header["epoch"] + self.steps[0]["t"])
            for step in self.meddle(self.steps.pop(0)):
                if path := self.actor.act(step, self.world.now):
                    self.paths.add(path)
                    self.world.hint(path)
        self.world.run_until(self.header["epoch"] + t if self.steps else self.world.now + 6)
        return self

    def during(self, need, number=0):
        """The session, once that need of it has been announced."""
        window = [w for w in self.header["expect"] if need in w["needs"]][number]
        self.until(window["from"] + 3)
        return next(s for s in self.sessions if s.id == window["session"])

    @property
    def sessions(self):
        return list(self.world.tracker.sessions.values())


@pytest.fixture
def agents(agents, request):
    """A file that is named after an agent is about that one."""
    name = request.path.stem.split("_")[1]
    return [name] if name in PROVIDERS else agents


@pytest.fixture
def player(home):
    worlds = []

    def make(name, **alerts):
        header, steps = load(next(t for t in TAPES if t.match(f"{name}.jsonl")))
        world = World(home, agents_in(steps), now=header["epoch"], polling=False)
        worlds.append(world)
        world.start(**alerts)
        actor = world.enter_context(closing(Actor(home)))
        world.enter_context(actor.clock_of_processes())
        return Player(world, actor, name)

    yield make
    for world in reversed(worlds):
        world.close()
