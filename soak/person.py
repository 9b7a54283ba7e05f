"""One person at one session, turn after turn, noting what is true as they go."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable
from random import Random

from soak import tampering
from soak.agents import Agent
from soak.harness import POLL_INTERVAL, Harness
from soak.record import DELAY, ON_CARD, TIMEOUT, Found, Need

# Shares.
_BLOCKED = 0.12  # Of turns.
_QUICK = 0.6  # Of needs: answered at about the end of the delay or before, without a look.
_LEFT = 0.04  # Of needs: the agent exits, or is killed.
_TAMPERED = 0.04  # Of the moments at which a file can be.
_CUT_BACK = 0.05  # Of slow replies.


class Person:
    def __init__(self, harness: Harness, agent: Agent, random: Random) -> None:
        self._harness, self._agent, self._random = harness, agent, random
        self._project = os.path.basename(agent.project)

    async def work(self) -> None:
        agent = self._agent
        agent.resume()
        while not self._harness.over:
            await self._pause(1.0)
            await self._tamper()
            if self._chance(_BLOCKED):
                await self._respond(agent.block, agent.unblock, blocks=True)
                await self._pause(DELAY)
            await self._respond(agent.end_turn, agent.prompt, blocks=False)
            self._harness.turns += 1

    async def _respond(
        self, arise: Callable[[], str], answer: Callable[[], None], *, blocks: bool
    ) -> None:
        harness, agent = self._harness, self._agent
        arose = time.time()
        need = Need(arise(), self._project, blocks, arose)
        harness.record.needs[need.lease] = need
        if quick := self._chance(_QUICK):
            await self._pause(1.5 * DELAY)
        else:
            await self._tamper()
            need.found = await self._look_for(need)
            if need.found is Found.ON_SCREEN:
                await self._pause(1.0)
                await self._tamper()
                need.found = await self._look_for(need)

        size, leaves = agent.transcript.stat().st_size, self._chance(_LEFT)
        # A lock that the monitor never saw held proves nothing, so only a slow person kills.
        need.killed = leaves and not quick and self._chance(0.5)
        need.answered = time.time()
        (agent.close if need.killed else agent.exit if leaves else answer)()
        need.ended = time.time()
        how = "kills" if need.killed else "exits" if leaves else "replies"
        harness.tally[f"{'quick' if quick else 'slow'} {how}" if how == "replies" else how] += 1

        if not quick:
            await self._wait(lambda: self._project not in harness.on_screen)
        if leaves:
            await self._pause(2 * DELAY)
            agent.resume()
        elif self._was_withdrawn(need) and not blocks and self._chance(_CUT_BACK):
            harness.tally["files cut back to an answered turn"] += 1
            os.truncate(agent.transcript, size)
            await self._pause(3 * DELAY)
            agent.prompt()

    async def _look_for(self, need: Need) -> Found:
        harness = self._harness

        def is_shown() -> bool:
            last = harness.latest.get(need.lease)
            return bool(last and last.name in ON_CARD and self._project in harness.on_screen)

        def is_passed_over() -> bool:
            last = harness.latest.get(need.lease)
            outlived = harness.record.has_outlived(need) and not need.blocks
            return outlived or bool(last and last.name == "baselined")

        if await self._wait(lambda: is_shown() or is_passed_over()):
            if is_shown():
                return Found.ON_SCREEN
            if await self._wait(lambda: harness.is_listed(need.lease)):
                return Found.IN_STATUS
        return Found.NOWHERE

    def _was_withdrawn(self, need: Need) -> bool:
        last = self._harness.latest.get(need.lease)
        return bool(last and (last.name, last.reason) == ("withdrawn", "answered"))

    async def _wait(self, condition: Callable[[], bool]) -> bool:
        """Timing out is a fault for certain, and so ends the run."""
        start = time.time()
        while not condition():
            now = time.time()
            if now - start > TIMEOUT and self._harness.record.uptime(start, now) > TIMEOUT + 1:
                self._harness.over = True
                return False
            await asyncio.sleep(POLL_INTERVAL)
        return True

    async def _tamper(self) -> None:
        if self._chance(_TAMPERED):
            kind = self._random.choice(tampering.KINDS)
            self._harness.tally[f"files {kind.__name__}"] += 1
            await kind(self._agent)

    async def _pause(self, longest: float) -> None:
        await asyncio.sleep(self._random.uniform(0.002, longest))

    def _chance(self, share: float) -> bool:
        return self._random.random() < share
