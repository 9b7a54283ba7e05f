"""Recordings of the real agents raise the alerts that they should, and no others."""

import random
from functools import partial
from itertools import pairwise

import pytest

from tests.support.player import Player
from tests.support.tapes import TAPES, faults
from yourturn.leases.rules import Rules
from yourturn.providers import PROVIDERS

# The titles that a model or the person gave. Every other title on the tapes is a prompt.
NAMES = {"", "Shop checkout work", "Shop maintenance", "Greeting the shop", "cart-fix"}
NAMES |= {"Shop checkout work (fork #1)"}
each_tape = pytest.mark.parametrize("tape", TAPES, ids=lambda p: f"{p.parent.name}/{p.stem}")


def play(tape, home, *, tamper=lambda world, step: [step], restarts=(), **options):
    with Player(home, tape, **options) as player:
        player.tamper = partial(tamper, world := player.world)
        player.until()
        # Whatever else the agent keeps in its folder, it is never said to be misunderstood.
        assert [message for message in world.messages if "is in use, but" in message] == []
        return faults(player.header, world.events, restarts), world.skipped


@each_tape
def test_with_file_events_every_alert_is_right_and_every_record_understood(tape, home):
    assert play(tape, home, agents=PROVIDERS) == ([], 0)


@each_tape
def test_no_tape_raises_the_notice_of_an_unknown_format_later_or_at_one_look(tape, home):
    with Player(home, tape) as player:
        world = player.until().world
        world.wait(60)
        world.start()
        assert [message for message in world.messages if "is in use, but" in message] == []


@each_tape
def test_polling_alone_raises_the_same_alerts(tape, home):
    assert play(tape, home, polling=True) == ([], 0)


@each_tape
def test_writes_may_be_cut_anywhere_and_events_repeated(tape, home):
    chance = random.Random(tape.name)

    def cut(world, step):
        if not step.get("text") or not step["path"].endswith(".jsonl"):
            return [step]
        data = step["text"].encode()
        cuts = [0, *sorted(chance.choices(range(len(data) + 1), k=3)), len(data)]
        pieces = [data[a:b] for a, b in pairwise(cuts)]
        ops = [step["op"], "append", "append", "append"]
        return [step | {"op": op, "text": piece} for op, piece in zip(ops, pieces, strict=True)]

    assert play(tape, home, tamper=cut)[0] == []


@each_tape
def test_restarts_at_any_moment_cost_no_alert_and_cause_none(tape, home):
    chance, restarts = random.Random(tape.name), []

    def restart(world, step):
        if chance.random() < 0.15 or not restarts:
            restarts.append(world.now)
            world.start()
        return [step]

    assert play(tape, home, tamper=restart, restarts=restarts)[0] == []


@each_tape
def test_a_hidden_preview_leaves_no_prompt_as_a_title(tape, home):
    titles = set()
    with Player(home, tape) as player:
        while player.steps:
            player.act(player.steps[0]["t"])
            titles |= {Rules(preview=False).shown(s).title for s in player.sessions if not s.parent}
    assert titles <= NAMES
