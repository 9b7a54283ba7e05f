"""Plays a tape into a `World`, a part at a time, so that a test can look or meddle in between."""

from contextlib import closing
from math import inf

from tests.support.tapes import TAPES, Actor, agents_in, load
from tests.support.world import World


class Player:
    """`tape` is a path, or a name such as `codex/legacy-turns`."""

    def __init__(self, home, tape, *, agents=(), polling=False):
        if isinstance(tape, str):
            matching = [path for path in TAPES if path.match(f"{tape}.jsonl")]
            assert matching, f"There is no tape {tape}.jsonl."
            tape = matching[0]
        self.header, self.steps = load(tape)
        self.epoch, self.paths = self.header["epoch"], set()
        self.world = World(home, agents or agents_in(self.steps), now=self.epoch, polling=polling)
        self.actor = self.world.enter_context(closing(Actor(home)))
        self.world.enter_context(self.actor.clock_of_processes())
        self.tamper = lambda step: [step]

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        return self.world.__exit__(*failure)

    def act(self, t=inf):
        """Does the steps up to that second of the tape, and stops at the last of them."""
        while self.steps and self.steps[0]["t"] <= t:
            self.world.run_until(self.epoch + self.steps[0]["t"])
            for step in self.tamper(self.steps.pop(0)):
                if path := self.actor.act(step, self.world.now):
                    self.paths.add(path)
                    if not self.world.polling:
                        self.world.hint(path)

    def until(self, t=inf):
        """Goes on to that second, or to six seconds after the tape's end."""
        self.act(t)
        self.world.run_until(self.epoch + t if self.steps else self.world.now + 6)
        return self

    def during(self, need, number=0):
        """The session, once that need of it has been announced."""
        window = [w for w in self.header["expect"] if need in w["needs"]][number]
        self.until(window["from"] + 3)
        return next(s for s in self.sessions if s.id == window["session"])

    @property
    def sessions(self):
        return list(self.world.tracker.sessions.values())
