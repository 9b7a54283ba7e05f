"""Recordings of the real agents raise the alerts that they should, and no others."""

import random
from functools import partial
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.player import Player
from tests.support.tapes import TAPES, faults
from yourturn.providers import PROVIDERS

each_tape = pytest.mark.parametrize("tape", TAPES, ids=lambda p: f"{p.parent.name}/{p.stem}")


def play(tape, home, *, meddle=lambda world, step: [step], **options):
    with Player(home, tape, **options) as player:
        player.meddle = partial(meddle, world := player.world)
        player.until()
        return faults(player.header, world.events), world.skipped


@each_tape
def test_with_file_events_every_alert_is_right_and_every_record_understood(tape, home):
    assert play(tape, home, agents=PROVIDERS) == ([], 0)


@each_tape
def test_polling_alone_raises_the_same_alerts(tape, home):
    assert play(tape, home, polling=True) == ([], 0)


@settings(max_examples=60)
@given(st.sampled_from(TAPES), st.integers())
def test_writes_may_be_cut_anywhere_and_events_repeated(tmp_path_factory, tape, seed):
    chance = random.Random(seed)

    def cut(world, step):
        if not step.get("text") or not step["path"].endswith(".jsonl"):
            return [step]
        data = step["text"].encode()
        cuts = [0, *sorted(chance.choices(range(len(data) + 1), k=3)), len(data)]
        pieces = [data[a:b] for a, b in pairwise(cuts)]
        ops = [step["op"], "append", "append", "append"]
        return [step | {"op": op, "text": piece} for op, piece in zip(ops, pieces, strict=True)]

    assert play(tape, tmp_path_factory.mktemp("home"), meddle=cut)[0] == []


@settings(max_examples=60)
@given(st.sampled_from(TAPES), st.integers())
def test_restarts_at_any_moment_cause_no_false_repeated_or_stale_alert(
    tmp_path_factory, tape, seed
):
    chance = random.Random(seed)

    def restart(world, step):
        if chance.random() < 0.15:
            world.start()
        return [step]

    found, _ = play(tape, tmp_path_factory.mktemp("home"), meddle=restart)
    # Each restart begins a pending lease's delay again.
    assert [fault for fault in found if not fault.startswith(("late", "missed"))] == []
