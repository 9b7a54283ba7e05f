"""One run, from an empty home to a record. It must be in a mount namespace of its own."""

from __future__ import annotations

import asyncio
import contextlib
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from soak import screen
from soak.agents import Agent, Claude, Codex
from soak.clock import Clock
from soak.disruptions import Disruption, Disruptions, link_roots
from soak.growth import FEWEST_SAMPLES, Sample
from soak.harness import POLL_INTERVAL, Harness
from soak.person import Person
from soak.record import ON_CARD, TIMEOUT, Record
from tests.support.desktop import Desktop

_SAMPLE_EVERY = 0.5  # Seconds.


class Plan(NamedTuple):
    turns: int
    sessions: int
    seed: int


class Result(NamedTuple):
    record: Record
    turns: int
    tally: Counter[str]
    samples: list[Sample]  # Of the monitor's last life.
    seconds: float


def run(plan: Plan) -> Result:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="soak-")))
        home, clock = folder / "home", Clock(folder / "clock")
        harness = Harness(home, stack.enter_context(Desktop(folder / "desktop")), clock)
        stack.enter_context(_small_disk(harness.paths.state.parent))
        stack.enter_context(_small_disk(Path("/dev/shm")))  # A killed libfaketime litters it.
        stack.callback(harness.close)
        link_roots(home)
        agents = [
            stack.enter_context(
                (Claude, Codex)[number % 2](home, screen.project_name(number), clock)
            )
            for number in range(plan.sessions)
        ]
        return asyncio.run(_soak(plan, harness, agents))


async def _soak(plan: Plan, harness: Harness, agents: list[Agent]) -> Result:
    began, samples = time.time(), list[Sample]()
    await harness.start()
    async with asyncio.TaskGroup() as group:
        watchers = [group.create_task(harness.watch()), group.create_task(harness.run_status())]
        people = [
            group.create_task(Person(harness, agent, Random(f"{plan.seed} {number}")).work())
            for number, agent in enumerate(agents)
        ]
        disruptions = Disruptions(harness, random := Random(plan.seed))
        gap = partial(random.uniform, 0.2, min(1 + plan.turns / 4000, 6))
        while not harness.over and (not harness.record.outages or harness.turns < plan.turns * 0.4):
            await _deal(harness, disruptions.shuffled(kills=True), gap)
        sampler = group.create_task(_sample(harness, samples, plan.turns))
        while not harness.over:
            await _deal(harness, disruptions.shuffled(kills=False), gap)
        await asyncio.wait([*people, sampler])
        await _drain(harness)
        for watcher in watchers:
            watcher.cancel()
    return Result(
        harness.finish_record(), harness.turns, harness.tally, samples, time.time() - began
    )


async def _deal(
    harness: Harness, shuffled: list[tuple[str, Disruption]], gap: Callable[[], float]
) -> None:
    for name, disruption in shuffled:
        # The monitor gets to alert between disruptions, however slow the machine.
        received, since = len(harness.record.events), time.time()
        await asyncio.sleep(gap())
        while not harness.over and not any(
            e.name == "delivered" for e in harness.record.events[received:]
        ):
            harness.over = time.time() > since + 2 * TIMEOUT
            await asyncio.sleep(POLL_INTERVAL)
        if harness.over:
            return
        if sys.stderr.isatty():
            print(f"{time.strftime('%H:%M:%S')}  {harness.turns:>6} turns  {name}", file=sys.stderr)
        began = time.time()
        await disruption()
        harness.record.disruptions.append((name, began, time.time()))
        harness.tally[name] += 1


async def _sample(harness: Harness, samples: list[Sample], turns: int) -> None:
    while not harness.over:
        samples.append(harness.sample())
        harness.over = harness.turns >= turns and len(samples) >= FEWEST_SAMPLES
        await asyncio.sleep(_SAMPLE_EVERY)


async def _drain(harness: Harness) -> None:
    """Everything has been answered. Gives the monitor its time to say so."""
    deadline, monitor_run = time.time() + TIMEOUT, len(harness.record.monitor_runs) - 1
    while time.time() < deadline and (
        harness.desktop.displayed()
        or harness.desktop.notifications()
        or any(
            e.name in (*ON_CARD, "pending") and e.monitor_run == monitor_run
            for e in harness.latest.values()
        )
    ):
        await asyncio.sleep(POLL_INTERVAL)


@contextlib.contextmanager
def _small_disk(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", str(folder)], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", str(folder)], check=True)
